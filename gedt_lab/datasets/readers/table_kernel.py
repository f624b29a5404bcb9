"""Compiled dictionary encoding of the genotype columns of a large text table."""

from typing import NamedTuple

import numpy as np

from gedt_lab.jit import inline, kernel

MAX_TOKEN_BYTES, MAX_TOKEN_COUNT, _BUCKET_COUNT = 7, 256, 4096
_TAB, _NEWLINE, _SPACE, _QUOTE = b'\t\n "'


class TokenTable(NamedTuple):
    """A hash table from tokens, packed in integers, to codes. Code 0 is the empty token."""

    keys: np.ndarray  # by code
    buckets: np.ndarray  # codes, with linear probing

    def decode_tokens(self) -> list[str]:
        """Return the token of each code."""
        return ["", *(token.decode() for token in self.keys[self.keys != 0].view("S8").tolist())]


def create_token_table() -> TokenTable:
    return TokenTable(np.zeros(MAX_TOKEN_COUNT, "<i8"), np.zeros(_BUCKET_COUNT, np.uint8))


@inline
def _skip_padding(text: bytes, offset: int, delimiter: int) -> int:
    while text[offset] == _SPACE or (delimiter == _SPACE and text[offset] == _TAB):
        offset += 1
    return offset


@inline
def _scan_cell(text: bytes, start: int, delimiter: int) -> tuple[int, int]:
    """Return the cell's end offset, and its bytes packed in an integer; -1 if they do not fit."""
    end, key, shift = start, 0, 0
    if text[start] == _QUOTE:
        quote_count = 0
        while end < len(text) - 1 and (quote_count % 2 or text[end] == _QUOTE):
            if text[end] == _QUOTE:
                quote_count += 1
            else:
                key, shift = key | int(text[end]) << (shift & 63), shift + 8
            end += 1
        shift += 64 * (quote_count != 2)
    alternative = _TAB if delimiter == _SPACE else delimiter
    while text[end] != delimiter and text[end] != alternative and text[end] != _NEWLINE:
        key, shift, end = key | int(text[end]) << (shift & 63), shift + 8, end + 1
    return end, key if shift <= 8 * MAX_TOKEN_BYTES else -1


@kernel
def encode_rows(
    text: bytes,
    offset: int,
    delimiter: int,
    is_encoded: np.ndarray,
    codes: np.ndarray,
    tokens: TokenTable,
    remainder: np.ndarray,
) -> tuple[int, int]:
    """Encode the columns that `is_encoded` marks, and copy the others' text to `remainder`.

    `text` ends with a newline, and `codes[row, column]` starts as zeros. Returns the row count and
    the length of `remainder`. The row count is -1 if a row is ragged, or if the tokens exceed
    MAX_TOKEN_BYTES or MAX_TOKEN_COUNT.
    """
    keys, buckets = tokens
    row, length, key_count = 0, 0, 1
    while offset < len(text):
        offset, encoded_count = _skip_padding(text, offset, delimiter), 0
        for column in range(len(is_encoded) if text[offset] != _NEWLINE else 0):
            end, key = _scan_cell(text, offset, delimiter)
            if not is_encoded[column]:
                if column:
                    remainder[length], length = delimiter, length + 1
                for index in range(offset, end):
                    remainder[length], length = text[index], length + 1
            else:
                bucket = (key * 0x1E3779B97F4A7C15 >> 50) & (_BUCKET_COUNT - 1)
                while buckets[bucket] and keys[buckets[bucket]] != key:
                    bucket = (bucket + 1) & (_BUCKET_COUNT - 1)
                if key and not buckets[bucket]:
                    if key < 0 or key_count == MAX_TOKEN_COUNT:
                        return -1, 0
                    keys[key_count], buckets[bucket], key_count = key, key_count, key_count + 1
                codes[row, encoded_count], encoded_count = buckets[bucket], encoded_count + 1
            offset = _skip_padding(text, end, delimiter) if delimiter == _SPACE else end
            if (text[offset] == _NEWLINE) != (column == len(is_encoded) - 1):
                return -1, 0
            if text[offset] == delimiter:
                offset = _skip_padding(text, offset + 1, delimiter)
        remainder[length] = _NEWLINE
        row, length, offset = row + 1, length + 1, offset + 1
    return row, length
