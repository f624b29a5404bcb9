"""Finds the fewest changes to a sample that give it a different prediction."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gedt_lab.errors import TreeError
from gedt_lab.trees.descriptions import format_value
from gedt_lab.trees.nodes import Columns, Node
from gedt_lab.trees.prediction import TreeStructure
from gedt_lab.trees.regions import FeatureSpace, Region

MAX_REGIONS = 5_000  # only tests that join dozens of comparisons with and/or approach it


class Counterfactual(NamedTuple):
    """A set of changes to a sample, with the prediction that results."""

    changes: dict[str, Any]  # the new value of each changed column
    node: int  # the node at which the changed sample stops
    prediction: Any
    text: str


def find_counterfactuals(
    tree: TreeStructure, values: dict[str, Any], predictions: Sequence[Any], is_target: np.ndarray
) -> list[Counterfactual]:
    """Find the counterfactuals that change the fewest columns, by iterative deepening.

    A missing value may be filled in, but no value is made missing. Results are ordered by the
    number of two-allele steps, and then by descending training support.

    Parameters
    ----------
    tree : TreeStructure
    values : dict
        The sample's aligned values.
    predictions, is_target : sequence
        For each node, its prediction and whether the changed sample may stop there.
    """
    search, results = NeighbourhoodSearch(tree.nodes, tree.columns, values), dict[str, Any]()
    while not results and search.increase_budget():
        for node, region in sorted(search.iter_terminals(tree, search.initial_region)):
            if is_target[node]:
                changes, text = search.describe_changes(region)
                results[text] = Counterfactual(changes, node, predictions[node], text)

    def get_sort_key(result: Counterfactual) -> tuple[int, int]:
        return search.count_double_steps(result.changes), -sum(tree.nodes[result.node].counts or ())

    return sorted(results.values(), key=get_sort_key)


def check_region_count(region_count: int) -> None:
    """Raise TreeError if a search holds over `MAX_REGIONS` regions."""
    if region_count > MAX_REGIONS:
        raise TreeError(f"Over {MAX_REGIONS:,} regions satisfy the tests: too many to search.")


class NeighbourhoodSearch:
    """The regions of feature space within a budget of changed columns from one sample."""

    def __init__(self, nodes: Iterable[Node], columns: Columns, values: dict) -> None:
        self.columns, self.values = columns, values
        self.budget, self._has_pruned = 0, True
        self.space = space = FeatureSpace(nodes, columns, self._prune_regions)
        self._sample_bits = {}
        for name, value in values.items():
            if columns[name].kind != "categorical" and columns[name].levels:  # it is two-valued
                space.values[name] = np.array(sorted(map(float, columns[name].levels)))
            known = space.values[name].tolist()
            if not pd.isna(value) and value not in known:
                known.append(value)
                space.values[name] = np.array(known, space.values[name].dtype)
            self._sample_bits[name] = 1 << (len(known) if pd.isna(value) else known.index(value))
        bits = self._sample_bits
        self.initial_region = tuple((space.get_missing_bit(name) - 1) | bits[name] for name in bits)

    def increase_budget(self) -> bool:
        """Allow one more changed column. Return False if the last budget excluded nothing."""
        self.budget, has_pruned, self._has_pruned = self.budget + 1, self._has_pruned, False
        return has_pruned

    def _list_changed_columns(self, region: Region) -> list[str]:
        pairs = zip(self._sample_bits.items(), region, strict=True)
        return [name for (name, sample_bit), bits in pairs if not bits & sample_bit]

    def _prune_regions(self, regions: list[Region]) -> list[Region]:
        distinct = dict.fromkeys(regions)
        kept = [r for r in distinct if len(self._list_changed_columns(r)) <= self.budget]
        self._has_pruned |= len(kept) < len(distinct)
        check_region_count(len(kept))
        return kept

    def iter_terminals(self, tree: TreeStructure, start: Region) -> Iterator[tuple[int, Region]]:
        """Yield each node at which part of `start` stops within the budget, with that part."""
        stack = [(0, [start])]
        while stack:
            index, regions = stack.pop()
            node = tree.nodes[index]
            for region in self.space.filter_missing(regions, node) if node.test else regions:
                yield index, region
            for branch, child in enumerate(tree.children[index]):
                if child_regions := self.space.filter_branch(regions, node, branch):
                    stack.append((child, child_regions))

    def describe_changes(self, region: Region) -> tuple[dict[str, Any], str]:
        """Return the smallest changes that move the sample into `region`, and their text."""
        changes = {
            n: self._find_nearest_value(n, region) for n in self._list_changed_columns(region)
        }
        return changes, " and ".join(self._format_change(*change) for change in changes.items())

    def count_double_steps(self, changes: dict[str, Any]) -> int:
        """Count the changes from one homozygote to the other."""
        snps = [name for name in changes if self.columns[name].kind == "snp"]
        return sum(abs(changes[name] - self.values[name]) == 2 for name in snps)

    def _find_nearest_value(self, name: str, region: Region) -> Any:
        bits, old = region[self.space.column_indices[name]], self.values[name]
        allowed = [v for bit, v in enumerate(self.space.values[name].tolist()) if bits >> bit & 1]
        is_unordered = isinstance(old, str) or pd.isna(old)
        return allowed[0] if is_unordered else min(allowed, key=lambda value: abs(value - old))

    def _format_change(self, name: str, value: Any) -> str:
        old, new = (format_value(self.columns[name], v) for v in (self.values[name], value))
        if self.columns[name].kind == "numeric" and not self.columns[name].levels:
            # Any value beyond the cut point is equivalent.
            cut = min(self.space.comparisons[name], key=lambda test: abs(test.number - value))
            new = ("", "just above ", "just below ")[int(np.sign(value - cut.number))] + cut.value
        return f"{name} from {old} to {new}"
