import json
import re
from html import unescape
from itertools import product

import numpy as np
import pandas as pd
import pytest

import gedt_lab as gl
from gedt_lab.grammar.example import EXAMPLE_GENOME
from gedt_lab.trees.branch_tables import enumerate_options, tabulate_branches
from gedt_lab.views.biology import show_biology_parallel
from gedt_lab.views.exercises import check_answer, check_mapper
from gedt_lab.views.offline_pages import render_derivation_page, render_tree_page
from gedt_lab.views.tree_drawing import build_tree_graph

THESIS = gl.Grammar.load("thesis")
DERIVATION = THESIS.derive(EXAMPLE_GENOME)
MIXED_TREE = gl.Tree.parse(
    "g 0 if age <= 50.126 then + else - 1 if age < 70 and site = north then - else + "
    "2 if age = 60 or not site != south then + else -"
)


def extract_data(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


def test_derivation_page_has_a_frame_for_each_step_and_no_external_resource():
    page = render_derivation_page(DERIVATION)
    data = extract_data(page)
    assert len(data["frames"]) == len(DERIVATION.steps) + 1
    for count, frame in enumerate(data["frames"]):
        html = "".join(data["fragments"][index] for index in frame["html"])
        string = re.search(r'class="gl-string">(.*?)</code>', html)[1]
        assert unescape(re.sub("<[^>]+>", "", string)) == DERIVATION.text_after(count)
    assert not re.search(r"\b(src|href)=|url\(|fetch|import ", page)
    assert len(page) < 300_000


def test_derivation_page_states_an_invalid_mapping_and_a_truncation():
    assert "The codons ran out" in render_derivation_page(THESIS.derive([0]))
    long = gl.Grammar("<s> ::= a<s> | a").derive([0] * 320 + [1])
    assert "the first 300 of 321 steps" in render_derivation_page(long)


def test_tree_page_is_the_same_for_any_training_data():
    pages = set()
    for seed in (0, 1):
        X = pd.DataFrame(
            np.random.default_rng(seed).integers(3, size=(90 + seed, 1)), columns=["g"]
        )
        pages.add(render_tree_page(gl.Tree.parse("g 0 + 1 - 2 -").with_data(X, X["g"] == 0)))
    assert len(pages) == 1


def test_branch_tables_agree_with_prediction_on_values_in_each_range():
    options = enumerate_options(MIXED_TREE)
    ages = {20: 0, 50.126: 0, 55: 1, 60: 2, 65: 3, 70: 4, 90: 5, np.nan: 6}
    sites = {"north": 0, "south": 1, "east": 2, None: 3}
    assert options["age"][1][0] == "over 50.126, under 60"
    for genotype, age, site in product(range(3), ages, sites):
        selected, node = {"g": genotype, "age": ages[age], "site": sites[site]}, 0
        while names := MIXED_TREE.nodes[node].variables:
            table = np.reshape(
                tabulate_branches(MIXED_TREE, node, options), [len(options[n]) for n in names]
            )
            if (branch := table[tuple(selected[name] for name in names)]) < 0:
                break
            node = MIXED_TREE.children[node][branch]
        assert node == MIXED_TREE.route({"g": genotype, "age": age, "site": site})[0]


def test_drawing_options_reach_the_graph():
    options = {
        "colours": {"+": "red"},
        "font": "Courier",
        "decimals": 1,
        "orientation": "horizontal",
    }
    graph = build_tree_graph(MIXED_TREE.rules(), **options)
    svg = graph.pipe(format="svg", encoding="utf-8")
    assert "#ff0000" in svg and "Courier" in svg and "Helvetica" not in svg
    assert "50.1?" in svg and "rankdir=LR" in graph.source


@pytest.mark.parametrize(
    "options",
    [
        {"colours": ["red"]},
        {"colours": {"x": "red"}},
        {"colours": ["red", "nocolour"]},
        {"font": '"><script>'},
        {"decimals": -1},
        {"orientation": "up"},
        {"max_depth": 1.5},
    ],
)
def test_invalid_drawing_options_are_named(options):
    with pytest.raises(gl.TreeError, match=next(iter(options))):
        build_tree_graph(MIXED_TREE.rules(), **options)


def test_biology_parallel_shows_each_level():
    html = unescape(show_biology_parallel(DERIVATION)._repr_html_())
    for text in ("DNA", "01111100", "RNA", "124", "amino acids", "<v> → V1", DERIVATION.text):
        assert text in html


def test_check_answer_gives_the_hint_only_after_a_wrong_answer():
    assert check_answer("V7  0 -", "V7 0 -", "mod") and check_answer((1, 2), [1, 2], "mod")
    assert check_answer(0.33, 1 / 3, "mod", tolerance=0.01)
    assert repr(check_answer(5, 4, "mod")) == "✕ Not yet. Hint: mod"
    assert "mod" not in repr(check_answer(..., 4, "mod"))
    assert "TypeError" in repr(check_answer("x", lambda answer: answer > 1, "mod"))
    assert "<i>" not in check_answer(5, 4, "<i>")._repr_html_()


def test_check_mapper_reports_a_counterexample():
    assert check_mapper(lambda codons: THESIS.derive(codons, wraps=0).text, THESIS)
    feedback = check_mapper(lambda codons: THESIS.derive(codons, wraps=2).text, THESIS)
    assert not feedback and "the codons run out" in feedback.message
    assert "raises IndexError" in check_mapper(lambda codons: codons[99], THESIS).message
