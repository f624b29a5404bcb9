"""The exceptions for invalid input. Each message names the cause and a remedy."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, Self


class GrammarError(ValueError):
    """An invalid grammar or genome. `line` and `column` count from 1, or are None."""

    def __init__(self, cause: str, line: int | None = None, column: int | None = None) -> None:
        super().__init__(cause if line is None else f"line {line}, column {column}: {cause}")
        self.cause, self.line, self.column = cause, line, column

    @classmethod
    def from_source(cls, source: Any, cause: str) -> Self:
        """Create an error at the `line` and `column` of `source`, such as a rule or a token."""
        return cls(cause, source.line, source.column)


class TreeError(ValueError):
    """Text that is not a decision tree, with the offending `word` if there is one."""

    def __init__(self, cause: str, word: str | None = None) -> None:
        super().__init__(cause)
        self.word = word


class DataError(ValueError):
    """Data that cannot be read, or that does not fit a model."""


class EvolutionError(ValueError):
    """Invalid settings, or a run in which no individual is valid."""


def suggest_name(word: str, known: Iterable[str]) -> str:
    """Return " Did you mean X?" for the closest of the `known` names, or "" if none is close."""
    by_casefold = {name.casefold(): name for name in known}
    matches = get_close_matches(word.casefold(), by_casefold, n=1)
    return f" Did you mean {by_casefold[matches[0]]}?" if matches else ""
