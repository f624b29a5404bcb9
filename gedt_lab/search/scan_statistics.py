"""Turns the U and V of a table's cells into the scan's rank, for many variables at once.

The rank is the greater of two approximate evidences: the full table's, and the product term's.
"""

from typing import NamedTuple

import numpy as np

from gedt_lab.jit import inline
from gedt_lab.search.packed_data import TILE_SIZE


class Ranking(NamedTuple):
    """The constants that turn a table into a rank."""

    precision: np.float32  # of the normal prior on a cell's effect
    table_weight: np.float32
    product_weight: np.float32
    product_offset: np.float32
    table_offsets: np.ndarray  # float32 [variable]: added for each variable of a set
    product_offsets: np.ndarray


@inline
def _approximate_log(value: np.float32) -> np.float32:
    """Read the exponent and mantissa as one number, which is within 0.06 of the logarithm."""
    bits = np.float32(np.float32(value).view(np.int32))
    return bits * np.float32(8.262958e-8) - np.float32(88.02969)


@inline
def add_statistics(
    sums: np.ndarray,
    totals: np.ndarray,
    cell_code: np.float32,
    codes: np.ndarray,
    precision: np.float32,
    start: int,
    stop: int,
    out: np.ndarray,
) -> None:
    """Add the three bins of one prefix cell to the table's and the product's statistics."""
    table, scale = out[0][start:stop], np.float32(1) / (precision * precision * precision)
    codes0, codes1, codes2 = codes[0][start:], codes[1][start:], codes[2][start:]
    for row in range(0, len(sums), 2):
        scores0, scores1 = sums[row][start:], sums[row][TILE_SIZE + start :]
        variances0, variances1 = sums[row + 1][start:], sums[row + 1][TILE_SIZE + start :]
        total_score, total_variance = totals[row], totals[row + 1]
        for v in range(len(table)):
            u0, u1, v0, v1 = scores0[v], scores1[v], variances0[v], variances1[v]
            u2, v2 = total_score - u0 - u1, total_variance - v0 - v1
            a, b, c = v0 + precision, v1 + precision, v2 + precision
            squares = (u0 * u0 * b + u1 * u1 * a) * c + u2 * u2 * (a * b)
            table[v] += squares / (a * b * c) - _approximate_log(a * b * c * scale)
        product_scores, product_variances = out[row + 1][start:], out[row + 2][start:]
        for v in range(len(table) if cell_code else 0):
            u0, u1, v0, v1 = scores0[v], scores1[v], variances0[v], variances1[v]
            u2, v2 = total_score - u0 - u1, total_variance - v0 - v1
            x0, x1, x2 = cell_code * codes0[v], cell_code * codes1[v], cell_code * codes2[v]
            product_scores[v] += x0 * u0 + x1 * u1 + x2 * u2
            product_variances[v] += x0 * x0 * v0 + x1 * x1 * v1 + x2 * x2 * v2


@inline
def write_ranks(
    statistics: np.ndarray,
    ranking: Ranking,
    prefix: np.ndarray,
    offsets: tuple[np.ndarray, np.ndarray],
    start: int,
    ranks: np.ndarray,
) -> None:
    """Rank the variables from `start`. `offsets` are theirs, for the table and the product."""
    table_offset, product_offset = np.float32(0), ranking.product_offset
    for variable in prefix:
        table_offset += ranking.table_offsets[variable]
        product_offset += ranking.product_offsets[variable]
    for v in range(len(ranks)):
        ranks[v] = 0
    for row in range(1, len(statistics) * (ranking.product_weight > 0), 2):
        scores, variances = statistics[row][start:], statistics[row + 1][start:]
        for v in range(len(ranks)):
            ranks[v] += scores[v] * scores[v] / (variances[v] + ranking.precision)
    table, (table_offsets, product_offsets) = statistics[0][start:], offsets
    for v in range(len(ranks)):
        ranks[v] = max(
            ranking.table_weight * table[v] + table_offset + table_offsets[v],
            ranking.product_weight * ranks[v] + product_offset + product_offsets[v],
        )
