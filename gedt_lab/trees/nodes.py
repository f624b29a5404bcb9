"""The nodes and tests of a decision tree, and their text form."""

import operator
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from statistics import mode

import numpy as np
import pandas as pd

from gedt_lab.datasets.columns import Column
from gedt_lab.grammar.bnf import quote_name
from gedt_lab.trees.tokenizer import EQ, SYMBOLS, parse_number

type Columns = Mapping[str, Column]
type ColumnValues = Mapping[str, np.ndarray]  # as returned by `align_columns`
type Condition = Comparison | Compound
type Test = Split | Condition

_FUNCTIONS = operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge
OPERATORS = dict(zip(SYMBOLS[EQ:], _FUNCTIONS, strict=True))


@dataclass(frozen=True, slots=True)
class Split:
    """A three-way test on a SNP, with a branch for each of the genotypes 0, 1 and 2."""

    column: str

    def __str__(self) -> str:
        return quote_name(self.column)


@dataclass(frozen=True, slots=True)
class Comparison:
    """A two-way test of one column against a literal."""

    column: str
    op: str  # a key of OPERATORS
    value: str  # the literal's text, so that a category such as 007 is preserved

    @property
    def number(self) -> float:
        """The literal as a number; NaN if it is not numeric."""
        return parse_number(self.value)

    def evaluate(self, values: ColumnValues) -> np.ndarray:
        """Return the truth value for each sample."""
        operand = values[self.column]
        return OPERATORS[self.op](operand, self.value if operand.dtype == object else self.number)

    def __str__(self) -> str:
        return f"{quote_name(self.column)} {self.op} {quote_name(self.value)}"


@dataclass(frozen=True, slots=True)
class Compound:
    """A Boolean combination of comparisons."""

    op: str  # "and" or "or" of two or more parts, or "not" of one
    parts: tuple[Condition, ...]

    def evaluate(self, values: ColumnValues) -> np.ndarray:
        """Return the truth value for each sample."""
        operands = [part.evaluate(values) for part in self.parts]
        if self.op == "not":
            return ~operands[0]
        return np.all(operands, axis=0) if self.op == "and" else np.any(operands, axis=0)

    def __str__(self) -> str:
        parts = [f"({part})" if part.op in ("and", "or") else str(part) for part in self.parts]
        return f"not {parts[0]}" if self.op == "not" else f" {self.op} ".join(parts)


def iter_atomic_tests(test: Test | None) -> Iterator[Split | Comparison]:
    """Yield the single-column parts of `test`; none for a leaf's `None`."""
    if isinstance(test, Compound):
        for part in test.parts:
            yield from iter_atomic_tests(part)
    elif test:
        yield test


@dataclass(frozen=True, slots=True)
class Node:
    """A leaf, or a test with its children: for genotypes 0, 1 and 2, or for true and false."""

    label: str  # the predicted class; at a test, for samples whose tested value is missing
    test: Test | None = None
    children: tuple[Node, ...] = ()
    counts: tuple[int, ...] | None = field(default=None, compare=False)  # training samples by class
    steps: tuple[int, ...] = field(default=(), compare=False)  # derivation steps that produced it

    @property
    def variables(self) -> list[str]:
        """The columns that this node itself tests."""
        return list(dict.fromkeys(test.column for test in iter_atomic_tests(self.test)))

    def walk(self) -> Iterator[Node]:
        """Yield this node and its descendants in preorder."""
        stack = [self]
        while stack:
            yield (node := stack.pop())
            stack.extend(reversed(node.children))

    def select_branches(self, values: ColumnValues) -> np.ndarray:
        """Return the branch that each sample takes; -1 where a tested value is missing."""
        assert self.test is not None
        is_missing = np.any([pd.isna(values[name]) for name in self.variables], axis=0)
        if isinstance(self.test, Split):
            return np.where(is_missing, -1, values[self.test.column])
        return np.where(is_missing, -1, ~self.test.evaluate(values))

    def __str__(self) -> str:
        template = "{} 0 {} 1 {} 2 {}" if isinstance(self.test, Split) else "if {} then {} else {}"
        return template.format(self.test, *self.children) if self.test else self.label


def find_modal_leaf_label(children: tuple[Node, ...]) -> str:
    """Return the most frequent label among the leaves of `children`; the first on a tie."""
    return mode(node.label for child in children for node in child.walk() if not node.children)
