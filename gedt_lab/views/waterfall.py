"""One sample's waterfall: from the baseline, through each tree's points, to the prediction."""

from typing import Any

import numpy as np
from scipy.special import expit

from gedt_lab.additive.explanation import AdditiveExplanation
from gedt_lab.formatting import format_share
from gedt_lab.trees.descriptions import get_class_names
from gedt_lab.views import markup
from gedt_lab.views.markup import Html, render_div, render_muted, render_page, render_tag
from gedt_lab.views.value_tree_drawing import get_sign_colour, use_minus_sign
from gedt_lab.views.value_trees import RenderSuffix, describe_crossing, render_changes


def render_additive_explanation(explanation: AdditiveExplanation) -> Html:
    """Render an additive model's explanation for a notebook cell."""
    lead = render_tag("p", explanation.sentence, class_="gl-lead")
    return render_page(lead, render_waterfall(explanation), render_additive_changes(explanation))


def render_waterfall(explanation: AdditiveExplanation, selected: int | None = None) -> Html:
    """Render a row for the baseline, for each tree and for the sum.

    A tree's row has its index as `data-term`, and is highlighted if that is `selected`.
    """
    model = explanation.model
    totals = np.cumsum([model.baseline, *(term.value for term in explanation.terms)])
    low, high = min(totals.min(), model.cutoff), max(totals.max(), model.cutoff)

    def locate(score: float) -> float:  # a fraction of the track, within small margins
        return (
            0.02 + 0.96 * (score - low) / (high - low)
            if high - low > 10.0**-model.decimals
            else 0.5
        )

    def render_cells(name: object, detail: str, start: float, end: float) -> list[object]:
        is_step, (left, right) = bool(detail), sorted([locate(start), locate(end)])
        colour = get_sign_colour(end - start) if is_step else "currentColor"
        bar = render_tag("i", style=f"left:{left:.2%};width:{right - left:.2%};background:{colour}")
        cutoff = render_tag("b", style=f"left:{locate(model.cutoff):.2%}")
        points = use_minus_sign(model.format_score(end - start, signed=True)) if is_step else ""
        cells = [name, detail, render_div("gl-track", cutoff, bar), points]
        cells.append(use_minus_sign(model.format_score(end)))
        return cells + [format_share(expit(end), 1)] * bool(model.classes)

    rows = [markup.render_row(render_cells("Baseline", "", totals[0], totals[0]))]
    for index, (name, term) in enumerate(zip(model.term_names, explanation.terms, strict=True)):
        cells = render_cells(name, term.reason, totals[index], totals[index + 1])
        css_class = "gl-picked" if index == selected else None
        rows.append(markup.render_row(cells, data_term=index, tabindex=0, class_=css_class))
    total_cells = render_cells("This sample", "", totals[-1], totals[-1])
    rows.append(markup.render_row(total_cells, class_="gl-total"))
    header = ["Tree", "Because", "", "Points", "Total"]
    caption = "The dashed line is the average prediction."
    if model.classes:
        header[-1:] = ["Log odds", "Probability"]
        case = get_class_names(model.classes)[1]
        caption = f"To the right of the dashed line, the model predicts “{case}”."
    return render_div("gl-waterfall", markup.render_table(header, rows), render_muted(caption))


def render_additive_changes(
    explanation: AdditiveExplanation, aside: RenderSuffix = lambda index: ""
) -> Html:
    """Render the fewest changes that cross the cutoff, each followed by `aside(index)`."""
    model = explanation.model

    def format_result(flip: Any) -> str:
        return (
            format_share(expit(flip.score), 1) if model.classes else model.format_score(flip.score)
        )

    goal = describe_crossing(explanation.score, model.cutoff, model.format_score(model.cutoff))
    if model.classes:
        goal = f"“{get_class_names(model.classes)[explanation.score <= model.cutoff]}”"
    return render_changes(explanation, goal, format_result, aside)
