"""The result of a grammar review, and the detection of tree grammars."""

from dataclasses import dataclass

from gedt_lab import display
from gedt_lab.errors import TreeError
from gedt_lab.grammar import Grammar
from gedt_lab.grammar.forecast import Forecast
from gedt_lab.grammar.rule_analysis import generate_probe_sentences
from gedt_lab.trees.parser import LEAF
from gedt_lab.trees.sentence import ParsedSentence

_SPLIT_KEYWORDS, _CONDITION_KEYWORDS = _KEYWORD_SETS = {"0", "1", "2"}, {"if", "then", "else"}


@dataclass(frozen=True)
class GrammarReview:
    """The result of `gedt_lab.trees.drafts.review`."""

    grammar: Grammar  # filled from the data
    trees: bool  # whether its sentences are decision trees; the forecast then counts tests
    forecast: Forecast
    warnings: list[tuple[int, str]]  # (line number, message)

    def _repr_html_(self) -> str:
        return display.render_review(self)


def is_tree_grammar(grammar: Grammar) -> bool:
    """Return whether `grammar` has leaves and tests, even if its sentences have syntax errors."""
    keywords = {"+", "-"}.union(*_KEYWORD_SETS)

    def classify_terminal(text: str) -> str:  # single names are equivalent, so one is probed
        return text if text in keywords or " " in text else ""

    probes = generate_probe_sentences(grammar.rules, classify_terminal)
    sentences = ["".join(terms).replace("(", " ").replace(")", " ").split() for _, terms in probes]
    if "data-class" in grammar.data_rules or ["+"] in sentences or ["-"] in sentences:
        return any(len(keys & set(words)) >= 2 for words in sentences for keys in _KEYWORD_SETS)
    # With other leaf labels, only a complete test identifies a tree grammar.
    return any(
        (words[1:2] == ["0"] and _SPLIT_KEYWORDS.issubset(words))
        or (bool(grammar.data_rules) and _CONDITION_KEYWORDS.issubset(words))
        for words in sentences
    )


def count_tests(text: str) -> int | None:
    """Count the tests in a tree's `text`; None if a search would reject it as invalid."""
    try:
        sentence = ParsedSentence(text)
    except TreeError:
        return None
    return int((sentence.flat_tree.kind[: sentence.node_count] != LEAF).sum())
