"""A tree of numbers drawn by Graphviz: each leaf with its interval and its distribution."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from gedt_lab.trees.descriptions import format_test
from gedt_lab.trees.nodes import Split
from gedt_lab.trees.value_tree import ValueRules
from gedt_lab.views.graphs import BACKGROUND, FONT, Graph, escape_label
from gedt_lab.views.markup import ACCENT, MUTED, Html, get_class_colour, render_tag
from gedt_lab.views.tree_drawing import (
    LOW_SUPPORT,
    MAX_VERTICAL_LEAVES,
    format_branch,
    render_label_table,
    render_label_text,
    select_visible_nodes,
)
from gedt_lab.views.tree_style import TreeStyle

_HISTOGRAM_HEIGHT, _BIN_WIDTH = 18, 4


class DrawingOptions(NamedTuple):
    """How to draw one tree."""

    lit: Collection[int] = ()  # the nodes to highlight
    max_depth: int | None = None  # splits at this depth are collapsed, except those in `opened`
    opened: Collection[int] = ()
    brief: bool = False  # draw only the tests and the numbers
    scale: float = 0.0  # the deviation from the root with the strongest colour; 0 for the largest
    orientation: str | None = None  # by default, "horizontal" for a wide tree


def build_styled_value_graph(
    rules: ValueRules,
    font: str = FONT,
    orientation: str | None = None,
    max_depth: int | None = None,
) -> Graph:
    """Build the graph of `rules.tree` with a user's options, which `TreeStyle` validates."""
    style = TreeStyle(font=font, orientation=orientation, max_depth=max_depth)
    graph = build_value_tree_graph(
        rules, DrawingOptions(max_depth=max_depth, orientation=orientation)
    )
    for attributes in (graph.graph_attr, graph.node_attr, graph.edge_attr):
        attributes["fontname"] = style.font
    return graph


def build_value_tree_graph(rules: ValueRules, options: DrawingOptions | None = None) -> Graph:
    """Build the graph of `rules.tree`, with the rules' estimates. Node i has the class n<i>."""
    options = options or DrawingOptions()
    visible = select_visible_nodes(rules.tree, options.max_depth, options.opened)
    is_wide = sum(not children for children in visible.values()) > MAX_VERTICAL_LEAVES
    graph = create_graph(options.orientation == "horizontal" if options.orientation else is_wide)
    if rules.estimates.histograms is not None and not options.brief:
        low, high = (use_minus_sign(rules.tree.format_number(b)) for b in rules.estimates.bounds)
        legend = f"Leaves: prediction, 95% interval, distribution from {low} to {high}, samples"
        graph.attr(label=legend, labelloc="b", fontsize="10")
    add_value_tree(graph, rules, options)
    return graph


def create_graph(horizontal: bool) -> Graph:
    """Create an empty graph for `add_value_tree`, running left to right if `horizontal`."""
    layout = {"rankdir": "LR", "ranksep": "0.1"} if horizontal else {"ranksep": "0.25"}
    ports = {"tailport": "e", "headport": "w"} if horizontal else {"headport": "n"}
    return Graph(
        graph_attr={"nodesep": "0.04"} | layout,
        node_attr={"shape": "box", "width": "0.3", "height": "0.2", "margin": "0.05,0.04"},
        edge_attr={"arrowhead": "none", "fontsize": "11"} | ports,
    )


def add_value_tree(
    graph: Graph, rules: ValueRules, options: DrawingOptions, prefix: str = ""
) -> None:
    """Add a tree's nodes and edges to `graph`. `prefix` distinguishes the trees of one graph."""
    tree, horizontal = rules.tree, graph.graph_attr.get("rankdir") == "LR"
    counts, deviations = tree.sum_subtrees(rules.estimates.supports), tree.values - tree.values[0]
    strengths = deviations / (options.scale or abs(deviations).max() or 1)
    for index, children in select_visible_nodes(tree, options.max_depth, options.opened).items():
        is_collapsed, is_lit = children != tree.children[index], index in options.lit
        cells = _render_cells(rules, index, int(counts[index]), is_collapsed, options.brief)
        is_single_line = horizontal and not children
        spaced = [element for cell in cells for element in (render_tag("td", width=7), cell)][1:]
        colour = MUTED if tree.children[index] else get_sign_colour(strengths[index])
        opacity = int(16 + 96 * min(abs(strengths[index]), 1))
        graph.node(
            f"{prefix}{index}",
            f"<{render_label_table([spaced] if is_single_line else [[cell] for cell in cells])}>",
            style="rounded,filled" + ",dashed" * (is_collapsed or not counts[index]),
            color=ACCENT if is_lit else colour,
            fillcolor=BACKGROUND if tree.children[index] else f"{colour}{opacity:02x}",
            **{"class": f"n{index}" + " lit" * is_lit},
        )
        for branch, child in enumerate(children):
            style = (
                {"color": ACCENT, "class": "lit"}
                if child in options.lit
                else {"color": f"{MUTED}90"}
            )
            style["penwidth"] = f"{1 + 9 * counts[child] / max(counts[0], 1):.1f}"
            label = escape_label(f"  {format_branch(tree, index, branch)} ")
            graph.edge(f"{prefix}{index}", f"{prefix}{child}", label, **style)


def get_sign_colour(value: float) -> str:
    """Get the case's colour for a positive `value`, and otherwise the control's."""
    return get_class_colour(int(value > 0))


def use_minus_sign(text: str) -> str:
    """Replace the hyphens in formatted numbers with typographic minus signs."""
    return text.replace("-", "−")


def _render_cells(
    rules: ValueRules, index: int, count: int, is_collapsed: bool, brief: bool
) -> list[Html]:
    tree, node, rule = rules.tree, rules.tree.nodes[index], rules.by_node.get(index)
    if node.test:
        question = format_test(node.test, tree.columns) + "?" * (not isinstance(node.test, Split))
        cells = [render_label_text(part, "b", 12) for part in re.split(" (?=AND |OR )", question)]
    else:
        cells = [render_label_text(use_minus_sign(tree.format_number(tree.values[index])), "b", 11)]
    if is_collapsed:
        cells.append(
            render_label_text(f"{sum(not below.test for below in node.walk()):,} leaves", "i")
        )
    if brief:
        return cells
    if rule and rule.interval_text and not node.test:
        cells.append(render_label_text(use_minus_sign(rule.interval_text), size=9))
    if rules.estimates.histograms is not None and count and (index == 0 or not node.test):
        cells.append(_render_histogram(rules.estimates.histograms[index]))
    qualifier = "only " * (count < LOW_SUPPORT)
    cells.append(
        render_label_text(f"{qualifier}{count:,}" if count else "empty", "i" * bool(qualifier))
    )
    if rule and rule.missing and rule.support:
        cells.append(render_label_text(f"{rule.support:,} missing", "i"))
    return cells


def _render_histogram(counts: np.ndarray) -> Html:
    """Render a violin plot on the bins that all nodes share, scaled to its widest bin."""
    bars = []
    for height in np.ceil(_HISTOGRAM_HEIGHT * counts / counts.max()).astype(int).tolist():
        size = {"width": _BIN_WIDTH, "height": max(height, 1), "fixedsize": "true"}
        bar = render_tag("td", bgcolor=MUTED if height else f"{MUTED}40", **size)
        bars.append(render_tag("td", render_label_table([[bar]], **size)))
    table = render_label_table(
        [bars], width=_BIN_WIDTH * len(bars), height=_HISTOGRAM_HEIGHT, fixedsize="true"
    )
    return render_tag("td", table, height=_HISTOGRAM_HEIGHT + 4)
