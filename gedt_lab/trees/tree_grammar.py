"""Checks that a grammar derives valid trees, and encodes a tree as a genome."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from gedt_lab.errors import GrammarError, TreeError, suggest_name
from gedt_lab.formatting import format_truncated_list
from gedt_lab.grammar import Alternative, Grammar
from gedt_lab.grammar.encoder import encode_derivation
from gedt_lab.grammar.rule_analysis import generate_probe_sentences, iter_alternatives
from gedt_lab.grammar.sentence_parser import SentenceParser
from gedt_lab.grammar.tables import GrammarTables
from gedt_lab.jit import create_random_stream
from gedt_lab.trees.leaf_labels import get_leaf_labels, index_leaf_labels
from gedt_lab.trees.nodes import Columns, Comparison, Node, Split, iter_atomic_tests
from gedt_lab.trees.sentence import ParsedSentence
from gedt_lab.trees.tokenizer import SYMBOLS, TOKEN_PATTERN, parse_number, unquote_name

type Classes = Sequence[Any]

_RESERVED_WORDS = {*SYMBOLS, "==", "!", "`", '"', "0", "1", "2"}
_split_words = TOKEN_PATTERN.findall


def check_nodes(root: Node, columns: Columns | None, classes: Classes | None) -> None:
    """Raise TreeError if the tree is invalid for `columns` or `classes`; None skips a check."""
    class_indices = index_leaf_labels(classes or ())
    for node in root.walk():
        if node.test and columns is not None:
            for test in iter_atomic_tests(node.test):
                _check_test(test, columns)
        elif not node.test and classes is not None and node.label not in class_indices:
            labels = format_truncated_list(get_leaf_labels(classes))
            message = f"{node.label} is not a class of the outcome: {labels}."
            raise TreeError(f"{message} In a grammar, <data-class> lists them.", node.label)


def _check_test(test: Split | Comparison, columns: Columns) -> None:
    if (name := test.column) not in columns:
        message = f"{name} is not a column of the data.{suggest_name(name, list(columns)[:2000])}"
        raise TreeError(f"{message} In a grammar, leave <v> undefined and the data fills it.", name)
    kind = columns[name].kind
    if isinstance(test, Split):
        if kind != "snp":
            message = f"{name} is {kind}, so it has no branches 0, 1 and 2."
            raise TreeError(f"{message} Split on <data-snp>, or use the grammar 'mixed'.", name)
    elif kind == "categorical" and test.op not in ("=", "!="):
        raise TreeError(f"{name} is categorical, so compare it with = or !=, not {test.op}.", name)
    elif kind != "categorical" and np.isnan(test.number):
        raise TreeError(f"{name} is numeric, but {test.value} is not a number.", test.value)


def check_grammar(
    grammar: Grammar, columns: Columns | None = None, classes: Classes | None = None
) -> bool:
    """Check that every sentence of `grammar` is a valid tree for `columns` and `classes`.

    Returns
    -------
    bool
        Whether every terminal consists of whole words, unlike the digits of ``<d>.<d>``.

    Raises
    ------
    GrammarError
        At the production that derives an invalid sentence.
    """
    class_indices = index_leaf_labels(classes or ())

    def classify_word(word: str) -> Hashable:
        if word in _RESERVED_WORDS:
            return word
        column = (columns or {}).get(unquote_name(word))
        return (column.kind,) if column else (word in class_indices, np.isnan(parse_number(word)))

    def classify_terminal(text: str) -> Hashable:
        return text[:1].isspace(), text[-1:].isspace(), *map(classify_word, _split_words(text))

    has_whole_words, failures = True, []
    for alternative, terminals in generate_probe_sentences(grammar.rules, classify_terminal):
        text = "".join(terminals)
        has_whole_words &= _split_words(text) == [w for t in terminals for w in _split_words(t)]
        try:
            check_nodes(_parse_probe_sentence(text), columns, classes)
        except TreeError as error:
            failures.append((alternative, error))
    if failures:
        # One invalid word fails many sentences, so prefer a production that is its cause.
        alternative, cause = max(failures, key=lambda pair: _is_cause(grammar, *pair))
        raise GrammarError(str(cause), alternative.line, alternative.column)
    return has_whole_words


def _is_cause(grammar: Grammar, alternative: Alternative, error: TreeError) -> bool:
    if error.word not in _list_words(alternative):
        return False
    if error.word not in _RESERVED_WORDS or alternative.symbols != (error.word,):
        return True
    # The only production of a keyword, such as <val2> ::= 2, is right; a reference to it is not.
    return sum(a.symbols == alternative.symbols for a in iter_alternatives(grammar.rules)) > 1


def _list_words(alternative: Alternative) -> list[str]:
    text = " ".join(symbol for symbol in alternative.symbols if isinstance(symbol, str))
    return list(map(unquote_name, _split_words(text)))


def _parse_probe_sentence(text: str) -> Node:
    try:
        return ParsedSentence(text).build_root()
    except TreeError as error:
        message = f"this derives {text[:100]!r}, which is not a tree: {error}."
        syntax = "A tree is a class, 'SNP 0 tree 1 tree 2 tree', or 'if test then tree else tree'."
        raise TreeError(f"{message} {syntax}", error.word) from None


class TreeEncoder:
    """Encodes trees as genomes of one grammar, whatever its spacing and parentheses."""

    def __init__(
        self,
        grammar: Grammar,
        has_whole_words: bool | None = None,
        tables: GrammarTables | None = None,
    ) -> None:
        self.grammar, self.tables = grammar, tables or grammar.tables
        self._has_whole_words = (
            check_grammar(grammar) if has_whole_words is None else has_whole_words
        )
        self._parser = SentenceParser(grammar.rules, self._normalise_text)

    def _normalise_text(self, text: str) -> Sequence[str]:
        words = ["=" if w == "==" else unquote_name(w) for w in _split_words(text) if w not in "()"]
        return words if self._has_whole_words else "".join(words)

    def encode_tree(self, root: Node, stream: np.ndarray | None = None) -> np.ndarray | None:
        """Return a genome that maps to the tree, or None if the grammar cannot derive it."""
        if (alternatives := self._parser.parse(self._normalise_text(text := str(root)))) is None:
            return None
        stream = create_random_stream(0) if stream is None else stream
        genome = encode_derivation(self.tables, alternatives, stream)
        if self._has_whole_words and {"and", "or"}.isdisjoint(_split_words(text)):
            return genome
        # The parentheses or spaces that normalisation dropped can change the meaning here.
        derived = self.grammar.derive(genome).text
        return genome if derived and str(ParsedSentence(derived).build_root()) == text else None


def encode_tree(root: Node, grammar: Grammar) -> np.ndarray:
    """Return a genome that `grammar` maps to the tree, or raise GrammarError."""
    if (genome := TreeEncoder(grammar).encode_tree(root)) is None:
        raise GrammarError(f"this grammar cannot derive the tree {str(root)[:200]}")
    return genome
