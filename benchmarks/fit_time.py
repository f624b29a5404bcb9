"""The cost of a default fit, beside a random forest: python benchmarks/fit_time.py"""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial

import numpy as np
from common import measure_cpu_time, print_table
from sklearn.ensemble import RandomForestClassifier

import gedt_lab as gl

SIZES = [(400, 10, 30), (2_000, 100, 5), (20_000, 100, 1), (2_000, 1_000, 3), (2_000, 10_000, 1)]
FIRST_FIT = """
import gedt_lab as gl
data = gl.example()
gl.GEDTClassifier(progress=False).fit(data.X, data.y).tree_
"""


def measure_warm_fit(samples: int, snps: int, repeats: int) -> list[object]:
    model, seconds = gl.GEDTClassifier(random_state=11, progress=False), []
    for seed in range(11, 11 + repeats):
        data = gl.simulate("ritchie-4", samples // 2, samples // 2, snps, random_state=seed)
        gedt_seconds, _ = measure_cpu_time(lambda: model.fit(data.X, data.y).tree_)  # noqa: B023
        forest, _ = measure_cpu_time(lambda: RandomForestClassifier().fit(data.X, data.y))  # noqa: B023
        seconds.append((gedt_seconds, forest))
    tracemalloc.start()  # the kernels allocate nothing, so this sees all of a fit's memory
    model.fit(data.X.add_prefix("new"), data.y)  # new names, so that the grammar is compiled anew
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    gedt_seconds, forest = np.median(seconds, axis=0)
    return [f"{samples:,} × {snps:,}", f"{gedt_seconds:.3f}", f"{forest:.3f}", f"{peak / 1e6:.1f}"]


def time_process(code: str, cache: str) -> str:
    command, environment = [sys.executable, "-c", code], os.environ | {"NUMBA_CACHE_DIR": cache}
    run_command = partial(subprocess.run, command, env=environment, capture_output=True, check=True)
    return f"{measure_cpu_time(run_command)[0]:.2f}"


if __name__ == "__main__":
    measure_warm_fit(400, 10, 1)  # loads the kernels
    header = ["Samples × SNPs", "Fit, CPU s", "Random forest, CPU s", "Fit's peak memory, MB"]
    print_table(header, (measure_warm_fit(*size) for size in SIZES))
    with tempfile.TemporaryDirectory() as cache:
        steps = {
            "import gedt_lab": "import gedt_lab",
            "first fit ever": FIRST_FIT,
            "a later fit": FIRST_FIT,
        }
        print_table(
            ["A whole process", "CPU s"], ([k, time_process(v, cache)] for k, v in steps.items())
        )
