"""The confusion matrix of any classifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gedt_lab import display
from gedt_lab.datasets.outcome import encode_classes, order_classes
from gedt_lab.errors import DataError


@dataclass(frozen=True, eq=False, repr=False)
class ConfusionMatrix:
    """Sample counts by true and predicted class, with the metrics derived from them."""

    counts: np.ndarray  # [true class, predicted class]
    classes: tuple[Any, ...]  # with two classes, the control and then the case

    @classmethod
    def of(cls, y: Any, predicted: Any, classes: Sequence[Any] | None = None) -> ConfusionMatrix:
        """Count true labels against predicted labels.

        Parameters
        ----------
        y, predicted : array-like
            The true and the predicted label of each sample.
        classes : sequence, optional
            The labels in order, with the case last. By default, those that occur.
        """
        if len(y) != len(predicted):
            raise DataError(f"There are {len(predicted):,} samples, but y has {len(y):,} labels.")
        if classes is None:
            labels = pd.Series([*order_classes(y), *order_classes(predicted)], dtype=object)
            labels.attrs = getattr(y, "attrs", {})  # they may name the case label
            classes = order_classes(labels)
        true_indices = encode_classes(y, classes)
        return count_confusion(true_indices, encode_classes(predicted, classes), classes)

    @property
    def total(self) -> int:
        """The number of samples."""
        return int(self.counts.sum())

    @property
    def sensitivity(self) -> Any:
        """The true positive rate. With over two classes, a Series of one-versus-rest rates."""
        return self._format_rates(self._compute_recalls())

    @property
    def specificity(self) -> Any:
        """The true negative rate. With over two classes, a Series of one-versus-rest rates."""
        negatives = self.total - self.counts.sum(axis=1)
        false_positives = self.counts.sum(axis=0) - self.counts.diagonal()
        return self._format_rates(_divide_or_nan(negatives - false_positives, negatives))

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall over the classes that have samples."""
        return float(np.nanmean(self._compute_recalls())) if self.total else np.nan

    @property
    def accuracy(self) -> float:
        """The fraction of samples classified correctly."""
        return float(_divide_or_nan(self.counts.trace(), self.total))

    def _compute_recalls(self) -> np.ndarray:
        return _divide_or_nan(self.counts.diagonal(), self.counts.sum(axis=1))

    def _format_rates(self, rates: np.ndarray) -> Any:
        return float(rates[1]) if len(rates) == 2 else pd.Series(rates, list(self.classes))

    def to_frame(self) -> pd.DataFrame:
        """Return the counts, with true classes as rows and predicted classes as columns."""
        rows, columns = (pd.Index(self.classes, name=name) for name in ("true", "predicted"))
        return pd.DataFrame(self.counts, rows, columns)

    def __repr__(self) -> str:
        scores = f"balanced accuracy {self.balanced_accuracy:.3f}"
        if len(self.classes) == 2:
            scores += f", sensitivity {self.sensitivity:.3f}, specificity {self.specificity:.3f}"
        return f"{self.to_frame()}\n{scores}"

    def _repr_html_(self) -> str:
        return display.render_confusion(self)


def count_confusion(true: np.ndarray, predicted: np.ndarray, classes: Sequence) -> ConfusionMatrix:
    """Count a confusion matrix from `true` and `predicted` indices into `classes`."""
    counts = np.bincount(true * len(classes) + predicted, minlength=len(classes) ** 2)
    return ConfusionMatrix(counts.reshape(len(classes), -1), tuple(classes))


def _divide_or_nan(numerator: Any, denominator: Any) -> np.ndarray:
    return numerator / np.where(denominator, denominator, np.nan)
