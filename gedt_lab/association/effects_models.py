"""The regressions behind `estimate_effect`. A cell is one observed combination of levels."""

from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from scipy.linalg import orth
from scipy.optimize import LinearConstraint, brentq, minimize
from scipy.special import expit, log_expit, rel_entr

from gedt_lab.association.regression import LogisticConfig, compute_gram, fit_logistic
from gedt_lab.errors import DataError

_Z = stats.norm.ppf(0.975)
_RIDGE = 1e-9  # keeps separated coefficients finite, and changes no other
_TOLERANCE = 1e-12
_SEPARATED_VARIANCE = 1e3  # of a log odds ratio
_SEPARATED_LOGIT = 15.0
_PROFILE_DEVIANCE = -2 * np.log(0.025)  # where the observed table has probability 2.5%
_MAX_LOG_RATIO = 25.0
_SPARSE_COUNT = 5  # the expected count below which a likelihood ratio is rescaled


class CellData(NamedTuple):
    outcome: np.ndarray  # (samples,): 0 or 1, or the trait
    cells: np.ndarray  # (samples,): cell indices
    levels: np.ndarray  # (cells, variables): level indices
    covariates: np.ndarray  # (samples, columns), centred
    is_binary: bool

    @property
    def sample_counts(self) -> np.ndarray:
        return np.bincount(self.cells)

    @property
    def case_counts(self) -> np.ndarray:
        return np.bincount(self.cells, self.outcome).astype(int)

    def build_design(self, cell_terms: np.ndarray) -> np.ndarray:
        """The design matrix of terms that have a row per cell, followed by the covariates."""
        return np.column_stack([cell_terms[self.cells], self.covariates])

    def build_terms(self, order: int) -> np.ndarray:
        """Indicators, a row per cell, that span the effects of up to `order` variables."""
        blocks = [np.ones((len(self.levels), 1))]
        for axes in combinations(range(self.levels.shape[1]), order) if order else ():
            codes = np.unique(self.levels[:, axes], axis=0, return_inverse=True)[1]
            blocks.append(np.eye(codes.max() + 1)[codes])
        return orth(np.hstack(blocks))


class TestResult(NamedTuple):
    statistic: float
    df: int
    p: float


_UNTESTABLE = TestResult(np.nan, 0, np.nan)


def _estimate_log_odds(
    design: np.ndarray,
    outcome: np.ndarray,
    offset: np.ndarray | float = 0.0,
    start: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Maximum-likelihood coefficients and their covariance.

    The ridge of the search's null model would bias an odds ratio and hide separation.
    """
    config = LogisticConfig(np.full(design.shape[1], _RIDGE), _TOLERANCE)
    start = np.zeros(design.shape[1]) if start is None else start
    coefficients = fit_logistic(design.T, outcome, start, config, offset)
    risks = expit(design @ coefficients + offset)
    return coefficients, np.linalg.inv(compute_gram(design.T, risks * (1 - risks), config.ridge))


def _compute_deviance(observed: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """The binomial deviance per sample of observed proportions against fitted ones."""
    return 2 * (rel_entr(observed, fitted) + rel_entr(1 - observed, 1 - fitted))


def _build_cell_design(data: CellData) -> np.ndarray:
    """An indicator per cell, then a basis of the covariates."""
    indicators = np.eye(len(data.levels))[data.cells]
    design = np.column_stack([indicators, orth(data.covariates) * np.sqrt(len(data.cells))])
    if np.linalg.matrix_rank(design) < design.shape[1]:
        raise DataError(
            "covariates are collinear with variables, so their effects cannot be separated; "
            "remove the covariate that duplicates a variable."
        )
    return design


def _compute_contrast_variances(covariance: np.ndarray, reference: int) -> np.ndarray:
    return covariance.diagonal() + covariance[reference, reference] - 2 * covariance[reference]


def _standardise_risks(data: CellData) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's risk averaged over all samples' covariates, and its effective sample size."""
    counts, cases, cell_count = data.sample_counts, data.case_counts, len(data.levels)
    if not data.covariates.size:
        return cases / counts, counts
    design = _build_cell_design(data)
    is_uniform = cases % counts == 0
    # Half a case and half a control, at the cell's mean covariates, keep its variance finite.
    mean_rows = (design[:, :cell_count].T @ design / counts[:, None])[is_uniform]
    outcome = np.append(data.outcome, np.full(len(mean_rows), 0.5))
    coefficients, covariance = _estimate_log_odds(np.vstack([design, mean_rows]), outcome)
    covariates = design[:, cell_count:]
    risks = expit(coefficients[:cell_count, None] + covariates @ coefficients[cell_count:])
    slopes = risks * (1 - risks) / len(covariates)
    gradients = np.column_stack([np.diag(slopes.sum(axis=1)), slopes @ covariates])
    variances = np.einsum("ij,jk,ik->i", gradients, covariance, gradients)  # the delta method
    means = risks.mean(axis=1)
    sizes = np.maximum(means * (1 - means) / variances, 1e-3)
    return (
        np.where(is_uniform, cases / counts, means),
        np.where(is_uniform, np.minimum(sizes, counts), sizes),
    )


def _profile_separated_cell(
    data: CellData, design: np.ndarray, cell: int, reference: int
) -> tuple[float, float, float, float]:
    """The log odds ratio, its bounds and its p-value, where the estimate is not finite.

    The finite bound is where the profile likelihood falls to 2.5% of its maximum. Against a
    precisely known reference, that is the Clopper-Pearson bound.
    """
    is_used = (data.case_counts % data.sample_counts > 0)[data.cells]
    is_used |= np.isin(data.cells, [cell, reference])
    outcome, indicator, merged = data.outcome[is_used], design[is_used, cell], design[is_used]
    merged[:, reference] += indicator
    merged[:, cell] = 0

    start = _estimate_log_odds(merged, outcome)[0]

    @cache
    def compute_deviance(log_ratio: float) -> float:
        offset = log_ratio * indicator
        logits = merged @ _estimate_log_odds(merged, outcome, offset, start)[0] + offset
        return -2 * log_expit(np.where(outcome, logits, -logits)).sum()

    best, worst = sorted([-_MAX_LOG_RATIO, _MAX_LOG_RATIO], key=compute_deviance)
    threshold = compute_deviance(best) + _PROFILE_DEVIANCE
    if compute_deviance(worst) <= threshold:
        return np.nan, -np.inf, np.inf, 1.0
    bound = brentq(lambda ratio: compute_deviance(ratio) - threshold, best, worst, xtol=1e-4)
    p = min(1.0, 2 * np.exp((compute_deviance(best) - compute_deviance(0.0)) / 2))
    return (np.inf, bound, np.inf, p) if best > 0 else (-np.inf, -np.inf, bound, p)


def estimate_odds_ratios(data: CellData, reference: int) -> pd.DataFrame:
    """Odds ratios with Wald or profile intervals, and standardised risks with Wilson intervals."""
    counts, cases, cell_count = data.sample_counts, data.case_counts, len(data.levels)
    design = _build_cell_design(data)
    coefficients, covariance = _estimate_log_odds(design, data.outcome)
    log_ratios = (coefficients - coefficients[reference])[:cell_count]
    errors = np.sqrt(np.abs(_compute_contrast_variances(covariance, reference)[:cell_count]))
    errors[reference] = np.nan
    p_values = 2 * stats.norm.sf(np.abs(log_ratios / errors))
    rows = np.column_stack(
        [log_ratios, log_ratios - _Z * errors, log_ratios + _Z * errors, p_values]
    )
    for cell in np.flatnonzero(errors**2 > _SEPARATED_VARIANCE):
        rows[cell] = _profile_separated_cell(data, design, int(cell), reference)
    risks, sizes = _standardise_risks(data)
    centres = (risks * sizes + _Z**2 / 2) / (sizes + _Z**2)
    margins = _Z * np.sqrt(sizes * risks * (1 - risks) + _Z**2 / 4) / (sizes + _Z**2)
    return pd.DataFrame(
        {
            "samples": counts,
            "cases": cases,
            "controls": counts - cases,
            "odds_ratio": np.exp(rows[:, 0]),
            "low": np.exp(rows[:, 1]),
            "high": np.exp(rows[:, 2]),
            "p": rows[:, 3],
            "risk": risks,
            "risk_low": (centres - margins).clip(0, risks),
            "risk_high": (centres + margins).clip(risks, 1),
        }
    )


@np.errstate(divide="ignore", invalid="ignore")  # a perfect fit has no residual variance
def estimate_mean_differences(data: CellData, reference: int) -> pd.DataFrame:
    """Least-squares differences and covariate-adjusted means, with t intervals."""
    design, cell_count = _build_cell_design(data), len(data.levels)
    if (residual_df := len(design) - design.shape[1]) < 1:
        raise DataError(f"{len(design)} samples cannot estimate {design.shape[1]} parameters.")
    inverse = np.linalg.inv(design.T @ design)
    coefficients = inverse @ design.T @ data.outcome
    covariance = inverse * np.sum((data.outcome - design @ coefficients) ** 2) / residual_df
    means, quantile = coefficients[:cell_count], stats.t.ppf(0.975, residual_df)
    differences, margins = means - means[reference], quantile * np.sqrt(covariance.diagonal())
    errors = np.sqrt(np.abs(_compute_contrast_variances(covariance, reference)[:cell_count]))
    errors[reference] = np.nan
    return pd.DataFrame(
        {
            "samples": data.sample_counts,
            "difference": differences,
            "low": differences - quantile * errors,
            "high": differences + quantile * errors,
            "p": 2 * stats.t.sf(np.abs(differences / errors), residual_df),
            "mean": means,
            "mean_low": means - margins[:cell_count],
            "mean_high": means + margins[:cell_count],
        }
    )


def run_effect_tests(data: CellData, is_ordinal: bool) -> pd.DataFrame:
    """Test for any association, and for an interaction beyond all lower-order terms.

    If every variable `is_ordinal`, a trend in the product of the levels is tested too.
    """
    order = data.levels.shape[1]
    compare = _compare_logistic_models if data.is_binary else _compare_linear_models
    saturated, lower_order = np.eye(len(data.levels)), data.build_terms(order - 1)
    results = {"association": compare(data, data.build_terms(0), saturated)}
    if order > 1:
        results["interaction"] = compare(data, lower_order, saturated)
        if data.is_binary:
            results["interaction_risk"] = _test_risk_additivity(data, lower_order)
    if is_ordinal:
        with_product = np.column_stack([lower_order, data.levels.prod(axis=1)])
        results["product" if order > 1 else "trend"] = compare(data, lower_order, with_product)
    return pd.DataFrame(results.values(), pd.Index(results, name="test"))


@np.errstate(divide="ignore")
def _compare_linear_models(data: CellData, null: np.ndarray, full: np.ndarray) -> TestResult:
    """The F test of two nested sets of cell terms."""
    bases = [orth(data.build_design(terms)) for terms in (null, full)]
    null_error, error = (np.sum((data.outcome - b @ (b.T @ data.outcome)) ** 2) for b in bases)
    df, residual_df = bases[1].shape[1] - bases[0].shape[1], len(data.cells) - bases[1].shape[1]
    if df < 1 or null_error < 1e-20 * np.sum(data.outcome**2):
        return _UNTESTABLE
    statistic = max(null_error - error, 0) / df / (error / residual_df)
    return TestResult(statistic, df, stats.f.sf(statistic, df, residual_df))


def _compare_logistic_models(data: CellData, null: np.ndarray, full: np.ndarray) -> TestResult:
    """The likelihood-ratio test of two nested sets of cell terms.

    Samples that the null model predicts perfectly carry no information, and are excluded from the
    degrees of freedom.
    """
    designs = [data.build_design(terms) for terms in (null, full)]
    logits = designs[0] @ _estimate_log_odds(designs[0], data.outcome)[0]
    is_informative = np.abs(logits) < _SEPARATED_LOGIT
    if not is_informative.any():
        return _UNTESTABLE
    null_basis, basis = (orth(design[is_informative], rcond=1e-9) for design in designs)
    if (df := basis.shape[1] - null_basis.shape[1]) < 1:
        return _UNTESTABLE
    outcome, null_risks = data.outcome[is_informative], expit(logits[is_informative])
    basis = basis * np.sqrt(len(basis))
    risks = expit(basis @ _estimate_log_odds(basis, outcome)[0])
    statistic = np.sum(_compute_deviance(outcome, null_risks) - _compute_deviance(outcome, risks))
    cell_risks = np.bincount(data.cells, expit(logits)) / data.sample_counts
    return _rescale_sparse_test(statistic, df, data.sample_counts, cell_risks, null, full)


def _test_risk_additivity(data: CellData, terms: np.ndarray) -> TestResult:
    """The likelihood-ratio test of a binomial model with the identity link, on the cells' risks."""
    if (df := len(terms) - terms.shape[1]) < 1:
        return _UNTESTABLE
    risks, sizes = _standardise_risks(data)
    weights, bound = sizes / sizes.sum(), 1e-9

    def compute_objective(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = (terms @ coefficients).clip(bound, 1 - bound)
        gradient = terms.T @ (2 * weights * (fitted - risks) / (fitted * (1 - fitted)))
        return weights @ _compute_deviance(risks, fitted), gradient

    result = minimize(
        compute_objective,
        terms.sum(axis=0) * (weights @ risks),
        jac=True,
        method="SLSQP",
        constraints=LinearConstraint(terms, 10 * bound, 1 - 10 * bound),
        options={"ftol": 1e-13, "maxiter": 500},
    )
    fitted = (terms @ result.x).clip(bound, 1 - bound)
    statistic, saturated = result.fun * sizes.sum(), np.eye(len(terms))
    return _rescale_sparse_test(statistic, df, data.sample_counts, fitted, terms, saturated)


def _rescale_sparse_test(
    statistic: float,
    df: int,
    counts: np.ndarray,
    risks: np.ndarray,
    null: np.ndarray,
    full: np.ndarray,
) -> TestResult:
    """Apply a Bartlett correction for the cells with an expected count under 5.

    The deviance of such a cell has a mean of up to 1.39 in place of 1. Each cell's exact excess is
    weighted by its share of the degrees of freedom: the leverage that `full` adds to `null`.
    """
    scales = np.sqrt(counts * risks * (1 - risks))[:, None]
    null_leverage, leverage = ((orth(scales * terms) ** 2).sum(axis=1) for terms in (null, full))
    excess = 0.0
    for cell in np.flatnonzero(counts * np.minimum(risks, 1 - risks) < _SPARSE_COUNT):
        count, risk = counts[cell], np.clip(risks[cell], 1e-12, 1 - 1e-12)
        cases = np.arange(count + 1)
        mean = count * stats.binom.pmf(cases, count, risk) @ _compute_deviance(cases / count, risk)
        excess += (leverage[cell] - null_leverage[cell]) * (mean - 1)
    statistic = max(statistic, 0) / (1 + max(excess, 0) / df)
    return TestResult(statistic, df, stats.chi2.sf(statistic, df))
