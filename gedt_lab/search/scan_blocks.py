"""Divides the sets of one order into blocks, which can be ranked in any order and on any machine.

A pure interaction gives evolution no gradient, but with all except one of its variables fixed, one
pass over the rest finds the last. The fixed variables are a *prefix*. If the budget allows, every
prefix is tried; otherwise the prefixes are the best sets of the order below.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import chain, combinations
from math import ceil, comb, log
from typing import NamedTuple

import numpy as np

from gedt_lab.association.set_scorer import SHAPE_SHRINKAGE, SetScorer, VariableSet
from gedt_lab.search.packed_data import TILE_SIZE, PackedData
from gedt_lab.search.scan_budget import SLICE_WORK
from gedt_lab.search.scan_kernel import rank_sets
from gedt_lab.search.scan_statistics import Ranking
from gedt_lab.threads import check_cancelled

LEADER_COUNT = 400
_BLOCK_WORK = SLICE_WORK / 8
_PANEL_TILES = 16  # scanned for one sort of the samples
_MAX_MARGINAL_GAIN = 2.0


class RankedSets(NamedTuple):
    """The best of the sets that were tried."""

    sets: np.ndarray  # [set, variable], with the variables ascending
    ranks: np.ndarray
    tried_count: int = 0

    @classmethod
    def create_empty(cls, order: int) -> RankedSets:
        return cls(np.empty((0, order), np.int64), np.empty(0, np.float32))

    @property
    def floor(self) -> float:
        """The rank that a further set must exceed to be a leader, if `ranks` is descending."""
        return self.ranks[-1] if len(self.ranks) == LEADER_COUNT else -np.inf


class BlockPlan(ABC):
    """Numbered blocks of sets. A plan is immutable, so a cluster's workers can keep a copy."""

    block_count: int
    has_repeats: bool  # a set can be in several blocks

    def __init__(self, data: PackedData, ranking: Ranking, order: int) -> None:
        self.data, self.ranking, self.order = data, ranking, order

    @abstractmethod
    def scan_block(self, block: int, floor: float) -> RankedSets:
        """Find the leaders of one block whose rank is above `floor`, in any order."""

    @abstractmethod
    def compute_coverage(self, tried_count: int) -> float:
        """Convert a number of tried sets to a fraction of all sets."""

    def scan_blocks(self, blocks: range, floor: float) -> RankedSets:
        """Find the leaders of `blocks` whose rank is above `floor`."""
        best = RankedSets.create_empty(self.order)
        for block in blocks:
            check_cancelled()
            best = self.merge_results([best, self.scan_block(block, max(floor, best.floor))])
        return best

    def merge_results(self, results: Sequence[RankedSets]) -> RankedSets:
        """Keep the best distinct sets. Among equal ranks the earlier result wins."""
        sets = np.concatenate([result.sets for result in results])
        ranks = np.concatenate([result.ranks for result in results])
        best_first = np.argsort(-ranks, kind="stable")
        if self.has_repeats:
            keys = sets[best_first].view(f"V{sets.itemsize * sets.shape[1]}").ravel()
            best_first = best_first[np.sort(np.unique(keys, return_index=True)[1])]
        kept = best_first[:LEADER_COUNT]
        return RankedSets(sets[kept], ranks[kept], sum(result.tried_count for result in results))


class PrefixPlan(BlockPlan):
    """Each of `prefixes` with every other variable; every set if `prefixes` is None.

    A block is a range of prefixes against one panel of variables, and is computed from its index,
    so the blocks take no memory.
    """

    def __init__(
        self,
        data: PackedData,
        ranking: Ranking,
        order: int,
        prefixes: Sequence[VariableSet] | None,
        set_work: int,
    ) -> None:
        variable_count, self.has_repeats = data.variable_count, prefixes is not None
        width = min(_PANEL_TILES * TILE_SIZE, variable_count)
        stops = np.append(np.arange(width, variable_count, width), variable_count)
        if prefixes is None:  # ordered by last variable, so that a panel needs an initial range
            descending = combinations(range(variable_count - 2, -1, -1), order - 1)
            flat = np.fromiter(chain.from_iterable(descending), np.int64)
            self._prefixes = flat.reshape(-1, order - 1)[::-1, ::-1].copy()
            self._row_counts = np.searchsorted(self._prefixes[:, -1], stops - 1)
        else:
            self._prefixes = np.array(prefixes, np.int64).reshape(-1, order - 1)
            self._row_counts = np.full(len(stops), len(prefixes))
        super().__init__(data.extract_bitsets(self._prefixes), ranking, order)
        self._block_size = ceil(_BLOCK_WORK / (width * set_work))
        self._first_blocks = np.append(0, np.cumsum(-(-self._row_counts // self._block_size)))
        self.block_count = int(self._first_blocks[-1])

    def compute_coverage(self, tried_count: int) -> float:
        """Convert a number of tried sets to a fraction. Above pairs, it is an upper bound."""
        total, tried, prefix_count = (
            self.data.variable_count,
            float(tried_count),
            len(self._prefixes),
        )
        if self.order == 2 and self.has_repeats:  # a pair of two prefixes is tried twice
            tried *= (comb(total, 2) - comb(total - prefix_count, 2)) / (prefix_count * total)
        return min(1.0, tried / comb(total, self.order))

    def scan_block(self, block: int, floor: float, max_count: float = LEADER_COUNT) -> RankedSets:
        """Find the best `max_count` sets of one block whose rank is above `floor`."""
        panel = int(np.searchsorted(self._first_blocks, block, side="right")) - 1
        start = (block - self._first_blocks[panel]) * self._block_size
        prefixes = self._prefixes[start : min(start + self._block_size, self._row_counts[panel])]
        first = (prefixes[:, -1] + 1) * (not self.has_repeats)
        first_tile = max(panel * _PANEL_TILES, int(first[0]) // TILE_SIZE)
        tiles, origin = range(first_tile, (panel + 1) * _PANEL_TILES), first_tile * TILE_SIZE
        ranks = rank_sets(self.data, self.ranking, prefixes, first, tiles)
        width, ranks = ranks.shape[1], ranks.ravel()
        indices = find_best_ranks(ranks, floor, max_count)
        rows, columns = np.divmod(indices, width)
        sets = np.column_stack([prefixes[rows], columns + origin])
        tried_count = int((origin + width - first.clip(origin)).sum())
        return RankedSets(np.sort(sets) if self.has_repeats else sets, ranks[indices], tried_count)


def find_best_ranks(ranks: np.ndarray, floor: float, max_count: float = LEADER_COUNT) -> np.ndarray:
    """Find the indices of the greatest `max_count` ranks above `floor`, and of any that tie."""
    indices = np.flatnonzero(ranks > floor)
    if len(indices) <= max_count:
        return indices
    ranks, position = ranks[indices], -int(max_count)
    return indices[ranks >= np.partition(ranks, position)[position]]


def build_ranking(data: PackedData, scorer: SetScorer, order: int) -> Ranking:
    """Choose the constants so that a set's rank approximates `scorer`'s evidence."""
    null_model, is_known = scorer.null_model, scorer.is_known
    channel_count = data.weights.shape[1] // 2
    weight = (1 - 1 / channel_count if channel_count > 1 else 1) / 2
    precision = 1.6 * scorer.compute_prior_scale(order)
    if not null_model.is_quantitative:  # the second term bounds the skewed scores of sparse cells
        proportion = null_model.class_proportions.mean()
        precision = max(precision * proportion * (1 - proportion), 1.5 * abs(1 - 2 * proportion))
    known_bonus = log(max(len(is_known) / max(is_known.sum(), 1), 1))
    offsets = np.where(scorer.cohort.is_left_out, -np.inf, known_bonus * is_known)
    offsets = np.array([offsets, offsets], np.float32)
    pooled_cost = (
        weight * channel_count * np.log1p(null_model.weights.sum(axis=1).mean() / precision)
    )
    # Cap each variable's own gain, so that one variable cannot fill the list with its supersets.
    constants = np.float32(precision), np.float32(weight)
    plain = Ranking(*constants, np.float32(0), np.float32(-np.inf), *np.zeros_like(offsets))
    empty_prefix, first = np.empty((1, 0), np.int64), np.zeros(1, np.int64)
    [gains] = rank_sets(data, plain, empty_prefix, first, range(len(data.tiles)))
    offsets[0] -= (gains + pooled_cost - _MAX_MARGINAL_GAIN).clip(0)
    offsets[0] += (pooled_cost - scorer.compute_table_penalty(order)) / order
    product_offset = -np.inf
    if order == 2:
        product_offset = -SHAPE_SHRINKAGE / 2 * scorer.compute_shape_thresholds(2)[0]
    product_weight = np.float32(SHAPE_SHRINKAGE * weight * (order == 2))
    return Ranking(*constants, product_weight, np.float32(product_offset), *offsets)
