from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

import gedt_lab as gl
from gedt_lab.evaluation import MDR, RandomSearch
from gedt_lab.evaluation.baselines import create_baseline

SMALL = {"cases": 60, "controls": 60, "snps": 6, "random_state": 0}


def compute_reference_mdr(X, y, names):
    """Reference implementation: classify each cell by its ratio of cases to controls."""
    high_risk = y.groupby([X[name] for name in names]).transform("mean") > y.mean()
    return balanced_accuracy_score(y, high_risk), high_risk


@pytest.mark.parametrize("seed", range(3))
def test_mdr_matches_the_reference(seed):
    data = gl.simulate("ritchie-5", 71, 130, 6, frequency=[0.5, 0.5, 0.2], random_state=seed)
    model = MDR(order=3).fit(data.X, data.y)
    for k, best in model.front_.items():
        scores = {
            names: compute_reference_mdr(data.X, data.y, names)[0]
            for names in combinations(data.X, k)
        }
        assert best.accuracy == pytest.approx(max(scores.values()))
        assert best.accuracy == pytest.approx(scores[tuple(best.variables)])
    assert (
        model.predict(data.X) == compute_reference_mdr(data.X, data.y, model.variables_)[1]
    ).all()


def test_mdr_predicts_control_for_a_missing_call():
    data = gl.simulate("xor-3", 80, 80, 5, missing=0.1, random_state=0)
    model = MDR().fit(data.X, data.y)
    called = data.X[data.causal].notna().all(axis=1)
    assert (model.predict(data.X) == data.y * called).all()
    with pytest.raises(gl.DataError, match="unlike age"):
        MDR().fit(data.X.assign(age=np.arange(160)), data.y)


def test_random_search_gets_the_estimators_budget():
    data = gl.simulate("xor-3", 40, 40, 4, random_state=0)
    classic = gl.GEDTClassifier(search="classic", population=30, generations=7)
    assert create_baseline("random", [classic], data, 0).budget == 210
    few, many = (RandomSearch(n, random_state=0).fit(data.X, data.y) for n in (4, 12_000))
    assert len(many.best_estimator_.history_) == 1
    assert many.score(data.X, data.y) > few.score(data.X, data.y)


@pytest.fixture(scope="module")
def study():
    return gl.power_study(gl.GEDTClassifier(), ["xor-2", "null"], 4, **SMALL)


def test_a_study_has_a_row_for_each_trial(study):
    assert len(study.table) == 2 * 4 * 4
    for row in study.table[study.table["model"] == "xor-2"].itertuples():
        assert row.found == (set(row.causal) <= set(row.variables))
        assert row.false_positive == bool(set(row.variables) - set(row.causal))
    summary = study.summary
    assert summary.loc[("xor-2", "GEDT"), "exact"] == summary.loc[("xor-2", "MDR"), "power"] == 1
    assert summary.loc[("xor-2", "GEDT"), "low"] == pytest.approx(4 / (4 + 1.96**2), abs=1e-4)
    assert summary.loc["null", "power"].isna().all()
    assert summary.loc[("null", "MDR"), "false_positive"] == 1
    assert abs(summary.loc["null", "test_score"].mean() - 0.5) < 0.04


def test_a_study_shows_and_plots_every_estimator(study):
    names = ["GEDT", "CART", "MDR", "Random search"]
    assert all(f"<td>{name}</td>" in study._repr_html_() for name in names)
    assert [text.get_text() for text in study.plot().legends[0].texts] == names


def test_ritchies_protocol_keeps_what_seven_folds_use():
    study = gl.power_study([], "null", 6, protocol="ritchie", baselines=["mdr"], **SMALL)
    for row in study.table.itertuples():
        data = gl.simulate("null", 60, 60, 6, random_state=row.seed)
        result = gl.cross_validate(MDR(), data.X, data.y, cv=10, random_state=row.seed)
        assert set(row.variables) == set(result.consistency[lambda folds: folds >= 7].index)
        assert row.test_score == result.test_score
    assert study.table["variables"].map(len).nunique() > 1


def test_threaded_study_equals_serial_study(study):
    threaded = gl.power_study(gl.GEDTClassifier(), ["xor-2", "null"], 4, n_jobs=2, **SMALL)
    pd.testing.assert_frame_equal(*(s.table.drop(columns="seconds") for s in (study, threaded)))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"models": "xor1"}, "xor-1"),
        ({"replicates": 0}, "replicates"),
        ({"protocol": (11, 10)}, "cut-off"),
        ({"baselines": ["forest"]}, "cart, mdr, random"),
        ({"estimators": "GEDT"}, "must be an estimator"),
    ],
)
def test_invalid_input_raises(changes, message):
    with pytest.raises(ValueError, match=message):
        gl.power_study(**changes)
