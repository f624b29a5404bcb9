import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from widget_helpers import get_tab_text, get_text, upload_files

import gedt_lab as gl
from gedt_lab.widgets import Workbench
from gedt_lab.widgets.workbench import TABS

PLINK = Path(__file__).parents[1] / "datasets" / "plink"


def evolve_model(workbench):
    workbench["Evolution"].run("fast")
    workbench["Evolution"].wait()
    return workbench.model


def format_table(**outcomes):
    X = gl.example().X.rename(columns=lambda name: name.replace("V", "rs"))
    return X.assign(**outcomes).to_csv(index=False).encode()


@pytest.fixture(scope="module")
def study():
    data = gl.example()
    return data, gl.GEDTClassifier(random_state=0).fit(data.X, data.y)


def test_tabs_are_built_on_first_use():
    workbench = Workbench()
    assert list(workbench._views) == ["Grammar"]
    for tab in TABS:
        workbench.tab_bar.dispatch_event("tab", tab)
        assert [
            name for name, view in workbench._views.items() if view.layout.display != "none"
        ] == [tab]
    workbench["Evolution"].wait()
    assert all(view.state is workbench.state for view in workbench._views.values())
    assert "Held-out (100)" in get_tab_text(workbench, "Tree")
    assert workbench["Explain"].explanation.tree is workbench.model.tree_


def test_edited_grammar_is_evolved_and_the_result_replays():
    workbench = Workbench()
    workbench["Grammar"].preset = "dominant-recessive"
    assert "if" in evolve_model(workbench).tree_.text
    for _ in range(2):  # the same link works twice
        workbench.tab = "Evolution"
        workbench["Evolution"].open_in("Derivation")
        assert workbench.tab == "Derivation"
    assert gl.Tree.from_derivation(workbench["Derivation"].derivation) == workbench.state.tree


def test_tree_tab_flags_a_tree_without_evidence():
    workbench = Workbench(gl.example("noise"), tab="Tree")
    workbench["Evolution"].wait()
    assert "No evidence for any variable" in get_text(workbench.notice)
    workbench["Evolution"].pick(size=2)
    workbench["Evolution"].open_in("Tree")
    assert "No evidence for this tree" in get_text(workbench.notice)
    workbench.data_bar.menu.dispatch_event("source", "interaction")
    workbench["Evolution"].wait()
    assert workbench.state.tree.variables
    assert not get_text(workbench.notice)


def test_opened_model_has_no_held_out_rows(study):
    data, model = study
    workbench = Workbench(data, model)
    assert (workbench.tab, workbench.state.tree, workbench.model) == ("Tree", model.tree_, model)
    assert len(workbench.state.result.split.held_out.y) == 0
    assert "Held-out" not in get_tab_text(workbench, "Tree")
    assert "held-out samples:" not in get_text(workbench["Evolution"].sections["summary"])
    assert sum(evolve_model(workbench).tree_.root.counts) == 300
    assert "Held-out (100)" in get_tab_text(workbench, "Tree")


def test_saved_model_opens_without_data_and_scores_a_later_file(study, tmp_path):
    data, model = study
    gl.save(model, tmp_path / "model.json")
    data.X.assign(status=data.y).to_csv(tmp_path / "study.csv", index=False)
    workbench = Workbench(tmp_path / "model.json")
    assert workbench.state.data is None
    for workbench.tab in TABS:
        assert workbench.state.tree == model.tree_
    workbench.data_bar.read_files(tmp_path / "study.csv")
    assert workbench.state.tree == model.tree_
    assert "400 samples · 20 variables · none held out" in get_text(workbench.data_bar.summary)
    assert "Confusion matrix" in get_tab_text(workbench, "Tree")


def test_uploaded_model_replaces_an_example_but_not_user_data(study):
    saved = {"model.json": gl.storage.dumps(study[1]).encode()}
    workbench = Workbench(gl.example("cohort"))
    for workbench.tab in ("Grammar", "Derivation", "Evolution"):
        assert workbench.state.data is not None
    upload_files(workbench.data_bar.upload, saved)
    assert (workbench.data_bar.error, workbench.state.data, workbench.tab) == (None, None, "Tree")
    upload_files(workbench.data_bar.upload, {"mine.csv": format_table(status=study[0].y)})
    own_data = workbench.state.data
    assert len(workbench.state.held_out.y) == 100
    upload_files(workbench.data_bar.upload, saved)
    assert "lack the columns" in get_text(workbench.data_bar.form)
    assert workbench.state.data is own_data


def test_outcome_and_case_selection_appear_in_generated_code(tmp_path, monkeypatch):
    y = gl.example().y
    files = {
        'a&"b.csv': format_table(
            status=y + 1, phenotype=y.sample(frac=1, random_state=0).to_numpy()
        )
    }
    workbench = Workbench()
    upload_files(workbench.data_bar.upload, files)
    assert "several columns that could be the outcome" in get_text(workbench.data_bar.form)
    assert workbench.state.data.name == "interaction"
    workbench.data_bar.form.dispatch_event("retry", "outcome", "status")
    assert workbench.state.data.y.tolist() == y.tolist()
    workbench.data_bar.form.dispatch_event("argument", "case", "1")
    assert workbench.state.data.y.tolist() == (1 - y).tolist()
    assert re.search(
        r'<option value="1" selected="">1</option><option value="2">', workbench.data_bar.form.html
    )
    workbench.data_bar.form.dispatch_event("argument", "exclude", "rs1, rs2")
    assert workbench.state.data.X.shape == (400, 18)
    model = evolve_model(workbench)
    monkeypatch.chdir(tmp_path)
    code = workbench["Evolution"].python
    assert "gedt-lab-" not in code
    exec(code, names := {})
    assert np.array_equal(names["model"].genome_, model.genome_)


def test_read_argument_resolves_an_ambiguous_file():
    workbench = Workbench()
    upload_files(
        workbench.data_bar.upload,
        {"odd.csv": format_table(status=gl.example().y.mask(np.arange(400) < 30, -1))},
    )
    assert "Missing codes: -1" in get_text(workbench.data_bar.form)
    workbench.data_bar.form.dispatch_event("retry", "missing", "-1")
    assert len(workbench.state.data.y) == 370
    workbench.data_bar.form.dispatch_event("argument", "missing", "none")
    assert workbench.state.data.y.nunique() == 3


def test_plink_files_upload_together():
    workbench = Workbench()
    names = ("cohort.bed", "cohort.bim", "cohort.fam")
    upload_files(workbench.data_bar.upload, {name: (PLINK / name).read_bytes() for name in names})
    pd.testing.assert_frame_equal(workbench.state.data.X, gl.read(PLINK / "cohort.bed").X)


@pytest.mark.parametrize(
    "files",
    [
        {"empty.csv": b""},
        {"model.json": b'{"format": "other"}'},
        {"picture.png": b"\x89PNG\r\n\x1a\n" + bytes(range(256))},
        {"cohort.bed": b"l\x1b\x01"},
    ],
)
def test_invalid_upload_is_reported_and_changes_nothing(files):
    workbench = Workbench()
    model, data = evolve_model(workbench), workbench.state.data
    upload_files(workbench.data_bar.upload, files)
    assert isinstance(workbench.data_bar.error, gl.DataError)
    assert str(workbench.data_bar.error)[-30:] in get_text(workbench.data_bar.form)
    assert (workbench.model, workbench.state.data, workbench.state.tree) == (
        model,
        data,
        model.tree_,
    )


def test_simulation_and_paths_from_the_data_bar(tmp_path):
    workbench = Workbench()
    form = workbench.data_bar.form
    workbench.data_bar.menu.dispatch_event("source", "simulate")
    form.dispatch_event("field", "snps", "1")
    form.dispatch_event("simulate")
    assert "snps takes a whole number from 2 up" in get_text(form)
    form.dispatch_event("field", "snps", "12"), form.dispatch_event("field", "model", "zz-2")
    form.dispatch_event("simulate")
    assert workbench.state.data.X.equals(gl.simulate("zz-2", snps=12, random_state=0).X)
    form.dispatch_event("field", "path", tmp_path / "absent.csv"), form.dispatch_event("read")
    assert "There is no file" in get_text(form)
    form.dispatch_event("field", "path", f'"{PLINK / "cohort.bed"}" '), form.dispatch_event("read")
    assert workbench.state.data.name == "cohort.bed"
    assert Workbench(PLINK / "cohort.bed").state.data.X.equals(workbench.state.data.X)


def test_tabs_and_controls_can_be_hidden():
    classic = gl.GEDTClassifier("dominant-recessive", search="classic", population=80)
    workbench = Workbench(model=classic, hide=["data", "settings", "Grammar"])
    assert (workbench.tab, workbench.data_bar.layout.display) == ("Evolution", "none")
    assert "Grammar" not in get_text(workbench.tab_bar)
    assert "Seed" not in get_text(workbench["Evolution"].sections["controls"])
    estimator = workbench["Evolution"].build_estimator()
    assert (estimator.population, estimator.grammar) == (80, gl.Grammar.load("dominant-recessive"))
    workbench.hide = {"Evolution"}
    assert (workbench.tab, workbench.data_bar.layout.display) == ("Grammar", None)
    with pytest.raises(ValueError, match="Did you mean Explain"):
        workbench.hide = {"explian"}


def test_dataset_of_arrays_works_in_every_tab(study):
    data = study[0]
    workbench = Workbench(gl.Dataset(data.X.to_numpy(), data.y.to_numpy()))
    for workbench.tab in TABS:
        workbench["Evolution"].wait()
    assert set(workbench.state.tree.variables) == set(data.causal)
    assert "Held-out (100)" in get_tab_text(workbench, "Tree")


def test_invalid_arguments_are_reported(study):
    with pytest.raises(gl.DataError, match=r"gl\.Dataset\(X, y\)"):
        Workbench(study[0].X)
    with pytest.raises(gl.DataError, match="lack the columns"):
        Workbench(gl.example("cohort"), study[1])
    with pytest.raises(gl.DataError, match="holds no evolved model"):
        Workbench(model=3)
