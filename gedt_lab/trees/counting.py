"""Routes all training samples through a parsed tree as bitsets, and counts them at each node."""

from typing import NamedTuple

import numpy as np

from gedt_lab.jit import inline, kernel, popcount, to_int64, unsigned
from gedt_lab.scoring.bitsets import CATEGORICAL, SNP, Bitsets
from gedt_lab.scoring.targets import TIE_TOLERANCE
from gedt_lab.trees.parser import CONDITION, LEAF, MAX_LEVELS, SPLIT, FlatTree
from gedt_lab.trees.tokenizer import AND, EQ, GE, GT, LE, LT, NE, NOT, OR

UNSET, MIXED = -1, -2


class TokenLookup(NamedTuple):
    """Each token's meaning in one data set; -1 or NaN where it has no such meaning."""

    column: np.ndarray
    label: np.ndarray  # a class index
    number: np.ndarray
    category: np.ndarray


class NodeCounts(NamedTuple):
    """The training samples at each node of one tree."""

    samples: np.ndarray  # [node, word]: the bitset of samples that reach the node
    counts: np.ndarray  # [node, class]: how many reach it
    child_counts: np.ndarray  # [node, class]: how many continue to a child
    prediction: np.ndarray  # [node]: its class index
    leaf_class: np.ndarray  # [node]: the class of every leaf below it, or MIXED
    branch_masks: np.ndarray  # [branch, word]: a two-way test's true, false and empty branches
    operand_stack: np.ndarray  # [stack index, word]: for and, or, not


def allocate_node_counts(node_count: int, bitsets: Bitsets) -> NodeCounts:
    """Allocate the buffers to count any tree of up to `node_count` nodes."""
    word_count, class_count = len(bitsets.all_samples), len(bitsets.class_start) - 1
    node_count += 1  # The last row stands for the third child, which a two-way test lacks.
    counts, child_counts = np.empty((2, node_count, class_count), np.int64)
    prediction, leaf_class = np.empty((2, node_count), np.int64)
    samples = np.empty((node_count, word_count), np.uint64)
    masks = np.zeros((3, word_count), np.uint64)
    stack = np.empty((min(node_count, MAX_LEVELS + 1), word_count), np.uint64)
    samples[0] = bitsets.all_samples  # The root is the same in every tree.
    counts[0] = bitsets.class_sizes
    return NodeCounts(samples, counts, child_counts, prediction, leaf_class, masks, stack)


@kernel
def evaluate_comparison(
    bitsets: Bitsets, column: int, op: int, value: float, out: np.ndarray, observed: np.ndarray
) -> None:
    """Set `out` to the samples that satisfy the comparison; clear missing ones in `observed`."""
    if_less, if_equal, if_greater = op in (LT, LE, NE), op in (EQ, LE, GE), op in (GT, GE, NE)
    row, empty = bitsets.row[column], np.uint64(0)
    for word in range(len(out)):
        less = equal = greater = empty
        if bitsets.kind[column] == SNP:
            for genotype in range(3):
                carriers = bitsets.genotypes[row, genotype, word]
                less |= carriers if genotype < value else empty
                equal |= carriers if genotype == value else empty
                greater |= carriers if genotype > value else empty
        else:
            values = bitsets.values[row, 64 * word : 64 * word + 64]
            for bit in range(64):
                less |= np.uint64(values[bit] < value) << np.uint64(bit)
                equal |= np.uint64(values[bit] == value) << np.uint64(bit)
                greater |= np.uint64(values[bit] > value) << np.uint64(bit)
        out[word] = (less if if_less else empty) | (equal if if_equal else empty)
        out[word] |= greater if if_greater else empty
        observed[word] &= less | equal | greater


@inline
def _evaluate_condition(
    tokens: np.ndarray,
    tree: FlatTree,
    node: int,
    bitsets: Bitsets,
    lookup: TokenLookup,
    out: NodeCounts,
) -> bool:
    """Fill the branch masks of a two-way test. Return False if it is invalid for the data."""
    masks, stack, top = out.branch_masks, out.operand_stack, 0
    observed = masks[1]  # samples with every tested value; overwritten by the false mask
    for word in range(len(observed)):
        observed[word] = bitsets.all_samples[word]
    for position in tree.postfix[tree.postfix_start[node] : tree.postfix_start[node + 1]]:
        token = tokens[position]
        if token == NOT:
            for word in range(len(observed)):
                stack[top - 1, word] = ~stack[top - 1, word]
        elif token in (AND, OR):
            top -= 1
            for word in range(len(observed)):
                left, right = stack[top - 1, word], stack[top, word]
                stack[top - 1, word] = left & right if token == AND else left | right
        else:
            column, op = lookup.column[token], to_int64(tokens[position + 1])
            is_categorical = column >= 0 and bitsets.kind[column] == CATEGORICAL
            value = (lookup.category if is_categorical else lookup.number)[tokens[position + 2]]
            if column < 0 or np.isnan(value) or (is_categorical and op > NE):
                return False
            evaluate_comparison(bitsets, column, op, value, stack[top], observed)
            top += 1
    for word in range(len(observed)):
        masks[0, word] = observed[word] & stack[0, word]
        masks[1, word] = observed[word] & ~stack[0, word]
    return True


@inline
def _partition_samples(
    node: int, children: tuple[int, ...], masks: np.ndarray, bitsets: Bitsets, out: NodeCounts
) -> None:
    """Divide the samples of `node` among its three `children` by their `masks`, and count them."""
    samples, class_start, (first, second, third) = out.samples, bitsets.class_start, children
    for label in range(len(class_start) - 1):
        first_count = second_count = third_count = 0
        for word in range(unsigned(class_start[label]), unsigned(class_start[label + 1])):
            bits = samples[node, word]
            samples[first, word] = first_bits = bits & masks[0, word]
            samples[second, word] = second_bits = bits & masks[1, word]
            samples[third, word] = third_bits = bits & masks[2, word]
            first_count += popcount(first_bits)
            second_count += popcount(second_bits)
            third_count += popcount(third_bits)
        out.child_counts[node, label] = first_count + second_count + third_count
        for child, count in ((first, first_count), (second, second_count), (third, third_count)):
            out.counts[child, label], out.child_counts[child, label] = count, 0


@inline
def count_samples(
    tokens: np.ndarray,
    tree: FlatTree,
    node_count: int,
    bitsets: Bitsets,
    lookup: TokenLookup,
    out: NodeCounts,
) -> bool:
    """Fill `out.samples` and the counts. Return False if the tree is invalid for the data."""
    out.child_counts[0] = 0
    for node in range(node_count):
        token, kind = unsigned(tokens[unsigned(tree.token_position[node])]), tree.kind[node]
        if kind == LEAF:
            out.leaf_class[node] = lookup.label[token]
            if lookup.label[token] < 0:
                return False
            continue
        out.leaf_class[node], column = UNSET, lookup.column[token]
        if kind == SPLIT and column >= 0 and bitsets.kind[column] == SNP:
            masks, third = bitsets.genotypes[bitsets.row[column]], tree.children[node, 2]
        elif kind == CONDITION and _evaluate_condition(tokens, tree, node, bitsets, lookup, out):
            masks, third = out.branch_masks, len(out.counts) - 1
        else:
            return False
        children = unsigned(node + 1), unsigned(tree.children[node, 1]), unsigned(third)
        _partition_samples(unsigned(node), children, masks, bitsets, out)
    return True


@inline
def has_child_samples(out: NodeCounts, node: int) -> bool:
    """Whether a node's class comes from `child_counts`; see `get_non_missing_counts`."""
    total = 0
    for label in range(out.child_counts.shape[1]):
        total += out.child_counts[node, label]
    return total > 0


@inline
def _find_majority_class(counts: np.ndarray, weights: np.ndarray) -> int:
    """The kernel form of `scoring.targets.find_majority_class`."""
    best = 0
    for label in range(1, len(counts)):
        weight, best_weight = counts[label] * weights[label], counts[best] * weights[best]
        wins_tie = weight >= best_weight * TIE_TOLERANCE and counts[label] > counts[best]
        if weight * TIE_TOLERANCE > best_weight or wins_tie:
            best = label
    return best


@inline
def assign_node_classes(tree: FlatTree, size: int, weights: np.ndarray, out: NodeCounts) -> None:
    """Fill `out.prediction`, as `attach_counts` does: a test predicts its weighted majority."""
    for node in range(size - 1, -1, -1):
        leaf_class = out.prediction[node] = out.leaf_class[node]
        if leaf_class == MIXED:
            counts = out.child_counts if has_child_samples(out, node) else out.counts
            out.prediction[node] = _find_majority_class(counts[node], weights)
        if node:
            is_unanimous = out.leaf_class[tree.parent[node]] in (UNSET, leaf_class)
            out.leaf_class[tree.parent[node]] = leaf_class if is_unanimous else MIXED
