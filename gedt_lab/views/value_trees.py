"""A tree of numbers: its drawing, its rules, its fit, and one sample's path through it."""

import re
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from gedt_lab.errors import TreeError
from gedt_lab.formatting import format_count
from gedt_lab.trees.descriptions import format_value
from gedt_lab.trees.regression_explanation import RegressionExplanation, ValuePath
from gedt_lab.trees.regression_tree import RegressionReport
from gedt_lab.trees.value_tree import ValueRule, ValueRules, ValueTree
from gedt_lab.views import markup
from gedt_lab.views.markup import Html, render_div, render_muted, render_page, render_tag
from gedt_lab.views.network_performance import render_scatter_chart
from gedt_lab.views.tree import render_side_by_side
from gedt_lab.views.tree_drawing import LOW_SUPPORT, MAX_VERTICAL_LEAVES, find_readable_depth
from gedt_lab.views.value_tree_drawing import (
    DrawingOptions,
    build_value_tree_graph,
    get_sign_colour,
    use_minus_sign,
)

type RenderSuffix = Callable[[int], object]

_MAX_ROWS, _MAX_COUNTERFACTUALS = 300, 5


def render_value_tree_drawing(
    rules: ValueRules, max_leaves: int = 100, inline: bool = False, brief: bool = False
) -> Html:
    """Render a tree, collapsing its deepest levels to show at most `max_leaves` end nodes."""
    options = DrawingOptions(max_depth=find_readable_depth(rules.tree, max_leaves), brief=brief)
    description = f"A tree with {format_count(len(rules), 'rule')}"
    return build_value_tree_graph(rules, options).render_html(description, inline)


def render_value_tree(tree: ValueTree) -> Html:
    """Render a tree for a notebook cell."""
    return render_page(render_value_tree_drawing(tree.rules()))


def render_value_rules(rules: ValueRules) -> Html:
    """Render the rule table for a notebook cell."""
    return render_page(render_value_rules_table(rules))


def render_value_rules_table(rules: ValueRules, lit: Collection[int] = ()) -> Html:
    """Render the leaves' rules and the fallbacks that apply, highlighting the nodes in `lit`."""
    listed = [*rules, *(rule for rule in rules.fallbacks if rule.support)]
    rows = [
        markup.render_row(
            [rule.name, render_value_rule(rules.tree, rule), *render_rule_statistics(rule)],
            data_node=rule.node,
            tabindex=0,
            class_="gl-on" if rule.node in lit else None,
        )
        for index, rule in enumerate(listed)
        if index < _MAX_ROWS or rule.node in lit
    ]
    table = markup.render_table(["#", "Rule", "Support", "95% interval"], rows)
    omitted = len(listed) - len(rows)
    note = render_muted(f"{omitted:,} more rules are in the exports." if omitted else "")
    return render_div("gl-rules", table, note)


def render_rule_statistics(rule: ValueRule) -> list[object]:
    """Render a rule's support and interval as table cells."""
    support = rule.support or 0
    flag = "" if support >= LOW_SUPPORT else "only " if support else "empty"
    count = render_tag("td", render_muted(flag, tag="i"), f"{support:,}" if support else "")
    return [count, render_muted(use_minus_sign(rule.interval_text), tag="span")]


def render_value_rule(tree: ValueTree, rule: ValueRule) -> Html:
    """Render a rule that wraps between clauses, with its number coloured by its direction."""
    premise = rule.format_rule("")
    style = f"background-color: {get_sign_colour(rule.prediction - tree.values[0])}38"
    number = use_minus_sign(tree.format_number(rule.prediction))
    *clauses, keyword = re.split("(?<= )(?=AND |THEN $)", premise)
    conclusion = render_tag(
        "span", keyword, render_tag("b", number, class_="gl-prediction", style=style)
    )
    return render_tag(
        "span", *(render_tag("span", c) for c in clauses), conclusion, class_="gl-rule"
    )


def render_regression_performance(phenotype: Any, X: Any, y: Any) -> Html:
    """Render any regression model's predictions for `X` against the observed `y`."""
    chart = render_scatter_chart(np.asarray(y, float), phenotype.predict(X))
    return render_div("gl-row gl-network-checks", chart)


def render_regression_report(report: RegressionReport) -> Html:
    """Render a tree beside its predictions against the observed outcomes, and its rules."""
    heading = render_tag("h4", f"{report.title} ({len(report.observed):,})")
    chart = render_div(
        "gl-row gl-network-checks", render_scatter_chart(report.observed, report.predicted)
    )
    rules = markup.render_titled("Rules", render_value_rules_table(report.rules))
    drawing = render_value_tree_drawing(report.rules)
    return render_page(render_side_by_side([heading, drawing], [chart, rules]))


def render_path_drawing(path: ValuePath, brief: bool = False) -> Html:
    """Render a tree with one sample's path highlighted. A large tree is collapsed beside it."""
    depth = None if len(path.tree.leaves) <= MAX_VERTICAL_LEAVES else 0
    options = DrawingOptions(path.nodes, depth, path.nodes, brief)
    return build_value_tree_graph(path.tree.rules(), options).render_html("The sample's path")


def render_value_path(path: ValuePath, aside: RenderSuffix = lambda node: "") -> Html:
    """Render a row per node on the path, and the rule. `aside(node)` follows a node's name."""
    tree, rule = path.tree, path.rule
    counts, answers = tree.sum_subtrees(tree.estimates.supports), {}
    for step in path.path:
        facts = [
            f"{name} " * (len(step.values) > 1) + format_value(tree.columns[name], value)
            for name, value in step.values.items()
        ]
        suffix = f", so {step.answer}" if step.answer in ("yes", "no") else ""
        answers[step.node] = (
            step.test,
            render_tag("span", render_tag("b", ", ".join(facts)), suffix),
        )
    rows = []
    for node in path.nodes:
        name, answer = answers.get(node, ("leaf", ""))
        number = use_minus_sign(tree.format_number(tree.values[node]))
        rows.append([render_tag("span", name, aside(node)), answer, number, f"{counts[node]:,}"])
    table = markup.render_table(["Split", "This sample", "Value here", "Training samples"], rows)
    summary = f"It applies to {format_count(rule.support or 0, 'training sample')}"
    summary += use_minus_sign(rule.format_statistics()) + "."
    parts = [render_tag("p", render_value_rule(tree, rule)), render_muted(summary)]
    if names := " and ".join(path.missing):
        note = (
            f"Without {names} the sample stops at that split, and takes the mean of its branches."
        )
        parts.append(render_tag("p", note, class_="gl-note"))
    return Html(
        markup.render_titled("The path", table, css_class="gl-path")
        + markup.render_titled(f"Rule {rule.name} applies", *parts)
    )


def render_changes(
    explanation: Any, goal: str, format_result: Callable[[Any], str], aside: RenderSuffix
) -> Html:
    """Render `explanation.flips`, which reach `goal`, each followed by `aside(index)`."""
    title = "What would change the prediction"
    try:
        flips = explanation.flips
    except TreeError as error:
        return markup.render_titled(title, render_tag("p", error))
    if not flips:
        return markup.render_titled(title, render_tag("p", f"No other values give {goal}."))
    items = [
        render_tag("li", f"{flip.text} gives {use_minus_sign(format_result(flip))}", aside(index))
        for index, flip in enumerate(flips[:_MAX_COUNTERFACTUALS])
    ]
    lead = f"It takes at least {format_count(len(flips[0].changes), 'change')} to get {goal}:"
    caveat = render_muted("This describes the model. It says nothing about cause.")
    parts = render_tag("p", lead), render_tag("ul", *items), caveat
    return markup.render_titled(title, *parts, css_class="gl-flips")


def describe_crossing(prediction: float, baseline: float, baseline_text: str) -> str:
    """Describe the predictions on the other side of `baseline`, for `render_changes`."""
    side = "below" if prediction > baseline else "above"
    return f"a prediction {side} the average, {use_minus_sign(baseline_text)}"


def render_regression_changes(
    explanation: RegressionExplanation, aside: RenderSuffix = lambda index: ""
) -> Html:
    """Render the fewest changes that take a tree's prediction across its baseline."""
    tree, baseline = explanation.tree, explanation.baseline
    goal = describe_crossing(explanation.prediction, baseline, tree.format_number(baseline))
    return render_changes(
        explanation, goal, lambda flip: tree.format_number(flip.prediction), aside
    )


def render_regression_explanation(explanation: RegressionExplanation) -> Html:
    """Render a regression tree's explanation for a notebook cell."""
    sections = [render_value_path(explanation), render_regression_changes(explanation)]
    columns = render_side_by_side([render_path_drawing(explanation)], sections)
    return render_page(render_tag("p", explanation.sentence, class_="gl-lead"), columns)
