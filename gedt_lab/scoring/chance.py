"""The score of a model whose predictions are independent of the outcome."""

import numpy as np


def compute_chance_score(metric: str, class_counts: np.ndarray | None = None) -> float | None:
    """Compute the chance level of `metric`.

    Parameters
    ----------
    metric : str
        A fitness metric's name, or "evidence".
    class_counts : ndarray, optional
        The number of samples in each class, with the case last.

    Returns
    -------
    float or None
        None if the metric is unknown, or needs `class_counts` and lacks them.
    """
    scores = {"evidence": 0.0, "r2": 0.0, "auc": 0.5, "balanced_accuracy": 0.5}
    if class_counts is not None:
        shares = class_counts / class_counts.sum()
        scores["balanced_accuracy"] = 1 / len(shares)
        scores["accuracy"], scores["average_precision"] = shares.max(), shares[-1]
        scores["f1"] = 2 * shares[-1] / (1 + shares[-1])  # every sample predicted as a case
    return scores.get(metric)
