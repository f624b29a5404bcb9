"""Errors and notes that refer to arguments of `read`, which each interface spells differently."""

from collections.abc import Callable
from dataclasses import dataclass
from string.templatelib import Interpolation, Template, convert
from typing import Any, Self


@dataclass(frozen=True)
class Argument:
    """An argument of `read` that a message recommends.

    Attributes
    ----------
    name : str
        The parameter name, such as ``"missing"``.
    value : object
        The recommended value, or None if the user has to choose it.
    """

    name: str
    value: Any = None

    def __str__(self) -> str:
        value = "" if self.value is None else repr(self.value).replace("Ellipsis, ", "..., ", 1)
        return f"{self.name}={value}"


class Message(str):
    """A string that keeps its `Argument` interpolations, so that it can be rendered again.

    Parameters
    ----------
    *sentences : str or Template
        Joined with spaces, as in ``Message("-1 is ambiguous.", t"Pass {Argument('missing')}.")``.
    """

    sentences: list[list[str | Argument]]

    def __new__(cls, *sentences: str | Template) -> Self:
        parts: list[list[str | Argument]] = [
            [sentence] if isinstance(sentence, str) else list(map(_evaluate_part, sentence))
            for sentence in sentences
        ]
        message = super().__new__(cls, " ".join("".join(map(str, part)) for part in parts))
        message.sentences = parts
        return message


def _evaluate_part(part: str | Interpolation[Any]) -> str | Argument:
    if isinstance(part, str):
        return part
    if isinstance(part.value, Argument):
        return part.value
    return format(convert(part.value, part.conversion), part.format_spec)


def _get_sentences(message: str | Exception) -> list[list[str | Argument]]:
    text = message.args[0] if isinstance(message, Exception) and message.args else message
    return text.sentences if isinstance(text, Message) else [[str(message)]]


def get_arguments(message: str | Exception) -> list[Argument]:
    """Return the arguments that a note or an error recommends, in order."""
    sentences = _get_sentences(message)
    return [part for sentence in sentences for part in sentence if isinstance(part, Argument)]


def render_message(
    message: str | Exception, format_argument: Callable[[Argument], str | None]
) -> str:
    """Return the text of a note or an error, with arguments in an interface's own syntax.

    Parameters
    ----------
    message : str or Exception
        Any note or error. One that recommends no argument is returned unchanged.
    format_argument : callable
        Returns the text for an `Argument`, or None to omit the sentence that contains it.
    """
    sentences = (
        [format_argument(part) if isinstance(part, Argument) else part for part in sentence]
        for sentence in _get_sentences(message)
    )
    return " ".join("".join(map(str, parts)) for parts in sentences if None not in parts)
