"""All pairs of 10,000 SNPs, beside PLINK 1.9's BOOST: python benchmarks/wide.py [GAMETES_FILE]

Needs `plink1.9` on the PATH. Without a file, it simulates data of the same size, with
1% missing calls and two covariates, which PLINK and the last row do not get.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from bed_reader import to_bed
from common import anonymise_columns, measure_cpu_time, print_table

import gedt_lab as gl
from gedt_lab.datasets.columns import describe_columns
from gedt_lab.search.set_search import search_frame


def time_triples() -> float:
    """Time the scan of all triples of 600 SNPs and 1,600 samples."""
    data = gl.simulate("null", 800, 800, 600, random_state=11)
    search = search_frame(data.X, data.y, (0, 1), effort=8)
    search.orders = range(1, 4)
    seconds, _ = measure_cpu_time(search.run)
    assert search.get_coverage()[3] == 1
    return seconds


def main() -> None:
    if len(sys.argv) > 1:
        data = gl.read(sys.argv[1])
        causal = [name for name in data.X if name.startswith("M")]
    else:
        design = {"age": 0.5, "sex": 0.2, "products": [0.5], "missing": 0.01, "prevalence": 0.5}
        data = gl.simulate_cohort(1600, 10_000, random_state=11, **design)
        causal = data.causal
    X, pair = anonymise_columns(data.X, causal, seed=11)
    snps = X.columns[[column.kind == "snp" for column in describe_columns(X).values()]]
    model = gl.GEDTClassifier(random_state=11, progress=False)
    model.fit(X.iloc[:, :60], data.y)  # loads the kernels
    with tempfile.TemporaryDirectory() as directory:
        stem = Path(directory) / "cohort"
        columns = {"sid": snps, "chromosome": ["1"] * len(snps), "pheno": data.y + 1}
        to_bed(stem.with_suffix(".bed"), X[snps].to_numpy("float32", copy=True), properties=columns)
        plink = ["plink1.9", "--bfile", stem, "--fast-epistasis", "boost", "--allow-no-sex"]
        plink += ["--threads", "1", "--out", stem]
        gedt_command = [sys.executable, "-c", PROCESS_SCRIPT, stem.with_suffix(".bed")]
        plink_seconds, _ = measure_cpu_time(
            lambda: subprocess.run(plink, check=True, capture_output=True)
        )
        process_seconds, _ = measure_cpu_time(lambda: subprocess.run(gedt_command, check=True))
    fit, _ = measure_cpu_time(lambda: model.fit(X, data.y).tree_)
    is_found = set(model.interactions_.variables[1]) == pair
    print(f"The pair ranks first: {is_found}; coverage {model.coverage_[2]:.0%}")
    seconds = {
        "plink1.9 --fast-epistasis boost": plink_seconds,
        "fit": fit,
        "all triples of 600 SNPs": time_triples(),
        "start Python, read, fit": process_seconds,
    }
    rows = ([task, f"{cpu:.2f}", f"{cpu / plink_seconds:.2f}"] for task, cpu in seconds.items())
    print_table(["Work", "CPU seconds", "Share of PLINK's"], rows)


PROCESS_SCRIPT = """
import sys, gedt_lab as gl
data = gl.read(sys.argv[1])
gl.GEDTClassifier(progress=False).fit(data.X, data.y).tree_
"""

if __name__ == "__main__":
    main()
