import itertools
from xml.etree import ElementTree

import pytest

from gedt_lab import Grammar, Tree
from gedt_lab.grammar.example import EXAMPLE_GENOME, SAMPLE_GENOMES
from gedt_lab.grammar.genomes import draw_random_genome
from gedt_lab.views.decision_tree_layout import DecisionTreeLayout
from gedt_lab.views.derivation import render_derivation
from gedt_lab.views.growth import DerivationTreeLayout, derivation_drawing

THESIS = Grammar.load("thesis")
EXAMPLE = THESIS.derive(EXAMPLE_GENOME)
DIGITS = Grammar(
    "<t> ::= (if <q> then <t> else <t>) | + | -\n<q> ::= age < <d>.<d> | <q> and <q> | x = a\n"
    "<d> ::= GE_RANGE:10"
)
DERIVATIONS = [
    grammar.derive(draw_random_genome(grammar, random_state=seed))
    for grammar in (THESIS, Grammar.load("mixed"), DIGITS)
    for seed in range(4)
]


def find_elements(svg, name):
    return ElementTree.fromstring(svg).findall(f".//{{*}}{name}")


def get_bold_texts(svg):
    return [text.text for text in find_elements(svg, "text") if text.get("font-weight") == "bold"]


def get_labels(svg):
    return [group.findall("{*}text")[-1].text for group in find_elements(svg, "g")]


def test_the_decision_tree_labels_follow_the_sentential_form():
    tree = DecisionTreeLayout.from_derivation(EXAMPLE)
    assert [get_labels(tree.render_svg(count)) for count in (0, 1, 2, 3)] == [
        ["<S>"],
        ["<pseudov>"],
        ["<v>", *["<pseudov>"] * 3],
        ["V1", *["<pseudov>"] * 3],
    ]


@pytest.mark.parametrize("derivation", DERIVATIONS)
def test_the_drawings_agree_with_the_string_and_nothing_moves(derivation):
    derivation_layout, tree = (
        DerivationTreeLayout(derivation),
        DecisionTreeLayout.from_derivation(derivation),
    )
    seen = {derivation_layout: set(), tree: set()}
    for count in range(len(derivation.steps) + 1):
        form = derivation.get_sentential_form(count)
        assert get_bold_texts(derivation_layout.render_svg(count)) == [
            s.strip() for s, _ in form if isinstance(s, str) and s.strip()
        ]
        for drawing, before in seen.items():
            seen[drawing] = {
                path.get("d") for path in find_elements(drawing.render_svg(count), "path")
            }
            assert before <= seen[drawing]
    nodes = Tree.parse(derivation.text).nodes
    for label, node in zip(get_labels(tree.render_svg(count)), nodes, strict=True):
        assert str(node.test or node.label).startswith(label.replace("−", "-").rstrip("…"))


@pytest.mark.parametrize("derivation", DERIVATIONS)
def test_no_two_nodes_ever_overlap(derivation):
    for drawing in DerivationTreeLayout(derivation), DecisionTreeLayout.from_derivation(derivation):
        for count in (len(derivation.steps) // 2, len(derivation.steps)):
            boxes = [
                [float(box.get(name)) for name in ("x", "y", "width", "height")]
                for box in find_elements(drawing.render_svg(count), "rect")
                if box.get("stroke")
            ]
            for (x, y, w, h), (x2, y2, w2, h2) in itertools.combinations(boxes, 2):
                assert x + w <= x2 or x2 + w2 <= x or y + h <= y2 or y2 + h2 <= y


def test_a_sentence_that_is_no_tree_gets_only_its_derivation_tree():
    arithmetic = Grammar.load("arithmetic")
    for genome in ([1, 0], SAMPLE_GENOMES[0], [0]):
        assert "Decision tree" not in derivation_drawing(arithmetic.derive(genome)).svg
    assert "Decision tree" in derivation_drawing(THESIS.derive([1, 0]))._repr_svg_()


def test_names_are_escaped():
    name = '<b>a&"b\\'
    grammar = Grammar.load("thesis", [name, "bell\x07"])
    derivation = grammar.derive(EXAMPLE_GENOME)
    assert name in get_bold_texts(derivation_drawing(derivation).svg)
    for html in derivation._repr_html_(), grammar._repr_html_():
        assert "&lt;b&gt;a&amp;&quot;b\\" in html
        assert "<b>a&" not in html


def test_static_displays_are_complete_without_the_stylesheet():
    assert "124 mod 2 = 0" in EXAMPLE._repr_html_()
    assert "This example genome is reconstructed" in EXAMPLE._repr_html_()
    assert "is reconstructed" not in THESIS.derive([1, 0])._repr_html_()
    assert "200 mod 100" not in render_derivation(EXAMPLE, 2)
    assert "The codons ran out" in THESIS.derive([0])._repr_html_()
    table = Grammar.load("thesis", 10_000)._repr_html_()
    assert "mod 10000 = 9999" in table
    assert table.count("<tr>") < 20
