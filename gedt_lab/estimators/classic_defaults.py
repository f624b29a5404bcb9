"""The default settings of a classic search for trees.

A pure interaction gives selection nothing to climb, so its pair of variables has to occur by
chance. That needs a population in proportion to the number of pairs, of trees that are just large
enough to hold a pair: larger ones fit noise better, and win the first tournaments. A population
that is too small to cover the pairs starts one level deeper, where each tree holds more of them.
"""

from copy import replace
from math import comb
from typing import Any

import numpy as np

from gedt_lab.evolution import Settings
from gedt_lab.evolution.initialisation import generate_sensible_genomes, get_minimum_depth
from gedt_lab.evolution.population import Problem, evaluate_population

_INDIVIDUALS_PER_PAIR = 6
_MIN_POPULATION, _MAX_POPULATION = 500, 40_000
_MIN_GENERATIONS, _MIN_EVALUATIONS = 20, 50_000
_TOURNAMENT_SIZE = 7  # With 3, crossover breaks up large trees faster than they are selected.
_PAIRS_PER_TREE, _DEEPER_VARIABLE_COUNT = 3, 5  # Two levels hold 3 pairs and 4 variables.
_PROBE_COUNT, _PROBE_DEPTHS = 16, 8


def scale_classic_settings(estimator: Any, settings: Settings, problem: Problem) -> Settings:
    """Fill in the settings that `estimator` leaves as None."""
    pair_count = comb(len(problem.variables), 2)
    if estimator.tournament_size is None:
        settings = replace(settings, tournament_size=_TOURNAMENT_SIZE)
    # The cost of lexicase selection is quadratic in the population.
    if estimator.population is None and "lexicase" not in settings.selection:
        total = min(_INDIVIDUALS_PER_PAIR * pair_count, _MAX_POPULATION)
        settings = replace(settings, population=max(total // settings.demes, _MIN_POPULATION))
        if estimator.generations is None:
            generations = max(_MIN_EVALUATIONS // settings.population, _MIN_GENERATIONS)
            settings = replace(settings, generations=generations)
    if settings.initial_depth is not None:
        return settings
    covers_pairs = _PAIRS_PER_TREE * settings.population * settings.demes >= pair_count
    for variable_count in (2,) if covers_pairs else (_DEEPER_VARIABLE_COUNT, 2):
        if depth := _find_initial_depth(settings, problem, variable_count):
            return replace(settings, initial_depth=(depth, depth))
    return settings


def _find_initial_depth(settings: Settings, problem: Problem, variable_count: int) -> int | None:
    """Find the least depth where most full derivations are valid, with `variable_count` or more."""
    min_depth, rng = get_minimum_depth(problem.tables), np.random.default_rng(0)
    for depth in range(min_depth, min(min_depth + _PROBE_DEPTHS, settings.derivation_depth + 1)):
        depths = np.full(_PROBE_COUNT, depth)
        genomes = generate_sensible_genomes(problem.tables, depths, depths, rng)
        population = evaluate_population(problem, genomes, settings.derivation_depth)
        counts = np.asarray(population.scores.variable_count)[population.valid_ranking]
        if np.count_nonzero(counts >= variable_count) > _PROBE_COUNT / 2:
            return depth
    return None
