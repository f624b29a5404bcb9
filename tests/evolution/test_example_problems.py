import numpy as np
import pytest

import gedt_lab as gl
from gedt_lab.evolution.example_problems import CurveFit, StringMatch, evaluate_expression

X = np.linspace(-2, 2, 9)


@pytest.mark.parametrize("target", ["gene", 'a "b" <c>', "it's | #1\\", "体重 ::= GE_RANGE:3"])
def test_string_grammar_derives_its_target(target):
    fitness = StringMatch(target)
    assert fitness.grammar.derive(fitness.grammar.encode(target)).text == target
    assert fitness(target) == 1 > fitness(target[1:]) > 0


def test_expressions_agree_with_numpy():
    expected = -(X**2) + np.sin(2 * X) / 3 - np.abs(X - 1)
    assert evaluate_expression("-x^2 + sin(2*x)/3 - abs(x - 1)", X) == pytest.approx(expected)
    assert np.isinf(evaluate_expression("9^9^9^9", X)).all()


@pytest.mark.parametrize(
    "text", ["", "y", "2x", "x.real", "print(1)", "[x]", "'a'", "(" * 500, "9" * 400]
)
def test_anything_but_arithmetic_is_invalid(text):
    with pytest.raises(gl.EvolutionError, match="not arithmetic in x"):
        evaluate_expression(text, X)
    assert CurveFit("x")(text) is None


def test_curve_fitness_is_a_function_of_the_error():
    fitness = CurveFit("x^2")
    assert fitness("(x * x)") == 1
    assert fitness("x * x + 3") == pytest.approx(1 / 4)
    assert fitness("1 / x") is None
    assert (CurveFit("log(x)").x > 0).all()
