"""The mappings that a predictor frame carries in `attrs`."""

from typing import Any, Self

import pandas as pd


class SharedDict(dict[str, Any]):
    """A mapping in `X.attrs` that is shared between copies, and must not be modified."""

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # pandas deep-copies attrs on every operation


def restore_attrs(attrs: dict[str, Any]) -> dict[str, Any]:
    """Restore the tuples and shared mappings that a JSON round trip, as in Parquet, replaces."""
    restored = dict(attrs)
    for key in ("alleles", "variants", "missing_codes", "allele_columns"):
        if type(attrs.get(key)) is dict:
            restored[key] = SharedDict({name: tuple(value) for name, value in attrs[key].items()})
    return restored


def get_families(X: Any) -> pd.Series | None:
    """Return the family ID of each row of a frame from `read`, or None if it has none."""
    families = getattr(X, "attrs", {}).get("families")
    if not families or not any(sample in families for sample in X.index):
        return None
    return pd.Series(list(map(families.get, X.index)), X.index, name="family")
