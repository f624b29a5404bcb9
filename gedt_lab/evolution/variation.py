"""The variation operators: crossover, then duplication, then mutation.

Cut points lie between *frames*. A standard genome's frames are single codons, so the same code
serves standard and LEAP genomes. Each operator writes to a `Child` and returns its length, or -1 if
the buffer is too short.
"""

from typing import NamedTuple

import numpy as np

from gedt_lab.evolution.buffer import (
    DUPLICATE,
    NEW,
    OVERFLOW,
    PopulationBuffer,
    commit_genome,
    fill_buffer,
)
from gedt_lab.evolution.population import Population, Problem
from gedt_lab.evolution.selection import NO_PARENT
from gedt_lab.evolution.settings import CROSSOVERS, MAX_GENOME, Settings
from gedt_lab.grammar.encoder import Encoder, write_genome
from gedt_lab.grammar.mapper import MAX_STEPS, DerivationRecords, Genomes
from gedt_lab.grammar.tables import get_alternatives
from gedt_lab.jit import draw_codon, draw_integer, draw_uniform, inline, kernel, to_int64, unsigned

ONE_POINT, SUBTREE, MATCH = range(len(CROSSOVERS))
# The columns of a child's row in the event log. Subtree and match crossover use the second
# parent's steps up to SECOND_END, and then the first parent's from FIRST_RESUME.
CROSSOVER, FIRST_CUT, SECOND_CUT, SECOND_END, FIRST_RESUME, SLOT = range(6)
DUPLICATE_START, DUPLICATE_END, ATTEMPTS = range(6, 9)
_MAX_CUT_DRAWS = 20  # to find cut points with the same rule in both parents


class Parent(NamedTuple):
    codons: np.ndarray
    steps: np.ndarray  # the alternative of each derivation step; empty if the mapping failed
    positions: np.ndarray  # per step
    depths: np.ndarray  # per step
    codons_used: int


class Child(NamedTuple):
    codons: np.ndarray  # the free space of the population's buffer
    events: np.ndarray  # its row of the event log


class Variation(NamedTuple):
    """The settings of the operators, and the population that they draw parents from."""

    genomes: Genomes
    records: DerivationRecords
    crossover: int
    max_attempts: int
    crossover_rate: float
    mutation_rate: float
    duplication_rate: float


class VariationLog(NamedTuple):
    events: np.ndarray  # [child, event column]; -1 where an operator was not applied
    unmutated: np.ndarray  # the children's codons before mutation; empty unless requested


def generate_offspring(
    problem: Problem,
    parents: Population,
    pairs: np.ndarray,
    settings: Settings,
    encoder: Encoder,
    keep_unmutated: bool = False,
) -> tuple[Genomes, DerivationRecords, VariationLog]:
    """Generate and map one child for each row of parent indices in `pairs`."""
    genomes, records = parents.genomes, parents.records
    rates = map(float, (settings.crossover_rate, settings.mutation_rate, settings.duplication_rate))
    crossover, max_attempts = CROSSOVERS.index(settings.crossover), int(settings.max_attempts)
    variation = Variation(genomes, records, crossover, max_attempts, *rates)
    events, unmutated = np.empty((len(pairs), ATTEMPTS + 1), np.int32), genomes.codons

    def write_offspring(out: PopulationBuffer) -> bool:
        nonlocal unmutated
        unmutated = np.empty(len(out.genomes.codons) * keep_unmutated, np.uint32)
        return _write_offspring(encoder, variation, pairs, VariationLog(events, unmutated), out)

    capacity = 2 * max(genomes.start[-1], records.first_step[-1], records.first_token[-1]) + 4096
    max_depth = min(settings.derivation_depth, problem.derivation_depth)
    genomes, records = fill_buffer(problem.tables, len(pairs), capacity, max_depth, write_offspring)
    return genomes, records, VariationLog(events, unmutated[: len(genomes.codons)])


@inline
def _get_parent(variation: Variation, index: int) -> Parent:
    genomes, records = variation.genomes, variation.records
    steps = slice(records.first_step[index], records.first_step[index + 1])
    codons = genomes.codons[genomes.start[index] : genomes.start[index + 1]]
    alternatives, positions = records.alternative[steps], records.position[steps]
    return Parent(codons, alternatives, positions, records.depth[steps], records.codons_used[index])


@inline
def _append_values(out: np.ndarray, length: int, values: np.ndarray) -> int:
    """Append `values` to out[:length]. Return the new length; -1 propagates an overflow."""
    if length < 0 or length + len(values) > len(out):
        return -1
    for index in range(len(values)):
        out[unsigned(length + index)] = values[index]
    return length + len(values)


@inline
def _log_crossover(child: Child, kind: int, first_cut: int, second_cut: int) -> None:
    child.events[CROSSOVER] = kind
    child.events[FIRST_CUT], child.events[SECOND_CUT] = first_cut, second_cut


@inline
def _count_used_frames(parent: Parent, width: int, slot: int) -> int:
    """Count the frames consumed in `slot` (-1: any slot); all of them if the mapping failed."""
    if width == 1 and len(parent.steps):
        return max(min(parent.codons_used, len(parent.codons)), 1)
    frame_count = len(parent.codons) // width
    for position in parent.positions[::-1]:
        if position >= 0 and (slot < 0 or position % width == slot):
            return min(position // width + 1, frame_count)
    return 1 if len(parent.steps) else frame_count


@inline
def _cross_one_point(encoder: Encoder, first: Parent, second: Parent, child: Child) -> int:
    """Concatenate the first parent's prefix and the second parent's suffix.

    The cut points are *effective*: they lie within the consumed codons.
    """
    width = encoder.tables.width
    second_used_frames = _count_used_frames(second, width, -1)
    first_cut = 1 + draw_integer(encoder.stream, _count_used_frames(first, width, -1))
    second_cut = 1 + draw_integer(encoder.stream, second_used_frames)
    end = second_used_frames + max(second_used_frames // 2, 32)  # bounds the unconsumed tail
    _log_crossover(child, ONE_POINT, first_cut, second_cut)
    length = _append_values(child.codons, 0, first.codons[: first_cut * width])
    return _append_values(child.codons, length, second.codons[second_cut * width : end * width])


@inline
def _cross_chromosome(encoder: Encoder, first: Parent, second: Parent, child: Child) -> int:
    """MCGE's one-point crossover: cross one chromosome, and copy the first parent's others."""
    width, stream, out = encoder.tables.width, encoder.stream, child.codons
    slot = child.events[SLOT] = draw_integer(stream, width)
    second_used_frames = _count_used_frames(second, width, slot)
    first_cut = draw_integer(stream, _count_used_frames(first, width, slot) + 1)
    second_cut = draw_integer(stream, second_used_frames)
    _log_crossover(child, ONE_POINT, first_cut, second_cut)
    length = max(len(first.codons), (first_cut + second_used_frames - second_cut) * width)
    if length > len(out):
        return -1
    for position in range(_append_values(out, 0, first.codons), length):
        out[position] = draw_codon(stream)
    for frame in range(min(length // width - first_cut, len(second.codons) // width - second_cut)):
        out[(first_cut + frame) * width + slot] = second.codons[(second_cut + frame) * width + slot]
    return length


@inline
def _find_subtree_end(parent: Parent, step: int) -> int:
    end = step + 1
    while end < len(parent.depths) and parent.depths[end] > parent.depths[step]:
        end += 1
    return end


@inline
def _choose_matching_steps(encoder: Encoder, first: Parent, second: Parent) -> tuple[int, int]:
    """Draw a step of each parent, both of the same rule. Return (-1, -1) if none is found."""
    tables, stream, matches, _ = encoder
    for _draw in range(_MAX_CUT_DRAWS if len(first.steps) else 0):
        first_step, match_count = draw_integer(stream, len(first.steps)), 0
        rule = tables.rule[first.steps[first_step]]
        if get_alternatives(tables, rule)[1] == 1 and tables.min_height[rule] == 1:
            continue  # The rule derives one constant string.
        for step in range(len(second.steps)):
            matches[unsigned(match_count)] = step
            match_count += tables.rule[second.steps[step]] == rule
        if match_count:
            return first_step, to_int64(matches[draw_integer(stream, match_count)])
    return -1, -1


@inline
def _cross_parents(encoder: Encoder, kind: int, first: Parent, second: Parent, child: Child) -> int:
    """Apply crossover `kind`, or one-point crossover if the parents have no rule in common.

    Subtree crossover inserts one subtree of the second parent; match crossover appends all its
    steps from the cut point on.
    """
    cut, start = (-1, -1) if kind == ONE_POINT else _choose_matching_steps(encoder, first, second)
    if cut >= 0:
        end = _find_subtree_end(second, start) if kind == SUBTREE else len(second.steps)
        rest = _find_subtree_end(first, cut) if kind == SUBTREE else len(first.steps)
        _log_crossover(child, kind, cut, start)
        child.events[SECOND_END], child.events[FIRST_RESUME] = end, rest
        count = _append_values(encoder.steps, 0, first.steps[:cut])
        count = _append_values(encoder.steps, count, second.steps[start:end])
        count = _append_values(encoder.steps, count, first.steps[rest:])
        return write_genome(encoder, encoder.steps[:count], child.codons)
    if encoder.tables.is_leap or encoder.tables.width == 1:
        return _cross_one_point(encoder, first, second, child)
    return _cross_chromosome(encoder, first, second, child)


@inline
def _duplicate_frames(child: Child, length: int, width: int, stream: np.ndarray) -> int:
    """Append a copy of up to 16 consecutive frames to the genome."""
    start = draw_integer(stream, length // width) * width
    end = min(start + (1 + draw_integer(stream, 16)) * width, length)
    child.events[DUPLICATE_START], child.events[DUPLICATE_END] = start, end
    return _append_values(child.codons, length, child.codons[start:end])


@inline
def _draw_mutation_gap(rate: float, stream: np.ndarray) -> int:
    """Draw the number of codons before the next mutation, which is geometric."""
    gap = np.log(draw_uniform(stream)) / np.log1p(-rate) if rate else np.inf
    return int(min(gap, 2.0**62))


@inline
def _mutate_codons(codons: np.ndarray, position: int, rate: float, stream: np.ndarray) -> int:
    """Replace each codon with probability `rate`, the first being the one at `position`.

    Return the position of the next mutation, which falls in a later child.
    """
    while position < len(codons):
        codons[position] = draw_codon(stream)
        position += 1 + _draw_mutation_gap(rate, stream)
    return position - len(codons)


@inline
def _vary_parents(
    encoder: Encoder, variation: Variation, pair: np.ndarray, cross: bool, child: Child
) -> int:
    """Apply crossover if `cross`, and then duplication."""
    first, width = _get_parent(variation, pair[0]), encoder.tables.width
    if cross:
        second = _get_parent(variation, pair[1])
        length = _cross_parents(encoder, variation.crossover, first, second, child)
    else:
        length = _append_values(child.codons, 0, first.codons)
    if pair[1] == NO_PARENT:
        return length
    if length > 0 and draw_uniform(encoder.stream) < variation.duplication_rate:
        length = _duplicate_frames(child, length, width, encoder.stream)
    return min(length, max(MAX_GENOME // width, MAX_STEPS) * width)


@kernel
def _write_offspring(
    encoder: Encoder,
    variation: Variation,
    pairs: np.ndarray,
    log: VariationLog,
    out: PopulationBuffer,
) -> bool:
    """Return False if `out` is too small."""
    rate, stream = variation.mutation_rate, encoder.stream
    next_mutation = _draw_mutation_gap(rate, stream)
    for i in range(len(pairs)):
        child = Child(out.genomes.codons[out.genomes.start[i] :], log.events[i])
        is_varied = pairs[i, 1] != NO_PARENT
        cross = is_varied and draw_uniform(stream) < variation.crossover_rate
        for attempt in range(1, variation.max_attempts + 1):
            for column in range(ATTEMPTS + 1):
                child.events[column] = attempt if column == ATTEMPTS else -1
            length = _vary_parents(encoder, variation, pairs[i], cross, child)
            if len(log.unmutated) and length > 0:
                _append_values(log.unmutated, out.genomes.start[i], child.codons[:length])
            if is_varied and length > 0:
                next_mutation = _mutate_codons(child.codons[:length], next_mutation, rate, stream)
            result = commit_genome(encoder.tables, out, i, length)
            if result == OVERFLOW:
                return False
            if result == NEW or not is_varied or (result == DUPLICATE and not cross):
                break
    return True
