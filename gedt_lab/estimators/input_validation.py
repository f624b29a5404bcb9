"""How every estimator validates its data. Column names are kept, and missing values allowed."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, column_or_1d

from gedt_lab.datasets.frames import get_arrow_column_names, to_frame
from gedt_lab.datasets.outcome import align_outcome, order_classes, validate_outcome
from gedt_lab.datasets.training_frame import decode_training_frame
from gedt_lab.errors import DataError


class TabularEstimator(BaseEstimator):
    """Validates training data, and matches new data to its columns.

    Attributes
    ----------
    written_labels_ : tuple or None
        The values of a two-class outcome as the training file wrote them, (control, case).
    """

    def align_outcome(self, y: Any) -> pd.Series:
        """Express another cohort's outcome in this model's class labels.

        Parameters
        ----------
        y : array-like
            Spelled case/control, 1/0, 2/1 or as in the training file.

        Returns
        -------
        pandas.Series
            Comparable with the result of `predict`. A quantitative outcome is unchanged.
        """
        check_is_fitted(self)
        if not hasattr(self, "classes_"):
            return y if isinstance(y, pd.Series) else pd.Series(np.ravel(y))
        classes = getattr(getattr(self, "phenotype_", None), "classes", None)
        return align_outcome(
            y, classes or order_classes(self.classes_), getattr(self, "written_labels_", None)
        )

    def get_column_names(self) -> list[str]:
        """Return the training columns' names; those of an array are V1, V2 and so on."""
        if hasattr(self, "feature_names_in_"):
            return list(self.feature_names_in_)
        return [f"V{index + 1}" for index in range(self.n_features_in_)]

    def _validate_training_data(self, X: Any, y: Any) -> tuple[pd.DataFrame, pd.Series]:
        """Validate X and y, and record the columns. scikit-learn's checks match the messages."""
        if y is None:
            raise DataError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        if isinstance(y, list | tuple) and any(isinstance(label, str) for label in y):
            validate_outcome(np.array(y, dtype=object))  # NumPy would turn 1 and NaN into text
        frame, values = to_frame(X), column_or_1d(y, warn=True)
        for size, unit in zip(frame.shape, ("sample", "feature"), strict=True):
            if not size:
                raise DataError(
                    f"X has 0 {unit}(s) (shape={frame.shape}) while a minimum of 1 is required."
                )
        if len(values) != len(frame):
            raise DataError(f"X has {len(frame):,} samples, but y has {len(values):,}.")
        values = validate_outcome(values)
        self.n_features_in_ = frame.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if _has_column_names(X):
            self.feature_names_in_ = frame.columns.to_numpy(object)
        outcome = pd.Series(values, dtype=values.dtype if values.dtype == object else None)
        outcome.attrs = y.attrs if isinstance(y, pd.Series) else {}  # they may name the case
        written = outcome.attrs.get("written")
        self.written_labels_: tuple[Any, ...] | None = tuple(written) if written else None
        return decode_training_frame(frame), outcome

    def _validate_new_data(self, X: Any) -> pd.DataFrame:
        """Match columns by name if both sides have names, and otherwise by position."""
        check_is_fitted(self)
        frame = to_frame(X)
        if hasattr(self, "feature_names_in_") and _has_column_names(X):
            return frame
        if frame.shape[1] != self.n_features_in_:
            raise DataError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return frame.set_axis(self.get_column_names(), axis=1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _has_column_names(X: Any) -> bool:
    names = X.keys() if hasattr(X, "keys") else get_arrow_column_names(X)
    return any(isinstance(name, str) for name in names)
