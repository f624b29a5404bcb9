import numpy as np
import pytest
from scipy.special import expit

import gedt_lab as gl


def test_the_linear_predictor_is_the_sum_of_the_standardised_terms():
    data = gl.simulate_cohort(4000, 40, age=1, main_effects=[0.3], products=[0.5], random_state=0)
    scaled = (data.X - data.X.mean()) / data.X.std()
    product = scaled[list(data.effects[1])].prod(axis=1)
    expected = scaled.age + 0.3 * scaled[data.effects[0][0]] + 0.5 * product / product.std()
    assert (data.linear_predictor - expected).std() < 1e-3
    assert expit(data.linear_predictor).mean() == pytest.approx(0.3)
    assert data.y.mean() == pytest.approx(0.3, abs=0.02)


def test_linkage_stays_within_blocks():
    X = gl.simulate_cohort(3000, 40, block_size=4, random_state=0).X
    neighbours = np.diagonal(X.corr(), 1)
    assert abs(neighbours[3::4]).max() < 0.08 < 0.25 < np.delete(neighbours, np.s_[3::4]).min()


def test_siblings_share_half_their_genotypic_variance():
    X = gl.simulate_cohort(2000, 100, family_size=2, random_state=0).X
    scaled = ((X - X.mean()) / X.std()).to_numpy()
    assert (scaled[::2] * scaled[1::2]).mean() == pytest.approx(0.5, abs=0.02)


def test_populations_diverge_by_fst():
    data = gl.simulate_cohort(2000, 1000, populations=2, fst=0.1, random_state=0)
    first, second = data.X.groupby(data.population).mean().to_numpy() / 2
    hudson = ((first - second) ** 2).sum() / (first + second - 2 * first * second).sum()
    assert hudson == pytest.approx(0.1, abs=0.015)


def test_x_snps_duplicates_and_missing_calls():
    X = gl.simulate_cohort(400, 50, x_snps=5, sex=0, duplicates=0.25, random_state=0).X
    assert X.duplicated().sum() == 100 and X.attrs["variants"]["rs51"][0] == "X"
    assert (X.loc[:, "rs51":"rs55"] == 1).any(axis=1).groupby(X.sex).any().to_dict() == {
        "F": True,
        "M": False,
    }
    X = gl.simulate_cohort(400, 50, missing=0.1, random_state=0).X
    assert X.isna().to_numpy().mean() == pytest.approx(0.1, abs=0.01)


@pytest.mark.parametrize("design", [{"snps": 0}, {"missing": 1}, {"snps": 3, "products": [1, 1]}])
def test_impossible_designs_are_rejected(design):
    with pytest.raises(gl.DataError, match=next(iter(design))):
        gl.simulate_cohort(**design)
