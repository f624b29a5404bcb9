"""The null model: a regression of the outcome on everything that a finding is conditional on.

Two classes get a logistic regression, and more classes a multinomial one: against all the rest, a
middle class's log odds are not additive even if the effects are. A quantitative trait gets a linear
regression whose residuals are replaced by normal scores, so that skewed or heavy-tailed noise gives
no more findings than normal noise. Each modelled class, or the trait, is a *channel*, and gives
each sample a score residual and a weight (the variance of that residual).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit, ndtri, softmax

from gedt_lab.association.regression import (
    LogisticConfig,
    compute_gram,
    compute_products,
    fit_logistic,
    fit_multinomial,
    predict_linear,
)

_RIDGE = 0.01  # prior precision of a coefficient; it keeps separated or collinear columns finite
_TOLERANCE = 1e-3
_MIN_RELATIVE_VARIANCE = 0.25


@dataclass(frozen=True, eq=False)
class NullModel:
    """A fitted null model. Arrays have shape [channel, sample] unless stated otherwise."""

    outcome: np.ndarray  # class indicators, or the standardised trait
    is_quantitative: bool
    design: np.ndarray  # float32 [column, sample]; the first column is the intercept
    coefficients: np.ndarray  # [channel, column]
    fitted: np.ndarray  # probabilities, or the trait's conditional mean
    residuals: np.ndarray
    weights: np.ndarray

    @property
    def is_constant(self) -> bool:
        """Whether the model has only an intercept."""
        return len(self.design) == 1

    @cached_property
    def class_proportions(self) -> np.ndarray:
        """The proportion of samples in each channel's class."""
        return self.outcome.mean(axis=1)

    def add_columns(self, columns: np.ndarray) -> NullModel:
        """Refit with further design columns of shape [column, sample]."""
        if not len(columns):
            return self
        design = np.concatenate([self.design, columns], dtype=np.float32)
        if self.is_quantitative:
            return _fit_linear(self.outcome[0], design)
        start = np.pad(self.coefficients, [(0, 0), (0, len(columns))])
        return _fit_channels(self.outcome, design, start)

    def fit_intercept(self, samples: np.ndarray) -> NullModel:
        """Fit only an intercept, to the outcomes at the indices `samples`."""
        if self.is_quantitative:
            return fit_constant_model(self.outcome[0, samples], 0)
        return _fit_proportions(self.outcome[:, samples])

    def normalize_trait(self) -> NullModel:
        """Refit on the normal scores of the trait, which no monotonic change of scale alters."""
        return _fit_linear(compute_normal_scores(self.outcome[0]), self.design)

    def compute_retained_variance(self, dosages: np.ndarray) -> np.ndarray:
        """Compute, for each row of `dosages`, the weighted variance fraction outside the design."""
        weights, inverse = self._projection
        weighted = dosages * weights
        products = (weighted @ self.design.T).astype(float)
        squares = np.vecdot(weighted, dosages)
        total = squares - products[:, 0] ** 2 / weights.sum()
        return (squares - np.vecdot(products @ inverse, products)) / total.clip(1e-9)

    @cached_property
    def _projection(self) -> tuple[np.ndarray, np.ndarray]:
        weights = self.weights.mean(axis=0)
        return weights.astype(np.float32), _invert_gram(self.design, weights)


def fit_constant_model(outcome: np.ndarray, class_count: int) -> NullModel:
    """Fit an intercept to class numbers, or to a quantitative trait if `class_count` is 0."""
    if not class_count:
        low, high = np.quantile(outcome, [0.05, 0.95])
        if high > low:  # an outlier would distort the fit, and so the rank of every residual
            outcome = outcome.clip(2 * low - high, 2 * high - low)
        trait = (outcome - outcome.mean()) / (outcome.std() or 1)
        return _fit_linear(trait, np.ones((1, len(outcome)), np.float32))
    labels = np.arange(int(class_count == 2), class_count)
    return _fit_proportions((outcome == labels[:, None]).astype(float))


def _fit_proportions(indicators: np.ndarray) -> NullModel:
    design = np.ones((1, indicators.shape[1]), np.float32)
    proportions = indicators.mean(axis=1, keepdims=True).clip(1e-12, 1 - 1e-12)
    fitted = np.broadcast_to(proportions, indicators.shape)
    residuals, weights = indicators - fitted, fitted * (1 - fitted)
    intercepts = logit(proportions) if len(indicators) == 1 else np.log(proportions)
    return NullModel(indicators, False, design, intercepts, fitted, residuals, weights)


def compute_normal_scores(values: np.ndarray) -> np.ndarray:
    """Replace each value with the normal quantile of its mid-rank."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ndtri((counts.cumsum() - counts / 2) / len(values))[inverse]


def _build_ridge(design: np.ndarray) -> np.ndarray:
    return np.array([1e-9, *[_RIDGE] * (len(design) - 1)])  # the intercept is not shrunk


def _invert_gram(design: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.linalg.inv(compute_gram(design, weights, _build_ridge(design)))


def _fit_channels(outcome: np.ndarray, design: np.ndarray, start: np.ndarray) -> NullModel:
    config = LogisticConfig(_build_ridge(design), _TOLERANCE)
    if len(outcome) == 1:
        coefficients = fit_logistic(design, outcome[0], start[0], config)[None]
        fitted = expit(predict_linear(design, coefficients))
    else:
        coefficients = fit_multinomial(design, outcome, start, config)
        fitted = softmax(predict_linear(design, coefficients), axis=0)
    fitted = fitted.clip(1e-9, 1 - 1e-9)
    residuals, weights = outcome - fitted, fitted * (1 - fitted)
    return NullModel(outcome, False, design, coefficients, fitted, residuals, weights)


def _fit_linear(trait: np.ndarray, design: np.ndarray) -> NullModel:
    inverse = _invert_gram(design, np.ones(len(trait)))

    def project(values: np.ndarray) -> np.ndarray:
        return predict_linear(design, inverse @ compute_products(design, values))

    coefficients = inverse @ compute_products(design, trait)
    fitted = predict_linear(design, coefficients)
    scores = compute_normal_scores((trait - fitted).round(9))
    residuals = scores - project(scores)
    residuals /= max(np.sqrt(residuals @ residuals / max(len(trait) - len(design), 1)), 1e-6)
    # The variance may depend on the design. If ignored, that would look like an interaction.
    variances = project(residuals**2).clip(_MIN_RELATIVE_VARIANCE)
    variances /= variances.mean()
    channels = (values[None] for values in (coefficients, fitted, residuals, variances))
    return NullModel(trait[None], True, design, *channels)
