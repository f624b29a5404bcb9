"""The first generation: random codons, or random derivations encoded as codons."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from gedt_lab.errors import EvolutionError
from gedt_lab.evolution.buffer import (
    DUPLICATE,
    OVERFLOW,
    PopulationBuffer,
    commit_genome,
    fill_buffer,
)
from gedt_lab.evolution.population import INVALID, Problem, evaluate_population
from gedt_lab.evolution.settings import Settings
from gedt_lab.grammar.encoder import Encoder, create_encoder, write_genome
from gedt_lab.grammar.mapper import MAX_DEPTH, MAX_STEPS, Genomes, pack_genomes
from gedt_lab.grammar.tables import GrammarTables, get_alternatives, get_symbol_range
from gedt_lab.jit import draw_integer, draw_random_stream, inline, kernel

_MAX_RAMP = 6  # the maximum number of depths in sensible initialisation
_MAX_GROWTH_STEPS = 600  # after this many steps, only the shallowest alternatives are chosen
_MAX_ATTEMPTS = 12  # to draw a recursive alternative
_MAX_DRAWS = 200  # per individual, to find a new phenotype
_MAX_FAILURES = (
    20  # individuals with no new phenotype, after which the language counts as exhausted
)


def initialise_population(
    problem: Problem, settings: Settings, rng: np.random.Generator, supplied: Sequence[np.ndarray]
) -> Genomes:
    """Create the genomes of all demes: the `supplied` ones, followed by random ones."""
    count = settings.population * settings.demes
    if len(supplied) > count:
        raise EvolutionError(f"{len(supplied)} initial_individuals exceed the population, {count}.")
    genomes = generate_genomes(problem, settings, count, rng)
    if not supplied:
        return genomes
    fitness = evaluate_population(
        problem, pack_genomes(supplied), settings.derivation_depth
    ).scores.fitness
    if fitness.min() == INVALID:
        cause = "it fails to map, exceeds a depth limit or has no finite fitness"
        raise EvolutionError(f"initial_individuals[{fitness.argmin()}] is invalid: {cause}.")
    return pack_genomes([*supplied, *map(genomes.get_genome, range(len(supplied), count))])


def generate_genomes(
    problem: Problem, settings: Settings, count: int, rng: np.random.Generator
) -> Genomes:
    """Generate `count` genomes by random or sensible initialisation."""
    tables = problem.tables
    if settings.initialisation == "random":
        # initial_length applies to the whole genome, but to each chromosome for MCGE.
        frames = rng.integers(settings.initial_length[0], settings.initial_length[1] + 1, count)
        frames = np.maximum(frames // tables.width, 1) if tables.is_leap else frames
        start = np.cumulative_sum(frames * tables.width, include_initial=True)
        return Genomes(rng.integers(2**32, size=start[-1], dtype=np.uint32), start)
    min_depth, max_depth = settings.initial_depth or _choose_depth_range(problem, settings, rng)
    if max_depth < (required := get_minimum_depth(tables)):
        raise EvolutionError(
            f"The depth limit of {max_depth} is below the grammar's minimum of {required}; "
            "increase initial_depth or derivation_depth."
        )
    # Ramped half-and-half: even indices use the full method, and odd ones grow from min_depth.
    depths = rng.integers(max(min_depth, required), max_depth + 1, count)
    full_depths = np.where(np.arange(count) % 2, min_depth, depths)
    return generate_sensible_genomes(tables, depths, full_depths, rng, distinct=True)


def get_minimum_depth(tables: GrammarTables) -> int:
    return int(tables.min_height[0])


def _choose_depth_range(
    problem: Problem, settings: Settings, rng: np.random.Generator
) -> tuple[int, int]:
    """Return one more than the minimum depth, and the greatest with valid full derivations."""
    min_depth, limit = get_minimum_depth(problem.tables), settings.derivation_depth
    if limit < min_depth:
        return limit, limit
    depths = np.minimum(min_depth + np.arange(_MAX_RAMP + 1).repeat(4), limit)
    genomes = generate_sensible_genomes(problem.tables, depths, depths, rng)
    valid = evaluate_population(problem, genomes, limit).valid_ranking
    max_depth = int(max(depths[valid], default=depths[-1]))
    return min(min_depth + 1, max_depth), max_depth


def generate_sensible_genomes(
    tables: GrammarTables,
    depths: np.ndarray,
    full_depths: np.ndarray,
    rng: np.random.Generator,
    distinct: bool = False,
) -> Genomes:
    """Generate derivations of at most depths[i] that prefer recursion down to full_depths[i].

    With `distinct`, a duplicate phenotype is replaced, if necessary by one as deep as max(depths).
    """
    encoder = create_encoder(tables, draw_random_stream(rng))
    limits = np.stack([depths, full_depths], axis=1).astype(np.int64)
    stack, attempts = np.empty((MAX_STEPS, 2), np.int64), _MAX_DRAWS if distinct else 1
    write = partial(_write_population, encoder, limits, int(depths.max()), attempts, stack)
    return fill_buffer(tables, len(depths), 64 * len(depths) * tables.width, MAX_DEPTH, write)[0]


@inline
def _choose_alternative(encoder: Encoder, rule: int, max_height: int, full_height: int) -> int:
    """Draw an alternative within `max_height`, preferably a recursive one within `full_height`."""
    (first, count), attempts = get_alternatives(encoder.tables, rule), 0
    while True:
        alternative, attempts = first + draw_integer(encoder.stream, count), attempts + 1
        height = encoder.tables.height[alternative]
        is_preferred = encoder.tables.recursive[alternative] and height <= full_height
        accepts_any = attempts > _MAX_ATTEMPTS or full_height <= 1 or count == 1
        if height <= max_height and (is_preferred or accepts_any):
            return alternative


@inline
def _grow_derivation(encoder: Encoder, max_depth: int, full_depth: int, stack: np.ndarray) -> int:
    """Write a random derivation to `encoder.steps`, and return its step count."""
    tables, steps = encoder.tables, encoder.steps
    stack[0, 0], stack[0, 1] = 0, 0  # rows of (rule, depth of its parent)
    top, count = 1, 0
    while top and count < MAX_STEPS:
        top -= 1
        rule, depth = stack[top, 0], stack[top, 1]
        height = max_depth - depth if count < _MAX_GROWTH_STEPS else tables.min_height[rule]
        steps[count] = _choose_alternative(encoder, rule, height, full_depth - depth)
        start, end = get_symbol_range(tables, steps[count])
        count += 1
        for index in range(end - 1, start - 1, -1):
            if tables.symbols[index] < 0 and top < len(stack):
                stack[top, 0], stack[top, 1] = ~tables.symbols[index], depth + 1
                top += 1
    return count


@kernel
def _write_population(
    encoder: Encoder,
    limits: np.ndarray,
    max_depth: int,
    max_draws: int,
    stack: np.ndarray,
    out: PopulationBuffer,
) -> bool:
    """Write a genome for each (depth, full depth) in `limits`. Return False if `out` is full."""
    failure_count = 0
    for i in range(len(limits)):
        codons = out.genomes.codons[out.genomes.start[i] :]
        for draw in range(max_draws if failure_count < _MAX_FAILURES else 1):
            # After repeated duplicates, go deeper, and then vary the shape too.
            extra_depth = draw // 2
            depth = min(limits[i, 0] + extra_depth, max_depth)
            full_depth = min(limits[i, 1] + extra_depth, depth) if draw < 8 else draw % (depth + 1)
            step_count = _grow_derivation(encoder, depth, full_depth, stack)
            length = write_genome(encoder, encoder.steps[:step_count], codons)
            result = commit_genome(encoder.tables, out, i, length)
            if result == OVERFLOW:
                return False
            if result != DUPLICATE:
                break
        else:
            failure_count += 1
    return True
