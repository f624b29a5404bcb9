"""A tree that a search found, with its genome and its training statistics."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import xlogy

from gedt_lab import display
from gedt_lab.grammar import Grammar
from gedt_lab.trees.nodes import Columns
from gedt_lab.trees.prediction import TreeStructure
from gedt_lab.trees.sentence import build_root
from gedt_lab.trees.tree import Tree, build_counted_tree


@dataclass(frozen=True, eq=False, repr=False)
class TreeCandidate:
    """A tree on a search's front. It implements `gedt_lab.protocols.Candidate`."""

    grammar: Grammar
    genome: np.ndarray
    evidence: float  # the penalised log Bayes factor against a single leaf
    accuracy: float  # balanced accuracy on the training rows
    counts: np.ndarray  # [node, class], on the training rows
    classes: tuple[Any, ...]
    columns: Columns  # the tested columns
    balanced: bool

    @property
    def phenotype(self) -> Tree:
        return self.tree

    @property
    def training_score(self) -> float:
        return self.accuracy

    @cached_property
    def tree(self) -> Tree:
        root = build_root(self.grammar.derive(self.genome))
        return build_counted_tree(root, self.counts, self.classes, self.columns, self.balanced)

    @cached_property
    def importances(self) -> dict[str, float]:
        """Each variable's share of the gain in log likelihood, in descending order."""
        gains = [_compute_split_gain(self.counts[children]) for children in self.tree.children]
        return compute_importances(self.tree, gains)

    @property
    def variables(self) -> list[str]:
        """The variables, in descending order of importance."""
        return list(self.importances)

    def __repr__(self) -> str:
        return f"Candidate({self.variables}, evidence={self.evidence:.1f})"

    def _repr_html_(self) -> str:
        return display.render_candidate_page(self)


def compute_importances(tree: TreeStructure, gains: list[float]) -> dict[str, float]:
    """Divide each node's gain among the variables on its path, and normalise the totals.

    In a pure interaction the first test gains nothing, yet the second gains nothing without it.
    """
    totals = dict.fromkeys(tree.variables, 0.0)
    for index in (index for index, children in enumerate(tree.children) if children):
        names = {name for node in tree.path(index) for name in tree.nodes[node].variables}
        for name in names:
            totals[name] += max(gains[index], 1e-12) / len(names)
    total = sum(totals.values())
    return {name: totals[name] / total for name in sorted(totals, key=lambda name: -totals[name])}


def _compute_split_gain(counts: np.ndarray) -> float:
    """The log likelihood ratio of [branch, class] counts against the pooled counts."""
    separate, pooled = (
        xlogy(cells, cells / np.maximum(cells.sum(axis=1, keepdims=True), 1)).sum()
        for cells in (counts, counts.sum(axis=0, keepdims=True))
    )
    return float(separate - pooled)
