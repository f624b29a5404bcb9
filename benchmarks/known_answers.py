"""Outside data with known answers: python benchmarks/known_answers.py DIRECTORY

DIRECTORY holds a subdirectory of GAMETES files per family, from the benchmark of Urbanowicz
et al. (2018). Causal columns start with M, and every column of a multiplexer matters.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from common import anonymise_columns, find_likeliest_pair, measure_cpu_time, print_table
from sklearn.datasets import load_breast_cancer
from sklearn.tree import DecisionTreeClassifier

import gedt_lab as gl
from gedt_lab.evaluation import MDR

WEAK_PAIR_FAMILIES = ("pair-h05-n200", "pair-h10-n200", "pair-h05-n400")
QUANTITATIVE_FAMILY = "pair-continuous-outcome"
EXCLUDED_FAMILIES = ("pair-10000-snps", QUANTITATIVE_FAMILY)
MODEL = gl.GEDTClassifier(random_state=11, progress=False)


def load_data_sets(family: Path) -> list[tuple[pd.DataFrame, set[str], pd.Series]]:
    found = []
    for seed, path in enumerate(sorted(family.glob("*.txt.gz"))):
        data = gl.read(path)
        causal = [name for name in data.X if name[0] == "M" or "multiplexer" in family.name]
        found.append((*anonymise_columns(data.X, causal, seed), data.y))
    return found


def measure_weak_pairs(family: Path) -> list[object]:
    sets, found = load_data_sets(family), np.zeros(3, int)
    for X, pair, y in sets:
        selections = [model.fit(X, y).front_[2].variables for model in (MODEL, MDR(2))]
        found += [set(selection) == pair for selection in (*selections, find_likeliest_pair(X, y))]
    return [family.name, len(sets), *found]


def compare_with_cart(X: pd.DataFrame, y: pd.Series, folds: int) -> list[float]:
    """Held-out balanced accuracy and leaves, for GEDT and then for CART."""
    gedt, cart = (
        gl.cross_validate(model, X, y, cv=folds, random_state=11, n_jobs=1, progress=False)
        for model in (MODEL, DecisionTreeClassifier(class_weight="balanced", random_state=11))
    )
    leaves = np.mean([len(model.tree_.simplify().leaves) for model in gedt.models])
    return [
        gedt.test_score,
        leaves,
        cart.test_score,
        np.mean([m.get_n_leaves() for m in cart.models]),
    ]


def measure_family(family: Path) -> list[object]:
    sets, leading, exact, metrics = load_data_sets(family), 0, 0, []
    for X, causal, y in sets:
        seconds, variables = measure_cpu_time(lambda: MODEL.fit(X, y).variables_)  # noqa: B023
        leading += set(variables[: len(causal)]) == causal
        exact += set(variables) == causal
        metrics.append([*compare_with_cart(X, y, 4), seconds])
    cells = "{:.3f}, {:.0f}|{:.3f}, {:.0f}|{:.2f}".format(*np.median(metrics, axis=0)).split("|")
    return [family.name, f"{leading}/{len(sets)}", f"{exact}/{len(sets)}", *cells]


if __name__ == "__main__":
    directory = Path(sys.argv[1])
    header = ["Best pair is causal", "Sets", "Guided", "MDR", "Exhaustive likelihood"]
    print_table(header, (measure_weak_pairs(directory / name) for name in WEAK_PAIR_FAMILIES))
    families = [
        f
        for f in sorted(directory.iterdir())
        if f.is_dir() and f.name not in WEAK_PAIR_FAMILIES + EXCLUDED_FAMILIES
    ]
    header = ["Family", "Causal lead", "Only causal", "Score, leaves", "CART's", "CPU s a fit"]
    print_table(header, map(measure_family, families))
    regressor = gl.GENNRegressor(random_state=11, progress=False)
    exact = [
        set(regressor.fit(X, y).variables_) == pair
        for X, pair, y in load_data_sets(directory / QUANTITATIVE_FAMILY)
    ]
    print(f"\n{QUANTITATIVE_FAMILY}: GENNRegressor uses only the pair in {sum(exact)}/{len(exact)}")
    metrics = compare_with_cart(*load_breast_cancer(return_X_y=True, as_frame=True), folds=10)
    print("\nBreast cancer: {:.3f} with {:.1f} leaves; CART {:.3f} with {:.1f}".format(*metrics))
