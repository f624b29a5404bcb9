"""Variables as the scan reads them: three bins each, stored as bitsets."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from gedt_lab.datasets.columns import Column, factorize_categories
from gedt_lab.jit import inline, kernel
from gedt_lab.networks.binning import find_cut_points
from gedt_lab.scoring.bitsets import count_intersections, find_lowest_bit, pack_bitsets

type Indices = Sequence[int] | np.ndarray
_BLOCK_CELLS, _MIN_BLOCK_SIZE = 2**18, 4  # decoded at a time, so that they stay in the cache
# For each value of four bits, a word with those bits in four uint16 fields.
_SPREAD_BITS = (np.arange(16)[:, None] >> np.arange(4) & 1).astype(np.uint16).view(np.uint64)[:, 0]


class BinnedVariables(NamedTuple):
    """The candidate variables of a search. A SNP's bins are its genotypes."""

    names: list[str]
    bins: np.ndarray  # [variable, bin, word]; a sample with a missing value is in no bin
    bits: np.ndarray  # [sample]: the index of its bit in a row of words

    def select_samples(self, samples: np.ndarray) -> BinnedVariables:
        """Restrict decoding to `samples`. The bitsets are shared, and still count all samples."""
        return self._replace(bits=self.bits[samples])

    def count_bins(self, variables: Indices | slice = slice(None)) -> np.ndarray:
        """Count the samples in each bin: [variable, bin]."""
        return count_members(self.bins[variables], ~np.zeros((1, self.bins.shape[2]), np.uint64))[0]

    def decode_genotypes(self, variables: Indices) -> np.ndarray:
        """Return bin numbers, with NaN for a missing value: float32 [variable, sample]."""
        return self._decode(variables, np.tile([0, 1, 2, np.nan], (len(variables), 1)))

    def decode_dosages(self, variables: Indices) -> np.ndarray:
        """Return centred bin numbers, with 0 for a missing value: float32 [variable, sample]."""
        counts = self.count_bins(np.asarray(variables, np.intp))
        means = counts @ np.arange(3) / counts.sum(axis=1).clip(1)
        return self._decode(variables, (np.arange(4) - means[:, None]) * [1, 1, 1, 0])

    def iter_dosage_blocks(self, variables: np.ndarray) -> Iterator[np.ndarray]:
        """Yield `decode_dosages` for consecutive blocks of `variables`, to bound memory."""
        step = max(_MIN_BLOCK_SIZE, _BLOCK_CELLS // len(self.bits))
        for start in range(0, len(variables), step):
            yield self.decode_dosages(variables[start : start + step])

    def _decode(self, variables: Indices, bin_values: np.ndarray) -> np.ndarray:
        values = np.empty((len(variables), len(self.bits)), np.float32)
        sets, cells = np.array(variables, np.int64).reshape(-1, 1), allocate_cells(self.bins)
        _decode_values(self.bins, sets, self.bits, bin_values.astype(np.float32), cells, values)
        return values


def bin_columns(X: pd.DataFrame, columns: Mapping[str, Column]) -> BinnedVariables:
    """Bin SNPs by genotype, numbers at their tertiles, and categories by frequency rank."""
    binned = {
        name: _bin_column(X[name], column)
        for name, column in columns.items()
        if column.kind != "snp"
    }
    if binned:
        X = pd.concat([X.drop(columns=list(binned)), pd.DataFrame(binned, X.index)], axis=1)
    as_snps = {name: Column(name, "snp") for name in columns}
    bitsets = pack_bitsets(X, as_snps, np.zeros(len(X), np.int64), np.array([len(X)]))
    return BinnedVariables(list(columns), bitsets.genotypes, np.arange(len(X)))


def _bin_column(values: pd.Series, column: Column) -> np.ndarray:
    if column.kind == "categorical":
        codes, levels = factorize_categories(values)
        ranks = pd.Index(column.levels).get_indexer(levels).clip(max=2)
        return np.append(ranks, np.nan)[codes]
    numbers = values.to_numpy(float, na_value=np.nan)
    is_missing = np.isnan(numbers)
    return np.where(
        is_missing, np.nan, np.searchsorted(find_cut_points(numbers[~is_missing]), numbers)
    )


def select_evenly(indices: np.ndarray, max_count: int) -> np.ndarray:
    """Select at most `max_count` evenly spaced elements."""
    if len(indices) <= max_count:
        return indices
    return indices[np.arange(max_count) * len(indices) // max_count]


def count_members(bins: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Count the samples of `bins` [variable, bin, word] in each mask: [mask, variable, bin]."""
    counts = count_intersections(np.ascontiguousarray(bins).reshape(-1, bins.shape[2]), masks)
    return counts.T.reshape(len(masks), *bins.shape[:2])


def allocate_cells(bins: np.ndarray) -> np.ndarray:
    """Allocate the `cells` of `assign_cells`."""
    return np.empty(64 * bins.shape[2], np.uint16)


@inline
def find_complete_samples(bins: np.ndarray, variables: np.ndarray, word: int) -> np.uint64:
    """Find the samples of one `word` that have a value for all `variables`."""
    complete = ~np.uint64(0)
    for variable in variables:
        complete &= bins[variable, 0, word] | bins[variable, 1, word] | bins[variable, 2, word]
    return complete


@inline
def assign_cells(bins: np.ndarray, variables: np.ndarray, cells: np.ndarray) -> None:
    """Set `cells` [bit] to the bin numbers of `variables`, read as one base-3 number.

    A sample with a missing value gets 3 ** len(variables).
    """
    fields, factor, cell_count = cells.view(np.uint64), np.uint64(0), 1  # four samples per element
    for variable in variables:
        for word in range(bins.shape[2]):
            ones, twos, own = bins[variable, 1, word], bins[variable, 2, word], fields[16 * word :]
            for index in range(16):
                shift, mask = np.uint64(4 * index), np.uint64(15)
                one, two = _SPREAD_BITS[ones >> shift & mask], _SPREAD_BITS[twos >> shift & mask]
                own[index] = factor * own[index] + one + two + two
        factor, cell_count = np.uint64(3), 3 * cell_count
    for word in range(bins.shape[2]):
        missing = ~find_complete_samples(bins, variables, word)
        while missing:
            cells[64 * word + find_lowest_bit(missing)] = cell_count
            missing &= missing - np.uint64(1)


@kernel
def _decode_values(
    bins: np.ndarray,
    sets: np.ndarray,
    bits: np.ndarray,
    cell_values: np.ndarray,
    cells: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(len(sets)):
        assign_cells(bins, sets[row], cells)
        values, decoded = cell_values[row], out[row]
        for sample in range(len(bits)):
            decoded[sample] = values[cells[np.uint64(bits[sample])]]
