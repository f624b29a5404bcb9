"""An additive model: its trees side by side, its scorecard and its performance."""

from typing import Any

from gedt_lab.additive.scorecard import Scorecard
from gedt_lab.additive.tree_sum import TreeSum
from gedt_lab.datasets.outcome import encode_classes
from gedt_lab.formatting import format_count, format_share
from gedt_lab.trees.confusion import ConfusionMatrix
from gedt_lab.views import markup
from gedt_lab.views.confusion import render_confusion_table
from gedt_lab.views.graphs import Graph, escape_label
from gedt_lab.views.markup import MUTED, Html, render_div, render_muted, render_page, render_tag
from gedt_lab.views.network_performance import render_roc_chart
from gedt_lab.views.tree_drawing import find_readable_depth
from gedt_lab.views.value_tree_drawing import (
    DrawingOptions,
    add_value_tree,
    build_value_tree_graph,
    create_graph,
    use_minus_sign,
)
from gedt_lab.views.value_trees import (
    render_regression_performance,
    render_rule_statistics,
    render_value_rule,
)

_MAX_DRAWN_TREES, _MAX_DRAWN_LEAVES = 12, 27


def build_additive_graph(model: TreeSum) -> Graph:
    """Build one graph of all the trees, each in a box with its share of the fit."""
    graph, options = (
        create_graph(horizontal=True),
        DrawingOptions(scale=_find_largest_points(model)),
    )
    graph.attr(label=escape_label(describe_sum(model)), labelloc="t")
    for index, tree in reversed(list(enumerate(model.trees))):  # Graphviz stacks clusters upwards
        name = markup.truncate_text(model.term_names[index], 80)
        label = escape_label(f"{name}: {format_share(model.shares[index])} of the fit")
        cluster = create_graph(horizontal=True)
        cluster.name = f"cluster_{index}"
        cluster.attr(label=label, labeljust="l", style="rounded", color=MUTED)
        add_value_tree(cluster, tree.rules(), options, prefix=f"t{index}_")
        graph.subgraph(cluster)
    return graph


def describe_sum(model: TreeSum) -> str:
    """State what the baseline and the trees add up to."""
    quantity = "Log odds" if model.classes else "Prediction"
    terms = f" + the points from {format_count(len(model.trees), 'tree')}" if model.trees else ""
    return f"{quantity} = {use_minus_sign(model.format_score(model.baseline))}{terms}"


def _find_largest_points(model: TreeSum) -> float:
    return max((float(abs(tree.values).max()) for tree in model.trees), default=0.0)


def render_term_cards(
    model: TreeSum, selected: int | None = None, inline: bool = False, brief: bool = False
) -> Html:
    """Render the trees side by side, each with its share of the fit and its index as `data-term`.

    All trees use one colour scale. With `brief`, the cards have no drawings.
    """
    cards, scale = [], _find_largest_points(model)
    for index, (tree, name) in enumerate(zip(model.trees, model.term_names, strict=True)):
        share = model.shares[index]
        bar = render_div("gl-share", render_tag("i", style=f"width:{share:.1%}"))
        caption = render_muted(f" {markup.format_percent(share)} of the fit", tag="span")
        parts = [render_tag("h4", f"{index + 1}. {name}", caption), bar]
        if index < _MAX_DRAWN_TREES and not brief:
            depth = find_readable_depth(tree, _MAX_DRAWN_LEAVES)
            options = DrawingOptions(max_depth=depth, brief=True, scale=scale)
            graph = build_value_tree_graph(tree.rules(), options)
            parts.append(graph.render_html(f"The tree on {name}", inline))
        css_class = "gl-term" + " gl-picked" * (index == selected)
        cards.append(render_div(css_class, *parts, data_term=index, tabindex=0))
    return Html(render_muted(describe_sum(model)) + render_div("gl-terms", *cards))


def render_additive_model(model: TreeSum) -> Html:
    """Render an additive model for a notebook cell."""
    return render_page(render_term_cards(model))


def render_scorecard(scorecard: Scorecard) -> Html:
    """Render a scorecard for a notebook cell."""
    return render_page(render_scorecard_table(scorecard))


def render_scorecard_table(scorecard: Scorecard) -> Html:
    """Render every tree's rules. A row has its tree as `data-term`, and its node as `data-node`."""
    model, rows = scorecard.model, []
    for index, rules in enumerate(scorecard.rules):
        share = render_muted(
            f" {markup.format_percent(model.shares[index])} of the fit", tag="span"
        )
        heading = render_tag("td", render_tag("b", model.term_names[index]), share, colspan=4)
        rows.append(markup.render_row([heading], class_="gl-term-heading"))
        for rule in (*rules, *(rule for rule in rules.fallbacks if rule.support)):
            name, text = f"{index + 1}.{rule.name}", render_value_rule(rules.tree, rule)
            cells = [name, text, *render_rule_statistics(rule)]
            rows.append(markup.render_row(cells, data_term=index, data_node=rule.node))
    table = markup.render_table(["#", "Rule and points", "Support", "95% interval"], rows)
    return render_div("gl-rules", render_tag("p", scorecard.instructions), table if rows else "")


def render_additive_performance(model: TreeSum, X: Any, y: Any) -> Html:
    """Render a confusion matrix and a ROC curve, or predicted against observed."""
    if not model.classes:
        return render_regression_performance(model, X, y)
    scores = model.compute_scores(X)
    matrix = ConfusionMatrix.of(y, model.convert_scores(scores), model.classes)
    table = markup.render_titled("Confusion matrix", render_confusion_table(matrix))
    curve = render_roc_chart(encode_classes(y, model.classes) == 1, scores, matrix)
    return render_div("gl-row gl-network-checks", table, curve)
