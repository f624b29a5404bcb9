"""A candidate or fitted model of any kind.

The `singledispatch` functions default to the `Phenotype` protocol. A kind of candidate registers
an implementation where it has more to show.
"""

from collections.abc import Callable
from functools import singledispatch
from typing import Any

from gedt_lab.additive.candidate import AdditiveCandidate
from gedt_lab.formatting import format_share, format_signed, format_truncated_list
from gedt_lab.networks import NetworkCandidate
from gedt_lab.protocols import Candidate, FittedModel
from gedt_lab.trees.candidate import TreeCandidate
from gedt_lab.trees.regression_candidate import RegressionCandidate
from gedt_lab.views import additive, markup, model_summary, value_trees
from gedt_lab.views.confusion import render_confusion_table
from gedt_lab.views.graphs import Graph
from gedt_lab.views.markup import Html, render_div, render_muted, render_page, render_tag
from gedt_lab.views.network import render_network_drawing
from gedt_lab.views.network_performance import render_imputation_note, render_network_performance
from gedt_lab.views.rules import render_rules_table
from gedt_lab.views.tree import build_overview_graph
from gedt_lab.views.tree_drawing import build_tree_graph, find_readable_depth, render_tree_picture


@singledispatch
def render_drawing(candidate: Any, inline: bool, brief: bool) -> Html:
    """Render a candidate's phenotype, with the options of `render_candidate`."""
    graph = candidate.phenotype.to_graphviz()
    return render_div("gl-preview", graph.render_html(f"A {candidate.phenotype.noun}", inline))


@render_drawing.register
def _render_tree_drawing(candidate: TreeCandidate, inline: bool, brief: bool) -> Html:
    tree, depth = candidate.tree, find_readable_depth(candidate.tree, 12 if brief else 27)
    graph = build_tree_graph(tree.rules(), max_depth=depth, brief=brief)
    return render_div("gl-preview", render_tree_picture(tree, graph, inline))


@render_drawing.register
def _render_network_drawing(candidate: NetworkCandidate, inline: bool, brief: bool) -> Html:
    note = render_imputation_note(candidate.skipped, "the training")
    return Html(render_network_drawing(candidate.network, inline) + note)


@singledispatch
def render_performance(candidate: Any, X: Any, y: Any) -> Html:
    """Render how a candidate predicts the samples `X`, whose outcomes are `y`."""
    return render_confusion_table(candidate.phenotype.confusion(X, y))


@render_performance.register
def _render_network_performance(candidate: NetworkCandidate, X: Any, y: Any) -> Html:
    return render_network_performance(candidate.network, X, y, candidate.variables)


@singledispatch
def render_full_phenotype(candidate: Any, draw: Callable[[Any], Graph]) -> Html:
    """Render a phenotype in full, for the report. `draw` builds its graph."""
    drawing = render_div(
        "gl-tree", render_tag("div", draw(candidate.phenotype).render_inline_svg())
    )
    return Html(
        drawing + markup.render_details("Its formula", render_tag("pre", candidate.phenotype))
    )


@render_full_phenotype.register
def _render_full_tree(candidate: TreeCandidate, draw: Callable[[Any], Graph]) -> Html:
    rules = candidate.tree.rules()
    drawing = render_tag("div", build_overview_graph(rules).render_inline_svg())
    return render_div("gl-tree", drawing, render_rules_table(rules))


@render_drawing.register
def _render_regression_drawing(candidate: RegressionCandidate, inline: bool, brief: bool) -> Html:
    rules, max_leaves = candidate.tree.rules(), 12 if brief else 27
    return render_div(
        "gl-preview", value_trees.render_value_tree_drawing(rules, max_leaves, inline, brief)
    )


@render_performance.register
def _render_regression_performance(candidate: RegressionCandidate, X: Any, y: Any) -> Html:
    return value_trees.render_regression_performance(candidate.tree, X, y)


@render_full_phenotype.register
def _render_full_regression_tree(
    candidate: RegressionCandidate, draw: Callable[[Any], Graph]
) -> Html:
    rules = candidate.tree.rules()
    drawing = render_tag("div", value_trees.render_value_tree_drawing(rules, inline=True))
    return render_div("gl-tree", drawing, value_trees.render_value_rules_table(rules))


@render_drawing.register
def _render_additive_drawing(candidate: AdditiveCandidate, inline: bool, brief: bool) -> Html:
    return additive.render_term_cards(candidate.phenotype, inline=inline, brief=brief)


@render_performance.register
def _render_additive_performance(candidate: AdditiveCandidate, X: Any, y: Any) -> Html:
    return additive.render_additive_performance(candidate.phenotype, X, y)


@render_full_phenotype.register
def _render_full_additive_model(candidate: AdditiveCandidate, draw: Callable[[Any], Graph]) -> Html:
    cards = additive.render_term_cards(candidate.phenotype, inline=True)
    return Html(cards + additive.render_scorecard_table(candidate.phenotype.scorecard()))


def render_candidate(
    candidate: Candidate, title: str, inline: bool = False, brief: bool = False
) -> Html:
    """Render a candidate's drawing and training scores.

    Parameters
    ----------
    candidate : Candidate
    title : str
    inline : bool
        Write the drawing as <svg>, which a notebook displays only if it is trusted.
    brief : bool
        Omit detail from the drawing, for a small panel.
    """
    score = f"R² {markup.format_number(candidate.training_score, '.3f')}"
    if candidate.phenotype.classes:
        score = f"balanced accuracy {format_share(candidate.training_score, 1)}"
    is_unsupported = candidate.evidence <= 0 < len(candidate.variables)
    flag = render_tag("span", "no evidence", class_="gl-flag") if is_unsupported else ""
    scores = render_muted(f"Evidence {format_signed(candidate.evidence)} · training {score}")
    drawing = render_drawing(candidate, inline, brief)
    return render_tag("div", render_tag("h4", title, " ", flag), drawing, scores)


def render_candidate_page(candidate: Candidate) -> Html:
    """Render a candidate for a notebook cell."""
    names = format_truncated_list(candidate.variables)
    title = f"A candidate on {names}" if names else "A constant prediction"
    return render_page(render_candidate(candidate, title))


def select_displayed_candidate(model: FittedModel) -> Candidate:
    """Select the chosen candidate or, if it is constant, the strongest other one."""
    others = [candidate for size, candidate in model.front_.items() if size]
    if model.variables_ or not others:
        return model.best_
    return max(others, key=lambda candidate: candidate.evidence)


def render_ranked_interactions(model: FittedModel) -> Html:
    """Render the model's `interactions_` under a heading; nothing if it has none."""
    if (interactions := getattr(model, "interactions_", None)) is None or interactions.empty:
        return Html()
    return markup.render_titled(
        "Candidate interactions", model_summary.render_findings_table(model)
    )


def render_model(model: FittedModel) -> Html:
    """Render a fitted model's verdict, phenotype, front and interactions for a notebook cell."""
    candidate = select_displayed_candidate(model)
    title = f"The {model.phenotype_.noun}" if candidate is model.best_ else "The closest candidate"
    return render_page(
        model_summary.render_verdict(model),
        render_div(
            "gl-found-row", render_candidate(candidate, title), model_summary.render_front(model)
        ),
        render_ranked_interactions(model),
        model_summary.render_evidence_help(),
    )
