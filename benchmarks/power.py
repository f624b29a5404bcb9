"""Power and false positives on simulated data: python benchmarks/power.py [PART ...]

The parts are ranking, protocol, noise, cohort and thesis.
The defaults were tuned on seeds below 1,000.
"""

import sys
from itertools import product

import numpy as np
import pandas as pd
from common import anonymise_columns, find_likeliest_pair, measure_cpu_time, print_table
from scipy.stats import kstest

import gedt_lab as gl
from gedt_lab.association.verdicts import is_finding
from gedt_lab.evaluation import MDR

FIRST_SEED = 50_000


def create_guided_model(seed: int = 0) -> gl.GEDTClassifier:
    return gl.GEDTClassifier(random_state=seed, progress=False)


def measure_ranking(replicates: int = 400) -> None:
    found = np.zeros(3)
    for seed in range(FIRST_SEED, FIRST_SEED + replicates):
        data = gl.simulate("ritchie-5", 200, 200, 100, random_state=seed)
        X, pair = anonymise_columns(data.X, data.causal, seed)
        selections = [
            model.fit(X, data.y).front_[2].variables
            for model in (create_guided_model(seed), MDR(2))
        ]
        found += [
            set(selection) == pair for selection in (*selections, find_likeliest_pair(X, data.y))
        ]
    header = ["Best pair is causal", "Guided", "MDR", "Exhaustive likelihood"]
    shares = [f"{count / replicates:.1%}" for count in found]
    print_table(header, [[f"ritchie-5, 100 SNPs, {replicates} data sets", *shares]])


def measure_protocol(replicates: int = 300) -> None:
    def compute_row(model: str) -> list[object]:
        seconds, study = measure_cpu_time(
            lambda: gl.power_study(
                create_guided_model(), model, replicates, protocol="ritchie", baselines=(),
                random_state=FIRST_SEED, n_jobs=1, progress=False,
            )
        )  # fmt: skip
        summary = study.summary.iloc[0]
        power = "" if model == "null" else f"{summary.power:.1%}"
        return [model, power, f"{summary.false_positive:.1%}", f"{seconds * 100 / replicates:.0f}"]

    header = ["Model", "Both SNPs kept", "Any other SNP kept", "CPU s for 100 data sets"]
    print_table(header, map(compute_row, ["ritchie-4", "ritchie-5", "null"]))


def measure_noise(replicates: int = 300, tested: int = 60) -> None:
    def compute_row(name: str, **options: object) -> list[object]:
        leaves, scores, p_values = 0, [], []
        for seed in range(FIRST_SEED, FIRST_SEED + replicates):
            data, test_data = (
                gl.simulate("null", 200, 200, 100, random_state=data_seed, **options)
                for data_seed in (seed, seed + replicates)
            )
            model = create_guided_model(seed).fit(data.X, data.y)
            leaves += not model.variables_
            scores.append(
                model.score(test_data.X, test_data.y)
            )  # the classes are equal, so it is balanced
            if len(p_values) < tested:
                test = gl.permutation_test(
                    model, data.X, data.y, 19, random_state=seed, n_jobs=1, progress=False
                )
                p_values.append(test.p_value)
        # Spreading each p-value over its step of 1/20 makes a valid test's exactly uniform.
        spread = np.array(p_values) - np.random.default_rng(0).random(tested) / 20
        uniform = f"{np.mean(p_values):.2f}; {kstest(spread, 'uniform').pvalue:.2f}"
        return [name, f"{leaves / replicates:.1%}", f"{np.mean(scores):.3f}", uniform]

    kinds = {
        "complete": {},
        "20 SNPs 30% missing": {"missing": [0.3] * 20 + [0.0] * 80},
        "allele frequencies 0.05 to 0.5": {"frequency": np.linspace(0.05, 0.5, 100).tolist()},
    }
    header = ["Noise", "Single leaf", "Held-out score", "Mean p; KS test of uniformity"]
    print_table(header, (compute_row(name, **options) for name, options in kinds.items()))


def measure_cohort(replicates: int = 100, samples: int = 3_000, snps: int = 500) -> None:
    """Mixed allele frequencies, about a quarter cases, and effects that add on the log odds."""

    def compute_row(age: float, pair: float) -> list[object]:
        found = np.zeros(3)
        for seed in range(FIRST_SEED, FIRST_SEED + replicates):
            rng = np.random.default_rng(seed)
            frequencies = [0.5, 0.5, *rng.uniform(0.05, 0.5, snps - 2)]
            X = pd.DataFrame(rng.binomial(2, frequencies, (samples, snps))).add_prefix("rs")
            X["age"] = rng.normal(size=samples)
            odds = np.exp(age * X.age + pair * (X.rs0 - 1) * (X.rs1 - 1) - 1.2)
            model = create_guided_model(seed).fit(X, rng.random(samples) < odds / (1 + odds))
            table = model.interactions_
            is_reported = (table.verdict == "interaction") & table.added.map(is_finding)
            named = set(table.variables[is_reported])
            causal = {"age"} if age else set()
            causal |= {"rs0", "rs1"} if pair else set()
            true = {("rs0", "rs1")} if pair else set()
            found += bool(named & true), bool(named - true), bool(set(model.variables_) - causal)
        return [age, pair, *(f"{count / replicates:.0%}" for count in found)]

    header = ["Age", "Pair", "The pair is named", "A false interaction is", "Noise in the tree"]
    print_table(header, (compute_row(*effects) for effects in product((0, 1), (0, 0.6, 0.9))))


def measure_thesis(replicates: int = 30) -> None:
    models = ["xor-1", "xor-2", "xor-3", "zz-1", "zz-2", "zz-3"]
    estimators = {
        "Classic": gl.GEDTClassifier(search="classic", progress=False),
        "Guided": create_guided_model(),
        "GENN": gl.GENNClassifier(progress=False),
    }
    summary = gl.power_study(
        estimators, models, replicates, snps=100, random_state=FIRST_SEED, n_jobs=1, progress=False
    ).summary
    cells = pd.Series(
        [f"{r.power:.0%}, {r.exact:.0%}, {r.test_score:.2f}" for r in summary.itertuples()],
        summary.index,
    ).unstack(sort=False)
    print(f"\nBoth SNPs found, those alone, and held-out score, in {replicates} data sets")
    print_table(["Model", *cells.columns], cells.itertuples())


if __name__ == "__main__":
    functions = (measure_ranking, measure_protocol, measure_noise, measure_cohort, measure_thesis)
    parts = {function.__name__.removeprefix("measure_"): function for function in functions}
    for name in sys.argv[1:] or parts:
        parts[name]()
