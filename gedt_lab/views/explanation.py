"""One sample's path through a tree, the rule that fired, and its counterfactuals."""

from collections.abc import Callable, Sequence

from gedt_lab.errors import TreeError
from gedt_lab.formatting import format_count, format_share
from gedt_lab.trees.descriptions import format_value, get_class_names
from gedt_lab.trees.explanation import Explanation, PathStep
from gedt_lab.views import markup, tree_drawing
from gedt_lab.views.graphs import Graph
from gedt_lab.views.markup import Html, render_div, render_muted, render_page, render_tag
from gedt_lab.views.rules import describe_class_weighting, render_rule_text
from gedt_lab.views.tree import render_side_by_side

_MAX_COUNTERFACTUALS = 5

type RenderSuffix = Callable[[int], object]


def render_explanation(explanation: Explanation) -> Html:
    """Render an explanation for a notebook cell."""
    picture = tree_drawing.render_tree_picture(explanation.tree, build_path_graph(explanation))
    sections = render_path, render_fired_rule, render_counterfactuals
    columns = render_side_by_side([picture], [render(explanation) for render in sections])
    return render_page(render_tag("p", explanation.sentence, class_="gl-lead"), columns)


def build_path_graph(explanation: Explanation) -> Graph:
    """Build the tree with the path highlighted. A large tree is collapsed beside the path."""
    tree, path = explanation.tree, explanation.nodes
    depth = None if len(tree.leaves) <= tree_drawing.MAX_VERTICAL_LEAVES else 0
    return tree_drawing.build_tree_graph(tree.rules(), lit=path, max_depth=depth, opened=path)


def render_path(explanation: Explanation, aside: RenderSuffix = lambda node: "") -> Html:
    """Render a row per split, then the leaf. `aside(node)` is appended to a node's first cell."""
    tree, last_node = explanation.tree, explanation.tree.nodes[explanation.node]
    rows = [
        (step.test, step.node, _render_answer(explanation, step), step.counts)
        for step in explanation.path
    ]
    if not last_node.test:
        rows.append(
            ("leaf", explanation.node, render_tag("b", explanation.class_name), last_node.counts)
        )
    has_counts = last_node.counts is not None
    header = ["Split", "This sample"] + [" | ".join(get_class_names(tree.classes))] * has_counts
    cells = (
        [render_tag("span", name, aside(node)), answer, _render_class_bar(counts or ())][
            : len(header)
        ]
        for name, node, answer, counts in rows
    )
    caption = render_muted(", with the training samples on it" * has_counts, tag="span")
    return render_div(
        "gl-path", render_tag("h4", "The path", caption), markup.render_table(header, cells)
    )


def _render_answer(explanation: Explanation, step: PathStep) -> Html:
    values = ", ".join(
        f"{name} " * (len(step.values) > 1) + format_value(explanation.tree.columns[name], value)
        for name, value in step.values.items()
    )
    suffix = f", so {step.answer}" if step.answer in ("yes", "no") else ""
    return render_tag("span", render_tag("b", values), suffix)


def _render_class_bar(counts: Sequence[int]) -> Html:
    segments = (
        render_tag(
            "span", style=f"flex: {count}; background-color: {markup.get_class_colour(index)}"
        )
        for index, count in enumerate(counts)
    )
    bar = render_tag("span", *segments, class_="gl-mix")
    return render_tag("span", bar, tree_drawing.format_counts(counts))


def render_fired_rule(explanation: Explanation) -> Html:
    """Render the rule that fired, its support, and whether a missing value decided."""
    rule, notes = explanation.rule, [describe_class_weighting(explanation.tree, explanation.node)]
    summary = "" if rule.support is None else "It fired on no training sample."
    if rule.support:
        qualifier = "only " * (rule.support < tree_drawing.LOW_SUPPORT)
        interval = tree_drawing.format_interval(rule.interval)
        summary = (
            f"It fired on {qualifier}{format_count(rule.support, 'training sample')} and was right "
            f"for {format_share(rule.precision)} (95% interval {interval})."
        )
    if names := " and ".join(explanation.missing):
        text = f"A missing value decided this prediction. Without {names} the sample stops at "
        notes.insert(0, text + "that split, and takes the split's own class.")
    else:
        summary += " No missing value played a part."
    return markup.render_titled(
        f"Rule {rule.name} fired",
        render_tag("p", render_rule_text(explanation.tree.rules(), rule)),
        render_muted(summary),
        *(render_tag("p", note, class_="gl-note") for note in notes if note),
    )


def render_counterfactuals(
    explanation: Explanation, aside: RenderSuffix = lambda index: ""
) -> Html:
    """Render the smallest changes that alter the prediction, each followed by `aside(index)`."""
    title, tree = "What would change the prediction", explanation.tree
    try:
        flips = explanation.flips
    except TreeError as error:
        return markup.render_titled(title, render_tag("p", error))
    if not flips:
        return markup.render_titled(title, render_tag("p", "Nothing: no other values change it."))
    names = get_class_names(tree.classes)
    labels = [f"“{names[tree.node_classes[flip.node]]}”" for flip in flips[:_MAX_COUNTERFACTUALS]]
    labels_differ = len(set(labels)) > 1
    items = [
        render_tag("li", flips[index].text, f" gives {label}" * labels_differ, aside(index))
        for index, label in enumerate(labels)
    ]
    if len(flips) > len(labels):
        items.append(render_muted(f"and {len(flips) - len(labels):,} more", tag="li"))
    outcome = "otherwise" if labels_differ else labels[0]
    changes = format_count(len(flips[0].changes), "change")
    lead = render_tag("p", f"The tree would say {outcome} after {changes}, at the fewest:")
    caveat = "This is how the model behaves. It says nothing about cause, or about anyone's risk."
    return markup.render_titled(
        title, lead, render_tag("ul", *items), render_muted(caveat), css_class="gl-flips"
    )
