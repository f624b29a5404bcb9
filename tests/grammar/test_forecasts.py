import itertools

import numpy as np
import pytest

from gedt_lab import Grammar, GrammarError
from gedt_lab.grammar.forecast import compute_nontermination_probability, forecast, modulo_bias
from gedt_lab.trees.drafts import review

THESIS = Grammar.load("thesis")


@pytest.mark.parametrize(
    ("text", "probability"),
    [
        (THESIS.text, (3 - 5**0.5) / 2),  # q = (1 + q³) / 2
        ("<a> ::= <a><a> | x", 0),  # critical
        ("<a> ::= <a><a> | <a><a> | x", 0.5),  # q = (1 + 2q²) / 3
        ("<s> ::= <a><a>\n<a> ::= <a><a> | <a><a> | x", 0.75),
        ("<s> ::= x | y\n<unused> ::= <unused><unused><unused> | x", 0),
    ],
)
def test_nontermination_probability_solves_the_branching_equation(text, probability):
    assert compute_nontermination_probability(Grammar(text)) == pytest.approx(probability, abs=1e-4)


def test_half_of_the_thesis_grammars_trees_are_a_leaf_and_38_percent_are_invalid():
    predicted = review(THESIS).forecast
    assert predicted.sizes[0] == pytest.approx(0.5, abs=0.015)
    assert predicted.sizes[1] == pytest.approx(1 / 16, abs=0.01)
    assert predicted.invalid == pytest.approx(0.382, abs=0.015)
    assert predicted.invalid + predicted.sizes.sum() == pytest.approx(1)


def test_a_forecast_matches_a_count_over_every_genome():
    grammar = Grammar("<a> ::= <a><a> | x")
    derivations = [grammar.derive(genome) for genome in itertools.product((0, 1), repeat=4)]
    predicted = forecast(grammar, codons=4)
    assert predicted.invalid == pytest.approx(np.mean([not d.valid for d in derivations]), abs=0.02)
    for size, fraction in predicted.sizes.items():
        expected = np.mean([d.valid and d.codons_used == size for d in derivations])
        assert fraction == pytest.approx(expected, abs=0.02)


def test_a_forecast_with_no_valid_genome_renders():
    predicted = forecast(Grammar("<s> ::= " + "<a>" * 400 + "\n<a> ::= x | y"))
    assert predicted.invalid == 1
    assert "100%" in predicted._repr_html_()
    with pytest.raises(GrammarError, match="codons must be"):
        forecast(THESIS, codons=0)


@pytest.mark.parametrize("count", [100, 37, 255])
def test_modulo_bias_matches_a_count_of_the_remainders(count):
    counts = np.bincount(np.arange(256) % count)
    (bias,) = modulo_bias(Grammar.load("thesis", count))
    assert (bias.favoured, bias.ratio) == (
        (counts == counts.max()).sum(),
        counts.max() / counts.min(),
    )


def test_modulo_bias_is_absent_when_even_and_total_past_256():
    assert not modulo_bias(Grammar.load("thesis", 64))
    assert not modulo_bias(THESIS, bits=32)
    assert "reach only the first 256 of the 1,000" in str(
        *modulo_bias(Grammar.load("thesis", 1000))
    )
