"""Network fits on many samples: python benchmarks/networks_large.py"""

import tracemalloc
from typing import Any

import numpy as np
import pandas as pd
from common import measure_cpu_time, print_table
from scipy.special import expit

import gedt_lab as gl

SEED, SNPS, ACTING_SNPS, COVARIATES = 1000, 100, 20, 5


def simulate_additive_trait(samples: int) -> tuple[pd.DataFrame, pd.Series, pd.Series]:
    """Return genotypes with covariates, a status and a quantitative trait."""
    rng = np.random.default_rng(SEED)
    calls = rng.binomial(2, rng.uniform(0.1, 0.5, SNPS), (samples, SNPS)).astype(np.int8)
    covariates = rng.normal(size=(samples, COVARIATES))
    risk = 0.15 * calls[:, :ACTING_SNPS].sum(axis=1) + 0.2 * covariates.sum(axis=1)
    risk -= risk.mean()
    X = pd.DataFrame(calls).add_prefix("rs").join(pd.DataFrame(covariates).add_prefix("covariate"))
    status, trait = rng.random(samples) < expit(risk), risk + rng.normal(size=samples)
    return X, pd.Series(status.astype(int)), pd.Series(trait)


def measure_fit(model: Any, X: pd.DataFrame, y: pd.Series) -> list[object]:
    model.set_params(random_state=SEED, progress=False).fit(X[:1000], y[:1000])  # loads the kernels
    seconds, _ = measure_cpu_time(lambda: model.fit(X, y))
    tracemalloc.start()  # the kernels allocate nothing, so this sees all of a fit's memory
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    shape = f"{len(X):,} × {X.shape[1]}"
    return [
        type(model).__name__,
        shape,
        f"{seconds:.1f}",
        f"{peak / 1e6:.0f}",
        len(model.variables_),
    ]


if __name__ == "__main__":
    X, status, trait = simulate_additive_trait(100_000)
    pair = gl.simulate("ritchie-4", 25_000, 25_000, 50, random_state=SEED)
    fits = [
        (gl.GENNClassifier(), X, status),
        (gl.GENNRegressor(), X, trait),
        (gl.GPNNClassifier(), pair.X, pair.y),
    ]
    header = ["Estimator", "Samples × columns", "CPU s", "Peak memory, MB", "Variables used"]
    print_table(header, (measure_fit(*fit) for fit in fits))
