"""Tables 2 to 4 of Ritchie et al. (2003), run again: python benchmarks/networks_paper.py

Each data set's result is appended to the `--results` file, and a later run resumes from it. The
paper's 100 data sets for each model take about an hour of CPU time:

    python benchmarks/networks_paper.py 100 --results gpnn.jsonl

The MLP with the paper's 27 architectures takes more than a day.
"""

import argparse
import json
import tempfile
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import measure_cpu_time, print_table

import gedt_lab as gl
from gedt_lab.estimators import BPNNClassifier

MODELS = [f"ritchie-{number}" for number in range(1, 6)]
DESIGNS = {
    f"{model}/{snps}": (model, snps) for model, snps in [*product(MODELS, (10, 2)), ("null", 10)]
}
HEADER = ["Source", *(f"Model {number}" for number in range(1, 6))]
FIRST_SEED, FOLDS, ALPHA = 1000, 10, 0.05
# Training and prediction error with two SNPs, the same with ten, and mean power over the two SNPs.
PUBLISHED = {
    "GPNN": [
        [0.237, 0.181, 0.287, 0.375, 0.405],
        [0.237, 0.181, 0.301, 0.398, 0.439],
        [0.237, 0.242, 0.335, 0.387, 0.401],
        [0.237, 0.243, 0.360, 0.431, 0.479],
        [100, 100, 100, 89.5, 45.5],
    ],
    "MLP": [
        [0.238, 0.180, 0.268, 0.370, 0.405],
        [0.233, 0.179, 0.268, 0.386, 0.439],
        [0.008, 0.008, 0.009, 0.013, 0.012],
        [0.340, 0.303, 0.398, 0.477, 0.486],
        [89, 81, 45.5, 1.5, 0.5],
    ],
}


def create_perceptron(**architectures: Any) -> BPNNClassifier:
    """Create the MLP. Its relevance cut-off is computed once by permutation, as in the paper."""
    model = BPNNClassifier(permutations=20, random_state=0, **architectures)
    noise = gl.simulate("null", 180, 180, 10, random_state=0)
    return model.set_params(relevance_cutoff=model.fit(noise.X, noise.y).cutoff_)


METHODS = {
    "GPNN": gl.GPNNClassifier,
    "GPNN-plain": partial(gl.GPNNClassifier, selection="roulette", parsimony=0),
    "GENN": gl.GENNClassifier,
    "GEDT": gl.GEDTClassifier,
    "MLP": create_perceptron,
    "MLP-small": partial(create_perceptron, layers=[(5,), (20,)], momenta=[0.9]),
}


def measure_data_set(estimator: Any, model: str, snps: int, seed: int) -> dict[str, Any]:
    """Cross-validate on one data set; count the folds whose model uses each SNP."""
    data = gl.simulate(model, 200, 200, snps, random_state=seed)
    seconds, result = measure_cpu_time(
        lambda: gl.cross_validate(estimator, data.X, data.y, random_state=seed, progress=False)
    )
    fold_counts = result.consistency.reindex(data.X.columns, fill_value=0)
    return {
        "Training error": 1 - result.train_score,
        "Prediction error": 1 - result.test_score,
        "functional": fold_counts[list(data.causal)].tolist(),
        "others": fold_counts.drop(list(data.causal)).tolist(),
        "seconds": seconds,
    }


def run_study(
    method: str, replicates: int, designs: list[tuple[str, int]], path: Path
) -> pd.DataFrame:
    """Measure what `path` lacks, one seed at a time, and return all the results of `method`."""
    path.touch()
    records = [json.loads(line) for line in path.read_text().splitlines()]
    records = [record for record in records if record["method"] == method]
    done = {(record["model"], record["snps"], record["seed"]) for record in records}
    estimator = METHODS[method]()
    for seed, (model, snps) in product(range(FIRST_SEED, FIRST_SEED + replicates), designs):
        if (model, snps, seed) not in done:
            key = {"method": method, "model": model, "snps": snps, "seed": seed}
            records.append(key | measure_data_set(estimator, model, snps, seed))
            with path.open("a") as file:
                print(json.dumps(records[-1]), file=file)
    return pd.DataFrame(records)


def compute_table_error(model: str, seed: int) -> float:
    """Compute the least error that any rule on the two SNPs has on a whole data set."""
    data = gl.simulate(model, 200, 200, 2, random_state=seed)
    counts = pd.crosstab([data.X[name] for name in data.causal], data.y)
    return counts.min(axis=1).sum() / len(data.y)


def format_means(values: pd.Series, models: pd.Series, digits: int) -> list[str]:
    """Format the mean ± standard error over each model's data sets."""
    table = values.groupby(models).agg(["mean", "sem"]).reindex(MODELS)
    return [f"{mean:.{digits}f} ± {error:.{digits}f}" for mean, error in table.to_numpy()]


def compute_call_rate(fold_counts: pd.Series, cutoff: int) -> pd.Series:
    """Compute each data set's percentage of SNPs that at least `cutoff` folds use."""
    return fold_counts.map(lambda counts: 100 * np.mean(np.array(counts) >= cutoff))


def print_errors(method: str, results: pd.DataFrame) -> None:
    published = PUBLISHED["MLP" if "MLP" in method else "GPNN"]
    rows = []
    for index, (snps, name) in enumerate(product((2, 10), ("Training error", "Prediction error"))):
        own = results[results.snps == snps]
        rows.append([f"{name}, {snps} SNPs", "paper", *map("{:.3f}".format, published[index])])
        rows.append(["", method, *format_means(own[name], own.model, 3)])
    own = results[results.snps == 2]
    least = pd.Series(map(compute_table_error, own.model, own.seed, strict=True), own.index, float)
    rows.insert(2, ["", "best table", *format_means(least, own.model, 3)])
    print_table(["Tables 2 and 3", *HEADER], rows)


def print_power(method: str, results: pd.DataFrame) -> None:
    source, paper_cutoff = ("MLP", 5) if "MLP" in method else ("GPNN", 7)
    own, null = results[results.snps == 10], results[results.model == "null"].others
    null_rates = {cutoff: compute_call_rate(null, cutoff) for cutoff in range(1, FOLDS + 2)}
    null_cutoff = min(cutoff for cutoff, rates in null_rates.items() if rates.mean() <= 100 * ALPHA)
    own = own[own.model != "null"]
    rows = [[f"Power (%), {paper_cutoff} folds", "paper", *PUBLISHED[source][4], ""]]
    for cutoff in dict.fromkeys([paper_cutoff, null_cutoff]):
        power, false_calls = (compute_call_rate(own[c], cutoff) for c in ("functional", "others"))
        null_rate = f"{null_rates[cutoff].mean():.1f} ± {null_rates[cutoff].sem():.1f}"
        rows.append([f"Power (%), {cutoff} folds", method, *format_means(power, own.model, 1), ""])
        label = f"Other SNPs called (%), {cutoff} folds"
        rows.append([label, method, *format_means(false_calls, own.model, 1), null_rate])
    print_table(["Table 4", *HEADER, "No effect"], rows)
    print(f"\nWithout an effect, at most {ALPHA:.0%} of SNPs reach {null_cutoff} folds.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("replicates", type=int, nargs="?", default=5, help="data sets per model")
    parser.add_argument("--method", choices=METHODS, default="GPNN")
    parser.add_argument("--results", type=Path, help="a JSON Lines file; temporary by default")
    parser.add_argument(
        "--designs", nargs="+", choices=DESIGNS, default=[*DESIGNS], help="model/SNPs"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        path = options.results or Path(directory) / "results.jsonl"
        designs = [DESIGNS[name] for name in options.designs]
        results = run_study(options.method, options.replicates, designs, path)
    print(results.groupby(["snps", "model"]).size().rename("Data sets").to_frame())
    print(f"{results.seconds.mean() / FOLDS:.2f} CPU s a fit.")
    print_errors(options.method, results)
    if (results.model == "null").any():
        print_power(options.method, results)
