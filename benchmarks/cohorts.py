"""False claims and power in confounded cohorts, with default settings.

    python benchmarks/cohorts.py [PART ...] [--replicates N] [--mice DIRECTORY]

DIRECTORY holds mice.bed and traits.csv: the heterogeneous stock of Valdar et al. (2006).
The defaults were tuned on seeds below 1,000.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import cache, partial
from math import comb
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import print_table
from scipy.special import expit
from scipy.stats import chi2

import gedt_lab as gl
from gedt_lab.association.interactions import FINDING_VERDICTS

type Generator = Callable[[int], tuple[pd.DataFrame, pd.Series]]
COVARIATES = {"age", "sex", "site"}
POPULATIONS = {"populations": 3, "fst": 0.03, "ancestry_effect": 0.7}


def fit_model(X: pd.DataFrame, y: pd.Series, seed: int) -> Any:
    estimator = gl.GEDTRegressor if y.nunique() > 2 else gl.GEDTClassifier
    return estimator(random_state=seed, progress=False).fit(X, y)


def list_reported_snps(model: Any) -> set[str]:
    """The SNPs of the model and of every finding, however weak its evidence."""
    findings = model.interactions_[model.interactions_.verdict.isin(FINDING_VERDICTS)]
    return set(model.variables_).union(*findings.variables) - COVARIATES


def list_interactions(model: Any) -> list[tuple[str, ...]]:
    return model.interactions_.variables[model.interactions_.verdict == "interaction"].tolist()


def simulate_null(seed: int, **design: Any) -> tuple[pd.DataFrame, pd.Series]:
    data = gl.simulate_cohort(1500, 500, prevalence=0.4, random_state=seed, **design)
    return data.X, data.y


def simulate_with_site(seed: int, **design: Any) -> tuple[pd.DataFrame, pd.Series]:
    data = gl.simulate_cohort(1500, 500, random_state=seed, **POPULATIONS, **design)
    return data.X.assign(site="site " + data.population.astype(str)), data.y


def simulate_lost_heterozygotes(seed: int, **design: Any) -> tuple[pd.DataFrame, pd.Series]:
    X, y = simulate_null(seed, missing=0.005, **design)
    rng = np.random.default_rng([seed, 1])
    for snp in rng.choice(X.columns, 3, replace=False):
        X.loc[(X[snp] == 1) & (y > y.mean()) & (rng.random(len(X)) < 0.5), snp] = np.nan
    return X, y


def simulate_skewed_noise(seed: int) -> tuple[pd.DataFrame, pd.Series]:
    X, y = simulate_null(seed, quantitative=True, age=0.5)
    return X, np.exp(1.5 * y)


@cache
def read_mice(directory: Path, outcome: str) -> gl.Dataset:
    return gl.read(directory / "mice.bed", phenotypes=directory / "traits.csv", outcome=outcome)


def simulate_mouse_trait(
    seed: int, directory: Path, locus_count: int
) -> tuple[pd.DataFrame, pd.Series]:
    """Additive effects on real genotypes. A single locus is removed, with its close proxies."""
    X, rng = read_mice(directory, "summer").X, np.random.default_rng(seed)
    X = X.filter(regex="^(?!(sex|albino|black|hdl|bmi)$)")
    loci = rng.choice(X.columns[X.std() > 0.5], locus_count, replace=False)
    score = X[loci].to_numpy(float) @ rng.normal(size=locus_count)
    score = (score - score.mean()) / score.std()
    if locus_count == 1:
        X = X.loc[:, np.abs(score @ X.to_numpy(float) / len(X) / X.std().to_numpy()) < 0.8]
    return X, pd.Series(rng.random(len(X)) < expit(1.5 * score), X.index)


def measure_false_claims(options: argparse.Namespace, **trait: bool) -> None:
    """The share of data sets that report a SNP, or an interaction, that has no effect."""
    generators: dict[str, Generator] = {
        "No structure": simulate_null,
        "Three populations": partial(simulate_null, **POPULATIONS),
        "The same, with the site as a column": simulate_with_site,
        "Sibships of six": partial(simulate_null, family_size=6, family_effect=1.5),
        "A quarter duplicates": partial(simulate_null, duplicates=0.25),
        "X chromosome, risk by sex": partial(simulate_null, x_snps=50, sex=0.7),
        "Heterozygotes lost in cases": simulate_lost_heterozygotes,
    }
    generators = {name: partial(generate, **trait) for name, generate in generators.items()}
    if trait:
        generators["Log-normal noise"] = simulate_skewed_noise

    def measure_row(name: str, generate: Generator) -> list[object]:
        models = (fit_model(*generate(seed), seed) for seed in options.seeds)
        claims = [(bool(list_reported_snps(m)), bool(list_interactions(m))) for m in models]
        return [name, len(claims), *(f"{share:.1%}" for share in np.mean(claims, axis=0))]

    header = ["Cohort with no genetic effect", "Data sets", "Reports a SNP", "An interaction"]
    print_table(header, (measure_row(*item) for item in generators.items()))


def measure_mice(options: argparse.Namespace) -> None:
    def measure_row(name: str, locus_count: int) -> list[object]:
        data_sets = (simulate_mouse_trait(s, options.mice, locus_count) for s in options.seeds)
        claims = [bool(list_interactions(fit_model(X, y, 0))) for X, y in data_sets]
        return [name, len(claims), f"{np.mean(claims):.1%}"]

    def list_findings(trait: str) -> list[object]:
        data = read_mice(options.mice, trait)
        X = data.X.drop(columns=["albino", "black", "hdl", "bmi", "summer"], errors="ignore")
        model = fit_model(X, data.y, 0)
        rows = model.interactions_[model.interactions_.verdict.isin(FINDING_VERDICTS)]
        findings = [
            f"{' × '.join(r.variables)} ({r.verdict}, {r.added:.0f})" for r in rows.itertuples()
        ]
        return [trait, ", ".join(model.variables_), "; ".join(findings)]

    print_table(
        ["Trait", "Model", "Findings"], map(list_findings, ["albino", "black", "hdl", "summer"])
    )
    rows = {"300 additive loci": 300, "One additive variant, not genotyped": 1}
    header = ["Simulated trait in real mice", "Data sets", "Reports an interaction"]
    print_table(header, (measure_row(*item) for item in rows.items()))


def measure_interaction_power(options: argparse.Namespace) -> None:
    def measure_row(name: str, design: dict[str, Any]) -> list[object]:
        results = []
        for seed in options.seeds:
            data = gl.simulate_cohort(3000, 500, random_state=seed, **design)
            model = fit_model(data.X, data.y, seed)
            is_called = data.effects[0] in list_interactions(model)
            results.append((is_called, bool(list_reported_snps(model) - set(data.causal))))
        return [name, len(results), *(f"{share:.1%}" for share in np.mean(results, axis=0))]

    designs = {
        "0.3, beside age": {"products": [0.3], "age": 1.0},
        "0.4, beside ancestry": {"products": [0.4], **POPULATIONS},
    }
    header = ["Product, 3,000 × 500", "Data sets", "Called an interaction", "Another locus"]
    print_table(header, (measure_row(*item) for item in designs.items()))


def compute_logistic_p_value(y: np.ndarray, columns: list[np.ndarray]) -> float:
    """The likelihood-ratio test of the last column."""
    likelihoods = []
    for design in (np.column_stack([np.ones(len(y)), *c]) for c in (columns[:-1], columns)):
        coefficients = np.zeros(design.shape[1])
        for _ in range(8):
            risk = expit(design @ coefficients)
            coefficients += np.linalg.solve(
                (design.T * risk * (1 - risk)) @ design, (y - risk) @ design
            )
        likelihoods.append(np.log(np.abs(1 - y - expit(design @ coefficients))).sum())
    return float(chi2.sf(2 * (likelihoods[1] - likelihoods[0]), 1))


def measure_shape_power(options: argparse.Namespace) -> None:
    def iter_results(design: dict[str, Any]) -> Iterator[tuple[bool, bool]]:
        for seed in options.seeds:
            data = gl.simulate_cohort(3000, 500, random_state=seed, **design)
            columns = [data.X[snp].to_numpy(float) for snp in data.causal]
            columns += [columns[0] * columns[1]] if len(columns) == 2 else []
            p_value = compute_logistic_p_value(data.y.to_numpy(), columns)
            is_found = set(data.causal) <= set(fit_model(data.X, data.y, seed).variables_)
            yield is_found, p_value < 0.05 / comb(500, len(data.causal))

    def measure_row(shape: str, size: float) -> list[object]:
        ours, oracle = np.mean([*iter_results({shape: [size]})], axis=0)
        return [
            shape,
            size,
            len(options.seeds),
            f"{ours:.1%}",
            f"{oracle:.1%}",
            f"{ours / oracle:.2f}",
        ]

    rows = [("main_effects", 0.16), ("main_effects", 0.19), ("products", 0.21), ("products", 0.24)]
    header = ["Term", "Effect", "Data sets", "In the tree", "Bonferroni 1-df test", "Ratio"]
    print_table(header, (measure_row(*row) for row in rows))


if __name__ == "__main__":
    parts = {
        "false-claims": measure_false_claims,
        "quantitative": partial(measure_false_claims, quantitative=True),
        "interactions": measure_interaction_power,
        "shapes": measure_shape_power,
        "mice": measure_mice,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts)
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=50_000)
    parser.add_argument("--mice", type=Path)
    options = parser.parse_args()
    options.seeds = range(options.first_seed, options.first_seed + options.replicates)
    for name in options.parts or [part for part in parts if part != "mice" or options.mice]:
        parts[name](options)
