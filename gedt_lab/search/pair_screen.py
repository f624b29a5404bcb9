"""A shortlist of pairs from part of a training set, which replaces the scan of all pairs.

Four of ten folds share two thirds of their training rows. One scan of those rows discards the pairs
that show no sign of an effect, and each fold ranks the rest on all its own training rows. No fold's
test rows are among the shared ones, so nothing leaks. With fewer shared rows, power falls.
"""

from contextvars import ContextVar
from functools import partial
from math import ceil, comb
from typing import NamedTuple

import numpy as np

from gedt_lab.association.cohort import Cohort
from gedt_lab.search.packed_data import PackedData
from gedt_lab.search.scan_blocks import BlockPlan, PrefixPlan, RankedSets, find_best_ranks
from gedt_lab.search.scan_kernel import rank_pairs, rank_sets
from gedt_lab.search.scan_statistics import Ranking
from gedt_lab.threads import map_in_threads

_MIN_SHARED_FRACTION = 0.55  # of each class's training samples
# The shares of all pairs that are kept. A table has more degrees of freedom than a product, so
# more noise outranks a true pair.
_TABLE_SHARE, _PRODUCT_SHARE = 0.012, 0.004
_MAX_PAIR_COUNT = 2**23  # both shares are lowered to keep about this many
_CALIBRATION_PREFIX_COUNT = 32
_BLOCK_SIZE = 2**16  # pairs


class PairShortlist(NamedTuple):
    """The pairs that passed a screen, and what they were screened on."""

    pairs: np.ndarray  # int32 [pair, 2], sorted by first variable
    names: list[str]
    class_sizes: np.ndarray

    def is_valid_for(self, cohort: Cohort) -> bool:
        """Whether the screen had the variables of `cohort`, and enough of each of its classes."""
        sizes = np.bincount(cohort.labels)
        if self.names != cohort.variables.names or len(sizes) != len(self.class_sizes):
            return False
        return bool((self.class_sizes >= _MIN_SHARED_FRACTION * sizes).all())


# Set around a fit whose training rows include all those that the shortlist was screened on.
active_shortlist: ContextVar[PairShortlist | None] = ContextVar("active_shortlist", default=None)


def screen_pairs(
    data: PackedData, ranking: Ranking, is_ordinary: np.ndarray, set_work: int, threads: int
) -> np.ndarray:
    """Scan all pairs, and return those whose table or product is among the best.

    The thresholds are quantiles over the variables flagged in `is_ordinary`.
    """
    plan = PrefixPlan(data, _calibrate_ranking(data, ranking, is_ordinary), 2, None, set_work)

    def screen_block(block: int) -> np.ndarray:
        return plan.scan_block(block, floor=0, max_count=np.inf).sets.astype(np.int32)

    pairs = np.concatenate(map_in_threads(screen_block, range(plan.block_count), threads))
    return pairs.take(np.argsort(pairs[:, 0], kind="stable"), axis=0)


def _calibrate_ranking(data: PackedData, ranking: Ranking, is_ordinary: np.ndarray) -> Ranking:
    """Shift the ranks of tables and of products, so that the kept share of each is above 0."""
    variables, tiles = np.flatnonzero(is_ordinary), range(len(data.tiles))
    prefixes = np.random.default_rng(0).choice(variables, (_CALIBRATION_PREFIX_COUNT, 1))
    data = data.extract_bitsets(prefixes)
    rank_sample = partial(rank_sets, prefixes=prefixes, first=0 * prefixes[:, 0], tiles=tiles)
    scale = min(1, _MAX_PAIR_COUNT / (_TABLE_SHARE + _PRODUCT_SHARE) / comb(len(is_ordinary), 2))
    tables = rank_sample(data, ranking._replace(product_offset=np.float32(-np.inf)))
    products = rank_sample(data, ranking._replace(table_offsets=ranking.table_offsets - np.inf))
    table_floor, product_floor = (
        np.quantile(ranks[:, variables], 1 - scale * share, method="lower")
        for ranks, share in ((tables, _TABLE_SHARE), (products, _PRODUCT_SHARE))
    )
    return ranking._replace(
        table_offsets=ranking.table_offsets - table_floor / 2,
        product_offset=ranking.product_offset - product_floor,
    )


class ShortlistPlan(BlockPlan):
    """The shortlisted `pairs`, and all pairs with a `known` variable, whose penalty is lower."""

    has_repeats = True

    def __init__(
        self, data: PackedData, ranking: Ranking, pairs: np.ndarray, known: np.ndarray
    ) -> None:
        super().__init__(data.extract_bitsets(np.arange(data.variable_count)), ranking, 2)
        self._pairs, self._known = pairs, known
        self.block_count = len(known) + ceil(len(pairs) / _BLOCK_SIZE)

    def compute_coverage(self, tried_count: int) -> float:
        """Return the fraction of the listed pairs that is done, since the screen tried all."""
        total = len(self._pairs) + len(self._known) * (self.data.variable_count - 1)
        return tried_count / total if total else 1.0

    def scan_block(self, block: int, floor: float) -> RankedSets:
        if block < len(self._known):
            others = np.delete(np.arange(self.data.variable_count), self._known[block])
            pairs = np.column_stack([np.full_like(others, self._known[block]), others])
        else:
            pairs = self._pairs[(block - len(self._known)) * _BLOCK_SIZE :][:_BLOCK_SIZE]
        ranks = rank_pairs(self.data, self.ranking, pairs)
        indices = find_best_ranks(ranks, floor)
        return RankedSets(np.sort(pairs[indices]), ranks[indices], len(pairs))
