"""What was typed, opened and evolved stay separate, and each result keeps its own rows."""

import numpy as np
import pandas as pd
import pytest
from widget_helpers import get_tab_text, get_text, upload_files

import gedt_lab as gl
from gedt_lab.widgets import SampleExplainer, TreeInspector, Workbench


def evolve_model(workbench):
    workbench["Evolution"].run("fast")
    workbench["Evolution"].wait()
    return workbench.model


def get_summary(workbench):
    return get_text(workbench["Evolution"].sections["summary"])


@pytest.fixture(scope="module")
def fitted_model():
    data = gl.example()
    return gl.GEDTClassifier(random_state=0).fit(data.X, data.y)


def test_result_keeps_its_rows_when_the_held_out_fraction_changes():
    workbench = Workbench()
    model, dashboard = evolve_model(workbench), workbench["Evolution"]
    dashboard.step()
    dashboard.panel.dispatch_event("split", 0.5)
    assert workbench.model is model
    assert "On 100 held-out samples" in get_summary(workbench)
    assert "Held-out (100)" in get_tab_text(workbench, "Tree")
    assert "held_out=0.25" in dashboard.python
    assert sum(evolve_model(workbench).tree_.root.counts) == 200


def test_opened_model_survives_step_and_a_change_of_held_out_fraction(fitted_model):
    workbench = Workbench(gl.example(), fitted_model)
    workbench["Evolution"].step()
    workbench["Evolution"].panel.dispatch_event("split", 0.5)
    assert workbench.model is fitted_model
    assert "On 400 loaded samples" in get_summary(workbench)


def test_replaced_result_can_be_restored_or_applied_to_new_data():
    workbench = Workbench()
    model, data, panel = evolve_model(workbench), workbench.state.data, workbench["Evolution"].panel
    workbench.state.use_data(gl.example("noise"))
    assert (workbench.model, workbench.state.tree) == (None, None)
    panel.dispatch_event("restore", 0)
    assert (workbench.model, workbench.state.data) == (model, data)
    assert "Held-out (100)" in get_tab_text(workbench, "Tree")
    workbench.state.use_data(gl.example("noise"))
    panel.dispatch_event("apply", 0)
    assert workbench.model is model
    assert "no better than chance" in get_summary(workbench)


def test_code_for_an_uploaded_model_runs(fitted_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    workbench = Workbench()
    upload_files(workbench.data_bar.upload, {"m.json": gl.storage.dumps(fitted_model).encode()})
    code = workbench["Evolution"].python
    workbench.data_bar.upload._root.cleanup()
    exec(code, namespace := {})
    assert namespace["model"].tree_ == fitted_model.tree_
    assert len(namespace["predictions"]) == 400


def test_every_listed_interaction_opens_and_saves_with_its_own_evidence():
    workbench = Workbench()
    model, dashboard = evolve_model(workbench), workbench["Evolution"]
    for row in model.interactions_.head(6).itertuples():
        dashboard.panel.dispatch_event("interaction", row.Index)
        dashboard.open_in("Tree")
        assert set(workbench.state.tree.variables) == set(row.variables)
        assert gl.Tree.from_derivation(dashboard.picked.individual.derive()) == workbench.state.tree
        saved = gl.storage.loads(dashboard.panel.dispatch_event("save_pick").content)
        assert saved.tree_ == workbench.state.tree
        assert saved.evidence_ <= model.evidence_
    assert workbench.model.best_ is model.best_


def test_held_out_rows_without_a_case_get_no_score():
    data = gl.example()
    rows = [*np.flatnonzero(data.y == 0), *np.flatnonzero(data.y == 1)[:3]]
    workbench = Workbench(gl.Dataset(data.X.iloc[rows], data.y.iloc[rows]))
    evolve_model(workbench)
    assert "undefined: none is of the class “case”" in get_summary(workbench)


def test_grid_counts_the_trees_allele_in_a_cohort_that_counts_the_other():
    data = gl.example()
    X, reversed_X = data.X[["V3", "V11"]], 2 - data.X[["V3", "V11"]]
    X.attrs["alleles"] = dict.fromkeys(X, ("T", "C"))
    reversed_X.attrs["alleles"] = dict.fromkeys(X, ("C", "T"))
    tree = gl.Tree.parse("V3 0 - 1 (V11 0 + 1 - 2 +) 2 +").with_data(X, data.y)
    inspector = TreeInspector(tree, gl.Dataset(reversed_X, data.y))
    inspector.genotypes = (1, 2)
    assert "V3 = 1 (TC) and V11 = 2 (TT)" in get_text(inspector.panel)
    assert inspector.samples.index.equals(X.query("V3 == 1 and V11 == 2").index)


def test_explain_leaves_the_tree_selection_and_reopens_without_an_old_what_if():
    workbench = Workbench()
    evolve_model(workbench)
    inspector, explainer = workbench["Tree"], workbench["Explain"]
    inspector.panel.dispatch_event("node", 0)
    row = int(np.flatnonzero(workbench.state.split.held_out_mask)[3])
    for _ in range(2):
        inspector.panel.dispatch_event("sample", row)
        assert (explainer.sample, explainer.changes, workbench.state.node) == (row, {}, 0)
        assert f"sample {row + 1} " in get_text(explainer.panel)
        explainer.panel.dispatch_event("flip", 0)
    inspector.max_depth = 1
    workbench.state.use_data(gl.example("additive"))
    evolve_model(workbench)
    assert inspector.max_depth is None


def test_empty_group_shows_no_sample_and_any_id_can_be_typed():
    X = pd.DataFrame({"site": ["a", "b", "a", "b"]}, index=list("wxyz"))
    y = pd.Series([1, 0, 1, 0], X.index)
    tree = gl.Tree.parse("if site = a then + else -").with_data(X, y)
    explainer = SampleExplainer(tree, gl.Dataset(X.replace({"site": {"b": "Lyon"}}), y))
    explainer.panel.dispatch_event("group", "False negatives")
    assert explainer.sample is None
    assert "No sample of these rows" in get_text(explainer.panel)
    explainer.panel.dispatch_event("id", "x")
    assert "site is Lyon, which the model has never seen" in get_text(explainer.panel)


def test_grammar_tab_follows_eager_reading():
    workbench = Workbench()
    assert "no codon" in get_text(workbench["Grammar"].choices)
    workbench["Derivation"].tools["Reading"].dispatch_event("consumption", "eager")
    assert "no codon" not in get_text(workbench["Grammar"].choices)


def test_paging_a_crossover_tape_keeps_the_cut():
    stepper = gl.widgets.DerivationStepper()
    stepper.tool, tool = "Cross", stepper.tools["Cross"]
    tool.dispatch_event("genome", " ".join(map(str, range(200))))
    child = tool.crossover.child
    for tape in (1, 2):
        tool.dispatch_event("page", f"{tape}:120")
    assert tool.crossover.child == child
    assert 'data-first="125"' in tool.html
    assert 'data-codon="125"' in tool.html


def test_tree_edited_by_hand_can_be_restored_after_a_new_run():
    workbench = Workbench()
    evolve_model(workbench)
    inspector, state, workbench.tab = workbench["Tree"], workbench.state, "Tree"
    inspector.panel.dispatch_event("edit")
    inspector.panel.dispatch_event("node", state.tree.leaves[0])
    inspector.editor.panel.dispatch_event("flip")
    edited = state.tree
    assert (state.rows, edited != workbench.model.tree_) == ("Training", True)
    assert "data-codons" in workbench["Tree"].panel.html
    assert evolve_model(workbench).tree_ is state.tree
    workbench["Derivation"].header.dispatch_event("restore")
    workbench["Derivation"].open_tree()
    assert state.tree == edited
    assert inspector.export("html").content == edited.to_html()
