"""Training data as bitsets: one bit per sample, with the samples grouped by class.

A set of samples is a row of 64-bit words. Following a branch is then an AND, and counting a class
is a popcount over that class's words.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from gedt_lab.datasets.alignment import align_columns
from gedt_lab.datasets.columns import Column
from gedt_lab.datasets.frames import encode_calls, iter_numeric_blocks
from gedt_lab.jit import inline, kernel, popcount

SNP, NUMERIC, CATEGORICAL = range(3)
_KIND_CODES = {"snp": SNP, "numeric": NUMERIC, "categorical": CATEGORICAL}


class Bitsets(NamedTuple):
    """The packed columns of one training set."""

    all_samples: np.ndarray  # [word]; each class is padded to whole words
    class_start: np.ndarray  # class c has the words class_start[c] to class_start[c + 1] - 1
    class_sizes: np.ndarray
    kind: np.ndarray  # [column]
    row: np.ndarray  # [column]: its index in `genotypes` if a SNP, otherwise in `values`
    genotypes: np.ndarray  # [SNP, genotype, word]; a missing call is in no bitset
    values: np.ndarray  # [other column, bit]: numbers or category indices, NaN if missing


def index_categories(columns: Mapping[str, Column]) -> dict[str, int]:
    """Assign one index to each category of any column."""
    levels = dict.fromkeys(level for column in columns.values() for level in column.levels)
    return {level: index for index, level in enumerate(levels)}


def compute_bit_indices(codes: np.ndarray) -> np.ndarray:
    """Assign each sample a bit, so that each class index in `codes` starts a new word."""
    order, padding = np.argsort(codes, kind="stable"), -np.bincount(codes) % 64
    bit_index = np.empty(len(codes), np.int64)
    bit_index[order] = np.arange(len(codes)) + (padding.cumsum() - padding)[codes[order]]
    return bit_index


def pack_bitsets(
    X: pd.DataFrame, columns: Mapping[str, Column], codes: np.ndarray, sizes: np.ndarray
) -> Bitsets:
    """Pack `columns` of X. `codes` are the samples' class indices, and `sizes` the class sizes."""
    class_start = np.concatenate([[0], np.cumsum((sizes + 63) // 64)])
    bit_index = compute_bit_indices(codes)
    present = np.zeros(64 * class_start[-1], bool)
    present[bit_index] = True

    snps = [name for name, column in columns.items() if column.kind == "snp"]
    genotypes, start = np.zeros((len(snps), 3, class_start[-1]), np.uint64), 0
    for names, block in iter_numeric_blocks(X, snps):
        _set_bits(np.array(encode_calls(block).T, order="C"), bit_index, genotypes[start:])
        start += len(names)

    others = [column for column in columns.values() if column.kind != "snp"]
    values, categories = np.full((len(others), len(present)), np.nan), index_categories(columns)
    for row, data in zip(values, align_columns(X, others).values() if others else (), strict=True):
        row[bit_index] = [categories.get(v, np.nan) for v in data] if data.dtype == object else data

    kind = np.array([_KIND_CODES[column.kind] for column in columns.values()], np.int64)
    rows = np.where(kind == SNP, np.cumsum(kind == SNP), np.cumsum(kind != SNP)) - 1
    return Bitsets(pack_bits(present), class_start, sizes, kind, rows, genotypes, values)


def compute_genotype_evenness(bitsets: Bitsets) -> float:
    """Average how evenly genotypes are spread: 1 at allele frequency 0.5, and for other columns."""
    counts = np.bitwise_count(bitsets.genotypes).sum(axis=2, dtype=float)
    inverse_simpson = counts.sum(axis=1) ** 2 / np.maximum((counts**2).sum(axis=1), 1)
    return ((inverse_simpson * 3 / 8).sum() + len(bitsets.values)) / max(1, len(bitsets.kind))


def pack_bits(flags: np.ndarray) -> np.ndarray:
    """Pack the booleans along the last axis into 64-bit words, padded with zeros."""
    packed = np.packbits(flags, axis=-1, bitorder="little")
    words = np.zeros((*packed.shape[:-1], -(-packed.shape[-1] // 8)), np.uint64)
    words.view(np.uint8)[..., : packed.shape[-1]] = packed
    return words


@kernel
def _set_bits(calls: np.ndarray, bit_index: np.ndarray, genotypes: np.ndarray) -> None:
    for snp in range(len(calls)):
        for sample in range(len(bit_index)):
            if calls[snp, sample] < 3:
                index = np.uint64(bit_index[sample])
                mask = np.uint64(1) << (index & np.uint64(63))
                genotypes[snp, calls[snp, sample], index >> np.uint64(6)] |= mask


@inline
def count_intersection(a: np.ndarray, b: np.ndarray) -> int:
    """Count the samples that are in both sets."""
    total = 0
    for word in range(len(a)):
        total += popcount(a[word] & b[word])
    return total


def count_intersections(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Count the samples that each set in `first` shares with each in `second`: [first, second]."""
    counts = np.empty((len(first), len(second)), np.int64)
    _fill_intersection_counts(first, second, counts)
    return counts


@kernel
def _fill_intersection_counts(first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(first)):
        for j in range(len(second)):
            out[i, j] = count_intersection(first[i], second[j])


@inline
def find_lowest_bit(word: np.uint64) -> int:
    """Find the index of the lowest set bit."""
    return popcount(~word & (word - np.uint64(1)))
