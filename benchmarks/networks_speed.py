"""Networks per CPU second in the classic search, beside GRAPE: python benchmarks/networks_speed.py

Both get the same three grammars in ATHENA's style, the same settings, and 1,600 samples × 25 SNPs.
Time grows with the size of the networks, so that is shown too.
"""

import re
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from common import measure_cpu_time, print_table, run_grape
from scipy.special import expit

import gedt_lab as gl
from gedt_lab.networks.tokenizer import FIRST_INPUT

POPULATION, GENERATIONS, DEPTHS, SNPS, SEEDS = 250, 50, (6, 9, 14), 25, (1011, 1012, 1013)
TERMINALS = f"""<digit> ::= 0 | 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8 | 9
<v> ::= {" | ".join(f"x[{i}]" for i in range(SNPS))}
"""
NEURONS = """<net> ::= <kind>([<inputs>])
<kind> ::= PA | PS | PM | PD
<inputs> ::= <in>,<in> | <in>,<in>,<in> | <in>,<in>,<in>,<in> | <in>,<in>,<in>,<in>,<in>
<in> ::= (<weight> * <v>) | (<weight> * <net>)
"""
GRAMMARS = {
    "Neurons, recursive weights": f"""{NEURONS}\
<weight> ::= (<weight> <op> <weight>) | float(<number>)
<op> ::= + | - | *
<number> ::= <digit>.<digit> | .<digit><digit>
{TERMINALS}""",
    "Neurons, constant weights": f"{NEURONS}<weight> ::= float(<digit>.<digit>)\n{TERMINALS}",
    "Symbolic regression": f"""<model> ::= activate(<e>)
<e> ::= (<e> + <e>) | (<e> - <e>) | (<e> * <e>) | <v> | (float(<digit>.<digit>) * <v>)
{TERMINALS}""",
}
SETTINGS: dict[str, Any] = {
    "search": "classic",
    "population": POPULATION,
    "generations": GENERATIONS,
    "initial_depth": DEPTHS[:2],
    "derivation_depth": DEPTHS[2],
    "max_depth": DEPTHS[2],
    "encoding": "additive",
    "wraps": 0,
    "progress": False,
}


def create_numpy_fitness(data: gl.Dataset, sizes: list[int]) -> Callable[[str], float]:
    case = data.y.to_numpy() == 1

    def divide_inputs(inputs: list[np.ndarray]) -> np.ndarray:
        divisor = reduce(np.multiply, inputs[1:])
        return expit(np.where(divisor == 0, 1, inputs[0] / divisor))

    names = {
        "x": np.ascontiguousarray(data.X.to_numpy(np.float32).T - 1),
        "PA": lambda inputs: expit(reduce(np.add, inputs)),
        "PS": lambda inputs: expit(reduce(np.subtract, inputs)),
        "PM": lambda inputs: expit(reduce(np.multiply, inputs)),
        "PD": divide_inputs,
        "activate": expit,
    }

    def compute_balanced_accuracy(phenotype: str) -> float:
        assert re.fullmatch(r"[PASMDfloatxcive0-9()\[\],.+*\- ]+", phenotype)
        sizes.append(phenotype.count("x"))
        predicted = eval(phenotype, names) >= 0.5  # as GRAPE's own examples do
        true_positives, false_positives = (
            np.count_nonzero(predicted & case),
            np.count_nonzero(predicted & ~case),
        )
        return (true_positives / cases + 1 - false_positives / (len(case) - cases)) / 2

    cases = np.count_nonzero(case)
    return compute_balanced_accuracy


def simulate_data(seed: int) -> gl.Dataset:
    return gl.simulate("ritchie-2", 800, 800, SNPS, random_state=seed)


def measure_gedt_lab(estimator: type, grammar: str, **settings: Any) -> tuple[float, float, float]:
    """Networks per CPU second over whole fits, the mean input count and best fitness."""
    seconds, best, input_counts = 0.0, 0.0, []
    for seed in SEEDS:
        data, model = (
            simulate_data(seed),
            estimator(grammar, **SETTINGS, **settings, random_state=seed),
        )
        noise = np.random.default_rng(seed).normal(size=len(data.y))
        fit = partial(
            model.fit, data.X, data.y + noise if estimator is gl.GENNRegressor else data.y
        )
        fit()  # loads the kernels
        seconds += measure_cpu_time(fit)[0]
        run = model.start(data.X, data.y) if estimator is gl.GENNClassifier else ()
        for generation in run:  # the same run again, untimed, to count its inputs
            records, valid = generation.population.records, generation.population.valid_ranking
            input_counts += [(records.get_tokens(i) >= FIRST_INPUT).sum() for i in valid]
        best += model.history_.best_fitness.max() / len(SEEDS)
    return len(SEEDS) * POPULATION * GENERATIONS / seconds, np.mean(input_counts or 0), best


def measure_grape(grammar: str) -> tuple[float, float, float]:
    seconds, best, sizes = 0.0, 0.0, []
    for seed in SEEDS:
        fitness = create_numpy_fitness(simulate_data(seed), sizes)
        depths = tuple(depth + 1 for depth in DEPTHS)  # GRAPE counts the terminals as a level
        run = partial(run_grape, grammar, fitness, POPULATION, GENERATIONS, depths, seed)
        with np.errstate(all="ignore"):
            elapsed, (_, best_fitness) = measure_cpu_time(run)
        seconds, best = seconds + elapsed, best + best_fitness / len(SEEDS)
    return len(SEEDS) * POPULATION * GENERATIONS / seconds, np.mean(sizes), best


def compare_selections() -> list[list[str]]:
    rows = []
    for estimator, lexicase in (
        (gl.GENNClassifier, "lexicase"),
        (gl.GENNRegressor, "epsilon-lexicase"),
    ):
        results = {
            name: measure_gedt_lab(
                estimator, GRAMMARS["Neurons, recursive weights"], selection=name
            )
            for name in ("tournament", lexicase)
        }
        for name, (rate, _, _) in results.items():
            cost = results["tournament"][0] / rate
            rows.append([estimator.__name__, name, f"{rate:,.0f}", f"{cost:.2f}"])
    return rows


def compare_programs(name: str) -> list[str]:
    ours, grape = measure_gedt_lab(gl.GENNClassifier, GRAMMARS[name]), measure_grape(GRAMMARS[name])
    rates = f"{ours[0]:,.0f}", f"{grape[0]:,.0f}", f"{ours[0] / grape[0]:.0f}"
    return [name, *rates, f"{ours[1]:.1f}", f"{grape[1]:.1f}", f"{ours[2]:.3f}", f"{grape[2]:.3f}"]


if __name__ == "__main__":
    header = ["Grammar", "gedt_lab", "GRAPE", "Ratio", "Our inputs", "GRAPE's"]
    print_table([*header, "Our best fitness", "GRAPE's"], map(compare_programs, GRAMMARS))
    print_table(["Estimator", "Selection", "Networks a second", "Cost"], compare_selections())
