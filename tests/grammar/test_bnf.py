import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gedt_lab as gl
from gedt_lab.grammar import list_bundled_grammars
from gedt_lab.trees.drafts import review

DOUBLING = "".join(f"<e{n}> ::= <e{n + 1}><e{n + 1}>\n" for n in range(40)) + '<e40> ::= ""'


def get_alternatives(text, rule="a"):
    return [str(alternative) for alternative in gl.Grammar(text).rules[rule].alternatives]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<a> ::= x | y", ["x", "y"]),
        ("a := x | y", ["x", "y"]),
        ("\ufeff<a>::=x|y\r\n", ["x", "y"]),
        ("<a> ::= x |\n y", ["x", "y"]),
        ("<a> ::= x\n| y", ["x", "y"]),
        ("<a> ::= x |\n\n # why\n | y", ["x", "y"]),
        ("<a> ::=\n  | x\n  | y", ["x", "y"]),
        ("<a> ::= x\n     y | z", ["x y", "z"]),
        ("<a> ::= 'x = 0'\n     <b>\n     <b>\n<b> ::= y", ["x = 0\n<b>\n<b>"]),
        ("<a> ::= x # | y", ["x"]),
        ("""<a> ::= "|" | " " | '#' | '"' | "<b>" | "::=" """, ["|", " ", "#", '"', "<b>", "::="]),
        ('<a> ::= x | | ""', ["x", "", ""]),
        ("<a> ::= x < y | x <= y | < | x<2", ["x < y", "x <= y", "<", "x<2"]),
        ("<a> ::= 5'UTR | 3'UTR", ["5'UTR", "3'UTR"]),
        ("<a> ::= 基因 | é🧬", ["基因", "é🧬"]),
        ("<a> ::= GE_RANGE:3 | x", ["0", "1", "2", "x"]),
        ("<a> ::= a | `b|c`", ["a", "`b|c`"]),
        (r"<a> ::= x'\n'y | x\ty | '\\n' | \d | `\n`", ["x\ny", "x\ty", "\\n", "\\d", "`\\n`"]),
        (r"<a> ::= é\u00e9\x41 | '\'", ["ééA", "\\"]),
        ("<a> ::= f():\nx = 0\n\n<b> = 1 | y\n<b> ::= z", ["f():\nx = 0\n\n<b> = 1", "y"]),
        ("""<a> ::= load("'"notes"'") | x'+'y""", ["load('notes')", "x+y"]),
        (
            """<a> ::= 5" | 6" | don't isn't | f'""" + " ",
            ['5"', '6"', "don't isn't", "f'"],
        ),
        ('<a> ::= x"|"y | "\n"\n | z', ["x|y", "\n", "z"]),
    ],
)
def test_bnf_syntax_variants_parse(text, expected):
    assert get_alternatives(text) == expected


@pytest.mark.parametrize(
    ("text", "line", "column", "message"),
    [
        ("<a> ::= x <expr>\n<exp> ::= y", 1, 11, "Did you mean <exp>"),
        ("<a> ::= <data-clas>", 1, 9, "Did you mean <data-class>"),
        ("<a> ::= x\n <a> ::= y", 2, 2, "already defined on line 1"),
        ("<a> ::= <b>\n<b> ::= x <b>", 2, 1, "<b> never ends"),
        ("<a> ::= x\n<b> = y", 2, 1, "neither a rule"),
        ("<a> ::= <b>\nb = y", 2, 1, "neither a rule"),
        ("<a> ::= <b>\n<b> y | z", 2, 1, "neither a rule"),
        ("<a> ::= <v>\n<v> = y | z", 2, 1, "neither a rule"),
        ("<a> ::= x\n<a> -> y", 2, 1, "neither a rule"),
        ('<a> ::= x "\n"y" z', 1, 11, "never closed"),
        ("<a> ::= x*<GECodonValue>", 1, 11, "GEVA"),
        ("<a> ::= GE_GENERATE:[1]", 1, 9, "not supported"),
        ("<a> ::= GE_RANGE:60000\n<b> ::= GE_RANGE:60000", 2, 9, "limit"),
        pytest.param("<a> ::= y |" + " x" * 500_000, 1, 12, "limit", id="megabyte"),
        pytest.param(DOUBLING, 27, 1, "<e26> exceeds the size limit", id="doubling"),
        ("hello", 1, 1, "starts with"),
        ("# nothing", 1, 1, "no rules"),
        ('<a> ::= "x', 1, 9, "never closed"),
        ("<a> ::= x <b> ::= y", 1, 15, "start of a line"),
        ("<a> ::= GE_RANGE:n", 1, 9, "positive integer"),
        ("<a> ::= GE_RANGE:99999999999", 1, 9, "limit"),
    ],
)
def test_errors_report_position_and_remedy(text, line, column, message):
    with pytest.raises(gl.GrammarError, match=message) as caught:
        gl.Grammar(text)
    assert (caught.value.line, caught.value.column) == (line, column)


def test_the_thesis_grammar_has_its_seven_rules():
    grammar = gl.Grammar.load("thesis", variables=100)
    sizes = {name: len(rule.alternatives) for name, rule in grammar.rules.items()}
    assert sizes == {"S": 1, "pseudov": 2, "val0": 1, "val1": 1, "val2": 1, "class": 2, "v": 100}


def test_a_range_can_count_the_variables():
    grammar = gl.Grammar("<t> ::= x[<i>]\n<i> ::= GE_RANGE:dataset_n_vars", variables=5)
    assert grammar.derive([7]).text == "x[2]"


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [("<val1> <", "<val2> <", 4), ("::= 1", "::= 2", 7), ("::= 1", "::= 3", 7)],
)
def test_a_tree_grammar_error_is_reported_at_the_edited_line(old, new, line):
    with pytest.raises(gl.GrammarError) as caught:
        review(gl.Grammar(gl.Grammar.load("thesis").text.replace(old, new)), trees=True)
    assert caught.value.line == line


def test_an_explicit_rule_overrides_variables():
    grammar = gl.Grammar("<a> ::= <v>\n<v> ::= x | y", variables=5)
    assert len(grammar.rules["v"].alternatives) == 2


@pytest.mark.parametrize("name", list_bundled_grammars())
def test_bundled_grammars_are_commented_and_fully_reachable(name):
    grammar = gl.Grammar.load(name)
    assert grammar.text.startswith("#")
    assert not grammar.unreachable


def test_load_errors_name_the_cause(tmp_path):
    with pytest.raises(gl.GrammarError, match="Did you mean thesis"):
        gl.Grammar.load("theis")
    (tmp_path / "g.bnf").write_text("<a> ::= é", encoding="utf-16")
    with pytest.raises(gl.GrammarError, match="UTF-8"):
        gl.Grammar.load(tmp_path / "g.bnf")


def test_input_beyond_the_limits_is_rejected():
    with pytest.raises(gl.GrammarError, match="limit"):
        gl.Grammar("<a> ::= " + "x" * 5_000_000)
    with pytest.raises(gl.GrammarError, match="limit"):
        gl.Grammar("\n".join(f"<r{n}> ::= x" for n in range(2001)))
    with pytest.raises(gl.GrammarError, match="limit"):
        gl.Grammar("<a> ::= x").derive(range(1_000_001))


FRAGMENTS = ["<a>", "<b>", "<v>", "::=", ":=", "|", "\n", " ", '"', "'", "`", "#", "<", ">", "x"]


@settings(derandomize=True, max_examples=600, deadline=None)
@given(st.lists(st.sampled_from([*FRAGMENTS, "GE_RANGE:", "3"]) | st.text(max_size=2), max_size=14))
def test_any_text_parses_or_raises_grammar_error(fragments):
    try:
        grammar = gl.Grammar("<a> ::= " + "".join(fragments))
    except gl.GrammarError as error:
        assert error.line >= 1 and error.column >= 1
    else:
        derivation = grammar.derive([1, 2, 3])
        assert derivation.valid == (derivation.failure is None)
