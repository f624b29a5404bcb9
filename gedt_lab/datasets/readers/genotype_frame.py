"""Builds the DataFrame of a file's genotypes in one pass over blocks of SNPs."""

from collections.abc import Container
from itertools import compress

import numpy as np
import pandas as pd

from gedt_lab.datasets.alleles import sort_alleles
from gedt_lab.datasets.frames import BLOCK_CELLS
from gedt_lab.datasets.readers.sample_table import NO_CALL, GenotypeMatrix

MAX_FLOAT32_CALLS = 2**28  # a larger matrix with missing calls is float16


def slice_blocks(variable_count: int, sample_count: int) -> list[slice]:
    step = max(1, BLOCK_CELLS // sample_count)
    return [slice(start, start + step) for start in range(0, variable_count, step)]


def build_genotype_frame(
    matrix: GenotypeMatrix, selected: Container[str], rows: np.ndarray, sample_count: int
) -> tuple[pd.DataFrame, list[str]]:
    """Return the selected SNPs, each counting its first allele, and the names of empty ones.

    `rows` are indices among the file's `sample_count` samples; -1 gives missing calls. The dtype
    is int8, or floating point with NaN if any call is missing.
    """
    indices = np.flatnonzero([name in selected for name in matrix.names])
    names = [matrix.names[index] for index in indices.tolist()]
    is_reversed = np.array([x is not None and x != sort_alleles(*x) for x in matrix.alleles])
    is_subset = not np.array_equal(rows, np.arange(sample_count))
    result = np.empty((len(indices), len(rows)), np.int8)
    empty_names: list[str] = []
    for block in slice_blocks(len(indices), sample_count):
        counts = matrix.counts[indices[block]]
        if is_subset:
            counts = counts.take(rows, axis=1)
            counts[:, rows < 0] = NO_CALL
        mask = is_reversed[indices[block]]
        counts[mask] = 2 - counts[mask]
        if counts.min() >= 0 and result.dtype == np.int8:
            result[block] = counts
            continue
        if result.dtype == np.int8:
            dtype = np.float32 if result.size <= MAX_FLOAT32_CALLS else np.float16
            complete, result = result[: block.start], np.empty(result.shape, dtype)
            result[: block.start] = complete
            del complete
        _write_floats(counts, result[block])
        empty_names += compress(names[block], counts.max(axis=1) < 0)
    return pd.DataFrame(result.T, columns=names, copy=False), empty_names


def _write_floats(counts: np.ndarray, out: np.ndarray) -> None:
    if out.dtype == np.float16:  # NumPy's conversion to float16 is much slower than a lookup
        values = np.array([0, 1, 2, *[np.nan] * 253], np.float16)
        values.take(counts.view(np.uint8), out=out, mode="clip")
    else:
        out[:] = counts
        out.reshape(-1)[np.flatnonzero(counts < 0)] = np.nan
