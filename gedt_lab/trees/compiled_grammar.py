"""A tree grammar compiled for the kernels, for one set of columns and classes."""

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from gedt_lab.datasets.columns import Column
from gedt_lab.grammar import Grammar
from gedt_lab.grammar.follow_sets import find_adjacent_tokens
from gedt_lab.grammar.mapper import MAX_DEPTH
from gedt_lab.grammar.rule_analysis import compute_finite_depths
from gedt_lab.grammar.tables import compile_tables
from gedt_lab.scoring.bitsets import index_categories
from gedt_lab.trees.counting import TokenLookup
from gedt_lab.trees.leaf_labels import index_leaf_labels
from gedt_lab.trees.tokenizer import (
    AND,
    EQ,
    GE,
    NOT,
    OR,
    ZERO,
    Vocabulary,
    parse_number,
    unquote_name,
)
from gedt_lab.trees.tree_grammar import TreeEncoder, check_grammar


class CompiledGrammar:
    """A filled grammar with its mapping tables, token lookup and encoder."""

    def __init__(self, grammar: Grammar, columns: Mapping[str, Column], classes: Sequence[Any]):
        self.grammar, self.classes, self.vocabulary = grammar, classes, Vocabulary()
        # Whole words become tokens in the tables. Words such as V<n> exist only in the text.
        self.has_whole_words = check_grammar(grammar, columns, classes)
        if self.has_whole_words:
            self.tables = compile_tables(grammar.rules, grammar.reading, self.vocabulary.tokenize)
            names = set(map(unquote_name, self.vocabulary.words))
            columns = {name: column for name, column in columns.items() if name in names}
        else:
            self.tables = grammar.tables
        self.columns = columns  # those that the grammar can derive
        self.token_lookup = self.build_token_lookup(self.vocabulary)
        self.has_compound_tests = (
            not self.has_whole_words or np.isin(self.tables.symbols, (AND, OR, NOT)).any()
        )

    def build_token_lookup(self, vocabulary: Vocabulary) -> TokenLookup:
        """Resolve each word of `vocabulary` as a column, a class, a number and a category."""
        names = list(map(unquote_name, vocabulary.words))
        columns = {name: index for index, name in enumerate(self.columns)}
        labels, categories = index_leaf_labels(self.classes), index_categories(self.columns)
        return TokenLookup(
            column=np.array([columns.get(name, -1) for name in names]),
            label=np.array([labels.get(word, -1) for word in vocabulary.words]),
            number=np.array([parse_number(name) for name in names]),
            category=np.array([categories.get(name, -1) for name in names], float),
        )

    def compute_derivation_depth(self, tree_depth: int) -> int:
        """Bound the derivation depth of trees up to `tree_depth`, to stop endless derivations."""
        if self.has_compound_tests:  # a single test can then have any derivation depth
            return MAX_DEPTH
        depths = compute_finite_depths(self.grammar.rules)
        recursive_count = len(self.grammar.rules) - len(depths)  # each occurs once per tree level
        # A start rule that no production refers to does not repeat.
        repeated_count = max(recursive_count - (~0 not in self.tables.symbols), 0)
        bound = recursive_count + repeated_count * tree_depth + max(depths.values(), default=0)
        return min(MAX_DEPTH, bound)

    @cached_property
    def encoder(self) -> TreeEncoder:
        return TreeEncoder(self.grammar, self.has_whole_words, self.tables)

    @cached_property
    def test_neighbours(self) -> list[tuple[set[int], int, set[int]]]:
        """The tokens that can precede and follow each 0 and each comparison operator."""
        return list(find_adjacent_tokens(self.tables, {ZERO, *range(EQ, GE + 1)}))

    @cached_property
    def column_choices(self) -> dict[int, dict[int, int]]:
        """For each production that is a single column, its rule's production for each column."""
        by_rule: dict[int, dict[int, int]] = {}
        choices = {}
        for alternative in np.flatnonzero(np.diff(self.tables.first_symbol) == 1).tolist():
            token = self.tables.symbols[self.tables.first_symbol[alternative]]
            if (
                self.has_whole_words
                and token >= 0
                and (column := self.token_lookup.column[token]) >= 0
            ):
                choices[alternative] = by_rule.setdefault(self.tables.rule[alternative], {})
                choices[alternative][int(column)] = alternative
        return choices


@lru_cache(maxsize=2, typed=True)
def compile_tree_grammar(grammar: Grammar, columns: tuple, *classes: Any) -> CompiledGrammar:
    """Compile `grammar` for a tuple of `Column`, with a cache that folds and replicates share."""
    return CompiledGrammar(grammar, {column.name: column for column in columns}, classes)
