"""Selects the reader for a file's format."""

from collections.abc import Container, Iterable
from pathlib import Path
from typing import Any

from gedt_lab.datasets.missing_values import MISSING_TOKENS
from gedt_lab.datasets.name_patterns import IDENTIFIERS
from gedt_lab.datasets.readers import plink
from gedt_lab.datasets.readers.allele_pairs import merge_allele_pairs, name_second_alleles
from gedt_lab.datasets.readers.file_io import get_extension, open_binary, resolve_path
from gedt_lab.datasets.readers.marker_rows import read_marker_rows, strip_report_header
from gedt_lab.datasets.readers.sample_ids import extract_sample_ids, format_ids
from gedt_lab.datasets.readers.sample_table import ReadOptions, SampleTable
from gedt_lab.datasets.readers.table_layout import read_preview
from gedt_lab.datasets.readers.table_parser import (
    assign_columns,
    check_unique_names,
    convert_parser_errors,
    parse_table,
    read_table_text,
)
from gedt_lab.datasets.readers.text_column import RawColumn, factorize_text
from gedt_lab.datasets.readers.vcf import read_vcf
from gedt_lab.errors import DataError
from gedt_lab.formatting import format_truncated_list

_READERS = {
    **dict.fromkeys((".bed", ".bim", ".fam"), plink.read_bed),
    **dict.fromkeys((".ped", ".map"), plink.read_ped),
    **dict.fromkeys((".tped", ".tfam"), plink.read_tped),
    ".vcf": read_vcf,
}
_GENOTYPE_EXTENSIONS = (".bed", ".ped", ".tped", ".vcf", ".raw", ".traw", ".hmp")
_HEADERLESS_PREFIXES = {".cov": "COVAR", ".covar": "COVAR", ".eigenvec": "PC"}
_PLINK2 = "Convert it with plink2 {} --make-bed --out {{stem}}"
# Extensions -> (format name, how to convert it).
_UNSUPPORTED = {
    ".pgen .pvar .psam": ("PLINK 2's .pgen format", _PLINK2.format("--pfile {stem}")),
    ".bcf": ("BCF", _PLINK2.format("--bcf {name}")),
    ".bgen": ("BGEN", _PLINK2.format("--bgen {name} ref-first --sample {stem}.sample")),
    ".gen": ("Oxford .gen", _PLINK2.format("--gen {name} ref-first --sample {stem}.sample")),
    ".haps .hap": ("Oxford .haps", _PLINK2.format("--haps {name} --sample {stem}.sample")),
    ".lgen": ("PLINK's long format", "Convert it with plink --lfile {stem} --make-bed"),
    ".list .rlist .strct_in": ("a PLINK export", "Export it again with plink --make-bed"),
    ".geno .eigenstratgeno": ("EIGENSTRAT", "Convert it to PACKEDPED with EIGENSOFT's convertf"),
    ".gds": ("GDS", "Convert it in R with SNPRelate::snpgdsGDS2BED"),
    ".idat .gtc .cel": ("raw array data", "Call genotypes with the vendor's tool, and export VCF"),
    ".bam .cram .sam .fastq .fq": ("sequencing reads", "Call variants, and read the VCF file"),
    ".parquet": ("Parquet", "Load it with pandas.read_parquet, then fit it or call to_csv"),
    ".feather .arrow": ("Arrow", "Load it with pandas.read_feather, then fit it or call to_csv"),
    ".rds .rdata .rda": ("R data", "Save it from R with write.csv"),
    ".sav .dta .sas7bdat": ("SPSS, Stata or SAS data", "Export it as CSV"),
    ".zip .bz2 .xz .zst .7z .tar": ("an archive", "Extract it first; only .gz is read directly"),
}


def _reject_unsupported_format(path: Path) -> None:
    extension = get_extension(path)
    for extensions, (format_name, advice) in _UNSUPPORTED.items():
        if extension in extensions.split():
            if extension == ".geno" and not path.with_suffix(".ind").exists():
                continue  # a common extension for plain tables too
            stem = path.name[: path.name.lower().rindex(extension)]
            advice = advice.format(name=path.name, stem=stem)
            raise DataError(f"{path.name} is {format_name}, which is not read. {advice}.")


def load_main_table(path: Path, options: ReadOptions, has_marker_rows: bool = False) -> SampleTable:
    """Read the file that contains the genotypes."""
    _reject_unsupported_format(path)
    if reader := _READERS.get(get_extension(path)):
        return reader(path, options)
    with open_binary(path) as file:
        if file.read(16) == b"##fileformat=VCF":
            return read_vcf(path, options)
    table, text = read_table_text(path, options)
    text, is_report = strip_report_header(text)
    with convert_parser_errors(path.name):
        preview = read_preview(text, path.name)
        if read_marker_rows(text, preview, table, is_report or has_marker_rows):
            return table
        header, columns = parse_table(text, preview, table)
    del text
    if header and plink.is_raw_header(header):
        return plink.convert_raw(path, table, header, columns)
    if not header:
        assign_columns(table, _generate_header(table, columns), columns)
        return table
    renamed = name_second_alleles(header)
    assign_columns(table, [renamed.get(index, name) for index, name in enumerate(header)], columns)
    extract_sample_ids(table)
    merge_allele_pairs(table)
    if any(name in table.columns for name in renamed.values()):  # they did not hold alleles
        check_unique_names(header, table.name)
    return table


def _generate_header(table: SampleTable, columns: list[RawColumn]) -> list[str]:
    """Name the columns of a headerless file. The first is the status unless it is a SNP."""
    names = [f"V{index + 1}" for index in range(len(columns))]
    levels = set(factorize_text(columns[0], MISSING_TOKENS).levels) - {"-1", "-9"}
    if columns[0].dtype.kind in "if" and not ({"0", "2"} <= levels <= {"0", "1", "2"}):
        table.is_status_first, names = True, ["status", *names[:-1]]
    table.is_headerless = True
    _note_generated_header(table, names)
    return names


def _note_generated_header(table: SampleTable, header: list[str]) -> None:
    names = format_truncated_list(header)
    table.notes.append(f"{table.name} has no header: its columns were named {names}.")


def load_joined_table(path: Path, options: ReadOptions, known_ids: Container[str]) -> SampleTable:
    """Read outcomes or covariates. PLINK's files may be headerless: FID, IID, then the values."""
    extension = get_extension(path)
    if extension != ".psam":
        _reject_unsupported_format(path)
    table, text = read_table_text(path, options)
    with convert_parser_errors(path.name):
        header, columns = parse_table(text, read_preview(text, path.name), table, known_ids)
    if header is None:
        first, second = format_ids(columns[0]), format_ids(columns[1])
        is_qualified = any(x in known_ids for x in map("{}_{}".format, first, second, strict=True))
        is_second_id = len(set(second)) <= 2 * sum(x in known_ids for x in second)
        header = ["FID", "IID"] if len(columns) > 2 and (is_qualified or is_second_id) else ["ID"]
        if extension in (".fam", ".tfam") and len(columns) >= 6:
            header, columns[4] = [*plink.FAMILY_COLUMNS], plink.parse_sex(columns[4])
            table.non_predictors["SEX"] = IDENTIFIERS
        prefix = _HEADERLESS_PREFIXES.get(extension, "PHENO")
        header += [f"{prefix}{index + 1}" for index in range(len(columns) - len(header))]
        _note_generated_header(table, header)
    assign_columns(table, header, columns)
    extract_sample_ids(table)
    return table


def find_main_file(paths: Iterable[Any]) -> tuple[Path, list[Path]]:
    """Split the files of one cohort into the arguments of `read`.

    Parameters
    ----------
    paths : iterable of path-like
        Files that were selected or uploaded together.

    Returns
    -------
    path : Path
        The genotype file.
    phenotypes : list of Path
        The tables to join to it.
    """
    if not (files := list(map(resolve_path, paths))):
        raise DataError("No file was given.")
    cohorts = [x for x in files if get_extension(x) in _GENOTYPE_EXTENSIONS or ".hmp." in x.name]
    for path in files:
        if not (cohorts and get_extension(path) == ".psam"):
            _reject_unsupported_format(path)
    if len(cohorts) > 1:
        names = format_truncated_list(path.name for path in cohorts)
        raise DataError(f"Give one cohort at a time, not {names}.")
    auxiliary = (*_READERS, ".log", ".nosex", ".tbi", ".csi")
    tables = [path for path in files if get_extension(path) not in auxiliary]
    main = max(cohorts or tables or files, key=lambda path: path.stat().st_size)
    return main, [path for path in tables if path != main]
