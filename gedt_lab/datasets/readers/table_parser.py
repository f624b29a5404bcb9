"""Parses delimited text and spreadsheets into columns of numbers or strings."""

import csv
import io
import re
import warnings
from collections import Counter, deque
from collections.abc import Container, Iterator
from contextlib import contextmanager
from itertools import compress, islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy from python_calamine import CalamineError, CalamineWorkbook

from gedt_lab.datasets import name_patterns as patterns
from gedt_lab.datasets.limits import check_size
from gedt_lab.datasets.messages import Argument, Message
from gedt_lab.datasets.readers import table_layout
from gedt_lab.datasets.readers.cell_parsing import infer_decimal_mark, parse_number
from gedt_lab.datasets.readers.file_io import get_extension, open_binary, read_text
from gedt_lab.datasets.readers.sample_table import ReadOptions, SampleTable, to_list
from gedt_lab.datasets.readers.table_layout import WHITESPACE, Preview, TableLayout
from gedt_lab.datasets.readers.text_column import (
    RawColumn,
    TextColumn,
    normalise_cell,
)
from gedt_lab.errors import DataError
from gedt_lab.formatting import format_count, format_truncated_list
lazy from gedt_lab.datasets.readers import table_kernel

_SPREADSHEET_EXTENSIONS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MIN_COMPILED_CALLS = 100_000  # a smaller table does not justify loading Numba
_COUNT_VALUES = {"0": 0, "1": 1, "2": 2, "-1": -1, "-9": -9}
_DOUBLE_ZERO = re.compile(r"00(?<![\w.]00)(?![\w.])")
_ID_PATTERNS = (patterns.SAMPLE_ID, patterns.POSSIBLE_ID, patterns.FAMILY_ID)
_ID_NAME = re.compile("|".join(pattern.pattern for pattern in _ID_PATTERNS), re.IGNORECASE)


def read_table_text(path: Path, options: ReadOptions) -> tuple[SampleTable, str]:
    """Return an empty table, and the text of a delimited file or a worksheet."""
    table = SampleTable(path.name, options, np.empty(0, int), decimal_mark=options.decimal)
    is_spreadsheet = get_extension(path) in _SPREADSHEET_EXTENSIONS
    text = _convert_sheet_to_text(path, table) if is_spreadsheet else read_text(path)
    if (offset := text.find("\0")) >= 0:
        row_number = text.count("\n", 0, offset) + 1
        raise DataError(f"{path.name}, row {row_number}: the file is corrupt (NUL character).")
    return table, text


@contextmanager
def convert_parser_errors(file_name: str) -> Iterator[None]:
    try:
        yield
    except (csv.Error, pd.errors.ParserError, pd.errors.ParserWarning) as error:
        cause = f"check for an unclosed quotation mark ({str(error).strip()})"
        raise DataError(f"{file_name} is not a well-formed table: {cause}.") from None


def parse_table(
    text: str, preview: Preview, table: SampleTable, known_ids: Container[str] = ()
) -> tuple[list[str] | None, list[RawColumn]]:
    """Return the header, if there is one, and the columns."""
    layout = table_layout.detect_layout(preview, table.name, known_ids)
    line_count = text.count("\n") - layout.data_start
    check_size(line_count, layout.column_count, table.name, True)
    cells = set().union(*map(table_layout.get_outer_cells, layout.preview_rows[:30]))
    table.decimal_mark = table.decimal_mark or infer_decimal_mark(map(parse_number, cells))
    columns = _parse_genotype_table(text, layout, table, line_count)
    columns = columns or _parse_columns(text, layout, table)
    if layout.has_title:
        first_row = layout.data_start + (layout.header is None)
        table.notes.append(f"{table.name}: the table starts on row {first_row}, below a title.")
    return layout.header, _drop_non_sample_rows(columns, layout, table)


def _convert_sheet_to_text(path: Path, table: SampleTable) -> str:
    """Return a worksheet as tab-separated text, so that all tables share one parser."""
    try:
        with open_binary(path) as file:
            book = CalamineWorkbook.from_filelike(io.BytesIO(file.read()))
        sheets = [book.get_sheet_by_name(x, load_merged_cells=False) for x in book.sheet_names]
    except CalamineError as error:
        raise DataError(f"{path.name} cannot be opened as a spreadsheet: {error}.") from None
    if not (sheets := [sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1]):
        raise DataError(f"{path.name} is empty.")
    if len(sheets) > 1:
        names = format_truncated_list((sheet.name for sheet in sheets), 10)
        if (requested := table.options.sheet) is None:  # notes and codebooks are much shorter
            sheets = [x for x in sheets if all(3 * x.height > other.height for other in sheets)]
        else:
            sheets = [x for x in sheets if x.name.casefold() == str(requested).casefold()]
        if len(sheets) != 1:
            advice = t"Name one with {Argument('sheet')}."
            raise DataError(Message(f"{path.name} has the sheets {names}.", advice))
        table.notes.append(f"{path.name}: the sheet {sheets[0].name} was read.")
    check_size(sheets[0].height, sheets[0].width, path.name, is_table=True)
    csv.writer(text := io.StringIO(), delimiter="\t", lineterminator="\n").writerows(
        [int(cell) if type(cell) is float and cell.is_integer() else cell for cell in row]
        for row in sheets[0].to_python(skip_empty_area=False)
    )
    return text.getvalue()


def _find_verbatim_columns(layout: TableLayout, options: ReadOptions) -> set[int]:
    """Return the indices of the columns to keep as strings, since the ID 007 differs from 7."""
    requested = {str(name).casefold() for name in [options.ids, *to_list(options.categorical)]}
    indices = {
        index
        for index, name in enumerate(layout.header or [])
        if name.casefold() in requested or (not name and index == 0) or _ID_NAME.fullmatch(name)
    }
    preview = zip_longest(*(row[:10] for row in layout.preview_rows), fillvalue="")
    for index, cells in enumerate(islice(preview, layout.column_count)):
        if any(cell[:1] == "0" and cell.isdigit() for cell in set(cells) - {"0", "00"}):
            indices.add(index)
    return indices


def _find_genotype_columns(layout: TableLayout, options: ReadOptions) -> np.ndarray:
    """Mark the columns, except the first, that start with counts or with short text such as AG."""
    rows = [row for row in layout.preview_rows[:12] if len(row) == layout.column_count]
    excluded = {
        cell
        for cell in set().union(*rows) - _COUNT_VALUES.keys() - options.missing_tokens
        if len(cell) > 3 or (parse_number(cell) and not re.fullmatch("00|[1-4]{2}", cell))
    }
    is_genotype = np.zeros(layout.column_count, bool)
    if rows:
        is_genotype[:] = list(map(excluded.isdisjoint, zip(*rows, strict=True)))
    is_genotype[[0, *_find_verbatim_columns(layout, options)]] = False
    return is_genotype


def _parse_genotype_table(
    text: str, layout: TableLayout, table: SampleTable, line_count: int
) -> list[RawColumn] | None:
    """Parse a large, regular table of genotypes to one byte a call. Return None for any other."""
    if line_count * layout.column_count < MIN_COMPILED_CALLS:
        return None
    is_genotype = _find_genotype_columns(layout, table.options)
    if is_genotype.mean() < 0.5:
        return None
    content = (text if text.endswith("\n") else text + "\n").encode()
    start = sum(map(len, islice(io.BytesIO(content), layout.data_start)))
    codes = np.zeros((line_count + 1, is_genotype.sum()), np.uint8)
    tokens, remainder = table_kernel.create_token_table(), np.empty(len(content), "u1")
    row_count, length = table_kernel.encode_rows(
        content, start, ord(layout.delimiter), is_genotype, codes, tokens, remainder
    )
    if row_count < 0:
        return None
    del content
    levels = tokens.decode_tokens()
    genotypes = iter(_decode_count_columns(codes[:row_count].T.copy(), levels, table.options))
    is_other = (~is_genotype).tolist()
    other_layout = layout._replace(
        header=layout.header and list(compress(layout.header, is_other)),
        data_start=0,
        column_count=sum(is_other),
        preview_rows=[list(compress(row, is_other)) for row in layout.preview_rows],
    )
    others = iter(_parse_columns(str(remainder[:length], "utf-8"), other_layout, table))
    return [next(others if x else genotypes) for x in is_other]


def _decode_count_columns(
    codes: np.ndarray, levels: list[str], options: ReadOptions
) -> list[RawColumn]:
    """Return numbers for each row of `codes` that holds only counts, and otherwise its text."""
    missing, other = 3, 4
    values = _COUNT_VALUES | dict.fromkeys(options.missing_tokens, missing)
    translation = np.array([values.get(level, other) for level in levels], np.int8)
    content = codes.tobytes().translate(translation.tobytes().ljust(256))
    counts, columns = np.frombuffer(content, np.int8).reshape(codes.shape), list[RawColumn]()
    for index, maximum in enumerate(counts.max(axis=1).tolist()):
        if maximum == other:
            columns.append(TextColumn(codes[index], levels))
        elif maximum == missing:
            columns.append(np.where(counts[index] == missing, np.float32("nan"), counts[index]))
        else:
            columns.append(counts[index])
    return columns


def _parse_columns(text: str, layout: TableLayout, table: SampleTable) -> list[RawColumn]:
    header = layout.header or ["V"] * layout.column_count
    min_width = max((index + 1 for index, name in enumerate(header) if name), default=1)
    try:
        columns: list[Any] = _run_pandas_parser(text, layout, table)
    except pd.errors.ParserError, pd.errors.ParserWarning:
        deque(_iter_checked_rows(text, layout, table, 0), maxlen=0)
        raise
    count_indices = [  # pandas reads the missing call 00 as 0
        index
        for index, values in enumerate(columns if _DOUBLE_ZERO.search(text) else ())
        if values.dtype.kind in "if" and not ((values > 2) | (values > np.floor(values))).any()
    ]
    for index in count_indices:
        columns[index] = columns[index].astype(float)
    if count_indices or _is_blank(columns[min_width - 1]).any():
        for sample_index, row in enumerate(_iter_checked_rows(text, layout, table, min_width)):
            for index in count_indices if "00" in row else ():
                if row[index] == "00":
                    columns[index][sample_index : sample_index + 1] = np.nan
    return columns


def _run_pandas_parser(text: str, layout: TableLayout, table: SampleTable) -> list[np.ndarray]:
    body = io.BytesIO(text.encode())
    for _ in range(layout.data_start):
        body.readline()
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        warnings.simplefilter("error", pd.errors.ParserWarning)  # cells would be dropped
        frame = pd.read_csv(
            body,
            sep=r"\s+" if layout.delimiter == WHITESPACE else layout.delimiter,
            names=range(layout.column_count),
            index_col=False,
            converters=dict.fromkeys(_find_verbatim_columns(layout, table.options), str),
            na_values=table.options.missing_tokens,
            keep_default_na=False,
            decimal="," if table.decimal_mark == "," != layout.delimiter else ".",
            skipinitialspace=True,
            skip_blank_lines=False,  # keeps sample indices aligned with row numbers
            low_memory=len(text) > 10**8,  # slower, but bounds memory
        )
    return [np.asarray(column.array) for _, column in frame.items()]


def _iter_checked_rows(
    text: str, layout: TableLayout, table: SampleTable, min_width: int
) -> Iterator[list[str]]:
    """Yield each row padded to the table's width. Reject ragged rows, which pandas accepts."""
    lines = islice(table_layout.iter_lines(text), layout.data_start, None)
    for number, row in enumerate(
        table_layout.split_rows(lines, layout.delimiter), layout.data_start + 1
    ):
        if len(row) > layout.column_count or (len(row) < min_width and "".join(row).strip()):
            advice = " Write NA for a missing value." if layout.delimiter == WHITESPACE else ""
            raise DataError(
                f"{table.name}, row {number}: it has {format_count(len(row), 'cell')}; "
                f"expected {layout.column_count}.{advice}"
            )
        row += [""] * (layout.column_count - len(row))
        yield row


def _is_blank(values: np.ndarray) -> np.ndarray:
    return pd.isna(values) | (values == "") if values.dtype == object else pd.isna(values)


def _drop_non_sample_rows(
    columns: list[RawColumn], layout: TableLayout, table: SampleTable
) -> list[RawColumn]:
    """Remove blank rows and a final row of totals, and record the remaining row numbers."""
    blank = all_rows = np.arange(len(columns[0]))
    for values in columns:
        blank = blank[_is_blank(values[blank])] if blank.size else blank
    kept = np.delete(all_rows, blank)
    last_cells = [str(cell) for values in columns[:10] for cell in values[kept[-1:]]]
    if any(patterns.TOTAL_ROW.fullmatch(normalise_cell(cell)) for cell in last_cells):
        table.left_out["Rows of totals"].append(f"row {layout.data_start + kept[-1] + 1}")
        kept = kept[:-1]
    if not kept.size:
        raise DataError(f"{table.name} has a header but no samples.")
    table.row_numbers = kept + layout.data_start + 1
    if kept.size == all_rows.size:
        return columns
    return [
        TextColumn(x.codes[kept], x.levels) if isinstance(x, TextColumn) else x[kept]
        for x in columns
    ]


def check_unique_names(header: list[str], file_name: str) -> None:
    if duplicates := [name for name, count in Counter(header).items() if name and count > 1]:
        names = format_truncated_list(duplicates)
        raise DataError(f"{file_name} has more than one column named {names}. Rename them.")


def assign_columns(table: SampleTable, header: list[str], columns: list[RawColumn]) -> None:
    """Store the columns by name. An unnamed column is numbered, or dropped if it is blank."""
    check_unique_names(header, table.name)
    for number, (name, values) in enumerate(zip(header, columns, strict=True), 1):
        if name or not _is_blank(values[:]).all():
            table.columns[name or f"column {number}"] = values
