import re
from base64 import b64decode
from html import unescape
from xml.etree import ElementTree

import graphviz
import numpy as np
import pandas as pd
import pytest

import gedt_lab as gl
from gedt_lab.grammar import quote_name
from gedt_lab.views.genotypes import genotype_grid
from gedt_lab.views.tree_drawing import (
    build_tree_graph,
    find_readable_depth,
    render_tree_picture,
    render_tree_svg,
)

NAME = '<b>a&"b\\'
X = pd.DataFrame({NAME: [0] * 12 + [1] * 3 + [None], "V2": [0, 1] * 8})
Y = pd.Series(["<i>ill"] * 9 + ["well"] * 7)
TREE = gl.Tree.parse(f"{quote_name(NAME)} 0 + 1 - 2 -").with_data(X, Y, case="<i>ill")


def get_texts(svg):
    return [
        element.text.strip()
        for element in ElementTree.fromstring(svg).iter()
        if element.tag.endswith("}text")
    ]


def build_full_tree_text(levels):
    below = "+" if levels == 1 else build_full_tree_text(levels - 1)
    return f"V{levels} 0 {below} 1 {below} 2 {'-' if levels == 1 else below}"


def test_the_drawing_shows_counts_and_intervals():
    graph = TREE.to_graphviz()
    assert isinstance(graph, graphviz.Digraph)
    shown = get_texts(graph.pipe(format="svg"))
    evidence = ["7 | 9", "1 missing", "3 | 9", "47–91%", "only 3", "empty"]
    assert {NAME, "+ <i>ill", "0", "1", "2", *evidence} <= set(shown)
    widths = [float(width) for width in re.findall(r"penwidth=([\d.]+)", graph.source)]
    assert widths[0] > widths[1] > widths[2]


def test_alleles_label_the_edges():
    known = X.copy()
    known.attrs["alleles"] = {NAME: ("A", "G")}
    assert {"0 GG", "1 AG", "2 AA"} <= set(get_texts(TREE.with_data(known, Y)._repr_svg_()))


@pytest.mark.parametrize(
    "result",
    [
        TREE.rules(),
        TREE.report(X, Y),
        TREE.explain(X.iloc[0]),
        TREE.explain(X.iloc[-1]),
        genotype_grid(X, Y, NAME, "V2"),
    ],
    ids=lambda result: type(result).__name__,
)
def test_names_are_escaped(result):
    html = result._repr_html_()
    assert NAME in unescape(html)
    assert "<b>a&" not in html
    assert "<i>ill" not in html
    assert NAME in repr(result)


def test_a_notebook_gets_an_image_and_a_page_gets_inline_svg():
    html = TREE._repr_html_()
    assert "<svg" not in html  # an untrusted notebook would strip it
    assert NAME in get_texts(b64decode(re.search(r'base64,([^"]+)', html)[1]))
    assert "<svg" in render_tree_picture(TREE, TREE.to_graphviz(), inline=True)


def test_deep_levels_collapse_and_a_path_expands_them():
    tree = gl.Tree.parse(build_full_tree_text(5))
    assert find_readable_depth(tree) == 3
    assert render_tree_svg(build_tree_graph(tree.rules(), max_depth=1)).count("data-node") == 4
    opened = render_tree_svg(build_tree_graph(tree.rules(), max_depth=0, opened=tree.path(5)))
    assert opened.count("data-node") == 16
    assert "81 leaves below" in get_texts(opened)


def test_the_grid_counts_as_a_crosstab_does():
    data = gl.simulate("xor-3", cases=200, controls=200, snps=3, missing=0.1, random_state=0)
    first, second = data.causal
    grid = genotype_grid(data.X, data.y, first, second)
    expected = pd.crosstab([data.X[first], data.X[second]], data.y)
    assert (grid.counts.reshape(9, 2) == expected.to_numpy()).all()
    missing_count = data.X[data.causal].isna().any(axis=1).sum()
    assert f"missing call: {missing_count} samples" in grid._repr_html_()
    with pytest.raises(gl.DataError, match="age is numeric"):
        genotype_grid(data.X.assign(age=np.arange(400)), data.y, first, "age")
