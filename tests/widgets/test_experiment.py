import pytest
from widget_helpers import get_text

import gedt_lab as gl
from gedt_lab.evolution.example_problems import StringMatch
from gedt_lab.widgets import EvolutionExperiment, State
from gedt_lab.widgets.tree_editor import TreeEditor


def play_to_end(experiment):
    experiment.panel.dispatch_event("run")
    while experiment.sections["Overview"].is_playing:
        experiment.panel.dispatch_event("tick", 0)


def create_state():
    state = State()
    state.use_data(gl.example())
    return state


def test_the_run_equals_the_same_call_in_python():
    settings = {"population": 20, "generations": 8, "mutation_rate": 0.1, "random_state": 3}
    play_to_end(experiment := EvolutionExperiment(target="grammar", **settings))
    fitness = StringMatch("grammar")
    assert experiment.run.history.equals(gl.evolve(fitness.grammar, fitness, **settings).history)


def test_pins_outlast_a_setting_but_not_a_problem():
    play_to_end(experiment := EvolutionExperiment(generations=3))
    experiment.panel.dispatch_event("pin")
    experiment.panel.dispatch_event("set", "selection", "roulette")
    assert experiment.run is None and "Pinned: generations=3" in get_text(experiment.panel)
    experiment.problem = "curve"
    assert "Pinned" not in get_text(experiment.panel)


def test_invalid_input_keeps_the_run():
    play_to_end(experiment := EvolutionExperiment(problem="curve", generations=3))
    run = experiment.run
    for event in (
        ("set", "mutation_rate", 7),
        ("set", "random_state", -1),
        ("set", "selection", "lexicase"),
        ("target", "2x"),
    ):
        with pytest.raises(gl.EvolutionError):
            experiment.panel.dispatch_event(*event)
        assert experiment.run is run


def test_an_error_in_the_fitness_function_is_shown():
    experiment = EvolutionExperiment("sentences", lambda text: 1 / 0, section="Generation")
    assert "ZeroDivisionError" in get_text(experiment.panel)
    experiment.fitness = len
    assert "Generation 0 is ranked" in get_text(experiment.panel)


def test_stepping_back_across_generations_restores_each_frame():
    panel, frames = EvolutionExperiment(section="Generation").panel, []
    for _ in range(60):
        frames.append(panel.html)
        panel.dispatch_event("ArrowRight")
    assert "Generation 2" in panel.html
    for frame in reversed(frames):
        panel.dispatch_event("ArrowLeft")
        assert panel.html == frame


@pytest.mark.parametrize("problem", ["classic", "guided"])
def test_an_ancestor_opens_in_the_tree_view(problem):
    state = create_state()
    experiment = EvolutionExperiment(problem=problem, section="Lineage", state=state, generations=5)
    experiment.panel.dispatch_event("ancestor", 1)
    experiment.panel.dispatch_event("open", "Tree")
    oldest = experiment.run.trace_lineage(experiment.run.best).ancestors[-1]
    assert state.tab == "Tree" and state.tree == gl.Tree.parse(oldest.individual.text)


def test_grammars_are_compared_by_name():
    experiment = EvolutionExperiment(problem="classic", section="Comparison", generations=2)
    for name, value in {"setting": "grammar", "seeds": 2}.items():
        experiment.panel.dispatch_event("field", name, value)
    experiment.panel.dispatch_event("compare")
    experiment.sections["Comparison"].thread.join()
    assert "random search, dominant-recessive" in get_text(experiment.panel)


def test_edits_update_the_score_and_the_genome_and_can_be_undone():
    state = create_state()
    state.show_tree(original := gl.Tree.parse("V3 0 - 1 + 2 -").with_data(*state.training))
    panel = TreeEditor(state=state).panel
    for node in (3, 2, 1):
        state.select_node(node)
        panel.dispatch_event("column", "V11")
    X, y = state.training
    score = (state.tree.predict(X) == y).groupby(y).mean().mean()
    assert score > 0.75 and f"{score:.1%}" in get_text(panel)
    assert state.inspected.individual.derive().text == state.tree.text
    for _ in range(3):
        panel.dispatch_event("undo")
    assert state.tree == original
