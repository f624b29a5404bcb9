from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from oracles import table_gain
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import gedt_lab as gl
from gedt_lab.association.verdicts import describe_model

PAIR = gl.simulate("xor-2", 300, 300, 30, random_state=0)


def fit_and_verify(X, y, grammar=None, **settings):
    model = gl.GEDTClassifier(grammar, random_state=0, **settings).fit(X, y)
    for candidate in model.front_.values():
        assert gl.Tree.parse(model.grammar_.derive(candidate.genome).text) == candidate.tree
    assert all(len(candidate.variables) == k for k, candidate in model.front_.items())
    assert gl.Tree.parse(model.grammar_.derive(model.genome_).text) == model.tree_
    return model


def compute_table_gain(X, y, variables):
    scorer = gl.GEDTClassifier().start(X, y).guide.scan.selection.base_scorer
    return scorer.compute_table_gains(scorer.tabulate_sets(np.array(variables)), len(variables[0]))


@pytest.mark.parametrize(("missing", "classes"), [(0, 2), (0.1, 2), (0, 3)])
def test_scan_gains_match_the_polya_urn_oracle(missing, classes):
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(700, 5)).astype(float), rng.integers(classes, size=700)
    X[rng.random(X.shape) < missing] = np.nan
    for k in (1, 2, 3):
        sets = list(combinations(range(5), k))
        assert compute_table_gain(X, y, sets) == pytest.approx(
            [table_gain(X[:, s], y) for s in sets]
        )


def test_a_large_study_is_scored_by_the_better_of_two_priors():
    X = np.random.default_rng(0).permuted(np.tile([[0], [1], [1], [2]], (1000, 4)), axis=0)
    y = X[:, 0] % 2  # one SNP decides all, and the others nothing
    gains = compute_table_gain(X, y, [(0, 1), (2, 3)])
    assert gains[0] == pytest.approx(table_gain(X[:, [0, 1]], y))
    assert gains[1] == pytest.approx(table_gain(X[:, [2, 3]], y, strength=4000 / 800))


def simulate_covariate_cohort(interaction):
    """Age has a strong effect; `a` and `b` may interact, and each has a close proxy."""
    rng = np.random.default_rng(3)
    X = pd.DataFrame(rng.binomial(2, 0.5, (3000, 600))).add_prefix("rs")
    X = X.rename(columns={"rs7": "a", "rs500": "b"})
    for name in "ab":
        X[f"near_{name}"] = X[name].where(
            rng.random(3000) < 0.9, X.rs0.sample(frac=1, random_state=1).array
        )
    X["age"] = rng.normal(55, 10, 3000)
    odds = np.exp(0.12 * (X.age - 55) + interaction * (X.a - 1) * (X.b - 1))
    return X, rng.random(3000) < odds / (1 + odds)


def test_a_strong_covariate_does_not_hide_an_interaction():
    model = fit_and_verify(*simulate_covariate_cohort(interaction=0.9))
    verdicts = model.interactions_.set_index("variables").verdict
    assert verdicts.index[verdicts == "interaction"].tolist() == [("a", "b")]
    assert verdicts[[("near_a", "near_b")]].item() == "linked to a × b"
    assert "age" in model.variables_
    assert "a × b" in " ".join(describe_model(model))


def test_snps_that_only_track_ancestry_are_not_findings_beside_it():
    rng = np.random.default_rng(0)
    ancestry = rng.normal(size=6000)
    frequency = 1 / (1 + np.exp(-0.35 * ancestry))
    X = pd.DataFrame(rng.binomial(2, frequency[:, None], (6000, 12))).add_prefix("rs")
    y = rng.random(6000) < 1 / (1 + np.exp(-2 * ancestry))
    verdicts = fit_and_verify(X.assign(pc1=ancestry), y).interactions_.verdict.tolist()
    assert verdicts[0] == "covariate" and set(verdicts[1:]) == {"no evidence"}


def test_missing_calls_in_a_stronger_finding_do_not_make_another_its_proxy():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.binomial(2, 0.5, (8000, 4)), columns=list("abcd"))
    odds = np.exp(2.5 * (X.a - 1) + 0.6 * (X.b - 1))
    y = rng.random(8000) < odds / (1 + odds)
    interactions = fit_and_verify(X.assign(a=X.a.where(rng.random(8000) < 0.2)), y).interactions_
    assert interactions.set_index("variables").verdict[[("b",)]].item() == "main effect"


def test_many_small_main_effects_make_no_interaction():
    rng = np.random.default_rng(0)
    X = rng.binomial(2, 0.3, (3000, 1500))
    odds = np.exp(0.4 * (X[:, :50] - 0.6).sum(axis=1))
    verdicts = set(fit_and_verify(X, rng.random(3000) < odds / (1 + odds)).interactions_.verdict)
    assert "interaction" not in verdicts and {"main effect", "possible interaction"} <= verdicts


def test_a_strong_covariate_adds_no_evidence_to_noise():
    model = fit_and_verify(*simulate_covariate_cohort(interaction=0))
    assert model.variables_ == ["age"]
    assert "interaction" not in set(model.interactions_.verdict)


def test_an_interaction_beside_a_main_effect_is_not_called_three_way():
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.binomial(2, 0.5, (4000, 6)), columns=list("abcdef"))
    odds = np.exp(1.5 * (X.a - 1) * (X.b - 1) + X.c - 1)
    model = fit_and_verify(X, rng.random(4000) < odds / (1 + odds))
    top = model.interactions_.iloc[0]
    assert (top.variables, top.verdict) == (("a", "b", "c"), "sum of its parts")
    assert "Within the tree, these interact: a × b." in describe_model(model)


def test_the_search_finds_a_pure_pair_among_many():
    data = gl.simulate("xor-1", 200, 200, 1200, random_state=1)
    model = fit_and_verify(data.X, data.y)
    assert set(model.variables_) == set(data.causal) == set(model.interactions_.variables[1])
    assert model.interactions_.verdict[1] == "interaction"
    assert model.coverage_[2] == 1
    assert set(data.X.columns[model.feature_importances_ > 0.2]) == set(data.causal)
    threaded = fit_and_verify(data.X, data.y, n_jobs=2)
    assert np.array_equal(threaded.genome_, model.genome_) and threaded.history_.equals(
        model.history_
    )


def test_coverage_reports_a_partial_scan():
    assert 0.05 < fit_and_verify(PAIR.X, PAIR.y, effort=5e-8).coverage_[2] < 0.6


def test_the_search_finds_four_way_parity():
    X = np.random.default_rng(0).binomial(2, 0.5, (800, 14))
    y = (X[:, [1, 5, 6, 12]] == 1).sum(axis=1) % 2
    assert set(fit_and_verify(X, y).variables_) == {"V2", "V6", "V7", "V13"}


def test_the_search_solves_a_multiplexer():
    X = np.random.default_rng(0).integers(2, size=(3000, 11))
    y = X[np.arange(3000), 3 + X[:, :3] @ [1, 2, 4]]
    assert fit_and_verify(X[:1000], y[:1000]).score(X[1000:], y[1000:]) == 1


def test_the_search_finds_a_gene_environment_interaction():
    rng = np.random.default_rng(0)
    X = PAIR.X.assign(age=rng.uniform(20, 80, 600), site=rng.choice(list("abcd"), 600))
    y = (X.V3 == 1) ^ (X.age > 52) ^ (X.site == "c")
    model = fit_and_verify(X, y)
    assert set(model.variables_) == {"V3", "age", "site"}
    assert model.score(X, y) > 0.93


def test_noise_gives_a_lone_leaf_and_still_offers_candidates():
    noise = [gl.simulate("null", 200, 200, 30, random_state=seed) for seed in range(1000, 1040)]
    models = [gl.GEDTClassifier(random_state=0).fit(data.X, data.y) for data in noise]
    leaves = [model for model in models if not model.variables_]
    assert len(leaves) >= 36
    assert leaves[0].front_[2].evidence <= 0 == leaves[0].evidence_
    assert set(leaves[0].interactions_.verdict) == {"no evidence"}


def test_a_lone_leaf_predicts_the_majority_class():
    for cases in range(20, 50):
        y = np.arange(150) < cases
        assert not fit_and_verify(np.zeros((150, 1)), y).predict(np.zeros((1, 1))).any()


def test_main_effects_are_not_called_an_interaction():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.binomial(2, 0.5, (2000, 8)), columns=list("abcdefgh"))
    y = rng.random(2000) < 1 / (1 + np.exp(2 - X.a - X.b))
    top = fit_and_verify(X, y).interactions_.iloc[0]
    assert (top.variables, top.verdict) == (("a", "b"), "main effects")
    dummies = pd.get_dummies(X[["a", "b"]].astype(str), drop_first=True)
    risk = LogisticRegression(alpha=0, tol=1e-9).fit(dummies, y).predict_proba(dummies)
    explained = log_loss(y, np.full(2000, y.mean())) - log_loss(y, risk)
    assert top.main_effects == pytest.approx(2 * 2000 * explained, rel=1e-4)


@pytest.mark.parametrize(
    ("grammar", "minimum_score"),
    [
        ("dominant-recessive", 0.8),
        ("<t> ::= (<v> 0 <t> 1 <t> 2 <t>) | + | -", 0.8),
        ("<t> ::= <v> 0 <u> 1 <u> 2 <u>\n<u> ::= <v> 0 <c> 1 <c> 2 <c>\n<c> ::= + | -", 0.8),
        (
            "<t> ::= V<n> 0 <t> 1 <t> 2 <t> | + | -\n<n> ::= " + "|".join(map(str, range(1, 31))),
            0.8,
        ),
        ("<t> ::= if <q> and <q> then + else -\n<q> ::= <v> = 1 | <v> != 1", 0.62),
        ("<t> ::= + | - | if <v> = <g> and <v> = <g> then <t> else <t>\n<g> ::= 0|1|2", 0.62),
    ],
)
def test_the_search_works_within_an_edited_grammar(grammar, minimum_score):
    model = fit_and_verify(PAIR.X, PAIR.y, grammar)
    assert set(model.variables_) == set(PAIR.causal)
    assert model.score(PAIR.X, PAIR.y) >= minimum_score


def test_listed_variables_and_max_depth_are_respected():
    others = [name for name in PAIR.X if name != PAIR.causal[0]]
    model = fit_and_verify(PAIR.X, PAIR.y, gl.Grammar.load("thesis", variables=others))
    assert all(PAIR.causal[0] not in candidate.variables for candidate in model.front_.values())
    assert (
        max(c.tree.depth for c in fit_and_verify(PAIR.X, PAIR.y, max_depth=1).front_.values()) == 1
    )


@pytest.mark.parametrize("genome", ["mcge", "leap"])
def test_proposals_are_encoded_for_mcge_and_leap(genome):
    model = fit_and_verify(PAIR.X, PAIR.y, genome=genome, consumption="eager", generations=1)
    assert set(model.variables_) == set(PAIR.causal)


def test_trees_accept_a_schedule_and_an_initial_depth():
    model = gl.GEDTClassifier(
        search="classic", generations=3, initial_depth=(3, 4), schedule={2: {"crossover": "match"}}
    )
    run = model.start(PAIR.X, PAIR.y)
    records = run.step().population.records
    assert records.depth[: records.first_step[-1]].max() <= 4
    assert [run.settings.crossover for _ in run] == ["one-point", "match"]


def test_networks_report_the_same_interactions_as_trees():
    tree, network = (
        e(random_state=0).fit(PAIR.X, PAIR.y) for e in (gl.GEDTClassifier, gl.GENNClassifier)
    )
    pd.testing.assert_frame_equal(network.interactions_, tree.interactions_)
    assert not hasattr(
        network.set_params(search="classic", generations=2).fit(PAIR.X, PAIR.y), "interactions_"
    )
