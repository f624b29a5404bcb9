"""CSV that a spreadsheet opens as text and numbers, never as formulas."""

import re
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"[+-]\d*\.?\d*")  # a number, or the class + or -


def format_csv(frame: pd.DataFrame, index: bool = False) -> str:
    """Format `frame` as CSV, with an apostrophe before text that would be run as a formula."""
    escaped = frame.reset_index(allow_duplicates=True) if index else frame.copy()
    for position, dtype in enumerate(escaped.dtypes):
        if dtype.kind not in "biuf":
            escaped.isetitem(position, escaped.iloc[:, position].map(_escape_formula))
    return escaped.rename(columns=_escape_formula).to_csv(index=False, lineterminator="\r\n")


def _escape_formula(cell: Any) -> Any:
    is_formula = (
        isinstance(cell, str) and _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell)
    )
    return f"'{cell}" if is_formula else cell
