"""Scores a population of trees on the training data, in one kernel call."""

from typing import NamedTuple

import numpy as np

from gedt_lab.jit import inline, kernel, unsigned
from gedt_lab.scoring.bitsets import Bitsets
from gedt_lab.scoring.evidence import (
    SPLIT_PENALTY,
    Prior,
    compute_log_marginal,
    compute_tree_penalty,
)
from gedt_lab.trees import counting
from gedt_lab.trees.counting import NodeCounts, TokenLookup, count_samples
from gedt_lab.trees.parser import LEAF, SPLIT, FlatTree, allocate_flat_tree, parse_tree
from gedt_lab.trees.tokenizer import ZERO


class ScoringContext(NamedTuple):
    """The inputs of scoring that are the same for every tree."""

    bitsets: Bitsets
    token_lookup: TokenLookup
    weights: np.ndarray  # [class]
    prior: Prior
    max_levels: int


class TreeScores(NamedTuple):
    """Scores by tree. The fields from `evidence` on are empty unless requested."""

    size: np.ndarray  # the node count; 0 for an invalid tree
    variable_count: np.ndarray
    variable_use: np.ndarray  # [column]: the number of trees that test it
    confusion: np.ndarray  # [tree, true class, predicted class]
    evidence: np.ndarray
    correct: np.ndarray  # [tree, word]: the bitset of correctly classified samples
    counts: np.ndarray  # [tree, node, class]: the samples that reach the node
    tested: np.ndarray  # [tree, column]
    stopped: np.ndarray  # [tree, node, class]: the samples whose path ends at the node
    deciding: np.ndarray  # [tree, node, class]: the counts behind the node's probabilities


def score_trees(
    tokens: np.ndarray, first_token: np.ndarray, context: ScoringContext, extras: frozenset[str]
) -> TreeScores:
    """Parse and score a population.

    Parameters
    ----------
    tokens, first_token : ndarray
        Tree i is ``tokens[first_token[i] : first_token[i + 1]]``.
    context : ScoringContext
        The training data and the prior.
    extras : frozenset of str
        The optional outputs: "evidence", "correct", "counts" (which includes `tested`) and
        "ranking" (`stopped` and `deciding`).
    """
    bitsets, tree_count, class_count = context.bitsets, len(first_token) - 1, len(context.weights)
    max_length, column_count = int((first_token[1:] - first_token[:-1]).max()), len(bitsets.kind)
    node_shape = max_length // 2 + 1, class_count
    out = TreeScores(
        size=np.zeros(tree_count, np.int64),
        variable_count=np.zeros(tree_count, np.int64),
        variable_use=np.zeros(column_count, np.int64),
        confusion=np.zeros((tree_count, class_count, class_count), np.int64),
        evidence=np.zeros(tree_count * ("evidence" in extras)),
        correct=np.zeros((tree_count * ("correct" in extras), len(bitsets.all_samples)), np.uint64),
        counts=np.zeros((tree_count * ("counts" in extras), *node_shape), np.int32),
        tested=np.zeros((tree_count * ("counts" in extras), column_count), bool),
        stopped=np.zeros((tree_count * ("ranking" in extras), *node_shape), np.int32),
        deciding=np.zeros((tree_count * ("ranking" in extras), *node_shape), np.int32),
    )
    tree, last_tree_index = allocate_flat_tree(max_length), np.full(column_count, -1)
    node_counts = counting.allocate_node_counts(node_shape[0], bitsets)
    _score_population(tokens, first_token, context, tree, node_counts, last_tree_index, out)
    return out


@inline
def count_variables(
    tokens: np.ndarray,
    tree: FlatTree,
    context: ScoringContext,
    last_tree_index: np.ndarray,
    out: TreeScores,
    index: int,
) -> float:
    """Record the variables of the tree at `index`, and return its penalty if `out` has evidence.

    `last_tree_index[column]` is the last tree that tested the column.
    """
    penalty_sum, split_count, variable_count = 0.0, 0, 0
    for node in range(out.size[index]):
        is_split = tree.kind[node] == SPLIT
        for item in range(tree.postfix_start[node], tree.postfix_start[node + 1] + is_split):
            token = tokens[unsigned(tree.token_position[node] if is_split else tree.postfix[item])]
            if token >= ZERO:
                column = unsigned(context.token_lookup.column[unsigned(token)])
                penalty_sum += SPLIT_PENALTY if is_split else context.prior.split_penalty[column]
                split_count += 1
                is_new = last_tree_index[column] != index
                last_tree_index[column] = index
                variable_count += is_new
                out.variable_use[column] += is_new
                if len(out.tested):
                    out.tested[index, column] = True
    out.variable_count[index] = variable_count
    if not len(out.evidence):
        return 0.0
    return compute_tree_penalty(penalty_sum, split_count, variable_count, context.prior)


@inline
def _compute_gain(tree: FlatTree, size: int, node_counts: NodeCounts, prior: Prior) -> float:
    """Sum, over tests, the log Bayes factor of the branches against their pooled samples.

    Samples whose tested value is missing are in neither term, so missingness gains nothing.
    """
    gain = 0.0
    for node in range(size):
        if node:
            gain += compute_log_marginal(node_counts.counts[node], prior.log_rising)
        if tree.kind[node] != LEAF:
            gain -= compute_log_marginal(node_counts.child_counts[node], prior.log_rising)
    return gain


@inline
def _mark_correct(size: int, node_counts: NodeCounts, bitsets: Bitsets, out: np.ndarray) -> None:
    for node in range(size):  # in preorder, so a child overwrites its parent
        prediction = node_counts.prediction[node]
        for word in range(len(out)):
            out[word] &= ~node_counts.samples[node, word]
        for word in range(bitsets.class_start[prediction], bitsets.class_start[prediction + 1]):
            out[word] |= node_counts.samples[node, word]


@inline
def _fill_confusion(
    tree: FlatTree, size: int, context: ScoringContext, nodes: NodeCounts, out: np.ndarray
) -> None:
    """Count each sample under the class of the node where its path ends."""
    stopped_count = 0  # samples that end at a test, because they lack its variable
    for label in range(len(out)):
        stopped_count += nodes.counts[0, label]
        for node in range(size):
            count = nodes.counts[node, label] * (tree.kind[node] == LEAF)
            out[label, unsigned(max(nodes.leaf_class[node], 0))] += count
            stopped_count -= count
    if stopped_count:
        counting.assign_node_classes(tree, size, context.weights, nodes)
        for node in range(size):
            for label in range(len(out) * (tree.kind[node] != LEAF)):
                stopped = nodes.counts[node, label] - nodes.child_counts[node, label]
                out[label, nodes.prediction[node]] += stopped


@inline
def _copy_counts(size: int, nodes: NodeCounts, out: TreeScores, index: int) -> None:
    for node in range(size):
        deciding = nodes.child_counts if counting.has_child_samples(nodes, node) else nodes.counts
        for label in range(nodes.counts.shape[1]):
            count = nodes.counts[node, label]
            if len(out.counts):
                out.counts[index, node, label] = count
            if len(out.stopped):
                out.stopped[index, node, label] = count - nodes.child_counts[node, label]
                out.deciding[index, node, label] = deciding[node, label]


@kernel
def _score_population(
    tokens: np.ndarray,
    first_token: np.ndarray,
    context: ScoringContext,
    tree: FlatTree,
    node_counts: NodeCounts,
    last_tree_index: np.ndarray,
    out: TreeScores,
) -> None:
    bitsets, lookup = context.bitsets, context.token_lookup
    for index in range(len(out.size)):
        sentence = tokens[first_token[index] : first_token[index + 1]]
        size = parse_tree(sentence, tree, context.max_levels)
        if size < 0 or not count_samples(sentence, tree, size, bitsets, lookup, node_counts):
            continue
        out.size[index] = size
        _fill_confusion(tree, size, context, node_counts, out.confusion[index])
        penalty = count_variables(sentence, tree, context, last_tree_index, out, index)
        if len(out.evidence):
            out.evidence[index] = _compute_gain(tree, size, node_counts, context.prior) - penalty
        if len(out.counts) or len(out.stopped):
            _copy_counts(size, node_counts, out, index)
        if len(out.correct):
            counting.assign_node_classes(tree, size, context.weights, node_counts)
            _mark_correct(size, node_counts, bitsets, out.correct[index])
