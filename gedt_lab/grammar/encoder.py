"""The inverse of the mapper: from a derivation's alternatives to codons that select them."""

from typing import NamedTuple

import numpy as np

from gedt_lab.grammar.mapper import MAX_STEPS, advance_cursor
from gedt_lab.grammar.tables import GrammarTables, get_alternatives
from gedt_lab.jit import draw_codon, kernel, to_int64, unsigned


class Encoder(NamedTuple):
    """What a kernel needs to write genomes."""

    tables: GrammarTables
    stream: np.ndarray  # the random generator's state
    steps: np.ndarray  # a buffer for the alternatives of one derivation
    cursors: np.ndarray


def create_encoder(tables: GrammarTables, stream: np.ndarray) -> Encoder:
    steps = np.empty(2 * MAX_STEPS, np.uint32)
    return Encoder(tables, stream, steps, np.empty(tables.width + 1, np.int64))


@kernel
def write_genome(encoder: Encoder, alternatives: np.ndarray, out: np.ndarray) -> int:
    """Write a genome that selects `alternatives` in order, and a random tail of half its length.

    The tail supplies codons to a mutant with a longer derivation. Returns the genome's length, or
    -1 if `out` is too short.
    """
    tables, stream, _, cursors = encoder
    cursors[:] = length = 0
    for alternative in alternatives:
        rule = tables.rule[alternative]
        slot = tables.slot[rule]
        if slot >= 0:
            position = length if tables.width == 1 else advance_cursor(tables, cursors, slot)
            if position >= len(out):
                return -1
            for skipped in range(length, position):
                out[skipped] = draw_codon(stream)
            first, count = get_alternatives(tables, rule)
            codon = draw_codon(stream) >> 1  # 31 bits, so that the sum below cannot overflow
            remainder = to_int64(np.uint32(codon) % np.uint32(count))
            out[unsigned(position)] = codon - remainder + to_int64(alternative) - first
            length = max(length, position + 1)
    total_length = (length * 3 // 2 // tables.width + 2) * tables.width
    if total_length > len(out):
        return -1
    for position in range(length, total_length):
        out[position] = draw_codon(stream)
    return total_length


def encode_derivation(tables: GrammarTables, steps: list[int], stream: np.ndarray) -> np.ndarray:
    """Return a random genome whose derivation chooses the alternatives in `steps`."""
    out = np.empty((2 * len(steps) + 4) * tables.width, np.uint32)
    length = write_genome(create_encoder(tables, stream), np.array(steps, np.uint32), out)
    return out[:length].copy()
