"""Dictionary-encoded text, which holds a column of genotype calls in one byte for each sample."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from gedt_lab.formatting import format_label


@dataclass(frozen=True)
class TextColumn:
    """Distinct levels, and a code for each sample (-1 for missing). Indexes like an array."""

    codes: np.ndarray
    levels: Sequence[str]
    dtype = np.dtype(object)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, index: Any) -> np.ndarray:
        codes = self.codes[index].tolist()
        return np.array([self.levels[code] if code >= 0 else "" for code in codes], dtype=object)

    def map_levels(self, level_values: list, missing_value: object, dtype: type) -> np.ndarray:
        """Return each sample's entry of `level_values`."""
        return np.array([*level_values, missing_value], dtype=dtype).take(self.codes)

    def count_levels(self) -> np.ndarray:
        return np.bincount(np.add(self.codes, 1, dtype=int), minlength=len(self.levels) + 1)[1:]

    def find_first_sample(self, level: str) -> int:
        return int(np.argmax(self.codes == self.levels.index(level)))


type RawColumn = np.ndarray | TextColumn


class TokenEncoder:
    """Assigns consecutive codes to the distinct cells of a table."""

    def __init__(self) -> None:
        self.codes: dict[str, int] = {}

    def encode_cells(self, cells: Sequence[str]) -> np.ndarray:
        """Return the codes, in one byte each while there are at most 256."""
        get_codes = itemgetter(cells[0], *cells)  # with two keys or more, it returns a tuple
        try:
            codes = get_codes(self.codes)
        except KeyError:
            for token in dict.fromkeys(cells):
                self.codes.setdefault(token, len(self.codes))
            codes = get_codes(self.codes)
        if len(self.codes) <= 256:
            return np.frombuffer(bytes(codes), np.uint8)[1:]
        return np.array(codes[1:], np.min_scalar_type(len(self.codes)))


@lru_cache(maxsize=1024)
def normalise_cell(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


def _compact_codes(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Renumber the codes that occur from 0, and return their old values too."""
    if codes.dtype != np.uint8:
        return tuple(pd.factorize(codes))
    is_present = np.bincount(codes) > 0
    return (is_present.cumsum() - 1).take(codes), np.flatnonzero(is_present)


def factorize_text(values: RawColumn, missing_tokens: frozenset[str]) -> TextColumn:
    """Return a column whose levels are normalised, observed and not in `missing_tokens`."""
    if isinstance(values, TextColumn):
        codes, uniques = _compact_codes(values.codes)
        cells = [values.levels[code] if code >= 0 else "" for code in uniques.tolist()]
    else:
        codes, uniques = pd.factorize(values)
        cells = list(map(format_label, uniques.tolist()))
    labels = list(map(normalise_cell, cells))
    levels = tuple(level for level in dict.fromkeys(labels) if level not in missing_tokens)
    level_codes = {level: code for code, level in enumerate(levels)}
    recoding = [*(level_codes.get(label, -1) for label in labels), -1]
    return TextColumn(np.array(recoding, np.min_scalar_type(-len(levels) - 1)).take(codes), levels)
