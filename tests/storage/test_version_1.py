"""Files that gedt_lab 0.1.0 wrote in format version 1 load whole and predict as they did.

`version-1/expected.json` holds that release's results. Do not regenerate these files.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gedt_lab as gl

DIRECTORY = Path(__file__).parent / "version-1"
EXPECTED = json.loads((DIRECTORY / "expected.json").read_text())
MODEL_NAMES = [name for name in EXPECTED if name.startswith(("tree", "genn", "gpnn"))]
ROW_COUNT = 60  # rows with a recorded prediction


def read_input(name):
    if name == "letters":  # at rs1 and rs2, the minor allele is second in alphabetical order
        return gl.read(DIRECTORY / "letters.csv").X
    table = pd.read_csv(DIRECTORY / "mixed.csv", index_col="id")
    return table.iloc[:, :4].to_numpy() if name == "array" else table.iloc[:, :5]


def load_fixture(name):
    return gl.load(DIRECTORY / f"{name}.json")


def read_content(name):
    return json.loads((DIRECTORY / f"{name}.json").read_text())["content"]


def assert_model_matches(model, expected):
    X = read_input(expected["input"])
    assert type(model).__name__ == expected["estimator"]
    assert model.grammar_.derive(model.genome_).text == expected["text"]
    assert model.variables_ == expected["variables"]
    assert model.evidence_ == pytest.approx(expected["evidence"])
    assert model.feature_importances_.tolist() == pytest.approx(expected["importances"])
    front = {str(size): candidate.evidence for size, candidate in model.front_.items()}
    assert front == pytest.approx(expected["front"])
    assert model.predict(X)[:ROW_COUNT].tolist() == pytest.approx(expected["predictions"], abs=1e-5)
    if "probabilities" in expected:
        probabilities = model.predict_proba(X)[:ROW_COUNT]
        np.testing.assert_allclose(probabilities, expected["probabilities"], atol=1e-5)


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_model_loads_and_survives_another_save(name, tmp_path):
    model = load_fixture(name)
    assert_model_matches(model, EXPECTED[name])
    assert len(model.history_) == len(read_content(name)["history"]["generation"])
    assert all(variable in model._repr_html_() for variable in model.variables_)
    gl.save(model, tmp_path / "model.json")
    assert_model_matches(gl.load(tmp_path / "model.json"), EXPECTED[name])


def test_settings_are_restored():
    assert load_fixture("tree-mixed").case == "fast"
    assert load_fixture("tree-three-classes").genome == "mcge"
    assert "<data-snp> >= 1" in load_fixture("tree-custom-grammar").grammar.text
    network = load_fixture("genn-schedule")
    assert network.schedule == {3: {"crossover": "subtree"}}
    assert (network.case, network.initial_depth) == ("fast", (6, 9))


def test_interactions_are_restored():
    saved = read_content("tree-letters")["found"]["interactions"]
    table = load_fixture("tree-letters").interactions_
    assert table["verdict"].tolist() == saved["verdict"]
    assert table["evidence"].tolist() == saved["evidence"]


@pytest.mark.parametrize("name", ["tree-letters", "genn-letters"])
def test_saved_alleles_apply_to_a_file_with_other_frequencies(name, tmp_path):
    table = pd.read_csv(DIRECTORY / "letters.csv").head(ROW_COUNT)
    minor_homozygotes = table.assign(id=table["id"] + "b", rs1="GG", rs2="TT")
    pd.concat([table, minor_homozygotes]).to_csv(tmp_path / "new.csv", index=False)
    predictions = load_fixture(name).predict(gl.read(tmp_path / "new.csv").X)
    assert predictions[:ROW_COUNT].tolist() == EXPECTED[name]["predictions"]


@pytest.mark.parametrize("name", ["cross-validation-classifier", "cross-validation-regressor"])
def test_cross_validation_loads(name):
    result, expected = load_fixture(name), EXPECTED[name]
    assert_model_matches(result.model, expected)
    assert result.test_score == pytest.approx(expected["test_score"])
    assert result.train_score == pytest.approx(expected["train_score"])
    assert result.consistency.to_dict() == expected["consistency"]
    assert [model.variables_ for model in result.models] == expected["fold_variables"]
    assert sorted(result.predictions.index) == sorted(read_input(expected["input"]).index)
    assert expected["variables"][0] in result._repr_html_()


def test_permutation_test_loads():
    result, expected = load_fixture("permutation-test"), EXPECTED["permutation-test"]
    assert (result.p_value, result.observed) == (expected["p_value"], expected["observed"])
    assert result.null.tolist() == expected["null"]
    assert list(result.variables) == expected["variables"]


def test_power_study_loads():
    study, expected = load_fixture("power-study"), EXPECTED["power-study"]
    assert len(study.table) == expected["trial_count"]
    assert study.summary["power"].dropna().tolist() == expected["power"]
    assert study.summary["false_positive"].tolist() == expected["false_positive"]
