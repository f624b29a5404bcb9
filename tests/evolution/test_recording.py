"""Recording, lineage, initial individuals and comparisons of runs."""

import random
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

import gedt_lab as gl
from gedt_lab.grammar.changes import cross

DATA = gl.simulate("xor-3", 60, 60, 5, random_state=0)
SUMS = "<e> ::= (<e><op><e>) | <x>\n<op> ::= + | *\n<x> ::= a | b | c"


def score_text(text):
    return text.count("a") - abs(len(text) - 30) / 4


def evolve_sums(**settings):
    defaults = {"population": 16, "generations": 8, "mutation_rate": 0.05, "random_state": 0}
    return gl.evolve(SUMS, score_text, **defaults | {"duplication_rate": 0.3} | settings)


def iter_births(run):
    return (birth for number in run.recorder.numbers for birth in run.recorder[number])


@pytest.mark.parametrize("genome", ["standard", "mcge", "leap"])
@pytest.mark.parametrize("crossover", ["one-point", "subtree", "match"])
def test_the_record_accounts_for_every_codon_and_changes_no_result(genome, crossover):
    run, unrecorded = (evolve_sums(genome=genome, crossover=crossover, record=r) for r in (1, 0))
    assert run.history.equals(unrecorded.history)
    assert np.array_equal(*(r.latest.population.genomes.codons for r in (run, unrecorded)))
    grammar, births = run.problem.grammar, [b for b in iter_births(run) if b.generation]
    assert {birth.operator for birth in births} >= {"elite", "copy", crossover}
    for birth in births:
        child, unmutated = birth.individual.genome, birth.unmutated_genome
        parents = [parent.individual for parent in birth.parents]
        assert tuple(np.flatnonzero(child != unmutated)) == birth.mutated_positions
        assert len(birth.sources) == len(child)
        length = len(child) - len(birth.duplicated)
        assert np.array_equal(unmutated[length:], unmutated[list(birth.duplicated)])
        if birth.operator in ("subtree", "match"):
            choices = [{s.position: s[:2] for s in p.derivation.steps} for p in parents]
            for step in grammar.derive(unmutated).steps:
                if step.codon is None or step.position in birth.mutated_positions or step.wrap:
                    continue
                source = birth.sources[step.position]
                assert source or crossover == "match"  # which can change the rules that follow
                if source and not parents[source[0]].derivation.wraps_used:
                    assert choices[source[0]][source[1]] == step[:2]
            continue
        for position, source in enumerate(birth.sources):
            inherited = [child[position] in parent.genome for parent in parents]
            assert (
                parents[source[0]].genome[source[1]] == child[position]
                if source
                else not any(inherited)
            )
        if birth.cuts:
            expected = cross(grammar, *(p.genome for p in parents), birth.cuts, birth.chromosome)
            pairs = zip(expected.child.codons, unmutated[:length].tolist(), strict=False)
            assert all(old == new for old, new in pairs)


def test_the_record_holds_tournaments_elites_and_migrants():
    run = evolve_sums(demes=2, migration_interval=3, elites=2, record=True)
    record, previous = run.recorder[3], run.recorder[2]
    assert [birth.operator for birth in record][16:19] == ["elite", "elite", "migrant"]
    assert previous.fitness[record[18].parent_indices[0]] == previous.fitness[:16].max()
    for birth in record:
        assert len(birth.selections) == len(birth.parents) * (birth.index % 16 > 2)
        for event in birth.selections:
            assert {index // 16 for index in event.candidates} == {birth.deme}
            assert event.winner == max(event.candidates, key=previous.fitness.__getitem__)


def test_the_record_holds_the_roulette_wheel():
    run = gl.evolve(SUMS, len, population=9, generations=2, selection="roulette", record=True)
    event, fitness = run.recorder[1][1].selections[0], run.recorder[0].fitness
    assert event.probabilities == pytest.approx(fitness[list(event.candidates)] / fitness.sum())


@pytest.mark.parametrize("record", [False, True])
def test_each_codon_is_traced_to_the_ancestor_that_created_it(record):
    run, oracle = (
        evolve_sums(generations=25, record=record),
        evolve_sums(generations=25, record=True),
    )
    first_generation = {}
    for birth in iter_births(oracle):
        for codon in birth.individual.genome.tolist():  # 32 random bits identify a codon
            first_generation.setdefault(codon, (birth.generation, birth.index))
    for individual in (run.best, 5):
        lineage = run.trace_lineage(individual)
        genome = (run.individual(5) if isinstance(individual, int) else individual).genome.tolist()
        assert [(b.generation, b.index) for b in lineage.codon_origins] == [
            first_generation[c] for c in genome
        ]
        assert not lineage.truncated and lineage.ancestors[-1].operator == "initial"
        assert lineage.to_frame().codons.sum() == len(genome)
        phenotype = lineage.birth.individual.text
        holders = [a for a in lineage.ancestors if phenotype in (a.individual.text or "")]
        assert lineage.first_appearances[0] == holders[-1]


def test_a_guided_winner_is_traced_to_the_guided_search():
    data = gl.simulate("xor-3", 100, 100, 40, random_state=0)
    run = gl.GEDTClassifier(random_state=0).start(data.X, data.y).finish()
    assert "guided" in {birth.operator for birth in run.trace_lineage(run.best).ancestors}


def test_the_recording_is_bounded_and_an_older_individual_is_replayed():
    run = evolve_sums(generations=200, finish=False)
    recorder, first = run.start_recording(max_bytes=100_000), run.best
    run.finish()
    assert recorder.byte_count <= 100_000 and recorder.numbers[0] > 100
    assert run.trace_lineage(3).truncated
    assert run.trace_lineage(first).birth.generation == 0


def test_a_late_recording_includes_the_earlier_generations():
    run = evolve_sums(finish=False)
    run.step()
    run.settings = replace(run.settings, crossover="subtree")
    run.step()
    assert run.start_recording().numbers == [0, 1]
    assert run.finish().recorder.latest.previous.number == 6


def test_a_random_fitness_cannot_be_replayed():
    rng = random.Random(0)
    run = gl.evolve(SUMS, lambda _: rng.random(), population=20, generations=5, random_state=0)
    with pytest.raises(gl.EvolutionError, match="record=True"):
        run.trace_lineage(0)


def test_initial_individuals_take_the_first_indices():
    donor = evolve_sums().best
    run = evolve_sums(initial_individuals=["(a+b)", donor, [1, 2]], record=True)
    births = list(run.recorder[0])
    assert [birth.individual.text for birth in births[:3]] == ["(a+b)", donor.text, "c"]
    assert [birth.operator for birth in births[2:4]] == ["seeded", "initial"]
    assert len(births) == 16


@pytest.mark.parametrize(
    ("individuals", "message"),
    [
        ("a", "must be a list"),
        (["a", "d"], r"\[1\].*cannot derive"),
        ([[0]], "invalid"),
        ([3], "expected text"),
        (["a"] * 17, "exceed"),
    ],
)
def test_invalid_initial_individuals_are_rejected(individuals, message):
    with pytest.raises(gl.EvolutionError, match=message):
        evolve_sums(initial_individuals=individuals)


@pytest.mark.parametrize("search", ["classic", "guided"])
def test_an_estimator_starts_from_a_tree(search):
    tree = gl.Tree.parse("V1 0 + 1 V2 0 - 1 + 2 - 2 +")
    model = gl.GEDTClassifier(search=search, initial_individuals=[tree, " V3 0 (+)  1 - 2 +"])
    run = model.start(DATA.X, DATA.y)
    assert [run.individual(i).text for i in (0, 1)] == [tree.text, "V3 0 + 1 - 2 +"]


@pytest.mark.parametrize(
    "grammar", ["thesis", "arithmetic", "sentences", "<s> ::= <s><s> | a | b | ab"]
)
def test_sensible_initialisation_gives_distinct_phenotypes(grammar):
    run = gl.evolve(grammar, len, generations=1, random_state=0)
    assert len({run.individual(index).text for index in range(500)}) == 500


def test_diversity_counts_texts_in_an_ambiguous_grammar():
    run = gl.evolve("<s> ::= <a><a> | xx | xy\n<a> ::= x | y", len, population=40, generations=1)
    assert run.history.diversity[0] == 4 / 40


def test_further_attempts_replace_invalid_and_duplicate_children():
    once, repeated = (
        gl.GEDTClassifier(search="classic", generations=15, max_attempts=n, random_state=0)
        .fit(DATA.X, DATA.y)
        .history_
        for n in (1, 10)
    )
    assert repeated.invalid_share.mean() * 5 < once.invalid_share.mean()
    assert repeated.diversity.mean() > 0.9 > once.diversity.mean()


@pytest.mark.parametrize("value", [(1.0,), "high", [1, 2]])
def test_a_fitness_that_is_not_a_number_is_rejected(value):
    with pytest.raises(gl.EvolutionError, match="fitness must return one number"):
        gl.evolve(SUMS, lambda _: value)


def test_a_comparison_matches_separate_runs():
    settings, rates = {"population": 12, "generations": 6}, [0, 0.05]
    result = gl.compare_runs(
        SUMS, score_text, setting="mutation_rate", values=rates, seeds=5, success=6, **settings
    )
    assert result.summary.index.tolist() == ["0", "0.05", "random search"]
    assert set(result.summary.evaluations) == {72}
    runs = [
        gl.evolve(SUMS, score_text, mutation_rate=0.05, random_state=s, **settings)
        for s in range(5)
    ]
    fitness = np.array([run.history.best_fitness for run in runs])
    curve = result.curves.query("label == '0.05'")[["low", "median", "high"]]
    assert pytest.approx(np.quantile(fitness, [0.25, 0.5, 0.75], axis=0)) == curve.to_numpy().T
    row, rate, z = result.summary.loc["0.05"], np.mean(fitness[:, -1] >= 6), norm.ppf(0.975)
    wilson_high = (rate + z**2 / 10 + z * np.sqrt(rate * (1 - rate) / 5 + z**2 / 100)) / (
        1 + z**2 / 5
    )
    assert (row.success_rate, row.success_high) == pytest.approx((rate, wilson_high))


def test_a_comparison_of_budgets_has_a_baseline_for_each():
    model = gl.GEDTClassifier(search="classic", generations=3)
    result = gl.compare_runs(
        model,
        DATA.X,
        DATA.y,
        setting="population",
        values=[10, 30],
        seeds=2,
        success=lambda best: "V" in best.text,
    )
    assert result.baselines == ("random search, 10", "random search, 30")
    assert result.summary.evaluations.tolist() == [30, 90, 30, 90]


def test_a_comparison_names_an_unknown_setting():
    for source in [(SUMS, len), (gl.GEDTClassifier(), DATA.X, DATA.y)]:
        with pytest.raises(gl.EvolutionError, match="Did you mean elites"):
            gl.compare_runs(*source, setting="elite", values=[1])
