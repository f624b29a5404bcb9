"""The splits that a grammar can derive, each with the samples in its branches."""

from itertools import product
from typing import NamedTuple

import numpy as np

from gedt_lab.scoring.bitsets import CATEGORICAL, SNP, index_categories
from gedt_lab.trees.counting import evaluate_comparison
from gedt_lab.trees.nodes import Comparison, Split
from gedt_lab.trees.problem import TreeProblem
from gedt_lab.trees.tokenizer import NE, SYMBOLS, ZERO, parse_number, unquote_name

_MAX_SPLITS_PER_COLUMN = 128


class CandidateSplits(NamedTuple):
    """Splits, grouped by column."""

    tests: list[Split | Comparison]
    column: np.ndarray  # [split]
    first: np.ndarray  # column c has the splits first[c] to first[c + 1] - 1
    rows: np.ndarray  # [split]: its index in `bitsets`
    # [row, branch, word]. The first rows divide each column that has splits into at most three
    # bins, which for a three-way split are its branches. A comparison's third branch is empty.
    bitsets: np.ndarray

    def get_range(self, column: int) -> range:
        """Return the indices of one column's splits."""
        return range(self.first[column], self.first[column + 1])

    def get_bins(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the columns that have splits, and their bitsets [column, bin, word]."""
        columns = np.flatnonzero(np.diff(self.first))
        return columns, self.bitsets[: len(columns)]

    def list_binning_splits(self, column: int) -> list[int]:
        """List the one or two splits that divide `column` into its bins."""
        first = int(self.first[column])
        return [first] if isinstance(self.tests[first], Split) else _bin_column(self, column)[0]


def enumerate_splits(problem: TreeProblem) -> CandidateSplits:
    """List each column's three-way split if the grammar has one, and otherwise its comparisons."""
    data, (ternary_columns, comparisons) = problem.bitsets, _find_derivable_splits(problem)
    tests: list[Split | Comparison] = []
    counts = np.ones(len(problem.variables), np.int64)
    for column, name in enumerate(problem.variables):
        if column in ternary_columns:
            tests.append(Split(name))
        else:
            own = comparisons.get(column, [])
            tests += (own := own[:: len(own) // _MAX_SPLITS_PER_COLUMN + 1])
            counts[column] = len(own)
    columns, binned = np.arange(len(counts)).repeat(counts), np.flatnonzero(counts)
    compared = np.flatnonzero([type(test) is Comparison for test in tests])
    rows = np.searchsorted(binned, columns)
    rows[compared] = len(binned) + np.arange(len(compared))
    bitsets = data.genotypes  # a table of SNPs needs no copy
    if len(compared) or len(binned) != len(bitsets):
        bitsets = np.zeros((len(binned) + len(compared), *bitsets.shape[1:]), np.uint64)
        if ternary_columns:  # the rows of other columns are overwritten
            data.genotypes.take(data.row[binned], axis=0, out=bitsets[: len(binned)], mode="clip")
    splits = CandidateSplits(tests, columns, np.append(0, counts.cumsum()), rows, bitsets)
    _fill_comparisons(problem, splits, compared)
    for column in np.unique(columns[compared]).tolist():
        bitsets[np.searchsorted(binned, column)] = _bin_column(splits, column)[1]
    return splits


def _fill_comparisons(problem: TreeProblem, splits: CandidateSplits, indices: np.ndarray) -> None:
    data, categories = problem.bitsets, index_categories(problem.columns) if len(indices) else {}
    for index in indices.tolist():
        test, column = splits.tests[index], int(splits.column[index])
        assert isinstance(test, Comparison)
        true_samples, false_samples, _ = splits.bitsets[splits.rows[index]]
        is_category = data.kind[column] == CATEGORICAL
        value = float(categories.get(test.value, -1)) if is_category else test.number
        false_samples[:] = data.all_samples
        evaluate_comparison(
            data, column, SYMBOLS.index(test.op), value, true_samples, false_samples
        )
        false_samples &= ~true_samples


def _find_derivable_splits(problem: TreeProblem) -> tuple[set[int], dict[int, list]]:
    """Find the columns that can precede a `0`, and each column's (operator, value) successors."""
    kinds = problem.bitsets.kind.tolist()
    if not problem.compiled.has_whole_words:  # tokens span terminals: assume the default grammar's
        defaults = {
            c: problem.comparisons.get(name, []) for c, name in enumerate(problem.variables)
        }
        return {column for column, kind in enumerate(kinds) if kind == SNP}, defaults
    token_columns, words = (
        problem.context.token_lookup.column.tolist(),
        problem.compiled.vocabulary.words,
    )
    ternary_columns: set[int] = set()
    comparisons: dict[int, dict[Comparison, None]] = {}
    for predecessors, token, successors in problem.compiled.test_neighbours:
        columns = [token_columns[t] for t in predecessors if t >= ZERO and token_columns[t] >= 0]
        if token == ZERO:
            ternary_columns.update(column for column in columns if kinds[column] == SNP)
            continue
        values = [unquote_name(words[t]) for t in sorted(successors) if t >= ZERO]
        for column, value in product(columns, values):
            if token <= NE if kinds[column] == CATEGORICAL else not np.isnan(parse_number(value)):
                test = Comparison(problem.variables[column], words[token], value)
                comparisons.setdefault(column, {})[test] = None
    return ternary_columns, {column: list(tests) for column, tests in comparisons.items()}


def _bin_column(splits: CandidateSplits, column: int) -> tuple[list[int], np.ndarray]:
    """Choose one or two of a column's comparisons that bin it like a SNP. Also return the bins."""
    own = splits.get_range(column)
    sides = splits.bitsets[splits.rows[own.start : own.stop], :2]
    sizes = np.bitwise_count(sides).sum(axis=2, dtype=int)
    # The first bin is the side nearest to a third; the second split halves the rest.
    distance = np.where(sizes.min(1, keepdims=True), abs(3 * sizes - sizes[0].sum()), np.inf)
    first, side = divmod(int(distance.argmin()), 2)
    rest = sides & sides[first, 1 - side]
    second = int(np.bitwise_count(rest).sum(axis=2, dtype=int).min(axis=1).argmax())
    return list(dict.fromkeys([own[first], own[second]])), np.array(
        [sides[first, side], *rest[second]]
    )
