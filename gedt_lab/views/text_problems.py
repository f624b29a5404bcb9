"""The best phenotype so far, drawn as its problem calls for."""

from difflib import SequenceMatcher
from functools import singledispatch

import numpy as np

from gedt_lab.evolution.example_problems import CurveFit, StringMatch, evaluate_expression
from gedt_lab.views.charts import Series, Viewport, render_chart
from gedt_lab.views.markup import Html, render_div, render_muted, render_tag, truncate_text


@singledispatch
def render_solution(fitness: object, text: str) -> Html:
    """Render the phenotype `text`, beside the target of `fitness` if it has one."""
    return render_div("gl-solution", render_tag("code", truncate_text(text, 1000)))


@render_solution.register
def _render_string_match(fitness: StringMatch, text: str) -> Html:
    text = truncate_text(text, 300)
    candidate_parts, target_parts = [], []
    for operation, *bounds in SequenceMatcher(None, text, fitness.target).get_opcodes():
        tag = "mark" if operation == "equal" else "span"
        candidate_parts.append(render_tag(tag, text[bounds[0] : bounds[1]]))
        target_parts.append(render_tag(tag, fitness.target[bounds[2] : bounds[3]]))
    return render_div(
        "gl-solution",
        render_tag("code", *candidate_parts),
        render_muted("The target, with the matching characters marked:"),
        render_tag("code", *target_parts),
    )


@render_solution.register
def _render_curve_fit(fitness: CurveFit, text: str) -> Html:
    x = np.linspace(-2, 2, 101)
    y, margin = evaluate_expression(text, x), 0.25 * (np.ptp(fitness.y) or 4)
    # Clipping keeps the y axis steady while the fit is poor.
    y = np.clip(y, fitness.y.min() - margin, fitness.y.max() + margin)
    series = [Series("fit", y, "second", x), Series("target", fitness.y, "dots", fitness.x)]
    chart = render_chart("y", series, Viewport(380, 180, (-2.0, 2.0), x_label="x"))
    return render_div("gl-curve-fit", chart, render_tag("p", text, class_="gl-sentence"))
