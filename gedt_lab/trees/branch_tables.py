"""A tree as finite lookup tables, from which a page can route a sample without evaluating tests."""

from itertools import pairwise, product
from math import prod
from typing import Any

import numpy as np

from gedt_lab.datasets.columns import Column
from gedt_lab.errors import TreeError
from gedt_lab.trees.descriptions import format_value
from gedt_lab.trees.nodes import Comparison, iter_atomic_tests
from gedt_lab.trees.prediction import TreeStructure

MAX_TABLE_SIZE = 100_000  # combinations of values, for one split

type Options = list[tuple[str, Any]]  # (label, representative value)


def enumerate_options(tree: TreeStructure) -> dict[str, Options]:
    """For each tested column, list the ranges of values that the tree distinguishes.

    The last option is the missing value. Only values that appear in the tests are named.
    """
    tests = [test for node in tree.nodes for test in iter_atomic_tests(node.test)]
    comparisons = [test for test in tests if isinstance(test, Comparison)]
    return {
        name: _enumerate_column_options(column, [c for c in comparisons if c.column == name])
        for name, column in tree.columns.items()
    }


def _enumerate_column_options(column: Column, comparisons: list[Comparison]) -> Options:
    missing = [("missing", np.nan)]
    if column.kind == "snp":
        return [
            (format_value(column, genotype), float(genotype)) for genotype in range(3)
        ] + missing
    if column.kind == "categorical":
        levels = list(dict.fromkeys(comparison.value for comparison in comparisons))
        untested_level = "".join(levels) + "_"  # longer than any tested level
        has_other = not column.levels or not set(column.levels) <= set(levels)
        other = [("another category", untested_level)] * has_other
        return [(level, level) for level in levels] + other + missing
    texts = {comparison.number: comparison.value for comparison in comparisons}
    # A threshold shares its range with the values below it only if no test separates them.
    separate = {comparison.number for comparison in comparisons if comparison.op not in ("<=", ">")}
    options: Options = []
    for low, high in pairwise([-np.inf, *sorted(texts), np.inf]):
        bounds = [f"over {texts[low]}"] if low in texts else []
        if high in texts:
            bounds.append(f"{'under' if high in separate else 'at most'} {texts[high]}")
        options.append((", ".join(bounds), float(np.nextafter(low, high))))
        if high in separate:
            options.append((f"exactly {texts[high]}", high))
    return options + missing


def tabulate_branches(tree: TreeStructure, node: int, options: dict[str, Options]) -> list[int]:
    """List the branch taken at `node` for each combination of its columns' options.

    Combinations are in row-major order over `Node.variables`; -1 means a value is missing.
    """
    names = tree.nodes[node].variables
    if (size := prod(len(options[name]) for name in names)) > MAX_TABLE_SIZE:
        raise TreeError(
            f"The split at node {node} distinguishes {size:,} combinations of values; "
            f"the limit is {MAX_TABLE_SIZE:,}."
        )
    rows = np.array(list(product(*([value for _, value in options[n]] for n in names))), object)
    values = {
        name: column if tree.columns[name].kind == "categorical" else column.astype(float)
        for name, column in zip(names, rows.T, strict=True)
    }
    return tree.nodes[node].select_branches(values).astype(int).tolist()
