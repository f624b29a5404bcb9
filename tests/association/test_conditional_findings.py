import pickle
from math import comb

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import gedt_lab as gl
from gedt_lab.association.interactions import FINDING_VERDICTS
from gedt_lab.association.verdicts import describe_model, omits_findings

STRATIFIED = gl.simulate_cohort(
    1000, 150, populations=2, fst=0.1, ancestry_effect=1, random_state=0
)


def fit_model(X, y, estimator=gl.GEDTClassifier, **settings):
    return estimator(random_state=0, **settings).fit(X, y)


def list_findings(model):
    rows = model.interactions_.itertuples()
    return {row.variables: row.verdict for row in rows if row.verdict in FINDING_VERDICTS}


@pytest.mark.parametrize("estimator", [gl.GEDTClassifier, gl.GENNClassifier])
def test_ancestry_gives_no_finding(estimator):
    model = fit_model(STRATIFIED.X, STRATIFIED.y, estimator)
    assert model.variables_ == [] and list_findings(model) == {}
    assert model.snp_statistics_.p_unadjusted.min() < 1e-10
    [scores] = model.adjustment_.component_scores.T
    assert abs(np.corrcoef(scores, STRATIFIED.population)[0, 1]) > 0.95
    assert "ancestry (1 principal component)" in " ".join(describe_model(model))


def test_a_classic_search_claims_no_evidence_for_confounded_snps():
    settings = {"search": "classic", "generations": 40, "population": 1000}
    model = fit_model(STRATIFIED.X, STRATIFIED.y, **settings)
    assert model.score(STRATIFIED.X, STRATIFIED.y) > 0.6
    assert max(candidate.evidence for candidate in model.front_.values()) <= 0


def test_a_covariate_is_used_and_called_a_covariate():
    model = fit_model(
        STRATIFIED.X.assign(site=STRATIFIED.population.map("site {}".format)), STRATIFIED.y
    )
    assert model.variables_ == ["site"] and model.interactions_.verdict[1] == "covariate"
    headline, *sentences = describe_model(model)
    assert headline == "Strong evidence for the covariate site."
    assert "No SNP has evidence beyond the covariates." in sentences


def test_a_grammar_on_two_snps_is_still_adjusted_by_the_whole_panel():
    snps = fit_model(STRATIFIED.X, STRATIFIED.y).snp_statistics_.p_unadjusted.nsmallest(2).index
    grammar = gl.Grammar.load("thesis", variables=snps.tolist())
    assert fit_model(STRATIFIED.X, STRATIFIED.y, grammar=grammar).variables_ == []


def test_shared_family_environment_is_corrected_as_inflation():
    data = gl.simulate_cohort(1200, 300, family_size=8, family_effect=3, random_state=0)
    model = fit_model(data.X, data.y, ancestry=0)
    assert list_findings(model) == {} and model.inflation_[1] > model.inflation_[2] > 1.3


def test_duplicates_count_once():
    data = gl.simulate_cohort(600, 100, main_effects=[0.6], random_state=0)
    once = fit_model(data.X, data.y)
    twice = fit_model(pd.concat([data.X] * 2), pd.concat([data.y] * 2))
    assert twice.adjustment_.duplicate_count == 600 and twice.variables_ == data.causal
    assert twice.evidence_ == pytest.approx(once.evidence_, abs=3)


def test_x_snps_are_conditional_on_sex_or_left_out():
    data = gl.simulate_cohort(1000, 50, x_snps=10, sex=1, random_state=0)
    assert fit_model(data.X, data.y, covariates=None).variables_ == ["sex"]
    model = fit_model(data.X.drop(columns="sex"), data.y)
    assert model.variables_ == [] and model.adjustment_.left_out == tuple(data.X.columns[50:60])


def test_heterozygotes_lost_in_cases_are_a_genotyping_error():
    data = gl.simulate_cohort(1500, 30, main_effects=[0], missing=0.01, random_state=0)
    X, [snp] = data.X.copy(), data.causal
    X.loc[(X[snp] == 1) & (data.y == 1) & (X.index % 3 > 0), snp] = np.nan
    model = fit_model(X, data.y)
    assert model.variables_ == [] and list_findings(model) == {}
    assert model.interactions_.set_index("variables").verdict[[(snp,)]].item().endswith("error")


def test_proxies_are_grouped_under_their_lead():
    data = gl.simulate_cohort(2000, 60, block_size=6, main_effects=[0.6], age=0, random_state=1)
    model, [snp] = fit_model(data.X, data.y), data.causal
    assert list_findings(model) == {(snp,): "main effect"}
    blocks = {data.X.columns.get_loc(name) // 6 for name in model.loci_}
    assert len(model.loci_) > 3 and len(blocks) == 1 and set(model.loci_.values()) == {snp}


def test_a_haplotype_effect_is_not_an_interaction():
    rng = np.random.default_rng(0)
    haplotypes = rng.choice(4, (2, 6000), p=[0.45, 0.15, 0.15, 0.25])
    X = pd.DataFrame({"rs1": (haplotypes // 2).sum(0), "rs2": (haplotypes % 2).sum(0)})
    model = fit_model(X, rng.random(6000) < expit(2 * (haplotypes == 3).sum(0) - 1))
    pair = model.interactions_.query("order == 2").iloc[0]
    assert pair.p_interaction < 1e-6 and pair.linkage > 0.02 and len(pair.loci) == 1
    assert "interaction" not in set(model.interactions_.verdict)


def test_a_product_beside_age_is_called_with_a_bonferroni_correction():
    data = gl.simulate_cohort(3000, 100, age=1, products=[0.3], random_state=0)
    model = fit_model(data.X, data.y)
    row = model.interactions_.iloc[0]
    assert list_findings(model) == {data.effects[0]: "interaction"}
    assert row.p_corrected / row.p_interaction == pytest.approx(comb(100, 2))
    assert omits_findings(model) == (not set(data.causal) <= set(model.variables_))
    assert pickle.loads(pickle.dumps(model))._association.interactions.equals(model.interactions_)


def test_an_interaction_that_a_transformation_removes_is_flagged():
    data = gl.simulate_cohort(1500, 10, main_effects=[0.7, 0.7], quantitative=True, random_state=0)
    pair = tuple(name for name in data.X if name in data.causal)
    findings = list_findings(fit_model(data.X, np.exp(data.y), gl.GENNRegressor))
    assert findings[pair] == "scale-dependent interaction"
    data = gl.simulate_cohort(1500, 10, products=[0.4], quantitative=True, random_state=0)
    findings = list_findings(fit_model(data.X, np.exp(data.y), gl.GENNRegressor))
    assert findings == {data.effects[0]: "interaction"}


def test_three_classes_are_adjusted_too():
    rng = np.random.default_rng(0)
    y = np.where(rng.random(1000) < 0.6, STRATIFIED.population, rng.integers(3, size=1000))
    assert fit_model(STRATIFIED.X, y).variables_ == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"covariates": ["agee"]}, "agee"),
        ({"covariates": 3}, "covariates must be"),
        ({"ancestry": -1}, "ancestry"),
        ({"ancestry": "yes"}, "ancestry"),
    ],
)
def test_invalid_adjustments_are_rejected(settings, message):
    with pytest.raises(ValueError, match=message):
        fit_model(STRATIFIED.X, STRATIFIED.y, **settings)


def run_permutations(data, **options):
    model = gl.GEDTClassifier(random_state=0)
    return gl.permutation_test(model, data.X, data.y, 19, random_state=0, n_jobs=1, **options)


def test_permutation_keeps_the_effect_of_a_covariate():
    assert run_permutations(gl.simulate_cohort(500, 6, age=1.5, random_state=0)).p_value > 0.05
    data = gl.simulate_cohort(500, 6, age=1.5, main_effects=[0.8], random_state=0)
    test = run_permutations(data)
    assert test.p_value == 0.05 and list(test.variables) == data.causal


def test_the_interaction_null_keeps_main_effects():
    additive = gl.simulate_cohort(600, 4, main_effects=[0.8, 0.8], random_state=0)
    assert run_permutations(additive, null="interaction").p_value > 0.05
    data = gl.simulate_cohort(600, 4, main_effects=[0.8], products=[0.7], random_state=0)
    test = run_permutations(data, null="interaction")
    assert test.p_value == 0.05 and test.variables == data.effects[1]
    assert "main effects are kept" in test.description
