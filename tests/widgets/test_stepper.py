import re

import pytest
from widget_helpers import get_text

import gedt_lab as gl
from gedt_lab.grammar import list_bundled_grammars
from gedt_lab.grammar.example import EXAMPLE_GENOME, EXAMPLE_NOTE, SAMPLE_GENOMES
from gedt_lab.widgets import DerivationStepper, State
from gedt_lab.widgets.inspected_tree import Individual

FIGURE_4 = "V1 0 V2 0 + 1 - 2 - 1 + 2 V3 0 + 1 - 2 -"


def get_stepper_text(stepper):
    return " ".join(map(get_text, stepper.children))


def open_tool(stepper, name):
    stepper.tool = name
    return stepper.tools[name]


@pytest.fixture
def state():
    state = State()
    state.use_data(gl.simulate("xor-3", 60, 60, snps=6, random_state=0))
    return state


def test_default_genome_steps_in_both_directions():
    stepper = DerivationStepper()
    assert (stepper.genome, stepper.step) == (EXAMPLE_GENOME, 0)
    assert EXAMPLE_NOTE in get_stepper_text(stepper)
    stepper.step_back()
    stepper.step_forward()
    assert "<S> has only one alternative, so no codon is read" in get_stepper_text(stepper)
    stepper.step_forward()
    assert "Codon 1 is 124; 124 mod 2 = 0, so take alternative 0." in get_stepper_text(stepper)
    assert stepper.state.step == 1
    stepper.header.dispatch_event("seek", 30)
    stepper.step_forward()
    assert stepper.step == 30
    assert FIGURE_4 in get_stepper_text(stepper)
    assert "30 steps read 20 codons" in get_stepper_text(stepper)


def test_wrapping_and_mapping_failure_are_explained():
    stepper = DerivationStepper(genome="0 4")
    stepper.header.dispatch_event("codon", 0)
    stepper.header.dispatch_event("codon", 0)  # the next time it is read
    assert "so wrap: codon 1 is 0" in get_stepper_text(stepper)
    stepper.header.dispatch_event("End")
    assert "Invalid. The codons ran out" in get_stepper_text(stepper)
    assert "It stopped at <pseudov>" in get_stepper_text(stepper)
    assert "Decision tree" in get_stepper_text(stepper)


def test_edit_shows_its_effect_and_can_be_undone():
    stepper = DerivationStepper()
    edit = open_tool(stepper, "Edit")
    stepper.header.dispatch_event("codon", 2)
    edit.dispatch_event("value", re.findall(r'<button data-value="(\d+)"', edit.html)[-1])
    assert "Ripple. Codon 3 went from 58 to 59." in get_stepper_text(stepper)
    assert FIGURE_4 in get_stepper_text(stepper)
    assert stepper.derivation.text == "V1 0 - 1 + 2 -"
    stepper.header.dispatch_event("codon", 20)  # never read, but it can be edited
    edit.dispatch_event("value", "7")
    assert (stepper.genome[20], stepper.change.kind) == (7, "silent")
    edit.dispatch_event("genome", "0 0")
    assert stepper.change.kind == "fatal"
    edit.dispatch_event("random")
    assert stepper.derivation.valid
    for _ in range(5):
        edit.dispatch_event("undo")
    assert (stepper.genome, stepper.change) == (EXAMPLE_GENOME, None)


@pytest.mark.parametrize(
    ("field", "text"), [("value", "-1"), ("value", "9" * 12), ("genome", "1 x")]
)
def test_invalid_entry_raises_and_changes_nothing(field, text):
    stepper = DerivationStepper()
    with pytest.raises(gl.GrammarError):
        open_tool(stepper, "Edit").dispatch_event(field, text)
    assert stepper.genome == EXAMPLE_GENOME


def test_child_codons_are_coloured_by_parent():
    stepper = DerivationStepper()
    cross = open_tool(stepper, "Cross")
    cross.dispatch_event("last", 1)
    cross.dispatch_event("first", 2)
    assert stepper.genome == EXAMPLE_GENOME
    cross.dispatch_event("child")
    assert stepper.genome == EXAMPLE_GENOME[:2] + SAMPLE_GENOMES[2][2:]
    assert re.findall("gl-from-(.)", stepper.header.html) == ["a"] * 2 + ["b"] * 20
    cross.dispatch_event("genome", "5 6 7")
    assert stepper.genome == (124, 200, 7)
    cross.dispatch_event("parent")
    assert stepper.genome == EXAMPLE_GENOME
    assert "gl-from" not in stepper.header.html
    assert stepper.cross_genome([9, 8, 7], (1, 1)).child.codons == stepper.genome == (124, 8, 7)


def test_quiz_hides_the_production_until_answered():
    stepper = DerivationStepper(genome=[0, 206, 1, 1, 1, 1, 1, 1])
    stepper.quiz = True
    assert stepper.submit_answer(0)
    stepper.step = 99
    stepper.step_forward()
    assert stepper.step == 3
    assert not stepper.submit_answer(5)
    assert "Which is taken?" in get_stepper_text(stepper)
    assert "V7" not in get_stepper_text(stepper)
    stepper.body.dispatch_event("typed", 2, " 6")
    assert "206 mod 100 = 6" in get_stepper_text(stepper)
    assert "V7" in stepper.body.html
    stepper.step_forward()
    stepper.step_forward()  # <val0> has no choice to ask about
    assert stepper.step == 5


@pytest.mark.parametrize(
    ("kind", "expected_text"),
    [
        ("mcge", "Codon 2 of chromosome <pseudov> is 58"),
        ("leap", "leap: the <pseudov> slot of frame 2"),
    ],
)
def test_chromosomes_and_frames(kind, expected_text):
    stepper = DerivationStepper()
    open_tool(stepper, "Reading").dispatch_event("kind", kind)
    stepper.step = 5
    assert expected_text in get_stepper_text(stepper)
    assert stepper.derivation.text == FIGURE_4
    assert stepper.header.html.count("gl-slot") == 3
    open_tool(stepper, "Cross").dispatch_event("child")
    assert len(stepper.genome) % 3 == 0


@pytest.mark.parametrize("name", list_bundled_grammars())
def test_every_bundled_grammar_opens_on_a_valid_genome(name):
    stepper = DerivationStepper(name)
    stepper.step = len(stepper.derivation.steps)
    assert "Complete." in get_stepper_text(stepper)


@pytest.mark.parametrize(
    "genome", [[], [0] * 5000, [2**32 - 1] * 3], ids=["none", "runaway", "wide"]
)
@pytest.mark.parametrize("grammar", ["thesis", "<a> ::= <a><a> | ", "<a> ::= ' '"])
def test_degenerate_inputs_render_at_a_bounded_size(grammar, genome):
    stepper = DerivationStepper(grammar, genome)
    for tool in ("Edit", "Cross", "Reading"):
        stepper.tool, stepper.step = tool, 10**6
        assert ("Complete." if stepper.derivation.valid else "Invalid.") in get_stepper_text(
            stepper
        )
    assert len(stepper.header.html + stepper.body.html) < 600_000


def test_fitted_model_opens_on_its_genome(state):
    model = gl.GEDTClassifier(population=30, generations=2, random_state=0)
    with pytest.raises(gl.GrammarError, match="fit first"):
        DerivationStepper(model)
    stepper = DerivationStepper(model.fit(*state.training))
    assert gl.Tree.parse(stepper.derivation.text) == model.tree_
    assert "32 bits" in get_stepper_text(stepper)


def test_tree_opens_in_the_inspector_with_linked_selection(state):
    stepper = DerivationStepper(state=state)
    stepper.body.dispatch_event("inspect")
    assert (state.tab, state.tree.text) == ("Tree", stepper.derivation.text)
    assert sum(state.tree.root.counts) == len(state.training.y)
    stepper.header.dispatch_event("codon", 3)
    assert state.node == 1
    state.select_node(2)
    assert "Codon 5 is 203" in get_stepper_text(stepper)


def test_tree_that_mismatches_the_data_cannot_be_opened(state):
    stepper = DerivationStepper(state=state)
    assert "Open in Tree" in get_stepper_text(stepper)
    state.individual = Individual(gl.Grammar.load("thesis", ["x", "y"]), EXAMPLE_GENOME)
    assert "Open in Tree" not in get_stepper_text(stepper)
    with pytest.raises(gl.TreeError, match="not a column"):
        stepper.open_tree()


def test_stepper_follows_grammar_and_data_changes(state):
    stepper = DerivationStepper(genome=SAMPLE_GENOMES[0], state=state)
    state.grammar = gl.Grammar.load("dominant-recessive")
    assert (stepper.genome, stepper.derivation.text[:2]) == (SAMPLE_GENOMES[0], "if")
    state.use_data(gl.simulate("xor-3", 20, 20, snps=3, random_state=0))
    assert stepper.genome == SAMPLE_GENOMES[0]
    assert len(stepper.grammar.rules["data-snp"].alternatives) == 3


@pytest.mark.parametrize("kind", ["mcge", "leap"])
def test_crossover_of_other_genome_types_has_valid_parents(kind):
    stepper = gl.widgets.DerivationStepper()
    stepper.tools["Reading"].dispatch_event("kind", kind)
    stepper.tool = "Cross"
    crossover = stepper.tools["Cross"].crossover
    assert all(parent.valid for parent in crossover.parents)
    assert crossover.child.text not in [parent.text for parent in crossover.parents]


def test_unrelated_grammar_gets_a_valid_genome():
    stepper = gl.widgets.DerivationStepper()
    stepper.state.grammar = gl.Grammar.load("arithmetic")
    assert stepper.derivation.valid
