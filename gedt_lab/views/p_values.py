"""The formatting of p-values."""

from math import isnan

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def format_p_value(p: float) -> str:
    """Two significant digits, in scientific notation below 0.001."""
    if isnan(p):
        return "–"
    if p >= 0.001:
        return f"{p:.2g}"
    if p < 1e-300:
        return "< 10⁻³⁰⁰"
    mantissa, exponent = f"{p:.1e}".split("e")
    return f"{mantissa}×10{str(int(exponent)).translate(_SUPERSCRIPTS)}"


def format_p_statement(p: float) -> str:
    """Format "p = 0.03", or "p < 10⁻³⁰⁰"."""
    return f"p = {format_p_value(p)}".replace("= <", "<")
