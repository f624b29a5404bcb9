"""The genotype-to-phenotype mapper, which records every derivation step.

Each step expands the leftmost non-terminal with alternative `codon mod alternative_count`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gedt_lab.errors import GrammarError
from gedt_lab.grammar.tables import GrammarTables, get_alternatives, get_symbol_range
from gedt_lab.jit import inline, kernel, to_int64, unsigned

MAX_CODONS = 1_000_000
MAX_STEPS = 20_000  # per derivation
MAX_DEPTH = 1_000  # of a derivation tree; the start symbol has depth 1
MAX_TOKENS = 200_000  # per phenotype; `Grammar.tables` emits one token per character

COMPLETE, OUT_OF_CODONS, TOO_DEEP, TOO_LONG, _BUFFERS_FULL = range(5)
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)


class Genomes(NamedTuple):
    """Concatenated genomes: genome i is codons[start[i] : start[i + 1]]."""

    codons: np.ndarray
    start: np.ndarray

    def get_genome(self, index: int) -> np.ndarray:
        return self.codons[self.start[index] : self.start[index + 1]].copy()


class DerivationRecords(NamedTuple):
    """Concatenated derivations. A failed derivation has no steps and no tokens."""

    status: np.ndarray  # per genome: COMPLETE, or the cause of failure
    codons_used: np.ndarray  # per genome
    digest: np.ndarray  # per genome: a hash of its tokens
    first_step: np.ndarray  # per genome, and one past the last
    alternative: np.ndarray  # per step: the alternative chosen
    position: np.ndarray  # per step: the codon's index, not reset by wrapping; -1 for no codon
    depth: np.ndarray  # per step
    first_token: np.ndarray  # per genome, and one past the last
    tokens: np.ndarray

    def get_tokens(self, index: int) -> np.ndarray:
        return self.tokens[self.first_token[index] : self.first_token[index + 1]]


class MapperState(NamedTuple):
    resume: np.ndarray  # per depth: symbols[resume:stop] remain in the parent alternative
    stop: np.ndarray
    cursors: np.ndarray  # see `advance_cursor`


def pack_genomes(genomes: Sequence[Sequence[int] | np.ndarray]) -> Genomes:
    """Validate and concatenate `genomes`."""
    arrays = [_validate_codons(genome) for genome in genomes]
    return Genomes(np.concatenate(arrays), np.cumsum([0, *map(len, arrays)], dtype=np.int64))


def concatenate_genomes(genomes: Genomes, extra: Sequence[np.ndarray]) -> Genomes:
    """Return `genomes` followed by `extra`."""
    ends = genomes.start[-1] + np.cumsum([len(genome) for genome in extra], dtype=np.int64)
    return Genomes(np.concatenate([genomes.codons, *extra]), np.append(genomes.start, ends))


def _validate_codons(genome: Sequence[int] | np.ndarray) -> np.ndarray:
    if len(genome) > MAX_CODONS:
        raise GrammarError(f"the genome is longer than the limit, {MAX_CODONS:,} codons")
    codons = np.asarray(genome)
    is_integral = codons.ndim == 1 and codons.dtype.kind in "iu"
    if codons.size and not (is_integral and codons.min() >= 0 and codons.max() < 2**32):
        raise GrammarError("a genome must be a list of integers from 0 to 4,294,967,295")
    return codons.astype(np.uint32)


def create_mapper_state(tables: GrammarTables, max_depth: int) -> MapperState:
    resume, stop = np.empty((2, max_depth + 1), np.int64)
    return MapperState(resume, stop, np.empty(tables.width + 1, int))


def allocate_records(count: int, capacity: int) -> DerivationRecords:
    """Allocate records for `count` genomes, with `capacity` steps and tokens in total."""
    return DerivationRecords(
        status=np.empty(count, np.int8),
        codons_used=np.empty(count, np.int64),
        digest=np.empty(count, np.uint64),
        first_step=np.zeros(count + 1, np.int64),
        alternative=np.empty(capacity, np.uint32),
        position=np.empty(capacity, np.int32),
        depth=np.empty(capacity, np.int16),
        first_token=np.zeros(count + 1, np.int64),
        tokens=np.empty(capacity, np.int32),
    )


def map_genomes(
    tables: GrammarTables, genomes: Genomes, max_depth: int = MAX_DEPTH
) -> tuple[DerivationRecords, int]:
    """Return the derivations, and the step count of the last one even if it failed."""
    state, capacity = create_mapper_state(tables, max_depth), 2 * len(genomes.codons) + 4096
    while True:
        records = allocate_records(len(genomes.start) - 1, capacity)
        if (step_count := _map_population(tables, genomes, records, state)) >= 0:
            return records, step_count
        capacity *= 4


@inline
def advance_cursor(tables: GrammarTables, cursors: np.ndarray, slot: int) -> int:
    """Return the index of the next codon for `slot`.

    cursors[slot] is the slot's first unconsumed frame, and cursors[width] is LEAP's shared frame.
    """
    frame = cursors[slot]
    if tables.is_leap:
        frame = cursors[tables.width] = max(frame, cursors[tables.width])
    cursors[slot] = frame + 1
    return frame * tables.width + slot


@inline
def _hash_token(digest: np.uint64, token: int) -> np.uint64:
    return ((digest ^ (digest >> unsigned(29))) + unsigned(token + 1)) * _HASH_FACTOR


@inline
def _expand_symbols(
    tables: GrammarTables, codons: np.ndarray, out: DerivationRecords, i: int, state: MapperState
) -> tuple[int, int, int]:
    """Map genome `i` into `out`. Return its status, and the end of its steps and of its tokens."""
    resume, stop, cursors = state
    step, token = out.first_step[i], out.first_token[i]
    step_limit = min(step + MAX_STEPS, len(out.alternative))
    token_limit = min(token + MAX_TOKENS, len(out.tokens))
    rule = depth = used = 0
    start = end = 0  # symbols[start:end] remain in the current alternative
    digest = unsigned(0)
    while step < step_limit:
        if depth + 1 == len(stop):
            return TOO_DEEP, step, token
        (alternative, alternative_count), position = get_alternatives(tables, rule), -1
        slot = tables.slot[unsigned(rule)]
        if slot >= 0:
            position = used if tables.width == 1 else advance_cursor(tables, cursors, slot)
            if position >= len(codons) * (tables.wraps + 1):
                return OUT_OF_CODONS, step, token
            codon = codons[unsigned(position if position < len(codons) else position % len(codons))]
            alternative += to_int64(codon % np.uint32(alternative_count))
            used = out.codons_used[i] = used + 1
        resume[unsigned(depth)], stop[unsigned(depth)] = start, end
        row, step, depth = unsigned(step), step + 1, depth + 1
        out.alternative[row], out.position[row], out.depth[row] = alternative, position, depth
        start, end = get_symbol_range(tables, alternative)
        while True:  # Emit terminals up to the next non-terminal.
            while start == end:
                depth -= 1
                if depth == 0:
                    out.digest[i] = digest
                    return COMPLETE, step, token
                start, end = resume[unsigned(depth)], stop[unsigned(depth)]
            symbol = tables.symbols[unsigned(start)]
            start += 1
            if symbol < 0:
                rule = ~to_int64(symbol)
                break
            if token == token_limit:
                return (_BUFFERS_FULL if token == len(out.tokens) else TOO_LONG), step, token
            out.tokens[unsigned(token)], digest = symbol, _hash_token(digest, symbol)
            token += 1
    return (_BUFFERS_FULL if step == len(out.alternative) else TOO_LONG), step, token


@inline
def map_genome(
    tables: GrammarTables, genomes: Genomes, i: int, out: DerivationRecords, state: MapperState
) -> int:
    """Record the derivation of genome `i`. Return its step count, or -1 if `out` is too small."""
    start, end = genomes.start[i], genomes.start[i + 1]
    if tables.width > 1:
        end -= (end - start) % tables.width  # An incomplete frame is ignored.
        state.cursors[:] = 0
    out.codons_used[i] = out.digest[i] = 0
    status, step, token = _expand_symbols(tables, genomes.codons[start:end], out, i, state)
    step_count = step - out.first_step[i]
    if status != COMPLETE:
        step, token = out.first_step[i], out.first_token[i]
    out.status[i], out.first_step[i + 1], out.first_token[i + 1] = status, step, token
    return -1 if status == _BUFFERS_FULL else step_count


@kernel
def _map_population(
    tables: GrammarTables, genomes: Genomes, out: DerivationRecords, state: MapperState
) -> int:
    step_count = 0
    for i in range(len(out.status)):
        step_count = map_genome(tables, genomes, i, out, state)
        if step_count < 0:
            break
    return step_count
