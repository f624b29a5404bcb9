"""Sufficient statistics of a quantitative outcome at each node of a tree."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from gedt_lab.errors import DataError
from gedt_lab.trees.prediction import TreeStructure
from gedt_lab.trees.value_tree import NodeEstimates, compute_node_means

BIN_COUNT = 14
_TAIL_FRACTION = 0.005  # outcomes beyond these quantiles fall in the outer bins


class OutcomeSummary(NamedTuple):
    """The outcomes of the samples that stop at each node."""

    means: np.ndarray  # [node]; 0 without samples
    squares: np.ndarray  # [node]: the sum of squared deviations from that mean
    histograms: np.ndarray  # [node, bin]
    bounds: tuple[float, float]  # of the equally wide bins

    @property
    def counts(self) -> np.ndarray:
        """The count of samples that stop at each node."""
        return self.histograms.sum(axis=1)

    @property
    def overall_mean(self) -> float:
        """The mean outcome of all the samples."""
        return float(np.average(self.means, weights=self.counts))

    def compute_squared_error(self, predictions: np.ndarray | float) -> float:
        """Sum the squared errors of `predictions`, which are given by node."""
        return float(self.squares.sum() + self.counts @ (self.means - predictions) ** 2)

    def compute_predictions(self, tree: TreeStructure) -> np.ndarray:
        """Compute the mean that each node of `tree` predicts."""
        return compute_node_means(tree, (self.counts * self.means)[:, None], self.counts)[:, 0]

    def compute_estimates(self, tree: TreeStructure) -> NodeEstimates:
        """Compute each node's mean with Student's 95% interval, and its histogram."""
        degrees = np.where(self.counts > 1, self.counts - 1, np.nan)
        margins = stdtrit(degrees, 0.975) * np.sqrt(self.squares / degrees / (degrees + 1))
        means = np.where(self.counts, self.means, np.nan)
        histograms = tree.sum_subtrees(self.histograms)
        return NodeEstimates(self.counts, means, margins, histograms, self.bounds)


def summarise_outcome(
    terminal_nodes: np.ndarray, y: np.ndarray, node_count: int, bounds: tuple[float, float]
) -> OutcomeSummary:
    """Summarise `y` by the node at which each sample stops, with histograms between `bounds`."""
    if len(terminal_nodes) != len(y):
        raise DataError(f"X has {len(terminal_nodes):,} rows, but y has {len(y):,}.")
    bins = np.digitize(y, np.linspace(*bounds, BIN_COUNT + 1)[1:-1])
    cells = np.bincount(terminal_nodes * BIN_COUNT + bins, minlength=node_count * BIN_COUNT)
    histograms = cells.reshape(node_count, BIN_COUNT)
    means = np.bincount(terminal_nodes, y, node_count) / histograms.sum(axis=1).clip(1)
    squares = np.bincount(terminal_nodes, (y - means[terminal_nodes]) ** 2, node_count)
    return OutcomeSummary(means, squares, histograms, bounds)


def choose_histogram_bounds(y: np.ndarray) -> tuple[float, float]:
    """Choose a range for the histograms of `y` that a few outliers cannot stretch."""
    low, high = np.quantile(y, [_TAIL_FRACTION, 1 - _TAIL_FRACTION])
    return float(low), float(high)
