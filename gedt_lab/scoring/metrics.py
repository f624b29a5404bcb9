"""Classification metrics, vectorised over a population.

`confusion` has the shape [model, true class, predicted class]. `risk`, `cases` and `controls` have
the shape [model, group], where a group is a set of samples with one predicted risk, such as a leaf.
"""

from collections.abc import Callable

import numpy as np


def compute_balanced_accuracy(confusion: np.ndarray) -> np.ndarray:
    """Compute the mean recall over the classes."""
    # The built-in sum adds whole rows, which is faster than NumPy's reduction of a short axis.
    recalls = confusion.diagonal(0, 1, 2).T / np.maximum(sum(confusion.T), 1)
    return np.divide(sum(recalls), len(recalls))


def compute_accuracy(confusion: np.ndarray) -> np.ndarray:
    """Compute the proportion of correct predictions."""
    return confusion.trace(0, 1, 2) / np.maximum(confusion.sum(axis=(1, 2)), 1)


def compute_f1(confusion: np.ndarray) -> np.ndarray:
    """Compute the F1 score of class 1, the case."""
    doubled = 2 * confusion[:, 1, 1]
    return doubled / np.maximum(doubled + confusion[:, 0, 1] + confusion[:, 1, 0], 1)


def compute_auc(risk: np.ndarray, cases: np.ndarray, controls: np.ndarray) -> np.ndarray:
    """Compute the area under the ROC curve."""
    true_positives, false_positives = _count_positives(risk, cases, controls)
    heights = true_positives - np.diff(true_positives, prepend=0) / 2
    area = (np.diff(false_positives, prepend=0) * heights).sum(axis=1)
    return area / np.maximum(true_positives[:, -1] * false_positives[:, -1], 1)


def compute_average_precision(
    risk: np.ndarray, cases: np.ndarray, controls: np.ndarray
) -> np.ndarray:
    """Compute the area under the precision-recall curve, without interpolation."""
    true_positives, false_positives = _count_positives(risk, cases, controls)
    precision = true_positives / np.maximum(true_positives + false_positives, 1)
    area = (np.diff(true_positives, prepend=0) * precision).sum(axis=1)
    return area / np.maximum(true_positives[:, -1], 1)


def _count_positives(risk: np.ndarray, *class_counts: np.ndarray) -> list[np.ndarray]:
    """Count each class's samples at or above each threshold, in descending order of risk."""
    order = np.argsort(-risk, axis=1)
    is_last_of_tie = np.diff(np.take_along_axis(risk, order, axis=1), append=-np.inf) != 0
    ordered = (np.take_along_axis(np.broadcast_to(c, risk.shape), order, 1) for c in class_counts)
    return [np.maximum.accumulate(c.cumsum(axis=1) * is_last_of_tie, axis=1) for c in ordered]


CONFUSION_METRICS: dict[str, Callable[..., np.ndarray]] = {
    "balanced_accuracy": compute_balanced_accuracy,
    "accuracy": compute_accuracy,
    "f1": compute_f1,
}
RANKING_METRICS: dict[str, Callable[..., np.ndarray]] = {
    "auc": compute_auc,
    "average_precision": compute_average_precision,
}
CLASSIFICATION_METRICS = (*CONFUSION_METRICS, *RANKING_METRICS)
BINARY_METRICS = ("f1", *RANKING_METRICS)
