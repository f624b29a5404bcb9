import json
import os
import pickle
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

import gedt_lab as gl
from gedt_lab.storage import dumps, envelope, loads

FIXTURE = Path(__file__).with_name("analysis-version-1.json")
COHORT = gl.example("cohort")


@pytest.fixture(scope="module")
def model():
    return gl.GEDTClassifier(random_state=0).fit(COHORT.X, COHORT.y)


def assert_same_model(loaded, model, X):
    assert loaded.get_params() == model.get_params()
    assert (loaded.seed_, loaded.grammar_) == (model.seed_, model.grammar_)
    assert (loaded.variables_, loaded.coverage_) == (model.variables_, model.coverage_)
    assert np.array_equal(loaded.genome_, model.genome_)
    assert loaded.predict(X).tolist() == model.predict(X).tolist()
    assert {n for n in vars(model) if n[0] != "_"} <= vars(loaded).keys()
    pd.testing.assert_frame_equal(loaded.history_, model.history_)
    assert loaded._repr_html_() == model._repr_html_()
    assert dumps(loaded) == dumps(model)


def test_model_round_trips(model, tmp_path):
    gl.save(model, tmp_path / "model.json")
    loaded = gl.load(tmp_path / "model.json")
    assert_same_model(loaded, model, COHORT.X)
    assert np.array_equal(loaded.predict_proba(COHORT.X), model.predict_proba(COHORT.X))
    assert loaded.tree_.columns == model.tree_.columns
    assert any(column.alleles for column in loaded.tree_.columns.values())
    for k, candidate in model.front_.items():
        assert (loaded.front_[k].tree, loaded.front_[k].evidence) == (
            candidate.tree,
            candidate.evidence,
        )
    pd.testing.assert_frame_equal(loaded.interactions_, model.interactions_)
    assert pickle.loads(pickle.dumps(loaded)).tree_ == model.tree_
    assert np.array_equal(clone(loaded).fit(COHORT.X, COHORT.y).genome_, model.genome_)


@pytest.mark.parametrize(
    ("settings", "labels"),
    [
        (
            {"search": "classic", "population": 40, "generations": 3, "genome": "mcge"},
            [False, True],
        ),
        ({"grammar": gl.Grammar.load("thesis", ["V1", "V2", "V4"]), "case": 1.0}, [1.0, 2.0]),
        ({"consumption": "eager", "fitness": "accuracy"}, ["=1+1", 'if "+" <é>', "病"]),
    ],
)
def test_settings_and_labels_round_trip(settings, labels):
    X = gl.simulate("null", 45, 45, 4, random_state=0).X.to_numpy()
    y = np.array(labels)[X[:, 1] % len(labels)]
    model = gl.GEDTClassifier(**settings).fit(X, y)
    assert_same_model(loads(dumps(model)), model, X)


@pytest.mark.parametrize("kind", ["GENNClassifier", "GENNRegressor", "GPNNClassifier"])
def test_networks_round_trip(kind):
    y = COHORT.X["age"].fillna(50) * 1.5 if "Regressor" in kind else COHORT.y
    model = getattr(gl, kind)(population=30, generations=4, schedule={2: {"derivation_depth": 30}})
    model.fit(COHORT.X.drop(columns="age"), y)
    loaded = loads(dumps(model))
    assert_same_model(loaded, model, COHORT.X)
    assert loaded.network_.columns == model.network_.columns


def test_special_characters_in_names_round_trip():
    data = gl.simulate("xor-3", 50, 50, 6, random_state=0)
    X = data.X.set_axis(['"q"', "<a>&|", "back\\slash", "=if +", "$float", "遺伝子"], axis=1)
    model = gl.GEDTClassifier(random_state=0).fit(X, data.y)
    assert_same_model(loads(dumps(model).encode()), model, X)


def test_grammar_path_and_generator_are_saved_portably(tmp_path):
    grammar = tmp_path / "own.bnf"
    grammar.write_text(gl.Grammar.load("mixed").text)
    model = gl.GEDTClassifier(grammar, random_state=np.random.default_rng(0))
    loaded = loads(dumps(model.fit(COHORT.X, COHORT.y)))
    grammar.unlink()
    assert np.array_equal(loaded.fit(COHORT.X, COHORT.y).genome_, model.genome_)


def test_analyses_round_trip(model):
    validation = gl.cross_validate(model, COHORT.X, COHORT.y, cv=2)
    permutation = gl.permutation_test(model, COHORT.X, COHORT.y, 2)
    study = gl.power_study([], ["xor-2", "null"], 2, baselines=["mdr"], frequency=np.array([0.5]))
    for result, tables in (
        (validation, "folds predictions"),
        (permutation, "table"),
        (study, "table"),
    ):
        text = dumps(result)
        json.loads(text, parse_constant=pytest.fail)  # strict JSON has no NaN
        loaded = loads(text)
        assert loaded._repr_html_() == result._repr_html_()
        for name in tables.split():
            pd.testing.assert_frame_equal(getattr(loaded, name), getattr(result, name))
    loaded = loads(dumps(validation))
    assert_same_model(loaded.model, validation.model, COHORT.X)
    assert loaded.models[1]._repr_html_() == validation.models[1]._repr_html_()
    assert dumps(loaded) == dumps(validation)


def test_version_1_analysis_loads():
    """Do not regenerate this fixture: it represents users' existing files."""
    result = gl.load(FIXTURE)
    assert set(result.model.variables_) == {"age", "snp04", "snp09"}
    assert (len(result.models), result.confusion.total) == (2, 600)
    samples = pd.DataFrame({"age": [70, 40, 40], "snp04": ["AA", "AA", "GA"], "snp09": "TC"})
    assert result.model.predict(samples).tolist() == ["case", "control", "case"]
    assert "snp04" in result.model._repr_html_()


def test_version_1_network_loads():
    model, data = gl.load(FIXTURE.with_name("network-version-1.json")), gl.example("interaction")
    assert set(model.variables_) == set(data.causal)
    assert model.score(data.X, data.y) == pytest.approx(model.best_.score)


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "newer.*Upgrade"),
        (lambda text: text.replace('"GEDTClassifier"', '"eval"'), "no estimator named eval"),
        (
            lambda text: text.replace('"tree": "-"', '"tree": "+"'),
            "a genome does not map to its tree",
        ),
        (
            lambda text: text.replace('"column_count": 14', f'"column_count": {10**15}'),
            "column_count",
        ),
        (lambda text: '{"cells": []}', "not saved by gedt_lab"),
        (lambda text: "", "not saved by gedt_lab"),
        (lambda text: "[" * 100_000, "not saved by gedt_lab"),
        (lambda text: pickle.dumps([1]), "not saved by gedt_lab"),
    ],
)
def test_invalid_file_raises_data_error(corrupt, message):
    with pytest.raises(gl.DataError, match=message):
        loads(corrupt(FIXTURE.read_text(encoding="utf-8")))


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("threshold", {"$float": "nan"}),
        ("threshold", float("nan")),
        ("span", {"$float": "inf"}),
        ("by_genotype", [0, 1]),
        ("by_genotype", []),
        ("mean", {"$float": "nan"}),
    ],
)
def test_edited_network_is_refused(key, value):
    document = json.loads(FIXTURE.with_name("network-version-1.json").read_text())
    network = document["content"]["found"]["front"][-1]["network"]
    (network if key in network else network["inputs"][0])[key] = value
    with pytest.raises(gl.DataError, match=key):
        loads(json.dumps(document))


def test_an_absent_or_huge_file_is_refused(tmp_path, monkeypatch):
    with pytest.raises(gl.DataError, match=r"Cannot read .*absent"):
        gl.load(tmp_path / "absent.json")
    monkeypatch.setattr(envelope, "MAX_BYTES", 1000)
    with pytest.raises(gl.DataError, match="past the limit"):
        gl.load(FIXTURE)


def iter_paths(value, path=()):
    yield path
    keys = (
        value
        if isinstance(value, dict)
        else range(len(value))[:2]
        if isinstance(value, list)
        else ()
    )
    for key in keys:
        yield from iter_paths(value[key], (*path, key))


def iter_corrupted_copies(text, count):
    """Copies of a saved file, each with one value replaced by an invalid one."""
    invalid_values = [None, -1, 0, 10**30, 1.5, True, "", "<x>", [], [[]], {}, {"$float": "nan"}]
    generator = random.Random(0)
    for *path, last in generator.choices(list(iter_paths(json.loads(text)))[1:], k=count):
        container = document = json.loads(text)
        for key in path:
            container = container[key]
        container[last] = generator.choice(invalid_values)
        yield json.dumps(document)


@pytest.mark.parametrize("kind", ["GEDTClassifier", "GENNClassifier"])
def test_corrupted_value_raises_data_error_or_loads_a_working_model(kind):
    X = COHORT.X[["age", "snp04", "snp09"]]
    model, refused_count = getattr(gl, kind)(random_state=0).fit(X, COHORT.y), 0
    for text in iter_corrupted_copies(dumps(model), 200):
        try:
            loaded = loads(text)
            predictions = loaded.predict(
                X.set_axis(loaded.get_column_names(), axis=1)
            )  # alleles may differ
        except gl.DataError:
            refused_count += 1
        else:
            assert len(predictions) == len(X)
            assert "<x>" not in loaded._repr_html_()
    assert refused_count > 80


def test_failed_save_preserves_existing_file(model, tmp_path, monkeypatch):
    path = tmp_path / "model.json"
    path.write_text("earlier work")
    for bad in gl.GEDTClassifier(), DecisionTreeClassifier(), "model.json":
        with pytest.raises(gl.DataError, match=r"cannot be saved|not been fitted"):
            gl.save(bad, path)

    def raise_disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(gl.DataError, match="No space left"):
        gl.save(model, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier work"]


def test_association_results_round_trip_without_sample_data():
    data = gl.simulate_cohort(
        400, 120, block_size=4, populations=2, fst=0.2, age=0.5, main_effects=[0.9], random_state=0
    )
    X = data.X.rename(columns={"rs1": "unmapped"})
    model = gl.GEDTClassifier(random_state=0).fit(X, data.y)
    loaded = loads(dumps(model))
    assert model.adjustment_.component_count > 0
    assert model.loci_
    assert (loaded.adjustment_, loaded.loci_) == (model.adjustment_, model.loci_)
    assert loaded.inflation_ == model.inflation_
    assert loaded.adjustment_.component_scores is None
    pd.testing.assert_frame_equal(loaded.snp_statistics_, model.snp_statistics_)
    pd.testing.assert_frame_equal(loaded.interactions_, model.interactions_)


def test_version_1_model_is_migrated_as_unadjusted():
    migrated = gl.load(FIXTURE).model
    assert json.loads(dumps(migrated))["version"] == 2
    for model in migrated, loads(dumps(migrated)):
        assert (model.covariates, model.ancestry) == (None, 0)
        assert (model.adjustment_.covariates, model.loci_) == ((), {})


def test_null_hypothesis_and_initial_individuals_round_trip():
    data = gl.example("interaction")
    tree = gl.Tree.parse(f"{data.causal[0]} 0 + 1 - 2 +")
    model = gl.GEDTClassifier(initial_individuals=[tree, "+"], random_state=0).fit(data.X, data.y)
    loaded = loads(dumps(model))
    assert loaded.initial_individuals == (tree.text, "+")
    assert np.array_equal(clone(loaded).fit(data.X, data.y).genome_, model.genome_)
    test = gl.permutation_test(model, data.X, data.y, 1, null="interaction")
    assert loads(dumps(test)).hypothesis == "interaction"
