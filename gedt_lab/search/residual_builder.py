"""Builds trees on score residuals: for a quantitative outcome, and for additive terms."""

from math import log1p

import numpy as np

from gedt_lab.jit import inline, kernel
from gedt_lab.scoring.bitsets import find_lowest_bit
from gedt_lab.search.candidate_splits import CandidateSplits
from gedt_lab.search.tree_builder import CandidateTree, TreeBuilder
from gedt_lab.trees.leaf_labels import SIGN_LABELS
from gedt_lab.trees.nodes import Node
from gedt_lab.trees.problem import TreeProblem


class ResidualTreeBuilder(TreeBuilder):
    """A `TreeBuilder` whose cells have an effect with a normal prior.

    A cell with score U and variance V has the log marginal likelihood
    (U² / (V + precision) - log(1 + V / precision)) / 2.

    Parameters
    ----------
    problem : TreeProblem
    splits : CandidateSplits
    residuals : ndarray of shape (2, bits)
        Each sample's score residual, and its variance.
    precision : float
        Of the prior.
    """

    complexity_weight = 1.0  # multiplies the logarithm

    def __init__(
        self, problem: TreeProblem, splits: CandidateSplits, residuals: np.ndarray, precision: float
    ) -> None:
        super().__init__(problem, splits)
        self._terms, self._precision = residuals[0] + 1j * residuals[1], precision

    def _sum_cell(self, samples: int) -> complex:
        """Compute U + V i."""
        return _sum_terms(self._convert_to_words(samples), self._terms)

    def _is_pure(self, samples: int) -> bool:
        return samples.bit_count() < 2

    def _score_cell(self, samples: int) -> float:
        total = self._sum_cell(samples)
        complexity = self.complexity_weight * log1p(total.imag / self._precision)
        return (total.real**2 / (total.imag + self._precision) - complexity) / 2

    def _find_best_split(self, samples: int) -> int:
        usable = np.flatnonzero(np.isfinite(self._penalties))
        if not len(usable):
            return 0
        self._greedy_work += len(usable) * (3 * self._word_count + samples.bit_count())
        splits, words = self._splits, self._convert_to_words(samples)
        rows, columns, sums = (
            splits.rows[usable],
            splits.column[usable],
            np.zeros((4, len(usable)), complex),
        )
        _sum_branches(
            splits.bitsets, rows, self._branch_counts[usable], columns, words, self._terms, sums
        )
        scores, variances = sums.real, sums.imag
        marginals = scores**2 / (variances + self._precision)
        marginals -= self.complexity_weight * np.log1p(variances / self._precision)
        gains = (marginals[:3].sum(axis=0) - marginals[3]) / 2
        return int(usable[(gains - self._penalties[usable]).argmax()])

    def build_nodes(self, tree: CandidateTree | None) -> Node:
        """Convert a candidate to nodes, with the sign of its residuals in each leaf."""
        return self._build_subtree(tree, self._all_samples)

    def _build_leaf(self, samples: int) -> Node:
        return Node(SIGN_LABELS[int(self._sum_cell(samples).real > 1e-9)])


@inline
def _sum_word(flags: np.uint64, word: int, terms: np.ndarray) -> complex:
    total = 0j
    while flags:
        total += terms[np.uint64(64 * word + find_lowest_bit(flags))]
        flags &= flags - np.uint64(1)
    return total


@kernel
def _sum_terms(samples: np.ndarray, terms: np.ndarray) -> complex:
    total = 0j
    for word in range(len(samples)):
        total += _sum_word(samples[word], word, terms)
    return total


@kernel
def _sum_branches(
    bitsets: np.ndarray,
    rows: np.ndarray,
    branch_counts: np.ndarray,
    columns: np.ndarray,
    samples: np.ndarray,
    terms: np.ndarray,
    out: np.ndarray,
) -> None:
    """Sum `terms` over `samples` in each branch of the splits, then in all: `out` [4, split].

    Neighbouring cut points of a column differ in few samples, so only those are visited.
    """
    for index in range(len(rows)):
        previous = max(index - 1, 0)
        is_neighbour = index > 0 and columns[previous] == columns[index]
        base_mask = ~np.uint64(0) if is_neighbour else np.uint64(0)
        for branch in range(branch_counts[index]):
            own, base = bitsets[rows[index], branch], bitsets[rows[previous], branch]
            total = out[branch, index - 1] if is_neighbour else 0j
            for word in range(len(samples)):
                changed = samples[word] & (own[word] ^ base[word] & base_mask)
                if changed:
                    total += _sum_word(changed & own[word], word, terms)
                    total -= _sum_word(changed & ~own[word], word, terms)
            out[branch, index] = total
            out[3, index] += total
