import numpy as np
import pytest

from gedt_lab import Grammar, GrammarError
from gedt_lab.grammar import Reading
from gedt_lab.grammar.changes import compare_derivations, cross, mutate
from gedt_lab.grammar.derivation_tree import complete_derivation
from gedt_lab.grammar.example import EXAMPLE_GENOME, SAMPLE_GENOMES
from gedt_lab.grammar.genomes import convert_genome_layout, draw_random_genome, parse_genome

THESIS = Grammar.load("thesis")
FIGURE_4 = "V1 0 V2 0 + 1 - 2 - 1 + 2 V3 0 + 1 - 2 -"


def create_grammar(kind):
    return THESIS.fill({}, Reading(genome=kind))


@pytest.mark.parametrize(
    ("position", "value", "kind", "text"),
    [
        (0, 126, "silent", FIGURE_4),
        (21, 7, "silent", FIGURE_4),
        (1, 6, "local", FIGURE_4.replace("V1", "V7")),
        (5, 17, "local", FIGURE_4.replace("+", "-", 1)),
        (2, 59, "ripple", "V1 0 - 1 + 2 -"),
        (0, 1, "ripple", "+"),
    ],
)
def test_a_mutation_is_classified(position, value, kind, text):
    change = mutate(THESIS, EXAMPLE_GENOME, position, value)
    assert (change.kind, change.after.text, change.edited) == (kind, text, (position,))
    assert kind.capitalize() in change._repr_html_()


def test_fatal_and_rescue_are_inverses():
    fatal = mutate(THESIS, [1, 0], 0, 0)
    assert fatal.kind == "fatal"
    assert compare_derivations(fatal.after, fatal.before).kind == "rescue"
    assert mutate(THESIS, [0, 0], 0, 2).kind == "silent"


def test_in_the_thesis_grammar_only_a_change_of_shape_ripples():
    for genome in (EXAMPLE_GENOME, *SAMPLE_GENOMES):
        for step in THESIS.derive(genome).steps:
            if step.position is not None:
                kind = mutate(THESIS, genome, step.position, step.codon + 1).kind
                assert kind in (("ripple", "fatal") if step.rule.name == "pseudov" else ("local",))


def test_a_ripple_in_a_standard_genome_is_local_in_mcge():
    grammar = Grammar("<s> ::= <a> <b>\n<a> ::= x | <c>\n<b> ::= p | q\n<c> ::= y | z")
    assert mutate(grammar, [0, 1, 0], 0, 1).kind == "ripple"
    assert mutate(grammar.fill({}, Reading(genome="mcge")), [0, 1, 0], 0, 1).kind == "local"


def test_crossover_concatenates_a_prefix_and_a_suffix():
    other = SAMPLE_GENOMES[2]
    result = cross(THESIS, EXAMPLE_GENOME, other, (10, 10))
    assert result.child.codons == EXAMPLE_GENOME[:10] + other[10:]
    assert result.child.text == "V1 0 V2 0 + 1 - 2 - 1 - 2 V43 0 - 1 - 2 +"
    assert [parent for parent, _ in result.sources] == [0] * 10 + [1] * 12
    assert "This example genome is reconstructed" in result._repr_html_()
    with pytest.raises(GrammarError, match="from 0 to 22"):
        cross(THESIS, EXAMPLE_GENOME, other, (23, 0))


def test_crossover_preserves_frames_and_other_chromosomes():
    a, b = list(range(9)), list(range(100, 109))
    assert cross(create_grammar("leap"), a, b, (1, 2)).child.codons == (0, 1, 2, 106, 107, 108)
    child = cross(create_grammar("mcge"), a, b, (1, 0), "class").child
    assert child.codons == (0, 1, 2, 3, 101, 5, 6, 104, 8)
    with pytest.raises(GrammarError, match="pseudov, class, v"):
        cross(create_grammar("mcge"), a, b, (1, 0), "val0")


@pytest.mark.parametrize("kind", ["standard", "mcge", "leap"])
def test_layout_conversion_preserves_phenotype_and_codons(kind):
    derivation = create_grammar(kind).derive(
        convert_genome_layout(create_grammar(kind), THESIS.derive(EXAMPLE_GENOME))
    )
    assert derivation.text == FIGURE_4
    assert tuple(s.codon for s in derivation.steps if s.codon is not None) == EXAMPLE_GENOME[:20]
    assert max(derivation.codons) < 256
    assert (
        create_grammar(kind).derive(draw_random_genome(create_grammar(kind), random_state=1)).valid
    )


@pytest.mark.parametrize(
    "text",
    [
        "124 200",
        " [124, 200]\n",
        "01111100 11001000",
        "0111110011001000",
        repr(np.array([124, 200], np.uint32)),
        repr(list(np.array([124, 200], np.uint32))),
    ],
)
def test_parse_genome_accepts_printed_formats(text):
    assert parse_genome(text) == (124, 200)


@pytest.mark.parametrize("text", ["", "1 -2", "1 2.5", "1 x", "4294967296", "[1, ..., 2]"])
def test_parse_genome_rejects_invalid_text(text):
    with pytest.raises(GrammarError, match="codon"):
        parse_genome(text)


def test_a_failed_derivation_is_completed_with_the_shallowest_alternatives():
    failed = THESIS.derive([0, 4], wraps=0)
    assert complete_derivation(THESIS, failed, 100).text == "V5 0 + 1 + 2 +"
    assert not complete_derivation(THESIS, failed, 6).valid
