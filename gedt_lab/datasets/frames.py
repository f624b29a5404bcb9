"""Converts any input to a DataFrame, and iterates over its numeric columns in blocks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gedt_lab.datasets.sample_metadata import restore_attrs
from gedt_lab.errors import DataError, suggest_name
from gedt_lab.formatting import format_truncated_list

BLOCK_CELLS = 2**21  # bounds every temporary array, whatever the column count


def to_frame(X: Any) -> pd.DataFrame:
    """Convert a table, a 2-D array or one sample to a DataFrame with unique string labels."""
    if hasattr(type(X), "toarray"):  # before Mapping, which one sparse format also is
        raise DataError("X is a sparse matrix, which is not supported: pass X.toarray().")
    if isinstance(X, pd.Series):
        X = X.to_frame().T
    elif isinstance(X, Mapping):
        X = pd.DataFrame([dict(X)])
    elif not isinstance(X, pd.DataFrame) and (names := get_arrow_column_names(X)):
        X = pd.DataFrame({name: np.asarray(X[name]) for name in names})
    elif not isinstance(X, pd.DataFrame):
        X = pd.DataFrame(_to_matrix(X), copy=False)
    names = normalise_column_names(X.columns)
    if names is not X.columns or any(type(value) is dict for value in X.attrs.values()):
        X = X.copy(deep=False)
        X.columns, X.attrs = names, restore_attrs(X.attrs)
    dtypes = X.dtypes.to_numpy()
    if any(dtype.kind == "c" for dtype in set(dtypes)):
        raise DataError("Complex data not supported: columns hold real numbers or text.")
    if np.dtype(object) in set(dtypes):
        X = X.copy(deep=False)
        for name in names[dtypes == np.dtype(object)]:
            kind = pd.api.types.infer_dtype(X[name])
            if kind in ("integer", "floating", "mixed-integer-float", "boolean", "empty"):
                X[name] = X[name].to_numpy(float, na_value=np.nan)
    return X


def get_arrow_column_names(X: Any) -> Any:
    """Return the column names of a Polars or Arrow table; an empty list for any other object."""
    if isinstance(X, pd.DataFrame | pd.Series) or not hasattr(type(X), "schema"):
        return []
    return list(X.column_names if hasattr(X, "column_names") else X.columns)


def _to_matrix(X: Any) -> np.ndarray:
    matrix = np.asarray(X)
    if matrix.dtype.kind in "US" and not isinstance(X, np.ndarray):
        matrix = np.asarray(X, dtype=object)  # rows that mix numbers and text keep their numbers
    if matrix.ndim != 2:
        raise DataError(
            f"X needs a row for each sample and a column for each variable, but its shape is "
            f"{matrix.shape}. Reshape your data: X.reshape(1, -1) is one sample."
        )
    return matrix


def normalise_column_names(labels: pd.Index) -> pd.Index:
    if labels.inferred_type != "string":
        if any(isinstance(label, str) for label in labels):
            labels = pd.Index([str(label) for label in labels])
        else:
            return pd.Index([f"V{index + 1}" for index in range(len(labels))])
    if not labels.is_unique:
        duplicates = format_truncated_list(labels[labels.duplicated()].unique())
        raise DataError(f"More than one column is named {duplicates}. Give each its own name.")
    return labels


def iter_numeric_blocks(
    X: pd.DataFrame, names: Sequence[str]
) -> Iterator[tuple[list[str], np.ndarray]]:
    """Yield (names, read-only samples × columns array) in order, with NaN for missing values."""
    names = list(names)
    is_all_columns = names == X.columns.tolist()
    indices = np.arange(len(names)) if is_all_columns else X.columns.get_indexer(names)
    if (indices < 0).any():
        require_columns(X.columns, names)
    dtypes = X.dtypes.to_numpy()
    width = max(1, BLOCK_CELLS // max(1, len(X)))
    for start in range(0, len(names), width):
        block_indices = indices[start : start + width]
        if is_all_columns and len(block_indices) == len(names):
            block = X
        elif (np.diff(block_indices) == 1).all():
            block = X.iloc[:, block_indices[0] : block_indices[-1] + 1]  # a view
        else:
            block = X.iloc[:, block_indices]
        is_numpy_numeric = all(
            isinstance(d, np.dtype) and d.kind in "iuf" for d in set(dtypes[block_indices])
        )
        values = block.to_numpy() if is_numpy_numeric else block.to_numpy(float, na_value=np.nan)
        values = values.astype(np.float32) if values.dtype == np.float16 else values
        yield names[start : start + width], values


def encode_calls(block: np.ndarray) -> np.ndarray:
    """Convert genotypes 0, 1, 2 and NaN to uint8, with 3 for a missing call."""
    return (np.fmin(block, 3) if block.dtype.kind == "f" else block).astype(np.uint8, copy=False)


def require_columns(present: Any, names: Iterable[str]) -> None:
    absent = [name for name in names if name not in present]
    if absent:
        hint = suggest_name(absent[0], map(str, list(present)[:2000])) if len(absent) == 1 else ""
        noun = "column" if len(absent) == 1 else "columns"
        listing = format_truncated_list(absent)
        raise DataError(f"These data lack the {noun} {listing}, which the model needs.{hint}")
