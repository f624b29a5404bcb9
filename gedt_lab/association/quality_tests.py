"""Exact tests of genotyping quality, for many SNPs at once."""

from math import exp, lgamma, log

import numpy as np
from scipy.special import gammaln

from gedt_lab.jit import inline, kernel

_TIE_TOLERANCE = 1e-9  # on a log probability


def compute_hardy_weinberg_p(counts: np.ndarray) -> np.ndarray:
    """The two-sided exact test of Hardy-Weinberg equilibrium, for counts of shape (SNPs, 3).

    Given the allele counts, h heterozygotes have a probability proportional to
    2ʰ / (n₀! h! n₂!). The p-value sums the values of h that are no likelier than the observed one.
    A SNP with no call gives NaN.
    """
    distinct, inverse = np.unique(counts.astype(np.int64), axis=0, return_inverse=True)
    log_factorials = gammaln(np.arange(distinct.sum(axis=1).max(initial=0) + 1) + 1)
    p_values = np.empty(len(distinct))
    _fill_hardy_weinberg_p(np.ascontiguousarray(distinct), log_factorials, p_values)
    return np.where(counts.any(axis=1), np.minimum(p_values[inverse], 1), np.nan)


def compute_missingness_p(called: np.ndarray, class_sizes: np.ndarray) -> np.ndarray:
    """Test whether call rates differ by class, for counts of shape (classes, SNPs).

    Two classes get Fisher's exact test. With more, each class is tested against the others, and
    the smallest p-value is multiplied by the number of classes.
    """
    tested = range(len(class_sizes) if len(class_sizes) > 2 else 1)
    missing, totals = class_sizes - called, class_sizes.sum(axis=0)
    log_factorials = gammaln(np.arange(totals.max() + 1) + 1)
    p_values = np.empty((len(tested), len(totals)))
    for index in tested:
        tables = np.column_stack([missing[index], missing.sum(axis=0), class_sizes[index], totals])
        _fill_fisher_p(tables.astype(np.int64), log_factorials, p_values[index])
    return np.minimum(p_values.min(axis=0) * len(tested), 1)


@kernel
def _fill_hardy_weinberg_p(
    counts: np.ndarray, log_factorials: np.ndarray, p_values: np.ndarray
) -> None:
    for snp in range(len(counts)):
        observed, samples = counts[snp, 1], counts[snp, 0] + counts[snp, 1] + counts[snp, 2]
        minor = observed + 2 * min(counts[snp, 0], counts[snp, 2])
        major = 2 * samples - minor
        # The table does not reach (2n)!, so the normalising constant comes from lgamma.
        constant = log_factorials[samples] + lgamma(minor + 1) + lgamma(major + 1)
        constant -= lgamma(2 * samples + 1)
        threshold = observed * log(2) - log_factorials[observed]
        threshold -= log_factorials[counts[snp, 0]] + log_factorials[counts[snp, 2]]
        p_values[snp] = 0.0
        for count in range(minor % 2, minor + 1, 2):
            term = count * log(2) - log_factorials[count]
            term -= log_factorials[(minor - count) // 2] + log_factorials[(major - count) // 2]
            if term <= threshold + _TIE_TOLERANCE:
                p_values[snp] += exp(term + constant)


@inline
def _compute_log_binomial(log_factorials: np.ndarray, total: int, chosen: int) -> float:
    return log_factorials[total] - log_factorials[chosen] - log_factorials[total - chosen]


@kernel
def _fill_fisher_p(tables: np.ndarray, log_factorials: np.ndarray, p_values: np.ndarray) -> None:
    """A row of `tables` holds the missing calls in the class and overall, then the two sizes."""
    for snp in range(len(tables)):
        observed, missing, class_size = tables[snp, 0], tables[snp, 1], tables[snp, 2]
        other_size = tables[snp, 3] - class_size
        constant = _compute_log_binomial(log_factorials, class_size + other_size, missing)
        threshold = _compute_log_binomial(log_factorials, class_size, observed)
        threshold += _compute_log_binomial(log_factorials, other_size, missing - observed)
        p_values[snp] = 0.0
        for count in range(max(0, missing - other_size), min(missing, class_size) + 1):
            term = _compute_log_binomial(log_factorials, class_size, count)
            term += _compute_log_binomial(log_factorials, other_size, missing - count)
            if term <= threshold + _TIE_TOLERANCE:
                p_values[snp] += exp(term - constant)
