"""Evidence: the penalised log Bayes factor of some variables against a constant model.

Each cell (a leaf, or a combination of genotypes) has unknown class proportions with a Dirichlet
prior, which are integrated out. Penalties correct for the number of models that the search could
have chosen. docs/search.md states the formula.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from gedt_lab.jit import inline

CONCENTRATION = 1.0  # Dirichlet pseudo-count per cell and class
# Log prior odds against sets of 0, 1, 2, and 3 or more variables, added to log C(M, k). They are
# calibrated so that noise gives a finding in at most about 5% of data sets.
ORDER_PENALTIES = (0.0, 1.5, -1.75, 3.5)
# The marginal likelihood penalises sparse cells too little, so tables from small studies get a
# further penalty: all of it at 100 effective samples, and none at 360.
SMALL_STUDY_SIZES, SMALL_STUDY_PENALTY = (100, 360), 3.75
# A larger study can detect effects that are too small for that prior. Its tables are also scored
# with a prior whose concentration is proportional to the sample size.
LARGE_STUDY_SIZE = 800
EXTENSION_MARGIN = 4.5  # evidence that a superset must add to the finding that it contains
SPLIT_PENALTY = 1.5  # per internal node of a tree
TREE_PENALTY = 1.5  # once, for choosing a tree over the full table of its variables


class Prior(NamedTuple):
    """Lookup tables for the marginal likelihood and the penalties of one training set."""

    log_rising: np.ndarray  # [class, n]: log α(α+1)…(α+n-1); the last row is for the sum of the αs
    set_penalty: np.ndarray  # [k]: for using k variables
    missing_penalty: np.ndarray  # [n]: for a table that missing values reduce to n samples
    split_penalty: np.ndarray  # [column]: for a binary split, given the column's number of them
    effective_size: float  # the equally informative sample size with equal classes and alleles


def build_prior(sizes: np.ndarray, splits_per_column: np.ndarray, evenness: float = 1.0) -> Prior:
    """Build the prior for classes of these `sizes`. `evenness` is below 1 for rare alleles."""
    variable_count, n = len(splits_per_column), np.arange(sizes.sum() + 1)
    balance = len(sizes) ** 2 / (1 / sizes).sum() / sizes.sum()  # 1 for equal classes
    small_study_penalty = np.interp(
        np.log1p(n * balance * evenness), np.log(SMALL_STUDY_SIZES), (SMALL_STUDY_PENALTY, 0)
    )
    alpha = CONCENTRATION * len(sizes) * sizes / sizes.sum()  # centred on the class proportions
    k = np.arange(variable_count + 1)
    log_set_count = gammaln(variable_count + 1) - gammaln(k + 1) - gammaln(variable_count - k + 1)
    return Prior(
        log_rising=_tabulate_log_rising(np.append(alpha, alpha.sum()), n),
        # C(M, k) decreases past k = M / 2, but the penalty must not.
        set_penalty=np.maximum.accumulate(log_set_count)
        + np.take(ORDER_PENALTIES, k, mode="clip")
        + small_study_penalty[-1] * (k >= 2),
        missing_penalty=small_study_penalty - small_study_penalty[-1],
        split_penalty=SPLIT_PENALTY + np.log(np.maximum(splits_per_column, 1)),
        effective_size=float(sizes.sum() * balance * evenness),
    )


def _tabulate_log_rising(alpha: np.ndarray, n: np.ndarray) -> np.ndarray:
    return gammaln(alpha[:, None] + n) - gammaln(alpha[:, None])


@inline
def compute_log_marginal(counts: np.ndarray, log_rising: np.ndarray) -> float:
    """Compute the Dirichlet-multinomial log marginal likelihood of one cell's class counts."""
    total, size = log_rising[0][counts[0]], counts[0]
    for label in range(1, len(counts)):
        total += log_rising[label][counts[label]]
        size += counts[label]
    return total - log_rising[len(counts)][size]


@inline
def compute_tree_penalty(
    split_penalty_sum: float, split_count: int, variable_count: int, prior: Prior
) -> float:
    """Sum a tree's penalties: for being a tree, its splits, their variables and the set."""
    if not split_count:
        return 0.0
    penalty = TREE_PENALTY + split_penalty_sum + split_count * np.log(variable_count)
    return penalty + prior.set_penalty[min(variable_count, len(prior.set_penalty) - 1)]
