"""The tokens and numeric codes that denote a missing value."""

import re
from functools import lru_cache

import numpy as np

# Missing in any column of a file. "None" and "-" are absent because they can be categories.
MISSING_TOKENS = frozenset(
    {"", ".", "--", "?", "NA", "na", "N/A", "n/a", "NaN", "nan", "NAN", "NULL", "null", "<NA>"}
    | {"./.", ".|.", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
)
_UNKNOWN = re.compile(
    r"|\?+|-9+(\.0)?|unk(nown)?|missing|n\.a\.?|n/a|n\.d\.|nan|refused|declined|unspecified|no data"
    r"|not[ _-]?(known|available|recorded|reported|stated|specified|done|measured|assessed)"
    r"|(don['’]?t|do not)[ _]know|prefer not to \w+|no answer|undetermined|unavailable",
    re.IGNORECASE,
)
_MISSING_CALL = re.compile(
    r"[0N.?-][/|:_ ]?[0N.?-]|[0N.?][/|:_ ]?[ACGTIDB]|[ACGTIDB][/|:_ ]?[0N.?]|[0N]|-[19]"
    r"|\.[/|]\d|\d[/|]\.|NC|NO[ _]?(CALL|AMP)|FAIL(ED)?|INVALID",
    re.IGNORECASE,
)
NO_VALUE_TOKENS = frozenset({"-", "–", "—", "na", "nd", "null", "none"})


@lru_cache(maxsize=4096)
def is_unknown_label(label: str) -> bool:
    """Test for a label such as "Unknown", which is missing even among categories."""
    return bool(_UNKNOWN.fullmatch(label.strip()))


def is_missing_number(token: str) -> bool:
    """Test for a word that is missing in a numeric column."""
    is_word = token.casefold() in NO_VALUE_TOKENS or token in MISSING_TOKENS
    return is_word or (is_unknown_label(token) and not token.startswith("-9"))


@lru_cache(maxsize=4096)
def is_missing_call(token: str) -> bool:
    """Test for a token that is missing in a column of letter genotypes."""
    return bool(_MISSING_CALL.fullmatch(token)) or is_missing_number(token)


def is_missing_code(values: np.ndarray, code: int) -> bool:
    """Test whether a negative `code` is outside the distribution of `values`, or a spike in it."""
    if not (code_count := np.count_nonzero(values == code)):
        return False
    others, counts = np.unique(
        values[(values != code) & ~np.isnan(values)].astype(float), return_counts=True
    )
    if not others.size or others[0] >= 0 or others[0] - code > 0.5 * float(np.ptp(others)) > 0:
        return True
    distances = np.abs(others - code)  # values rounded to integers also heap at code ± 1
    expected = counts[distances == 1].max(initial=0)
    expected = max(expected, counts[np.argsort(distances)[:10]].mean())
    return len(others) >= 10 and bool(code_count >= 2 * expected + 4 * np.sqrt(expected))
