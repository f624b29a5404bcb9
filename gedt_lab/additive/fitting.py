"""Fits the points of all trees jointly, by a ridge regression with empirical Bayes penalties.

A tree's points are a combination of basis functions: a linear trend in each ordered variable, the
product of two, and an offset for each node. Each trend, and each depth of offsets, has a normal
prior whose variance maximises the marginal likelihood (MacKay's fixed-point update). A tree whose
effect is nearly linear therefore spends about one degree of freedom, however many leaves it has.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse import csr_array
from scipy.special import expit, logit

from gedt_lab.jit import kernel
from gedt_lab.trees.nodes import ColumnValues
from gedt_lab.trees.prediction import TreeStructure
from gedt_lab.trees.value_tree import compute_node_means

_MAX_NEWTON_STEPS, _PRIOR_UPDATES = 25, 4  # the priors are updated so many times in each step
_TOLERANCE = 1e-3  # on the change of any sample's score
_MAX_STEP = 2.0  # in root mean square log odds; it keeps Newton's method from overshooting
_PRECISION_BOUNDS = 0.1, 1e5
_MIN_NOISE_VARIANCE = 1e-8


class RoutedTree(NamedTuple):
    """A tree with the training samples routed through it."""

    tree: TreeStructure
    terminal_nodes: np.ndarray  # [sample]
    basis: np.ndarray  # [node, function], with a mean of zero over the samples
    groups: np.ndarray  # [function]: functions with equal numbers share a prior variance


class JointFit(NamedTuple):
    """The result of `fit_points`."""

    baseline: float
    points: list[np.ndarray]  # for each tree, by node
    errors: list[np.ndarray]  # their posterior standard deviations
    scores: np.ndarray  # [sample]


def route_training_samples(tree: TreeStructure, values: ColumnValues, row_count: int) -> RoutedTree:
    """Route the aligned `values` through `tree`, and build the basis of its points."""
    nodes, node_count = tree.route_aligned(values, row_count), len(tree.nodes)
    is_leaf = np.isin(np.arange(node_count), tree.leaves)
    counts = np.bincount(nodes, minlength=node_count) * is_leaf
    trends = [standardise_trend(values[n]) for n in tree.variables if values[n].dtype != object]
    if len(trends) == 2:
        trends.append(trends[0] * trends[1])
    trend_sums = [np.bincount(nodes, trend, node_count) * is_leaf for trend in trends]
    ancestors = tree.sum_subtrees(np.eye(node_count))[1:]  # [node but the root, descendant]
    basis = compute_node_means(tree, np.vstack([*trend_sums, ancestors * counts]).T, counts)
    depths = [len(trends) + len(tree.path(node)) - 2 for node in range(1, node_count)]
    return RoutedTree(tree, nodes, basis - basis[0], np.array([*range(len(trends)), *depths], int))


def standardise_trend(values: np.ndarray) -> np.ndarray:
    """Standardise `values`, with 0 for a missing one."""
    scaled = np.nan_to_num((values - np.nanmean(values)) / (np.nanstd(values) or 1))
    return scaled.clip(-4, 4)  # limits the leverage of outliers


def compute_working_residuals(
    outcome: np.ndarray, scores: np.ndarray, is_binary: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Compute each sample's gradient and curvature of the log likelihood at `scores`."""
    if is_binary:
        risks = expit(scores)
        return outcome - risks, (risks * (1 - risks)).clip(1e-6)
    variance = max(float(np.mean((outcome - scores) ** 2)), _MIN_NOISE_VARIANCE)
    return (outcome - scores) / variance, np.full(len(outcome), 1 / variance)


def fit_points(trees: Sequence[RoutedTree], outcome: np.ndarray, is_binary: bool) -> JointFit:
    """Fit a baseline and the points of `trees` to a 0/1 or a standardised `outcome`."""
    # The intercept is a tree with one node, and a flat prior.
    basis = block_diag(1.0, *(tree.basis for tree in trees))
    first_nodes = np.cumsum([1, *(len(tree.basis) for tree in trees)])
    nodes = np.column_stack([np.zeros(len(outcome), int), *(t.terminal_nodes for t in trees)])
    nodes[:, 1:] += first_nodes[:-1]
    row_starts = np.arange(len(outcome) + 1) * nodes.shape[1]
    design = csr_array((np.ones(nodes.size), nodes.ravel(), row_starts), (len(nodes), len(basis)))
    groups = np.zeros(1, int)
    for tree in trees:
        groups = np.append(groups, groups.max() + 1 + tree.groups)
    coefficients, precisions = np.zeros(len(groups)), np.where(groups, 4.0, 1e-9)
    coefficients[0] = logit(outcome.mean()) if is_binary else outcome.mean()
    for _ in range(_MAX_NEWTON_STEPS):
        scores = design @ (basis @ coefficients)
        residuals, weights = compute_working_residuals(outcome, scores, is_binary)
        _sum_node_pairs(nodes, weights, pair_weights := np.zeros((len(basis), len(basis))))
        hessian = basis.T @ (pair_weights + np.tril(pair_weights, -1).T) @ basis
        target = hessian @ coefficients + basis.T @ (design.T @ residuals)
        for _ in range(_PRIOR_UPDATES):
            covariance = np.linalg.inv(hessian + np.diag(precisions))
            solution = covariance @ target
            precisions = _update_precisions(precisions, solution, covariance, groups)
        changes = design @ (basis @ (solution - coefficients))
        coefficients += (solution - coefficients) / max(1, np.sqrt(np.mean(changes**2)) / _MAX_STEP)
        if abs(changes).max() < _TOLERANCE:
            break
    values, errors = basis @ coefficients, np.sqrt(np.vecdot(basis @ covariance, basis).clip(0))
    points, errors = (np.split(by_node, first_nodes)[1:-1] for by_node in (values, errors))
    return JointFit(float(values[0]), points, errors, design @ values)


@kernel
def _sum_node_pairs(nodes: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """Add each sample's weight to each pair of its ascending `nodes`, in the lower triangle."""
    for sample in range(len(nodes)):
        own, weight = nodes[sample], weights[sample]
        for first in range(len(own)):
            row = out[own[first]]
            for second in range(first + 1):
                row[np.uint64(own[second])] += weight


def _update_precisions(
    precisions: np.ndarray, solution: np.ndarray, covariance: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """Set each group's precision to its effective degrees of freedom over its sum of squares."""
    degrees = np.bincount(groups, 1 - precisions * covariance.diagonal())
    updated = (degrees / np.bincount(groups, solution**2).clip(1e-30)).clip(*_PRECISION_BOUNDS)
    return np.where(groups, updated[groups], precisions)
