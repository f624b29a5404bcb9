"""Detects the delimiter, the header row and the first data row of a text table."""

import csv
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from gedt_lab.datasets import name_patterns as patterns
from gedt_lab.datasets.alleles import split_call
from gedt_lab.datasets.missing_values import MISSING_TOKENS
from gedt_lab.datasets.readers.cell_parsing import parse_number
from gedt_lab.datasets.readers.text_column import normalise_cell
from gedt_lab.errors import DataError

WHITESPACE = " "  # as a delimiter, any run of spaces and tabs
_PREVIEW_LINE_COUNT = 60


class Preview(NamedTuple):
    """The first rows of a text table."""

    delimiter: str
    column_count: int  # the most frequent
    rows: list[list[str]]
    line_ends: list[int]  # the number of lines up to the end of each row


class TableLayout(NamedTuple):
    delimiter: str
    header: list[str] | None
    data_start: int  # the number of lines above the first sample
    column_count: int
    preview_rows: list[list[str]]
    has_title: bool


def iter_lines(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r".*\n|.+", text))


def split_rows(lines: Iterable[str], delimiter: str) -> Any:
    """Return a `csv.reader` over the lines."""
    if delimiter == WHITESPACE:
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _detect_delimiter(lines: list[str], file_name: str) -> tuple[str, int]:
    """Return the delimiter that gives the most lines the same column count, and that count."""
    lines = [line for line in lines if line.strip() and not line.startswith(("##", "# "))]
    lines = lines if sum(map(len, lines)) < 50_000 else lines[-8:]  # a few wide rows suffice
    best, best_width, best_support = "", 2, 0
    for delimiter in "\t;,|" + WHITESPACE:
        if delimiter != WHITESPACE and not any(delimiter in line for line in lines):
            continue
        if delimiter == WHITESPACE and best and best + " " in re.sub('".*?"', "", lines[-1]):
            continue
        widths = Counter(map(len, split_rows(lines, delimiter)))
        width = max(widths, key=lambda width: (widths[width], width), default=0)
        if widths[width] > best_support and width >= best_width:
            best, best_width, best_support = delimiter, width, widths[width]
    if not best:
        raise DataError(f"{file_name} is not a table: no delimiter splits its rows.")
    return best, best_width


def is_data_value(cell: str) -> bool:
    is_call = split_call(cell) is not None and not patterns.SAMPLE_ID.fullmatch(cell)
    return cell in MISSING_TOKENS or is_call or bool(parse_number(cell))


def get_outer_cells(row: list[str]) -> list[str]:
    """Return the non-empty cells at both ends of a row, where wide tables have their labels."""
    return [normalise_cell(cell) for cell in row[:40] + row[40:][-10:] if cell.strip()]


def _has_known_name(row: list[str]) -> bool:
    return any(
        patterns.SAMPLE_ID.fullmatch(cell) or patterns.OUTCOME.fullmatch(cell)
        for cell in get_outer_cells(row)
        if cell.casefold() not in ("case", "affected", "disease", "y")  # also class labels
    )


def _rank_header_candidates(rows: list[list[str]], column_count: int) -> list[int]:
    """Return the indices of the full rows above the data, the most probable header first."""
    cell_counts = [len(row) - row.count("") for row in rows]
    typical_count = sorted(cell_counts)[len(rows) * 3 // 4]
    candidates: list[int] = []
    for index, row in enumerate(rows):
        is_comment = bool(row) and (row[0].startswith(("##", "# ")) or row[0] == "#")
        is_sparse = cell_counts[index] <= max(1, typical_count / 2)
        is_short = len(row) < min(column_count - 1, typical_count)
        is_named = len(row) == column_count and _has_known_name(row)
        if is_named or not (is_comment or is_sparse or is_short):
            cells = get_outer_cells(row)
            if candidates and 2 * sum(map(is_data_value, cells)) >= len(cells):
                break
            candidates.append(index)

    def score_header(index: int) -> tuple[bool, bool, int]:
        row = rows[index]
        is_full = len(row) >= typical_count or index == candidates[-1]  # R omits one header cell
        return _has_known_name(row), is_full, min(len(set(row) - {""}), typical_count - 1)

    return sorted(candidates, key=score_header, reverse=True)


def _is_sample_row(row: list[str], known_ids: Container[str]) -> bool:
    cells = get_outer_cells(row)
    if known_ids and not _has_known_name(row):
        return any(cell in known_ids for cell in cells[:2]) or any(map(parse_number, cells))
    return all(map(is_data_value, cells))


def read_preview(text: str, file_name: str) -> Preview:
    lines = list(islice(iter_lines(text), _PREVIEW_LINE_COUNT))
    delimiter, width = _detect_delimiter(lines, file_name)
    reader = split_rows(lines, delimiter)
    rows, line_ends = map(list, zip(*((row, reader.line_num) for row in reader), strict=True))
    return Preview(delimiter, width, rows, line_ends)


def detect_layout(preview: Preview, file_name: str, known_ids: Container[str] = ()) -> TableLayout:
    """Return the table's layout. A first row that starts with one of `known_ids` is no header."""
    delimiter, width, rows, line_ends = preview
    if not (candidates := _rank_header_candidates(rows, width)):
        raise DataError(f"{file_name} has no header row.")
    is_headerless = _is_sample_row(rows[candidates[0]], known_ids)
    first = min(candidates) if is_headerless else candidates[0]
    has_title = any(re.search(r"\w", "".join(row)) for row in rows[:first])
    if is_headerless:
        return TableLayout(delimiter, None, [0, *line_ends][first], width, rows[first:], has_title)
    header, body = list(map(normalise_cell, rows[first])), rows[first + 1 :]
    if len(header) == width - 1 and any(len(row) == width and row[-1].strip() for row in body):
        header.insert(0, "")  # R writes no header for its row names
    header += [""] * (width - len(header))
    return TableLayout(delimiter, header, line_ends[first], len(header), body, has_title)
