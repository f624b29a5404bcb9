"""Every command: python benchmarks/commands.py [SIZE ...]

CPU seconds with default settings, from the start of Python to its exit. A SIZE is such as
3000x5000, for samples by SNPs. In the size `cold`, each command has the smallest size and an empty
kernel cache.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial

from common import measure_cpu_time
from size_table import print_size_table

DEFAULT_SIZES = ["cold", "500x30", "3000x5000", "50000x50"]
COMMANDS = {  # each may use the files that those before it wrote
    "--help": "--help",
    "simulate": "simulate zz-2 --cases {0} --controls {0} --snps {1} --missing 0.01 --out data.csv",
    "run --model additive": "run data.csv --model additive --out additive",
    "run": "run data.csv --out tree",
    "predict": "predict tree/model.json data.csv --out predictions.csv",
}


def time_commands(size: str) -> dict[str, float]:
    """Time each command on data of this size."""
    sample_count, snp_count = map(int, (DEFAULT_SIZES[1] if size == "cold" else size).split("x"))
    environment, times = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}, {}  # as pip installs it
    with tempfile.TemporaryDirectory() as directory:
        for name, line in COMMANDS.items():
            if size == "cold":
                environment["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(dir=directory)
            arguments = line.format(sample_count // 2, snp_count).split()
            command = [sys.executable, "-m", "gedt_lab", *arguments]
            options = {"check": True, "capture_output": True, "cwd": directory, "env": environment}
            run_command = partial(subprocess.run, command, **options)
            times[f"`gedt-lab {name}`"] = measure_cpu_time(run_command)[0]
    return times


if __name__ == "__main__":
    time_commands("1200x100")  # fills the usual cache
    print_size_table("CPU seconds", time_commands, sys.argv[1:] or DEFAULT_SIZES, ".2f")
