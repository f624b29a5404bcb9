"""Reads tables with a row for each SNP: HapMap, .traw, Illumina's matrix, R/qtl and others."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice

import numpy as np

from gedt_lab.datasets import name_patterns as patterns
from gedt_lab.datasets.alleles import split_call
from gedt_lab.datasets.limits import check_size
from gedt_lab.datasets.readers.cell_parsing import parse_number
from gedt_lab.datasets.readers.plink import normalise_allele, round_dosages
from gedt_lab.datasets.readers.sample_ids import extract_sample_ids, split_qualified_ids
from gedt_lab.datasets.readers.sample_table import GenotypeMatrix, SampleTable
from gedt_lab.datasets.readers.table_layout import Preview, is_data_value, iter_lines, split_rows
from gedt_lab.datasets.readers.text_column import TextColumn, TokenEncoder, normalise_cell
from gedt_lab.errors import DataError
from gedt_lab.formatting import format_count

type Rows = Iterable[Sequence[str]]
_VARIANT_ID = re.compile(r"(rs|(?i:snp)_?|AX-|(chr)?(\d\d?|X|Y):\d\d)\d+.*")
_CHROMOSOME_NAME = re.compile(r"(chr|lg)?([1-9]\d*[a-z]?|[XY]|un)", re.IGNORECASE)


def strip_report_header(text: str) -> tuple[str, bool]:
    """Remove the markup of `bcftools query -H`, or of an Illumina report; True if there was any."""
    if re.match(r"# ?\[1\]\w", text):
        header, _, body = text.partition("\n")
        return re.sub(r"(?:^# ?)?\[\d+\]|:T?GT\b", "", header) + "\n" + body, True
    if not (match := re.match(r'\s*"?\[Header\].*?\[Data\][^\n]*', text[:100_000], re.DOTALL)):
        return text, False
    return "\n" * match[0].count("\n") + re.sub(r"\|(?:[\d.]+|NaN)", "", text[match.end() :]), True


def _is_map_row(header: list[str], rows: list[list[str]]) -> bool:
    """Test for R/qtl's second row: blank below the phenotypes, then each marker's chromosome."""
    start = next((index for index, cell in enumerate(rows[0]) if cell.strip()), 0)
    chromosomes = [cell.strip() for cell in rows[0][start:]]
    runs = [name for name, _ in groupby(chromosomes)]
    if not start or not all(map(_CHROMOSOME_NAME.fullmatch, runs)) or len(runs) > len(set(runs)):
        return False
    has_letters = not any(parse_number(cell) for row in rows[2:] for cell in row[start:][:20])
    has_blank_id = any(map(patterns.SAMPLE_ID.fullmatch, header[:start]))
    has_positions = not "".join(rows[1][:start]).strip() and set(rows[1][start:]) - set("012")
    return len(rows) > 2 and bool(has_letters or has_blank_id or has_positions)


def _is_rotated_map(header: list[str], rows: list[list[str]]) -> bool:
    """Test for R/qtl's rotated layout, whose second column is blank or a chromosome."""
    chromosomes = [row[1] for row in rows if len(row) > 1 and row[1]]
    is_blank = len(header) > 3 and header[0] and not header[1] and all(header[3:])
    return bool(is_blank and chromosomes and all(map(_CHROMOSOME_NAME.fullmatch, chromosomes)))


def _has_biallelic_rows(rows: list[list[str]]) -> bool:
    """Test for letter calls with at most two alleles in each row, but more in most columns."""
    calls = [[split_call(cell) or () for cell in row[1:40]] for row in rows[:20]]
    row_sizes, column_sizes = (
        np.array([len(set().union(*line) - {"-"}) for line in lines])
        for lines in (calls, zip(*calls, strict=False))
    )
    return bool(np.isin(row_sizes, (1, 2)).mean() >= 0.8 and (column_sizes > 2).mean() > 0.5)


def _has_marker_rows(header: list[str], rows: list[list[str]]) -> bool:
    """Test whether the header or the first column shows that each row is a SNP."""
    if any(map(patterns.OUTCOME.fullmatch, header[1:3] + header[-2:])) and header[0]:
        return False
    names = [row[0].strip() for row in rows]
    if any(map(patterns.CHROMOSOME.fullmatch, header[:6])):
        return any(map(patterns.POSITION.fullmatch, header[:6]))
    if len(set(names)) < 0.8 * len(names) or any(map(is_data_value, set(names) - {".", ""})):
        return False
    has_variant_ids = 2 * sum(bool(_VARIANT_ID.fullmatch(name)) for name in names) >= len(names)
    has_outcome_row = any(
        patterns.OUTCOME.fullmatch(x) and len(x) > 4 and not x[-1].isdigit() for x in names
    )
    is_named = bool(patterns.MARKER.fullmatch(header[0])) or has_variant_ids or has_outcome_row
    return is_named or _has_biallelic_rows(rows)


def _reject_long_format(header: list[str], rows: list[list[str]], file_name: str) -> None:
    """Reject a table with a column of SNP names and a column of sample IDs, which both repeat."""
    columns = dict(zip(header[:4], zip(*rows, strict=False), strict=False))
    markers = [columns[name] for name in columns if patterns.MARKER.fullmatch(name)]
    samples = [columns[name] for name in columns if patterns.SAMPLE_ID.fullmatch(name)]
    if not markers or not samples or any(map(is_data_value, markers[0])):
        return
    if min(len(set(markers[0])), len(set(samples[0]))) <= len(rows) / 2:
        raise DataError(
            f"{file_name} is in long format, with a row for each call, as in Illumina's standard "
            "final report. Export the report in Matrix format, or convert it to .lgen and run "
            "plink --lfile NAME --make-bed."
        )


def read_marker_rows(text: str, preview: Preview, table: SampleTable, is_declared: bool) -> bool:
    """Fill `table` and return True if the text has SNPs in rows, or R/qtl's map rows."""
    width = preview.column_count
    indices = [
        i for i, row in enumerate(preview.rows) if len(row) >= max(2, width - 1) and any(row[1:])
    ]
    indices = [i for i in indices if not preview.rows[i][0].startswith(("##", "# "))]
    named = [i for i in indices[:3] if patterns.MARKER.fullmatch(preview.rows[i][0].strip())]
    indices = [index for index in indices if not named or index >= named[-1]]  # skips a title row
    if len(indices) < 2:
        return False
    header, *rows = (preview.rows[index] for index in indices)
    header = [""] * (width - len(header)) + list(map(normalise_cell, header))
    while len(header) > 2 and not header[-1]:  # a trailing delimiter
        header.pop()
    rows = [row[: len(header)] for row in rows]
    _reject_long_format(header, rows, table.name)
    is_qtl, is_rotated = len(rows) > 2 and _is_map_row(header, rows), _is_rotated_map(header, rows)
    if not (is_declared or is_qtl or is_rotated or _has_marker_rows(header, rows)):
        return False
    check_size(len(header), text.count("\n"), table.name, is_table=True)
    body = _iter_body(text, preview, preview.line_ends[indices[0]], len(header), table.name)
    if is_qtl:
        _read_qtl_rows(list(zip(header, *body, strict=True)), table)
    elif is_rotated:
        _read_qtl_rows([header, *body], table)
    else:
        _read_variant_rows(header, body, table)
    return True


def _iter_body(
    text: str, preview: Preview, start: int, width: int, name: str
) -> Iterator[list[str]]:
    rows = split_rows(islice(iter_lines(text), start, None), preview.delimiter)
    for number, row in enumerate(rows, start + 1):
        if not any(map(str.strip, row)) or patterns.TOTAL_ROW.fullmatch(row[0]):
            continue
        if len(row) < width or any(row[width:]):
            cells = format_count(len(row), "cell")
            raise DataError(f"{name}, row {number}: it has {cells}; expected {width:,}.")
        yield row[:width]


def _read_qtl_rows(rows: Sequence[Sequence[str]], table: SampleTable) -> None:
    """Read rows of name, chromosome, optional position and samples. Phenotypes have no map."""
    start = 2 if any(row[2].strip() for row in rows if not row[1].strip()) else 3
    rows = [row for row in rows if row[0].strip()]
    if not rows or len(rows[0]) <= start:
        raise DataError(f"{table.name} has a genetic map but no samples.")
    encoder = TokenEncoder()
    codes = [encoder.encode_cells(row[start:]) for row in rows]
    chromosomes = [row[1].strip() for row in rows]
    positions = [row[2] if start == 3 else "" for row in rows]
    names = table.name_variants([normalise_cell(row[0]) for row in rows], chromosomes, positions)
    _assign_rows(table, names, codes, encoder)
    extract_sample_ids(table)
    table.has_phenotypes = True
    table.notes.append(f"{table.name} was read as R/qtl's format, with positions in centimorgans.")


def _assign_rows(table: SampleTable, names: list[str], codes: list, encoder: TokenEncoder) -> None:
    levels = list(encoder.codes)
    table.columns = {name: TextColumn(row, levels) for name, row in zip(names, codes, strict=True)}
    table.row_numbers, table.is_transposed = np.arange(len(codes[0])) + 1, True
    table.marker_names.update(table.loci)


def _read_variant_rows(header: list[str], rows: Rows, table: SampleTable) -> None:
    """Read rows of annotations followed by samples, whose IDs are in the header."""
    known = (patterns.MARKER, patterns.CHROMOSOME, patterns.POSITION, patterns.ANNOTATION)
    start = next(
        (i for i, x in enumerate(header) if i and not any(p.fullmatch(x) for p in known)), 0
    )
    if "A3" in header and "A1" in header[:start]:  # plate wells, not allele columns
        start = header.index("A1")
    ids = header[start:]
    if not start or not ids or (len(set(ids)) < len(ids) and all(map(is_data_value, ids))):
        raise DataError(f"{table.name} has SNPs in rows, so its first row must name the samples.")
    encoder, codes, annotations = TokenEncoder(), [], []
    for row in rows:
        annotations.append(tuple(map(normalise_cell, row[:start])))
        codes.append(encoder.encode_cells(row[start:]))
    if not codes:
        raise DataError(f"{table.name} has a header but no variants.")
    fields = dict(zip(header, zip(*annotations, strict=True), strict=False))

    def find_field(pattern: str | re.Pattern[str], default: Sequence[str] = ()) -> Sequence[str]:
        pattern = re.compile(pattern, re.IGNORECASE) if isinstance(pattern, str) else pattern
        return next(
            (fields[x] for x in fields if pattern.fullmatch(x)), default or [""] * len(codes)
        )

    first_field = () if patterns.CHROMOSOME.fullmatch(header[0]) else fields[header[0]]
    variant_ids = find_field(patterns.MARKER, find_field("id|name", first_field))
    names = table.name_variants(
        variant_ids, find_field(patterns.CHROMOSOME), find_field(patterns.POSITION)
    )
    _assign_rows(table, names, codes, encoder)
    table.ids = ids
    table.notes.append(f"{table.name} was read with SNPs in rows and samples in columns.")
    pairs = map("{}/{}".format, find_field("ref"), find_field("alt"), strict=True)
    is_vcf_like = all(find_field("ref")) and all(find_field("alt"))
    for name, text in zip(names, pairs if is_vcf_like else find_field("alleles"), strict=True):
        if len(alleles := text.upper().split("/")) == 2:
            table.declared_alleles[name] = alleles[0], alleles[1]
    if "COUNTED" in fields:  # PLINK's .traw
        raw_pairs = zip(find_field("COUNTED"), find_field("ALT"), strict=True)
        counts = round_dosages(table, table.columns)
        table.genotypes = GenotypeMatrix(
            names, counts, [(normalise_allele(a), normalise_allele(b)) for a, b in raw_pairs]
        )
        table.columns, (table.family_ids, table.ids) = {}, split_qualified_ids(ids)
