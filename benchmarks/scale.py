"""Time and memory on large data: python benchmarks/scale.py COMMAND

samples   fits on 100,000 and 1,000,000 samples
snps      reads and fits a .bed file of 500,000 SNPs, on Linux
folds     ten-fold cross-validation on 10,000 and 30,000 SNPs, in units of one fit
screen    the findings of a fold with a shortlist of pairs, beside those of a full scan
cluster   all pairs of 30,000 SNPs, serially and on a local Dask cluster
"""

import resource
import sys
import tempfile
import time
import tracemalloc
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from common import measure_cpu_time, print_table
from reading import write_bed
from scipy.special import expit
lazy from distributed import Client

import gedt_lab as gl
from gedt_lab.association.interactions import FINDING_VERDICTS
from gedt_lab.evaluation.folds import run_split
from gedt_lab.evaluation.samples import Samples
from gedt_lab.evaluation.shared_screens import build_shortlists

WIDE_DESIGN = {"age": 0.5, "sex": 0.2, "products": [0.5], "missing": 0.01, "prevalence": 0.5}


def simulate_tall(sample_count: int, outcome: str) -> tuple[pd.DataFrame, pd.Series]:
    """Simulate 100 SNPs of which 20 act, and five covariates of which age and sex act."""
    design = {"main_effects": [0.15] * 20, "age": 0.5, "sex": 0.2, "random_state": 1011}
    data = gl.simulate_cohort(sample_count, 100, quantitative=outcome != "2 classes", **design)
    noise = np.random.default_rng(1011).normal(size=(3, sample_count))
    y = pd.qcut(data.y, 4, labels=False) if outcome == "4 classes" else data.y
    return data.X.assign(bmi=noise[0], height=noise[1], pressure=noise[2]), y


def measure_tall_fit(estimator: Any, outcome: str, sample_count: int) -> list[str]:
    model = estimator(random_state=0, progress=False)
    model.fit(*simulate_tall(3000, outcome))  # loads the kernels
    fit = partial(model.fit, *simulate_tall(sample_count, outcome))
    seconds, _ = measure_cpu_time(fit)
    tracemalloc.start()  # the kernels allocate nothing, so this sees all of a fit's memory
    fit()
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return [estimator.__name__, outcome, f"{sample_count:,}", f"{seconds:.1f}", f"{megabytes:,.0f}"]


def measure_samples() -> None:
    cases = [
        (gl.GEDTClassifier, "2 classes", 100_000),
        (gl.GEDTClassifier, "4 classes", 100_000),
        (gl.GEDTRegressor, "trait", 100_000),
        (gl.AdditiveGEDTClassifier, "2 classes", 100_000),
        (gl.AdditiveGEDTRegressor, "trait", 100_000),
        (gl.GEDTClassifier, "2 classes", 1_000_000),
    ]
    header = ["Model", "Outcome", "Samples", "CPU s", "Peak memory, MB"]
    print_table(header, (measure_tall_fit(*case) for case in cases))


def read_and_fit(path: Path, covariates: Path | None) -> list[str]:
    read_seconds, data = measure_cpu_time(lambda: gl.read(path, phenotypes=covariates))
    model = gl.GEDTClassifier(random_state=0, progress=False)
    seconds, _ = measure_cpu_time(lambda: model.fit(data.X, data.y).tree_)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    names = ", ".join(model.adjustment_.covariates) or "none"
    return [
        names,
        f"{read_seconds:.0f}",
        f"{seconds:.0f}",
        f"{model.coverage_[2]:.1%}",
        f"{peak:.2f}",
    ]


def measure_snps() -> None:
    def measure_process(path: Path, covariates: Path | None) -> list[str]:
        with ProcessPoolExecutor(1) as pool:
            return pool.submit(read_and_fit, path, covariates).result()

    data = gl.simulate_cohort(500, 50, random_state=0, **WIDE_DESIGN)
    gl.GEDTClassifier(progress=False).fit(data.X, data.y).interactions_  # noqa: B018 (compiles)
    with tempfile.TemporaryDirectory() as directory:
        path, covariates = (
            write_bed(Path(directory, "x.bed"), 2000, 500_000, 0.01),
            Path(directory, "covariates.csv"),
        )
        ages = np.random.default_rng(0).integers(20, 80, 2000)
        pd.DataFrame({"IID": [f"s{i}" for i in range(2000)], "age": ages}).to_csv(
            covariates, index=False
        )
        header = ["Covariates", "Read, CPU s", "Fit, CPU s", "Pairs tried", "Peak RSS, GB"]
        print_table(header, (measure_process(path, own) for own in (None, covariates)))


def measure_folds() -> None:
    model = gl.GEDTClassifier(random_state=0, progress=False)
    validate = partial(gl.cross_validate, model, n_jobs=1, progress=False)
    small = gl.simulate_cohort(200, 4000, random_state=0, **WIDE_DESIGN)
    validate(small.X, small.y)  # loads the kernels

    def measure_cohort(snp_count: int, seed: int) -> list[object]:
        data = gl.simulate_cohort(1600, snp_count, random_state=seed, **WIDE_DESIGN)
        fit, _ = measure_cpu_time(lambda: model.fit(data.X, data.y))
        total, _ = measure_cpu_time(lambda: validate(data.X, data.y))
        return [f"{snp_count:,}", f"{fit:.2f}", f"{total:.1f}", f"{total / fit:.1f}"]

    cases = enumerate([10_000, 10_000, 10_000, 30_000], 1011)
    header = ["SNPs", "One fit, CPU s", "Cross-validation, CPU s", "Ratio"]
    print_table(header, (measure_cohort(snp_count, seed) for seed, snp_count in cases))


def simulate_weak_pairs(snp_count: int, seed: int) -> tuple[pd.DataFrame, np.ndarray, dict]:
    """Simulate six pairs near the threshold: products of allele counts or of heterozygosity."""
    data = gl.simulate_cohort(1600, snp_count, age=0.5, sex=0.2, missing=0.01, random_state=seed)
    rng, snps = np.random.default_rng([seed, 1]), data.X.filter(like="rs")
    names = rng.choice(snps.columns[snps.mean().between(0.4, 1.6)], (6, 2), replace=False)
    logits, shapes = data.linear_predictor - data.linear_predictor.mean(), {}
    for pair, (shape, effect) in zip(
        names, [("Product", 0.42), ("Heterozygosity", 0.48)] * 3, strict=True
    ):
        codes = snps[pair] if shape == "Product" else (snps[pair] == 1) * 1.0
        logits += effect * ((codes - codes.mean()) / codes.std()).fillna(0).prod(axis=1)
        shapes[frozenset(pair)] = shape
    return data.X, (rng.random(1600) < expit(logits.to_numpy())) * 1, shapes


def count_fold_findings(snp_count: int, seeds: range) -> Iterator[list[object]]:
    model, counts = gl.GEDTClassifier(progress=False), Counter()
    for seed in seeds:
        X, y, shapes = simulate_weak_pairs(snp_count, seed)
        samples = Samples.from_arrays(model, X, y)
        splits = samples.make_splits(10, seed)[:4]
        shortlist = build_shortlists(model, samples, splits, 1, False)[0]
        assert shortlist
        tables = (
            run_split(model, samples, None, splits[0], 0, s).model.interactions_
            for s in (None, shortlist)
        )
        full, screened = (
            {*map(frozenset, t.variables[t.verdict.isin(FINDING_VERDICTS)])} for t in tables
        )
        for column, found in enumerate([shapes, full, screened, full - screened]):
            counts.update((shapes.get(variables, "Other"), column) for variables in found)
    for shape in "Product", "Heterozygosity", "Other":
        yield [f"{snp_count:,}", shape, *(counts[shape, column] for column in range(4))]


def measure_screen() -> None:
    header = ["SNPs", "Effect", "Simulated", "Full scan", "Shortlist", "Full scan only"]
    rows = [
        *count_fold_findings(4000, range(3000, 3080)),
        *count_fold_findings(10_000, range(4000, 4020)),
    ]
    print_table(header, rows)


def measure_cluster() -> None:
    data = gl.simulate_cohort(2000, 30_000, random_state=1011, **WIDE_DESIGN)

    def time_fit(snp_count: int = data.X.shape[1]) -> tuple[float, float, Any]:
        start, model = time.perf_counter(), gl.GEDTClassifier(random_state=0)
        seconds, _ = measure_cpu_time(lambda: model.fit(data.X.iloc[:, -snp_count:], data.y))
        return time.perf_counter() - start, seconds, model

    time_fit(300)  # loads the kernels
    *serial, expected = time_fit()
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with Client(**options, dashboard_address=None) as client, joblib.parallel_config("dask"):
        before = client.run(time.process_time)
        *remote, model = time_fit()
        worker_seconds = sum(client.run(time.process_time).values()) - sum(before.values())
    assert model.coverage_[2] == 1 and model.interactions_.equals(expected.interactions_)
    rows = {"Serial": [*serial, 0], "Two workers": [*remote, worker_seconds]}
    header = ["Run", "Elapsed s", "Own CPU s", "Workers' CPU s"]
    print_table(header, ([name, *(f"{x:.1f}" for x in row)] for name, row in rows.items()))


if __name__ == "__main__":
    commands = [measure_samples, measure_snps, measure_folds, measure_screen, measure_cluster]
    by_name = {command.__name__.removeprefix("measure_"): command for command in commands}
    by_name.get("".join(sys.argv[1:]), partial(sys.exit, __doc__))()
