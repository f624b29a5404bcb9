import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from oracles import map_genome_reference

import gedt_lab as gl
from gedt_lab.grammar import Reading

THESIS_GENOME = "124 200 58 101 203 16 77 91 35 147 9 240 86 202 13 64 171 5 219 33 48 190"
BOOK_GENOME = "220 40 16 203 101 53 202 203 102 55 220 202 19 130 37 202 203 32 39 202 203 102"
BOOK = """
<expr> ::= <expr><op><expr> | (<expr><op><expr>) | <pre-op>(<expr>) | <var>
<op> ::= + | - | / | *
<pre-op> ::= Sin
<var> ::= X | 1.0
"""


def test_the_mapper_reproduces_the_thesis_figure():
    derivation = gl.Grammar.load("thesis", variables=100).derive([*map(int, THESIS_GENOME.split())])
    assert derivation.text == "V1 0 V2 0 + 1 - 2 - 1 + 2 V3 0 + 1 - 2 -"
    assert derivation.codons_used == 20
    first, second = derivation.steps[:2]
    assert (first.codon, second.codon, second.choice, second.parent) == (None, 124, 0, 0)
    assert derivation.text_after(1) == "<pseudov>"


def test_the_mapper_reproduces_the_book_example():
    derivation = gl.Grammar(BOOK).derive([*map(int, BOOK_GENOME.split())])
    assert derivation.text == "1.0-Sin(X)*Sin(X)-Sin(X)*Sin(X)"


def test_wrapping_has_a_limit():
    grammar = gl.Grammar("<a> ::= <b><b><b>\n<b> ::= x | y")
    assert grammar.derive([1], wraps=2).text == "yyy"
    assert [step.wrap for step in grammar.derive([1], wraps=2).steps[1:]] == [0, 1, 2]
    failed = grammar.derive([1], wraps=1)
    assert (failed.valid, failed.text, failed.text_after(99)) == (False, None, "yy<b>")


def test_depth_and_size_limits_stop_the_mapper():
    assert "depth" in gl.Grammar("<a> ::= <a>x | y").derive([0] * 5000).failure
    wide = "<a> ::= <a>" + "<b>" * 100 + " | x\n<b> ::= y"
    assert "size" in gl.Grammar(wide).derive([0] * 300 + [1]).failure


@pytest.mark.parametrize("codons", [[-1], [1.5], ["1"], [2**32], [[1]]])
def test_invalid_codons_are_rejected(codons):
    with pytest.raises(gl.GrammarError, match="integers"):
        gl.Grammar(BOOK).derive(codons)


NAMES = ["<a>", "<b>", "<c>"]
ALTERNATIVES = st.lists(
    st.lists(st.sampled_from([*NAMES, *"xyz"]), max_size=3), min_size=1, max_size=4
)
RULES = st.fixed_dictionaries(dict.fromkeys(NAMES, ALTERNATIVES))
READINGS = st.builds(
    Reading,
    st.integers(0, 2),
    st.sampled_from(["lazy", "eager"]),
    st.sampled_from(["standard", "mcge", "leap"]),
)
CODONS = st.lists(st.integers(0, 2**32 - 1), max_size=24)


def build_grammar(rules, reading):
    lines = (n + " ::= " + " | ".join("".join(a) or '""' for a in rules[n]) for n in NAMES)
    try:
        return gl.Grammar("\n".join(lines), reading=reading)
    except gl.GrammarError as error:
        assert "never ends" in str(error)
        assume(False)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(RULES, CODONS, READINGS)
def test_the_mapper_agrees_with_the_oracle(rules, codons, reading):
    derivation = build_grammar(rules, reading).derive(codons)
    ordered = {name: rules[name] for name in NAMES}
    expected = map_genome_reference(
        ordered, codons, reading.wraps, reading.consumption, reading.genome
    )
    read = [step.position for step in derivation.steps if step.codon is not None]
    assert ((derivation.text, read) if derivation.valid else None) == expected


@settings(derandomize=True, max_examples=300, deadline=None)
@given(RULES, READINGS, st.integers(0, 999))
def test_encoding_round_trips(rules, reading, seed):
    grammar = build_grammar(rules, reading)
    text = grammar.derive(np.random.default_rng(seed).integers(256, size=15)).text
    if text is not None:
        assert grammar.derive(grammar.encode(text), wraps=0).text == text


def test_encoding_rejects_text_outside_the_language():
    with pytest.raises(gl.GrammarError, match="cannot derive"):
        gl.Grammar(BOOK).encode("X+")
