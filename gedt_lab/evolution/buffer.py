"""The buffer that kernels write a generation to. It maps each genome, and detects duplicates."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gedt_lab.grammar import mapper
from gedt_lab.grammar.mapper import DerivationRecords, Genomes, MapperState
from gedt_lab.grammar.tables import GrammarTables
from gedt_lab.jit import inline, to_int64

NEW, DUPLICATE, UNMAPPED, OVERFLOW = range(4)


class PopulationBuffer(NamedTuple):
    genomes: Genomes
    records: DerivationRecords
    mapper_state: MapperState
    digests: np.ndarray  # an open-addressing hash set of the phenotypes; 0 marks a free slot


def fill_buffer(
    tables: GrammarTables,
    count: int,
    capacity: int,
    max_depth: int,
    write: Callable[[PopulationBuffer], bool],
) -> tuple[Genomes, DerivationRecords]:
    """Call `write` with a buffer for `count` individuals, enlarging it until `write` succeeds."""
    state = mapper.create_mapper_state(tables, max_depth)
    while True:
        codons, start = np.empty(capacity, np.uint32), np.zeros(count + 1, np.int64)
        records = mapper.allocate_records(count, capacity)
        digests = np.zeros(2 << int(count).bit_length(), np.uint64)
        if write(PopulationBuffer(Genomes(codons, start), records, state, digests)):
            return Genomes(codons[: start[-1]], start), records
        capacity *= 4


@inline
def commit_genome(tables: GrammarTables, buffer: PopulationBuffer, index: int, length: int) -> int:
    """Map and classify the genome just written at `index`. A `length` of -1 means overflow."""
    genomes, records, mapper_state, digests = buffer
    genomes.start[index + 1] = genomes.start[index] + length
    if length < 0 or mapper.map_genome(tables, genomes, index, records, mapper_state) < 0:
        return OVERFLOW
    if records.status[index] != mapper.COMPLETE:
        return UNMAPPED
    digest = records.digest[index] | np.uint64(1)
    slot = to_int64((digest * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)) & (len(digests) - 1)
    while digests[slot]:
        if digests[slot] == digest:
            return DUPLICATE
        slot = (slot + 1) & (len(digests) - 1)
    digests[slot] = digest
    return NEW
