from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import chi2

import gedt_lab as gl
from gedt_lab.association.interaction_tests import compute_residual_test
from gedt_lab.association.null_model import fit_constant_model
from gedt_lab.search.packed_data import pack_data
from gedt_lab.search.scan import OrderScan
from gedt_lab.search.scan_blocks import PrefixPlan, build_ranking
from gedt_lab.search.scan_kernel import rank_sets
from gedt_lab.search.scan_statistics import Ranking
from gedt_lab.search.set_search import search_frame


def fit_glm(y, *columns):
    design = np.column_stack([np.ones(len(y)), *columns]).astype(float)
    return sm.GLM(np.asarray(y), design, sm.families.Binomial()).fit()


def test_the_logistic_null_model_matches_statsmodels():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(3, 9000))  # more samples than one chunk
    y = (rng.logistic(size=9000) < columns[0] - 1).astype(int)
    fitted = fit_constant_model(y, 2).add_columns(columns).fitted[0]
    assert fitted == pytest.approx(fit_glm(y, *columns).mu, abs=1e-4)


def test_the_multinomial_null_model_matches_statsmodels():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(3, 3000))
    y = np.digitize(columns[0] + rng.normal(size=3000), [-1, 0, 2])
    expected = sm.MNLogit(y, sm.add_constant(columns.T)).fit(disp=False).predict()
    fitted = fit_constant_model(y, 4).add_columns(columns).fitted
    assert fitted == pytest.approx(expected.T, abs=0.01)


def test_classes_cut_from_an_additive_trait_give_no_interaction():
    design = {"main_effects": [0.5] * 4, "age": 0.5, "quantitative": True}
    data = gl.simulate_cohort(6000, 20, random_state=1, **design)
    model = gl.GEDTClassifier(random_state=0).fit(data.X, pd.qcut(data.y, 3, labels=False))
    verdicts = model.interactions_.verdict.value_counts()
    assert verdicts["main effect"] == 4
    assert "interaction" not in verdicts and "possible interaction" not in verdicts


def test_a_separating_covariate_leaves_finite_residuals():
    y = np.arange(200) % 2
    assert abs(fit_constant_model(y, 2).add_columns(y[None]).residuals).max() < 0.01


def test_snp_statistics_match_likelihood_ratio_tests_given_a_confounder():
    data = gl.simulate_cohort(
        3000, 20, populations=2, fst=0.2, ancestry_effect=0.6, main_effects=[0.2], random_state=0
    )
    X = data.X.assign(site=data.population.map({0: "north", 1: "south"}))
    statistics = gl.GEDTClassifier(random_state=0).fit(X, data.y).snp_statistics_
    null_deviance = fit_glm(data.y, data.population).deviance
    expected = [null_deviance - fit_glm(data.y, data.population, X[snp]).deviance for snp in data.X]
    assert statistics.chi_square.tolist() == pytest.approx(expected, rel=0.15, abs=0.1)
    assert statistics.p_unadjusted.median() < 1e-3 < statistics.p_value.median()


def test_degrees_of_freedom_are_the_rank_difference_in_a_sparse_table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(2, size=(600, 2)), columns=["rs1", "rs2"])
    y = (rng.random(600) < 0.3 + 0.2 * (X.rs1 ^ X.rs2)).astype(int)
    X.iloc[0] = 2  # one sample in a level of its own, in both variables
    table = search_frame(X, y, (0, 1)).selection.tabulate_for_test((0, 1))
    rest, outcome = X[1:], y[1:]
    deviance = fit_glm(outcome, rest).deviance - fit_glm(outcome, rest, rest.prod(axis=1)).deviance
    assert compute_residual_test(table, 2, 1) == pytest.approx(
        (deviance, chi2.sf(deviance, 1)), 1e-3
    )


@pytest.mark.parametrize("order", [2, 3])
@pytest.mark.parametrize("class_count", [2, 3])
def test_the_scan_kernel_matches_a_table_of_residuals(order, class_count):
    rng = np.random.default_rng(0)
    X = gl.simulate_cohort(1100, 300, random_state=0).X  # two tiles, and counts above 255
    y = rng.integers(class_count, size=1100)
    cohort = search_frame(X, y, range(class_count)).cohort
    data = pack_data(cohort.variables, cohort.null_model, cohort.labels)
    zeros = np.zeros(300, np.float32)
    ranking = Ranking(*np.float32([2, 1, 0, -np.inf]), zeros, zeros)
    prefix = [3, 270][: order - 1]
    [ranks] = rank_sets(
        data.extract_bitsets(prefix), ranking, np.array([prefix]), np.array([250]), range(2)
    )
    assert np.isneginf(ranks[[*range(250), *prefix]]).all()
    for variable in (250, 255, 256, 299):
        cells = X.iloc[:, [*prefix, variable]] @ 3 ** np.arange(order)
        expected = 0
        for label in range(class_count == 2, class_count):
            share, groups = (y == label).mean(), pd.Series(y == label).groupby(cells)
            scores = groups.sum() - share * groups.size()
            variances = share * (1 - share) * groups.size()
            expected += (scores**2 / (variances + 2) - np.log1p(variances / 2)).sum()
        error_bound = 0.06 * 3 ** (order - 1) * class_count  # of the approximate logarithms
        assert ranks[variable] == pytest.approx(expected, abs=error_bound)


@pytest.mark.parametrize("order", [2, 3])
@pytest.mark.parametrize("design", [{"age": 1.0, "missing": 0.01}, {"quantitative": True}])
def test_the_scan_tries_every_set_and_ranks_a_product_first(order, design):
    data = gl.simulate_cohort(1500, 11, products=[0.4], random_state=0, **design)
    search = search_frame(data.X, data.y, () if "quantitative" in design else (0, 1))
    cohort, scorer = search.cohort, search.selection.scorer
    packed = pack_data(cohort.variables, cohort.null_model, cohort.labels)
    ranking = build_ranking(packed, scorer, order)
    scan = OrderScan(PrefixPlan(packed, ranking, order, None, set_work=10**6), slice_count=2)
    for index in range(2):
        scan.scan_slice(index, threads=1)
    leaders = scan.best.sets
    assert sorted(map(tuple, leaders)) == list(combinations(range(data.X.shape[1]), order))
    assert set(data.causal) <= set(data.X.columns[leaders[0]])
