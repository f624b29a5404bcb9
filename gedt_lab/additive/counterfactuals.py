"""Finds the fewest changes to a sample that take an additive score across a threshold.

Trees that share no column are independent. The search enumerates the changes within each group of
connected trees, and combines the groups by dynamic programming over the number of changes.
"""

from collections.abc import Sequence
from heapq import nlargest
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from gedt_lab.additive.tree_sum import TreeSum
from gedt_lab.trees.counterfactuals import NeighbourhoodSearch, check_region_count
from gedt_lab.trees.value_tree import ValueTree

MAX_RESULTS = 10


class ScoreCounterfactual(NamedTuple):
    """A set of changes to a sample, with the score and the prediction that result."""

    changes: dict[str, Any]  # the new value of each changed column
    score: float
    prediction: Any
    text: str


class _Move(NamedTuple):
    gain: float  # the change of score, in the direction of the threshold
    changes: dict[str, Any]
    text: str


type _Options = list[_Move]  # the moves that change one set of columns, in ascending order of gain


def find_score_counterfactuals(
    model: TreeSum, values: dict[str, Any], threshold: float
) -> list[ScoreCounterfactual]:
    """Find up to `MAX_RESULTS` sets of columns of the least size that can cross `threshold`.

    A missing value may be filled in, but no value is made missing. Within a set, each change is
    reduced for as long as the score still crosses.
    """
    score = model.compute_scores(values).item()
    direction = -1 if score > threshold else 1
    # Scores lie on a decimal grid, so a small tolerance settles equality with the threshold.
    required_gain = direction * (threshold - score + 10.0**-model.decimals / 1000)
    groups = [_TreeGroup(trees, values, direction) for trees in _group_trees(model)]
    for change_count in range(1, len(values) + 1):
        plans = _combine_groups([group.list_options() for group in groups], change_count)
        if plans := [plan for plan in plans if _sum_best_gains(plan) >= required_gain]:
            return [_apply_moves(model, values, _reduce_plan(p, required_gain)) for p in plans]
    return []


def _group_trees(model: TreeSum) -> list[list[ValueTree]]:
    connected = DisjointSet(model.variables)
    for tree in model.trees:
        for name in tree.variables:
            connected.merge(tree.variables[0], name)
    return [[t for t in model.trees if t.variables[0] in names] for names in connected.subsets()]


class _TreeGroup:
    """Trees that are connected by shared columns."""

    def __init__(self, trees: Sequence[ValueTree], values: dict[str, Any], direction: int) -> None:
        columns = {name: column for tree in trees for name, column in tree.columns.items()}
        nodes = [node for tree in trees for node in tree.nodes]
        self._trees, self._direction = trees, direction
        self._search = NeighbourhoodSearch(nodes, columns, {name: values[name] for name in columns})
        self._points = sum(tree.predict(values).item() for tree in trees)
        self._options: dict[frozenset[str], _Options] = {}

    def list_options(self) -> list[_Options]:
        """Allow one more changed column than the last call did, and list the useful moves."""
        search = self._search
        if search.increase_budget():
            totals = {search.initial_region: -self._points}
            for tree in self._trees:
                totals = {
                    part: total + tree.values[node]
                    for region, total in totals.items()
                    for node, part in search.iter_terminals(tree, region)
                }
                check_region_count(len(totals))
            gains = {region: self._direction * total for region, total in totals.items()}
            self._options = {}
            for region in sorted((r for r in gains if gains[r] > 0), key=gains.__getitem__):
                move = _Move(gains[region], *search.describe_changes(region))
                self._options.setdefault(frozenset(move.changes), []).append(move)
        return [options for names, options in self._options.items() if names]


def _sum_best_gains(plan: list[_Options]) -> float:
    return sum(options[-1].gain for options in plan)


def _combine_groups(groups: list[list[_Options]], change_count: int) -> list[list[_Options]]:
    """List the plans of greatest gain that change exactly `change_count` columns."""
    best: list[list[list[_Options]]] = [[[]], *([] for _ in range(change_count))]
    for group in groups:
        extended = [list(plans) for plans in best]
        for options in group:
            size = len(options[0].changes)
            for count in range(size, change_count + 1):
                extended[count] += [[*plan, options] for plan in best[count - size]]
        best = [nlargest(MAX_RESULTS, plans, key=_sum_best_gains) for plans in extended]
    return best[change_count]


def _reduce_plan(plan: list[_Options], required_gain: float) -> list[_Move]:
    """Choose from each set of options, in turn, the smallest move that still suffices."""
    moves, slack = [], _sum_best_gains(plan) - required_gain
    for options in plan:
        moves.append(next(move for move in options if options[-1].gain - move.gain <= slack))
        slack -= options[-1].gain - moves[-1].gain
    return moves


def _apply_moves(model: TreeSum, values: dict[str, Any], moves: list[_Move]) -> ScoreCounterfactual:
    changes = {name: value for move in moves for name, value in move.changes.items()}
    scores: np.ndarray = model.compute_scores(values | changes)
    text = " and ".join(move.text for move in moves)
    return ScoreCounterfactual(changes, scores.item(), model.convert_scores(scores).item(), text)
