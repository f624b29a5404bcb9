"""The variables and one null model, in the layout that the scan's kernels read.

The samples are grouped into a few *strata* of similar residuals, so that a cell's score U and
variance V are weighted counts. Each sample has one row of bits per tile of 256 variables. Only two
bins of each variable are stored: the commonest bin, which also takes the missing values, follows
by subtraction.
"""

from typing import NamedTuple

import numpy as np

from gedt_lab.association.binned_variables import BinnedVariables, count_members
from gedt_lab.association.null_model import NullModel
from gedt_lab.scoring.bitsets import pack_bits
from gedt_lab.search.row_counts import ROW_BYTES

TILE_SIZE = 4 * ROW_BYTES  # variables; a row has two bits for each
MAX_CHANNELS = 8  # with more classes, the scan ranks by the commonest
_CLASS_STRATA, _TRAIT_STRATA = 4, 8  # in all; a class has at least one


class PackedData(NamedTuple):
    """The variables and one null model, in the kernel's layout."""

    tiles: np.ndarray  # uint8 [tile, 1 + sample, byte]; row 0 is empty
    bitsets: np.ndarray  # [row, counted bin, word]: the same bits, for some of the variables
    bitset_rows: np.ndarray  # [variable]: its row in `bitsets`
    strata_masks: np.ndarray  # [stratum, word]
    strata: np.ndarray  # stratum s has the rows strata[s] to strata[s + 1] - 1
    weights: np.ndarray  # float32 [stratum, 2 * channel]: mean residual and weight
    margins: np.ndarray  # float32 [tile, 2 * channel, counted bin and variable]: U and V
    codes: np.ndarray  # float32 [tile, bin, variable]: centred bin numbers, the commonest last

    @property
    def variable_count(self) -> int:
        return len(self.bitset_rows)

    def extract_bitsets(self, variables: np.ndarray) -> PackedData:
        """Return a copy with the bitsets of `variables`, which a prefix or a listed pair needs."""
        is_used = np.zeros(self.variable_count, bool)
        is_used[variables] = True
        variables, rows = np.flatnonzero(is_used), is_used.cumsum() - 1
        bitsets = np.empty((len(variables), *self.bitsets.shape[1:]), np.uint64)
        for tile in np.unique(variables // TILE_SIZE).tolist():
            own = slice(*np.searchsorted(variables, [tile * TILE_SIZE, (tile + 1) * TILE_SIZE]))
            quarters, indices = np.divmod(variables[own] % TILE_SIZE, ROW_BYTES)
            columns = self.tiles[tile, 1:].T.copy()[indices]
            for counted_bin in range(2):
                masks = (1 << 4 * counted_bin + quarters).astype(np.uint8)
                bitsets[own, counted_bin] = pack_bits(columns & masks[:, None])
        return self._replace(bitsets=bitsets, bitset_rows=rows)


def pack_data(variables: BinnedVariables, null_model: NullModel, labels: np.ndarray) -> PackedData:
    """Sort the samples by class and residual, and pack the variables in that order."""
    order, strata = _stratify_samples(null_model, labels)
    channels = np.argsort(-null_model.weights.sum(axis=1), kind="stable")[:MAX_CHANNELS]
    values = (own[c] for c in channels for own in (null_model.residuals, null_model.weights))
    weights = np.array([np.add.reduceat(own[order], strata[:-1]) for own in values])
    counts = variables.count_bins()
    bin_order, tile_count = np.argsort(counts, axis=1, kind="stable"), -(-len(counts) // TILE_SIZE)
    codes = np.zeros((tile_count * TILE_SIZE, 3), np.float32)
    codes[: len(counts)] = bin_order - (counts @ np.arange(3) / counts.sum(axis=1).clip(1))[:, None]
    bits, stratum_indices = variables.bits[order], np.arange(len(strata) - 1)
    sorted_strata = stratum_indices.repeat(np.diff(strata))
    strata_by_bit = np.full(64 * variables.bins.shape[2], -1)
    strata_by_bit[bits] = sorted_strata
    masks, source_masks = (
        pack_bits(own == stratum_indices[:, None]) for own in (sorted_strata, strata_by_bit)
    )
    data = PackedData(
        tiles=np.zeros((tile_count, 1 + len(order), ROW_BYTES), np.uint8),
        bitsets=np.empty((0, 2, masks.shape[1]), np.uint64),
        bitset_rows=np.zeros(len(counts), np.int64),
        strata_masks=masks,
        strata=strata + 1,
        weights=np.array((weights / np.diff(strata)).T, np.float32, order="C"),
        margins=np.zeros((tile_count, len(weights), 2 * TILE_SIZE), np.float32),
        codes=codes.reshape(tile_count, TILE_SIZE, 3).mT.copy(),
    )
    for tile in range(tile_count):
        indices = np.arange(tile * TILE_SIZE, min((tile + 1) * TILE_SIZE, len(counts)))
        counted = variables.bins[indices[:, None], bin_order[indices, :2]]
        _transpose_bitsets(counted, bits, data.tiles[tile, 1:])
        sizes = count_members(counted, source_masks)
        margins = data.margins[tile].reshape(-1, 2, TILE_SIZE)
        margins[:, :, : len(indices)] = np.tensordot(data.weights.T, sizes, 1).mT
    return data


def _stratify_samples(null_model: NullModel, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the order of the samples, and the bounds of the strata in that order."""
    residuals, sizes = null_model.residuals, np.bincount(labels)
    if null_model.is_quantitative:
        keys, part_count = residuals[0], _TRAIT_STRATA
    else:
        keys = np.abs(residuals).sum(axis=0)
        part_count = 1 if null_model.is_constant else max(_CLASS_STRATA // len(sizes), 1)
    class_starts = (sizes.cumsum() - sizes)[:, None]
    starts = class_starts + np.outer(sizes, np.arange(part_count)) // part_count
    return np.lexsort((keys, labels)), np.union1d(starts, len(labels))


def _transpose_bitsets(counted: np.ndarray, bits: np.ndarray, out: np.ndarray) -> None:
    """Write the `bits` of `counted` [variable, counted bin, word] to the rows of `out`.

    Bit 4b + q of a row's byte j is counted bin b of the tile's variable 64q + j.
    """
    columns = np.zeros((min(len(counted), ROW_BYTES), 64 * counted.shape[2]), np.uint8)
    for quarter, start in enumerate(range(0, len(counted), ROW_BYTES)):
        for counted_bin in range(2):
            words = counted[start : start + ROW_BYTES, counted_bin]
            flags = np.unpackbits(words.view(np.uint8), axis=1, bitorder="little")
            flags *= 1 << 4 * counted_bin + quarter
            columns[: len(flags)] |= flags
    out[:, : len(columns)] = columns.take(bits, axis=1).T
