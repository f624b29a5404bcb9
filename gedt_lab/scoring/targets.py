"""The outcome that a model is fitted to: its validation, its strata and its leaf values."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.stats import rankdata
lazy from sklearn.utils.multiclass import check_classification_targets

from gedt_lab.datasets.columns import Column
from gedt_lab.datasets.outcome import MAX_CLASSES, ClassLabels, encode_classes, order_classes
from gedt_lab.errors import DataError
from gedt_lab.formatting import format_truncated_list
from gedt_lab.scoring.bitsets import Bitsets, compute_genotype_evenness, pack_bitsets
from gedt_lab.scoring.evidence import Prior, build_prior

TIE_TOLERANCE = 1 - 1e-12  # weighted counts with a ratio above this differ only by rounding


class Target:
    """A validated outcome. The sufficient statistics of a cell are its counts by stratum.

    Attributes
    ----------
    codes : ndarray
        Each sample's stratum: its class, or its tertile of a quantitative outcome.
    sizes : ndarray
        The number of samples in each stratum.
    classes : tuple
        The class labels, with the case last; empty for a quantitative outcome.
    """

    def __init__(self, codes: np.ndarray, classes: Sequence[Any] = ()) -> None:
        self.codes, self.sizes, self.classes = codes, np.bincount(codes), ClassLabels(classes)

    def pack_bitsets(self, X: pd.DataFrame, columns: Mapping[str, Column]) -> Bitsets:
        """Pack `columns` so that each stratum occupies whole words."""
        return pack_bitsets(X, columns, self.codes, self.sizes)

    def build_prior(self, bitsets: Bitsets, splits_per_column: np.ndarray) -> Prior:
        """Tabulate the log marginal likelihood of cells, and the penalties of the search."""
        return build_prior(self.sizes, splits_per_column, compute_genotype_evenness(bitsets))


class ClassTarget(Target):
    """Class labels `y`, of which `case` marks a case. With `balanced`, classes weigh equally."""

    def __init__(self, y: Any, case: Any = None, balanced: bool = True) -> None:
        with np.errstate(invalid="ignore"):  # scikit-learn casts infinity before rejecting it
            check_classification_targets(np.asarray(y))
        classes = order_classes(y, case)
        if not 2 <= len(classes) <= MAX_CLASSES:
            count = "one class" if len(classes) == 1 else f"{len(classes):,} classes"
            raise DataError(
                f"The outcome has {count} ({format_truncated_list(classes)}); "
                f"it needs 2 to {MAX_CLASSES}."
            )
        written = getattr(y, "attrs", {}).get("written")
        super().__init__(encode_classes(y, classes), ClassLabels(classes, written))
        self.balanced, self.weights = balanced, compute_class_weights(self.sizes, balanced)


class RegressionTarget(Target):
    """A quantitative outcome `y`. `quantiles` are its mid-ranks, between 0 and 1."""

    def __init__(self, y: Any) -> None:
        try:
            self.values = np.asarray(y).astype(float)
        except TypeError, ValueError:
            raise DataError(
                f"The outcome holds {format_truncated_list(pd.unique(y))}, which are not numbers. "
                "For classes, use a classifier."
            ) from None
        if np.isinf(self.values).any():
            raise DataError("The outcome y holds infinity. Leave those rows out.")
        if len(self.values) == 1:
            raise DataError("There is only 1 sample, and a fit needs more.")
        self.quantiles = (rankdata(self.values) - 0.5) / len(self.values)
        super().__init__(np.unique((3 * self.quantiles).astype(np.int64), return_inverse=True)[1])


def compute_class_weights(sizes: Sequence[int] | np.ndarray, balanced: bool) -> np.ndarray:
    """Compute the weight of one sample of each class. Balanced classes have equal totals."""
    sizes = np.asarray(sizes)
    return sizes.sum() / (len(sizes) * np.maximum(sizes, 1)) if balanced else np.ones(len(sizes))


def find_majority_class(counts: Sequence[int], weights: Sequence[float]) -> int:
    """Find the class of greatest weighted count. A tie goes to the most frequent."""
    weighted = [count * weight for count, weight in zip(counts, weights, strict=True)]
    threshold = max(weighted) * TIE_TOLERANCE
    return max(
        (c for c, total in enumerate(weighted) if total >= threshold), key=counts.__getitem__
    )
