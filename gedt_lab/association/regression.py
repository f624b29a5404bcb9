"""Penalised logistic regression, and the products of a design matrix [column, sample].

A float32 design is converted to float64 in chunks, so memory does not grow with the sample count.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

_CHUNK_CELLS = 2**15  # of the design; as float64 they fit the L2 cache
_MIN_CHUNK_SIZE = 512
_MAX_ITERATIONS = 100
_MAX_SWEEPS = 30  # over the classes of a multinomial regression
_SWEEP_TOLERANCE = 0.1  # on a sweep's change, in χ² units
_MAX_DECREMENT_RATIO = 0.1  # while the decrement falls faster, the Hessian is reused
_LOSS_TOLERANCE = 1e-6  # a smaller increase is rounding error


class LogisticConfig(NamedTuple):
    """The penalty and the stopping rule of `fit_logistic`."""

    ridge: np.ndarray  # [column]: each coefficient's prior precision
    tolerance: float  # on the Newton decrement, which is in χ² units


def _split_samples(design: np.ndarray) -> list[slice]:
    size = max(_CHUNK_CELLS // max(len(design), 1), _MIN_CHUNK_SIZE)
    return [slice(start, start + size) for start in range(0, design.shape[1], size)]


def compute_gram(design: np.ndarray, weights: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    """Compute the weighted products of the design's columns, plus `ridge` on the diagonal."""
    gram, roots = np.diag(ridge), np.sqrt(weights)
    for chunk in _split_samples(design):
        scaled = design[:, chunk] * roots[chunk]
        gram += scaled @ scaled.T
    return gram


def compute_products(design: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Compute `design @ values`."""
    return np.sum([design[:, c] @ values[c] for c in _split_samples(design)], axis=0, dtype=float)


def predict_linear(design: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """Compute `coefficients @ design`."""
    return np.concatenate([coefficients @ design[:, c] for c in _split_samples(design)], axis=-1)


def fit_logistic(
    design: np.ndarray,
    outcome: np.ndarray,
    coefficients: np.ndarray,
    config: LogisticConfig,
    offset: np.ndarray | float = 0.0,
) -> np.ndarray:
    """Maximise the penalised log likelihood by Newton's method with step halving.

    `outcome` is between 0 and 1, and `coefficients` is the starting point.
    """

    def evaluate_loss(
        trial: np.ndarray, logits: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        odds = np.exp(-abs(logits))  # of the less likely class, so they cannot overflow
        loss = np.log(1 + odds).sum() + (logits.clip(0) - outcome * logits).sum()
        minor_risks = odds / (1 + odds)
        residuals = outcome - (logits > 0) + np.copysign(minor_risks, (logits > 0) - 0.5)
        return loss + config.ridge @ trial**2 / 2, residuals, minor_risks * (1 - minor_risks)

    logits, previous_decrement = predict_linear(design, coefficients) + offset, np.inf
    loss, residuals, weights = evaluate_loss(coefficients, logits)
    gram = compute_gram(design, weights, config.ridge)
    for _ in range(_MAX_ITERATIONS):
        # The design's own precision suffices for a gradient and for a change of the logits.
        gradient = compute_products(design, residuals.astype(design.dtype))
        gradient -= config.ridge * coefficients
        step = np.linalg.solve(gram, gradient)
        if step @ gradient > _MAX_DECREMENT_RATIO * previous_decrement:
            gram = compute_gram(design, weights, config.ridge)
            step = np.linalg.solve(gram, gradient)
        if (previous_decrement := step @ gradient) < config.tolerance:
            return coefficients + step
        change = step.astype(design.dtype) @ design
        trial = evaluate_loss(coefficients + step, logits + change)
        while trial[0] > loss + _LOSS_TOLERANCE:
            step, change = step / 2, change / 2
            trial = evaluate_loss(coefficients + step, logits + change)
        coefficients, logits = coefficients + step, logits + change
        loss, residuals, weights = trial
    return coefficients


def fit_multinomial(
    design: np.ndarray, outcome: np.ndarray, coefficients: np.ndarray, config: LogisticConfig
) -> np.ndarray:
    """Fit a softmax regression to the indicators `outcome` [class, sample], one class at a time.

    With the other classes fixed, a class is a logistic regression whose offset is their total.
    """
    coefficients = coefficients.copy()
    logits = predict_linear(design, coefficients)
    for _ in range(_MAX_SWEEPS):
        change, odds = 0.0, np.exp(logits - (shift := logits.max(axis=0)))
        for label, own in enumerate(outcome):
            others = np.delete(odds, label, axis=0).sum(axis=0).clip(1e-300)
            offset = -np.log(others) - shift
            coefficients[label] = fit_logistic(design, own, coefficients[label], config, offset)
            updated = predict_linear(design, coefficients[label])
            risks = expit(updated + offset)
            change += (risks * (1 - risks)) @ (updated - logits[label]) ** 2
            logits[label], odds[label] = updated, np.exp((updated - shift).clip(max=500))
        if change < _SWEEP_TOLERANCE:
            break
    return coefficients
