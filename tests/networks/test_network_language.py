from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from network_oracle import ATHENA_STYLE, encode_ott, evaluate_formula
from scipy.special import expit

import gedt_lab as gl
from gedt_lab.networks import NETWORK_GRAMMARS, Network

DATA = gl.simulate("xor-2", 1100, 1100, 3, random_state=0)  # more samples than one tile
NUMBERS = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 3)), columns=list("abc"))


@pytest.mark.parametrize("grammar", [*NETWORK_GRAMMARS, ATHENA_STYLE], ids=lambda g: g[:13].strip())
def test_random_networks_agree_with_the_oracle(grammar):
    model = gl.GENNClassifier(grammar, search="classic", population=60, max_depth=9, random_state=0)
    run, inputs, agreements = model.start(DATA.X, DATA.y), encode_ott(DATA.X), []
    for index in np.flatnonzero(np.isfinite(run.step().population.scores.fitness)):
        network = run.problem.build_candidate(run.individual(index).genome).network
        output = network.output(DATA.X)
        agreements.append(
            np.isclose(output, evaluate_formula(network.text, inputs), atol=1e-4).mean()
        )
        reparsed = Network(network.formula, network.inputs)
        assert np.array_equal(reparsed.output(DATA.X), output)  # the formula evaluates identically
    # float32 differs from float64 only where a divisor cancels to zero or a neuron saturates.
    assert len(agreements) > 40 and np.mean(np.equal(agreements, 1)) > 0.9


LEAVES = st.sampled_from(["a", "b", "x[2]", "2", ".5", "float(1.25)", "0", "3.", "1e-1"])
FORMULAS = st.recursive(
    LEAVES,
    lambda inner: (
        st.builds("{} {} {}".format, inner, st.sampled_from("+-*"), inner)
        | st.builds(str.format, st.sampled_from(["({})", "-{}", "activate({})", "PA([{}])"]), inner)
        | st.builds("{}([{}, {}])".format, st.sampled_from(["PA", "PS", "PM"]), inner, inner)
    ),
    max_leaves=12,
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(FORMULAS)
def test_precedence_and_folding_agree_with_python(text):
    network, inputs = Network.parse(text, NUMBERS), dict(NUMBERS.items())
    assert np.allclose(
        network.output(NUMBERS), evaluate_formula(text, inputs), rtol=1e-4, atol=1e-4
    )
    assert np.array_equal(
        Network.parse(network.formula, NUMBERS).output(NUMBERS), network.output(NUMBERS)
    )


def test_logistic_has_float32_precision():
    X = pd.DataFrame({"z": np.linspace(-39, 39, 10_001).astype(np.float32)})
    output = Network.parse("activate(z)", X).output(X)
    assert np.allclose(output, expit(X.z.astype(float)), rtol=5e-6, atol=0)
    assert output[5000] == 0.5


@pytest.mark.parametrize(
    ("gate", "truth"),
    [
        ("PAND", all),
        ("POR", any),
        ("PNAND", lambda bits: not all(bits)),
        ("PNOR", lambda bits: not any(bits)),
        ("PXOR", lambda bits: sum(bits) % 2),
    ],
)
def test_gates_match_truth_tables(gate, truth):
    rows = list(product([0, 1], repeat=3))
    X = pd.DataFrame(rows, columns=list("abc"))
    output = Network.parse(f"{gate}([a, b, c])", X, "raw").output(X)
    assert output.tolist() == [float(truth(row)) for row in rows]


def test_division_by_zero_returns_one():
    X = pd.DataFrame({"a": [6.0, 6.0, 6.0], "b": [3.0, 0.0, 3.0], "c": [4.0, 4.0, 0.0]})
    assert Network.parse("pdiv(a, b) + pdiv(5, 0)", X).output(X).tolist() == [3, 2, 3]
    assert np.allclose(Network.parse("PD([a, b, c])", X).output(X), expit([0.5, 1, 1]))


def test_zero_weight_input_is_not_a_variable():
    network = Network.parse("PA([(2 - 2) * PM([a, b]), (1 + 2) * (0.5 * c)])", NUMBERS)
    assert (network.formula, network.variables) == ("PA([0, 1.5 * c])", ["c"])


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [
        ("raw", {"s": [0, 1, 2]}),
        ("additive", {"s": [-1, 0, 1]}),
        ("ott", {"s_a": [-1, 0, 1], "s_b": [-1, 2, -1]}),
        ("dummy", {"s_1": [0, 1, 0], "s_2": [0, 0, 1]}),
    ],
)
def test_snp_encodings_have_expected_values(encoding, expected):
    X = pd.DataFrame({"s": [0, 1, 2]})
    assert {
        name: Network.parse(name, X, encoding).output(X).tolist() for name in expected
    } == expected


def test_missing_input_is_imputed_and_reported():
    X = pd.DataFrame({"s": [0, 2, 2, np.nan], "sex": ["f", "f", "m", None]})
    network = Network.parse("s_a + 3 * sex_m", X)
    assert np.allclose(network.output(X), [-1, 1, 4, 1 / 3 + 1])
    assert network.skipped(X).tolist() == [False, False, False, True]
    assert network.predict(X.iloc[2]).tolist() == [1]


@pytest.mark.parametrize(
    "text",
    [
        *(
            "",
            "a +",
            "(a",
            "a)",
            "PA([])",
            "PA",
            "a b",
            "pdiv(a)",
            "pdiv(a, b, c)",
            "activate(a, b)",
        ),
        *("(a, b)", "x[3]", "x[0.5]", "1.2.3", ".", "[a]", "a ** 2", "__import__(a)"),
        "(" * 500 + "a" + ")" * 500,
    ],
    ids=lambda text: text[:20],
)
def test_invalid_text_raises(text):
    with pytest.raises(gl.GrammarError, match=r"not a network|neither a function"):
        Network.parse(text, NUMBERS)


@pytest.mark.parametrize(
    ("grammar", "message"),
    [
        ("<n> ::= PA([<i>])\n<i> ::= <v> | tanh(<v>)", "line 2, column 15: 'tanh' is neither"),
        ("<n> ::= PA([<i>])\n<i> ::= <v> | <v> +", "line 2, column 15: .* not a network"),
        ("<n> ::= PA([V1])", "Did you mean V1_"),
        ("mixed", "grammar of trees"),
        ("thesis", "not a network"),
    ],
)
def test_invalid_grammar_reports_position(grammar, message):
    with pytest.raises(gl.GrammarError, match=message):
        gl.GENNClassifier(grammar).start(DATA.X, DATA.y)


@pytest.mark.parametrize(
    ("variable_rule", "inputs"),
    [
        ("", 6),
        ("<v> ::= x[0] | x[1] | …", 6),
        ("<v> ::= V1 | V3", 4),
    ],
)
def test_variable_rule_selects_inputs(variable_rule, inputs):
    run = gl.GENNClassifier(f"<n> ::= PM([<v>, <v>])\n{variable_rule}").start(DATA.X, DATA.y)
    assert len(run.problem.grammar.rules["v"].alternatives) == inputs


def test_inputs_can_be_numbered_by_a_rule():
    grammar = "<n> ::= PM([<s>x[<i>], x[<i>]])\n<s> ::= - | \n<i> ::= GE_RANGE:6"
    model = gl.GENNClassifier(grammar, search="classic", generations=3, random_state=0)
    assert set(model.fit(DATA.X, DATA.y).variables_) == set(DATA.causal)
    assert np.allclose(
        model.network_.output(DATA.X), evaluate_formula(model.network_.text, encode_ott(DATA.X))
    )
