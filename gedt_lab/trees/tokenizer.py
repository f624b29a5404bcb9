"""The tokenizer of the tree language. Kernels receive each word as an integer token."""

import re

import numpy as np

SYMBOLS = ("if", "then", "else", "and", "or", "not", "(", ")", "=", "!=", "<", "<=", ">", ">=")
IF, THEN, ELSE, AND, OR, NOT, OPEN, CLOSE, EQ, NE, LT, LE, GT, GE = range(len(SYMBOLS))
INVALID = GE + 1  # a character that starts no word, such as an unclosed quote
ZERO, ONE, TWO = range(INVALID + 1, INVALID + 4)  # every token >= ZERO is a name or a value

TOKEN_PATTERN = re.compile(r"""`(?:[^`]|``)*+`|"(?:[^"]|"")*+"|[<>!=]=|[^\s()<>=!`"]+|\S""")
_NUMBER_PATTERN = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")


def unquote_name(word: str) -> str:
    """Return the name that `word` denotes: the inverse of `quote_name`."""
    return word[1:-1].replace(word[0] * 2, word[0]) if word[0] in '`"' and word[1:] else word


def parse_number(text: str) -> float:
    """Return the value of a decimal literal, or NaN if `text` is not one."""
    return float(text) if _NUMBER_PATTERN.fullmatch(text) else np.nan


class Vocabulary:
    """A symbol table that assigns tokens to words in order of first occurrence."""

    def __init__(self) -> None:
        self.words = [*SYMBOLS, "!", "0", "1", "2"]
        self._token_by_word = {word: token for token, word in enumerate(self.words)}
        self._token_by_word |= {"==": EQ, "`": INVALID, '"': INVALID}

    def tokenize(self, text: str) -> list[int]:
        """Tokenize `text`, adding its new words to the table."""
        words = TOKEN_PATTERN.findall(text)
        for word in words:
            if self._token_by_word.setdefault(word, len(self.words)) == len(self.words):
                self.words.append(word)
        return [self._token_by_word[word] for word in words]
