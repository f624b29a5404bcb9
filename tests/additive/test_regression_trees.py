"""Regression trees against pandas, SciPy and scikit-learn."""

import json

import numpy as np
import pandas as pd
import pytest
from generated_code import predict_with_python, predict_with_sql
from scipy import stats
from sklearn.metrics import r2_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import gedt_lab as gl
from gedt_lab.trees.regression_tree import RegressionTree

DATA = gl.simulate_cohort(800, 20, products=[0.5], quantitative=True, random_state=0)
BOOLEAN_GRAMMAR = """
<t> ::= <data-class> | if <test> then <t> else <t> | (<data-snp> 0 <t> 1 <t> 2 <t>)
<test> ::= <one> | not <one> | (<one> and <one>) | <one> or <one>
<one> ::= <data-threshold> | <data-category> | <data-snp> >= 1
"""


def simulate_gappy_cohort():
    data = gl.simulate_cohort(
        300, 4, age=0.5, sex=0.5, main_effects=[0.5], quantitative=True, random_state=1
    )
    return data.X.mask(np.random.default_rng(0).random(data.X.shape) < 0.15), 100 + 7 * data.y


@parametrize_with_checks([gl.GEDTRegressor(), gl.GEDTRegressor(search="classic", generations=10)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("genome", ["standard", "mcge", "leap"])
@pytest.mark.parametrize("grammar", [None, "dominant-recessive"])
def test_guided_search_returns_a_genome_for_the_causal_pair(grammar, genome):
    model = gl.GEDTRegressor(grammar, genome=genome, random_state=0).fit(DATA.X, DATA.y)
    assert set(model.variables_) == set(DATA.causal)
    assert gl.Tree.from_derivation(model.grammar_.derive(model.genome_)).text == model.tree_.text
    assert model.interactions_.iloc[0].verdict == "interaction"
    assert model.best_.training_score == pytest.approx(model.score(DATA.X, DATA.y))


def test_classic_fitness_is_r2_of_the_predictions():
    X, y = simulate_gappy_cohort()
    model = gl.GEDTRegressor(BOOLEAN_GRAMMAR, search="classic", population=60, random_state=0)
    run = model.start(X, y)
    fitness = run.step().population.scores.fitness
    assert np.isfinite(fitness).sum() > 20
    for index in np.flatnonzero(np.isfinite(fitness)):
        tree = RegressionTree.from_data(gl.Tree.parse(run.individual(index).text), X, y)
        assert fitness[index] == pytest.approx(r2_score(y, tree.predict(X)), abs=1e-9)
        assert predict_with_python(tree.rules(), X) == tree.predict(X).tolist()
        assert predict_with_sql(tree.rules(), X) == pytest.approx(tree.predict(X), rel=1e-14)


@pytest.mark.parametrize("selection", ["tournament", "epsilon-lexicase"])
def test_classic_search_improves_and_labels_leaves_by_sign(selection):
    model = gl.GEDTRegressor(
        search="classic", selection=selection, population=100, generations=20, random_state=0
    )
    tree = model.fit(*simulate_gappy_cohort()).tree_
    assert model.history_["best_fitness"].iloc[-1] > model.history_["best_fitness"].iloc[0]
    labels = [tree.nodes[leaf].label == "+" for leaf in tree.leaves]
    assert labels == (tree.values[tree.leaves] > tree.values[0]).tolist()


def test_leaves_have_the_mean_and_interval_of_their_samples():
    X, y = simulate_gappy_cohort()
    tree = RegressionTree.from_data(
        gl.Tree.parse("if age <= 55 then - else rs1 0 - 1 + 2 +"), X[:200], y[:200]
    )
    for rules, rows in (
        (tree.rules(), slice(200)),
        (tree.rules(X[200:], y[200:]), slice(200, None)),
    ):
        for rule in rules:
            values = y[rows][tree.route(X[rows]) == rule.node]
            assert (rule.support, rule.mean) == pytest.approx((len(values), values.mean()))
            if len(values) > 1:
                assert rule.interval == pytest.approx(
                    stats.ttest_1samp(values, 0).confidence_interval()
                )
    assert tree.predict({"age": None, "rs1": 0}) == pytest.approx(
        y[:200][X.age[:200].notna()].mean()
    )


def test_empty_leaf_predicts_its_parents_mean():
    tree = RegressionTree.from_data(
        gl.Tree.parse("a 0 - 1 + 2 +"), pd.DataFrame({"a": [0, 0, 1]}), [1, 2, 6]
    )
    assert tree.predict(pd.DataFrame({"a": [0, 1, 2, np.nan]})).tolist() == [1.5, 6, 3, 3]


def test_informative_missingness_is_not_a_finding():
    X = pd.DataFrame({"a": np.tile([0.0, 1, 2], 200)})
    y = np.random.default_rng(0).normal(size=600)
    X[y > 0.5] = np.nan
    assert gl.GEDTRegressor(random_state=0).fit(X, y).variables_ == []


def test_outliers_are_not_findings():
    rng = np.random.default_rng(0)
    fits = [
        gl.GEDTRegressor(random_state=0).fit(DATA.X, rng.standard_cauchy(800)) for _ in range(10)
    ]
    assert sum(bool(model.variables_) for model in fits) <= 1


def test_noise_free_steps_are_recovered():
    X = DATA.X.iloc[:, :5]
    y = 10.0 * X.rs1 + (X.rs2 > 0)
    assert gl.GEDTRegressor(random_state=0).fit(X, y).score(X, y) > 0.999


def test_fewest_changes_cross_the_baseline():
    tree = gl.GEDTRegressor(random_state=0).fit(DATA.X, DATA.y).tree_
    for row in range(5):
        explanation = tree.explain(DATA.X.iloc[row])
        changed = tree.predict(explanation.values | explanation.fewest_changes)[0]
        assert (changed > explanation.baseline) != (explanation.prediction > explanation.baseline)
        assert tree.explain_all(DATA.X).iloc[row].tolist() == [
            explanation.prediction,
            explanation.rule.name,
            explanation.rule.text,
        ]


def test_saved_model_is_restored_and_validated(tmp_path):
    X, y = simulate_gappy_cohort()
    model, path = gl.GEDTRegressor(random_state=0).fit(X, y), tmp_path / "model.json"
    gl.save(model, path)
    loaded = gl.load(path)
    assert loaded.predict(X).tolist() == model.predict(X).tolist()
    assert loaded.tree_.rules().to_csv() == model.tree_.rules().to_csv()
    assert (loaded.variables_, list(loaded.front_)) == (model.variables_, list(model.front_))
    path.write_text(json.dumps(json.loads(path.read_text())).replace('"means": [', '"means": [0, '))
    with pytest.raises(gl.DataError, match="of each value"):
        gl.load(path)


def test_invalid_requests_raise():
    tree = RegressionTree.from_data(gl.Tree.parse("rs1 0 - 1 + 2 +"), DATA.X, DATA.y)
    with pytest.raises(gl.DataError, match="no class probabilities"):
        tree.predict_proba(DATA.X)
    with pytest.raises(gl.DataError, match="800 rows, but y has 5"):
        tree.rules(DATA.X, DATA.y[:5])
    with pytest.raises(gl.DataError, match="not numbers"):
        tree.rules(DATA.X, ["high"] * 800)
