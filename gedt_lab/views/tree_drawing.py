"""A decision tree drawn by Graphviz, with class counts inside each node."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from gedt_lab.formatting import format_count, format_label
from gedt_lab.trees.descriptions import format_genotype, format_test, get_class_names
from gedt_lab.trees.nodes import Columns, Comparison, Compound, Split
from gedt_lab.trees.prediction import TreeStructure
from gedt_lab.trees.rules import Rules
from gedt_lab.trees.tree import Tree
from gedt_lab.views.graphs import BACKGROUND, Graph, escape_html_label, escape_label
from gedt_lab.views.markup import ACCENT, MUTED, Html, render_row, render_tag
from gedt_lab.views.tree_style import TreeStyle

LOW_SUPPORT = 10  # a leaf with fewer samples is flagged
MAX_VERTICAL_LEAVES = 12  # a tree with more is drawn left to right
_BAR_WIDTH, _SMALL_FONT_SIZE = 42, 10


def build_tree_graph(
    rules: Rules,
    lit: Collection[int] = (),
    max_depth: int | None = None,
    opened: Collection[int] = (),
    brief: bool = False,
    **options: Any,
) -> Graph:
    """Build the graph of `rules.tree`, with the rules' counts.

    Parameters
    ----------
    rules : Rules
    lit : collection of int
        The nodes to highlight.
    max_depth : int, optional
        Splits at this depth are collapsed, except those in `opened`.
    opened : collection of int
    brief : bool
        Draw class bars without numbers, for a small panel.
    **options
        The other fields of `TreeStyle`.
    """
    tree, counts, style = rules.tree, rules.counts, TreeStyle(max_depth=max_depth, **options)
    visible, labels = (
        select_visible_nodes(tree, max_depth, opened),
        _NodeLabels(rules, style, brief),
    )
    is_wide = sum(not children for children in visible.values()) > MAX_VERTICAL_LEAVES
    horizontal = style.orientation == "horizontal" if style.orientation else is_wide
    font = {"fontname": style.font}
    graph = Graph(
        graph_attr=font | {"nodesep": "0.04", "ranksep": "0.1" if horizontal else "0.3"},
        node_attr=font | {"shape": "box", "width": "0.4", "height": "0.2"},
        edge_attr=font | {"arrowhead": "none", "fontsize": "11"},
    )
    graph.attr(rankdir="LR" if horizontal else "TB", labelloc="t" if horizontal else "b")
    graph.edge_attr |= {"tailport": "e", "headport": "w"} if horizontal else {"headport": "n"}
    if counts is not None and not brief:
        graph.attr(label=f"<{labels.render_legend()}>", fontsize=str(_SMALL_FONT_SIZE))
    for index, children in visible.items():
        collapsed, single_line = children != tree.children[index], horizontal and not children
        attributes = labels.build_attributes(index, collapsed, single_line) | {"class": f"n{index}"}
        if index in lit:
            attributes |= {"color": ACCENT, "class": f"n{index} lit"}
        graph.node(str(index), **attributes)
        for branch, child in enumerate(children):
            share = 0 if counts is None else counts[child].sum() / max(counts[0].sum(), 1)
            attributes = {"color": f"{MUTED}90", "class": f"e{child}"}
            if child in lit:
                attributes = {"color": ACCENT, "class": f"lit e{child}"}
            label = escape_label(f"  {format_branch(tree, index, branch)} ")
            graph.edge(str(index), str(child), label, penwidth=f"{1 + 9 * share:.1f}", **attributes)
    return graph


def select_visible_nodes(
    tree: TreeStructure, max_depth: int | None, opened: Collection[int]
) -> dict[int, list[int]]:
    """Map each node to draw, depth first, to its children to draw."""
    visible, stack = {}, [(0, 0)]
    while stack:
        index, depth = stack.pop()
        is_expanded = max_depth is None or depth < max_depth or index in opened
        visible[index] = tree.children[index] if is_expanded else []
        stack += [(child, depth + 1) for child in reversed(visible[index])]
    return visible


def find_readable_depth(tree: TreeStructure, max_leaves: int = 40) -> int | None:
    """Find the greatest depth that draws at most `max_leaves` end nodes; None if the tree fits."""
    if len(tree.leaves) <= max_leaves:
        return None
    depth, frontier = -1, [0]
    while len(frontier) <= max_leaves:
        depth += 1
        frontier = [child for index in frontier for child in tree.children[index] or [index]]
    return depth


class _NodeLabels:
    """Builds the HTML-like labels of one drawing."""

    def __init__(self, rules: Rules, style: TreeStyle, brief: bool) -> None:
        self.rules, self.tree, self.decimals, self.brief = rules, rules.tree, style.decimals, brief
        self.colours = style.resolve_colours(self.tree.classes)
        self.class_names = get_class_names(self.tree.classes)

    def build_attributes(self, index: int, collapsed: bool, single_line: bool) -> dict[str, str]:
        """Build the Graphviz attributes of the node at `index`."""
        tree, counts = self.tree, self.rules.counts
        node, class_index = tree.nodes[index], tree.node_classes[index]
        if node.test:
            test = _round_thresholds(node.test, tree.columns, self.decimals)
            question = format_test(test, tree.columns) + "?" * (not isinstance(test, Split))
            cells = [
                render_label_text(part, "b", 12) for part in re.split(" (?=AND |OR )", question)
            ]
        else:
            sign = f"{'−+'[class_index]} " if len(tree.classes) == 2 else ""
            cells = [render_label_text(sign + self.class_names[class_index], "b", 10.5)]
        if counts is not None:
            cells += self._render_counts(index, counts[index])[: 1 if self.brief else None]
        if collapsed:
            leaf_count = sum(not descendant.children for descendant in node.walk())
            cells.append(
                render_label_text(f"{leaf_count:,} leaves" + " below" * (not self.brief), "i")
            )
        spaced = [element for cell in cells for element in (render_tag("td", width=9), cell)][1:]
        rows = [spaced] if single_line else [[cell] for cell in cells]
        is_empty = counts is not None and not counts[index].any()
        colour = MUTED if node.test else self.colours[class_index]
        return {
            "label": f"<{render_label_table(rows)}>",
            "margin": "0.08,0.02" if single_line else "0.055,0.06",
            "style": "rounded,filled" + ",dashed" * (is_empty or collapsed),
            "color": colour,
            "fillcolor": BACKGROUND if node.test else colour + ("08" if is_empty else "24"),
        }

    def render_legend(self) -> Html:
        """Render the key to the class colours."""
        cells, labels = [Html("Counts: ")], list(map(format_label, self.tree.classes))
        for index, name in enumerate(self.class_names):
            suffix = "" if labels[index] in name else f" ({labels[index]})"
            cells += [self._render_swatch(index, 8, 8), escape_html_label(f" {name}{suffix}  ", 40)]
        cells.append(Html(" Range: 95% interval of precision"))
        return render_label_table([[render_tag("td", height=8)], cells])

    def _render_counts(self, index: int, counts: np.ndarray) -> list[Html]:
        if not counts.any():
            return [render_label_text("empty", "i")]
        widths = np.diff(np.round(_BAR_WIDTH * counts.cumsum() / counts.sum()), prepend=0)
        segments = [
            self._render_swatch(k, int(width), 5) for k, width in enumerate(widths) if width
        ]
        bar = render_label_table([segments], width=_BAR_WIDTH, height=5, fixedsize="true")
        cells = [render_tag("td", bar, height=9), render_label_text(format_counts(counts))]
        rule = self.rules.by_node.get(index)
        if rule and rule.missing and rule.support:
            cells.append(render_label_text(f"{rule.support:,} missing", "i"))
        elif rule and not rule.missing and not self.brief:
            cells.append(render_label_text(format_interval(rule.interval, self.decimals or 0)))
            if counts.sum() < LOW_SUPPORT:
                cells.append(render_label_text(f"only {counts.sum()}", "i"))
        return cells

    def _render_swatch(self, class_index: int, width: int, height: int) -> Html:
        colour = self.colours[class_index]
        return render_tag("td", width=width, height=height, fixedsize="true", bgcolor=colour)


def _round_thresholds(test: Any, columns: Columns, decimals: int | None) -> Any:
    if decimals is None:
        return test
    if isinstance(test, Compound):
        parts = tuple(_round_thresholds(part, columns, decimals) for part in test.parts)
        return replace(test, parts=parts)
    if isinstance(test, Comparison) and columns[test.column].kind == "numeric":
        return replace(test, value=f"{test.number:z.{decimals}f}")
    return test


def render_label_table(rows: list[list[Html]], **attributes: object) -> Html:
    """Render rows of cells as one of Graphviz's HTML-like labels."""
    elements = map(render_row, rows)
    return render_tag("table", *elements, border=0, cellspacing=0, cellpadding=0, **attributes)


def render_label_text(text: str, tag: str = "", size: float = _SMALL_FONT_SIZE) -> Html:
    """Render a cell of a label, wrapping `text` in `tag` if one is given."""
    content = render_tag(tag, escape_html_label(text, 80)) if tag else escape_html_label(text, 80)
    return render_tag("td", render_tag("font", content, point_size=size), height=int(size + 3))


def format_branch(tree: TreeStructure, index: int, branch: int) -> str:
    """Format the label of a branch of the split at `index`."""
    if isinstance(test := tree.nodes[index].test, Split):
        return f"{branch} {format_genotype(tree.columns[test.column], branch)[:12]}".strip()
    return ("yes", "no")[branch]


def format_counts(counts: Collection[int]) -> str:
    """Format class counts, separated by bars."""
    return " | ".join(f"{count:,}" for count in counts)


def format_interval(interval: tuple[float, float], decimals: int = 0) -> str:
    """Format an interval of shares as percentages."""
    return f"{100 * interval[0]:.{decimals}f}–{interval[1]:.{decimals}%}"


def render_tree_svg(graph: Graph) -> Html:
    """Render a tree's graph as inline SVG, in which each node has its index as `data-node`."""
    replacement = r'<g data-node="\1" tabindex="0" class="node'
    return Html(re.sub(r'<g class="node n(\d+)', replacement, graph.render_inline_svg()))


def render_tree_picture(tree: Tree, graph: Graph, inline: bool = False) -> Html:
    """Render a tree's graph as an <img> or, with `inline`, as <svg>."""
    alt_text = f"A decision tree with {format_count(len(tree.leaves), 'rule')}"
    return graph.render_html(alt_text, inline)
