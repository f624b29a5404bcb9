"""The tokenizer of the network language.

Grammars derive numbers digit by digit, so the tokens 0 to 9 are the digits themselves.
"""

import re
from collections.abc import Iterable

import numpy as np

from gedt_lab.errors import GrammarError, suggest_name

PUNCTUATION = (".", "+", "-", "*", "/", "(", ")", "[", "]", ",", "x[")
POINT, PLUS, MINUS, TIMES, DIVIDE, OPEN, CLOSE, LIST, END_LIST, COMMA, INDEX = range(10, 21)
FUNCTIONS = ("pdiv", "activate", "PA", "PS", "PM", "PD", "PAND", "POR", "PXOR", "PNAND", "PNOR")
PDIV, ACTIVATE, PA, PS, PM, PD, PAND, POR, PXOR, PNAND, PNOR = range(21, 32)
FIRST_INPUT = 32  # input i has the token FIRST_INPUT + i
SYMBOLS = (*"0123456789", *PUNCTUATION, *FUNCTIONS)

_NAME = r"[^\W\d][\w.]*"
_WORD = re.compile(rf"`(?:[^`]|``)*`|x\[|{_NAME}|[0-9]+\.?[0-9]*[eE][-+]?[0-9]{{1,2}}|\S")
_RESERVED_WORDS = {symbol: [token] for token, symbol in enumerate(SYMBOLS)}
_RESERVED_WORDS["float"] = []  # float(0.5) equals (0.5)


def quote_input_name(name: str) -> str:
    """Return `name` as one word: in backticks unless it is an unreserved identifier."""
    is_identifier = re.fullmatch(_NAME, name) and name not in _RESERVED_WORDS
    return name if is_identifier else "`" + name.replace("`", "``") + "`"


def format_number(value: float) -> str:
    """Format `value` as the shortest decimal that round-trips."""
    return np.format_float_positional(value, trim="-")


class Lexicon:
    """A tokenizer for networks whose inputs have the given `names`, in order."""

    def __init__(self, names: Iterable[str]) -> None:
        self._input_tokens = {name: token for token, name in enumerate(names, FIRST_INPUT)}

    def tokenize(self, text: str) -> list[int]:
        """Tokenize `text`, or raise GrammarError for an unknown name."""
        return [token for word in _WORD.findall(text) for token in self._tokenize_word(word)]

    def _tokenize_word(self, word: str) -> list[int]:
        if word in _RESERVED_WORDS:
            return _RESERVED_WORDS[word]
        if word[0] in "0123456789":  # a number with an exponent
            return self.tokenize(format_number(float(word)))
        name = word[1:-1].replace("``", "`") if word[0] == "`" else word
        if name not in self._input_tokens:
            hint = suggest_name(name, [*FUNCTIONS, *list(self._input_tokens)[:2000]])
            raise GrammarError(
                f"{word!r} is neither a function of the network language nor an input.{hint} "
                "In a grammar, leave <v> undefined and the data fills it."
            )
        return [self._input_tokens[name]]
