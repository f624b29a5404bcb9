import threading
from functools import partial

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from widget_helpers import get_text

import gedt_lab as gl
from gedt_lab.evolution import Run
from gedt_lab.widgets import EvolutionDashboard, search_controller

SMALL_SETTINGS = {"search": "classic", "population": 60, "generations": 6, "random_state": 3}


def get_section_text(dashboard, name):
    return get_text(dashboard.sections[name])


def dispatch_and_wait(dashboard, *event):
    dashboard.panel.dispatch_event(*event)
    dashboard.wait()


def run_to_completion(data=None, **settings):
    dashboard = EvolutionDashboard(data)
    dashboard.speed, dashboard.settings = "fast", dashboard.settings | settings
    dispatch_and_wait(dashboard, "run")
    assert dashboard.status == "finished", get_section_text(dashboard, "summary")
    return dashboard


def is_reproduced_by_code(dashboard):
    exec(dashboard.python, namespace := {"workbench": dashboard})
    model = namespace["model"]
    return np.array_equal(model.genome_, dashboard.model.genome_) and model.history_.equals(
        dashboard.model.history_
    )


@pytest.fixture
def step_barrier(monkeypatch):
    """Block a run inside its next generation until the second event is set."""
    entered, released, step = threading.Event(), threading.Event(), Run.step

    def step_after_release(run):
        entered.set()
        assert released.wait(60)
        return step(run)

    monkeypatch.setattr(Run, "step", step_after_release)
    return entered, released


def test_run_fits_training_rows_and_scores_held_out_rows():
    dashboard = run_to_completion()
    state, model = dashboard.state, dashboard.model
    assert set(model.variables_) == {"V3", "V11"}
    assert sum(model.tree_.root.counts) == len(state.training.y) == 300
    assert state.tree is model.tree_
    assert gl.Tree.from_derivation(state.inspected.individual.derive()) == model.tree_
    score = balanced_accuracy_score(state.held_out.y, model.predict(state.held_out.X))
    assert f"100 held-out samples: balanced accuracy {score:.1%}" in get_section_text(
        dashboard, "summary"
    )
    assert "★ V3" in get_section_text(dashboard, "population")
    assert all(
        word in get_section_text(dashboard, "curves") for word in ("chance", "Invalid", "Diversity")
    )


def test_stepped_and_resumed_run_equals_one_fit():
    dashboard = EvolutionDashboard()
    dashboard.settings, dashboard.speed = SMALL_SETTINGS, "fast"
    for count in (1, 2):
        dispatch_and_wait(dashboard, "step")
        assert (dashboard.status, len(dashboard.model.history_)) == ("paused", count)
    assert "held-out samples" not in get_section_text(dashboard, "summary")
    assert dashboard.state.tree is None
    assert is_reproduced_by_code(dashboard)
    dispatch_and_wait(dashboard, "run")
    direct = gl.GEDTClassifier(**SMALL_SETTINGS).fit(*dashboard.state.training)
    assert dashboard.model.history_.equals(direct.history_)
    dispatch_and_wait(dashboard, "reset")
    assert (dashboard.status, dashboard.model) == ("ready", None)


def test_pause_returns_during_a_generation(step_barrier):
    entered, released = step_barrier
    dashboard = EvolutionDashboard()
    dashboard.run()
    assert entered.wait(60)
    assert "Preparing the first generation" in get_section_text(dashboard, "summary")
    dashboard.pause()
    assert dashboard.status == "paused"
    assert "Resume" in get_section_text(dashboard, "controls")
    released.set()
    dashboard.wait()
    assert len(dashboard.model.history_) == 1


def test_new_data_discard_a_run_in_progress(step_barrier):
    entered, released = step_barrier
    dashboard = EvolutionDashboard()
    dashboard.settings = {"generations": 1}
    dashboard.run()
    background_run = dashboard._run
    assert entered.wait(60)
    dashboard.state.use_data(gl.example("noise"))
    released.set()
    background_run.thread.join()
    assert (dashboard.status, dashboard.model, dashboard.state.tree) == ("ready", None, None)


def test_errors_are_displayed_and_recoverable(monkeypatch):
    dashboard = EvolutionDashboard()
    dashboard.speed = "fast"
    dashboard.panel.dispatch_event("set", "mutation_rate", "7")
    dispatch_and_wait(dashboard, "run")
    assert dashboard.status == "failed"
    assert "mutation_rate must be a number from 0 to 1" in get_section_text(dashboard, "summary")
    dashboard.cross_validate()
    dashboard.wait()
    assert "mutation_rate must be" in get_section_text(dashboard, "validation")
    dashboard.panel.dispatch_event("set", "mutation_rate", "")
    with monkeypatch.context() as patch:
        patch.setattr(Run, "step", lambda run: 1 / 0)
        dispatch_and_wait(dashboard, "run")
    assert "ZeroDivisionError" in get_section_text(dashboard, "summary")
    dispatch_and_wait(dashboard, "run")
    assert dashboard.status == "finished"


def test_changed_settings_keep_the_result_until_the_next_run():
    dashboard = run_to_completion(**SMALL_SETTINGS)
    model = dashboard.model
    dashboard.panel.dispatch_event("set", "generations", "3")
    assert dashboard.model is model
    assert "starts afresh" in get_section_text(dashboard, "summary")
    assert is_reproduced_by_code(dashboard)
    dispatch_and_wait(dashboard, "run")
    assert len(dashboard.model.history_) == 3


@pytest.mark.parametrize("comment", ["# mine\n", '# a \\n, """ and \' é"'])
def test_generated_code_reproduces_an_unseeded_run_with_an_edited_grammar(comment):
    data = gl.example("cohort")
    dashboard = EvolutionDashboard(data)
    dashboard.state.grammar = gl.Grammar(gl.Grammar.load("dominant-recessive").text + comment)
    dashboard.settings, dashboard.speed = {}, "fast"
    dashboard.panel.dispatch_event("split", 0.5)
    dispatch_and_wait(dashboard, "run")
    assert dashboard.model.grammar_.text.endswith(comment)
    assert sum(dashboard.model.tree_.root.counts) == 300
    assert is_reproduced_by_code(dashboard)


def test_any_individual_can_be_picked_and_opened():
    dashboard = run_to_completion(**SMALL_SETTINGS)
    state = dashboard.state
    run = gl.GEDTClassifier(**SMALL_SETTINGS).start(*state.training).finish()
    dispatch_and_wait(dashboard, "generation", 0)
    dispatch_and_wait(dashboard, "open", "Derivation")
    assert state.individual.derive().text == run.log.best[0].text
    assert dashboard.generation == 0
    dashboard.panel.dispatch_event("front", 1)
    dispatch_and_wait(dashboard, "open", "Tree")
    assert state.tree is dashboard.model.front_[1].tree
    assert dashboard.generation is None
    fitness = np.sort(run.latest.population.scores.fitness)[::-1]
    dashboard.panel.dispatch_event("member", 20)
    picked = dashboard.picked.tree.predict(state.training.X)
    assert balanced_accuracy_score(state.training.y, picked) == pytest.approx(fitness[19])
    dashboard.pick(rank=10**6)
    assert fitness[-1] == -np.inf
    assert "This individual is invalid" in get_section_text(dashboard, "picked")
    dispatch_and_wait(dashboard, "open", "Derivation")
    assert state.individual == dashboard.picked.individual
    opened = {type(view).__name__ for view in dashboard.children[1:]}
    assert opened == {"DerivationStepper", "TreeInspector"}


def test_saved_model_and_cross_validation_reopen():
    dashboard = EvolutionDashboard()
    dashboard.cross_validate()
    dashboard.wait()
    dashboard.run("fast")
    dashboard.wait()
    assert len(dashboard.validation.folds) == 10
    assert dashboard.validation.consistency["V3"] == 10
    assert (
        gl.storage.loads(dashboard.panel.dispatch_event("save_model").content).tree_
        == dashboard.model.tree_
    )
    reopened = EvolutionDashboard(
        model=gl.storage.loads(dashboard.panel.dispatch_event("save_folds").content)
    )
    assert reopened.validation.folds.equals(dashboard.validation.folds)
    assert "saved with the model" in get_section_text(reopened, "validation")
    assert "strong evidence" in get_section_text(reopened, "summary")


@pytest.mark.parametrize("kind", ["genn", "gpnn"])
def test_network_shows_confusion_matrix_roc_curve_and_grid(kind):
    dashboard = EvolutionDashboard()
    dashboard.state.grammar = gl.Grammar.load("thesis")  # a network ignores a tree grammar
    dashboard.panel.dispatch_event("set", "kind", kind)
    dashboard.settings |= {"generations": 5, "population": 30}
    dashboard.run("fast")
    dashboard.wait()
    assert dashboard.status == "finished", get_section_text(dashboard, "summary")
    assert type(dashboard.model).__name__ == f"{kind.upper()}Classifier"
    for part in ("100 held-out samples", "Confusion matrix", "ROC"):
        assert part in get_section_text(dashboard, "outcome")
    has_grid = "Genotypes" in get_section_text(dashboard, "outcome")
    assert has_grid == (len(dashboard.model.variables_) > 1)
    assert is_reproduced_by_code(dashboard)
    dispatch_and_wait(dashboard, "open", "Derivation")
    assert dashboard.state.individual.derive().text == dashboard.model.network_.text


def test_quantitative_outcome_selects_a_regressor():
    data = gl.example()
    y = (data.X["V3"] == 1) + np.random.default_rng(0).normal(0, 0.3, 400)
    dashboard = run_to_completion(gl.Dataset(data.X, y))
    assert isinstance(dashboard.model, gl.GEDTRegressor)
    score = dashboard.model.score(*dashboard.state.held_out)
    assert f"100 held-out samples: R² is {score:.3f}" in get_section_text(dashboard, "summary")
    assert "GPNN" not in get_section_text(dashboard, "controls")
    dashboard.state.use_data(data)
    assert dashboard.kind == "tree"


def test_chance_level_held_out_score_is_flagged():
    assert "no better than chance" in get_section_text(
        run_to_completion(gl.example("noise"), **SMALL_SETTINGS), "summary"
    )
    assert "no better than chance" not in get_section_text(run_to_completion(), "summary")


def test_each_model_kind_keeps_its_settings():
    dashboard = gl.widgets.EvolutionDashboard()
    dashboard.settings = tree_settings = {"search": "classic", "population": 50, "random_state": 3}
    observed = []
    for kind in ("gpnn", "genn", "tree"):
        dashboard.panel.dispatch_event("set", "kind", kind)
        observed.append(dashboard.settings)
    assert observed == [
        {"random_state": 3},
        {"search": "classic", "random_state": 3},
        tree_settings,
    ]
    dashboard.panel.dispatch_event("set", "random_state", "")
    dashboard.panel.dispatch_event("set", "kind", "genn")
    assert dashboard.settings == {"search": "classic"}


def test_error_clears_when_its_cause_is_removed():
    dashboard = gl.widgets.EvolutionDashboard()
    dashboard.state.grammar = gl.Grammar.load("arithmetic")
    dashboard.run()
    dashboard.wait()
    assert "does not derive decision trees" in get_section_text(dashboard, "summary")
    assert "line 3" in get_section_text(dashboard, "summary")
    dashboard.state.grammar = None
    assert "line 3" not in get_section_text(dashboard, "summary")


def test_compare_button_runs_the_comparison_and_adds_it_to_the_code(monkeypatch):
    models = [gl.GEDTClassifier(**SMALL_SETTINGS), LogisticRegression()]
    compare_two_models = partial(gl.compare_models, models=models)
    monkeypatch.setattr(search_controller, "compare_models", compare_two_models)
    dashboard = EvolutionDashboard()
    dispatch_and_wait(dashboard, "compare")
    expected = compare_two_models(dashboard.state.data.X, dashboard.state.data.y, random_state=0)
    scores = [
        [v.test_score for v in c.validations.values()] for c in (dashboard.comparison, expected)
    ]
    assert scores[0] == scores[1]
    assert "on all samples of interaction" in get_section_text(dashboard, "comparison")
    assert "gl.compare_models(data.X, data.y, cv=10, random_state=0)" in dashboard.python
    dashboard.state.use_data(gl.example("noise"))
    assert dashboard.comparison is None
