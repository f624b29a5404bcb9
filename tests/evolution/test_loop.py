import itertools
import tracemalloc

import numpy as np
import pytest

import gedt_lab as gl
from gedt_lab.evolution import Run, Settings
from gedt_lab.evolution.population import evaluate_population
from gedt_lab.evolution.selection import (
    compute_roulette_probabilities,
    select_lexicase,
    select_roulette,
    select_tournament,
    share_fitness,
)
from gedt_lab.evolution.settings import build_schedule
from gedt_lab.evolution.variation import generate_offspring
from gedt_lab.grammar.encoder import create_encoder
from gedt_lab.grammar.mapper import pack_genomes
from gedt_lab.jit import create_random_stream

DATA = gl.simulate("xor-3", 100, 100, 4, random_state=0)
LETTERS = "<word> ::= " + "<c>" * 12 + "\n<c> ::= a | b | c | d"


def create_classic_model(**settings):
    return gl.GEDTClassifier(search="classic", random_state=0, **{"population": 60} | settings)


@pytest.mark.parametrize("genome", ["standard", "mcge", "leap"])
@pytest.mark.parametrize("crossover", ["one-point", "subtree", "match"])
def test_every_operator_combination_returns_a_consistent_model(genome, crossover):
    for initialisation, selection, consumption in itertools.product(
        ["sensible", "random"], ["tournament", "shared-roulette", "lexicase"], ["lazy", "eager"]
    ):
        model = create_classic_model(
            genome=genome, crossover=crossover, initialisation=initialisation,
            selection=selection, consumption=consumption, generations=8, duplication_rate=0.3,
        ).fit(DATA.X, DATA.y)  # fmt: skip
        assert model.grammar_.derive(model.genome_).text == model.tree_.text
        assert model.history_.best_fitness.is_monotonic_increasing
        assert model.history_.best_fitness.iloc[-1] == pytest.approx(model.score(DATA.X, DATA.y))


def test_classic_search_solves_a_small_xor():
    assert create_classic_model(population=500).fit(DATA.X, DATA.y).score(DATA.X, DATA.y) > 0.9


def test_any_grammar_evolves_against_a_function():
    target = "abcdabcdabcd"
    run = gl.evolve(
        LETTERS,
        lambda t: sum(map(str.__eq__, t, target, strict=False)),
        generations=40,
        random_state=1,
    )
    assert run.best.text == target
    assert len(run.history) == 40


def generate_children(operator, **rates):
    """Return two parents' genomes, 2,000 of their children, and the grammar."""
    run = gl.evolve(LETTERS, len, population=2, random_state=0, finish=False)
    grammar = run.problem.grammar
    genomes = pack_genomes([grammar.encode("a" * 12), grammar.encode("b" * 12)])
    defaults = {"mutation_rate": 0, "duplication_rate": 0, "max_attempts": 1}
    settings = Settings(crossover=operator, **defaults | rates)
    pairs, parents = np.tile([0, 1], (2000, 1)), evaluate_population(run.problem, genomes, 10)
    encoder = create_encoder(grammar.tables, create_random_stream(0))
    children, _, _ = generate_offspring(run.problem, parents, pairs, settings, encoder)
    return genomes, [children.get_genome(i) for i in range(2000)], grammar


def test_one_point_crossover_cuts_within_the_codons_used():
    parents, children, _ = generate_children("one-point", crossover_rate=1)
    first, second = parents.get_genome(0).tolist(), parents.get_genome(1).tolist()
    possible = {(*first[:a], *second[b:]) for a in range(1, 13) for b in range(1, 13)}
    assert {tuple(child.tolist()) for child in children} == possible


def test_subtree_crossover_swaps_one_subtree():
    _, children, grammar = generate_children("subtree", crossover_rate=1)
    assert {grammar.derive(child).text.count("b") for child in children[:300]} == {1, 12}


def test_mutation_and_duplication_keep_their_rates():
    parents, children, _ = generate_children("one-point", crossover_rate=0, mutation_rate=0.1)
    assert np.mean(np.array(children) != parents.get_genome(0), axis=0) == pytest.approx(
        0.1, abs=0.025
    )
    _, children, _ = generate_children("one-point", crossover_rate=0, duplication_rate=0.5)
    longer = [child for child in children if len(child) > len(parents.get_genome(0))]
    assert len(longer) == pytest.approx(1000, abs=80)
    assert all(set(child) == set(parents.get_genome(0)) for child in longer)


def test_selection_frequencies_match_theory():
    rng, fitness = np.random.default_rng(0), np.array([1.0, 2, 3, 4])

    def compute_frequencies(chosen):
        return np.bincount(chosen, minlength=4) / len(chosen)

    assert compute_roulette_probabilities(fitness) == pytest.approx(fitness / 10)
    winners = select_roulette(fitness / 10, 20000, rng)
    assert compute_frequencies(winners) == pytest.approx(fitness / 10, abs=0.015)
    assert share_fitness(np.array([1.0, 2, 3, 3])) == pytest.approx([0, 1 / 16, 1 / 2, 1 / 2])
    entrants, winners = np.empty((20000, 2), np.int64), np.empty(20000, np.int64)
    select_tournament(fitness, np.arange(4), create_random_stream(0), entrants, winners)
    assert (winners == entrants.max(axis=1)).all()
    assert compute_frequencies(winners) == pytest.approx(np.array([1, 3, 5, 7]) / 16, abs=0.015)
    # Two identical individuals pass cases 0 and 1, one passes case 2, and the last is dominated.
    case_bits = np.array([[0b011], [0b011], [0b100], [0b001]], np.uint64)
    assert compute_frequencies(select_lexicase(case_bits, 20000, rng)) == pytest.approx(
        [1 / 3] * 3 + [0], abs=0.015
    )


def test_migration_copies_each_demes_best_to_the_others():
    run = create_classic_model(demes=3, migration_interval=2).start(DATA.X, DATA.y)
    run.step()
    fitness = run.step().population.scores.fitness.reshape(3, -1)
    assert len(set(fitness.max(axis=1))) > 1
    after = run.step().population.scores.fitness.reshape(3, -1)
    assert all(set(fitness.max(axis=1)) <= set(deme) for deme in after)


@pytest.mark.parametrize("search", ["classic", "guided"])
def test_a_resumed_run_equals_an_uninterrupted_run(search):
    model = gl.GEDTClassifier(search=search, generations=9, random_state=3)
    run = model.start(DATA.X, DATA.y)
    list(itertools.islice(run, 4))
    assert len(run.history) == 4
    assert run.finish().history.equals(model.fit(DATA.X, DATA.y).history_)


def test_ctrl_c_keeps_the_best_so_far():
    values = []

    def fitness(text):
        if len(values) == 1500:
            raise KeyboardInterrupt
        values.append(text.count("a"))
        return values[-1]

    run = gl.evolve(LETTERS, fitness, random_state=0)
    assert run.interrupted and 0 < len(run.history) < 100
    assert run.best.fitness >= max(values[:900])


def test_memory_does_not_grow_with_generations():
    run = create_classic_model(population=200, duplication_rate=0.5).start(DATA.X, DATA.y)
    tracemalloc.start()
    allocated = []
    for _ in range(2):
        for _ in range(200):
            run.step()
        allocated.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert allocated[1] - allocated[0] < 200 * 2000  # the history's rows


@pytest.mark.parametrize(
    "setting",
    [
        {"population": 1}, {"population": 10**9}, {"generations": 0}, {"max_depth": 0},
        {"mutation_rate": 2}, {"selection": "turnament"}, {"search": "fast"}, {"elites": 60},
        {"fitness": "r2"}, {"wraps": -1}, {"genome": "x"}, {"effort": 0}, {"n_jobs": 0},
        {"random_state": -1}, {"demes": 61}, {"selection": "epsilon-lexicase"}, {"grammar": 3},
    ],
    ids=str,
)  # fmt: skip
def test_invalid_settings_are_rejected_by_name(setting):
    name, value = next(iter(setting.items()))
    with pytest.raises(ValueError, match=f"{name}|{value}"):
        create_classic_model().set_params(**setting).start(DATA.X, DATA.y)


def test_an_all_invalid_population_raises_with_advice():
    with pytest.raises(gl.EvolutionError, match="increase wraps"):
        gl.evolve(LETTERS, len, initialisation="random", initial_length=(1, 2))
    with pytest.raises(gl.EvolutionError, match="max_depth"):
        deep = "<t> ::= <v> 0 <u> 1 <u> 2 <u>\n<u> ::= <v> 0 + 1 - 2 +"
        create_classic_model(grammar=deep, max_depth=1).fit(DATA.X, DATA.y)


def test_a_schedule_changes_settings_and_a_target_fitness_ends_the_run():
    problem = gl.evolve(LETTERS, lambda text: text.count("a"), finish=False).problem
    settings = Settings(population=100)
    schedule = build_schedule(settings, {3: {"mutation_rate": 0.05}, 2: {"crossover": "subtree"}})
    run = Run(problem, settings, 0, schedule=schedule, target_fitness=12)
    observed = [(run.settings.crossover, run.settings.mutation_rate) for _ in run]
    assert observed[1:4] == [("one-point", 0.01), ("subtree", 0.01), ("subtree", 0.05)]
    assert run.history.best_fitness.tolist().index(12) == len(observed) - 1
    with pytest.raises(gl.EvolutionError, match="setting in the schedule"):
        build_schedule(settings, {1: {"population": 5}})


@pytest.mark.parametrize(
    ("snp_count", "settings", "expected"),
    [
        (10, {}, (500, 100, (5, 5))),
        (100, {}, (29_700, 20, (5, 5))),
        (100, {"demes": 5, "generations": 7}, (5_940, 7, (5, 5))),
        (100, {"population": 80, "initial_depth": (4, 7)}, (80, 100, (4, 7))),
        (100, {"population": 500}, (500, 100, (6, 6))),
        (100, {"population": 500, "max_depth": 2}, (500, 100, (5, 5))),
        (100, {"selection": "lexicase", "max_depth": 1}, (500, 100, None)),
        (300, {"grammar": "mixed"}, (40_000, 20, (6, 6))),
    ],
)
def test_the_default_budget_follows_the_number_of_variables(snp_count, settings, expected):
    data = gl.simulate("xor-3", 30, 30, snp_count, random_state=0)
    actual = gl.GEDTClassifier(search="classic", **settings).start(data.X, data.y).settings
    assert (actual.population, actual.generations, actual.initial_depth) == expected


def test_default_evolution_finds_a_pure_pair_among_100_snps():
    data = gl.simulate("xor-2", snps=100, random_state=0)
    run = gl.GEDTClassifier(search="classic", random_state=0).start(data.X, data.y).finish(False)
    assert set(data.causal) <= set(run.best.text.split())
