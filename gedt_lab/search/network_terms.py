"""Fits a summing neuron's weights, and estimates what adding or removing a term would change.

Terms are evaluated one block of samples at a time, so memory does not grow with their number.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from gedt_lab.networks.forward import compute_outputs
from gedt_lab.networks.objectives import RegressionObjective
from gedt_lab.networks.parser import parse_networks
from gedt_lab.networks.problem import NetworkProblem

_RIDGE = 0.1  # precision of the prior on a term's effect, per standard deviation
_BLOCK_SIZE = 2048  # samples
_MIN_UNEXPLAINED_SHARE = 1e-4  # of a term's variance; float32 cannot resolve less


class LogisticFit(NamedTuple):
    """The fitted effects of some standardised terms."""

    design: np.ndarray  # [effect, sample], float32; the first effect is the bias
    effects: np.ndarray
    covariance: np.ndarray
    weights: np.ndarray  # of the samples
    residuals: np.ndarray  # the gradient of each sample's log likelihood
    curvature: np.ndarray

    def estimate_losses(self) -> np.ndarray:
        """Approximate the log likelihood lost by removing each fitted term, by a Wald test."""
        return (self.effects**2 / (2 * self.covariance.diagonal()))[1:]


class TermPool:
    """Candidate terms, given as formulas, with their `means` and standard deviations (`scales`)."""

    def __init__(self, problem: NetworkProblem, formulas: Sequence[str]) -> None:
        self._problem, terms = problem, np.arange(len(formulas))
        self._sample_count = count = problem.data.values.shape[1]
        self._blocks = [slice(i, i + _BLOCK_SIZE) for i in range(0, count, _BLOCK_SIZE)]
        sentences = [problem.lexicon.tokenize(formula) for formula in formulas]
        self._programs = parse_networks(
            np.array([token for sentence in sentences for token in sentence], np.int32),
            np.cumsum([0, *map(len, sentences)]),
            len(problem.data.inputs),
        )
        # Moments about the first block's means need one pass, and lose no precision.
        first_block = compute_outputs(self._programs, terms, problem.data.values, self._blocks[0])
        self.means, moments = first_block.mean(axis=1).astype(float), np.zeros((2, len(terms)))
        for _, values in self._iter_centred(terms):
            moments += values.sum(axis=1) / count, np.vecdot(values, values) / count
        self.means += moments[0]
        self.scales = np.sqrt((moments[1] - moments[0] ** 2).clip(1e-8))

    def _iter_centred(self, terms: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield each block of samples, with the values of `terms` less their means."""
        means = self.means[terms, None].astype(np.float32)
        for block in self._blocks:
            values = compute_outputs(self._programs, terms, self._problem.data.values, block)
            values -= means
            yield block, values

    def fit_terms(self, terms: list[int], weights: np.ndarray, effects: np.ndarray) -> LogisticFit:
        """Fit a bias and `terms` by Newton's method, from `effects`. `weights` are per sample."""
        design = np.ones((len(terms) + 1, self._sample_count), np.float32)
        for row, term in zip(design[1:], terms, strict=True):
            row[:] = compute_outputs(self._programs, np.array([term]), self._problem.data.values)
            row -= np.float32(self.means[term])
            row /= np.float32(self.scales[term])
        objective, ridge = self._problem.objective, np.diag([1e-6, *[_RIDGE] * len(terms)])
        for _ in range(25):
            fitted = expit(np.concatenate([effects @ design[:, block] for block in self._blocks]))
            errors, slopes = objective.desired_outputs - fitted, fitted * (1 - fitted)
            residuals, curvature = weights * errors, weights * slopes
            if isinstance(objective, RegressionObjective):  # least squares
                noise = max(residuals @ errors / max(weights.sum() - len(design), 1), 1e-6)
                residuals, curvature = residuals * slopes / noise, curvature * slopes / noise
            information, gradient = ridge.copy(), -ridge @ effects
            for block in self._blocks:
                values = design[:, block].astype(float)
                information += (values * curvature[block]) @ values.T
                gradient += values @ residuals[block]
            inverse = np.linalg.inv(information)
            step = inverse @ gradient
            effects = effects + step / max(1, abs(step).max())
            if abs(step).max() < 0.005:
                break
        return LogisticFit(design, effects, inverse, weights, residuals, curvature)

    def estimate_gains(self, fit: LogisticFit, terms: np.ndarray) -> np.ndarray:
        """Approximate the log likelihood that each of `terms` adds to `fit`, by a score test."""
        residuals, curvature = fit.residuals.astype(np.float32), fit.curvature.astype(np.float32)
        scores, squares = np.zeros((2, len(terms)))
        cross_products = np.zeros((len(terms), len(fit.design)))
        for block, values in self._iter_centred(terms):
            scores += values @ residuals[block]
            cross_products += values @ (fit.design[:, block] * curvature[block]).T
            squares += np.square(values, out=values) @ curvature[block]
        unexplained = squares - np.vecdot(cross_products @ fit.covariance, cross_products)
        variance = np.maximum(unexplained, _MIN_UNEXPLAINED_SHARE * squares)
        return scores**2 / (2 * (variance + _RIDGE * self.scales[terms] ** 2))
