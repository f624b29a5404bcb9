import subprocess
import sys
from itertools import product

import numpy as np
import pandas as pd
import pytest
from network_oracle import ATHENA_STYLE
from sklearn.model_selection import train_test_split
from sklearn.utils.estimator_checks import parametrize_with_checks

import gedt_lab as gl
from gedt_lab.estimators import BPNNClassifier

DATA = gl.simulate("ritchie-2", 200, 200, 8, random_state=0)
HELD_OUT = gl.simulate("ritchie-2", 2000, 2000, 8, random_state=0)
QUANTITATIVE = DATA.y * 30 + np.random.default_rng(0).normal(200, 10, len(DATA.y))


@parametrize_with_checks(
    [
        gl.GENNClassifier(population=10),
        gl.GENNRegressor(population=10),
        gl.GPNNClassifier(demes=1, generations=12),
        BPNNClassifier(layers=[(5,)], momenta=[0.5], epochs=40, relevance_cutoff=0.5),
    ]
)
def test_network_estimator_checks(estimator, check):
    check(estimator)


def assert_consistent(model, X, y):
    for candidate in model.front_.values():
        assert model.grammar_.derive(candidate.genome).text == candidate.network.text
    assert model.grammar_.derive(model.genome_).text == model.network_.text
    assert {k: len(c.variables) for k, c in model.front_.items()} == {k: k for k in model.front_}
    assert set(model.variables_) == set(model.network_.variables)
    assert model.score(X, y) == pytest.approx(model.best_.score, abs=1e-4)


def test_the_default_finds_a_pure_interaction_and_nears_the_bayes_rate():
    X, new_X, y, new_y = train_test_split(
        HELD_OUT.X, HELD_OUT.y, train_size=400, stratify=HELD_OUT.y, random_state=0
    )
    model = gl.GENNClassifier(random_state=0).fit(X, y)
    assert set(model.variables_) == set(HELD_OUT.causal)
    assert model.score(new_X, new_y) > HELD_OUT.penetrance.best_score - 0.02
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert_consistent(model, X, y)


def test_noise_is_seldom_a_finding():
    studies = (gl.simulate("null", 200, 200, 10, random_state=seed) for seed in range(30))
    assert (
        sum(bool(gl.GENNClassifier(random_state=0).fit(d.X, d.y).variables_) for d in studies) <= 3
    )


@pytest.mark.parametrize("grammar", [ATHENA_STYLE, "genn-symbolic", "genn-boolean"], ids="abc")
def test_the_guided_search_works_within_any_grammar(grammar):
    model = gl.GENNClassifier(grammar, generations=12, random_state=0).fit(DATA.X, DATA.y)
    assert set(model.variables_) == set(DATA.causal) and model.best_.score > 0.7
    assert_consistent(model, DATA.X, DATA.y)
    shuffled = np.random.default_rng(1).permutation(DATA.y)
    assert model.fit(DATA.X, shuffled).variables_ == []


def test_tuned_weights_are_written_into_the_codons():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    grammar = "<m> ::= <w> * a - <w> * b\n<w> ::= <d>.<d><d>\n<d> ::= GE_RANGE:10"
    model = gl.GENNRegressor(grammar, scale_inputs=False, scale_outcome=False, generations=6)
    model.set_params(random_state=0).fit(X, 3.14 * X.a - 2.72 * X.b)
    assert model.grammar_.derive(model.genome_).text == "3.14 * a - 2.72 * b"


def test_the_regressor_finds_a_pair_and_predicts_in_the_outcomes_units():
    model = gl.GENNRegressor(random_state=0).fit(DATA.X, QUANTITATIVE)
    assert set(model.variables_) == set(DATA.causal)
    cell_means = QUANTITATIVE.groupby([DATA.X[name] for name in DATA.causal]).transform("mean")
    assert abs(model.predict(DATA.X) - cell_means).mean() < 2
    assert_consistent(model, DATA.X, QUANTITATIVE)


def test_scaling_comes_from_the_training_rows_alone():
    X = pd.DataFrame({"age": np.linspace(20, 60, 100)})
    model = gl.GENNRegressor(random_state=0).fit(X, 1000 + 5 * X.age)
    [age], network = model.network_.inputs, model.network_
    assert (age.low, age.span, network.low, network.span) == (20, 40, 1100, 200)
    beside_outlier = model.predict(pd.DataFrame({"age": [40, 9000]}))[0]
    assert (
        beside_outlier
        == model.predict(pd.DataFrame({"age": [40]}))[0]
        == pytest.approx(1200, abs=8)
    )


@pytest.mark.parametrize(
    ("unit", "outlier", "scale"), [(1e6, 0, False), (1e-4, 0, False), (1, 1e5, True)]
)
def test_inputs_of_unusual_size_are_fitted(unit, outlier, scale):
    X = pd.DataFrame({"a": unit * (DATA.y + np.random.default_rng(0).normal(0, 0.4, 400))})
    X.iloc[0] += outlier
    model = gl.GENNClassifier(scale_inputs=scale, random_state=0).fit(X, DATA.y)
    assert model.score(X, DATA.y) > 0.85


def test_a_number_can_have_a_curved_effect():
    X = np.random.default_rng(0).uniform(-2, 2, (300, 3))
    model = gl.GENNRegressor(random_state=0).fit(X, X[:, 1] ** 2)
    assert model.variables_ == ["V2"] and model.best_.score > 0.95


def test_numbers_categories_odd_names_and_text_labels():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "1:123:A:G": rng.integers(3, size=600),
            "1:123:A:G_a": rng.normal(size=600),
            "PA": rng.normal(50, 10, 600),
            "site `b`": rng.choice(["north", "south", "<west>"], 600),
        }
    )
    risk = X["1:123:A:G"] + (X.PA - 50) / 8 + 2 * (X["site `b`"] == "<west>")
    y = np.where(risk + rng.normal(0, 0.3, 600) > 1.7, "case", "control")
    model = gl.GENNClassifier(random_state=0).fit(X, y)
    assert set(model.variables_) == {"1:123:A:G", "PA", "site `b`"}
    assert model.score(X[X.columns[::-1]], y) > 0.9
    assert model.network_.classes == ("control", "case")
    assert model.predict_proba(X)[y == "case", 0].mean() > 0.8


@pytest.mark.parametrize("genome", ["standard", "mcge", "leap"])
def test_every_pairing_of_operators_runs(genome):
    searches = [
        (gl.GENNClassifier, DATA.y, name) for name in ("tournament", "roulette", "lexicase")
    ]
    searches += [(gl.GENNRegressor, QUANTITATIVE, "epsilon-lexicase")]
    for (estimator, y, selection), initialisation, crossover in product(
        searches, ("sensible", "random"), ("one-point", "subtree", "match")
    ):
        model = estimator(
            search="classic", population=30, generations=4, random_state=0
        ).set_params(
            genome=genome, selection=selection, initialisation=initialisation, crossover=crossover
        )
        assert_consistent(model.fit(DATA.X, y), DATA.X, y)
    assert_consistent(gl.GENNClassifier(genome=genome).fit(DATA.X, DATA.y), DATA.X, DATA.y)


@pytest.mark.parametrize("genome", ["mcge", "leap"])
def test_parents_that_use_few_codons_cross_and_every_used_codon_can_mutate(genome):
    settings = {"search": "classic", "genome": genome, "population": 40, "random_state": 0}
    model = gl.GENNClassifier("<n> ::= PA([<v>])", crossover_rate=1, generations=5, **settings)
    assert len(model.fit(DATA.X, DATA.y).variables_) == 1
    model = gl.GENNClassifier(mutation_rate=1, crossover_rate=0, elites=0, **settings)
    run = model.start(DATA.X, DATA.y)
    before, after = (run.step().population.genomes.codons for _ in range(2))
    assert not np.isin(after, before).any()


def test_a_snps_two_inputs_are_one_variable_in_fold_consistency():
    result = gl.cross_validate(gl.GENNClassifier(), DATA.X, DATA.y, cv=3, random_state=0)
    assert {"_a", "_b"} == {one.name[-2:] for one in result.model.network_.inputs}
    assert result.consistency.to_dict() == dict.fromkeys(DATA.causal, 3)


def test_a_fitness_on_ranks_still_gives_a_useful_threshold():
    grammar = "<n> ::= PA([9, PM([<v>, <v>])])"  # every output is above 0.99
    model = gl.GENNClassifier(
        grammar, search="classic", fitness="auc", generations=3, random_state=0
    )
    assert model.fit(DATA.X, DATA.y).score(DATA.X, DATA.y) > 0.7
    assert (model.predict_proba(DATA.X).argmax(axis=1) == model.predict(DATA.X)).all()


def test_results_do_not_depend_on_n_jobs():
    one, two = (
        gl.GENNRegressor(search="classic", generations=3, random_state=0, n_jobs=n_jobs).fit(
            HELD_OUT.X, HELD_OUT.y * 1.5
        )
        for n_jobs in (1, 2)
    )
    assert one.history_.equals(two.history_) and np.array_equal(one.genome_, two.genome_)


def test_a_schedule_changes_the_settings_during_a_run():
    schedule = {2: {"crossover": "subtree"}, 3: {"derivation_depth": 6}}
    model = gl.GENNClassifier(search="classic", generations=4, schedule=schedule, random_state=0)
    run = model.start(DATA.X, DATA.y)
    observed = [(run.settings.crossover, g.population.records) for g in run]
    assert [name for name, _ in observed] == ["one-point", "one-point", "subtree", "subtree"]
    assert [r.depth[: r.first_step[-1]].max() <= 6 for _, r in observed] == [
        False,
        False,
        False,
        True,
    ]


def test_gpnn_has_the_papers_settings_and_stops_when_it_makes_no_errors():
    data = gl.simulate("xor-3", 50, 50, 2, random_state=0)
    run = (model := gl.GPNNClassifier(random_state=0)).start(data.X, data.y)
    settings = run.settings
    assert (settings.demes, settings.population, run.generations) == (10, 200, 50)
    assert (settings.selection, settings.crossover) == ("shared-roulette", "subtree")
    assert (settings.elites, settings.crossover_rate, settings.mutation_rate) == (20, 1, 0)
    assert model.adopt(run.finish()).score(data.X, data.y) == 1 and len(model.history_) < 50


def test_gpnn_fitness_is_accuracy_less_standard_errors_for_each_variable():
    model = gl.GPNNClassifier(demes=1, generations=3, parsimony=2, random_state=0)
    accuracy = model.fit(DATA.X, DATA.y).score(DATA.X, DATA.y)
    penalty = 2 * len(model.variables_) * np.sqrt(accuracy * (1 - accuracy) / 400)
    assert model.variables_ and model.history_.best_fitness.max() == pytest.approx(
        accuracy - penalty
    )


def test_gpnn_escapes_the_one_neuron_optimum_of_model_2():
    data = gl.simulate("ritchie-2", 200, 200, 2, random_state=0)
    table_accuracy = (
        data.y.groupby([data.X.V1, data.X.V2]).agg(lambda y: max(y.value_counts())).sum()
    )
    model = gl.GPNNClassifier(random_state=0).fit(data.X, data.y)
    assert model.score(data.X, data.y) == pytest.approx(table_accuracy / 400)


def test_the_perceptron_takes_the_simplest_of_the_best_and_finds_the_relevant_inputs():
    data = gl.simulate("xor-3", 100, 100, 6, random_state=0)
    model = BPNNClassifier(layers=[(), (5,), (10,)], momenta=[0.9], epochs=150, permutations=3)
    model.set_params(random_state=0).fit(data.X, data.y)
    assert model.mlp_.hidden_layer_sizes == (5,) and model.architectures_.error[0] > 0.3
    assert set(model.variables_) == set(data.causal) and model.relevance_.sum() == pytest.approx(1)
    assert len(BPNNClassifier().layers) * len(BPNNClassifier().momenta) == 27


@pytest.mark.parametrize("estimator", [gl.GENNClassifier, gl.GENNRegressor])
def test_saving_keeps_the_model(estimator, tmp_path):
    y = QUANTITATIVE if estimator is gl.GENNRegressor else DATA.y
    model = estimator(random_state=0, schedule={2: {"crossover": "match"}}).fit(DATA.X, y)
    gl.save(model, tmp_path / "model.json")
    loaded = gl.load(tmp_path / "model.json")
    assert np.array_equal(loaded.predict(HELD_OUT.X), model.predict(HELD_OUT.X))
    assert (loaded.variables_, list(loaded.front_)) == (model.variables_, list(model.front_))
    assert np.array_equal(loaded.fit(DATA.X, y).genome_, model.genome_)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (gl.GENNClassifier(selection="epsilon-lexicase"), DATA.y, "selection='lexicase'"),
        (gl.GENNRegressor(selection="lexicase"), QUANTITATIVE, "selection='epsilon-lexicase'"),
        (gl.GENNClassifier(fitness="r2"), DATA.y, "fitness must be one of"),
        (gl.GENNClassifier(encoding="Ott"), DATA.y, "Did you mean ott"),
        (gl.GENNClassifier(scale_inputs="false"), DATA.y, "True or False"),
        (gl.GENNClassifier(schedule={3: {"demes": 2}}), DATA.y, "in the schedule"),
        (gl.GENNClassifier("<n> ::= W(Concat(1.53),<v>)"), DATA.y, r"C\+\+ version"),
        (gl.GENNClassifier(), np.arange(400) % 3, "3 classes"),
        (gl.GENNRegressor(), ["a", "b"] * 200, "not numbers"),
        (gl.GENNRegressor(scale_outcome=False), QUANTITATIVE, "scale_outcome=True"),
        (gl.GPNNClassifier(reproduction_rate=1), DATA.y, "reproduction_rate"),
    ],
)
def test_invalid_parameters_are_rejected_before_the_run(model, y, message):
    with pytest.raises((gl.EvolutionError, gl.DataError, gl.GrammarError), match=message):
        model.start(DATA.X, y)


def test_trees_never_load_the_network_kernels():
    code = """
import gedt_lab as gl
from numba.core.dispatcher import Dispatcher
from gedt_lab.networks import forward, parser
data = gl.simulate("xor-3", 50, 50, 3, random_state=0)
gl.GEDTClassifier().fit(data.X, data.y).predict(data.X)
kernels = [v for m in (forward, parser) for v in vars(m).values() if isinstance(v, Dispatcher)]
assert kernels and not any(kernel.signatures for kernel in kernels)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
