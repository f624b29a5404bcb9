"""Scores a population of regression trees on the training data, in one kernel call.

A leaf predicts the mean of its samples. Evidence gives each cell's mean a normal prior, which is
integrated out, and estimates the noise variance from the residuals.
"""

from typing import Any, NamedTuple

import numpy as np

from gedt_lab.jit import inline, kernel
from gedt_lab.scoring.bitsets import find_lowest_bit
from gedt_lab.trees.counting import NodeCounts, allocate_node_counts, count_samples
from gedt_lab.trees.fitness import ScoringContext, count_variables
from gedt_lab.trees.parser import LEAF, FlatTree, allocate_flat_tree, parse_tokens

PRIOR_PRECISION = 1.6  # of a cell's mean, in units of the noise precision
MIN_RESIDUAL_FRACTION = 1e-4  # of the outcome's variance


class RegressionScores(NamedTuple):
    """Scores by tree."""

    size: np.ndarray  # the node count; 0 for an invalid tree
    variable_count: np.ndarray
    variable_use: np.ndarray  # [column]: the number of trees that test it
    tested: np.ndarray  # always empty; `count_variables` requires the field
    r2: np.ndarray
    evidence: np.ndarray
    predictions: np.ndarray  # [tree, bit]; empty unless requested


class _NodeSums(NamedTuple):
    """The outcomes of the samples that reach each node of one tree."""

    reached: np.ndarray  # [node, (sum, count)]
    passed: np.ndarray  # [node, (sum, count)]: of the samples that continue to a child
    means: np.ndarray  # [node]: the prediction
    last_tree_index: np.ndarray  # [column]: the last tree that tested it


def score_regression_trees(
    tokens: np.ndarray,
    first_token: np.ndarray,
    context: ScoringContext,
    outcome: np.ndarray,
    with_predictions: bool = False,
) -> RegressionScores:
    """Parse and score the trees ``tokens[first_token[i] : first_token[i + 1]]``.

    `outcome` is indexed by bit, and has a mean of 0 and a variance of 1 over the samples.
    """
    tree_count, column_count = len(first_token) - 1, len(context.bitsets.kind)
    max_length = int(np.diff(first_token).max())
    node_count = max_length // 2 + 1
    out = RegressionScores(
        size=np.zeros(tree_count, np.int64),
        variable_count=np.zeros(tree_count, np.int64),
        variable_use=np.zeros(column_count, np.int64),
        tested=np.zeros((0, column_count), bool),
        r2=np.zeros(tree_count),
        evidence=np.zeros(tree_count),
        predictions=np.zeros((tree_count * with_predictions, len(outcome)), np.float32),
    )
    reached, passed = np.empty((2, node_count, 2))
    sums = _NodeSums(reached, passed, np.empty(node_count), np.full(column_count, -1))
    tree, nodes = allocate_flat_tree(max_length), allocate_node_counts(node_count, context.bitsets)
    _score_population(tokens, first_token, context, outcome, tree, nodes, sums, out)
    return out


@inline
def _sum_selected(samples: np.ndarray, values: np.ndarray) -> float:
    total = 0.0
    for index in range(len(samples)):
        word = samples[index]
        while word:
            total += values[np.uint64(64 * index + find_lowest_bit(word))]
            word &= word - np.uint64(1)
    return total


@inline
def _sum_nodes(
    tree: FlatTree, size: int, nodes: NodeCounts, outcome: np.ndarray, out: _NodeSums
) -> None:
    """Fill `out.reached` and `out.passed`, from the leaves up."""
    out.passed[:size] = 0
    for node in range(size - 1, -1, -1):
        count = 0
        for stratum in range(nodes.counts.shape[1]):
            count += nodes.counts[node, stratum]
        is_complete = count == out.passed[node, 1]  # no sample stops here
        total = out.passed[node, 0] if is_complete else _sum_selected(nodes.samples[node], outcome)
        out.reached[node, 0], out.reached[node, 1] = total, count
        if node:
            out.passed[tree.parent[node], 0] += total
            out.passed[tree.parent[node], 1] += count


@inline
def _compute_r2(tree: FlatTree, size: int, sums: _NodeSums) -> float:
    """Fill `sums.means`, as `compute_node_means` does, and return the training R²."""
    explained = 0.0
    for node in range(size):
        source = sums.passed if sums.passed[node, 1] else sums.reached
        is_empty = source[node, 1] == 0
        mean = sums.means[tree.parent[node]] if is_empty else source[node, 0] / source[node, 1]
        total = sums.reached[node, 0] - sums.passed[node, 0]
        explained += mean * (2 * total - mean * (sums.reached[node, 1] - sums.passed[node, 1]))
        sums.means[node] = mean
    return explained / sums.reached[0, 1]


@inline
def _compute_gain(tree: FlatTree, size: int, sums: _NodeSums) -> float:
    """Compute the log Bayes factor of each test's branches against their pooled samples."""
    explained = complexity = 0.0
    for node in range(size):
        if node:
            explained += sums.reached[node, 0] ** 2 / (sums.reached[node, 1] + PRIOR_PRECISION)
            complexity += np.log1p(sums.reached[node, 1] / PRIOR_PRECISION)
        if tree.kind[node] != LEAF:
            explained -= sums.passed[node, 0] ** 2 / (sums.passed[node, 1] + PRIOR_PRECISION)
            complexity -= np.log1p(sums.passed[node, 1] / PRIOR_PRECISION)
    count = sums.reached[0, 1]
    residual_fraction = max(1 - explained / count, MIN_RESIDUAL_FRACTION)
    return -((count - 1) * np.log(residual_fraction) + complexity) / 2


@inline
def _write_predictions(size: int, nodes: NodeCounts, means: np.ndarray, out: np.ndarray) -> None:
    for node in range(size):  # in preorder, so a child overwrites its parent
        for index in range(nodes.samples.shape[1]):
            word = nodes.samples[node, index]
            while word:
                out[64 * index + find_lowest_bit(word)] = means[node]
                word &= word - np.uint64(1)


@kernel
def _score_population(
    tokens: np.ndarray,
    first_token: np.ndarray,
    context: ScoringContext,
    outcome: np.ndarray,
    tree: FlatTree,
    nodes: NodeCounts,
    sums: _NodeSums,
    out: Any,  # RegressionScores
) -> None:
    bitsets, lookup = context.bitsets, context.token_lookup
    for index in range(len(out.size)):
        sentence = tokens[first_token[index] : first_token[index + 1]]
        size = parse_tokens(sentence, tree, context.max_levels)
        if size < 0 or not count_samples(sentence, tree, size, bitsets, lookup, nodes):
            continue
        out.size[index] = size
        _sum_nodes(tree, size, nodes, outcome, sums)
        out.r2[index] = _compute_r2(tree, size, sums)
        penalty = count_variables(sentence, tree, context, sums.last_tree_index, out, index)
        out.evidence[index] = _compute_gain(tree, size, sums) - penalty
        if len(out.predictions):
            _write_predictions(size, nodes, sums.means, out.predictions[index])
