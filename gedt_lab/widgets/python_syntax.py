"""Formats values and calls as Python source."""

import sys
from collections.abc import Callable
from os import PathLike, fspath
from typing import Any

import numpy as np

from gedt_lab.grammar import Grammar, list_bundled_grammars


def format_call(function: Callable[..., object], *arguments: Any, **keywords: Any) -> str:
    """Format a call of a top-level function or class of the package."""
    items = [*map(_format_literal, arguments)]
    items += [f"{name}={_format_literal(value)}" for name, value in keywords.items()]
    if len(line := f"gl.{function.__name__}({', '.join(items)})") <= 80:
        return line
    return f"gl.{function.__name__}(\n" + "".join(f"    {item},\n" for item in items) + ")"


def find_variable_name(is_match: Callable[[Any], bool]) -> str | None:
    """Find a variable of the notebook whose value satisfies `is_match`."""
    variables = dict(vars(sys.modules["__main__"])).items()
    return next((name for name, value in variables if name[0] != "_" and is_match(value)), None)


def _format_literal(value: Any) -> str:
    if isinstance(value, PathLike):
        return repr(fspath(value))
    if isinstance(value, list):
        return f"[{', '.join('...' if item is ... else _format_literal(item) for item in value)}]"
    if not isinstance(value, Grammar):
        return repr(value.item() if isinstance(value, np.generic) else value)
    text = value.text
    for name in list_bundled_grammars() if value.variables is None else ():
        if Grammar.load(name).text == text:
            return repr(name)
    is_plain = text.replace("\n", "").isprintable() and "\\" not in text
    literal = f'"""\\\n{text}"""' if is_plain and '"""' not in text + '""' else repr(text)
    variables = "" if value.variables is None else f", variables={list(value.variables)!r}"
    return f"gl.Grammar({literal}{variables})"
