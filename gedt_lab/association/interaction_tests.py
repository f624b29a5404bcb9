"""Significance tests on one table: for an interaction, and for class-dependent missingness."""

from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, chdtri

from gedt_lab.association.binned_variables import select_evenly
from gedt_lab.association.cell_tables import CellTables, compute_deviances, get_cell_codes
from gedt_lab.association.set_scorer import SetScorer
from gedt_lab.jit import kernel

MISSINGNESS_P = 0.001
_MISSINGNESS_PANEL_SIZE = 100
_MAX_ITERATIONS = 200


class ResidualTest(NamedTuple):
    """The part of a table that a model of lower-order terms leaves unexplained."""

    deviance: float  # G², or the residual sum of squares in χ² units for a quantitative trait
    p_value: float


def compute_residual_test(table: CellTables, order: int, term_order: int) -> ResidualTest:
    """Test one table of `order` variables against all terms of up to `term_order` variables.

    The degrees of freedom are the non-empty cells minus the rank of those terms on them. For a
    pair against its main effects, the p-value is twice the smaller of the full table's and the
    product term's.
    """
    is_filled = table.variances[0].sum(axis=0) > 1e-9
    design = _build_design(order, term_order)[is_filled]
    rank = design.shape[1] if is_filled.all() else is_filled.any() and np.linalg.matrix_rank(design)
    if not (free_cells := len(design) - rank):
        return ResidualTest(0.0, 1.0)
    if len(table.class_proportions):
        deviance, z_scores, variances = _fit_counts(table, order, term_order)
    else:
        variances = table.variances[0]
        z_scores = table.scores[0] / np.sqrt(variances.clip(1e-12))
    z_scores, roots = z_scores[:, is_filled], np.sqrt(variances[:, is_filled])
    if not len(table.class_proportions):
        z_scores = _remove_span(z_scores[0], design * roots.T)[None]
        deviance = float((z_scores**2).sum())
    contrast_count = max(len(z_scores) - 1, 1)
    p_value = float(chdtrc(free_cells * contrast_count, deviance))
    if (order, term_order) == (2, 1) and free_cells > 1:
        product, statistic = get_cell_codes(2).prod(axis=0)[is_filled], 0.0
        for weight, z, root in zip(table.channel_weights, z_scores, roots, strict=True):
            direction = _remove_span(product * root, design * root[:, None])
            statistic += weight * (direction @ z) ** 2 / max(direction @ direction, 1e-9)
        p_value = min(1.0, 2 * min(p_value, float(chdtrc(contrast_count, statistic))))
    return ResidualTest(deviance, p_value)


def compute_residual_deviance(table: CellTables, order: int, term_order: int) -> float:
    """Compute only the `deviance` of `compute_residual_test`."""
    if len(table.class_proportions):
        return _fit_counts(table, order, term_order)[0]
    return compute_residual_test(table, order, term_order).deviance


@cache
def _build_design(order: int, term_order: int) -> np.ndarray:
    """Build indicators [cell, column] that span the terms of up to `term_order` variables."""
    indicators = np.array([[1, 1, 1], [0, 1, 0], [0, 0, 1]], float).T
    design = np.ones((1, 1))
    for _ in range(order):
        design = np.kron(design, indicators)
    return design[:, np.count_nonzero(get_cell_codes(order), axis=0) <= term_order]


def _remove_span(values: np.ndarray, design: np.ndarray) -> np.ndarray:
    return values - design @ np.linalg.lstsq(design, values)[0]


def _fit_counts(
    table: CellTables, order: int, term_order: int
) -> tuple[float, np.ndarray, np.ndarray]:
    """Fit a logistic model by iterative proportional fitting.

    Returns G², and the signed deviance residuals and the variances as [channel, cell].
    """
    counts, margins = table.compute_adjusted_counts()[0], _index_margins(order, term_order)
    fitted = np.ones(counts.shape) * counts.sum(axis=0)
    _scale_to_margins(counts, margins, np.empty((2, len(margins[0]))), fitted.copy(), fitted)
    sizes, deviances = counts.sum(axis=0), compute_deviances(counts, fitted)
    rest = (sizes - fitted).clip(0)
    binomial = deviances + compute_deviances((sizes - counts).clip(0), rest)
    channels = slice(len(counts) - len(table.class_proportions), None)
    z_scores = np.sign(counts - fitted) * np.sqrt(binomial)
    return float(deviances.sum()), z_scores[channels], (fitted * rest / sizes.clip(1e-12))[channels]


@cache
def _index_margins(order: int, term_order: int) -> np.ndarray:
    """For each subset of `term_order` variables, number the cells of its table: [subset, cell]."""
    codes, subsets = get_cell_codes(order), combinations(range(order), term_order)
    return np.array([3 ** np.arange(term_order) @ codes[list(kept)] for kept in subsets], np.int64)


@kernel
def _scale_to_margins(
    counts: np.ndarray,
    margins: np.ndarray,
    sums: np.ndarray,
    previous: np.ndarray,
    fitted: np.ndarray,
) -> None:
    """Scale `fitted` [class, cell] until it has each class's `margins` and the cells' sizes."""
    class_count, cell_count = counts.shape
    for _ in range(_MAX_ITERATIONS):
        for groups in margins:
            for label in range(class_count):
                sums[0][:], sums[1][:] = 0, 0
                for cell in range(cell_count):
                    sums[0, groups[cell]] += counts[label, cell]
                    sums[1, groups[cell]] += fitted[label, cell]
                for cell in range(cell_count):
                    expected, total = sums[0, groups[cell]], max(sums[1, groups[cell]], 1e-300)
                    fitted[label, cell] = fitted[label, cell] * expected / total
        change = 0.0
        for cell in range(cell_count):
            expected, total = counts[:, cell].sum(), max(fitted[:, cell].sum(), 1e-300)
            for label in range(class_count):
                value = fitted[label, cell] * expected / total
                change = max(change, abs(value - previous[label, cell]))
                previous[label, cell] = fitted[label, cell] = value
        if change < 1e-5:
            break


def has_differential_missingness(scorer: SetScorer, snp: int) -> bool:
    """Test whether the missing calls of `snp` depend on the outcome more than a typical SNP's."""
    cohort = scorer.cohort
    training_size = len(cohort.representatives)
    if not cohort.is_genetic[snp] or cohort.variables.count_bins([snp]).sum() >= training_size:
        return False
    panel = select_evenly(np.flatnonzero(cohort.is_genetic), _MISSINGNESS_PANEL_SIZE)
    called = np.bitwise_or.reduce(cohort.variables.bins[[snp, *panel]], axis=1)
    bins = np.stack([called, ~called, np.zeros_like(called)], axis=1)
    tables = scorer.counter.count_tables(bins, np.arange(len(bins))[:, None])
    z_scores = tables.compute_z_scores(np.array([[[0.0, 1, 0]]]))[:, :, 0]
    typical = np.median(z_scores[1:], axis=0)
    excess = np.where(
        z_scores[0] * typical > 0, (abs(z_scores[0]) - abs(typical)).clip(0), z_scores[0]
    )
    threshold = chdtri(max(len(typical) - 1, 1), MISSINGNESS_P)
    return bool(tables.channel_weights @ excess**2 > threshold)
