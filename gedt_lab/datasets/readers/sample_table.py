"""The intermediate representation that every reader returns, and the options that they share."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from string.templatelib import Template
from typing import Any

import numpy as np

from gedt_lab.datasets.alleles import AllelePair
from gedt_lab.datasets.messages import Message
from gedt_lab.datasets.missing_values import MISSING_TOKENS
from gedt_lab.datasets.readers.text_column import RawColumn
from gedt_lab.datasets.variants import format_locus, normalise_chromosomes
from gedt_lab.errors import DataError
from gedt_lab.formatting import format_label, format_truncated_list

NO_CALL = -127  # 2 - NO_CALL overflows to NO_CALL in int8, so reversing a SNP preserves it


def to_list(value: Any) -> list[Any]:
    """Convert an argument that accepts None, a scalar or an iterable to a list."""
    is_scalar = isinstance(value, str) or not hasattr(value, "__iter__")
    return [] if value is None else [value] if is_scalar else list(value)


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `read`, which documents them."""

    outcome: Any = None
    case: Any = None
    variables: Any = None
    exclude: Any = None
    missing: Any = None
    ids: str | bool | None = None
    categorical: Any = None
    decimal: str | None = None
    sheet: str | None = None

    @cached_property
    def missing_tokens(self) -> frozenset[str]:
        return MISSING_TOKENS | set(map(format_label, to_list(self.missing)))

    @property
    def has_no_missing_codes(self) -> bool:
        """Whether ``missing=[]`` declared that no number is a code."""
        return self.missing is not None and not to_list(self.missing)


@dataclass
class GenotypeMatrix:
    """Allele counts as SNPs × samples in int8, with each SNP's (counted, other) alleles or None."""

    names: list[str]
    counts: Any  # an array, or a lazy reader that an array of SNP indices can index
    alleles: Sequence[AllelePair | None]


@dataclass
class SampleTable:
    """One file's samples: unparsed columns, and any genotypes that the format already counts."""

    name: str
    options: ReadOptions
    row_numbers: np.ndarray  # of each sample in the file, for error messages
    columns: dict[str, RawColumn] = field(default_factory=dict)
    genotypes: GenotypeMatrix | None = None
    ids: list[str] | None = None
    id_column: str | None = None
    family_ids: list[str] | None = None
    has_requested_ids: bool = False  # contains the column that options.ids names
    non_predictors: dict[str, str] = field(default_factory=dict)  # column -> reason
    is_plink: bool = False  # uses PLINK's missing-value codes
    is_continuous: bool = False  # contains no genotypes, so -1 and -9 are numbers
    is_status_first: bool = False  # the headerless MDR layout, in which -1 is missing
    is_predictor_file: bool = False  # declared to contain no outcomes
    has_phenotypes: bool = False  # the format declares every column but the markers a phenotype
    is_headerless: bool = False
    is_transposed: bool = False
    marker_names: set[str] = field(default_factory=set)  # columns that the format declares as SNPs
    allele_columns: dict[str, tuple[str, str]] = field(default_factory=dict)  # by merged SNP
    declared_alleles: dict[str, AllelePair] = field(default_factory=dict)
    loci: dict[str, tuple[str, float]] = field(default_factory=dict)  # (chromosome, position)
    covariate_names: list[str] = field(default_factory=list)  # parsed columns, except SNPs
    masked_codes: dict[str, tuple[int, ...]] = field(default_factory=dict)  # missing, by column
    decimal_mark: str | None = None
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def get_missing_tokens(self) -> frozenset[str]:
        return self.options.missing_tokens | ({"NONE"} if self.is_plink else set())

    def create_error(self, column: str, sample_index: int, *cause: str | Template) -> DataError:
        """Return an error that locates a cell by file, row and column."""
        row, kind = ("sample", "variable") if self.is_transposed else ("row", "column")
        location = f"{self.name}, {row} {self.row_numbers[sample_index]}, {kind} {column}:"
        return DataError(Message(location, *cause))

    def note_rounded_dosages(self, uncertain_count: int) -> None:
        if uncertain_count:
            self.notes.append(
                "Dosages were rounded to the nearest genotype, and none was dropped. "
                f"Those that changed by more than 0.1: {uncertain_count:,}."
            )

    def name_variants(
        self, ids: Sequence[str], chromosomes: Sequence[str], positions: Sequence[str]
    ) -> list[str]:
        """Return a unique name for each variant, and record its locus under that name."""
        normalised = normalise_chromosomes(chromosomes)
        loci = [
            (normalised[x], _parse_position(y)) for x, y in zip(chromosomes, positions, strict=True)
        ]
        names, existing = list(ids), set(ids) - {".", ""}
        if len(existing) < len(ids):
            occurrences: Counter[str] = Counter()
            for index, (name, locus) in enumerate(zip(ids, loci, strict=True)):
                fallback = format_locus(*locus) if locus[0] else f"unnamed{index + 1}"
                name = stem = name if name in existing else fallback
                occurrences[stem] += 1
                while occurrences[stem] > 1 and (name := f"{stem}.{occurrences[stem]}") in existing:
                    occurrences[stem] += 1
                names[index] = name
            renamed = format_truncated_list(name for name in names if name not in existing)
            self.notes.append(f"Variants with a missing or duplicate ID were named {renamed}.")
        self.loci = {
            x: locus
            for x, locus in zip(names, loci, strict=True)
            if locus[0] not in ("", "0", "NA")
        }
        return names


def _parse_position(text: str) -> float:
    """Return base pairs as an int, centimorgans as a float, or 0 if the position is unknown."""
    if text.isdecimal():
        return int(text)
    try:
        position = float(text.replace(",", "."))
    except ValueError:
        return 0
    return int(position) if position.is_integer() else position if np.isfinite(position) else 0
