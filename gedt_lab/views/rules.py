"""The rule table."""

import re
from collections.abc import Callable, Collection
from typing import Any

from gedt_lab.formatting import format_share
from gedt_lab.trees.descriptions import get_class_names
from gedt_lab.trees.leaf_labels import get_non_missing_counts
from gedt_lab.trees.rules import Rule, Rules
from gedt_lab.trees.tree import Tree
from gedt_lab.views import markup
from gedt_lab.views.markup import Html, render_div, render_muted, render_page, render_tag
from gedt_lab.views.tree_drawing import LOW_SUPPORT, format_interval

_MAX_ROWS = 300
_WEIGHTING_NOTE = (
    "Classes are weighted to count alike, so a leaf takes a rare class wherever that is commoner "
    "than overall. Its precision can be under 50%."
)
RULE_ORDERS: dict[str, Callable[[Rule], Any]] = {  # sort keys by heading; a "-" prefix reverses
    "#": lambda rule: (bool(rule.missing), rule.node),
    "Rule": lambda rule: str(rule.prediction),
    "Support": lambda rule: -(rule.support or 0),
    "Precision": lambda rule: -rule.precision if rule.support else 1,
}


def render_rules(rules: Rules) -> Html:
    """Render the rule table for a notebook cell."""
    return render_page(render_rules_table(rules))


def render_rules_table(rules: Rules, lit: Collection[int] = (), order: str | None = None) -> Html:
    """Render the leaves' rules and the fallbacks that fired, highlighting the nodes in `lit`.

    With `order`, a key of `RULE_ORDERS`, the headings are clickable.
    """
    listed = [*rules, *(rule for rule in rules.fallbacks if rule.support)]
    if order:
        listed.sort(key=RULE_ORDERS[order.lstrip("-")], reverse=order.startswith("-"))
    scroll_target = next((rule for rule in listed if rule.node in lit), None)
    rows = [
        _render_rule_row(
            rules, rule, "gl-on" * (rule.node in lit) + " gl-follow" * (rule is scroll_target)
        )
        for index, rule in enumerate(listed)
        if index < _MAX_ROWS or rule is scroll_target
    ]
    headings = list(RULE_ORDERS)[: 2 if rules.counts is None else 4]
    table = markup.render_table(
        [_render_sort_heading(heading, order) for heading in headings], rows
    )
    omitted = f"{len(listed) - len(rows):,} more rules are in the exports." * (
        len(rows) < len(listed)
    )
    note = _WEIGHTING_NOTE * any(describe_class_weighting(rules.tree, rule.node) for rule in rules)
    return render_div("gl-rules", table, render_muted(omitted), render_muted(note))


def describe_class_weighting(tree: Tree, node: int) -> str:
    """Explain why a node predicts a minority class, if class weights are the reason."""
    counts, totals = get_non_missing_counts(tree.nodes[node]), tree.root.counts
    index = tree.node_classes[node]
    if not totals or counts[index] == max(counts) or tree.probabilities[node].argmax() != index:
        return ""
    share = format_share(counts[index] / sum(counts))
    overall_share = format_share(totals[index] / sum(totals))
    return (
        f"“{get_class_names(tree.classes)[index]}” makes up {share} of "
        f"the training samples here, against {overall_share} overall. Classes "
        "are weighted to count alike, so that is enough for the prediction."
    )


def _render_sort_heading(heading: str, order: str | None) -> str:
    if order is None:
        return heading
    arrow = {heading: " ▾", f"-{heading}": " ▴"}.get(order, "")
    return render_tag("th", heading + arrow, data_sort=heading, tabindex=0, title="Click to sort")


def _render_rule_row(rules: Rules, rule: Rule, css_class: str) -> Html:
    cells = [rule.name, render_rule_text(rules, rule)]
    if rule.support is not None:
        flag = "empty " if not rule.support else "only " if rule.support < LOW_SUPPORT else ""
        support = f"{rule.support:,}" if rule.support else ""
        interval = f"95% interval {format_interval(rule.interval)}" if rule.support else None
        cells.append(render_tag("td", render_muted(flag, tag="i"), support))
        cells.append(render_tag("td", markup.format_percent(rule.precision), title=interval))
    fallback = rule.node if rule.missing else None
    return markup.render_row(
        cells, data_node=rule.node, data_fallback=fallback, tabindex=0, class_=css_class or None
    )


def render_rule_text(rules: Rules, rule: Rule) -> Html:
    """Render a rule that wraps between clauses, with its prediction in the class's colour."""
    premise, keyword, prediction = rule.text.rpartition("THEN ")
    style = f"background-color: {markup.get_class_colour(rules.tree.node_classes[rule.node])}38"
    clauses = [render_tag("span", part) for part in re.split("(?<= )(?=AND )", premise) if part]
    label = render_tag("b", prediction, class_="gl-prediction", style=style)
    return render_tag("span", *clauses, render_tag("span", keyword, label), class_="gl-rule")
