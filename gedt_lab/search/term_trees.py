"""Finds a tree that the grammar can derive for one term of an additive model."""

from collections.abc import Iterator, Sequence
from itertools import islice, permutations

import numpy as np
import pandas as pd

from gedt_lab.additive.fitting import standardise_trend
from gedt_lab.errors import EvolutionError, GrammarError
from gedt_lab.evolution import Run, Settings
from gedt_lab.grammar import Grammar
from gedt_lab.scoring.evidence import SPLIT_PENALTY
from gedt_lab.scoring.supervised import FitnessConfig
from gedt_lab.scoring.targets import RegressionTarget
from gedt_lab.search.candidate_splits import CandidateSplits
from gedt_lab.search.residual_builder import ResidualTreeBuilder
from gedt_lab.search.tree_builder import CandidateTree, iter_splits
from gedt_lab.trees.nodes import Comparison, Node
from gedt_lab.trees.problem import TreeProblem
from gedt_lab.trees.regression_fitness import PRIOR_PRECISION
from gedt_lab.trees.regression_problem import RegressionTreeProblem, arrange_by_bit

_MAX_REORDERED_SPLITS = 5  # with more, trying every order of the splits is too slow
_MAX_CLIMBING_STEPS = 10
_MAX_DEGREE, _COEFFICIENT_PENALTY = 3, 2.0
_MIN_STEP_GAIN = 1 / 3000  # in log likelihood per sample
_EVOLUTION_SETTINGS = Settings(population=200, generations=25)


class TermBuilder(ResidualTreeBuilder):
    """Builds trees on `columns` alone, whose choice has been paid for by their evidence.

    `residuals` has the shape (2, samples): each sample's score residual, and its variance.
    """

    def __init__(
        self,
        problem: TreeProblem,
        splits: CandidateSplits,
        columns: Sequence[int],
        residuals: np.ndarray,
    ) -> None:
        indices = np.concatenate([splits.get_range(column) for column in columns])
        first = np.cumsum([0, *(len(splits.get_range(column)) for column in columns)])
        tests = [splits.tests[index] for index in indices]
        own = CandidateSplits(
            tests, splits.column[indices], first, splits.rows[indices], splits.bitsets
        )
        precision = PRIOR_PRECISION * float(residuals[1].mean())
        super().__init__(problem, own, arrange_by_bit(problem, residuals), precision)
        self._penalties = self._adjust_penalties(self._penalties)
        # The penalties are set, so the columns can now be numbered within the term.
        self._splits = own._replace(column=np.repeat(np.arange(len(columns)), np.diff(first)))

    def _adjust_penalties(self, penalties: np.ndarray) -> np.ndarray:
        return penalties

    def _compute_penalty(self, tree: CandidateTree | None) -> float:
        return self._penalties[list(iter_splits(tree))].sum()

    def _climb(self, tree: CandidateTree | None) -> CandidateTree | None:
        for _ in range(_MAX_CLIMBING_STEPS):
            if tree == (tree := self.improve_tree(tree)):
                break
        return tree

    def compute_evidence(self) -> float:
        """Compute the penalised log Bayes factor of the best tree that hill climbing finds."""
        tree = self._climb(None)
        return self._sum_gains(tree, self._all_samples) - self._compute_penalty(tree)


class DetailedTermBuilder(TermBuilder):
    """A `TermBuilder` with light penalties: the joint fit shrinks any split that is not needed."""

    complexity_weight = 0.0

    def _adjust_penalties(self, penalties: np.ndarray) -> np.ndarray:
        return 1.0 + (penalties - SPLIT_PENALTY) / 3

    def approximate_curve(self, values: np.ndarray, residuals: np.ndarray) -> Node | None:
        """Build a staircase along a polynomial in the term's one column, if that fits best.

        The polynomial is nearly free of noise, so it supports finer steps than the residuals do.
        """
        scores, weights = residuals * ~np.isnan(values)
        powers = np.vander(standardise_trend(values), _MAX_DEGREE + 1, increasing=True)
        orthonormal = np.linalg.qr(powers * np.sqrt(weights)[:, None]).Q
        projections = scores / np.sqrt(residuals[1]) @ orthonormal
        evidence = np.cumsum(projections[1:] ** 2 / 2 - _COEFFICIENT_PENALTY)
        if evidence.max() < max(self.compute_evidence() - _COEFFICIENT_PENALTY, 0):
            return None
        used = slice(int(evidence.argmax()) + 2)
        smoothed = np.stack(
            [np.sqrt(weights) * (orthonormal[:, used] @ projections[used]), weights]
        )
        by_bit = arrange_by_bit(self._problem, smoothed)
        return _StepBuilder(self._problem, self._splits, by_bit, self._precision).build_staircase()

    def generate_trees(self) -> Iterator[Node]:
        """Yield trees that use every column: the best first, then full ones for rigid grammars."""
        splits, columns = self._splits, range(len(self._splits.first) - 1)
        by_column = list(map(splits.list_binning_splits, columns))
        chosen = [own[rank] for rank in (0, 1) for own in by_column if rank < len(own)]
        table = self.build_optimal_tree(chosen, -1.0, len(chosen) <= _MAX_REORDERED_SPLITS)
        has_cut_points = any(isinstance(test, Comparison) for test in splits.tests)
        trees = [self._climb(table), table] if has_cut_points else [table]
        if len(columns) <= self._max_depth:
            orders = islice(permutations(own[0] for own in by_column), 6)
            trees += map(self.build_full_tree, orders)
        for tree in trees:
            if len(set(splits.column[list(iter_splits(tree))])) == len(columns):
                yield self.build_nodes(tree)


class _StepBuilder(ResidualTreeBuilder):
    """Builds trees on noise-free residuals of one column."""

    complexity_weight = 0.0

    def build_staircase(self) -> Node | None:
        """Split greedily for as long as a step gains `_MIN_STEP_GAIN`."""
        threshold = _MIN_STEP_GAIN * self._all_samples.bit_count()
        # `_grow_tree` adds this logarithm to each penalty.
        self._penalties = np.full(len(self._penalties), threshold - np.log(len(self._splits.first)))
        tree = self._grow_tree(self._all_samples, self._max_depth)
        return tree and self.build_nodes(tree)


def evolve_term_tree(
    problem: TreeProblem, X: pd.DataFrame, response: np.ndarray, seed: int
) -> Node | None:
    """Evolve a tree on the columns of `X`, for a grammar that derives none of the built trees.

    Returns None if the grammar cannot be restricted to those columns, or the tree omits one.
    """
    config, reading = FitnessConfig("r2", problem.config.max_depth), problem.grammar.reading
    try:
        grammar = Grammar(problem.grammar.text)
        restricted = RegressionTreeProblem(X, RegressionTarget(response), grammar, reading, config)
        genome = Run(restricted, _EVOLUTION_SETTINGS, seed).finish(progress=False).best.genome
    except GrammarError, EvolutionError:
        return None
    [candidate] = restricted.build_candidates([genome])
    return candidate.tree.root if len(candidate.variables) == X.shape[1] else None
