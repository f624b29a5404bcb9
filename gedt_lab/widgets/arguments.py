"""Converts and validates the `data` and `model` arguments of the views."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from gedt_lab import datasets, storage
from gedt_lab.datasets import Dataset
from gedt_lab.datasets.frames import to_frame
from gedt_lab.datasets.outcome import check_no_missing_outcome
from gedt_lab.errors import DataError
from gedt_lab.estimators.base import EvolvedEstimator
from gedt_lab.widgets.sources import DataSource, ModelSource, ReadRequest, load_source


def convert_data(data: Any) -> DataSource:
    """Convert a Dataset, a path or None (the default example) to samples with an outcome."""
    if data is None:
        return load_source(datasets.example, "interaction")
    if hasattr(data, "shape"):
        raise DataError("data must include the outcome: pass gl.Dataset(X, y).")
    if not isinstance(data, Dataset):
        return ReadRequest(Path(data)).read_source()
    if data.y is None:
        raise DataError("data has no outcome. Read it with outcome= set to the outcome's column.")
    X, y = to_frame(data.X), data.y  # a Dataset built by the user may hold arrays
    if len(X) != len(y):
        raise DataError(f"X has {len(X):,} samples, but y has {len(y):,}.")
    y = y if isinstance(y, pd.Series) else pd.Series(y, X.index, name="outcome")
    check_no_missing_outcome(y)
    return DataSource(data if X is data.X and y is data.y else replace(data, X=X, y=y))


def convert_model(model: Any, upload_directory: Path | None = None) -> ModelSource:
    """Load `model` if it is a path, and check that it is an estimator or an analysis of one."""
    if isinstance(model, ModelSource):
        return model
    path = Path(model) if isinstance(model, str | PathLike) else None
    source = ModelSource(storage.load(path) if path else model, path, upload_directory)
    if not isinstance(source.content, EvolvedEstimator) and source.fitted_model is None:
        raise DataError(
            f"A {type(source.content).__name__} holds no evolved model. model must be an "
            "estimator, a cross-validation, or the path of a saved one."
        )
    return source
