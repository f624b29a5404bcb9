import numpy as np
import pandas as pd
import pytest
from scipy.stats import t
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier

import gedt_lab as gl

DATA = gl.simulate("xor-2", 100, 100, 5, random_state=0)
X, y = DATA.X, DATA.y


def test_aucs_and_paired_intervals_match_a_direct_computation():
    models = {"<linear>": LogisticRegression(), "CART": DecisionTreeClassifier(max_leaf_nodes=12)}
    models["CART"].set_params(max_features=None, min_samples_leaf=10)
    comparison = gl.compare_models(X, y, models, cv=5, random_state=3)
    splitter = StratifiedKFold(5, shuffle=True, random_state=3)
    expected = cross_val_score(LogisticRegression(), X, y, cv=splitter, scoring="roc_auc")
    assert np.allclose(comparison.fold_scores["<linear>"], expected)
    differences = comparison.fold_scores["CART"] - expected
    scale = differences.std() * np.sqrt(1 / 5 + 1 / 4)
    row = comparison.table.loc["CART"]
    assert (row.low, row.high) == pytest.approx(t.interval(0.95, 4, differences.mean(), scale))
    assert comparison.table.loc["<linear>", "parameters"] == 6
    assert "&lt;linear&gt;" in comparison._repr_html_()


def test_an_unseeded_splitter_gives_every_model_the_same_folds():
    comparison = gl.compare_models(X, y, [LogisticRegression()] * 2, cv=KFold(3, shuffle=True))
    assert comparison.table["difference"].tolist() == [0, 0]


def test_default_classifiers_take_missing_calls_and_text_columns():
    cohort = gl.example("cohort")
    table = gl.compare_models(cohort.X, cohort.y, cv=2, random_state=0).table
    assert table.index[0] == "Decision tree"
    assert len(table) == 5
    assert table.loc["Decision tree", "auc"] > table.loc["Logistic regression", "auc"] > 0.55
    assert table.loc["Gradient boosting", "parameters"] > 3 * table["parameters"].iloc[0]
    assert table["variables"].between(1, cohort.X.shape[1]).all()


def test_default_regressors_are_compared_by_r_squared():
    trait = X["V3"] + np.random.default_rng(0).normal(0, 0.5, len(X))
    comparison = gl.compare_models(X.to_numpy(), trait.to_numpy(), cv=2, random_state=0)
    assert comparison.metric == "r²"
    assert len(comparison.table) == 5
    assert comparison.table["test_score"].between(0.4, 0.75).all()
    assert "AUC" not in comparison._repr_html_().partition("</style>")[2]


def test_three_classes_leave_out_the_binary_models():
    table = gl.compare_models(X, pd.Series(X["V1"]).map(str), cv=2, random_state=0).table
    assert {"Decision tree", "Logistic regression", "Gradient boosting"} <= set(table.index)
    assert (table["test_score"] > 0.9).all()


def test_classifiers_and_regressors_cannot_be_mixed():
    with pytest.raises(gl.EvolutionError, match="classifiers"):
        gl.compare_models(X, y, [LogisticRegression(), LinearRegression()])
