import re
from html import unescape

import numpy as np
import pytest

import gedt_lab as gl
from gedt_lab.evolution.example_problems import StringMatch
from gedt_lab.views.comparison import plot_comparison, render_comparison
from gedt_lab.views.generation_frames import GenerationFrames, show_generation
from gedt_lab.views.lineage import LineagePanels, render_lineage

FITNESS = StringMatch("<b>gene")
DATA = gl.example()


def record_run(**settings):
    settings = {"population": 10, "generations": 6, "mutation_rate": 0.1} | settings
    return gl.evolve(FITNESS.grammar, FITNESS, record=True, random_state=0, **settings)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"selection": "roulette", "crossover": "subtree"},
        {"genome": "mcge", "duplication_rate": 0.5},
        {"genome": "leap", "crossover": "match"},
        {"demes": 2, "migration_interval": 1, "elites": 2},
        {"initialisation": "random", "initial_length": (2, 6), "wraps": 0, "elites": 0},
    ],
    ids=str,
)
def test_every_step_and_lineage_renders(settings):
    run = record_run(**settings)
    frames = GenerationFrames(record := run.recorder[2])
    counts = [step.child_count for step in frames.steps]
    assert counts == sorted(counts) and set(counts) == set(range(len(record) + 1))
    for index, step in enumerate(frames.steps):
        assert step.sentence in unescape(frames.render_step(index))
        if step.question:
            assert step.sentence not in unescape(frames.render_step(index, asking=True))
    for birth in record:
        assert "Phenotype" in render_lineage(run.trace_lineage(birth))


def test_a_tournament_names_the_fittest_entrant():
    for step in GenerationFrames(record_run().recorder[3]).steps:
        if step.kind == "selection":
            *entrants, winner = map(int, re.findall(r"#(\d+)", step.sentence))
            assert {winner, min(entrants)} <= step.answers <= set(entrants)


def test_the_first_generation_has_no_steps():
    with pytest.raises(gl.EvolutionError, match="no recorded parents"):
        show_generation(record_run().recorder[0])


def test_each_codon_is_captioned_with_an_ancestor_that_has_it():
    run = record_run(generations=30)
    panels = LineagePanels(run.trace_lineage(run.best))
    ancestors = {number: birth for birth, number in panels.numbers.items()}
    captions = re.findall(r'title="Codon (\d+): &lt;.*?<small>#(\d+)', panels.render_genome())
    assert len({number for _, number in captions}) > 1
    for position, number in captions:
        assert run.best.genome[int(position) - 1] in ancestors[int(number)].individual.genome


def test_a_guided_winner_is_not_presented_as_evolved():
    run = gl.GEDTClassifier(random_state=0).start(DATA.X, DATA.y).finish()
    html = render_lineage(run.trace_lineage(run.best))
    assert "guided search wrote" in html
    assert all(f"<code>{name}</code>" in html for name in DATA.causal)


def test_comparison_plots_the_medians_and_lists_random_search():
    comparison = gl.compare_runs(
        FITNESS.grammar,
        FITNESS,
        setting="elites",
        values=[0, 1],
        seeds=3,
        population=8,
        generations=4,
    )
    final = comparison.runs.query("label == '1' and generation == 3")["best_fitness"]
    assert plot_comparison(comparison).axes[0].lines[1].get_ydata()[-1] == np.median(final)
    assert "random search" in render_comparison(comparison)
