"""Regression trees as a problem for the generation loop."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from gedt_lab.datasets.alignment import align_columns
from gedt_lab.evolution.population import INVALID, Scores
from gedt_lab.grammar import Grammar, Reading
from gedt_lab.grammar.mapper import DerivationRecords, map_genomes, pack_genomes
from gedt_lab.scoring.bitsets import compute_bit_indices, pack_bits
from gedt_lab.scoring.supervised import FitnessConfig
from gedt_lab.trees.outcome_summary import choose_histogram_bounds, summarise_outcome
from gedt_lab.trees.prediction import TreeStructure
from gedt_lab.trees.problem import TreeProblem
from gedt_lab.trees.regression_candidate import RegressionCandidate
from gedt_lab.trees.regression_fitness import score_regression_trees
from gedt_lab.trees.regression_tree import RegressionTree
from gedt_lab.trees.sentence import build_root
from gedt_lab.trees.value_tree import assign_sign_labels

_EPSILON_SAMPLE_SIZE = 32  # trees whose errors set each sample's epsilon


class RegressionTreeProblem(TreeProblem):
    """Scores populations of regression trees by R², or by evidence on the outcome's normal scores.

    Ranks limit what a skewed or heavy-tailed outcome can add to the evidence.
    """

    target: Any  # a RegressionTarget

    def __init__(
        self,
        X: pd.DataFrame,
        target: Any,  # a RegressionTarget
        grammar: Grammar | None,
        reading: Reading,
        config: FitnessConfig,
    ) -> None:
        super().__init__(X, target, grammar, reading, config)
        self._X, self._bounds = X, choose_histogram_bounds(target.values)
        self.normal_scores = arrange_by_bit(self, standardise(ndtri(target.quantiles)))
        self._outcome = arrange_by_bit(self, standardise(target.values))

    def score(self, records: DerivationRecords) -> Scores:
        """Compute every tree's fitness."""
        config, (tokens, offsets) = self.config, self.tokenize(records)
        outcome = self.normal_scores if config.by_evidence else self._outcome
        trees = score_regression_trees(tokens, offsets, self.context, outcome, config.lexicase)
        fitness = trees.evidence if config.by_evidence else trees.r2.round(12)  # preserves ties
        fitness[trees.size == 0] = INVALID
        case_bits = None
        if config.lexicase:
            errors = abs(trees.predictions - outcome.astype(np.float32))
            case_bits = _mark_near_best(errors, trees.size > 0) & self.bitsets.all_samples
        return Scores(fitness, trees.size, trees.variable_count, trees.variable_use, case_bits)

    def build_candidates(self, genomes: Sequence[np.ndarray]) -> list[Any]:
        """Fit the node means of valid genomes."""
        tokens, offsets = self.tokenize(map_genomes(self.tables, pack_genomes(genomes))[0])
        evidence = score_regression_trees(
            tokens, offsets, self.context, self.normal_scores
        ).evidence
        return list(map(self._build_candidate, genomes, evidence.tolist(), strict=True))

    def _build_candidate(self, genome: np.ndarray, evidence: float) -> RegressionCandidate:
        tree = TreeStructure(build_root(self.grammar.derive(genome)), self.columns)
        nodes = tree.route_aligned(align_columns(self._X, tree.columns.values()), len(self._X))
        summary = summarise_outcome(nodes, self.target.values, len(tree.nodes), self._bounds)
        columns = {
            name: tree.columns[name] for name in sorted(tree.columns, key=self.variables.index)
        }
        fitted = RegressionTree(tree.root, columns, summary)
        return RegressionCandidate(self.grammar, genome, evidence, fitted, columns)

    def relabel_leaves(self, genome: np.ndarray) -> np.ndarray:
        """Give each leaf the sign of its effect, if the grammar can derive the resulting tree."""
        tree = self._build_candidate(genome, 0.0).tree
        root = assign_sign_labels(tree.root, tree.values)
        relabelled = None if str(root) == tree.text else self.compiled.encoder.encode_tree(root)
        return genome if relabelled is None else relabelled

    def finalise_genomes(self, genomes: list[np.ndarray]) -> list[np.ndarray]:
        """Relabel the leaves, since R² does not depend on their labels."""
        return list(map(self.relabel_leaves, genomes))


def standardise(values: np.ndarray) -> np.ndarray:
    """Scale `values` to a mean of 0 and, unless they are constant, a variance of 1."""
    return (values - values.mean()) / values.std() if np.ptp(values) else np.zeros(len(values))


def arrange_by_bit(problem: TreeProblem, values: np.ndarray) -> np.ndarray:
    """Reorder the last axis of `values` from training rows to the bits of `problem.bitsets`."""
    by_bit = np.zeros((*values.shape[:-1], 64 * len(problem.bitsets.all_samples)))
    by_bit[..., compute_bit_indices(problem.target.codes)] = values
    return by_bit


def _mark_near_best(errors: np.ndarray, is_valid: np.ndarray) -> np.ndarray:
    """Mark the `errors` [tree, bit] that are within one median absolute deviation of the least."""
    valid = errors[is_valid] if is_valid.any() else errors
    subsample = valid[:: len(valid) // _EPSILON_SAMPLE_SIZE + 1]
    epsilon = np.median(abs(subsample - np.median(subsample, axis=0)), axis=0)
    return pack_bits((errors <= valid.min(axis=0) + epsilon) & is_valid[:, None])
