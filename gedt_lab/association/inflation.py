"""Genomic inflation: the excess in the χ² statistics that relatives and leftover ancestry cause."""

from collections.abc import Callable, Collection

import numpy as np
from scipy.special import chdtr, chdtri

from gedt_lab.association.ancestry import MIN_PANEL_SIZE
from gedt_lab.association.binned_variables import select_evenly
from gedt_lab.association.set_scorer import NO_INFLATION, SINGLE_SHAPES, SetScorer

_MAX_SNP_COUNT, _PAIR_COUNT = 2500, 3000
_TRUNCATION = 9.0  # statistics above this multiple of the estimate are taken to be true effects
_OUTLIER_RATIO, _MAX_OUTLIER_LOCI = 24.0, 20  # that multiple of the median has p = 0.001
_RELATIVE_ERROR = 1.6  # of the estimate from one statistic
_SIGNIFICANT_Z = 3.5


def estimate_inflation(
    scorer: SetScorer, find_locus: Callable[[int], Collection[int]]
) -> dict[int, float]:
    """Estimate the inflation of additive effects (key 1) and of interactions (key 2).

    `scorer` must have no inflation of its own. `find_locus` lists the SNPs linked to one.
    Unless the genotypes show structure, only a highly significant excess is corrected: among
    independent samples, the statistics of null SNPs cannot be inflated.
    """
    cohort = scorer.cohort
    is_included = cohort.is_genetic & ~cohort.is_left_out
    if is_included.sum() < MIN_PANEL_SIZE:
        return NO_INFLATION
    for snp in np.flatnonzero(scorer.is_known & cohort.is_genetic).tolist():
        is_included[list(find_locus(snp))] = False
    snps = select_evenly(np.flatnonzero(is_included), _MAX_SNP_COUNT)
    z_scores = scorer.tabulate_sets(snps[:, None]).compute_z_scores(SINGLE_SHAPES[:, :1])[:, :, 0]
    for _ in range(_MAX_OUTLIER_LOCI):  # a strong locus inflates a small panel through linkage
        statistics = (z_scores**2).max(axis=1)
        if len(snps) < MIN_PANEL_SIZE // 2:
            return NO_INFLATION
        if statistics.max() <= _OUTLIER_RATIO * np.median(statistics):
            break
        is_kept = ~np.isin(snps, list(find_locus(snps[statistics.argmax()])))
        snps, z_scores = snps[is_kept], z_scores[is_kept]
    independent_count = is_included.sum() * cohort.structure.independent_fraction
    independent_count = min(independent_count, len(snps))
    additive, error = _estimate_scale(z_scores), _RELATIVE_ERROR / np.sqrt(independent_count)
    if not cohort.structure.is_structured and np.log(additive) < _SIGNIFICANT_Z * error:
        return NO_INFLATION
    pairs = np.random.default_rng(0).choice(snps, (_PAIR_COUNT, 2))
    pairs = np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]]), axis=0)
    tables = scorer.tabulate_sets(pairs)
    z_scores = tables.compute_z_scores(tables.center_codes(2).prod(axis=1, keepdims=True))
    pair_error = _RELATIVE_ERROR / np.sqrt(min(len(pairs), independent_count**2 / 2))
    return {1: _add_margin(additive, error), 2: _add_margin(_estimate_scale(z_scores), pair_error)}


def _estimate_scale(z_scores: np.ndarray) -> float:
    """Estimate the variance of null z-scores by a truncated mean, starting from the median."""
    statistics = z_scores[z_scores != 0] ** 2  # a monomorphic SNP has no statistic
    if not len(statistics):
        return 1.0
    scale = np.median(statistics) / chdtri(1, 0.5)
    expected_mean = chdtr(3, _TRUNCATION) / chdtr(1, _TRUNCATION)
    for _ in range(3):
        scale = statistics[statistics <= _TRUNCATION * scale].mean() / expected_mean
    return float(scale)


def _add_margin(estimate: float, relative_error: float) -> float:
    """Add up to one standard error: an underestimate adds more false findings than it avoids."""
    return float(max(1.0, estimate + min(estimate - 1, estimate * relative_error)))
