from pathlib import Path

import numpy as np
import pytest
from widget_helpers import get_text, upload_files

import gedt_lab as gl
from gedt_lab.widgets import Workbench
from gedt_lab.widgets.column_roles import get_roles

PLINK = Path(__file__).parents[1] / "datasets" / "plink"


@pytest.fixture
def workbench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data, rng = gl.example(), np.random.default_rng(0)
    table = data.X.assign(
        status=data.y,
        smoker=rng.choice(["yes", "no"], 400),
        age=rng.integers(20, 80, 400),
        tube=[f"T{n}" for n in range(400)],
        ID=[f"S{n}" for n in range(400)],
    )
    workbench = Workbench()
    upload_files(workbench.data_bar.upload, {"study.csv": table.to_csv(index=False).encode()})
    return workbench


def assign_role(workbench, name, role):
    workbench.data_bar.form.dispatch_event("role", name, role)
    assert workbench.data_bar.error is None
    assert get_roles(workbench.state.split.source).get(name, "predictor") == role


def test_every_role_can_be_assigned_and_is_reproduced_by_the_code(workbench):
    assert get_roles(workbench.state.split.source)["age"] == "covariate"
    roles = [("age", "predictor"), ("V1", "covariate"), ("V2", "left out"), ("tube", "ID")]
    for name, role in [*roles, ("smoker", "outcome"), ("status", "covariate")]:
        assign_role(workbench, name, role)
    data = workbench.state.data
    assert (data.y.name, data.X.index[0], "V2" in data.X) == ("smoker", "T0", False)
    assert workbench["Evolution"].build_estimator().covariates == ["V1", "status"]
    exec(workbench["Evolution"].python, namespace := {})
    assert namespace["data"].X.equals(data.X)
    assert namespace["model"].adjustment_.covariates == ("V1", "status")


def test_columns_of_an_example_can_be_left_out_and_brought_back():
    workbench = Workbench()
    assign_role(workbench, "V3", "left out")
    exec(workbench["Evolution"].python, namespace := {})
    assert "V3" not in namespace["data"].X
    assign_role(workbench, "V3", "predictor")
    assert workbench.state.data.X.equals(gl.example().X)


@pytest.mark.parametrize("files", [{"empty.csv": b""}, {"a.bed": b"l\x1b\x01"}, {"a.json": b"{"}])
def test_invalid_upload_keeps_the_loaded_form_and_names_no_temporary_path(workbench, files):
    upload_files(workbench.data_bar.upload, files)
    form = workbench.data_bar.form
    assert workbench.data_bar.error is not None
    assert "gedt-lab-" not in form.html
    form.dispatch_event("argument", "case", "0")
    assert workbench.state.data.y.tolist() == (1 - gl.example().y).tolist()
    assert 'role="alert"' not in form.html


def test_plink_summary_uses_the_files_own_labels_and_no_python_syntax():
    workbench = Workbench(PLINK / "cohort.bed")
    workbench.data_bar.summary.dispatch_event("details")
    text = get_text(workbench.data_bar.form)
    assert "cases (2)" in text
    assert "=" not in text


def test_search_button_closes_the_details_and_evolves_a_model(tmp_path):
    data, workbench = gl.example(), gl.widgets.Workbench()
    data.X.assign(status=data.y).to_csv(tmp_path / "study.csv", index=False)
    workbench.data_bar.read_files(tmp_path / "study.csv")
    assert "data-search" in workbench.data_bar.summary.html
    workbench.data_bar.summary.dispatch_event("search")
    workbench["Evolution"].wait()
    assert (workbench.tab, workbench.data_bar.form.html) == ("Evolution", "")
    assert set(workbench.model.variables_) == set(data.causal)
