"""Formats tests, values and classes for display."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gedt_lab.datasets.alleles import UNKNOWN_ALLELE
from gedt_lab.datasets.columns import Column
from gedt_lab.formatting import format_label
from gedt_lab.trees.nodes import Columns, Comparison, Compound, Condition, Split, Test
from gedt_lab.trees.tokenizer import parse_number

NEGATED_OPERATORS = {"=": "!=", "!=": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}


def get_class_names(classes: Sequence[Any]) -> list[str]:
    """Return a display name for each class: its label, unless all labels are numbers or signs."""
    labels = [format_label(label) for label in classes]
    if any(label not in ("+", "-") and np.isnan(parse_number(label)) for label in labels):
        return labels
    return ["control", "case"] if len(labels) == 2 else [f"class {label}" for label in labels]


def format_genotype(column: Column, genotype: int) -> str:
    """Format a genotype as its alleles, such as AG; empty if they are unknown."""
    counted, other = column.alleles or (UNKNOWN_ALLELE, UNKNOWN_ALLELE)
    pair = [counted] * genotype + [other] * (2 - genotype)
    return "" if UNKNOWN_ALLELE in pair else ("" if len("".join(pair)) == 2 else "/").join(pair)


def format_value(column: Column, value: Any) -> str:
    """Format one aligned value of `column`, with its alleles if they are known."""
    if pd.isna(value):
        return "missing"
    if column.kind == "snp" and (alleles := format_genotype(column, int(value))):
        return f"{int(value)} ({alleles})"
    return f"{value:.10g}" if column.kind == "numeric" else format_label(value)


def get_branch_condition(test: Test, branch: int) -> Condition:
    """Return the condition that the samples in `branch` satisfy."""
    if isinstance(test, Split):
        return Comparison(test.column, "=", str(branch))
    if branch == 0:
        return test
    if isinstance(test, Comparison):
        return Comparison(test.column, NEGATED_OPERATORS[test.op], test.value)
    return test.parts[0] if test.op == "not" else Compound("not", (test,))


def format_test(test: Test, columns: Columns, nested: bool = False) -> str:
    """Format `test`, with alleles if they are known. A `nested` and/or is parenthesised."""
    if isinstance(test, Split):
        return test.column
    if isinstance(test, Comparison):
        column, text = columns[test.column], f"{test.column} {test.op} {test.value}"
        if column.alleles is None:
            return text
        genotypes = np.flatnonzero(test.evaluate({column.name: np.arange(3.0)})).tolist()
        alleles = [format_genotype(column, genotype) for genotype in genotypes]
        return f"{text} ({' or '.join(alleles)})" if alleles and all(alleles) else text
    text = f" {test.op.upper()} ".join(format_test(part, columns, True) for part in test.parts)
    return f"NOT {text}" if test.op == "not" else f"({text})" if nested else text
