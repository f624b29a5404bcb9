"""Fills a grammar's data rules from the training rows: columns, cut points, categories, classes."""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from gedt_lab.datasets.columns import describe_columns
from gedt_lab.datasets.frames import iter_numeric_blocks, to_frame
from gedt_lab.datasets.outcome import is_continuous, order_classes
from gedt_lab.errors import GrammarError
from gedt_lab.formatting import format_truncated_list
from gedt_lab.grammar import Grammar, Reading, quote_name
from gedt_lab.trees.leaf_labels import get_leaf_labels
from gedt_lab.trees.nodes import Columns, Comparison

MAX_CATEGORIES = 32  # tested for each column, most frequent first
_load_bundled_grammar = cache(Grammar.load)


class DataTerminals:
    """The terminals that training rows supply. `classes` is None for a quantitative outcome."""

    def __init__(self, X: pd.DataFrame, y: pd.Series) -> None:
        self.columns = columns = describe_columns(X := to_frame(X))
        self.classes = None if is_continuous(y) else list(order_classes(y))
        tests, labels = enumerate_comparisons(X, columns), self.classes or ("-", "+")
        # Several views fill the same grammar in turn.
        self.fill = lru_cache(1)(lambda g: fill_grammar(g, columns, tests, labels, g.reading))

    def get_default_grammar(self) -> Grammar:
        """Return the bundled grammar that suits the data."""
        return get_default_grammar(self.columns, self.classes or ("-", "+"))


def get_default_grammar(columns: Columns, classes: Sequence[Any]) -> Grammar:
    """Return the grammar "thesis" for SNPs and two classes, and otherwise "mixed"."""
    has_only_snps = all(column.kind == "snp" for column in columns.values())
    return _load_bundled_grammar("thesis" if has_only_snps and len(classes) == 2 else "mixed")


def enumerate_comparisons(X: pd.DataFrame, columns: Columns) -> dict[str, list[Comparison]]:
    """List the candidate two-way tests for each column that is not a SNP."""
    comparisons: dict[str, list[Comparison]] = {}
    numeric_names = [name for name, column in columns.items() if column.kind == "numeric"]
    bin_count = 24 if len(numeric_names) <= 1000 else 6  # a multiple of 3, to include the tertiles
    for names, block in iter_numeric_blocks(X, numeric_names):
        for name, values in zip(names, np.sort(block.T.astype(float)), strict=True):
            cuts = _choose_cut_points(values[~np.isnan(values)], bin_count)
            comparisons[name] = [Comparison(name, "<=", cut) for cut in cuts]
    for name, column in columns.items():
        if column.kind == "categorical":  # with two levels, the second test is redundant
            levels = column.levels[: MAX_CATEGORIES if len(column.levels) > 2 else -1]
            comparisons[name] = [Comparison(name, "=", level) for level in levels]
        elif column.kind == "numeric" and len(column.levels) == 2:
            comparisons[name] = [Comparison(name, "=", max(column.levels, key=float))]
    return comparisons


def _choose_cut_points(sorted_values: np.ndarray, bin_count: int) -> list[str]:
    """Choose round cut points at the quantiles, or in every gap if there are few values."""
    lows = distinct = np.unique(sorted_values)
    if len(distinct) > bin_count:
        lows = np.unique(sorted_values[np.arange(1, bin_count) * len(sorted_values) // bin_count])
    lows = lows[lows < distinct[-1:].max(initial=-np.inf)]
    highs = distinct[np.searchsorted(distinct, lows) + 1]
    return list(map(_round_midpoint, lows.tolist(), highs.tolist(), strict=True))


def _round_midpoint(low: float, high: float) -> str:
    """Format the shortest number near the midpoint; `low` itself between consecutive integers."""
    midpoint, cut = low / 2 + high / 2, low
    if not (low.is_integer() and high == low + 1):
        roundings = (float(f"{midpoint:.{digit_count}g}") for digit_count in range(1, 18))
        cut = next((r for r in roundings if abs(r - midpoint) < high / 4 - low / 4), low)
    return repr(cut).removesuffix(".0")


def fill_grammar(
    grammar: Grammar,
    columns: Columns,
    tests: Mapping[str, Sequence[Comparison]],
    classes: Sequence[Any],
    reading: Reading,
) -> Grammar:
    """Return `grammar` with its data rules filled, from `grammar.variables` if it lists any."""
    names = list(grammar.variables or columns)
    if unknown := [name for name in names if name not in columns]:
        raise GrammarError(
            f"the grammar's variables {format_truncated_list(unknown)} are not columns of the "
            "data. Omit variables= to use the data's columns."
        )
    terminals = {  # iterators, so that only the rules in use are computed
        "v": map(quote_name, names),
        "data-snp": (quote_name(name) for name in names if columns[name].kind == "snp"),
        "data-threshold": (t for n in names if columns[n].kind == "numeric" for t in tests[n]),
        "data-category": (t for n in names if columns[n].kind == "categorical" for t in tests[n]),
        "data-class": get_leaf_labels(classes)[:: -1 if len(classes) == 2 else 1],
    }
    return grammar.fill({n: list(map(str, terminals[n])) for n in grammar.data_rules}, reading)
