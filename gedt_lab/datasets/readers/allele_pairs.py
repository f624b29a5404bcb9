"""Merges the two allele columns of a SNP, which would otherwise appear to interact."""

import re
from itertools import pairwise

import numpy as np

from gedt_lab.datasets.missing_values import is_missing_call
from gedt_lab.datasets.name_patterns import GROUPING
from gedt_lab.datasets.readers.sample_table import SampleTable
from gedt_lab.datasets.readers.text_column import TextColumn, factorize_text
from gedt_lab.datasets.variants import is_variant_name
from gedt_lab.formatting import format_truncated_list

_FIRST_NAME = re.compile(
    r"(.+?)(?:[\W_]+(?:(?:allele|a)?[\W_]*1|a)|(?<=\d)a|(?-i:(?<=[A-Z])a))", re.IGNORECASE
)
# R renames a duplicate column rs1 to rs1.1, so the second suffix may also end in 1.
_SECOND_SUFFIX = re.compile(r"[\W_]+(?:(?:allele|a)?[\W_]*[12]|b)|b", re.IGNORECASE)
_NEXT_SUFFIX = {"1": "2", "a": "b", "A": "B"}
_LETTER_ALLELE = re.compile(r"[ACGT]+|[IDB]", re.IGNORECASE)


def _get_snp_name(first: str, second: str, table: SampleTable) -> str | None:
    """Return the SNP's name if two columns are named as its alleles."""
    if re.fullmatch(r"column \d+", second):  # the header names only the first of the two
        return first
    snp = match[1] if (match := _FIRST_NAME.fullmatch(first)) else first
    if not (second.startswith(snp) and _SECOND_SUFFIX.fullmatch(second, len(snp))):
        return None
    is_series = any(second[:-1] + suffix in table.columns for suffix in "03cC")
    return snp if not is_series and (snp == first or snp not in table.columns) else None


def _merge_columns(
    table: SampleTable, snp: str, names: tuple[str, str], allow_digits: bool
) -> TextColumn | None:
    """Return calls such as A/G, or None if the two columns do not hold alleles."""
    left, right = (factorize_text(table.columns[x], table.options.missing_tokens) for x in names)
    levels = {*left.levels, *right.levels}
    if not levels or len(levels) > 11:
        return None
    is_binary = levels == {"0", "1"}
    called = {x for x in levels if is_binary or x == "-" or not is_missing_call(x)}
    letters = set(filter(_LETTER_ALLELE.fullmatch, called))
    if not letters:
        zeros = [
            x.map_levels([level == "0" for level in x.levels], True, bool) for x in (left, right)
        ]
        # In 1/2 coding, 0 is a missing call and affects both alleles; a count of 0 does not.
        is_coded = is_variant_name(snp, set()) if is_binary else np.array_equal(zeros[0], zeros[1])
        if not (
            allow_digits and is_coded and 0 < len(called & set("01234")) <= 2 and len(called) < 4
        ):
            return None
    elif len(called - letters) > 2 and not is_variant_name(snp, set()):
        return None
    calls = [
        f"{first}/{second}" if first in called and second in called else ""
        for first in (*left.levels, "")
        for second in (*right.levels, "")
    ]
    width = len(right.levels) + 1
    codes = (left.codes % (len(left.levels) + 1)).astype(np.uint8) * width + (
        right.codes % width
    ).astype(np.uint8)
    return TextColumn(codes, calls)


def name_second_alleles(header: list[str]) -> dict[int, str]:
    """Return a name, as R gives it, for each column that repeats the name of the one before it."""
    names = set(header)
    renamed = {
        index: f"{name}.1"
        for index, (previous, name) in enumerate(pairwise(header), 1)
        if name and name == previous and f"{name}.1" not in names
    }
    return renamed if len(renamed) > 1 else {}  # a single repetition is probably a mistake


def merge_allele_pairs(table: SampleTable) -> None:
    """Replace two columns such as rs1_1 and rs1_2 with one column, rs1."""
    counterparts = [
        (x, x[:-1] + _NEXT_SUFFIX[x[-1]]) for x in table.columns if x[-1] in _NEXT_SUFFIX
    ]
    counterparts = [pair for pair in counterparts if pair[1] in table.columns]
    pairs = [
        (x, _get_snp_name(*x, table))
        for x in dict.fromkeys([*counterparts, *pairwise(table.columns)])
    ]
    candidates = [(names, snp) for names, snp in pairs if snp and not GROUPING.fullmatch(snp)]
    merged: dict[str, tuple[str, TextColumn]] = {}
    consumed: set[str] = set()
    for names, snp in candidates:
        allow_digits = len(candidates) > 1 or is_variant_name(snp, set()) or "allele" in names[0]
        is_free = consumed.isdisjoint(names) and merged.keys().isdisjoint(names)
        if is_free and (calls := _merge_columns(table, snp, names, allow_digits)):
            merged[names[0]] = snp, calls
            consumed.add(names[1])
            table.allele_columns[snp] = names
    if merged:
        columns = table.columns.items()
        table.columns = dict(merged.get(x[0], x) for x in columns if x[0] not in consumed)
        snps = [snp for snp, _ in merged.values()]
        table.marker_names.update(snps)
        listing = format_truncated_list(snps)
        table.notes.append(f"Two columns of alleles were joined into each of {listing}.")
