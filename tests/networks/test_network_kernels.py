"""The population kernels and the builder's statistics, against plain NumPy."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import gedt_lab as gl
from gedt_lab.networks import NETWORK_GRAMMARS, Network
from gedt_lab.networks.column_use import list_used_columns
from gedt_lab.networks.forward import compute_outputs, predict_case_bits
from gedt_lab.networks.parser import parse_network_tokens
from gedt_lab.networks.tokenizer import Lexicon
from gedt_lab.scoring.bitsets import pack_bits
from gedt_lab.search.network_terms import TermPool

DATA = gl.simulate("ritchie-4", 1100, 1105, 4, random_state=0)  # two tiles, and a partial word


def create_first_generation(grammar):
    run = gl.GENNClassifier(grammar, search="classic", population=60, random_state=0).start(
        DATA.X, DATA.y
    )
    population = run.step().population
    return run, run.problem.parse_records(population.records), np.sort(population.valid_ranking)


@pytest.mark.parametrize("grammar", NETWORK_GRAMMARS)
def test_predicted_bits_and_sample_slices_equal_the_outputs(grammar):
    run, programs, indices = create_first_generation(grammar)
    inputs = run.problem.data.values
    outputs = compute_outputs(programs, indices, inputs)
    assert np.array_equal(predict_case_bits(programs, indices, inputs), pack_bits(outputs >= 0.5))
    assert np.array_equal(
        compute_outputs(programs, indices, inputs, slice(70, 9999)), outputs[:, 70:]
    )


@pytest.mark.parametrize("text", ["PA([z])", "PD([1, z])", "2 * PA([z])", "-PA([z])", "z", "0.5"])
def test_predicted_bits_equal_the_outputs_where_rounding_decides(text):
    near_threshold = np.float32(-3 * 2.0**-24).view(np.int32) + np.arange(-500, 500, dtype=np.int32)
    extremes = [0, -0.0, 0.5, 1e20, -1e20, np.inf, -np.inf, np.nan]
    logits = [near_threshold.view(np.float32), np.linspace(-1e-6, 1e-6, 999), extremes]
    inputs = np.concatenate(logits, dtype=np.float32)[None]
    arguments = parse_network_tokens(Lexicon("z").tokenize(text), 1), np.array([0]), inputs
    expected = pack_bits(compute_outputs(*arguments) >= 0.5)
    assert np.array_equal(predict_case_bits(*arguments), expected)


def test_used_columns_are_each_networks_variables():
    run, programs, indices = create_first_generation("genn")
    use = list_used_columns(programs, indices[::2], run.problem.column_of_input)
    expected = [
        (index, DATA.X.columns.get_loc(name))
        for index in indices[::2]
        for name in Network.parse(run.individual(index).text, DATA.X).variables
    ]
    assert list(zip(*use, strict=True)) == expected


def test_importances_are_shares_of_the_squared_change_under_permutation():
    run, _, indices = create_first_generation("gpnn")
    permutation = np.random.default_rng(0).permutation(len(DATA.y))
    for candidate in run.problem.build_candidates([run.individual(i).genome for i in indices[:8]]):
        network, effects = candidate.network, {}
        for name in network.variables:
            permuted = DATA.X.assign(**{name: DATA.X[name].to_numpy()[permutation]})
            effects[name] = ((network.output(permuted) - network.output(DATA.X)) ** 2).sum() + 1e-30
        expected = {name: effect / sum(effects.values()) for name, effect in effects.items()}
        assert candidate.importances == pytest.approx(expected, abs=1e-4)
        assert pd.Series(candidate.importances).is_monotonic_decreasing


def test_term_pool_matches_logistic_regression_and_its_score_test():
    problem = gl.GENNClassifier().start(DATA.X, DATA.y).problem
    first, second = DATA.causal
    formulas = [f"{first}_a", f"{second}_b + 50", f"PM([{first}_a, {second}_a])"]
    values = np.array([Network.parse(formula, DATA.X).output(DATA.X) for formula in formulas])
    pool = TermPool(problem, formulas)
    assert pool.means == pytest.approx(values.mean(axis=1), abs=1e-5)
    assert pool.scales == pytest.approx(values.std(axis=1), rel=1e-4)

    standardised = (values.T - values.mean(axis=1)) / values.std(axis=1)
    reference = LogisticRegression(alpha=0.1, tol=1e-9).fit(standardised[:, :2], DATA.y)
    fit = pool.fit_terms([0, 1], np.ones(len(DATA.y)), np.zeros(3))
    assert fit.effects == pytest.approx([*reference.intercept_, *reference.coef_[0]], abs=1e-4)

    fitted = expit(reference.decision_function(standardised[:, :2]))
    design = np.column_stack([np.ones(len(fitted)), standardised])
    covariance = np.linalg.inv(design.T * fitted * (1 - fitted) @ design)
    expected = (design[:, 3] @ (DATA.y - fitted)) ** 2 * covariance[3, 3] / 2
    assert pool.estimate_gains(fit, np.array([2])) == pytest.approx([expected], rel=0.01)
