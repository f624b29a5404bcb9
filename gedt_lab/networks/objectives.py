"""Scores networks' outputs against two classes or a quantitative outcome.

`outputs` has the shape [network, sample]. `skipped` has the same shape and marks the samples that
lack one of a network's variables; it is None for complete data. Dropping those samples would reward
variables with many missing values, so they stay in every denominator and contribute no fitness.
"""

import numpy as np
from scipy.special import ndtri, xlogy

from gedt_lab.scoring import metrics
from gedt_lab.scoring.bitsets import count_intersections, pack_bits
from gedt_lab.scoring.targets import ClassTarget, RegressionTarget

type SkipMask = np.ndarray | None
_MIN_PROBABILITY = 1e-4  # outputs are clipped to this distance from 0 and 1
_MIN_UNEXPLAINED_VARIANCE = 1e-6


class ClassObjective:
    """A classification `metric`, in which a skipped sample is an error."""

    def __init__(self, target: ClassTarget, metric: str) -> None:
        self.target, self.metric, self.is_case = target, metric, target.codes == 1
        self.desired_outputs = self.is_case.astype(np.float32)
        self._class_bits = pack_bits(np.stack([~self.is_case, self.is_case]))

    def find_correct_samples(self, predicted: np.ndarray, skipped: SkipMask) -> np.ndarray:
        """Set a bit for each sample that a network predicts correctly. Both inputs are packed."""
        correct = predicted ^ self._class_bits[0]
        return correct if skipped is None else correct & ~skipped

    def score_correct_samples(self, correct: np.ndarray) -> np.ndarray:
        """Compute a metric of the confusion matrix from the results of `find_correct_samples`."""
        return metrics.CONFUSION_METRICS[self.metric](
            self._count_confusion(correct, self.target.sizes)
        )

    def evaluate_cases(self, outputs: np.ndarray, skipped: SkipMask) -> np.ndarray:
        """Set a bit for each sample that a network's output predicts correctly."""
        skipped_bits = None if skipped is None else pack_bits(skipped)
        return self.find_correct_samples(pack_bits(outputs >= 0.5), skipped_bits)

    def compute_case_bits(self, case_results: np.ndarray) -> np.ndarray:
        """Convert the results of `evaluate_cases` to the input of lexicase selection."""
        return case_results

    def compute_fitness(self, outputs: np.ndarray, skipped: SkipMask) -> np.ndarray:
        """Compute the metric for each network."""
        if self.metric not in metrics.RANKING_METRICS:
            return self.score_correct_samples(self.evaluate_cases(outputs, skipped))
        # Rank skipped cases last and skipped controls first, without ties.
        codes = self.target.codes
        extremes = np.linspace(1e20, 2e20, len(codes), dtype=np.float32)
        worst = np.where(self.is_case, -extremes, extremes)
        risk = outputs if skipped is None else np.where(skipped, worst, outputs)
        return metrics.RANKING_METRICS[self.metric](risk, codes, 1 - codes)

    def score_predictions(self, output: np.ndarray, threshold: float) -> float:
        """Compute the balanced accuracy of one network's predictions."""
        correct = self._count_by_class(pack_bits((output >= threshold) == self.is_case)[None])
        return float((correct / self.target.sizes).mean())

    def find_best_threshold(self, output: np.ndarray) -> float:
        """Find the threshold on one network's output that maximises balanced accuracy."""
        levels, inverse = np.unique(output, return_inverse=True)
        weights = np.where(self.is_case, 1, -1) / self.target.sizes[self.target.codes]
        return float(levels[::-1][np.bincount(inverse, weights)[::-1].cumsum().argmax()])

    def compute_gain(self, outputs: np.ndarray, skipped: SkipMask) -> np.ndarray:
        """Compute the log likelihood ratio against a constant, on the samples that are not skipped.

        It is the greater of two ratios: for the outputs as probabilities, and as predicted classes.
        """
        sizes = np.tile(self.target.sizes, (len(outputs), 1))
        assumed_log_odds = 0.0 if self.target.balanced else np.log(sizes[0, 1] / sizes[0, 0])
        sizes -= 0 if skipped is None else self._count_by_class(pack_bits(skipped))
        offset = np.log((sizes[:, 1:] + 1e-9) / (sizes[:, :1] + 1e-9)) - assumed_log_odds
        probabilities = outputs.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
        as_case, as_control = probabilities * np.exp(offset, dtype=np.float32), 1 - probabilities
        as_own_class = as_case * self.desired_outputs + as_control * ~self.is_case
        log_likelihoods = np.log(as_own_class / (as_case + as_control))
        if skipped is not None:
            log_likelihoods *= ~skipped
        soft = log_likelihoods.sum(axis=1, dtype=float)
        confusion = self._count_confusion(self.evaluate_cases(outputs, skipped), sizes)
        hard = _compute_log_likelihood(confusion[..., 0]) + _compute_log_likelihood(
            confusion[..., 1]
        )
        hard[metrics.compute_balanced_accuracy(confusion) <= 0.5] = -np.inf
        return np.maximum(soft, hard) - _compute_log_likelihood(sizes)

    def compute_sample_weights(self, included: np.ndarray) -> np.ndarray:
        """Weight the `included` samples for a fit. The weights sum to the effective sample size."""
        codes = self.target.codes
        sizes = np.maximum(np.bincount(codes[included], minlength=2), 1)
        return included * ((2 * sizes[::-1] / sizes.sum())[codes] if self.target.balanced else 1.0)

    def _count_by_class(self, bits: np.ndarray) -> np.ndarray:
        return count_intersections(bits, self._class_bits)

    def _count_confusion(self, correct_bits: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        correct = self._count_by_class(correct_bits)
        wrong = sizes - correct
        return np.stack([correct[:, 0], *wrong.T, correct[:, 1]], axis=1).reshape(-1, 2, 2)


class RegressionObjective:
    """r², in which a skipped sample's share of the variance is unexplained."""

    def __init__(self, target: RegressionTarget, scale: bool) -> None:
        y = target.values
        self.low, self.span = (float(y.min()), float(np.ptp(y)) or 1.0) if scale else (0.0, 1.0)
        self.desired_outputs = ((y - self.low) / self.span).astype(np.float32)
        self._normal_scores = ndtri(target.quantiles)
        self._rank_transform = np.sort(self.desired_outputs), np.sort(self._normal_scores)
        self._total_squares = max(float(self.desired_outputs.var(dtype=float)) * len(y), 1e-12)

    def evaluate_cases(self, outputs: np.ndarray, skipped: SkipMask) -> np.ndarray:
        """Compute each network's absolute error on each sample."""
        errors = abs(outputs - self.desired_outputs)
        return errors if skipped is None else np.where(skipped, np.float32(1e30), errors)

    def compute_case_bits(self, case_results: np.ndarray) -> np.ndarray:
        """Mark errors within epsilon of the least: the median absolute deviation of a subsample."""
        subsample = np.sort(case_results[:: len(case_results) // 32 + 1].T.copy())
        middle = subsample.shape[1] // 2
        epsilon = np.sort(abs(subsample - subsample[:, middle, None]))[:, middle]
        limit = np.minimum(case_results.min(axis=0) + epsilon, np.float32(1e29))
        return pack_bits(case_results <= limit)

    def compute_fitness(self, outputs: np.ndarray, skipped: SkipMask) -> np.ndarray:
        """Compute r². Skipped samples shrink a positive value towards 0, but not a negative one."""
        residual, total, _ = self._sum_squares(outputs, skipped)
        explained = total - residual
        return explained / np.where(explained > 0, self._total_squares, np.maximum(total, 1e-12))

    def score_predictions(self, output: np.ndarray, threshold: float) -> float:
        """Compute the r² of one network's predictions."""
        return float(self.compute_fitness(output[None], None)[0])

    def compute_gain(self, outputs: np.ndarray, skipped: SkipMask) -> np.ndarray:
        """Compute the normal log likelihood ratio against a constant, on unskipped samples.

        It is capped by the same ratio on normal scores, so that one outlier cannot be a finding.
        """
        residual, total, count = self._sum_squares(outputs, skipped)
        included = np.ones(outputs.shape, bool) if skipped is None else ~skipped
        a, b = (
            (v - (v * included).sum(axis=1, keepdims=True) / count[:, None]) * included
            for v in (np.interp(outputs, *self._rank_transform), self._normal_scores)
        )
        rank_r2 = np.vecdot(a, b).clip(0) ** 2 / (np.vecdot(a, a) * np.vecdot(b, b) + 1e-12)
        unexplained = np.maximum((residual + 1e-12) / (total + 1e-12), 1 - rank_r2)
        return -count / 2 * np.log(np.maximum(unexplained, _MIN_UNEXPLAINED_VARIANCE))

    def compute_sample_weights(self, included: np.ndarray) -> np.ndarray:
        """Weight the `included` samples equally."""
        return included * 1.0

    def _sum_squares(self, outputs: np.ndarray, skipped: SkipMask) -> tuple[np.ndarray, ...]:
        """Return the residual and total sums of squares, and the count, of unskipped samples."""
        errors = outputs - self.desired_outputs
        centred = self.desired_outputs - self.desired_outputs.mean(dtype=float)
        total, count = np.full(len(errors), self._total_squares), np.full(len(errors), len(centred))
        if skipped is not None:
            errors[skipped] = 0
            count = np.maximum(count - skipped.sum(axis=1), 1)
            total -= np.vecdot(skipped, centred**2) + np.vecdot(skipped, centred) ** 2 / count
        return np.vecdot(errors, errors).astype(float), total.clip(0), count


def _compute_log_likelihood(counts: np.ndarray) -> np.ndarray:
    """The maximised multinomial log likelihood of each row of class counts."""
    return xlogy(counts, counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).sum(axis=1)
