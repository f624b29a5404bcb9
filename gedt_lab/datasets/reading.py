"""The public readers: `read` for a file of any format, and `read_athena` for ATHENA's three."""

import os
from dataclasses import fields, replace
from typing import Any

from gedt_lab.datasets.dataset import Dataset
from gedt_lab.datasets.name_patterns import find_column
from gedt_lab.datasets.readers.dataset_assembly import OTHER_OUTCOMES, assemble_dataset
from gedt_lab.datasets.readers.file_io import resolve_path
from gedt_lab.datasets.readers.format_dispatch import load_joined_table, load_main_table
from gedt_lab.datasets.readers.outcome_column import rank_outcome_candidates
from gedt_lab.datasets.readers.sample_ids import get_qualified_ids
from gedt_lab.datasets.readers.sample_table import ReadOptions, SampleTable, to_list
from gedt_lab.errors import DataError, suggest_name


def read(
    path: str | os.PathLike[str],
    outcome: Any = None,
    case: Any = None,
    *,
    phenotypes: Any = None,
    **options: Any,
) -> Dataset:
    """Read a delimited table, a spreadsheet, a PLINK fileset or a VCF file.

    Parameters
    ----------
    path : path-like
        The file that contains the genotypes.
    outcome : str or False, optional
        The outcome column, detected by default. False reads unlabelled samples.
    case : optional
        The outcome value of a case, as the file spells it.
    phenotypes : path-like or list of path-like, optional
        Tables of outcomes and covariates, joined by sample ID.

    Other Parameters
    ----------------
    variables : list, optional
        The predictors to keep. ``[..., "bmi"]`` means the default ones and bmi.
    exclude : str or list, optional
        Columns to drop.
    missing : scalar or list, optional
        Additional missing-value codes. ``[]`` declares that -1 and -9 are numbers.
    ids : str or False, optional
        The sample ID column, or False if there is none.
    categorical : str or list, optional
        Columns to read as categories.
    decimal : {".", ","}, optional
        The decimal mark.
    sheet : str, optional
        The worksheet name.

    Returns
    -------
    Dataset
        Its ``notes`` and ``left_out`` list the assumptions and exclusions.

    Raises
    ------
    DataError
        If the file is invalid or ambiguous. The message names the argument that resolves it.
    """
    joined_paths = to_list(phenotypes)
    is_file_name = isinstance(outcome, str) and "." in outcome and os.path.isfile(outcome)
    if is_file_name or isinstance(outcome, os.PathLike):
        joined_paths, outcome = [outcome, *joined_paths], None
    tables = _load_tables(path, joined_paths, outcome=outcome, case=case, **options)
    return replace(assemble_dataset(tables), name=resolve_path(path).name)


def outcome_candidates(path: Any, phenotypes: Any = None, **options: Any) -> list[str]:
    """List the columns that could be the outcome.

    Parameters
    ----------
    path, phenotypes, **options
        As for `read`.

    Returns
    -------
    list of str
        Column names, the most probable first.
    """
    return rank_outcome_candidates(_load_tables(path, to_list(phenotypes), **options))


def read_athena(
    outcome: Any,
    genotypes: Any = None,
    continuous: Any = None,
    missing: Any = None,
    *,
    column: str | None = None,
    **options: Any,
) -> Dataset:
    """Read ATHENA's data files and join them by ID.

    Parameters
    ----------
    outcome, genotypes, continuous : path-like
        The outcome file, and at least one of the two predictor files.
    missing : scalar or list, optional
        Additional missing-value codes.
    column : str, optional
        The outcome column; the first by default.
    **options
        ``case``, ``variables`` and ``exclude``, as for `read`.

    Returns
    -------
    Dataset
    """
    if not (paths := [path for path in (genotypes, continuous) if path is not None]):
        raise DataError("read_athena needs genotypes, continuous or both, in addition to outcome.")
    tables = _load_tables(paths[0], [*paths[1:], outcome], missing=missing, **options)
    tables[-2].is_continuous, outcome_table = continuous is not None, tables[-1]
    tables[-2].is_predictor_file = True
    if not (names := [x for x in outcome_table.columns if x not in outcome_table.non_predictors]):
        raise DataError(f"{outcome_table.name} has IDs but no outcome.")
    name = names[0] if column is None else find_column(column, names, outcome_table.name)
    tables[0].options = replace(tables[0].options, outcome=name)
    outcome_table.non_predictors |= dict.fromkeys(names, OTHER_OUTCOMES)
    return assemble_dataset(tables)


def _load_tables(main_path: Any, joined_paths: list[Any], **arguments: Any) -> list[SampleTable]:
    known_names = [field.name for field in fields(ReadOptions)]
    for name in arguments.keys() - known_names:
        hint = suggest_name(name, [*known_names, "phenotypes"])
        raise TypeError(f"read() has no argument named {name}.{hint}")
    options = ReadOptions(**arguments)
    if options.decimal not in (None, ".", ","):
        raise DataError(f'decimal must be "." or ","; got {options.decimal!r}.')
    main_path, *paths = map(resolve_path, [main_path, *joined_paths])  # fail before a long read
    main = load_main_table(main_path, options)
    known_ids = {*(main.ids or []), *get_qualified_ids(main)} if paths else set()
    tables = [main, *(load_joined_table(path, options, known_ids) for path in paths)]
    joined_ids = {x for table in tables[1:] for x in table.ids or ()}
    if len(joined_ids & main.columns.keys()) > max(
        len(joined_ids & known_ids), len(main.columns) / 2
    ):
        tables[0] = load_main_table(main_path, options, has_marker_rows=True)  # samples in columns
    if isinstance(options.ids, str) and not any(table.has_requested_ids for table in tables):
        find_column(options.ids, [name for table in tables for name in table.columns], main.name)
    return tables
