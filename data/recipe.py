"""Generates the synthetic data sets in this directory: python data/recipe.py [DIRECTORY]."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import gedt_lab as gl

ADDITIVE = np.where(np.indices((3, 3, 3)).sum(axis=0) >= 4, 0.9, 0.1).tolist()  # by copies
SIMULATED = {
    "interaction": (
        "Two of 20 SNPs interact strongly, and neither shows anything alone.",
        {"model": "xor-2", "cases": 200, "controls": 200, "snps": 20, "random_state": 1},
    ),
    "additive": (
        "Three of 20 SNPs each show an effect alone, so evolution has a slope to climb.",
        {"model": ADDITIVE, "cases": 400, "controls": 400, "snps": 20, "random_state": 5},
    ),
    "weak": (
        "Two of 20 SNPs interact weakly: even the true model misclassifies 38% of samples.",
        {"model": "ritchie-4", "cases": 400, "controls": 400, "snps": 20, "random_state": 2},
    ),
    "noise": (
        "None of 20 SNPs has any effect, so whatever is found is chance.",
        {"model": "null", "cases": 200, "controls": 200, "snps": 20, "random_state": 3},
    ),
}
COHORT = (
    "A made-up study with sample IDs, genotypes in letters, age, sex and missing calls. "
    "Risk is high for carriers at both of two SNPs, and from the age of 60."
)


def simulate_cohort() -> tuple[pd.DataFrame, list[str]]:
    """Cases and controls drawn from a population whose risk depends on two SNPs and on age."""
    random = np.random.default_rng(4)
    snps = gl.simulate("null", 3000, 3000, 12, frequency=0.35, random_state=random).X
    snps.columns = [f"snp{number:02}" for number in range(1, 13)]
    age = random.integers(30, 76, len(snps))
    carrier = (snps["snp04"] > 0) & (snps["snp09"] > 0)
    risk = np.where(carrier, 0.6, np.where(age >= 60, 0.5, 0.03))
    is_case = random.random(len(snps)) < risk

    table = pd.DataFrame({"age": age, "sex": random.choice(["female", "male"], len(snps))})
    for name, (rare, common) in zip(snps, ["AG", "CT", "TC", "GA", "AC", "TG"] * 2, strict=True):
        letters = np.array([common * 2, "".join(sorted(rare + common)), rare * 2])[snps[name]]
        table[name] = np.where(random.random(len(snps)) < 0.02, "NA", letters)
    table["status"] = np.where(is_case, "case", "control")
    sampled = table.groupby("status").head(300)
    sampled = sampled.iloc[random.permutation(len(sampled))]
    sampled.insert(0, "ID", [f"P{number:03}" for number in range(1, len(sampled) + 1)])
    return sampled, ["snp04", "snp09", "age"]


def write_examples(output_directory: Path) -> None:
    index, tables = {}, {}
    for name, (description, settings) in SIMULATED.items():
        data = gl.simulate(**settings)
        tables[name] = data.X.join(data.y)
        index[name] = {"about": description, "causal": data.causal, "model": settings["model"]}
    tables["cohort"], causal = simulate_cohort()
    index["cohort"] = {"about": COHORT, "causal": causal, "model": None}
    for name, table in tables.items():
        table.to_csv(output_directory / f"{name}.csv", index=False, lineterminator="\n")
    (output_directory / "examples.json").write_text(
        json.dumps(index, indent=2) + "\n", encoding="utf-8"
    )


if __name__ == "__main__":
    write_examples(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
