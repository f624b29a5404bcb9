"""Conversion between JSON and the values that it lacks: NaN, integer keys, arrays and tables."""

import math
from collections.abc import Mapping
from typing import Any

import msgspec
import pandas as pd

from gedt_lab.datasets.record_types import Table, require_valid
from gedt_lab.errors import DataError

type Names = tuple[str, ...]


def encode_value(value: Any) -> Any:
    """Convert `value` to strict JSON's types, with `$float` and `$pairs` objects for the rest."""
    if isinstance(value, msgspec.Struct):
        return encode_value(msgspec.to_builtins(value, enc_hook=encode_value))
    if isinstance(value, pd.DataFrame):
        return encode_value(dict(value.items()))
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if value is None or value is pd.NA or isinstance(value, str | int | float):
        return None if value is pd.NA else value
    if isinstance(value, list | tuple):
        return [encode_value(item) for item in value]
    if not isinstance(value, Mapping):
        raise DataError(f"A {type(value).__name__} cannot be saved. Use text or numbers instead.")
    if all(isinstance(key, str) for key in value):
        return {key: encode_value(item) for key, item in value.items()}
    return {"$pairs": encode_value(list(value.items()))}


def decode_object(fields: dict[str, Any]) -> Any:
    """Reverse `encode_value` for one JSON object; the `object_hook` of `json.loads`."""
    if isinstance(fields.get("$pairs"), list):
        return dict(fields["$pairs"])
    return float(fields["$float"]) if fields.get("$float") in ("nan", "inf", "-inf") else fields


def restore_tuples(value: Any) -> Any:
    """Convert lists to tuples, recursively."""
    if isinstance(value, dict):
        return {key: restore_tuples(item) for key, item in value.items()}
    return tuple(map(restore_tuples, value)) if isinstance(value, list) else value


def decode_table(table: Table, types: Mapping[str, Any], index: str | None = None) -> pd.DataFrame:
    """Build a DataFrame whose required columns have these `types`.

    If `index` is given, it names an index that numbers the rows from 1.
    """
    absent = sorted(types.keys() - table.keys())
    require_valid(not absent, f"a table lacks the columns {absent}")
    checked = {name: msgspec.convert(table[name], list[kind]) for name, kind in types.items()}  # type: ignore[valid-type]
    frame = pd.DataFrame({name: list(restore_tuples(v)) for name, v in (table | checked).items()})
    frame = frame.astype({name: kind for name, kind in types.items() if kind in (int, float)})
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name=index)) if index else frame
