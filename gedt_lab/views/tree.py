"""A tree alone, and beside its confusion matrix and its rules."""

from gedt_lab.trees.rules import Rules
from gedt_lab.trees.tree import Tree
from gedt_lab.trees.tree_report import TreeReport
from gedt_lab.views.confusion import render_confusion_table
from gedt_lab.views.graphs import Graph
from gedt_lab.views.markup import Html, render_div, render_page, render_tag, render_titled
from gedt_lab.views.rules import render_rules_table
from gedt_lab.views.tree_drawing import build_tree_graph, find_readable_depth, render_tree_picture


def build_overview_graph(rules: Rules) -> Graph:
    """Build the default drawing, which collapses the deepest levels of a very large tree."""
    return build_tree_graph(rules, max_depth=find_readable_depth(rules.tree, 100))


def render_tree(tree: Tree) -> Html:
    """Render a tree for a notebook cell."""
    return render_page(render_tree_picture(tree, build_overview_graph(tree.rules())))


def render_tree_report(report: TreeReport) -> Html:
    """Render a tree beside its confusion matrix and its rules."""
    drawing = render_tree_picture(report.rules.tree, build_overview_graph(report.rules))
    heading = render_tag("h4", f"{report.title} ({report.confusion.total:,})")
    matrix = render_titled("Confusion matrix", render_confusion_table(report.confusion))
    rules = render_titled("Rules", render_rules_table(report.rules))
    return render_page(render_side_by_side([heading, drawing], [matrix, rules]))


def render_side_by_side(wide: list[Html], narrow: list[Html]) -> Html:
    """Render two columns, which stack in a narrow window."""
    return render_div("gl-beside", render_tag("div", *wide), render_tag("div", *narrow))
