import numpy as np
import pandas as pd
import pytest
from scipy.stats import kstest
from sklearn.linear_model import LinearRegression

import gedt_lab as gl
from gedt_lab.evaluation import MDR, PermutationTest

DATA = gl.simulate("xor-2", 60, 60, 5, random_state=1)


def test_true_interaction_has_the_minimum_p_value():
    model = gl.GEDTClassifier(random_state=4)
    result = gl.permutation_test(model, DATA.X, DATA.y, permutations=19)
    assert result.p_value == 1 / 20
    assert result.observed == model.fit(DATA.X, DATA.y).front_[2].evidence
    assert set(result.variables) == set(DATA.causal)
    assert len(set(result.null)) == 19  # constant models would all have tied at 0
    assert result.table["evidence"].tolist() == [result.observed, *result.null]
    assert "p = 0.05" in result._repr_html_()
    assert result.plot().axes[0].lines[-1].get_xdata()[0] == result.observed


def test_p_values_are_uniform_on_noise():
    model, p_values = gl.GEDTClassifier(population=4, generations=1), []
    for seed in range(50):
        noise = gl.simulate("null", 40, 40, 4, random_state=seed)
        p_values.append(gl.permutation_test(model, noise.X, noise.y, 4, random_state=seed).p_value)
    jittered = (
        np.array(p_values) - np.random.default_rng(0).random(50) / 5
    )  # removes the discreteness
    assert kstest(jittered, "uniform").pvalue > 0.01


def test_other_estimators_use_the_test_score():
    serial, threaded = (
        gl.permutation_test(MDR(), DATA.X, DATA.y, 19, cv=3, random_state=0, n_jobs=jobs)
        for jobs in (1, 2)
    )
    validated = gl.cross_validate(MDR(), DATA.X, DATA.y, cv=3, random_state=0)
    assert serial.observed == validated.test_score
    assert serial.p_value == 1 / 20
    assert abs(serial.null.mean() - 0.5) < 0.04
    assert np.array_equal(serial.null, threaded.null)


def test_consistency_gets_a_cut_off():
    result = gl.permutation_test(
        gl.GEDTClassifier(generations=2),
        DATA.X,
        DATA.y,
        19,
        statistic="consistency",
        cv=3,
        random_state=0,
    )
    assert (result.observed, result.cutoff) == (3, result.null.max() + 1)
    assert set(result.variables) == set(DATA.causal)
    assert "a variable needs" in result._repr_html_()


def test_cutoff_is_the_smallest_significant_count():
    null = np.repeat([3.0, 6, 7, 9], [80, 15, 3, 1])

    def create_result(count):
        return PermutationTest("consistency", "", count, null, (), 0)

    assert create_result(0).cutoff == 7
    assert create_result(7).p_value <= 0.05 < create_result(6).p_value


def test_stratified_permutation_controls_for_a_confounder():
    random = np.random.default_rng(0)
    ancestry = random.permutation(np.repeat([0, 1], 60))
    X = pd.DataFrame({"marker": ancestry * 2.0})
    y = ancestry + random.normal(0, 0.3, 120)
    free, within = (
        gl.permutation_test(LinearRegression(), X, y, 19, cv=2, groups=groups, random_state=0)
        for groups in (None, ancestry)
    )
    assert free.null.max() < 0.2 < 0.6 < within.null.min()
    assert free.p_value == 0.05 < within.p_value


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"permutations": 0}, "permutations"),
        ({"statistic": "evidence"}, "needs an evolved model"),
        ({"statistic": "consistancy"}, "Did you mean consistency"),
        ({"groups": [1, 2]}, "a label for each"),
    ],
)
def test_invalid_input_raises(changes, message):
    with pytest.raises(ValueError, match=message):
        gl.permutation_test(MDR(), DATA.X, DATA.y, **changes)
