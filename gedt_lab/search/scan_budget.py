"""Decides how much of each order is scanned, and in how many slices."""

from math import ceil, comb

from gedt_lab.search.packed_data import MAX_CHANNELS

# Work is counted in cell-words: one cell of a prefix against 64 samples of one variable.
PAIR_BUDGET = 2e11  # under a minute on one core
HIGHER_BUDGET = 6e7  # for each order above pairs, or a hundredth of the pairs' work if that is more
TRIPLE_VARIABLE_COUNT, TRIPLE_SAMPLE_COUNT = 310, 6000  # up to both, all triples are tried
SLICE_WORK = 4e8  # done between two generations, unless that needs more than _MAX_SLICE_COUNT
_MAX_SLICE_COUNT = 100
_CELL_WORK = 12  # scoring a cell costs about as much as counting this many words


class ScanBudget:
    """The budgets of one training set, multiplied by `effort`."""

    def __init__(self, variable_count: int, sample_count: int, channel_count: int, effort: float):
        self._variable_count, self._effort = variable_count, effort
        self._is_small_study = sample_count <= TRIPLE_SAMPLE_COUNT * max(effort, 1)
        self._cell_work = (ceil(sample_count / 64) + _CELL_WORK) * min(channel_count, MAX_CHANNELS)

    def compute_set_work(self, order: int) -> int:
        """Compute the work for one set."""
        return 3 ** (order - 1) * self._cell_work

    def count_slices(self, order: int) -> int:
        """Count the generations that this order is spread over."""
        work = min(self._compute_exhaustive_work(order), self._compute_budget(order))
        return 1 if order == 1 else min(ceil(work / SLICE_WORK), _MAX_SLICE_COUNT)

    def count_prefixes(self, order: int) -> int | None:
        """Count the prefixes that the budget allows, or return None if it allows all."""
        budget = self._compute_budget(order)
        if self._compute_exhaustive_work(order) <= budget:
            return None
        return ceil(budget / (self._variable_count * self.compute_set_work(order)))

    def _compute_exhaustive_work(self, order: int) -> int:
        return comb(self._variable_count, order) * self.compute_set_work(order)

    def _compute_budget(self, order: int) -> float:
        if order == 2:
            return self._effort * PAIR_BUDGET
        triple_limit = self._effort * comb(TRIPLE_VARIABLE_COUNT, 3)
        if order == 3 and self._is_small_study and comb(self._variable_count, 3) <= triple_limit:
            return self._compute_exhaustive_work(3)
        pair_work = min(self._compute_exhaustive_work(2), PAIR_BUDGET)
        return self._effort * max(HIGHER_BUDGET, pair_work / 100)
