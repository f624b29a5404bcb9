"""Regions of feature space: the values that can reach a node, independently of any data.

A tree distinguishes only a few values of each column. A region holds a bit mask for each column,
with one bit for each such value and a last bit for a missing value.
"""

from collections.abc import Callable, Iterable
from decimal import Decimal

import numpy as np

from gedt_lab.datasets.columns import Column
from gedt_lab.trees.descriptions import get_branch_condition
from gedt_lab.trees.nodes import Columns, Comparison, Condition, Node, iter_atomic_tests

type Region = tuple[int, ...]
type Pruner = Callable[[list[Region]], list[Region]]  # bounds the length of a list of regions


class FeatureSpace:
    """The values that some nodes distinguish, and the filtering of regions by their tests."""

    def __init__(self, nodes: Iterable[Node], columns: Columns, prune: Pruner) -> None:
        self._prune = prune
        self.column_indices = {name: index for index, name in enumerate(columns)}
        self.comparisons: dict[str, list[Comparison]] = {name: [] for name in columns}
        for test in (test for node in nodes for test in iter_atomic_tests(node.test)):
            if isinstance(test, Comparison):
                self.comparisons[test.column].append(test)
        self.values = {n: _choose_representatives(columns[n], self.comparisons[n]) for n in columns}

    def get_missing_bit(self, name: str) -> int:
        """Return the bit that denotes a missing value in the column `name`."""
        return 1 << len(self.values[name])

    def filter_branch(self, regions: list[Region], node: Node, branch: int) -> list[Region]:
        """Return the parts of `regions` that take `branch` at `node`."""
        assert node.test is not None
        for name in node.variables:
            regions = self._mask_column(regions, name, self.get_missing_bit(name) - 1)
        return self._filter_test(regions, get_branch_condition(node.test, branch), True)

    def filter_missing(self, regions: list[Region], node: Node) -> list[Region]:
        """Return the parts of `regions` that stop at `node` because a tested value is missing."""
        parts = (self._mask_column(regions, n, self.get_missing_bit(n)) for n in node.variables)
        return [region for part in parts for region in part]

    def _filter_test(self, regions: list[Region], test: Condition, truth: bool) -> list[Region]:
        if isinstance(test, Comparison):
            bits = np.flatnonzero(test.evaluate(self.values) == truth).tolist()
            return self._mask_column(regions, test.column, sum(1 << bit for bit in bits))
        if test.op == "not":
            return self._filter_test(regions, test.parts[0], not truth)
        if (test.op == "and") == truth:  # every part must have this truth value
            for part in test.parts:
                regions = self._filter_test(regions, part, truth)
            return regions
        return self._prune([r for p in test.parts for r in self._filter_test(regions, p, truth)])

    def _mask_column(self, regions: list[Region], name: str, mask: int) -> list[Region]:
        i = self.column_indices[name]
        return self._prune([(*r[:i], r[i] & mask, *r[i + 1 :]) for r in regions if r[i] & mask])


def _choose_representatives(column: Column, tests: list[Comparison]) -> np.ndarray:
    """Choose a value from each equivalence class of values under `tests`."""
    if column.kind == "snp":
        return np.arange(3.0)
    if column.kind == "categorical":
        named = list(dict.fromkeys(test.value for test in tests))
        other = "anything but " + " or ".join(named)  # without data, any category is possible
        return np.array(column.levels or [*named, other], dtype=object)
    resolution = {
        t.number: 10.0 ** min(0, int(Decimal(t.value).as_tuple().exponent)) for t in tests
    }
    cuts = sorted(cut for cut in resolution if np.isfinite(cut))
    values = list(cuts) or [0.0]
    for lower, cut, upper in zip([-np.inf, *cuts], cuts, [*cuts[1:], np.inf], strict=False):
        below = max(cut - resolution[cut], lower / 2 + cut / 2)
        above = min(cut + resolution[cut], cut / 2 + upper / 2)
        values += [min(below, np.nextafter(cut, lower)), max(above, np.nextafter(cut, upper))]
    return np.unique(values)
