import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import gedt_lab as gl

DATA = gl.simulate("xor-2", 150, 150, 6, random_state=0)


@parametrize_with_checks([gl.GEDTClassifier(), gl.GEDTClassifier(search="classic", generations=30)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(SimpleImputer(), gl.GEDTClassifier(random_state=0))
    search = GridSearchCV(pipeline, {"gedtclassifier__max_depth": [1, 2]}, cv=3)
    assert search.fit(DATA.X, DATA.y).best_params_ == {"gedtclassifier__max_depth": 2}


def test_columns_match_by_name_or_else_by_position():
    model = gl.GEDTClassifier(random_state=0).fit(DATA.X.add_prefix("rs"), DATA.y)
    expected = model.predict(DATA.X.to_numpy())
    assert np.array_equal(model.predict(DATA.X.add_prefix("rs").iloc[:, ::-1]), expected)
    with pytest.raises(gl.DataError, match=model.variables_[0]):
        model.predict(DATA.X)


@pytest.mark.parametrize(
    ("case", "control", "setting"), [("case", "control", None), (0, 1, 0), (True, False, None)]
)
def test_plus_is_the_case_whatever_its_label(case, control, setting):
    y = np.where(DATA.y == 1, case, control)
    model = gl.GEDTClassifier(case=setting, random_state=0).fit(DATA.X, y)
    assert model.tree_ == gl.GEDTClassifier(random_state=0).fit(DATA.X, DATA.y).tree_
    assert model.score(DATA.X, y) > 0.8
    assert np.array_equal(
        model.classes_[model.predict_proba(DATA.X).argmax(1)], model.predict(DATA.X)
    )


@pytest.mark.parametrize(
    "name", ['<b>a&"b\\', "a|b # c", "=1+1", "基因", "+", "if", "0", "a`b", "x\ny", ""]
)
def test_any_text_can_be_a_column_a_category_and_a_class(name):
    rng = np.random.default_rng(0)
    level = name or "north"  # a blank category is a missing value, as the next test checks
    X = pd.DataFrame({name: rng.integers(3, size=300), "site": rng.choice([level, "else"], 300)})
    y = np.where(X.site == level, np.array([name, "-", "1"])[X[name]], "then")
    model = gl.GEDTClassifier(random_state=0).fit(X, y)
    assert model.score(X, y) == 1
    assert gl.Tree.parse(model.tree_.text).predict(X).tolist() == y.tolist()


def test_a_blank_category_that_tracks_the_outcome_is_not_a_finding():
    X = pd.DataFrame({"site": np.where(np.arange(300) % 2, "", "north")})
    assert gl.GEDTClassifier(random_state=0).fit(X, np.arange(300) % 2).variables_ == []


def test_cut_points_come_from_the_training_rows():
    X = pd.DataFrame({"age": np.repeat([10.0, 20, 1000], 50)})
    model = gl.GEDTClassifier(random_state=0).fit(X[:100], X.age[:100] > 15)
    assert model.grammar_.filled["data-threshold"] == ("age <= 15",)


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_importing_loads_no_large_library():
    code = "import sys, gedt_lab; print({'numba', 'sklearn', 'pandas'} & set(sys.modules))"
    assert run_python(code).stdout.strip() == "set()"


def test_compiling_is_announced_once_and_cached(tmp_path):
    code = "import gedt_lab as gl; print(gl.Tree.parse('+'))"
    first, second = (run_python(code, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert (first.stdout, first.stderr.count("compiling")) == ("+\n", 1)
    assert (second.stdout, second.stderr) == ("+\n", "")
