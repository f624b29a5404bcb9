import numpy as np
import pytest

import gedt_lab as gl
from gedt_lab.association.verdicts import describe_model


@pytest.mark.parametrize("seed", range(8))
def test_no_null_snp_extends_a_strong_triple(seed):
    parity = (np.indices((3, 3, 3)) == 1).sum(axis=0) % 2
    data = gl.simulate(0.1 * parity, snps=30, random_state=seed)
    model = gl.GEDTClassifier(random_state=0).fit(data.X, data.y)
    assert set(model.variables_) == set(data.causal)


def test_one_outlying_trait_value_gives_no_snp_evidence():
    rng = np.random.default_rng(0)
    X = rng.binomial(2, 0.3, (1000, 30))
    y = 0.5 * X[:, 0] + rng.normal(size=1000)
    y[0] = 1e4
    assert gl.AdditiveGEDTRegressor(random_state=0).fit(X, y).variables_ == ["V1"]


def test_a_strong_covariate_does_not_raise_the_grade_of_a_weak_snp():
    weak_count = 0
    for seed in range(12):
        data = gl.simulate_cohort(1500, 50, main_effects=[0.23], age=1, random_state=seed)
        model = gl.AdditiveGEDTClassifier(random_state=0).fit(data.X, data.y)
        headline, *sentences = describe_model(model)
        for row in model.interactions_.query("verdict == 'main effect'").itertuples():
            [snp] = row.variables
            assert (snp in headline) == (row.added > 5)
            weak_count += f"Weak evidence for {snp}." in sentences
    assert weak_count
