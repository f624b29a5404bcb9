import signal
import threading
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.metrics import balanced_accuracy_score, confusion_matrix
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import gedt_lab as gl
from gedt_lab.evaluation import parallel
from gedt_lab.evolution import Run

DATA = gl.simulate("xor-2", 90, 60, 6, random_state=1)
X, y = DATA.X, DATA.y


class Spy(ClassifierMixin, BaseEstimator):
    """Records its training data."""

    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, X, y):
        self.X_, self.y_, self.classes_ = X, y, np.unique(y)
        return self

    def predict(self, X):
        return np.repeat(self.classes_[0], len(X))


@pytest.fixture(scope="module")
def result():
    return gl.cross_validate(gl.GEDTClassifier(), X, y, cv=5, random_state=0)


def test_every_fold_finds_the_pair(result):
    assert result.consistency.to_dict() == dict.fromkeys(DATA.causal, 5)
    assert result.set_consistency.to_dict() == {tuple(sorted(DATA.causal)): 5}
    assert set(result.model.variables_) == set(DATA.causal)
    assert result.model.tree_.root.counts == (60, 90)
    assert result.test_score == pytest.approx(result.folds["test_score"].mean())


def test_each_sample_is_predicted_once_by_its_own_folds_model(result):
    pooled = result.predictions
    assert list(pooled.index) == list(X.index)
    for number, model in enumerate(result.models, 1):
        rows = pooled[pooled["fold"] == number]
        assert (rows["predicted"] == model.predict(X.loc[rows.index])).all()
        assert np.allclose(rows["case_probability"], model.predict_proba(X.loc[rows.index])[:, 1])
        assert rows["outcome"].sum() == 18
    assert (result.confusion.counts == confusion_matrix(pooled.outcome, pooled.predicted)).all()


@pytest.mark.parametrize("scoring", [None, "roc_auc"])
def test_scores_equal_scikit_learns(scoring):
    model, splitter = (
        LogisticRegression(),
        model_selection.StratifiedKFold(4, shuffle=True, random_state=3),
    )
    actual = gl.cross_validate(model, X, y, cv=4, scoring=scoring, random_state=3).folds
    expected = model_selection.cross_validate(
        model, X, y, cv=splitter, scoring=scoring or "balanced_accuracy", return_train_score=True
    )
    assert np.allclose(actual["test_score"], expected["test_score"])
    assert np.allclose(actual["train_score"], expected["train_score"])


def test_a_regressor_is_scored_by_r_squared():
    outcome = 2.0 * X["V3"] + np.random.default_rng(0).normal(0, 0.3, len(X))
    splitter = model_selection.KFold(3)
    result = gl.cross_validate(Lasso(0.1), X.to_numpy(), outcome.to_numpy(), cv=splitter)
    expected = model_selection.cross_val_score(Lasso(0.1), X, outcome, cv=splitter)
    assert np.allclose(result.folds["test_score"], expected)
    assert result.consistency.to_dict() == {"V3": 3}
    assert not hasattr(result, "confusion")
    assert "r²" in result._repr_html_()


def test_folds_never_see_their_held_out_rows_and_keep_attrs():
    marked, outcome = X.copy(), y.copy()
    marked.attrs["alleles"], outcome.attrs["case"] = {"V1": ("A", "G")}, 0
    result = gl.cross_validate(Spy(random_state=7), marked, outcome, cv=3)
    for number, model in enumerate(result.models, 1):
        held_out = result.predictions.index[result.predictions["fold"] == number]
        assert set(model.X_.index) == set(X.index) - set(held_out)
        assert (model.X_.attrs, model.y_.attrs) == (marked.attrs, outcome.attrs)
    assert result.confusion.classes == (1, 0)
    assert len({model.random_state for model in result.models}) == 3
    assert result.model.random_state == 7


def test_cut_points_come_from_the_training_rows():
    ages = pd.DataFrame({"age": np.r_[np.arange(30.0), 1000 + np.arange(10.0)]})
    split = np.arange(30), np.arange(30, 40)
    result = gl.cross_validate(gl.GEDTClassifier(), ages, np.arange(40) % 2, cv=[split])
    cuts = result.models[0].grammar_.filled["data-threshold"]
    assert max(float(cut.split()[-1]) for cut in cuts) < 30


def test_the_estimators_case_decides_what_sensitivity_means():
    result = gl.cross_validate(gl.GEDTClassifier(case=0), X, y, cv=2)
    pooled = result.predictions
    assert result.confusion.sensitivity == (pooled.predicted[pooled.outcome == 0] == 0).mean()
    assert ((pooled["case_probability"] > 0.5) == (pooled["predicted"] == 0)).all()


def test_missing_share_covers_the_models_variables():
    data = gl.simulate("xor-3", 80, 80, 5, missing=0.1, random_state=0)
    result = gl.cross_validate(gl.GEDTClassifier(), data.X, data.y, cv=2, random_state=0)
    is_missing = data.X[data.causal].isna().any(axis=1)
    expected = is_missing.groupby(result.predictions["fold"]).mean()
    assert np.allclose(result.folds["test_missing"], expected)
    assert np.allclose(result.folds["train_missing"], expected[::-1])


def test_a_separate_test_set_scores_the_final_model():
    test = X[100:].reset_index(drop=True), y[100:].to_numpy()
    result = gl.cross_validate(gl.GEDTClassifier(), X[:100], y[:100], test=test)
    assert result.models == [result.model]
    expected = balanced_accuracy_score(y[100:], result.model.predict(X[100:]))
    assert result.test_score == pytest.approx(expected)


def test_folds_too_small_to_score_are_pooled():
    few, outcome = X[:25], y[:25]
    splitter = model_selection.LeaveOneOut()
    result = gl.cross_validate(LogisticRegression(), few, outcome, cv=splitter)
    predicted = model_selection.cross_val_predict(LogisticRegression(), few, outcome, cv=splitter)
    assert result.test_score == pytest.approx(balanced_accuracy_score(outcome, predicted))


def test_a_family_stays_in_one_fold():
    families = pd.Series(np.arange(len(y)) // 5)
    result = gl.cross_validate(Spy(), X, y, cv=3, groups=families)
    assert (result.predictions["fold"].groupby(families).nunique() == 1).all()


def test_variables_are_traced_through_pipelines_and_searches():
    named = X.add_prefix("rs_")[[f"rs_V{n}" for n in (6, 5, 4, 3, 2, 1)]]
    imputed = make_pipeline(SimpleImputer(), gl.GEDTClassifier())
    searched = model_selection.GridSearchCV(gl.GEDTClassifier(), {"max_depth": [2]}, cv=2)
    for model in imputed, searched:
        found = gl.cross_validate(model, named, y, cv=2, random_state=0).consistency
        assert set(found.index) == {f"rs_{name}" for name in DATA.causal}
    encoded = make_pipeline(OneHotEncoder(), SelectKBest(k=1), DecisionTreeClassifier())
    outcome = (named["rs_V2"] == 1) ^ (np.arange(len(y)) % 20 == 0)
    assert gl.cross_validate(encoded, named, outcome, cv=2).consistency.to_dict() == {"rs_V2": 2}


def test_a_rare_category_raises_no_warning():
    sites = pd.DataFrame({"site": ["a"] * 20 + ["b"] * 19 + ["c"]})
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        result = gl.cross_validate(gl.GEDTClassifier(), sites, [0] * 20 + [1] * 20, cv=2)
    assert result.test_score > 0.9


def test_threaded_result_equals_serial_result(result):
    threaded = gl.cross_validate(gl.GEDTClassifier(), X, y, cv=5, random_state=0, n_jobs=3)
    pd.testing.assert_frame_equal(threaded.predictions, result.predictions)
    for actual, expected in zip(threaded.models, result.models, strict=True):
        assert np.array_equal(actual.genome_, expected.genome_)


def test_ctrl_c_inside_a_fit_stops_everything(monkeypatch):
    step, steps = Run.step, []

    def interrupted(run):
        steps.append(run)
        if len(steps) == 3:
            raise KeyboardInterrupt
        return step(run)

    monkeypatch.setattr(Run, "step", interrupted)
    with pytest.raises(KeyboardInterrupt):
        gl.cross_validate(gl.GEDTClassifier(), X, y)
    assert len(steps) == 3


def test_sigint_is_detected_when_an_estimator_catches_it():
    fits = []

    class InterruptSwallower(Spy):
        def fit(self, X, y):
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                fits.append(self)
            return super().fit(X, y)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            gl.cross_validate(InterruptSwallower(), X, y)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert len(fits) == 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"cv": 1}, "cv must be"),
        ({"cv": "ten"}, "number of folds"),
        ({"cv": 61}, r"Class 0 has too few samples \(60\)"),
        ({"cv": [(np.arange(100), np.arange(99, 150))]}, "also trains on"),
        ({"scoring": "roc_acu"}, "Did you mean roc_auc"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"y": y[:10]}, "one outcome for each"),
        ({"y": y.where(y.index > 0)}, "missing"),
        ({"y": np.linspace(0, 1, 150)}, "needs a regressor"),
        ({"test": (X[140:], y[140:])}, "holds 10 of the training samples"),
        ({"test": (X[::-1].reset_index(drop=True), y.map({0: "p", 1: "q"}))}, "Code the two alike"),
        ({"model": gl.GEDTClassifier}, "must be an estimator"),
        ({"model": gl.GEDTClassifier(population=1), "n_jobs": 2}, "population"),
    ],
)
def test_invalid_input_raises(changes, message):
    with pytest.raises((gl.DataError, gl.EvolutionError), match=message):
        gl.cross_validate(**{"model": Spy(), "X": X, "y": y} | changes)


def test_names_are_escaped_in_the_display_and_the_plot():
    renamed = X.rename(columns={DATA.causal[0]: "<b>$\\x$&"})
    result = gl.cross_validate(gl.GEDTClassifier(), renamed, y, cv=2, random_state=0)
    assert "&lt;b&gt;$\\x$&amp;" in result._repr_html_()
    figure = result.plot()
    figure.draw_without_rendering()
    assert "<b>$\\x$&" in [label.get_text() for label in figure.axes[1].get_yticklabels()]


def test_large_data_gets_threads_unless_the_user_has_chosen(monkeypatch):
    monkeypatch.setattr(parallel, "cpu_count", lambda: 16)
    assert [parallel.choose_job_count(None, cells) for cells in (4_000, 10**6, 10**9)] == [
        None,
        4,
        None,
    ]
    assert parallel.choose_job_count(1, 10**6) == 1
    for chosen in (1, 9):
        with joblib.parallel_config(backend="threading", n_jobs=chosen):
            assert parallel.choose_job_count(None, 10**6) is None


def test_ctrl_c_stops_the_threads_and_keeps_the_finished_fits():
    started, running = [], []

    class EndlessFromFourthFit(gl.GEDTClassifier):
        def fit(self, X, y):
            started.append(self)
            if len(started) < 4:
                return super().fit(X, y)
            running.append(self)
            try:
                run = self.start(X, y)
                if len(running) == 2:  # both threads have finished their earlier fits
                    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                for _ in range(50_000):
                    run.step()
                pytest.fail("The fit was not cancelled.")
            finally:
                stopped.append(self)

    stopped, previous = [], signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt) as raised:
            gl.cross_validate(EndlessFromFourthFit(random_state=0), X, y, n_jobs=2)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert (len(started), len(stopped)) == (5, 2)
    partial = raised.value.partial_result
    assert set(partial.model.variables_) == set(DATA.causal)
    assert (len(partial.folds), len(partial.predictions)) == (2, 30)
    assert partial.notes == ["Only 2 of 10 folds finished."]


def test_proxies_count_as_one_locus():
    rng = np.random.default_rng(0)
    snps = pd.DataFrame(rng.binomial(2, 0.4, (300, 8))).add_prefix("rs")
    outcome = (snps["rs0"] + rng.normal(0, 0.8, 300) > 0.8) * 1
    for name in "rs0", "rs1", "rs2":  # three noisy copies of the causal SNP
        snps[name] = snps["rs0"].mask(rng.random(300) < 0.03, 1)
    result = gl.cross_validate(gl.GEDTClassifier(), snps, outcome, cv=6, random_state=0)
    assert result.folds["variables"].nunique() > 1
    assert result.consistency.tolist() == [6]
