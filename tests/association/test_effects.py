import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from scipy.special import expit
from statsmodels.stats.proportion import proportion_confint

import gedt_lab as gl


@pytest.fixture(scope="module")
def cohort():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.binomial(2, 0.45, (3000, 3)), columns=["a", "b", "c"])
    frame["age"] = rng.normal(50, 10, 3000) + 3 * frame.a
    frame["site"] = rng.choice(["north", "south", "east"], 3000)
    score = 0.2 * frame.a * frame.b + 0.04 * (frame.age - 60) + 0.4 * (frame.site == "east")
    return frame.assign(y=rng.binomial(1, expit(score)), trait=rng.normal(score))


def expand_counts(cases, controls):
    """One row per sample, from two tables indexed by the genotypes of a and b."""
    counts = np.array([controls, cases])
    rows = np.repeat(list(np.ndindex(counts.shape)), counts.ravel(), axis=0)
    return pd.DataFrame(rows, columns=["y", "a", "b"][: counts.ndim])


def compute_likelihood_ratio_p(null, full):
    return stats.chi2.sf(2 * (full.llf - null.llf), full.df_model - null.df_model)


def test_odds_ratios_and_tests_match_statsmodels(cohort):
    def fit_terms(terms):
        return smf.logit(f"y ~ {terms} + age + site", cohort).fit(disp=0)

    effect = gl.estimate_effect(cohort, cohort.y, ["a", "b"], covariates=["age", "site"])
    full, additive = fit_terms("C(3 * a + b)"), fit_terms("C(a) + C(b)")
    expected = pd.concat([np.exp(full.params), np.exp(full.conf_int()), full.pvalues], axis=1)
    actual = effect.table[["odds_ratio", "low", "high", "p"]].iloc[1:]
    assert actual.to_numpy() == pytest.approx(expected.filter(like="C(3", axis=0).to_numpy(), 1e-5)
    assert effect.reference == (0, 0)
    assert effect.tests.p.drop("interaction_risk").tolist() == pytest.approx(
        [
            compute_likelihood_ratio_p(fit_terms("1"), full),
            compute_likelihood_ratio_p(additive, full),
            compute_likelihood_ratio_p(additive, fit_terms("C(a) + C(b) + a:b")),
        ],
        rel=1e-5,
        abs=0,
    )
    risks = [full.predict(cohort.assign(a=a, b=b)).mean() for a, b in effect.table.index]
    assert effect.table.risk.tolist() == pytest.approx(risks)


@pytest.mark.filterwarnings("ignore:The Identity link")
def test_risk_scale_matches_an_identity_link_model(cohort):
    family = sm.families.Binomial(sm.families.links.Identity())
    null, full = (smf.glm(f"y ~ C(a) {sign} C(b)", cohort, family=family).fit() for sign in "+*")
    effect = gl.estimate_effect(cohort, cohort.y, ["a", "b"])
    assert effect.p_interaction_risk == pytest.approx(compute_likelihood_ratio_p(null, full), 1e-4)
    expected = proportion_confint(effect.table.cases, effect.table.samples, method="wilson")
    assert effect.table[["risk_low", "risk_high"]].T.to_numpy() == pytest.approx(np.array(expected))


def test_three_way_interaction_is_tested_beyond_all_pairs(cohort):
    null, full = (
        smf.ols(f"trait ~ (C(a) + C(b) + site) ** {order}", cohort).fit() for order in (2, 3)
    )
    effect = gl.estimate_effect(cohort, cohort.trait, ["a", "b", "site"])
    assert effect.tests.loc["interaction"].tolist() == pytest.approx(
        np.array(full.compare_f_test(null))[[0, 2, 1]]
    )


def test_mean_differences_match_statsmodels(cohort):
    effect = gl.estimate_effect(cohort, cohort.trait, ["a", "b"], cohort[["age"]])
    full = smf.ols("trait ~ C(3 * a + b) + age", cohort).fit()
    expected = pd.concat([full.params, full.conf_int(), full.pvalues], axis=1).iloc[1:9]
    actual = effect.table[["difference", "low", "high", "p"]].iloc[1:]
    assert actual.to_numpy() == pytest.approx(expected.to_numpy())
    assert np.isnan(effect.p_interaction_risk)


def test_masking_is_an_interaction_on_the_risk_scale_only():
    frame = expand_counts(
        [[4, 400, 60], [0, 1, 1], [0, 0, 0]], [[600, 100, 15], [300, 200, 40], [30, 15, 5]]
    )
    effect = gl.estimate_effect(frame, frame.y, ["a", "b"])
    assert effect.p_interaction > 0.1
    assert effect.p_interaction_risk < 1e-50
    assert effect.tests.df["interaction"] == 2  # a = 2 has no case, so its cells are uninformative


def test_cell_without_cases_has_the_exact_upper_bound():
    frame = expand_counts([400, 0, 0], [20_000, 2, 600])
    table = gl.estimate_effect(frame, frame.y, "a").table
    upper_risks = proportion_confint(0, np.array([2, 600]), method="beta")[1]
    assert table.high[1:].tolist() == pytest.approx(upper_risks / (1 - upper_risks) / 0.02, 0.01)
    assert table.odds_ratio.tolist() == [1, 0, 0]
    assert table.p[1] == 1
    assert table.p[2] < 1e-4


def test_complete_separation_gives_one_sided_intervals():
    is_case = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    frame = expand_counts(30 * is_case, 30 * (1 - is_case))
    effect = gl.estimate_effect(frame, frame.y, ["a", "b"])
    assert max(effect.p_interaction, effect.p_interaction_risk) < 1e-50
    assert effect.table.loc[(0, 1), "odds_ratio"] == np.inf
    assert 20 < effect.table.loc[(0, 1), "low"] < 1000
    assert effect.table.loc[(1, 1), ["low", "high", "p"]].tolist() == [0, np.inf, 1]


def test_site_with_only_cases_does_not_change_the_odds_ratios(cohort):
    extended = pd.concat([cohort, cohort[:200].assign(site="clinic", y=1)])
    expected, actual = (
        gl.estimate_effect(frame, frame.y, ["a", "b"], ["site"]) for frame in (cohort, extended)
    )
    columns = ["odds_ratio", "low", "high"]
    pd.testing.assert_frame_equal(actual.table[columns], expected.table[columns], rtol=1e-4)
    assert actual.p_interaction == pytest.approx(expected.p_interaction, 1e-4)


def test_identical_snps_have_no_testable_interaction(cohort):
    effect = gl.estimate_effect(cohort.assign(b=cohort.a), cohort.y, ["a", "b"])
    assert np.isnan([effect.p_interaction, effect.p_interaction_risk]).all()


def test_missing_values_are_excluded_and_counted(cohort):
    masked = cohort.astype({"a": "Int8", "y": float})
    masked.loc[:9, "a"] = masked.loc[5:19, "site"] = masked.loc[20:24, "y"] = None
    effect = gl.estimate_effect(masked, masked.y, ["a", "b"], ["site"])
    expected = gl.estimate_effect(cohort[25:], cohort.y[25:], ["a", "b"], ["site"])
    pd.testing.assert_frame_equal(effect.table, expected.table)
    assert effect.excluded_count == 25


def test_case_and_reference_select_the_comparison(cohort):
    expected = gl.estimate_effect(cohort, cohort.y, "a").table.odds_ratio
    labels = cohort.y.map({1: "affected", 0: "healthy"})
    for options, ratios in [
        ({}, expected),
        ({"case": "healthy"}, 1 / expected),
        ({"reference": 2}, expected / expected[2]),
    ]:
        actual = gl.estimate_effect(cohort, labels, "a", **options).table.odds_ratio
        assert actual.tolist() == pytest.approx(ratios.tolist())


def test_letter_genotypes_give_the_same_odds_ratios(cohort):
    letters = cohort.assign(a=cohort.a.map({0: "GG", 1: "AG", 2: "AA"}))
    expected, actual = (gl.estimate_effect(frame, frame.y, "a") for frame in (cohort, letters))
    pd.testing.assert_frame_equal(actual.table, expected.table)
    assert actual.format_levels([2]) == ["2 (AA)"]


def test_numeric_variable_is_grouped_at_its_labelled_tertiles(cohort):
    samples = gl.estimate_effect(cohort, cohort.y, "age").table.samples
    assert samples.tolist() == pytest.approx([1000] * 3, abs=15)
    assert samples.iloc[0] == (cohort.age <= float(samples.index[0].removeprefix("≤ "))).sum()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"variables": ["agee"]}, "not a column of X. Did you mean age"),
        ({"variables": ["a", "a"]}, "more than once"),
        ({"variables": []}, "1 to 3 columns; got 0"),
        ({"covariates": ["height"]}, "covariates names 'height'"),
        ({"covariates": ["copy"]}, "collinear"),
        ({"covariates": ["id"]}, "3,000 categories"),
        ({"y": [0, 1]}, "y has 2 rows, but X has 3,000"),
        ({"y": [1] * 3000}, "y does not vary"),
        ({"y": list("xyz") * 1000}, "pass case="),
        ({"reference": (0, 3)}, "reference="),
    ],
)
def test_invalid_arguments_are_named(cohort, arguments, message):
    frame = cohort.assign(copy=2 - cohort.a, id=cohort.index.astype(str))
    with pytest.raises(gl.DataError, match=message):
        gl.estimate_effect(frame, **{"y": cohort.y, "variables": ["a", "b"]} | arguments)
