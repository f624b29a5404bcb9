"""The types that every part of the saved-file schema shares. msgspec enforces the constraints."""

import sys
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from gedt_lab.datasets.columns import Column, StrandReference
from gedt_lab.datasets.outcome import MAX_CLASSES

MAX_FRONT_SIZE = 2_000

type Finite = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]  # nor NaN
type Share = Annotated[float, Meta(ge=0, le=1)]
type Label = str | bool | int | Finite
type Labels = Annotated[tuple[Label, ...], Meta(max_length=MAX_CLASSES)]
type Table = dict[str, list[Any]]  # a list of values for each column


class ColumnRecord(Struct):
    """A `Column`."""

    name: str
    kind: Literal["snp", "numeric", "categorical"]
    levels: tuple[str, ...]
    alleles: tuple[str, str] | None
    missing_codes: tuple[Finite, ...] = ()
    strand: tuple[Share, tuple[tuple[str, str, str], ...]] | None = None
    allele_columns: tuple[str, str] | None = None

    def __post_init__(self) -> None:
        is_numeric = all(level in ("-1", "0", "1", "2") for level in self.levels)
        require_valid(self.kind == "categorical" or is_numeric, "levels must be -1, 0, 1 or 2")
        require_valid(self.alleles or not self.strand, "strand requires alleles")

    def decode_column(self) -> Column:
        strand = StrandReference(*self.strand) if self.strand else None
        return Column(
            self.name,
            self.kind,
            self.levels,
            self.alleles,
            self.missing_codes,
            strand,
            self.allele_columns,
        )


def require_valid(condition: Any, message: str) -> None:
    """Raise `ValueError(message)` if a constraint between a record's fields does not hold."""
    if not condition:
        raise ValueError(message)
