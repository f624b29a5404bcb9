"""Classic search for trees, beside GRAPE: python benchmarks/throughput.py [DATA_SET_COUNT]

Both get the same population, generations, rates and depth limit. GRAPE has tournaments of three,
and ramps its initial trees over all depths. gedt_lab runs with its defaults, and with plain
settings: tournaments of three, keeping every child.
"Search alone" omits `adopt`, which adjusts the evidence.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
from common import measure_cpu_time, print_table, run_grape
from scipy.stats import sem

import gedt_lab as gl

POPULATION, GENERATIONS, MAX_DEPTH, SNPS = 500, 50, 4, 100
RUN_COUNT = 5  # gedt_lab's runs on each data set; GRAPE has one
PROBLEMS = {
    "Three main effects, 400 samples": (np.where(np.indices((3, 3, 3)).sum(0) >= 4, 0.9, 0.1), 400),
    "xor-2, 250 samples": ("xor-2", 250),
    "xor-2, 2,000 samples": ("xor-2", 2000),
}
SETTINGS = {"Default": {}, "Plain": {"tournament_size": 3, "max_attempts": 1}}
# The thesis's grammar, written as calls. Its three one-word rules are omitted, which favours GRAPE.
GRAPE_GRAMMAR = f"""<S> ::= <pseudov>
<pseudov> ::= split(<v>,<pseudov>,<pseudov>,<pseudov>) | <class>
<class> ::= True | False
<v> ::= {" | ".join(map(str, range(SNPS)))}
"""


def create_numpy_fitness(data: gl.Dataset) -> Callable[[str], float]:
    genotypes, case = data.X.to_numpy().T, data.y.to_numpy() == 1
    zero, one, control = genotypes == 0, genotypes == 1, ~case
    zero, one = np.ascontiguousarray(zero), np.ascontiguousarray(one)

    def split(snp: int, if_0: np.ndarray, if_1: np.ndarray, if_2: np.ndarray) -> np.ndarray:
        return np.where(zero[snp], if_0, np.where(one[snp], if_1, if_2))

    def compute_balanced_accuracy(phenotype: str) -> float:
        assert re.fullmatch(r"[splitTrueFalse(),0-9]+", phenotype)
        predicted = eval(phenotype, {"split": split})  # as GRAPE's own examples do
        true_positives, false_positives = (
            np.count_nonzero(predicted & case),
            np.count_nonzero(predicted & control),
        )
        return (true_positives / cases + 1 - false_positives / (len(case) - cases)) / 2

    cases = np.count_nonzero(case)
    return compute_balanced_accuracy


def time_fit(data: gl.Dataset, seed: int, settings: dict[str, int]) -> tuple[float, float, float]:
    """Return the CPU seconds of the search and of the whole fit, and the best fitness."""
    model = gl.GEDTClassifier(
        "thesis", search="classic", population=POPULATION, generations=GENERATIONS,
        max_depth=MAX_DEPTH, random_state=seed, **settings,
    )  # fmt: skip
    search_seconds, run = measure_cpu_time(lambda: model.start(data.X, data.y).finish(False))
    adopt_seconds, _ = measure_cpu_time(lambda: model.adopt(run).tree_)
    return search_seconds, search_seconds + adopt_seconds, run.best.fitness


def time_grape(data: gl.Dataset, seed: int) -> tuple[float, float, float]:
    # GRAPE counts the start, the last <pseudov>, <class> and the terminal as levels too.
    fitness, depths = create_numpy_fitness(data), (5, MAX_DEPTH + 4, MAX_DEPTH + 4)
    seconds, (_, best_fitness) = measure_cpu_time(
        lambda: run_grape(GRAPE_GRAMMAR, fitness, POPULATION, GENERATIONS, depths, seed)
    )
    return seconds, seconds, best_fitness


def compare_programs(problem: str, data_set_count: int) -> Iterator[list[object]]:
    model, samples = PROBLEMS[problem]
    results = defaultdict(list)
    for seed in range(2000, 2000 + data_set_count):
        data = gl.simulate(model, samples // 2, samples // 2, SNPS, random_state=seed)
        time_fit(data, seed, {})  # loads the kernels
        results["GRAPE"].append(time_grape(data, seed))
        for name, settings in SETTINGS.items():
            runs = [time_fit(data, RUN_COUNT * seed + i, settings) for i in range(RUN_COUNT)]
            results[name].append(np.mean(runs, axis=0))
    grape_seconds = np.mean(results["GRAPE"], axis=0)[0]
    for name, rows in results.items():
        search_seconds, fit_seconds, fitness = np.mean(rows, axis=0)
        speeds = [POPULATION * GENERATIONS / fit_seconds]
        speeds += [grape_seconds / fit_seconds, grape_seconds / search_seconds]
        error = sem([row[2] for row in rows])
        yield [problem, name, *map("{:,.0f}".format, speeds), f"{fitness:.3f}", f"{error:.3f}"]


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 8
    header = ["Problem", "Program", "Trees/CPU s", "Ratio", "Search alone", "Best fitness", "SE"]
    print_table(header, (row for problem in PROBLEMS for row in compare_programs(problem, count)))
