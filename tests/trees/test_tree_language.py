import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gedt_lab as gl

FIGURE = "(V1 0 (V2 0 + 1 - 2 -) 1 + 2 (V3 0 + 1 - 2 -))"
GRID = pd.DataFrame(itertools.product(range(3), repeat=3), columns=["V1", "V2", "V3"])


def test_thesis_figure_matches_its_rules():
    case = GRID.eval("(V1 == 0 and V2 == 0) or V1 == 1 or (V1 == 2 and V3 == 0)")
    assert gl.Tree.parse(FIGURE).predict(GRID).tolist() == np.where(case, "+", "-").tolist()


COMPARISONS = st.builds(
    "{} {} {}".format,
    st.sampled_from(["V1", "V2", "V3"]),
    st.sampled_from(["==", "!=", "<", "<=", ">", ">="]),
    st.sampled_from(["0", "1", "2", "0.5"]),
)
TESTS = st.recursive(
    COMPARISONS,
    lambda inner: (
        st.builds("not {}".format, inner)
        | st.builds("({})".format, inner)
        | st.builds("{} {} {}".format, inner, st.sampled_from(["and", "or"]), inner)
    ),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(TESTS)
def test_conditions_match_python_semantics(test):
    tree = gl.Tree.parse(f"if {test} then + else -")
    expected = ["+" if eval(test, row) else "-" for row in GRID.to_dict("records")]
    assert tree.predict(GRID).tolist() == expected
    assert gl.Tree.parse(tree.text).predict(GRID).tolist() == expected


WORDS = ["V1", "0", "1", "2", "+", "-", "if", "then", "else", "(", ")", "=", "<", "and", "not", "`"]


@settings(derandomize=True, max_examples=600, deadline=None)
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=2), max_size=12))
def test_arbitrary_text_parses_or_raises_tree_error(words):
    try:
        tree = gl.Tree.parse(" ".join(words))
    except gl.TreeError as error:
        assert str(error)
    else:
        assert gl.Tree.parse(tree.text) == tree


@pytest.mark.parametrize(
    "text",
    ["(" * 5000 + "+" + ")" * 5000, "V1 0 " * 101 + "+" + " 1 + 2 -" * 101, "if " + "not " * 500],
)
def test_nesting_limit_raises(text):
    with pytest.raises(gl.TreeError, match="limit"):
        gl.Tree.parse(text)


@pytest.mark.parametrize("name", ["thesis", "mixed"])
def test_genome_round_trip(name):
    grammar, tree = gl.Grammar.load(name), gl.Tree.parse(FIGURE)
    assert gl.Tree.parse(grammar.derive(tree.to_genome(grammar)).text) == tree
    with pytest.raises(gl.GrammarError, match="cannot derive"):
        tree.to_genome(gl.Grammar.load("dominant-recessive"))


def test_nodes_record_their_derivation_steps():
    grammar = gl.Grammar.load("thesis")
    derivation = grammar.derive(gl.Tree.parse(FIGURE).to_genome(grammar))
    for index, node in enumerate(gl.Tree.from_derivation(derivation).nodes):
        positions = [derivation.steps[step].position for step in node.steps]
        # In this grammar each node reads two codons: its kind, then its variable or class.
        assert [position for position in positions if position is not None] == [
            2 * index,
            2 * index + 1,
        ]


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("<t> ::= <c>\n| <v> 0 <t> 1 <t> <t>\n<c> ::= + | -", 2, "not a tree"),
        ("<t> ::= + | <v> 0 <t> <one> <t> 2 <t>\n<one> ::= 3", 2, "expected '1'"),
        ("<t> ::= + | <v> 0 <t> 1 <t> 2 <t>\n<v> ::= V1\n| V2\n| V33", 4, "Did you mean V3"),
        ("<t> ::= <v> 0 <c> 1 <c> 2 <c>\n<c> ::= +\n| maybe", 3, "not a class"),
        ("<t> ::= if <v> > <n> then + else -\n<n> ::= 1\n| many", 3, "not a number"),
    ],
)
def test_invalid_grammar_reports_line(text, line, message):
    with pytest.raises(gl.GrammarError, match=message) as error_info:
        gl.GEDTClassifier(text).fit(GRID, GRID.V1 == 1)
    assert error_info.value.line == line
