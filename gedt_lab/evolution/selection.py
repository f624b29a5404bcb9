"""Parent selection, elitism and migration."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from gedt_lab.evolution.population import INVALID, Population
from gedt_lab.evolution.settings import Settings
from gedt_lab.jit import draw_integer, draw_random_stream, kernel, to_int64

NO_PARENT = -1  # as the second parent: copy the first parent unchanged


class Draw(NamedTuple):
    """What one deme's parents were selected from."""

    pool: np.ndarray  # the eligible individuals
    entrants: np.ndarray | None = None  # [tournament, entrant]
    probabilities: np.ndarray | None = None  # for roulette: one per individual in `pool`


class Selection(NamedTuple):
    pairs: np.ndarray  # [child, 2]: the parents' indices
    draws: list[Draw]  # per deme


def select_parent_pairs(
    population: Population, settings: Settings, migrate: bool, rng: Generator
) -> Selection:
    """Select two parents for each child. Each deme starts with its elites and migrants."""
    ranking, size = population.ranking, settings.population
    # Individuals that a local search appended belong to the last deme.
    deme_indices = np.minimum(ranking // size, settings.demes - 1)
    demes = [ranking[deme_indices == index] for index in range(settings.demes)]
    pairs, draws = np.empty((settings.demes, size, 2), np.int64), []
    for members, deme_pairs in zip(demes, pairs, strict=True):
        deme_pairs.ravel()[:], draw = _select_parents(population, members, settings, rng)
        draws.append(draw)
        migrants = [other[0] for other in demes if migrate and other is not members]
        survivors = [*members[: settings.elites], *migrants]
        deme_pairs[: len(survivors), 0], deme_pairs[: len(survivors), 1] = survivors, NO_PARENT
    return Selection(pairs.reshape(-1, 2), draws)


def _select_parents(
    population: Population, members: np.ndarray, settings: Settings, rng: Generator
) -> tuple[np.ndarray, Draw]:
    fitness, case_bits = population.scores.fitness, population.scores.case_bits
    count, has_valid = 2 * settings.population, fitness[members[0]] > INVALID
    if settings.selection == "tournament" or not has_valid:
        entrants = np.empty((count, settings.tournament_size), np.int64)
        winners, stream = np.empty(count, np.int64), draw_random_stream(rng)
        select_tournament(fitness, members, stream, entrants, winners)
        return winners, Draw(members, entrants)
    pool = members[fitness[members] > INVALID]
    if case_bits is not None:
        return pool[select_lexicase(case_bits[pool], count, rng)], Draw(pool)
    is_shared = settings.selection == "shared-roulette"
    probabilities = compute_roulette_probabilities(
        share_fitness(fitness[pool]) if is_shared else fitness[pool]
    )
    return pool[select_roulette(probabilities, count, rng)], Draw(pool, probabilities=probabilities)


@kernel
def select_tournament(
    fitness: np.ndarray, pool: np.ndarray, stream: np.ndarray, entrants: np.ndarray, out: np.ndarray
) -> None:
    """Draw each row of `entrants` from `pool`, and select its fittest; the first in a tie."""
    for tournament in range(len(out)):
        winner, best_fitness = 0, INVALID
        for draw in range(entrants.shape[1]):
            entrant = entrants[tournament, draw] = pool[draw_integer(stream, len(pool))]
            if draw == 0 or fitness[entrant] > best_fitness:
                winner, best_fitness = entrant, fitness[entrant]
        out[tournament] = winner


def select_roulette(probabilities: np.ndarray, count: int, rng: Generator) -> np.ndarray:
    """Draw `count` indices, each with its probability."""
    bounds = probabilities.cumsum()
    return bounds.searchsorted(rng.random(count) * bounds[-1], "right")


def compute_roulette_probabilities(fitness: np.ndarray) -> np.ndarray:
    """Normalise fitness, shifted so that a negative minimum becomes zero."""
    weights = fitness - min(fitness.min(), 0)
    return weights / weights.sum() if weights.any() else np.full(len(fitness), 1 / len(fitness))


def share_fitness(fitness: np.ndarray) -> np.ndarray:
    """Compute roulette weights under which individuals of equal fitness share one weight."""
    ordered = np.sort(fitness)
    counts = ordered.searchsorted(fitness, "right") - ordered.searchsorted(fitness)
    # The fourth power restores selection pressure where every fitness is close to chance.
    return ((fitness - ordered[0]) / (ordered[-1] - ordered[0] or 1)) ** 4 / counts


def select_lexicase(case_bits: np.ndarray, count: int, rng: Generator) -> np.ndarray:
    """Filter the individuals by one case at a time, in random order, until one remains."""
    # Deduplicate identical case vectors; break ties uniformly.
    rows = np.ascontiguousarray(case_bits).view(f"V{case_bits.shape[1] * 8}").ravel()
    _, representatives, groups, sizes = np.unique(rows, True, True, True)
    winners, cases = np.empty(count, np.int64), np.arange(64 * case_bits.shape[1])
    stream = draw_random_stream(rng)
    bits_by_word = np.ascontiguousarray(case_bits[representatives].T)
    _filter_by_cases(bits_by_word, winners, np.empty((2, len(sizes)), np.int64), cases, stream)
    members, group_starts = np.argsort(groups, kind="stable"), np.cumsum(sizes) - sizes
    return members[group_starts[winners] + rng.integers(sizes[winners])]


@kernel
def _filter_by_cases(
    bits: np.ndarray, out: np.ndarray, buffers: np.ndarray, cases: np.ndarray, stream: np.ndarray
) -> None:
    for selection in range(len(out)):
        candidates, passing, count = buffers[0], buffers[1], bits.shape[1]
        for candidate in range(count):
            candidates[candidate] = candidate
        for i in range(len(cases)):
            if count == 1:
                break
            j = i + draw_integer(stream, len(cases) - i)  # an incremental Fisher-Yates shuffle
            cases[i], cases[j] = cases[j], cases[i]
            words, bit, pass_count = bits[cases[i] >> 6], np.uint64(cases[i] & 63), 0
            for candidate in candidates[:count]:
                passing[pass_count] = candidate
                pass_count += to_int64((words[candidate] >> bit) & np.uint64(1))
            if pass_count:
                candidates, passing, count = passing, candidates, pass_count
        out[selection] = candidates[0]
