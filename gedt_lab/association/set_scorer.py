"""The conditional evidence for sets of variables, averaged over the shapes of their effect.

The shapes are the full table and, with one degree of freedom each, a SNP's additive, dominant and
recessive codings and a pair's centred product. docs/search.md states the formulas.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby
from math import comb, log

import numpy as np
from scipy.special import chdtri, gammaln

from gedt_lab.association.cell_tables import CellTables, TableCounter
from gedt_lab.association.cohort import Cohort
from gedt_lab.association.null_model import NullModel
from gedt_lab.scoring.evidence import EXTENSION_MARGIN, LARGE_STUDY_SIZE

type VariableSet = tuple[int, ...]  # ascending indices

SINGLE_SHAPES = np.array([[[0.0, 1, 2], [0, 1, 1], [0, 0, 1]]])  # additive, dominant, recessive
# The prior odds of a shape are set so that noise gives it evidence in this fraction of data sets.
_SINGLE_ERROR_RATES = np.array([0.015, 0.002, 0.002])
_PRODUCT_ERROR_RATE, _EXTENSION_ERROR_RATE = 0.017, 0.002
# The full table passes more noise in a small study, which leaves less for the other shapes.
_ERROR_RATE_SIZES, _ERROR_RATE_FACTORS = (400, 800), (0.4, 1.0)
_TRAIT_ERROR_RATE_FACTOR = 0.6  # noise reaches the nominal rates for a trait, but not for classes
SHAPE_SHRINKAGE = 0.95  # g / (1 + g) of a g-prior that expects z² of about 20
_TRAIT_PRIOR_PRECISION = 1.6  # of a cell's mean, in residual standard deviations
_MAX_TABLE_CELLS = 2**18  # scored at a time
NO_INFLATION = {1: 1.0, 2: 1.0}


class SetScorer:
    """Scores sets of variables against one null model.

    `terms` are the sets that `null_model` contains. `inflation` maps 1 and 2 to the factors that
    divide the χ² statistics of additive effects and of interactions.
    """

    def __init__(
        self,
        cohort: Cohort,
        null_model: NullModel,
        terms: Sequence[VariableSet] = (),
        inflation: dict[int, float] = NO_INFLATION,
    ) -> None:
        self.cohort, self.null_model, self.inflation = cohort, null_model, inflation
        self.terms = tuple(terms)
        self.is_known = np.zeros(len(cohort.is_genetic), bool)
        self.is_known[[variable for term in terms for variable in term]] = True
        _, bins, bits = cohort.variables
        self.counter = TableCounter(null_model, bits, bins.shape[2])
        self._evidence: dict[VariableSet, float] = {(): 0.0}
        self._part_gains: dict[VariableSet, float] = {}

    def replace_inflation(self, inflation: dict[int, float]) -> SetScorer:
        """Return a scorer that differs only in `inflation`."""
        if inflation == self.inflation:
            return self
        return SetScorer(self.cohort, self.null_model, self.terms, inflation)

    def tabulate_sets(self, sets: np.ndarray) -> CellTables:
        """Tabulate the rows of `sets`, with the scores corrected for inflation."""
        cohort = self.cohort
        tables = self.counter.count_tables(cohort.variables.bins, sets)
        if cohort.null_model.is_constant and self.inflation == NO_INFLATION:
            return tables
        snp_counts = cohort.is_genetic[sets].sum(axis=1)
        additive = np.where(snp_counts, self.inflation[1], 1)
        # A covariate may be shared in families, so its interactions inflate as main effects do.
        has_covariate = snp_counts < sets.shape[1]
        other = np.where(has_covariate & (snp_counts < 2), additive, self.inflation[2])
        retained = cohort.retained_variance[sets].max(axis=1)
        return tables.rescale_scores(sets.shape[1], additive * retained, other)

    def score_sets(self, sets: np.ndarray) -> np.ndarray:
        """Compute the evidence that each row of `sets` adds to the null model."""
        step = max(1, _MAX_TABLE_CELLS // 3 ** sets.shape[1] // len(self.null_model.residuals))
        blocks = [self._score_block(sets[i : i + step]) for i in range(0, len(sets), step)]
        return np.concatenate([np.empty(0), *blocks])

    def score_set(self, variables: VariableSet) -> float:
        """Compute the evidence of one set, which is 0 if it is empty."""
        if variables not in self._evidence:
            self.cache_evidence([variables])
        return self._evidence[variables]

    def cache_evidence(self, sets: Iterable[VariableSet]) -> None:
        """Score `sets` of any orders in batches, so that `score_set` only looks them up."""
        for _, group in groupby(sorted(set(sets) - self._evidence.keys(), key=len), len):
            batch = list(group)
            self._evidence.update(
                zip(batch, self.score_sets(np.array(batch)).tolist(), strict=True)
            )

    def compute_table_penalty(self, order: int, known_count: int = 0) -> float:
        """Compute the log prior odds against the full table of a set with some known variables."""
        penalties = self.cohort.prior.set_penalty
        if not known_count:
            return float(penalties[order])
        choice_count = comb(int(self.is_known.sum()), known_count)
        return penalties[order] - penalties[known_count] + EXTENSION_MARGIN + log(choice_count)

    def compute_shape_thresholds(self, order: int, known_count: int = 0) -> np.ndarray:
        """Compute the χ² at which each one-parameter shape has an evidence of 0."""
        rates = _SINGLE_ERROR_RATES if order == 1 else np.array([_PRODUCT_ERROR_RATE])
        rates = rates * np.interp(
            self.cohort.prior.effective_size, _ERROR_RATE_SIZES, _ERROR_RATE_FACTORS
        )
        rates = rates * (_TRAIT_ERROR_RATE_FACTOR if self.null_model.is_quantitative else 1)
        set_count = comb(len(self.is_known), order)
        if known_count:
            rates = np.full(len(rates), _EXTENSION_ERROR_RATE)
            set_count = comb(int(self.is_known.sum()), known_count)
            set_count *= comb(len(self.is_known), order - known_count)
        return chdtri(max(len(self.null_model.residuals) - 1, 1), rates / max(set_count, 1))

    def compute_prior_scale(self, order: int) -> float:
        """Compute the concentration of the prior for small effects, relative to the default."""
        return max(
            1.0, self.cohort.prior.effective_size / LARGE_STUDY_SIZE / 3 ** max(order - 2, 0)
        )

    def compute_table_gains(self, tables: CellTables, order: int) -> np.ndarray:
        """Compute each full table's log Bayes factor, under the better of the two priors."""
        missing_penalty, gains = self.cohort.prior.missing_penalty, []
        counts = None if self.null_model.is_quantitative else tables.compute_adjusted_counts()
        for scale in {1.0, self.compute_prior_scale(order)}:
            if counts is None:
                gain = _compute_normal_gains(tables, scale * _TRAIT_PRIOR_PRECISION)
            else:
                alpha = scale * np.exp(self.cohort.prior.log_rising[:-1, 1:2])
                gain = _compute_dirichlet_gains(counts, alpha)
            gains.append(gain - missing_penalty[(tables.sample_counts / scale).astype(int)])
        return np.max(gains, axis=0)

    def _score_block(self, sets: np.ndarray) -> np.ndarray:
        order, tables = sets.shape[1], self.tabulate_sets(sets)
        known_counts = self.is_known[sets].sum(axis=1)
        evidence = self.compute_table_gains(tables, order)
        groups = {k: known_counts == k for k in np.flatnonzero(np.bincount(known_counts)).tolist()}
        for known_count, in_group in groups.items():
            evidence[in_group] -= self.compute_table_penalty(order, known_count)
        if order <= 2:
            contrasts = SINGLE_SHAPES
            if order == 2:
                contrasts = tables.center_codes(2).prod(axis=1, keepdims=True)
            statistics = tables.channel_weights @ tables.compute_z_scores(contrasts) ** 2
            for known_count, in_group in groups.items():
                statistics[in_group] -= self.compute_shape_thresholds(order, known_count)
        rows = np.flatnonzero(known_counts)
        explained = self._compute_known_gains([tuple(row) for row in sets[rows].tolist()])
        evidence[rows] -= explained
        if order <= 2:
            shape_evidence = np.logaddexp.reduce(SHAPE_SHRINKAGE / 2 * statistics, axis=1)
            evidence = np.logaddexp(evidence, shape_evidence)
        evidence[rows[np.isinf(explained)]] = -np.inf
        return np.where(self.cohort.is_left_out[sets].any(axis=1), -np.inf, evidence)

    def _compute_known_gains(self, sets: list[VariableSet]) -> np.ndarray:
        """Compute the table gain of each set's known parts; infinite for a subset of a term.

        The null model has removed their effects, so this is mostly the cost of their cells.
        """
        partitions = [self._partition_known(variables) for variables in sets]
        pending = {part for parts in partitions for part in parts or ()} - self._part_gains.keys()
        for order in set(map(len, pending)):
            parts = sorted(part for part in pending if len(part) == order)
            gains = self.compute_table_gains(self.tabulate_sets(np.array(parts)), order)
            self._part_gains.update(zip(parts, gains.tolist(), strict=True))
        return np.array(
            [
                sum(map(self._part_gains.__getitem__, parts)) if parts else np.inf
                for parts in partitions
            ]
        )

    def _partition_known(self, variables: VariableSet) -> list[VariableSet]:
        known = tuple(variable for variable in variables if self.is_known[variable])
        if known != variables:
            return [known]
        return _partition_by_terms(variables, self.terms)


def _partition_by_terms(variables: VariableSet, terms: Sequence[VariableSet]) -> list[VariableSet]:
    """Split `variables` by the terms that hold them; return [] if one term holds them all."""
    remaining, parts = set(variables), []
    while remaining:
        part = max((remaining.intersection(term) for term in terms), key=len)
        parts.append(tuple(sorted(part)))
        remaining -= part
    return parts if len(parts) > 1 else []


def _compute_dirichlet_gains(counts: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    cells = np.concatenate([counts, counts.sum(axis=2, keepdims=True)], axis=2)
    marginals = (gammaln(cells + alpha) - gammaln(alpha)).sum(axis=1)
    marginals -= gammaln(cells.sum(axis=1) + alpha.sum()) - gammaln(alpha.sum())
    return marginals[:, :-1].sum(axis=1) - marginals[:, -1]


def _compute_normal_gains(tables: CellTables, precision: float) -> np.ndarray:
    def compute_marginals(scores: np.ndarray, variances: np.ndarray) -> np.ndarray:
        return (scores**2 / (variances + precision) - np.log1p(variances / precision)) / 2

    scores, variances = tables.scores[:, 0], tables.variances[:, 0]
    pooled = compute_marginals(scores.sum(axis=1), variances.sum(axis=1))
    return compute_marginals(scores, variances).sum(axis=1) - pooled
