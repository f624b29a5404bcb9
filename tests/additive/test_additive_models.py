"""Additive models against the simulated truth, scikit-learn and brute force."""

import itertools
import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from generated_code import predict_with_python, predict_with_sql
from scipy.special import expit
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import gedt_lab as gl

ESTIMATORS = {False: gl.AdditiveGEDTClassifier, True: gl.AdditiveGEDTRegressor}
both_outcomes = pytest.mark.parametrize("is_quantitative", [False, True])


@cache
def fit_cohort(is_quantitative, missing=0.0):
    """Fit the first 3,000 of 15,000 samples."""
    effects = {"age": 0.7, "sex": 0.3, "main_effects": [0.4], "products": [0.5]}
    data = gl.simulate_cohort(
        15_000, 20, **effects, missing=missing, quantitative=is_quantitative, random_state=0
    )
    return data, ESTIMATORS[is_quantitative](random_state=0).fit(data.X[:3000], data.y[:3000])


@parametrize_with_checks([gl.AdditiveGEDTClassifier(), gl.AdditiveGEDTRegressor()])
def test_estimator_checks(estimator, check):
    check(estimator)


@both_outcomes
def test_each_effect_gets_one_tree_and_the_fit_is_near_the_truth(is_quantitative):
    data, model = fit_cohort(is_quantitative)
    expected = {frozenset(names) for names in [*data.effects, ["age"], ["sex"]]}
    assert [frozenset(tree.variables) in expected for tree in model.trees_] == [True] * 4
    assert set(model.terms_.query("is_covariate").index) == {"age", "sex"}
    assert model.terms_["share"].is_monotonic_decreasing
    metric, y = r2_score if is_quantitative else roc_auc_score, data.y[3000:]
    scores = model.model_.compute_scores(data.X[3000:])
    assert metric(y, scores) > metric(y, data.linear_predictor[3000:]) - 0.015


def test_probabilities_are_calibrated():
    data, model = fit_cohort(False)
    risks = model.predict_proba(data.X[3000:])[:, 1]
    observed, predicted = calibration_curve(data.y[3000:], risks, n_bins=8, strategy="quantile")
    assert abs(observed - predicted).max() < 0.04
    assert model.threshold_ == pytest.approx(data.y[:3000].mean(), abs=1e-3)
    assert (model.predict(data.X[3000:]) == (risks > model.threshold_)).all()


def test_accuracy_predicts_the_more_probable_class():
    data, _ = fit_cohort(False)
    model = gl.AdditiveGEDTClassifier(fitness="accuracy").fit(data.X[:1000], data.y[:1000])
    assert (model.predict(data.X) == model.predict_proba(data.X).argmax(axis=1)).all()


def test_points_approach_the_maximum_likelihood_estimates():
    data = gl.simulate_cohort(30_000, 2, main_effects=[0.8, 0.8], random_state=0)
    model = gl.AdditiveGEDTClassifier(random_state=0).fit(data.X, data.y)
    indicators = pd.get_dummies(data.X.astype(str), drop_first=True)
    expected = LogisticRegression(alpha=0).fit(indicators, data.y).predict_proba(indicators)
    assert abs(model.predict_proba(data.X) - expected).mean() < 0.004


@both_outcomes
def test_noise_gets_no_tree(is_quantitative):
    data = gl.simulate_cohort(600, 30, age=0, sex=0, quantitative=is_quantitative, random_state=0)
    model = ESTIMATORS[is_quantitative](random_state=0).fit(data.X, data.y)
    assert (model.trees_, model.genomes_, model.variables_, model.evidence_) == ([], [], [], 0)
    expected = data.y.mean() if is_quantitative else 0
    assert model.predict(data.X) == pytest.approx(np.full(600, expected), abs=1e-3)
    assert predict_with_sql(model.model_.scorecard(), data.X) == model.predict(data.X).tolist()
    assert model.model_.explain(data.X.iloc[0]).fewest_changes is None


@pytest.mark.parametrize("genome", ["standard", "mcge", "leap"])
@pytest.mark.parametrize(
    "grammar",
    [
        "thesis",
        "dominant-recessive",
        "<t> ::= if <c> and <c> then + else -\n<c> ::= <v> >= 1 | <v> < 1",
    ],
)
def test_every_tree_is_a_genome_of_the_grammar(grammar, genome):
    data = gl.simulate_cohort(1500, 12, products=[0.6, 0.6], random_state=0)
    model = gl.AdditiveGEDTClassifier(grammar, genome=genome, random_state=0).fit(data.X, data.y)
    assert {frozenset(tree.variables) for tree in model.trees_} == set(map(frozenset, data.effects))
    for tree, codons in zip(model.trees_, model.genomes_, strict=True):
        derived = gl.Tree.from_derivation(model.grammar_.derive(codons))
        assert [(n.test, n.steps) for n in derived.nodes] == [(n.test, n.steps) for n in tree.nodes]


@both_outcomes
def test_exports_and_waterfall_agree_with_predict(is_quantitative):
    data, model = fit_cohort(is_quantitative, missing=0.1)
    X = data.X[:400].mask(np.random.default_rng(0).random((400, 22)) < 0.1)
    scorecard, expected = model.model_.scorecard(), model.predict(X).tolist()
    assert predict_with_python(scorecard, X) == expected
    assert predict_with_sql(scorecard, X) == pytest.approx(expected, abs=1e-12)
    assert model.model_.explain_all(X)["prediction"].tolist() == expected
    points = scorecard.to_frame(fallbacks=True)["points"]
    for row, score in enumerate(model.model_.compute_scores(X[:20])):
        explanation = model.model_.explain(X.iloc[row])
        assert explanation.waterfall["total"].iloc[-1] == explanation.score == score
        names = [f"{n}.{term.rule.name}" for n, term in enumerate(explanation.terms, 1)]
        assert points[["0", *names]].sum() == pytest.approx(score)


def test_missing_call_gets_the_mean_of_the_branches():
    _, model = fit_cohort(False, missing=0.1)
    explanation = model.model_.explain(dict.fromkeys(model.variables_))
    assert explanation.score == model.model_.baseline
    assert explanation.risk == expit(explanation.score)
    assert set(explanation.missing) == {tree.variables[0] for tree in model.trees_}


def test_fewest_changes_match_brute_force():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(3, size=(4000, 5)), columns=list("abcde"))
    y = (
        (X.a - 1) * (X.b - 1)
        + (X.b - 1) * (X.c - 1)
        + 0.6 * X.d
        + 0.4 * X.e
        + rng.normal(size=4000)
    )
    model = gl.AdditiveGEDTRegressor(random_state=0).fit(X, y).model_
    grid = pd.DataFrame(itertools.product(range(3), repeat=5), columns=X.columns)
    scores, change_counts = model.predict(grid), set()
    for row, threshold in itertools.product(range(0, 243, 22), [-0.5, 1.0, 2.5, 3.7, 9.0]):
        is_target = (scores > threshold) != (scores[row] > threshold)
        explanation = model.explain(grid.iloc[row])
        flips = explanation.find_changes(threshold)
        assert bool(flips) == is_target.any()
        for flip in flips:
            assert len(flip.changes) == (grid[is_target] != grid.iloc[row]).sum(axis=1).min()
            assert (flip.score > threshold) != (scores[row] > threshold)
            change_counts.add(len(flip.changes))
    assert change_counts >= {1, 2, 3, 4}


@both_outcomes
def test_saved_model_is_restored_and_validated(is_quantitative, tmp_path):
    (data, model), path = fit_cohort(is_quantitative, missing=0.1), tmp_path / "model.json"
    gl.save(model, path)
    loaded = gl.load(path)
    assert loaded.predict(data.X).tolist() == model.predict(data.X).tolist()
    assert loaded.model_.export_files() == model.model_.export_files()
    assert loaded.terms_.equals(model.terms_)
    assert list(map(list, loaded.genomes_)) == list(map(list, model.genomes_))
    path.write_text(
        json.dumps(json.loads(path.read_text())).replace('"points": [', '"points": [0, ')
    )
    with pytest.raises(gl.DataError, match="of each value"):
        gl.load(path)


def test_unsupported_settings_raise():
    data, _ = fit_cohort(False)
    with pytest.raises(gl.EvolutionError, match="search='guided'"):
        gl.AdditiveGEDTClassifier(search="classic").fit(data.X, data.y)
    with pytest.raises(gl.DataError, match="3 classes"):
        gl.AdditiveGEDTClassifier().fit(data.X, np.arange(len(data.y)) % 3)


def test_heterogeneous_pairs_get_a_tree_each():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.binomial(2, 0.5, (3000, 8)), columns=list("abcdefgh"))
    # Each sample is a case by one of two pairs, which is not additive in log odds.
    y = np.where(rng.random(3000) < 0.5, X.a + X.b, X.c + X.d) % 2 | (rng.random(3000) < 0.2)
    model = gl.AdditiveGEDTClassifier(random_state=0).fit(X, y)
    assert sorted(sorted(tree.variables) for tree in model.trees_) == [["a", "b"], ["c", "d"]]


def test_main_effects_remain_if_the_grammar_cannot_express_their_interaction():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.binomial(2, 0.5, (1000, 6)), columns=list("abcdef"))
    stumps = "<t> ::= <v> 0 <c> 1 <c> 2 <c>\n<c> ::= + | -"
    model = gl.AdditiveGEDTRegressor(stumps, random_state=0).fit(
        X, X.a * X.b + rng.normal(size=1000)
    )
    assert sorted(model.model_.term_names) == ["a", "b"]


def test_a_tree_whose_effect_other_trees_absorb_is_dropped():
    data = gl.example("cohort")  # Two trees of age with a SNP leave nothing for age alone.
    model = gl.AdditiveGEDTClassifier(random_state=0).fit(data.X, data.y)
    assert set(model.variables_) == set(data.causal)
    assert all(tree.values.any() for tree in model.trees_)
