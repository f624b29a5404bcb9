"""Regression trees and additive models, beside the true model, EBM, CART and PLINK.

Usage: python benchmarks/additive.py [SECTION ...] [--data DIRECTORY] [--seeds COUNT]

`mixed` and `tabular` need `interpret-core`, and `pairs` needs `plink1.9` on the PATH. `gametes` and
`mice` read the subdirectories of those names in DIRECTORY, and are skipped without it.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from bed_reader import to_bed
from common import anonymise_columns, measure_cpu_time, print_table
from sklearn import datasets
from sklearn.base import is_classifier
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
lazy from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

import gedt_lab as gl

FIRST_SEED = 1000  # the defaults were tuned on seeds below it
TRAINING_SIZE, TEST_SIZE = 3000, 10_000
MIXED_COHORT = {
    "block_size": 10,
    "age": 0.8,
    "sex": 0.25,
    "main_effects": [0.35, 0.3, 0.3],
    "products": [0.4, 0.4],
}
NULL_COHORTS: dict[str, dict[str, Any]] = {
    "Normal noise": {},
    "Log-normal noise": {},
    "Student's t noise, 2 degrees of freedom": {},
    "Three populations": {"populations": 3, "ancestry_effect": 0.5},
    "The same, with the site as a column": {"populations": 3, "ancestry_effect": 0.5},
    "Sibships of six": {"family_size": 6, "family_effect": 0.7},
    "A quarter duplicated": {"duplicates": 0.25},
    "X-chromosome SNPs and a sex effect": {"x_snps": 50, "sex": 0.5},
}


def create_models(is_quantitative: bool, seed: int) -> dict[str, Any]:
    """Create our two models and EBM, with default settings on one thread."""
    tree = gl.GEDTRegressor if is_quantitative else gl.GEDTClassifier
    additive = gl.AdditiveGEDTRegressor if is_quantitative else gl.AdditiveGEDTClassifier
    boosting = ExplainableBoostingRegressor if is_quantitative else ExplainableBoostingClassifier
    return {
        "Additive model": additive(random_state=seed, progress=False),
        "One tree": tree(random_state=seed, progress=False),
        "EBM": boosting(random_state=seed, n_jobs=1),
    }


def score_model(model: Any, X: pd.DataFrame, y: pd.Series) -> float:
    """Compute AUC for a classifier, and R² for a regressor."""
    if is_classifier(model):
        return roc_auc_score(y, model.predict_proba(X)[:, 1])
    return r2_score(y, model.predict(X))


def count_parameters(model: Any) -> int:
    """Count the leaves of a tree or of a sum of trees, or the bins of EBM's terms."""
    if hasattr(model, "term_scores_"):
        return sum(np.count_nonzero(scores) for scores in model.term_scores_)
    return (
        model.phenotype_.parameter_count if hasattr(model, "phenotype_") else model.get_n_leaves()
    )


def measure_model(model: Any, X: pd.DataFrame, y: pd.Series, training_rows: np.ndarray) -> list:
    """Fit on `training_rows`. Return the score on the other rows, the size and the CPU time."""
    is_training = np.isin(np.arange(len(y)), training_rows)
    seconds, _ = measure_cpu_time(lambda: model.fit(X[is_training], y[is_training]))
    return [score_model(model, X[~is_training], y[~is_training]), count_parameters(model), seconds]


def format_means(label: str, results: dict[str, list]) -> Iterator[list]:
    """Yield a table row for each model: its data set count and mean score, size and time."""
    for name, rows in results.items():
        score, size, seconds = np.mean(rows, axis=0)
        yield [label, name, len(rows), f"{score:.3f}", f"{size:,.0f}", f"{seconds:.2f}"]


def measure_mixed_cohort(is_quantitative: bool, seed: int, with_ebm: bool) -> list[float]:
    """Return the true model's held-out score, then each model's score and CPU time."""
    size, rows = TRAINING_SIZE + TEST_SIZE, np.arange(TRAINING_SIZE)
    data = gl.simulate_cohort(
        size, 300, **MIXED_COHORT, quantitative=is_quantitative, random_state=seed
    )
    metric = r2_score if is_quantitative else roc_auc_score
    results = [metric(data.y[TRAINING_SIZE:], data.linear_predictor[TRAINING_SIZE:])]
    for name, model in create_models(is_quantitative, seed).items():
        is_measured = with_ebm or name != "EBM"
        results += measure_model(model, data.X, data.y, rows)[::2] if is_measured else [np.nan] * 2
    return results


def benchmark_mixed(options: argparse.Namespace) -> None:
    def iter_rows() -> Iterator[list]:
        for label, is_quantitative in (("Disease, AUC", False), ("Trait, R²", True)):
            results = []
            for index in range(options.seeds):
                with_ebm = index < options.ebm_seeds
                results.append(measure_mixed_cohort(is_quantitative, FIRST_SEED + index, with_ebm))
                yield [label, FIRST_SEED + index, *np.round(results[-1], 3)]
            yield [label, "mean", *np.mean(results, axis=0).round(3)]

    models = [
        f"{name}{unit}" for name in ("Additive", "One tree", "EBM") for unit in ("", ", CPU s")
    ]
    print_table(["Outcome", "Seed", "True model", *models], iter_rows())


def benchmark_tabular(options: argparse.Namespace) -> None:
    def iter_rows() -> Iterator[list]:
        for label, load in (
            ("Breast cancer, AUC", datasets.load_breast_cancer),
            ("Diabetes, R²", datasets.load_diabetes),
        ):
            (X, y), results = load(return_X_y=True, as_frame=True), dict[str, list]()
            is_quantitative = y.nunique() > 2
            cart = DecisionTreeRegressor if is_quantitative else DecisionTreeClassifier
            for rows, _ in KFold(5, shuffle=True, random_state=FIRST_SEED).split(X):
                for name, model in create_models(is_quantitative, FIRST_SEED).items():
                    results.setdefault(name, []).append(measure_model(model, X, y, rows))
                    if name != "EBM":
                        peer = cart(max_leaf_nodes=max(count_parameters(model), 2), random_state=0)
                        results.setdefault(f"CART as large as: {name.lower()}", []).append(
                            measure_model(peer, X, y, rows)
                        )
            yield from format_means(label, results)

    print_table(["Data", "Model", "Folds", "Held-out", "Size", "CPU seconds"], iter_rows())


def benchmark_gametes(options: argparse.Namespace) -> None:
    def count_exact_fits(directory: str, estimator: Any) -> str:
        paths, exact_count = sorted((options.data / "gametes" / directory).glob("*.txt.gz")), 0
        for seed, path in enumerate(paths, FIRST_SEED):
            data = gl.read(path, outcome="Class")
            X, _ = anonymise_columns(data.X, [], seed)
            original = dict(
                zip(
                    X,
                    data.X.columns[np.random.default_rng(seed).permutation(X.shape[1])],
                    strict=True,
                )
            )
            model = estimator(random_state=seed, progress=False).fit(X, data.y)
            trees = getattr(model, "trees_", None) or [model.phenotype_]
            found = sorted(sorted(original[name] for name in tree.variables) for tree in trees)
            causal = sorted(name for name in data.X if name.startswith("M"))
            exact_count += found == [
                causal[start : start + 2] for start in range(0, len(causal), 2)
            ]
        return f"{exact_count} of {len(paths)}"

    tasks = {
        "two-pairs-heterogeneous": gl.AdditiveGEDTClassifier,
        "pair-continuous-outcome": gl.GEDTRegressor,
    }
    rows = ([name, model.__name__, count_exact_fits(name, model)] for name, model in tasks.items())
    print_table(["Data", "Estimator", "Exactly one tree for each causal pair"], rows)


def benchmark_mice(options: argparse.Namespace) -> None:
    directory = options.data / "mice"
    data = gl.read(directory / "mice.bed", phenotypes=directory / "traits.csv", outcome="hdl")
    X = data.X.drop(columns=["albino", "black", "bmi", "summer"], errors="ignore")
    X["sex"] = pd.read_csv(directory / "traits.csv", index_col="IID")["sex"]
    model = gl.AdditiveGEDTRegressor(random_state=FIRST_SEED, progress=False).fit(X, data.y)
    loci = X.attrs.get("variants", {})
    rows = (
        [
            row.Index,
            [loci.get(name, "") for name in row.variables],
            f"{row.share:.0%}",
            f"{row.evidence:.1f}",
        ]
        for row in model.terms_.itertuples()
    )
    print_table(["Tree for hdl", "Chromosome and position", "Share of the fit", "Evidence"], rows)


def simulate_null_cohort(name: str, seed: int) -> tuple[pd.DataFrame, Any]:
    """Simulate a quantitative trait on which no SNP has an effect."""
    data = gl.simulate_cohort(1500, 500, **NULL_COHORTS[name], quantitative=True, random_state=seed)
    if "site" in name:
        return data.X.assign(site=data.population.map("site {}".format)), data.y
    if "Student" in name:
        return data.X, np.random.default_rng([seed, 1]).standard_t(2, len(data.y))
    return data.X, np.exp(data.y) if "Log-normal" in name else data.y


def benchmark_null(options: argparse.Namespace) -> None:
    def iter_rows() -> Iterator[list]:
        for index, name in enumerate(NULL_COHORTS):
            counts, first_seed = np.zeros(3, int), FIRST_SEED * (index + 1)
            for seed in range(first_seed, first_seed + options.null_seeds):
                X, y = simulate_null_cohort(name, seed)
                models = [
                    estimator(random_state=seed, progress=False).fit(X, y)
                    for estimator in (gl.GEDTRegressor, gl.AdditiveGEDTRegressor)
                ]
                has_snp = [bool({*model.variables_} - {"sex", "site"}) for model in models]
                counts += [
                    *has_snp,
                    (models[1].terms_.query("not is_covariate").evidence > 3).any(),
                ]
            yield [name, options.null_seeds, *counts]

    header = [
        "No SNP has an effect",
        "Cohorts",
        "Tree uses a SNP",
        "Additive model does",
        "With evidence over 3",
    ]
    print_table(header, iter_rows())


def benchmark_pairs(options: argparse.Namespace) -> None:
    data = gl.simulate_cohort(
        1600, 10_000, products=[0.3], quantitative=True, random_state=FIRST_SEED
    )
    with tempfile.TemporaryDirectory() as directory:
        stem = f"{directory}/cohort"
        to_bed(
            f"{stem}.bed",
            data.X.to_numpy(np.int8, copy=True),
            {"pheno": data.y.astype(str), "sid": data.X.columns, "chromosome": ["1"] * 10_000},
        )
        command = [
            "plink1.9",
            "--bfile",
            stem,
            "--epistasis",
            "--allow-no-sex",
            "--threads",
            "1",
            "--out",
            stem,
        ]
        plink_seconds, _ = measure_cpu_time(
            lambda: subprocess.run(command, check=True, capture_output=True)
        )
    rows = [["plink1.9 --epistasis", f"{plink_seconds:.1f}", 1, ""]]
    for estimator in (gl.GEDTRegressor, gl.AdditiveGEDTRegressor):
        model = estimator(random_state=FIRST_SEED, progress=False)
        seconds, _ = measure_cpu_time(lambda model=model: model.fit(data.X, data.y))
        is_exact = set(model.variables_) == set(data.causal) and model.coverage_[2] == 1
        rows.append(
            [estimator.__name__, f"{seconds:.2f}", f"{plink_seconds / seconds:.0f}", is_exact]
        )
    print_table(
        ["All pairs of 10,000 SNPs × 1,600", "CPU seconds", "Speed-up", "Found the pair"], rows
    )


def main() -> None:
    sections = {
        "mixed": benchmark_mixed,
        "gametes": benchmark_gametes,
        "mice": benchmark_mice,
        "null": benchmark_null,
        "pairs": benchmark_pairs,
        "tabular": benchmark_tabular,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=sections)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--seeds", type=int, default=10, help="mixed cohorts")
    parser.add_argument("--ebm-seeds", type=int, default=1, help="of those, how many EBM fits")
    parser.add_argument("--null-seeds", type=int, default=100, help="cohorts of each null design")
    options = parser.parse_args()
    warm_up = gl.simulate_cohort(300, 50, age=1, products=[1], quantitative=True, random_state=0)
    gl.AdditiveGEDTRegressor(progress=False).fit(warm_up.X, warm_up.y)  # loads the kernels
    gl.AdditiveGEDTClassifier(progress=False).fit(warm_up.X, warm_up.y > 0)
    for name in options.sections or sections:
        if options.data or name not in ("gametes", "mice"):
            sections[name](options)


if __name__ == "__main__":
    main()
