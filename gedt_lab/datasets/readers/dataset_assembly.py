"""Builds a `Dataset` from a genotype file and the tables joined to it."""

import re
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import take

from gedt_lab.datasets.alleles import (
    MIN_SAMPLES_FOR_FREQUENCY,
    UNKNOWN_ALLELE,
    AllelePair,
    is_order_assumed,
    sort_alleles,
)
from gedt_lab.datasets.dataset import Dataset
from gedt_lab.datasets.messages import Argument, Message
from gedt_lab.datasets.name_patterns import COVARIATE, IDENTIFIERS, SEX, find_column
from gedt_lab.datasets.readers import outcome_column
from gedt_lab.datasets.readers.cell_parsing import parse_number
from gedt_lab.datasets.readers.genotype_frame import build_genotype_frame
from gedt_lab.datasets.readers.outcome_copies import find_outcome_copies
from gedt_lab.datasets.readers.predictors import parse_predictors
from gedt_lab.datasets.readers.sample_ids import build_sample_index, format_ids, match_samples
from gedt_lab.datasets.readers.sample_table import SampleTable, to_list
from gedt_lab.datasets.sample_metadata import SharedDict
from gedt_lab.errors import DataError
from gedt_lab.formatting import format_truncated_list

_SEXES = dict.fromkeys(("1", "m", "male"), "male") | dict.fromkeys(("2", "f", "female"), "female")
ORIENTATION_NOTE = "Where alleles are known, a genotype counts the alphabetically first."
OTHER_OUTCOMES = "Other outcomes"
_POSSIBLE_OUTCOMES = "Columns beside the outcome that may be outcomes too"


def assemble_dataset(tables: list[SampleTable]) -> Dataset:
    """Join the tables by sample ID. The first is the main file, whose sample order is kept."""
    main, index = tables[0], build_sample_index(tables[0])
    row_indices = [np.arange(len(main.row_numbers)), *(match_samples(main, x) for x in tables[1:])]
    y, notes = None, []
    if main.options.outcome is not False:
        y, note = _extract_outcome(tables, row_indices, index)
        row_indices, notes = [indices[y.index] for indices in row_indices], [note]
    index = pd.RangeIndex(len(row_indices[0])) if index is None else index[row_indices[0]]
    y = None if y is None else y.set_axis(index)
    samples = _build_sample_frame(tables, row_indices).set_axis(index)
    _include_sex_for_x_chromosome(tables)
    selected, required = _select_predictors(tables, None if y is None else y.name)
    frames, alleles = [], SharedDict()
    for table, names, indices in zip(tables, selected, row_indices, strict=True):
        frames.append(_build_predictor_frame(table, names, required, indices, y, alleles))
    X = pd.concat(frames, axis=1).set_axis(index)
    left_out: dict[str, list[str]] = {}
    for table in tables:
        notes += table.notes
        for reason, names in table.left_out.items():
            if names:
                left_out[reason] = list(dict.fromkeys(left_out.get(reason, []) + names))
    if X.shape[1] == 0 and (y is not None or not left_out):
        counts = "".join(f" {reason}: {len(names):,}." for reason, names in left_out.items())
        raise DataError(f"{main.name} has no variables to predict from.{counts}")
    _attach_metadata(X, tables, alleles, samples)
    for name in left_out.get(_POSSIBLE_OUTCOMES, [])[:1]:
        argument = Argument("variables", [..., name])
        notes.append(Message(t"To use {name} as a covariate, pass {argument}."))
    notes += _describe_orientation(X.attrs.get("alleles", {}))
    notes = list(dict.fromkeys(notes))
    return Dataset(X, y, main.name, notes=notes, left_out=left_out, samples=samples)


def _build_predictor_frame(
    table: SampleTable,
    names: list[str],
    required: set[str],
    indices: np.ndarray,
    y: pd.Series | None,
    alleles: SharedDict,
) -> pd.DataFrame:
    """Return one table's predictors in file order, and add its SNPs' alleles to `alleles`."""
    genotypes, covariates = parse_predictors(
        table, [x for x in names if x in table.columns], required
    )
    table.covariate_names = list(covariates)
    frames, empty_names, selected = [], [], set(names)
    for matrix in filter(None, (table.genotypes, genotypes)):
        frame, empty = build_genotype_frame(matrix, selected, indices, len(table.row_numbers))
        frames.append(frame)
        empty_names += empty
        # Unlabelled samples keep all alleles, since a model checks the strand on other SNPs.
        pairs = zip(matrix.names, matrix.alleles, strict=True)
        alleles.update(
            (x, sort_alleles(*pair)) for x, pair in pairs if pair and (y is None or x in selected)
        )
    covariates = {name: take(x, indices, allow_fill=True) for name, x in covariates.items()}
    empty_names += [name for name, values in covariates.items() if pd.isna(values).all()]
    X = pd.concat([*frames, pd.DataFrame(covariates, index=range(len(indices)))], axis=1)
    present = set(X.columns.tolist())
    if (order := [name for name in names if name in present]) != X.columns.tolist():
        X = X[order]
    if y is None:
        return _spell_unoriented_snps(X, genotypes.names, alleles)
    candidates = [
        x for x in order if x not in required and x not in alleles and x not in table.loci
    ]
    copies = find_outcome_copies(X, y.reset_index(drop=True), candidates)
    for name in copies:
        advice = t"To use it, pass {Argument('variables', [..., name])}."
        table.notes.append(Message(f"{name} was left out as a copy of the outcome.", advice))
    for reason, dropped in (
        ("Columns with no values", empty_names),
        ("Copies of the outcome", copies),
    ):
        table.left_out[reason] += dropped
        for name in dropped:
            del X[name]  # unlike drop, this does not copy the other columns
            alleles.pop(name, None)
    return X


def _spell_unoriented_snps(X: pd.DataFrame, names: list[str], alleles: SharedDict) -> pd.DataFrame:
    """Keep CC or GG as letters where a few samples to classify show no second allele.

    Their count depends on that allele, so it would invert in A/C and G/T SNPs without `X.attrs`.
    """
    for name in names if len(X) < MIN_SAMPLES_FOR_FREQUENCY else ():
        if name in X and name in alleles and is_order_assumed(alleles[name]):
            call = "".join(alleles[name]).strip(UNKNOWN_ALLELE) * 2
            X[name] = X[name].map({0: call, 2: call})
    return X


def _build_sample_frame(tables: list[SampleTable], row_indices: list[np.ndarray]) -> pd.DataFrame:
    """Return each sample's family and sex, from the first table that has them."""
    frame = pd.DataFrame(index=range(len(row_indices[0])))
    for table, indices in zip(tables, row_indices, strict=True):
        columns = {"family": [None if x in ("0", "") else x for x in table.family_ids or ()]}
        for name in filter(SEX.fullmatch, table.columns):
            cells = [cell.casefold() for cell in format_ids(table.columns[name])]
            columns["sex"] = [
                _SEXES.get(x) if table.is_plink or x.isalpha() else None for x in cells
            ]
            if "0" in cells and "2" not in cells:  # a 0/1 coding does not say which is male
                del columns["sex"]
        for name, values in columns.items():
            if name not in frame and any(values):
                frame[name] = take(np.array(values, dtype=object), indices, allow_fill=True)
    return frame


def _include_sex_for_x_chromosome(tables: list[SampleTable]) -> None:
    """Make PLINK's SEX a predictor, since SNPs on X and Y would otherwise stand in for it."""
    predictors = (x for table in tables for x in table.columns if x not in table.non_predictors)
    has_sex_chromosome = any(locus[0] in ("X", "Y") for locus in tables[0].loci.values())
    if has_sex_chromosome and not any(map(SEX.fullmatch, predictors)):
        for table in tables:
            if table.non_predictors.get("SEX") == IDENTIFIERS and "SEX" in table.columns:
                del table.non_predictors["SEX"]
                table.notes.append("SEX is a covariate, because some SNPs are on X or Y.")
                return


def _attach_metadata(
    X: pd.DataFrame, tables: list[SampleTable], alleles: SharedDict, samples: pd.DataFrame
) -> None:
    names = set(X.columns.tolist())
    loci = SharedDict({x: locus for x, locus in tables[0].loci.items() if x in names})
    families = samples["family"].dropna().to_dict() if "family" in samples else {}
    metadata = {
        "id_column": tables[0].id_column,
        "alleles": alleles,
        "variants": loci,
        "allele_columns": SharedDict(
            {x: pair for table in tables for x, pair in table.allele_columns.items() if x in names}
        ),
        "families": SharedDict(families if tables[0].ids else {}),
    }
    X.attrs = {key: mapping for key, mapping in metadata.items() if mapping}
    parsed = map(parse_number, tables[0].options.missing_tokens)
    declared = tuple(sorted(x["."] for x in parsed if "." in x))
    codes = {x: declared for table in tables for x in table.covariate_names if x in names}
    for table in tables:
        codes |= {
            x: (*declared, *map(float, y)) for x, y in table.masked_codes.items() if x in names
        }
    if codes:
        X.attrs["missing_codes"] = SharedDict(codes)


def _describe_orientation(alleles: dict[str, AllelePair]) -> list[str]:
    notes = [ORIENTATION_NOTE] * bool(alleles)
    if assumed := [name for name, pair in alleles.items() if is_order_assumed(pair)]:
        notes.append(
            f"The file shows only one allele of {format_truncated_list(assumed)}. A model aligns "
            "such SNPs through X.attrs, so do not pool their counts with another cohort's."
        )
    return notes


def _extract_outcome(
    tables: list[SampleTable], row_indices: list[np.ndarray], index: pd.Index | None
) -> tuple[pd.Series, str]:
    """Return the non-missing outcomes, indexed by position in the main table, and a note."""
    main = tables[0]
    owner, name = outcome_column.select_outcome(tables)
    indices = next(x for table, x in zip(tables, row_indices, strict=True) if table is owner)
    values = outcome_column.parse_outcome(owner, name).to_numpy()
    y = pd.Series(take(values, indices, allow_fill=True), name=name)
    for reason, mask in (
        (f"Samples in {main.name} but not in {owner.name}", indices < 0),
        ("Samples with no outcome", y.isna().to_numpy() & (indices >= 0)),
    ):
        row_labels = [f"row {number}" for number in main.row_numbers[mask]]
        main.left_out[reason] += row_labels if index is None else index[mask].tolist()
    del owner.columns[name]
    for table in tables:
        outcomes = [name, *outcome_column.find_outcome_columns(table)]
        table.non_predictors |= dict.fromkeys(outcomes, OTHER_OUTCOMES)
    for table in tables:
        may_hold_outcomes = table is owner or _is_phenotype_file(table, owner is main)
        if table.has_phenotypes or (table is not main and may_hold_outcomes):
            for column_name in table.columns:
                if column_name not in table.marker_names and not COVARIATE.fullmatch(column_name):
                    table.non_predictors.setdefault(column_name, _POSSIBLE_OUTCOMES)
    y = y.dropna()
    return outcome_column.encode_outcome(y, owner, indices[y.index])


def _is_phenotype_file(table: SampleTable, is_outcome_in_main: bool) -> bool:
    """Test whether a joined table may hold outcomes, although the chosen one is elsewhere."""
    if table.is_predictor_file or re.search(
        r"cov|eigenvec|(?<![a-z])pc[as]?(?![a-z])", table.name.lower()
    ):
        return False
    has_outcomes = bool(outcome_column.find_outcome_columns(table))
    return (
        is_outcome_in_main
        or has_outcomes
        or bool(re.search(r"phe|trait|outcome", table.name.lower()))
    )


def _select_predictors(tables: list[SampleTable], outcome: Any) -> tuple[list[list[str]], set[str]]:
    """Return each table's predictors, and the names that are exempt from automatic exclusion."""
    options, file_names = tables[0].options, " with ".join(table.name for table in tables)
    available = [[*(x.genotypes.names if x.genotypes else []), *x.columns] for x in tables]
    all_names = dict.fromkeys(name for names in available for name in names)

    def resolve_names(argument: Any) -> set[str]:
        names = [name for name in to_list(argument) if name not in (..., outcome)]
        return {x if x in all_names else find_column(x, all_names, file_names) for x in names}

    resolve_names(options.categorical)  # validation only
    requested, excluded = resolve_names(options.variables), resolve_names(options.exclude)
    use_defaults = options.variables is None or any(x is ... for x in to_list(options.variables))
    # Unlabelled samples keep every column, because a model selects its columns by name.
    required = set(all_names) if options.outcome is False and use_defaults else requested
    selected: list[list[str]] = [[] for _ in tables]
    assigned: set[str] = set()
    for table, names, kept in reversed(list(zip(tables, available, selected, strict=True))):
        for name in names:
            if name in excluded:
                table.left_out["Excluded on request"].append(name)
            elif name in assigned:
                table.left_out[f"Columns of {table.name} that another file also has"].append(name)
            elif name in required or (use_defaults and name not in table.non_predictors):
                kept.append(name)
            elif use_defaults:
                table.left_out[table.non_predictors[name]].append(name)
        assigned.update(kept)
    if not use_defaults:
        tables[0].notes.append(f"{len(assigned):,} of {len(all_names):,} variables were chosen.")
    return selected, required
