"""A regression tree that a search found, with its genome and its training statistics."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gedt_lab import display
from gedt_lab.grammar import Grammar
from gedt_lab.trees.candidate import compute_importances
from gedt_lab.trees.nodes import Columns
from gedt_lab.trees.regression_tree import RegressionTree


@dataclass(frozen=True, eq=False, repr=False)
class RegressionCandidate:
    """A regression tree on a search's front. It implements `gedt_lab.protocols.Candidate`."""

    grammar: Grammar
    genome: np.ndarray
    evidence: float  # the penalised log Bayes factor against a single leaf
    tree: RegressionTree
    columns: Columns  # the tested columns, in the order of the data

    @property
    def phenotype(self) -> RegressionTree:
        return self.tree

    @property
    def counts(self) -> np.ndarray:
        """The count of training samples that reach each node."""
        return self.tree.sum_subtrees(self.tree.summary.counts)

    @property
    def training_score(self) -> float:
        """R² on the training rows."""
        summary = self.tree.summary
        total = summary.compute_squared_error(summary.overall_mean)
        return 1 - summary.compute_squared_error(self.tree.values) / total if total else 0.0

    @cached_property
    def importances(self) -> dict[str, float]:
        """Each variable's share of the explained sum of squares, in descending order."""
        tree, counts = self.tree, self.counts
        gains = [
            counts[children] @ (tree.values[children] - value) ** 2
            for children, value in zip(tree.children, tree.values, strict=True)
        ]
        return compute_importances(tree, [gain / (sum(gains) or 1) for gain in gains])

    @property
    def variables(self) -> list[str]:
        """The variables, in descending order of importance."""
        return list(self.importances)

    def __repr__(self) -> str:
        return f"Candidate({self.variables}, evidence={self.evidence:.1f})"

    def _repr_html_(self) -> str:
        return display.render_candidate_page(self)
