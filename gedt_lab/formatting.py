"""Formatting of values for messages and labels."""

from collections.abc import Iterable

import numpy as np


def format_truncated_list(items: Iterable[object], limit: int = 5) -> str:
    """Join the first `limit` items, followed by a count of the remainder."""
    values = list(items)
    suffix = f" and {len(values) - limit:,} more" if len(values) > limit else ""
    return ", ".join(map(str, values[:limit])) + suffix


def format_label(value: object) -> str:
    """Format a category or class label; 2.0 and 2 give the same string."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def format_signed(value: float) -> str:
    return f"{value:z,.1f}".replace("-", "−")


def format_share(share: float, decimals: int = 0) -> str:
    """Format a fraction as a percentage, which is 0% or 100% only if the fraction is exact."""
    step = 10.0 ** -(decimals + 2)
    text = f"{share:.{decimals}%}"
    if 0 < share < 1 and float(text[:-1]) in (0, 100):
        return f"<{step:.{decimals}%}" if share < 0.5 else f">{1 - step:.{decimals}%}"
    return text
