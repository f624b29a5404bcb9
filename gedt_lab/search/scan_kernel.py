"""The scan's kernels: approximate evidence for a prefix of variables with other variables.

The counts for a cell of the prefix are the column sums of its samples' rows in a tile. The
commonest cell follows by subtraction, so the work is proportional to the samples outside it.
Variables that do not fill a tile are counted from their bitsets.
"""

from typing import NamedTuple

import numpy as np

from gedt_lab.jit import inline, kernel, popcount
from gedt_lab.scoring.bitsets import find_lowest_bit
from gedt_lab.search.packed_data import TILE_SIZE, PackedData
from gedt_lab.search.row_counts import GROUP_SIZE, add_row_counts
from gedt_lab.search.scan_statistics import Ranking, add_statistics, write_ranks

_FLUSH_SIZE = 255  # samples that a uint8 count can hold
_PADDING = 8  # words; without it, all rows of `_Tile.words` compete for one cache set


class _Cells(NamedTuple):
    """The samples in each combination of a prefix's bins."""

    members: np.ndarray  # [cell, word]
    rows: np.ndarray  # sorted by cell, then by stratum
    bounds: np.ndarray  # into `rows`, for each cell and stratum
    codes: np.ndarray  # [cell]: the product of the prefix's centred bin numbers
    totals: np.ndarray  # [cell, 2 * channel]: U and V


class _Sums(NamedTuple):
    """Buffers for one tile."""

    counts: np.ndarray  # uint8 [counted bin and variable]
    cell: np.ndarray  # U and V within one cell, like a tile of `margins`
    remainders: np.ndarray  # the margins minus the cells so far; two buffers, used in turn
    statistics: np.ndarray  # [1 + 2 * channel, variable]: the table's, and the product's U and V


class _Tile(NamedTuple):
    """Up to `TILE_SIZE` variables: a tile of the packed data, or a list gathered from any."""

    rows: np.ndarray  # empty for a list
    words: np.ndarray  # [word + 1, counted bin and variable], the last for counts; only for a list
    margins: np.ndarray
    codes: np.ndarray


def rank_sets(
    data: PackedData, ranking: Ranking, prefixes: np.ndarray, first: np.ndarray, tiles: range
) -> np.ndarray:
    """Rank each prefix with each variable of `tiles`, from the index first[prefix] onward.

    `data` needs the bitsets of the prefixes' variables. Returns float32 [prefix, variable of the
    tiles], with -inf for every set that was not ranked.
    """
    width = min(len(tiles) * TILE_SIZE, data.variable_count - tiles.start * TILE_SIZE)
    ranks = np.full((len(prefixes), width), -np.inf, np.float32)
    cells, sums = _allocate_buffers(data, prefixes.shape[1])
    _scan_prefixes(data, ranking, prefixes, first, tiles.start, cells, sums, ranks)
    return ranks


def rank_pairs(data: PackedData, ranking: Ranking, pairs: np.ndarray) -> np.ndarray:
    """Rank each row of `pairs` as `rank_sets` does. `data` needs all their bitsets.

    Consecutive rows with the same first variable are ranked together.
    """
    pairs, ranks = np.array(pairs, np.int64, order="C"), np.empty(len(pairs), np.float32)
    words = np.zeros((data.bitsets.shape[2] + 1, 2 * TILE_SIZE + _PADDING), np.uint64)
    tile = _Tile(data.tiles[0][:0], words, data.margins[0].copy(), data.codes[0].copy())
    offsets = np.empty((2, TILE_SIZE), np.float32)
    _scan_pairs(data, ranking, pairs, tile, offsets, *_allocate_buffers(data, 1), ranks)
    return ranks


def _allocate_buffers(data: PackedData, prefix_size: int) -> tuple[_Cells, _Sums]:
    cell_count, (row_count, column_count) = 3**prefix_size, data.margins.shape[1:]
    cells = _Cells(
        members=np.empty((cell_count, data.bitsets.shape[2]), np.uint64),
        rows=np.zeros(data.tiles.shape[1] + GROUP_SIZE, np.int32),
        bounds=np.empty(cell_count * len(data.weights) + 1, np.int64),
        codes=np.empty(cell_count, np.float32),
        totals=np.empty((cell_count, row_count), np.float32),
    )
    buffers = np.zeros((3, row_count, column_count), np.float32)
    statistics = np.empty((1 + row_count, TILE_SIZE), np.float32)
    return cells, _Sums(np.zeros(column_count, np.uint8), buffers[0], buffers[1:], statistics)


@inline
def _add_weighted(
    counts: np.ndarray,
    weights: np.ndarray,
    carry: np.float32,
    start: int,
    stop: int,
    out: np.ndarray,
) -> None:
    """Multiply `out` by `carry`, and add the U and V of one stratum's `counts`."""
    for row in range(0, len(out), 2):
        residual, weight = weights[row], weights[row + 1]
        for offset in (start, TILE_SIZE + start):
            own, scores, variances = counts[offset:], out[row][offset:], out[row + 1][offset:]
            for v in range(stop - start):
                count = np.float32(np.int32(own[v]))
                scores[v] = carry * scores[v] + residual * count
                variances[v] = carry * variances[v] + weight * count


@inline
def _sum_rows(
    data: PackedData, tile: _Tile, cells: _Cells, cell: int, start: int, stop: int, sums: _Sums
) -> None:
    """Set `sums.cell` to the U and V of one cell, for the variables start to stop."""
    bounds, counts, carry = cells.bounds[cell * len(data.weights) :], sums.counts, np.float32(0)
    for stratum in range(len(data.weights)):
        end = bounds[stratum + 1]
        for chunk in range(bounds[stratum], end, _FLUSH_SIZE):
            for index in range(2 * TILE_SIZE):
                counts[index] = 0
            for group in range(chunk, min(chunk + _FLUSH_SIZE, end), GROUP_SIZE):
                add_row_counts(tile.rows, cells.rows, group, end, counts)
            _add_weighted(counts, data.weights[stratum], carry, start, stop, sums.cell)
            carry = np.float32(1)


@inline
def _get_stratum_words(data: PackedData, stratum: int) -> tuple[int, int]:
    return (data.strata[stratum] - 1) >> 6, (data.strata[stratum + 1] + 62) >> 6


@inline
def _sum_words(
    data: PackedData, tile: _Tile, members: np.ndarray, stop: int, out: np.ndarray
) -> None:
    """Set `out` to the U and V of the bitset `members`, for the first `stop` listed variables."""
    counts = tile.words[-1]
    for stratum in range(len(data.weights)):
        for v in range(stop):
            counts[v] = counts[TILE_SIZE + v] = 0
        for word in range(*_get_stratum_words(data, stratum)):
            flags, words = members[word] & data.strata_masks[stratum, word], tile.words[word]
            for v in range(stop):
                counts[v] += np.uint64(popcount(flags & words[v]))
                counts[TILE_SIZE + v] += np.uint64(popcount(flags & words[TILE_SIZE + v]))
        _add_weighted(counts, data.weights[stratum], np.float32(stratum > 0), 0, stop, out)


@inline
def _split_cells(data: PackedData, prefix: np.ndarray, cells: _Cells) -> None:
    """Split every cell so far into three, for each variable of `prefix`."""
    members, codes, count = cells.members, cells.codes, 1
    members[0][:], codes[0] = ~np.uint64(0), 1
    for variable in prefix:
        bitsets = data.bitsets[data.bitset_rows[variable]]
        low, high = bitsets[0], bitsets[1]
        bin_codes = data.codes[variable // TILE_SIZE, :, variable % TILE_SIZE]
        for cell in range(count):
            for word in range(len(low)):
                parent = members[cell, word]
                members[cell, word] = parent & low[word]
                members[count + cell, word] = parent & high[word]
                members[2 * count + cell, word] = parent & ~(low[word] | high[word])
            for part in range(2, -1, -1):
                codes[part * count + cell] = codes[cell] * bin_codes[part]
        count *= 3


@inline
def _total_cells(data: PackedData, cells: _Cells, listed_count: int) -> None:
    """Total each cell, and list the rows of the first `listed_count` cells by stratum."""
    size = key = cells.bounds[0] = 0
    for cell in range(len(cells.members)):
        cells.totals[cell][:] = 0
        for stratum in range(len(data.weights)):
            for word in range(*_get_stratum_words(data, stratum)):
                flags = cells.members[cell, word] & data.strata_masks[stratum, word]
                count = popcount(flags)
                for index in range(size, size + count * (cell < listed_count)):
                    cells.rows[np.uint64(index)] = 64 * word + find_lowest_bit(flags) + 1
                    flags &= flags - np.uint64(1)
                size += count
            for row in range(data.weights.shape[1]):
                cells.totals[cell, row] += (size - cells.bounds[key]) * data.weights[stratum, row]
            key += 1
            cells.bounds[key] = size


@inline
def _subtract(left: np.ndarray, right: np.ndarray, start: int, stop: int, out: np.ndarray) -> None:
    """Subtract the sums of both counted bins of the variables start to stop."""
    for row in range(len(out)):
        for offset in (start, TILE_SIZE + start):
            minuend, subtrahend, result = left[row][offset:], right[row][offset:], out[row][offset:]
            for v in range(stop - start):
                result[v] = minuend[v] - subtrahend[v]


@inline
def _score_tile(
    data: PackedData,
    ranking: Ranking,
    tile: _Tile,
    start: int,
    stop: int,
    cells: _Cells,
    sums: _Sums,
) -> None:
    """Fill `sums.statistics` for the prefix in `cells`."""
    stratum_count, remainder, turn = len(data.weights), tile.margins, 0
    statistics, precision = sums.statistics, ranking.precision
    for row in range(len(statistics)):
        for v in range(TILE_SIZE):
            statistics[row, v] = 0
    for cell in range(len(cells.codes)):
        bounds, current = cells.bounds[cell * stratum_count :], remainder
        if bounds[0] == bounds[stratum_count]:
            continue
        if cell < len(cells.codes) - 1:
            current = sums.cell
            if len(tile.rows):
                _sum_rows(data, tile, cells, cell, start, stop, sums)
            else:
                _sum_words(data, tile, cells.members[cell], stop, current)
            _subtract(remainder, current, start, stop, sums.remainders[turn])
            remainder, turn = sums.remainders[turn], 1 - turn
        code, totals = (
            cells.codes[cell] * np.float32(ranking.product_weight > 0),
            cells.totals[cell],
        )
        add_statistics(current, totals, code, tile.codes, precision, start, stop, statistics)


@kernel
def _scan_prefixes(
    data: PackedData,
    ranking: Ranking,
    prefixes: np.ndarray,
    first: np.ndarray,
    first_tile: int,
    cells: _Cells,
    sums: _Sums,
    out: np.ndarray,
) -> None:
    origin = first_tile * TILE_SIZE
    end, no_words = origin + out.shape[1], cells.members[:0]
    for index in range(len(prefixes)):
        _split_cells(data, prefixes[index], cells)
        _total_cells(data, cells, len(cells.members) - 1)
        for number in range(max(first_tile, first[index] // TILE_SIZE), -(-end // TILE_SIZE)):
            base = number * TILE_SIZE
            start, stop = max(first[index] - base, 0), min(end - base, TILE_SIZE)
            tile = _Tile(data.tiles[number], no_words, data.margins[number], data.codes[number])
            _score_tile(data, ranking, tile, start & ~7, (stop + 7) & ~7, cells, sums)
            offsets = ranking.table_offsets[base + start :], ranking.product_offsets[base + start :]
            ranks = out[index][base + start - origin : base + stop - origin]
            write_ranks(sums.statistics, ranking, prefixes[index], offsets, start, ranks)
        for variable in prefixes[index]:
            if origin <= variable < end:
                out[index, variable - origin] = -np.inf


@inline
def _gather_variables(
    data: PackedData, ranking: Ranking, pairs: np.ndarray, tile: _Tile, offsets: np.ndarray
) -> None:
    """Copy the bitsets, margins, codes and offsets of the second variables of `pairs`."""
    for v in range(len(pairs)):
        variable, size = np.uint64(pairs[v, 1]), np.uint64(TILE_SIZE)
        source, index = variable // size, variable % size
        bitsets = data.bitsets[data.bitset_rows[variable]]
        for word in range(bitsets.shape[1]):
            tile.words[word, v], tile.words[word, TILE_SIZE + v] = (
                bitsets[0, word],
                bitsets[1, word],
            )
        for row in range(len(tile.margins)):
            tile.margins[row, v] = data.margins[source, row, index]
            tile.margins[row, TILE_SIZE + v] = data.margins[source, row, size + index]
        for row in range(3):
            tile.codes[row, v] = data.codes[source, row, index]
        offsets[0, v] = ranking.table_offsets[variable]
        offsets[1, v] = ranking.product_offsets[variable]


@kernel
def _scan_pairs(
    data: PackedData,
    ranking: Ranking,
    pairs: np.ndarray,
    tile: _Tile,
    offsets: np.ndarray,
    cells: _Cells,
    sums: _Sums,
    out: np.ndarray,
) -> None:
    start = 0
    while start < len(pairs):
        prefix, stop = pairs[start, :1], start + 1
        while stop < min(start + TILE_SIZE, len(pairs)) and pairs[stop, 0] == prefix[0]:
            stop += 1
        _split_cells(data, prefix, cells)
        _total_cells(data, cells, 0)
        _gather_variables(data, ranking, pairs[start:stop], tile, offsets)
        _score_tile(data, ranking, tile, 0, (stop - start + 7) & ~7, cells, sums)
        write_ranks(sums.statistics, ranking, prefix, (offsets[0], offsets[1]), 0, out[start:stop])
        start = stop
