"""Alternates the scan of each order with forward selection among its leaders."""

from collections.abc import Sequence
from itertools import combinations, islice
from typing import Any

import numpy as np
import pandas as pd

from gedt_lab.association.cohort import AdjustmentConfig, Cohort, prepare_cohort
from gedt_lab.association.findings import ForwardSelection
from gedt_lab.association.null_model import NullModel
from gedt_lab.association.set_scorer import VariableSet
from gedt_lab.datasets.columns import describe_columns
from gedt_lab.scoring.targets import ClassTarget, RegressionTarget
from gedt_lab.search.packed_data import PackedData, pack_data
from gedt_lab.search.pair_screen import (
    PairShortlist,
    ShortlistPlan,
    active_shortlist,
    screen_pairs,
)
from gedt_lab.search.scan import OrderScan
from gedt_lab.search.scan_blocks import LEADER_COUNT, BlockPlan, PrefixPlan, build_ranking
from gedt_lab.search.scan_budget import ScanBudget

MAX_ORDER = 6
_MAX_RESCORED_CELLS = 4000  # of the leaders of one order; the scan's rank orders the rest
_MIN_RESCORED_COUNT = 20
_MAX_RESCANS = 2
_MAX_JOINED_TERMS = 6


class SetSearch:
    """The search for findings of every order, in slices that a guide runs between generations.

    Attributes
    ----------
    selection : ForwardSelection
    orders : range
    leaders : dict
        For each finished order, its best sets, conditional on the findings of lower orders.
    """

    def __init__(self, cohort: Cohort, max_order: int = MAX_ORDER, effort: float = 1.0) -> None:
        self.cohort, self.selection = cohort, ForwardSelection(cohort)
        counts, sample_count = cohort.variables.count_bins(), len(cohort.rows)
        channel_count = len(cohort.null_model.residuals)
        self._budget = ScanBudget(len(counts), sample_count, channel_count, effort)
        # Above pairs, stop where a table would have fewer than about three samples per cell.
        bin_count = max(2.0, np.count_nonzero(counts) / max(len(counts), 1))
        supported_order = max(2, int(np.log(sample_count / 3) / np.log(bin_count)))
        self.orders = range(1, min(max_order, MAX_ORDER, supported_order, len(counts)) + 1)
        self.leaders: dict[int, list[VariableSet]] = {}
        self._scans: dict[int, OrderScan] = {}
        self._coverage = dict.fromkeys(self.orders, 0.0)
        self._packed: tuple[NullModel, PackedData] | None = None
        shortlist = active_shortlist.get()
        self._shortlist = shortlist if shortlist and shortlist.is_valid_for(cohort) else None

    def count_slices(self, order: int) -> int:
        """Count the calls of `advance` that finish `order`."""
        return self._budget.count_slices(order)

    def get_coverage(self) -> dict[int, float]:
        """Return the fraction of all sets of each order that has been tried."""
        return dict(self._coverage)

    def list_model_sets(self, order: int) -> list[VariableSet]:
        """List the sets of a finished `order` that a single model might best be built on."""
        if not self.leaders[order]:
            return []
        findings = sorted(self.selection.list_independent(), key=lambda finding: -finding.evidence)
        terms = [finding.variables for finding in findings]
        covariates = list(zip(np.flatnonzero(self.cohort.is_covariate).tolist()))
        if not (terms or covariates):
            return [self._find_best_table(order)]
        if order > 1:
            evidence = self.selection.marginal_scorer.score_sets(
                np.array(covariates, int).reshape(-1, 1)
            )
            covariates = [covariates[index] for index in np.argsort(-evidence, kind="stable")[:3]]
        strongest = [*terms[:_MAX_JOINED_TERMS], *covariates]
        groups = (group for size in range(1, order + 1) for group in combinations(strongest, size))
        unions = [tuple(sorted({v for term in group for v in term})) for group in groups]
        ranks = {
            v: rank for rank, term in enumerate(strongest) for v in term if term not in covariates
        }
        unions = [union for union in dict.fromkeys(unions) if len(union) == order]
        unions.sort(key=lambda union: sum(ranks.get(variable, 0) for variable in union))
        leaders = self.leaders[order][:LEADER_COUNT]
        supersets = [s for s in leaders if set(strongest[0]) <= set(s)]
        candidates = [
            *terms,
            *unions[: _MAX_RESCORED_CELLS // 3**order + 1],
            *supersets[:3],
            *leaders[:3],
        ]
        return [variables for variables in dict.fromkeys(candidates) if len(variables) == order]

    def _find_best_table(self, order: int) -> VariableSet:
        """Find the leader with the best full table, the best guess where none has evidence."""
        scorer, leaders = self.selection.scorer, self.leaders[order][:_MIN_RESCORED_COUNT]
        if order != 2:
            return leaders[0]
        return leaders[
            scorer.compute_table_gains(scorer.tabulate_sets(np.array(leaders)), 2).argmax()
        ]

    def run(self, threads: int = 1) -> ForwardSelection:
        """Run every slice of every order."""
        for order in self.orders:
            for index in range(self.count_slices(order)):
                self.advance(order, index, threads)
        return self.selection

    def build_shortlist(self, threads: int) -> PairShortlist | None:
        """Screen all pairs, in place of `run`. Returns None if a screen does not apply."""
        cohort, set_work = self.cohort, self._budget.compute_set_work(2)
        if 2 not in self.orders or self._budget.count_prefixes(2) is not None:
            return None
        self.advance(1, 0, threads)
        scorer = self.selection.scorer
        is_ordinary = ~scorer.is_known & ~cohort.is_left_out
        if is_ordinary.mean() < 0.5:
            return None
        data = self._pack_data()
        pairs = screen_pairs(data, build_ranking(data, scorer, 2), is_ordinary, set_work, threads)
        return PairShortlist(pairs, cohort.variables.names, np.bincount(cohort.labels))

    def advance(self, order: int, index: int, threads: int) -> None:
        """Run slice `index` of `order`. All lower orders must be finished."""
        if order == 1:
            ranked = self.selection.select_variables(np.arange(len(self.cohort.is_genetic)))
            ranked = ranked[: max(self._budget.count_prefixes(2) or 0, LEADER_COUNT)]
            findings = [finding.variables for finding in self.selection.findings]
            self.leaders[1] = list(dict.fromkeys([*findings, *zip(ranked.tolist())]))
            self._coverage[1] = 1.0
            return
        if order not in self._scans:
            self._scans[order] = self._create_scan(order)
        scan = self._scans[order]
        scan.scan_slice(index, threads)
        self._coverage[order] = scan.compute_coverage()
        if index == self.count_slices(order) - 1:
            if self._select_leaders(order, threads):
                self.selection.select_variables(np.ravel(self.leaders[1][:LEADER_COUNT]))
            del self._scans[order]
            if order == self.orders[-1]:
                self._packed = None

    def _select_leaders(self, order: int, threads: int) -> int:
        """Select findings among the scan's leaders, and return their number."""
        count, leaders = 0, self._scans[order].best.sets
        for rescans_left in range(_MAX_RESCANS, -1, -1):
            rescored = leaders[: max(_MAX_RESCORED_CELLS // 3**order, _MIN_RESCORED_COUNT)]
            evidence = self.selection.scorer.score_sets(rescored)
            ranked = np.vstack(
                [rescored[np.argsort(-evidence, kind="stable")], leaders[len(rescored) :]]
            )
            self.leaders.setdefault(order, list(map(tuple, ranked.tolist())))
            added_count = self.selection.select_sets(rescored, evidence)
            count += added_count
            # The proxies of one finding can fill the list and hide the next finding.
            is_full = len(leaders) == LEADER_COUNT and (evidence > 0).mean() > 0.5
            if not (added_count and is_full and rescans_left):
                break
            leaders = self._rescan_order(order, threads)
        return count

    def _rescan_order(self, order: int, threads: int) -> np.ndarray:
        scan = self._create_scan(order)
        for index in range(self.count_slices(order)):
            scan.scan_slice(index, threads)
        return scan.best.sets

    def _pack_data(self) -> PackedData:
        """Pack the variables for the current null model, unless that has been done."""
        cohort, null_model = self.cohort, self.selection.scorer.null_model
        if self._packed is None or self._packed[0] is not null_model:
            self._packed = None  # release the previous copy first
            self._packed = null_model, pack_data(cohort.variables, null_model, cohort.labels)
        return self._packed[1]

    def _create_scan(self, order: int) -> OrderScan:
        scorer, data = self.selection.scorer, self._pack_data()
        ranking, count = build_ranking(data, scorer, order), self._budget.count_prefixes(order)
        plan: BlockPlan
        if order == 2 and count is None and self._shortlist:
            known = np.flatnonzero(scorer.is_known)
            plan = ShortlistPlan(data, ranking, self._shortlist.pairs, known)
        else:
            prefixes = None if count is None else self._choose_prefixes(order - 1, count)
            plan = PrefixPlan(data, ranking, order, prefixes, self._budget.compute_set_work(order))
        return OrderScan(plan, self.count_slices(order))

    def _choose_prefixes(self, size: int, count: int) -> list[VariableSet]:
        """Choose the terms of the null model, their unions with good variables, and the leaders."""
        terms = self.selection.scorer.terms
        chosen = [term for term in terms if len(term) == size]
        if size > 1:
            best_sets = [*terms, *self.leaders[2][:20], *self.leaders[1][:20]]
            variables = dict.fromkeys(variable for best in best_sets for variable in best)
            for base in self.leaders[size - 1][:1]:
                unions = [tuple(sorted((*base, v))) for v in variables if v not in base]
                chosen += unions[: count // 4]
        return list(dict.fromkeys([*chosen, *self.leaders[size][:count]]))[:count]


def select_within_sets(cohort: Cohort, sets: Sequence[VariableSet]) -> ForwardSelection:
    """Select findings among the subsets of `sets`, with the penalties of a search of all sets."""
    selection = ForwardSelection(cohort)
    if cohort.is_genetic.any():
        selection.select_variables(np.arange(len(cohort.is_genetic)))
    for order in (2, 3) if selection.is_adjusted else ():
        subsets = {part for s in sets for part in islice(combinations(s, order), LEADER_COUNT)}
        selection.select_sets(np.array(sorted(subsets), int).reshape(-1, order))
    return selection


def search_frame(
    X: pd.DataFrame,
    y: Any,
    classes: Sequence[Any] = (),
    config: AdjustmentConfig = AdjustmentConfig(),  # noqa: B008
    effort: float = 1.0,
) -> SetSearch:
    """Set up the search on every column of `X`. `classes` is empty for a quantitative trait."""
    target = (
        ClassTarget(y, classes[-1] if len(classes) == 2 else None)
        if len(classes)
        else RegressionTarget(y)
    )
    return SetSearch(prepare_cohort(X, describe_columns(X), target, config), effort=effort)
