"""Reads PLINK's .bed/.bim/.fam, .ped/.map, .tped/.tfam and .raw formats."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress, permutations
from pathlib import Path

import numpy as np
import pandas as pd
lazy from bed_reader import open_bed

from gedt_lab.datasets.alleles import UNKNOWN_ALLELE, AllelePair
from gedt_lab.datasets.limits import check_size
from gedt_lab.datasets.name_patterns import IDENTIFIERS, MULTIALLELIC
from gedt_lab.datasets.readers.file_io import get_extension, read_text
from gedt_lab.datasets.readers.sample_ids import format_ids
from gedt_lab.datasets.readers.sample_table import (
    NO_CALL,
    GenotypeMatrix,
    ReadOptions,
    SampleTable,
    to_list,
)
from gedt_lab.datasets.readers.text_column import RawColumn, factorize_text
from gedt_lab.errors import DataError

type Records = dict[int, tuple[str, ...]]  # fields by row number

FAMILY_COLUMNS = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
_RAW_COLUMN_NAME = re.compile(r"(.+)_([A-Z]+|[\d.*-]|<.+>)(?:\(/(.+)\))?")
_SEX_CODES = {"1": 1, "M": 1, "2": 2, "F": 2}


def _find_sibling(path: Path, extension: str) -> Path:
    """Return the file of the same fileset that has `extension`."""
    stem = path.name[: path.name.lower().rindex(get_extension(path))]
    for suffix in (extension, extension.upper(), extension + ".gz"):
        if path.with_name(stem + suffix).is_file():
            return path.with_name(stem + suffix)
    raise DataError(f"{path.name} needs {stem}{extension} in the same directory.")


def _read_records(path: Path, min_width: int, max_split: int = -1) -> Records:
    """Split each line into the same number of fields. Tuples reduce garbage collection time."""
    records, width = {}, 0
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line[:1] != "#" and (fields := line.split(None, max_split)):
            width = width or max(min_width, len(fields))
            if len(fields) != width:
                cause = f"it has {len(fields)} fields; expected {width}"
                raise DataError(f"{path.name}, row {number}: {cause}.")
            records[number] = tuple(fields)
    if not records:
        raise DataError(f"{path.name} is empty.")
    return records


def parse_sex(values: RawColumn) -> np.ndarray:
    """Return PLINK's sex codes as 1 (male), 2 (female) or NaN."""
    return np.array([_SEX_CODES.get(code.upper(), np.nan) for code in format_ids(values)], float)


def _assign_family_columns(table: SampleTable, columns: Sequence[RawColumn]) -> SampleTable:
    table.family_ids, table.ids = format_ids(columns[0]), format_ids(columns[1])
    table.columns = {"SEX": parse_sex(columns[4]), "PHENOTYPE": columns[5]}
    table.is_plink = table.is_continuous = True
    table.non_predictors["SEX"] = IDENTIFIERS
    table.left_out[IDENTIFIERS] += ["PAT", "MAT"]
    if any(str(name).upper() == "FID" for name in to_list(table.options.variables)):
        table.columns["FID"] = np.array(table.family_ids, dtype=object)
    else:
        table.left_out[IDENTIFIERS].insert(0, "FID")
    return table


def _build_table(path: Path, options: ReadOptions, records: Records) -> SampleTable:
    columns = list(np.array([fields[:6] for fields in records.values()], dtype=object).T)
    return _assign_family_columns(SampleTable(path.name, options, np.array(list(records))), columns)


def _name_variants(table: SampleTable, variants: Records) -> list[str]:
    """Name the variants of a .bim, .map or .tped file. A .map file may omit centimorgans."""
    rows = variants.values()
    check_size(len(table.row_numbers), len(rows), table.name)
    positions = [fields[:4][-1] for fields in rows]
    return table.name_variants([x[1] for x in rows], [x[0] for x in rows], positions)


@lru_cache(maxsize=256)
def normalise_allele(text: str | None) -> str:
    return UNKNOWN_ALLELE if text in (None, "", "0", ".") else str(text).upper()


@dataclass(frozen=True)
class _BedCounts:
    """Decodes variants on demand, so that the whole file is never in memory beside the result."""

    path: Path
    sample_count: int
    variant_count: int

    def __getitem__(self, indices: np.ndarray) -> np.ndarray:
        try:
            with open_bed(self.path, self.sample_count, self.variant_count, num_threads=1) as file:
                return np.asarray(file.read(np.s_[:, indices], dtype="int8", order="F").T)
        except (ValueError, OSError) as error:
            cause = f"it is truncated, compressed or from another fileset ({error})"
            raise DataError(
                f"{self.path.name} does not match its .fam and .bim: {cause}."
            ) from None


def read_bed(path: Path, options: ReadOptions) -> SampleTable:
    """Read a binary fileset.

    bed-reader decodes only the .bed file: its own .fam and .bim parser rejects space-delimited or
    non-UTF-8 files, and truncates IDs at "#".
    """
    bed, fam = _find_sibling(path, ".bed"), _find_sibling(path, ".fam")
    table = _build_table(fam, options, _read_records(fam, 6))
    variants = _read_records(_find_sibling(path, ".bim"), 6)
    names = _name_variants(table, variants)
    alleles = [(normalise_allele(x[4]), normalise_allele(x[5])) for x in variants.values()]
    counts = _BedCounts(bed, len(table.row_numbers), len(names))
    counts[np.arange(1)]  # validates the file's signature and size
    table.genotypes = GenotypeMatrix(names, counts, alleles)
    return table


def read_ped(path: Path, options: ReadOptions) -> SampleTable:
    """Read a text fileset with a row for each sample."""
    ped = _find_sibling(path, ".ped")
    records = _read_records(ped, 7, max_split=6)
    table = _build_table(ped, options, records)
    names = _name_variants(table, _read_records(_find_sibling(path, ".map"), 3))
    codes, spellings = _encode_alleles(ped, records, len(names))
    return _count_alleles(table, names, codes[:, 0::2].T, codes[:, 1::2].T, spellings)


def read_tped(path: Path, options: ReadOptions) -> SampleTable:
    """Read a text fileset with a row for each variant."""
    tped, tfam = _find_sibling(path, ".tped"), _find_sibling(path, ".tfam")
    table = _build_table(tfam, options, _read_records(tfam, 6))
    records = _read_records(tped, 5, max_split=4)
    names = _name_variants(table, records)
    codes, spellings = _encode_alleles(tped, records, len(table.row_numbers))
    return _count_alleles(table, names, codes[:, 0::2], codes[:, 1::2], spellings)


def _encode_alleles(path: Path, records: Records, call_count: int) -> tuple[np.ndarray, dict]:
    """Return a code point for each allele in the last fields, and the longer alleles by code."""
    surrogates: dict[str, str] = defaultdict(lambda: chr(256 + len(surrogates)))
    codes = np.empty((len(records), 2 * call_count), np.uint16)
    for index, (number, record) in enumerate(records.items()):
        text = record[-1].upper().rstrip()
        if len(text) == 4 * call_count - 1 and text[1::2].isspace():
            joined = text[::2]
        elif len(fields := text.split()) == 2 * call_count:
            fields = ["0" if field == "-9" else field for field in fields]
            joined = "".join([field if len(field) == 1 else surrogates[field] for field in fields])
        else:  # compound genotypes, such as AG
            joined = "".join(fields) if len(fields) == call_count else ""
        if len(joined) != 2 * call_count:
            cause = f"it has {len(text.split()):,} alleles; expected {2 * call_count:,}"
            raise DataError(f"{path.name}, row {number}: {cause}.")
        joined = joined.replace("N", "0").replace(".", "0").replace("?", "0")
        codes[index] = np.frombuffer(joined.encode("utf-32-le"), np.uint32)
    return codes, {ord(surrogate): allele for allele, surrogate in surrogates.items()}


def _count_alleles(
    table: SampleTable, names: list[str], first: np.ndarray, second: np.ndarray, spellings: dict
) -> SampleTable:
    """Convert two variants × samples arrays of allele codes to counts."""
    is_called = (first != ord("0")) & (second != ord("0"))
    is_half_missing = (first == ord("0")) != (second == ord("0"))
    if is_half_missing.any() and not np.isin(first, list(b"234ABCDGIT")).any():
        raise DataError(
            f"{table.name}: the alleles are 0 and 1, as from --recode 01, but 0 is PLINK's missing "
            "allele. Export the genotypes again with --make-bed."
        )
    low = np.minimum(first, second).min(axis=1, where=is_called, initial=2**16 - 1, keepdims=True)
    high = np.maximum(first, second).max(axis=1, where=is_called, initial=0, keepdims=True)
    counts = np.add(first == high, second == high, dtype=np.int8)
    total = np.add(first == low, second == low, dtype=np.int8) + counts
    is_biallelic = ((total >= 2) | ~is_called).all(axis=1)
    counts[~is_called] = NO_CALL
    symbols = {
        x: normalise_allele(spellings.get(x, chr(x))) for x in np.union1d(low, high).tolist()
    }
    symbols[0] = UNKNOWN_ALLELE
    pairs = np.hstack([high, np.where(low < high, low, 0)])[is_biallelic].tolist()
    alleles = [(symbols[counted], symbols[other]) for counted, other in pairs]
    table.left_out[MULTIALLELIC] += compress(names, ~is_biallelic)
    table.genotypes = GenotypeMatrix(
        list(compress(names, is_biallelic)), counts[is_biallelic], alleles
    )
    return table


def is_raw_header(header: list[str]) -> bool:
    has_family_columns = [name.upper().lstrip("#") for name in header[:6]] == FAMILY_COLUMNS
    return has_family_columns and all(map(_RAW_COLUMN_NAME.fullmatch, filter(None, header[6:])))


def _complete_alleles(path: Path, ids: list[str], alleles: list[AllelePair]) -> list[AllelePair]:
    """Take the allele that a .raw file omits from the .bim file of the same name, if it exists."""
    try:
        records = _read_records(_find_sibling(path, ".bim"), 6)
    except DataError:
        return alleles
    others = {}
    for fields in records.values():
        for counted, other in permutations(map(normalise_allele, fields[4:6])):
            key = fields[1], counted
            others[key] = UNKNOWN_ALLELE if key in others else other  # a duplicate ID is ambiguous
    return [
        (counted, others.get((name, counted), other) if other == UNKNOWN_ALLELE else other)
        for name, (counted, other) in zip(ids, alleles, strict=True)
    ]


def convert_raw(
    path: Path, table: SampleTable, header: list[str], columns: list[RawColumn]
) -> SampleTable:
    """Convert the output of --recode A or --export A, whose names end in the counted allele."""
    ids, alleles, dosages = [], [], []
    for column_name, values in zip(header[6:], columns[6:], strict=True):
        match = _RAW_COLUMN_NAME.fullmatch(column_name)
        if match and match[2] == "HET":
            table.left_out["Dominance columns"].append(column_name)
        elif match:
            ids.append(match[1])
            dosages.append(values)
            alleles.append((normalise_allele(match[2]), normalise_allele(match[3])))
    names = table.name_variants(ids, [""] * len(ids), [""] * len(ids))
    counts = round_dosages(table, dict(zip(names, dosages, strict=True)))
    if unnamed := [i for i, pair in enumerate(alleles) if set(pair) == {UNKNOWN_ALLELE}]:
        counts[unnamed] = NO_CALL  # either homozygote would be written as 0
        table.notes.append(
            f"Variants for which the file names no allele are missing: {len(unnamed):,}. "
            "Export with include-alt, or read the .bed file."
        )
    table.genotypes = GenotypeMatrix(names, counts, _complete_alleles(path, ids, alleles))
    return _assign_family_columns(table, columns)


def round_dosages(table: SampleTable, dosages: Mapping[str, RawColumn]) -> np.ndarray:
    """Round each variant's dosages to the nearest genotype, and note how many were uncertain."""
    counts, uncertain_count = np.empty((len(dosages), len(table.row_numbers)), np.int8), 0
    for row, (name, column) in zip(counts, dosages.items(), strict=True):
        if column.dtype.kind not in "if":
            text = factorize_text(column, table.options.missing_tokens)
            numbers = pd.to_numeric(np.array(text.levels, dtype=object), errors="coerce")
            column = text.map_levels(list(np.nan_to_num(numbers, nan=np.inf)), np.nan, float)
        values = column[:]
        if (values > 2.01).any():
            raise table.create_error(
                name, int(np.argmax(values > 2.01)), "expected 0 to 2 alleles."
            )
        rounded = np.rint(values)
        uncertain_count += int((np.abs(values - rounded) > 0.1001).sum())
        row[:] = np.where(rounded >= 0, rounded, NO_CALL)
    table.note_rounded_dosages(uncertain_count)
    return counts
