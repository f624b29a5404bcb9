"""Shared benchmark code: CPU timing, Markdown tables, column anonymisation and GRAPE."""

import contextlib
import io
import random
import resource
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaln


def measure_cpu_time(function: Callable[[], Any]) -> tuple[float, Any]:
    """Call `function`. Return its CPU time, including that of child processes, and its result."""

    def get_cpu_time() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = get_cpu_time()
    result = function()
    return get_cpu_time() - start, result


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, flushing each row as it is computed."""
    print("\n| " + " | ".join(map(str, header)) + " |\n|" + "---|" * len(header), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def anonymise_columns(
    X: pd.DataFrame, causal: Iterable[str], seed: int
) -> tuple[pd.DataFrame, set[str]]:
    """Shuffle and rename the columns, so that neither index nor name reveals the causal ones."""
    shuffled = X.iloc[:, np.random.default_rng(seed).permutation(X.shape[1])]
    new_names = {old: f"c{number}" for number, old in enumerate(shuffled.columns)}
    return shuffled.rename(columns=new_names), {new_names[old] for old in causal}


def find_likeliest_pair(X: pd.DataFrame, y: pd.Series) -> list[str]:
    """Return the pair whose 3 × 3 table has the highest marginal likelihood (α = 1)."""
    count = X.shape[1]
    indicators = (X.to_numpy()[:, :, None] == np.arange(3)).reshape(len(X), -1).astype(float)
    controls, cases = (part.T @ part for part in (indicators[y == 0], indicators[y == 1]))
    scores = betaln(cases + 1, controls + 1).reshape(count, 3, count, 3).sum(axis=(1, 3))
    np.fill_diagonal(scores, -np.inf)
    return X.columns[list(divmod(scores.argmax(), count))].tolist()


def run_grape(
    bnf: str,
    fitness: Callable[[str], float],
    population: int,
    generations: int,
    depths: tuple[int, int, int],
    seed: int,
) -> tuple[int, float]:
    """Evolve with GRAPE, at our default rates. Returns the individual count and the best fitness.

    `depths` are derivation depths: the initial minimum and maximum, and the limit.
    """
    np.NaN = np.nan  # GRAPE still uses the name that NumPy 2 removed
    import grape
    from deap import base, creator, tools

    # GRAPE calls random.randint(0, 1e10), which needs an int. Replacing the constant in the
    # bytecode adds no run time, as a wrapper around randint would.
    code = grape.sensible_initialisation.__code__
    constants = tuple(10**10 if value == 1e10 else value for value in code.co_consts)
    grape.sensible_initialisation.__code__ = code.replace(co_consts=constants)
    if not hasattr(creator, "Individual"):
        creator.create("Fitness", base.Fitness, weights=(1.0,))
        creator.create("Individual", grape.Individual, fitness=creator.Fitness)
    with tempfile.TemporaryDirectory() as directory:
        (path := Path(directory) / "grammar.bnf").write_text(bnf)
        grammar = grape.Grammar(path)
    toolbox = base.Toolbox()
    toolbox.register(
        "evaluate",
        lambda individual, _: (np.nan if individual.invalid else fitness(individual.phenotype),),
    )
    toolbox.register("select", grape.selTournamentWithoutInvalids, tournsize=3)
    toolbox.register("mate", grape.crossover_onepoint)
    toolbox.register("mutate", grape.mutation_int_flip_per_codon)
    random.seed(seed)
    best, stats = (
        tools.HallOfFame(1),
        tools.Statistics(lambda individual: individual.fitness.values),
    )
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        individuals = grape.sensible_initialisation(
            creator.Individual, population, grammar, *depths[:2], 65535, "lazy", "list"
        )
        grape.ge_eaSimpleWithElitism(
            individuals,
            toolbox,
            cxpb=0.9,
            mutpb=0.01,
            ngen=generations - 1,
            elite_size=1,
            bnf_grammar=grammar,
            codon_size=65535,
            max_tree_depth=depths[2],
            codon_consumption="lazy",
            report_items=[],
            stats=stats,
            halloffame=best,
            verbose=False,
        )
    return population * generations, best[0].fitness.values[0]
