"""The structure of an additive model, and its predictions."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from gedt_lab.datasets.alignment import align_columns
from gedt_lab.datasets.frames import to_frame
from gedt_lab.datasets.outcome import ClassLabels
from gedt_lab.errors import DataError
from gedt_lab.trees.value_tree import ValueTree


class TreeSum:
    """A score that is a baseline plus the points from each of several trees.

    The score is the log odds of a case or, for a quantitative outcome, the prediction itself.

    Attributes
    ----------
    trees : tuple of ValueTree
        Each tree's points average to zero on the training samples.
    baseline : float
    classes : tuple
        The control and case labels; empty for a quantitative outcome.
    cutoff : float
        A score above it predicts a case. For a quantitative outcome, it is the baseline.
    decimals : int
        The decimal places of the baseline and of all points.
    """

    def __init__(
        self,
        trees: Sequence[ValueTree],
        baseline: float,
        classes: Sequence[Any],
        cutoff: float,
        decimals: int,
    ) -> None:
        self.trees, self.baseline, self.classes = tuple(trees), baseline, ClassLabels(classes)
        self.cutoff, self.decimals = cutoff, decimals
        self.columns = {name: column for tree in trees for name, column in tree.columns.items()}
        self.variables = list(self.columns)

    @cached_property
    def term_names(self) -> list[str]:
        """A name for each tree, such as ``age`` or ``rs1 × rs2``."""
        return [" × ".join(tree.variables) for tree in self.trees]

    @cached_property
    def shares(self) -> np.ndarray:
        """Each tree's share of the fit: the training variance of its points, normalised."""
        squares = np.array([tree.estimates.supports @ tree.values**2 for tree in self.trees])
        return (squares + 1e-300) / (squares + 1e-300).sum()

    @property
    def parameter_count(self) -> int:
        """The number of leaves in all trees; 1 for a model that has only its baseline."""
        return sum(tree.parameter_count for tree in self.trees) or 1

    def route(self, X: Any) -> np.ndarray:
        """Return the node at which each sample stops in each tree, of shape (samples, trees)."""
        row_count = 1 if isinstance(X, pd.Series | Mapping) else len(X := to_frame(X))
        values = align_columns(X, self.columns.values())
        nodes = [tree.route_aligned(values, row_count) for tree in self.trees]
        return np.array(nodes, np.int64).reshape(len(self.trees), row_count).T

    def compute_points(self, X: Any) -> np.ndarray:
        """Return each sample's points from each tree, of shape (samples, trees)."""
        nodes = self.route(X)
        points = np.empty(nodes.shape)
        for index, tree in enumerate(self.trees):
            points[:, index] = tree.values[nodes[:, index]]
        return points

    def sum_points(self, points: np.ndarray) -> np.ndarray:
        """Add the columns of `points` to the baseline, in the order that exported code does."""
        return sum(points.T, np.full(len(points), self.baseline))

    def compute_scores(self, X: Any) -> np.ndarray:
        """Compute each sample's score."""
        return self.sum_points(self.compute_points(X))

    def convert_scores(self, scores: np.ndarray) -> np.ndarray:
        """Convert scores to predictions."""
        return (
            np.array(self.classes)[(scores > self.cutoff).astype(int)] if self.classes else scores
        )

    def predict(self, X: Any) -> np.ndarray:
        """Predict classes, or values in the units of the outcome."""
        return self.convert_scores(self.compute_scores(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict [sample, (control, case)], calibrated to the training class frequencies."""
        if not self.classes:
            raise DataError("A model of a quantitative outcome has no class probabilities.")
        return expit(self.compute_scores(X)[:, None] * [-1, 1])

    def format_score(self, score: float, signed: bool = False) -> str:
        """Format a score or, if `signed`, a number of points."""
        return f"{score:{'+' * signed}z.{self.decimals}f}"
