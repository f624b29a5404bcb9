"""Parses a text column as locale-formatted numbers or as categories."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from gedt_lab.datasets.messages import Argument
from gedt_lab.datasets.missing_values import is_missing_call, is_missing_number, is_unknown_label
from gedt_lab.datasets.name_patterns import SEX
from gedt_lab.datasets.readers.sample_table import SampleTable
from gedt_lab.datasets.readers.text_column import TextColumn
from gedt_lab.errors import DataError
from gedt_lab.formatting import format_truncated_list

_NUMBER = r"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:[{1} '’]\d{{3}})+)(?:[{0}]\d*)?(?:[eE][-+]?\d+)?"
_NUMBER_BY_MARK = {mark: re.compile(_NUMBER.format(mark, group)) for mark, group in (".,", ",.")}
_DATE = re.compile(r"\d{1,4}([-/. ])(\d\d?|[A-Za-z]{3,9})\1\d{1,4}([ T]\d\d?:\d\d.*)?")
_MIN_MEASUREMENT_LEVELS = 6  # with this many distinct numbers, a column is not categorical


@lru_cache(maxsize=1024)
def parse_number(cell: str) -> dict[str, float]:
    """Return the cell's value under each decimal mark that it is valid for; 1,234 has two."""
    cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    return {
        mark: float(re.sub(rf"[^-+\deE{mark}]", "", cell).replace(",", "."))
        for mark, pattern in _NUMBER_BY_MARK.items()
        if pattern.fullmatch(cell) and re.match(r"[-+]?[.,]?\d", cell)
    }


def infer_decimal_mark(parsed_cells: Iterable[dict[str, float]]) -> str | None:
    """Return the most frequent mark among the cells that are valid for only one."""
    marks = Counter(next(iter(parsed)) for parsed in parsed_cells if len(parsed) == 1)
    return marks.most_common(1)[0][0] if marks else None


def parse_numbers(
    text: TextColumn, name: str, table: SampleTable, is_variant: bool = False
) -> np.ndarray | None:
    """Return a numeric column with NaN for missing values; None for other columns."""
    folded = [level.casefold() for level in text.levels]
    words = [level for level in folded if not is_missing_number(level)]
    if set(words) <= {"true", "false"}:
        return text.map_levels(
            [{"true": 1, "false": 0}.get(x, np.nan) for x in folded], np.nan, float
        )
    if not any(map(parse_number, text.levels[:200])):
        return None
    parsed = {level: parse_number(level) for level in text.levels if not is_missing_number(level)}
    numbers = {level for level in parsed if parsed[level]}
    is_genotype = numbers - {"00", "-1", "-9"} <= {"0", "1", "2"}
    is_genotype &= numbers >= {"0", "1", "2"} or is_variant
    if len(numbers) >= _MIN_MEASUREMENT_LEVELS:
        parsed |= _parse_censored([x for x in parsed if x not in numbers], name, table)
    invalid = [x for x in parsed if not parsed[x] and not (is_genotype and is_missing_call(x))]
    if invalid:
        counts = dict(zip(text.levels, text.count_levels().tolist(), strict=True))
        is_rare = sum(map(counts.__getitem__, invalid)) <= max(
            0.34 * sum(counts.values()), sum(counts.values()) > 3
        )
        if is_rare or is_genotype or len(numbers) >= max(_MIN_MEASUREMENT_LEVELS, 3 * len(invalid)):
            raise create_token_error(text, invalid[0], name, table, "a number")
        return None
    if "00" in parsed and numbers & {"0", "1", "2"} and "01" not in parsed:
        parsed["00"] = {}
    mark = infer_decimal_mark(parsed.values()) or table.decimal_mark
    for level, by_mark in parsed.items():
        if len(set(by_mark.values())) > 1 and mark is None:
            cause = f"{level} could be {by_mark[',']:g} or {by_mark['.']:g}."
            advice = t"Pass {Argument('decimal', ',')} or {Argument('decimal', '.')}."
            raise table.create_error(name, text.find_first_sample(level), cause, advice)
    values = {x: y.get(mark or ".", min(y.values(), default=np.nan)) for x, y in parsed.items()}
    return text.map_levels([values.get(level, np.nan) for level in text.levels], np.nan, float)


def _parse_censored(levels: list[str], name: str, table: SampleTable) -> dict[str, dict]:
    """Parse values beyond a detection limit: <x as half the limit, and >x as the limit."""
    censored = {}
    for level in levels:
        if level[0] in "<≤>≥" and (limits := parse_number(level[1:].lstrip("= "))):
            is_below = level[0] in "<≤"
            censored[level] = {mark: x - is_below * abs(x) / 2 for mark, x in limits.items()}
    if censored:
        listing = format_truncated_list(censored)
        table.notes.append(f"In {name} ({listing}), <x was read as half of x, and >x as x.")
    return censored


def create_token_error(
    text: TextColumn, token: str, name: str, table: SampleTable, expected: str
) -> DataError:
    """Return the error for a token that does not have the type of the rest of its column."""
    cause = (
        t"{token!r} is not {expected}, unlike the rest of the column. Correct it, or pass "
        t"{Argument('missing', token)} if it means missing, {Argument('categorical', name)} or "
        t"{Argument('exclude', name)}."
    )
    return table.create_error(name, text.find_first_sample(token), cause)


def parse_categories(text: TextColumn, name: str, table: SampleTable) -> np.ndarray:
    """Return strings or None. Levels that differ only in case take the most frequent spelling."""
    is_signed = any("+" in level for level in text.levels)
    unknown = [x for x in text.levels if is_unknown_label(x) or (x in "-–—" and not is_signed)]
    if SEX.fullmatch(name):
        unknown += [x for x in text.levels if x in ("U", "u")]
    if unknown:
        table.notes.append(f"In {name}, {format_truncated_list(unknown)} means a missing value.")
    keys = [
        level.casefold() if len(level) > 2 or level.lower() in ("m", "f", "y", "n", "no") else level
        for level in text.levels
    ]
    spellings: dict[str, str | None] = {}
    for code in np.argsort(-text.count_levels(), kind="stable"):
        spellings.setdefault(
            keys[code], None if text.levels[code] in unknown else text.levels[code]
        )
    if len(spellings) < len(keys):
        table.notes.append(f"In {name}, values that differ only in letter case were merged.")
    return text.map_levels([spellings[key] for key in keys], None, object)


def get_exclusion_reason(text: TextColumn) -> str | None:
    """Return why a text column could only identify individual samples, or None."""
    if text.levels and all(map(_DATE.fullmatch, text.levels)):
        return "Dates"
    value_count = (text.codes >= 0).sum()
    if len(text.levels) > max(20, value_count / 2) or len(text.levels) == value_count > 7:
        return "Text that differs for most samples"
    return None
