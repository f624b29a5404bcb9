"""Sequences of actions that cross tabs, data sets and kinds of model."""

from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from widget_helpers import get_tab_text, get_text, upload_files

import gedt_lab as gl
from gedt_lab.widgets import State, Workbench
from gedt_lab.widgets.workbench import TABS


def evolve_workbench(data=None, model=None):
    workbench = Workbench(data, model)
    workbench["Evolution"].run("fast")
    workbench["Evolution"].wait()
    return workbench


@pytest.fixture(scope="module")
def model():
    data = gl.example()
    return gl.GEDTClassifier(random_state=0).fit(data.X, data.y)


@pytest.fixture(scope="module")
def quantitative_data():
    return gl.simulate_cohort(300, 10, main_effects=[0.8], quantitative=True, random_state=0)


def test_no_held_out_sample_has_a_duplicate_in_the_training_rows():
    state = State()
    state.use_data(gl.simulate_cohort(400, 300, duplicates=0.25, random_state=0))
    training, held_out = (set(map(tuple, r.X.values)) for r in (state.training, state.held_out))
    assert len(training) < len(state.training.y) and training.isdisjoint(held_out)
    assert len(state.held_out.y) == pytest.approx(100, abs=20)


def test_no_family_is_split_between_training_and_held_out_rows():
    data, state = gl.example(), State()
    data.X.attrs["families"] = {label: row // 4 for row, label in enumerate(data.X.index)}
    state.use_data(data)
    held_out_counts = state.split.held_out_mask.reshape(-1, 4).sum(axis=1)
    assert set(held_out_counts) == {0, 4}
    assert held_out_counts.sum() == pytest.approx(100, abs=8)


def test_findings_name_the_samples_that_they_are_from(model):
    assert "300 training samples of interaction" in get_tab_text(evolve_workbench(), "Findings")
    text = get_tab_text(Workbench(gl.example("noise"), model), "Findings")
    assert "from the model's own training data" in text and "in noise; overestimated if" in text


def test_sum_of_trees_is_scored_beside_the_single_tree():
    workbench = evolve_workbench(
        gl.simulate_cohort(800, 10, main_effects=[0.8] * 3, random_state=0)
    )
    tree, dashboard, (X, y) = workbench.model, workbench["Evolution"], workbench.state.held_out
    dashboard.fit_all_findings()
    dashboard.wait()
    texts = get_text(dashboard.sections["summary"]).split("The single tree")
    for fitted, text in zip((workbench.model, tree), texts, strict=True):
        assert f"AUC {roc_auc_score(y, fitted.predict_proba(X)[:, 1]):.3f}" in text


@pytest.mark.parametrize("estimator_class", [gl.GEDTClassifier, gl.GENNClassifier])
@pytest.mark.parametrize("search", ["guided", "classic"])
def test_lineage_of_the_evolution_run_opens_in_the_experiment_tab(estimator_class, search):
    estimator = estimator_class(search=search, population=40, generations=4, random_state=0)
    workbench = evolve_workbench(model=estimator)
    workbench["Evolution"].panel.dispatch_event("lineage")
    experiment, run = workbench["Experiment"], workbench.state.result.snapshot.finished_run
    assert workbench.tab == "Experiment" and "First appearance" in get_text(experiment.panel)
    traced = experiment.sections["Lineage"].selected.individual
    assert np.array_equal(traced.genome, run.best.genome)
    experiment.panel.dispatch_event("section", "Overview")
    assert workbench.state.traced_run is None and "Match a string" in get_text(experiment.panel)


@pytest.mark.parametrize("problem", ["classic", "guided"])
def test_experiment_evolves_regression_trees(quantitative_data, problem):
    experiment = gl.widgets.EvolutionExperiment(
        data=quantitative_data, problem=problem, population=30, generations=3
    )
    for section in ("Lineage", "Generation", "Overview"):
        experiment.section = section
        assert 'role="alert"' not in experiment.panel.html
    assert "The best so far" in get_text(experiment.panel)


def test_opened_classifier_rejects_a_quantitative_outcome(model, quantitative_data):
    workbench = Workbench(model)
    workbench.state.use_data(quantitative_data)
    assert "is quantitative" in get_tab_text(workbench, "Evolution")
    assert workbench.model is model


def test_opened_model_explains_samples_without_an_outcome(model):
    workbench, X = Workbench(model), gl.example().X.head(30)
    upload_files(workbench.data_bar.upload, {"new.csv": X.to_csv(index=False).encode()})
    workbench.data_bar.form.dispatch_event("retry", "outcome", "none: only predict")
    assert "Its true class is not known" in get_tab_text(workbench, "Explain")
    assert workbench["Explain"].explanation.prediction == model.predict(X)[0]
    assert "Training counts" in get_tab_text(workbench, "Tree")
    saved = pd.read_csv(BytesIO(workbench["Tree"].export("samples").content))
    assert saved["selected_from"].tolist() == ["all 30 samples of new.csv"] * 30
    assert workbench["Tree"].samples["prediction"].tolist() == model.predict(X).tolist()
    assert "outcome=False" in workbench["Evolution"].python
    for _ in ("with the model", "after Reset"):
        for tab in TABS:
            workbench.tab = tab
            assert "Error:" not in get_text(workbench.notice)
        assert "Error:" not in get_tab_text(workbench, "Evolution")
        workbench["Evolution"].reset()
    workbench.tab = "Tree"
    assert "with an outcome" in get_text(workbench.notice)


def test_file_form_closes_once_the_file_is_read(tmp_path):
    gl.example().X.to_csv(path := tmp_path / "study.csv", index=False)
    data_bar = Workbench().data_bar
    data_bar.menu.dispatch_event("source", "file")
    data_bar.form.dispatch_event("field", "path", str(path))
    data_bar.form.dispatch_event("read")
    assert data_bar.error and "Phenotypes" in get_text(data_bar.form)
    data_bar.form.dispatch_event("retry", "outcome", "none: only predict")
    assert data_bar.state.data.name == "study.csv" and "Phenotypes" not in get_text(data_bar.form)


def test_closing_the_editor_restores_the_choice_of_rows():
    workbench = evolve_workbench()
    for expected in ("Training", "Held-out"):
        workbench["Tree"].panel.dispatch_event("edit")
        assert workbench.state.rows == expected
