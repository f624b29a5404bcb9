"""Selects the outcome column, masks its missing codes, and determines its case label."""

import re
from typing import Any

import numpy as np
import pandas as pd

from gedt_lab.datasets import name_patterns as patterns
from gedt_lab.datasets.alleles import split_call
from gedt_lab.datasets.messages import Argument, Message
from gedt_lab.datasets.missing_values import MISSING_TOKENS, is_missing_code
from gedt_lab.datasets.outcome import infer_case_label, is_continuous, order_classes
from gedt_lab.datasets.readers.cell_parsing import parse_categories, parse_numbers
from gedt_lab.datasets.readers.sample_table import SampleTable
from gedt_lab.datasets.readers.text_column import factorize_text
from gedt_lab.errors import DataError
from gedt_lab.formatting import format_label, format_truncated_list

_STATUS_LABELS = {"case", "cases", "control", "controls", "ctrl", "affected", "unaffected"}
_COUNT_TOKENS = {"0", "1", "2", "-1", "-9", "00"}
_OUTER_COLUMN_COUNT = 100  # at each end of a table; only these are inspected by value


def _sample_levels(table: SampleTable, name: str) -> set[str]:
    """Return the non-missing levels among at most 5,000 evenly spaced samples."""
    values = table.columns[name][:: len(table.row_numbers) // 5000 + 1]
    return set(factorize_text(values, MISSING_TOKENS).levels) - {"-9"}


def _get_outer_columns(table: SampleTable) -> list[str]:
    names = [name for name in table.columns if name not in table.non_predictors]
    names = [name for name in names if name not in table.marker_names]
    return names[:_OUTER_COLUMN_COUNT] + names[_OUTER_COLUMN_COUNT:][-_OUTER_COLUMN_COUNT:]


def find_outcome_columns(table: SampleTable) -> list[str]:
    """Return the columns that have an outcome's name, or labels such as case and control."""
    names = [name for name in table.columns if patterns.OUTCOME.fullmatch(name)]
    for name in _get_outer_columns(table):
        labels = {str(x).strip().casefold() for x in set(table.columns[name][:50]) if x == x}
        if labels and labels <= _STATUS_LABELS and name not in names:
            names.append(name)
    return names


def _find_positional_outcomes(table: SampleTable) -> list[str]:
    """Detect MDR's layout: genotypes, and a differently named binary column at one end."""
    names = _get_outer_columns(table)
    levels = {name: _sample_levels(table, name) for name in names}
    lettered = {name for name in names if any(map(split_call, levels[name]))}
    non_genotypes = {name for name in names if not levels[name] <= _COUNT_TOKENS} - lettered
    matches = []
    for name, neighbour in [(names[-1], names[-2]), names[:2]] if len(names) > 1 else []:
        is_snp_name = re.sub(r"\d", "", name) == re.sub(r"\d", "", neighbour) or name[:2] == "rs"
        is_binary = len(levels[name]) == 2 and name not in lettered
        is_predictor = is_snp_name or patterns.COVARIATE.fullmatch(name)
        if is_binary and non_genotypes <= {name} and not is_predictor:
            matches.append(name)
    return matches


def _find_probable_outcomes(tables: list[SampleTable]) -> list[tuple[SampleTable, str]]:
    """As with PLINK's --pheno, a joined file's outcomes take precedence over the main file's."""
    main, *joined = tables
    matches = [(table, name) for table in joined for name in find_outcome_columns(table)]
    if not matches:
        outer = [(table, name) for table in joined for name in _get_outer_columns(table)]
        matches = [(table, name) for table, name in outer if not patterns.COVARIATE.fullmatch(name)]
    if not any(patterns.OUTCOME.fullmatch(name) for _, name in matches):
        missing = {"0"} if main.is_plink else set()
        own = [(main, x) for x in find_outcome_columns(main) if _sample_levels(main, x) - missing]
        matches = matches + own if main.genotypes else own or matches
    return matches or [(main, name) for name in _find_positional_outcomes(main)]


def rank_outcome_candidates(tables: list[SampleTable]) -> list[str]:
    """Return every column that could be the outcome, the most probable first."""
    ranks = {name: 0 for _, name in _find_probable_outcomes(tables)}
    for table in tables:
        for name in _get_outer_columns(table):
            levels = _sample_levels(table, name)
            if len(levels) > 1 and not any(map(split_call, levels)):
                rank = 1 if len(levels) == 2 else 4 if levels <= _COUNT_TOKENS else 2
                ranks.setdefault(name, 3 if patterns.COVARIATE.fullmatch(name) else rank)
    # Columns of 0, 1 and 2 are nearly always SNPs, so only the last is a candidate.
    snps = [name for name, rank in ranks.items() if rank == 4][:-1]
    return sorted((name for name in ranks if name not in snps), key=ranks.__getitem__)


def select_outcome(tables: list[SampleTable]) -> tuple[SampleTable, str]:
    """Return the table and the name of the requested outcome, or of the only probable one."""
    main = tables[0]
    if main.options.outcome is not None:
        owners = {name: table for table in tables for name in table.columns}
        name = patterns.find_column(
            main.options.outcome, owners, " with ".join(x.name for x in tables)
        )
        return owners[name], name
    if len(matches := _find_probable_outcomes(tables)) == 1:
        return matches[0]
    has_outcome_row = main.is_transposed and any(
        len(levels := _sample_levels(main, name)) > 1
        and not levels >= {"0", "2"}
        and not any(map(split_call, levels))
        for name in _get_outer_columns(main)[:3]
    )
    if matches:
        files = " with ".join(dict.fromkeys(table.name for table, _ in matches))
        names = format_truncated_list((name for _, name in matches), 8)
        cause = f"{files} has several columns that could be the outcome: {names}."
        advice = t"Name one, as in {Argument('outcome', matches[0][1])}."
    elif main.is_headerless and len(tables) == 1:
        last = list(main.columns)[-1]
        cause = f"{main.name} has no header, and its first column holds genotypes, not a status."
        advice = t"Add a header row; if each row is a SNP, head the column of their names SNP."
        if _sample_levels(main, last) == {"0", "1"}:
            advice += t" If the last column is the status, pass {Argument('outcome', last)}."
    elif len(tables) == 1 and (main.genotypes or main.is_transposed) and not has_outcome_row:
        cause = f"{main.name} holds no outcome."
        advice = t"Pass {Argument('phenotypes')} with a table of sample IDs and outcomes."
    else:
        names = format_truncated_list(rank_outcome_candidates(tables), 8)
        cause = f"{tables[-1].name}: no column is named like an outcome (status, class, phenotype)."
        advice = t"Name it with {Argument('outcome')}{names and '; it could be '}{names}."
    raise DataError(Message(cause, advice))


def parse_outcome(table: SampleTable, name: str) -> pd.Series:
    """Return each sample's outcome as a number or a string, with missing codes masked."""
    values: Any = table.columns[name]
    if values.dtype.kind not in "if":
        text = factorize_text(values, table.get_missing_tokens())
        if (values := parse_numbers(text, name, table)) is None:
            return pd.Series(parse_categories(text, name, table), dtype=object)
    y = pd.Series(values, dtype=float)
    if np.isinf(y).any():
        raise table.create_error(name, int(np.isinf(y).argmax()), "the outcome is infinite.")
    return y.mask(y.isin(_find_missing_codes(y, table, name)))


def _find_missing_codes(y: pd.Series, table: SampleTable, name: str) -> list[float]:
    observed = set(y.dropna().unique())
    others = observed - {-9}
    is_code = table.is_plink or len(others) <= 3 or is_missing_code(y.to_numpy(), -9)
    codes: list[float] = [-9] if is_code else []
    if table.is_plink and others == {0, 1, 2}:
        codes.append(0)
    if others in ({-1, 0, 1}, {-1, 1, 2}) and table.options.missing is None:
        if not table.is_status_first and 0 in others:
            cause = f"{table.name}, column {name}: -1 could be a third class or a missing outcome."
            advice = t"Pass {Argument('missing', -1)}, or {Argument('missing', [])} for a class."
            raise DataError(Message(cause, advice))
        codes.append(-1)
    if used := [format_label(code) for code in codes if code in observed]:
        table.notes.append(f"In {name}, {' and '.join(used)} means that the outcome is missing.")
    return codes


def encode_outcome(y: pd.Series, table: SampleTable, indices: np.ndarray) -> tuple[pd.Series, str]:
    """Return the outcome as models expect it, and a note on how it was interpreted."""
    name, case = str(y.name), table.options.case
    if y.dtype.kind == "f" and not (y % 1).any() and y.abs().max() < 2**53:
        y = y.astype(np.int64)
    counts = y.value_counts(sort=False)
    labels = counts.index.tolist()
    if len(labels) < 2:
        state = f"is {labels[0]} for every sample" if labels else "has no values"
        cause = (
            t"{table.name}: the outcome {name} {state}. Name another with {Argument('outcome')}."
        )
        raise DataError(
            Message(cause, t"Pass {Argument('outcome', False)} for unlabelled samples.")
        )
    if len(labels) == 2:
        return _encode_binary_outcome(y, labels, case)
    if case is not None:
        cause = t"{Argument('case')} needs two classes; {name} has {format_truncated_list(labels)}."
        raise DataError(Message(cause))
    if is_continuous(y):
        return y, f"The outcome is {name}, a measurement."
    if counts.min() == 1 and len(y) >= 20:
        label = labels[counts.argmin()]
        advice = t"Correct it, or pass {Argument('missing', label)}."
        index = indices[(y == label).argmax()]
        raise table.create_error(name, index, f"no other sample has the outcome {label!r}.", advice)
    classes = format_truncated_list(order_classes(y), 10)
    return y, f"The outcome is {name}, with the classes {classes}."


def _encode_binary_outcome(
    y: pd.Series, labels: list[Any], requested: Any
) -> tuple[pd.Series, str]:
    if isinstance(requested, bool):
        requested = int(requested)
    elif isinstance(requested, str) and requested not in labels:
        requested = {str(x).casefold(): x for x in labels}.get(requested.casefold(), requested)
    control, case = order_classes(y, requested)
    if y.dtype.kind in "if":
        y = (y == case).astype(np.int64)
        recoding = "" if (control, case) == (0, 1) else " (recoded to 1 and 0)"
        note = f"In the outcome {y.name}, {case} marks a case and {control} a control{recoding}."
    else:
        y.attrs["case"] = case
        note = f"In the outcome {y.name}, “{case}” marks a case and “{control}” a control."
    y.attrs["written"] = (control, case)
    if requested is not None:
        y.attrs["is_case_explicit"] = True
    if requested is None and infer_case_label([control, case]) is None:
        note = Message(note, t"If it is the other way round, pass {Argument('case', control)}.")
    return y, note
