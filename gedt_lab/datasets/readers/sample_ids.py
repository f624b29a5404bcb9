"""Detects a table's sample ID column, and matches the samples of two files."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from gedt_lab.datasets import name_patterns as patterns
from gedt_lab.datasets.alleles import split_call
from gedt_lab.datasets.messages import Argument, Message
from gedt_lab.datasets.readers.sample_table import SampleTable
from gedt_lab.datasets.readers.text_column import RawColumn, normalise_cell
from gedt_lab.errors import DataError
from gedt_lab.formatting import format_label, format_truncated_list


def format_ids(values: RawColumn) -> list[str]:
    cells = values[:].tolist()
    with suppress(TypeError):  # fast path for a column that contains only ASCII strings
        if "".join(cells).isascii():
            return list(map(str.strip, cells))
    return ["" if cell != cell else normalise_cell(format_label(cell)) for cell in cells]


def _is_serial_number(values: RawColumn) -> bool:
    """Test for strictly increasing integers, which leak the outcome of a sorted file."""
    if values.dtype.kind not in "if" or len(values) < 20 or not (np.diff(values[:3]) > 0).all():
        return False
    return bool((np.diff(values[:]) > 0).all() and not (values[:] % 1).any())


def _is_row_number(values: RawColumn) -> bool:
    """Test for the row labels of R or pandas: small integers, even after subsetting or sorting."""
    cells = format_ids(values[:50])
    return all(x.isdecimal() and x == str(int(x)) and int(x) <= 20 * len(values) for x in cells)


def _has_calls(values: RawColumn) -> bool:
    """Test for genotypes under a name like an identifier's, as in ACE_ID (II, ID, DD)."""
    cells = [cell for cell in format_ids(values[:50]) if cell]
    return 2 * sum(split_call(cell) is not None for cell in cells) > len(cells)


def _is_probable_id(name: str, values: RawColumn, is_first: bool) -> bool:
    """Test for a column of distinct values with the name or the format of an identifier."""
    if patterns.POSSIBLE_ID.fullmatch(name) or name == "column 1":
        return len(pd.unique(values[:])) > max(2, 0.9 * len(values))
    if len(values) < 8 or not is_first or values.dtype.kind in "if":
        return is_first and _is_serial_number(values)
    cells = set(format_ids(values))
    return len(cells) == len(values) and not {".", ","} & set("".join(cells))


def extract_sample_ids(table: SampleTable) -> None:
    """Move the ID column to `table.ids`, and mark other identifiers as non-predictors."""
    columns, requested = table.columns, table.options.ids
    # R's row numbers may precede the real IDs.
    leading = list(columns)[
        : 2 if "column 1" in columns and _is_row_number(columns["column 1"]) else 1
    ]
    names = [name for name in columns if len(columns) < 200 or not name[-1].isdigit()]
    named = sorted(
        filter(patterns.SAMPLE_ID.fullmatch, names), key=lambda x: x.upper()[-3:] != "IID"
    )
    probable = [x for x in leading + names if _is_probable_id(x, columns[x], x in leading)]
    probable.sort(key=lambda name: _is_row_number(columns[name]))
    families = list(filter(patterns.FAMILY_ID.fullmatch, names))
    others = [x for x in names if patterns.OTHER_ID.fullmatch(x) and not _has_calls(columns[x])]
    serials = [name for name in names if _is_serial_number(columns[name])]
    table.non_predictors |= dict.fromkeys(filter(patterns.DATE.fullmatch, names), "Dates")
    table.non_predictors |= dict.fromkeys(filter(patterns.REMARK.fullmatch, names), "Remarks")
    table.non_predictors |= dict.fromkeys(
        named + probable + families + others + serials, patterns.IDENTIFIERS
    )
    candidates = (
        named + probable + [name for name in others if pd.Index(columns[name][:]).is_unique]
    )
    if isinstance(requested, str) and requested.casefold() in map(str.casefold, columns):
        candidates = [patterns.find_column(requested, columns, table.name)]
        table.has_requested_ids = True
    if not candidates or requested is False:
        return
    table.ids = format_ids(columns.pop(candidates[0]))
    table.id_column = candidates[0]
    table.notes.append(f"{table.name}: sample IDs are in {candidates[0]}.")
    table.is_plink |= candidates[0].upper().lstrip("#") == "IID"
    if families and families[0] != candidates[0]:
        table.family_ids = format_ids(columns[families[0]])


def get_qualified_ids(table: SampleTable) -> list[str]:
    """Return FID_IID for each sample; empty if the table has no family IDs."""
    return list(map("{}_{}".format, table.family_ids or [], table.ids or [], strict=False))


def split_qualified_ids(ids: Sequence[str]) -> tuple[list[str] | None, list[str]]:
    """Split PLINK's FID_IID into family and sample IDs, if every split is unambiguous."""
    matches = [re.fullmatch(r"(0)_(.+)|(.+)_(\3)|([^_]+)_([^_]+)", x) for x in ids]
    pairs = [[part for part in match.groups() if part] for match in matches if match]
    if len(pairs) < len(ids):
        return None, list(ids)
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def _has_families(table: SampleTable) -> bool:
    return bool(set(table.family_ids or ()) - {"0", ""})  # PLINK writes 0 for no family


def build_sample_index(table: SampleTable) -> pd.Index | None:
    """Return unique IDs, prefixed with the family ID if they are unique only within families."""
    if table.ids is None:
        return None
    ids = [x or f"row {row}" for x, row in zip(table.ids, table.row_numbers.tolist(), strict=True)]
    index = pd.Index(ids, name="ID")
    if not index.is_unique and table.family_ids:
        index = pd.Index(get_qualified_ids(table), name="ID")
    if not index.is_unique:
        duplicate = index[index.duplicated()][0]
        rows = format_truncated_list(table.row_numbers[index == duplicate])
        advice = (
            t"Remove the duplicates, name another ID column with {Argument('ids')}, or pass "
            t"{Argument('ids', False)} if every row is a different sample."
        )
        raise DataError(
            Message(f"{table.name}: the sample ID {duplicate} is on rows {rows}.", advice)
        )
    return index


def match_samples(main: SampleTable, joined: SampleTable) -> np.ndarray:
    """Return the index in `joined` of each sample of `main`, or -1 if it is absent."""
    main_ids, joined_ids = build_sample_index(main), build_sample_index(joined)
    if main_ids is None or joined_ids is None:
        cause = f"{(main if main_ids is None else joined).name} has no column of sample IDs."
        raise DataError(Message(cause, t"Name it ID, or select it with {Argument('ids')}."))
    main_qualified, joined_qualified = (pd.Index(get_qualified_ids(x)) for x in (main, joined))
    if _has_families(main) and _has_families(joined):  # the family is part of the identity
        key_pairs = [(main_qualified, joined_qualified)]
    else:  # PLINK writes FID_IID in a VCF, so either file may use the qualified form
        key_pairs = [
            (main_ids, joined_ids),
            (main_ids, joined_qualified),
            (main_qualified, joined_ids),
        ]
        families, ids = split_qualified_ids(main_ids.tolist())
        if families and (families == ids or set(families) == {"0"}):
            key_pairs.append((pd.Index(ids), joined_ids))
    matches = [keys.get_indexer(ids) for ids, keys in key_pairs if len(ids) and keys.is_unique]
    indices = max(matches, key=lambda match: (match >= 0).sum())
    if (indices < 0).all():
        first, second = (format_truncated_list(ids, 3) for ids in key_pairs[0])
        raise DataError(
            f"No sample ID is in both {main.name} ({first}) and {joined.name} ({second}). IDs are "
            "compared as text, so 007 is not 7, and with the family ID if both files have one."
        )
    absent, extra = main_ids[indices < 0], joined_ids.delete(indices[indices >= 0])
    note = f"{joined.name} matches {(indices >= 0).sum():,} of {len(indices):,} samples by ID."
    joined.notes.append(note + f" It lacks {format_truncated_list(absent)}." * bool(len(absent)))
    joined.left_out[f"Samples in {joined.name} but not in {main.name}"] += extra.tolist()
    return indices
