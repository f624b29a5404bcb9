"""Matches new data to the columns of a fitted model."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gedt_lab.datasets import alleles as allele_rules
from gedt_lab.datasets.alleles import (
    MIN_SAMPLES_FOR_FREQUENCY,
    UNKNOWN_ALLELE,
    AllelePair,
    is_reversed,
    split_call,
)
from gedt_lab.datasets.columns import Column, check_no_infinity, factorize_categories
from gedt_lab.datasets.frames import normalise_column_names, require_columns, to_frame
from gedt_lab.datasets.missing_values import is_missing_call, is_missing_number, is_unknown_label
from gedt_lab.datasets.variants import normalise_locus_name
from gedt_lab.errors import DataError
from gedt_lab.formatting import format_share, format_truncated_list

# The least difference from the training frequency at which a mirrored one is rejected. Counts with
# no alleles are usually coded like the model's, so they need a larger one.
_MIRROR_GAP, _UNLABELLED_MIRROR_GAP = 0.2, 0.45


class DataWarning(UserWarning):
    """Values were treated as missing."""


def align_columns(X: Any, columns: Iterable[Column]) -> dict[str, np.ndarray]:
    """Return the values of each of `columns` in `X`: float64 with NaN, or strings and None."""
    columns = list(columns)
    if isinstance(X, pd.Series):  # avoids the cost of a DataFrame for one sample
        X = X.set_axis(normalise_column_names(X.index))
    elif not isinstance(X, Mapping) or hasattr(X, "toarray"):
        X = to_frame(X)
    aligned, descriptions = {}, []
    for column, key in zip(columns, _find_keys(X, columns), strict=True):
        values = _get_values(X, key)
        if column.kind != "snp" and key in (
            data_alleles := getattr(X, "attrs", {}).get("alleles", {})
        ):
            values = _spell_counts(values, tuple(data_alleles[key]), column)
        if column.kind == "categorical":
            aligned[column.name], unseen = _align_categories(values, column)
        elif column.kind == "snp":
            aligned[column.name], unseen = _align_snp(X, key, values, column)
        else:
            aligned[column.name], unseen = _align_numbers(values, column), []
        if unseen:
            descriptions.append(f"{column.name} ({format_truncated_list(unseen)})")
    if descriptions:
        listing = format_truncated_list(descriptions)
        message = f"Values that the model has never seen were treated as missing: {listing}."
        warnings.warn(message, DataWarning, stacklevel=2)
    return aligned


def _find_keys(X: Any, columns: list[Column]) -> list[str]:
    """Return each column's name in `X`, where a locus may be spelled as another exporter does."""
    keys = [column.name for column in columns]
    if not all(key in X for key in keys):
        loci = {normalise_locus_name(str(name)): name for name in X.keys()}  # noqa: SIM118
        keys = [key if key in X else loci.get(normalise_locus_name(key), key) for key in keys]
        require_columns(X.keys(), keys)
    return keys


def _get_values(X: Any, key: str) -> np.ndarray:
    cells = X[key]
    if isinstance(X, pd.DataFrame):
        return np.asarray(cells.to_numpy())
    if np.ndim(cells):
        raise DataError(f"{key} must be a scalar; use a DataFrame for several samples.")
    return np.array([cells], dtype=object if isinstance(cells, str) else None)


def _spell_counts(counts: np.ndarray, alleles: AllelePair, column: Column) -> np.ndarray:
    """Convert counts back to calls, for a model that took them as categories or as 11, 12, 22."""
    if counts.dtype.kind not in "iuf":
        return counts
    if column.kind == "numeric":
        digits = "".join(alleles)
        if len(digits) != 2 or not digits.isdecimal() or column.levels:
            return counts
        calls: Sequence[str] = [digits[1] * 2, digits, digits[0] * 2]
    else:
        calls = column.levels[::-1]  # the most frequent spelling of a genotype takes precedence
    by_count = {_look_up_call(call, alleles): call for call in calls}
    return np.array([by_count.get(count, count) for count in counts.tolist()], dtype=object)


def _look_up_call(call: str, alleles: AllelePair | None) -> float:
    token = call if allele_rules.is_case_sensitive(alleles) else call.upper()
    return allele_rules.enumerate_spellings(alleles).get(token, np.nan)


def _align_categories(values: np.ndarray, column: Column) -> tuple[np.ndarray, list[str]]:
    codes, levels = factorize_categories(values)
    known = set(column.levels or levels)  # a tree parsed from text has no levels
    level_values = np.array([*(x if x in known else None for x in levels), None], dtype=object)
    return level_values[codes], [x for x in levels if x not in known and not is_unknown_label(x)]


def _align_numbers(values: np.ndarray, column: Column) -> np.ndarray:
    try:
        if values.dtype.kind not in "biuf":
            codes, levels = factorize_categories(values)
            words = [{"TRUE": "1", "FALSE": "0"}.get(x.upper(), x) for x in levels]
            parsed = [np.nan if is_missing_number(x.strip()) else float(x) for x in words]
            values = np.array([*parsed, np.nan])[codes]
    except (TypeError, ValueError) as error:
        raise DataError(f"The model needs numbers in column {column.name}: {error}.") from None
    numbers = values.astype(float)
    check_no_infinity(column.name, numbers)
    for code in column.missing_codes:
        numbers[numbers == code] = np.nan
    return numbers


def _align_snp(
    X: Any, key: str, values: np.ndarray, column: Column
) -> tuple[np.ndarray, list[str]]:
    is_text = values.dtype.kind not in "biuf"
    counts = np.empty(0) if is_text else values.astype(float)
    unseen: list[str] = []
    if is_text or not ((counts == 0) | (counts == 1) | (counts == 2) | np.isnan(counts)).all():
        check_no_infinity(column.name, counts)
        codes, levels = factorize_categories(values)
        level_counts = [_count_allele(level.strip(), column) for level in levels]
        counts = np.array([*level_counts, np.nan])[codes]
        called = [x for x, count in zip(levels, level_counts, strict=True) if count == count]
        unseen = [x for x in levels if x not in called and not (is_text and is_missing_call(x))]
        counted = [level for level in called if level.removesuffix(".0") in ("0", "1", "2")]
        is_text = len(counted) < len(called)
        if is_text and counted == ["0"]:  # among spelled-out genotypes, 0 is a missing call
            counts[codes == levels.index("0")] = np.nan
    if column.alleles is None:
        return counts, unseen
    data_alleles = getattr(X, "attrs", {}).get("alleles", {}).get(key)
    if not is_text and data_alleles is None:
        _check_unlabelled_counts(counts, column)
        return counts, unseen
    if not is_text and is_reversed(column.name, column.alleles, tuple(data_alleles)):
        counts = 2 - counts
    if column.strand and allele_rules.is_strand_ambiguous(column.alleles):
        _check_strand(X, counts, column)
    return counts, unseen


def _count_allele(call: str, column: Column) -> float:
    """Return the number of copies of the model's counted allele in a text call, or NaN."""
    count = _look_up_call(call, column.alleles)
    if not np.isnan(count) or (pair := split_call(call)) is None or pair == ("-", "-"):
        return count
    if column.alleles is None or column.alleles == (UNKNOWN_ALLELE, UNKNOWN_ALLELE):
        raise DataError(
            f"{column.name} holds letters such as {call}, but the model was fitted on counts and "
            "does not know which allele they counted. Give it as 0, 1 or 2."
        )
    is_reversed(column.name, column.alleles, _get_distinct_alleles([pair]))  # rejects a third
    counted, other = column.alleles
    return pair.count(counted) if other == UNKNOWN_ALLELE else 2 - pair.count(other)


def _get_distinct_alleles(pairs: Iterable[AllelePair | None]) -> AllelePair:
    alleles = [*sorted({x for pair in pairs if pair for x in pair}), UNKNOWN_ALLELE, UNKNOWN_ALLELE]
    return alleles[0], alleles[1]


def _check_unlabelled_counts(counts: np.ndarray, column: Column) -> None:
    """Reject counts with no alleles if their orientation may differ from the model's."""
    called, alleles = counts[~np.isnan(counts)], column.alleles
    if alleles is None or len(called) < MIN_SAMPLES_FOR_FREQUENCY:
        return
    # Unsorted alleles (format version 1, the bundled cohort) count the rarer: a mean of <= 1.
    if alleles != allele_rules.sort_alleles(*alleles) and called.mean() > 1:
        cause = f"the model counts the rarer of {'/'.join(alleles)}, and they count a commoner"
    elif allele_rules.is_order_assumed(alleles):
        cause = "the training file named only one (export .raw files with include-alt)"
    elif not (cause := _describe_mirrored_frequency(counts, column, _UNLABELLED_MIRROR_GAP)):
        return
    raise DataError(
        f"{column.name} cannot be aligned: these data name no alleles, and {cause}. Pass X as "
        "`read` returns it, or restore its X.attrs, which name the alleles."
    )


def _describe_mirrored_frequency(counts: np.ndarray, column: Column, min_gap: float) -> str:
    """Describe an allele frequency that is the complement of the training one; otherwise ""."""
    called = counts[~np.isnan(counts)]
    if not (column.strand and column.alleles and len(called) >= MIN_SAMPLES_FOR_FREQUENCY):
        return ""
    frequency, trained = called.mean() / 2, column.strand.frequency
    margin = 0.05 + 1 / np.sqrt(2 * len(called))
    is_mirrored = abs(1 - frequency - trained) < margin and np.ptp(called) > 0
    if not is_mirrored or abs(frequency - trained) <= max(min_gap, 2 * margin):
        return ""
    shares = f"{format_share(frequency)} instead of {format_share(trained)}"
    return f"its allele {column.alleles[0]} has a frequency of {shares}"


def _check_strand(X: Any, counts: np.ndarray, column: Column) -> None:
    """Reject an A/T or C/G SNP if other SNPs or its own frequency indicate the other strand."""
    assert column.strand and column.alleles
    cause, data_alleles = "", getattr(X, "attrs", {}).get("alleles", {})
    for name, first, second in column.strand.markers:
        observed = data_alleles.get(name)
        if observed is None and name in X and (values := _get_values(X, name)).dtype.kind == "O":
            observed = _get_distinct_alleles(map(split_call, factorize_categories(values)[1]))
        if observed and allele_rules.is_other_strand((first, second), observed):
            cause = f"{name} has the alleles {'/'.join(observed)} instead of {first}/{second}"
    if cause := cause or _describe_mirrored_frequency(counts, column, _MIRROR_GAP):
        raise DataError(
            f"{column.name} ({'/'.join(column.alleles)}) cannot be aligned: these data look like "
            f"the other strand, since {cause}. Put the cohort on the model's strand (plink --flip)."
        )
