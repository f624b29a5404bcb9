"""A comparison of models on the same folds."""

import numpy as np

from gedt_lab.evaluation import ModelComparison
from gedt_lab.formatting import format_count, format_truncated_list
from gedt_lab.views.markup import (
    Html,
    format_number,
    render_div,
    render_page,
    render_table,
    render_tag,
)
from gedt_lab.views.model_summary import render_banner


def describe_comparison(comparison: ModelComparison) -> list[str]:
    """Describe a comparison: a headline, then the sentences that qualify it."""
    means = comparison.fold_scores.mean().dropna()
    if means.empty:
        return ["The folds are too small to compare the models."]
    best, score = means.idxmax(), format_number(means.max(), ".3f")
    sentences = [f"{best} has the highest held-out {comparison.metric}, {score}."]
    others = means.index.drop(best)
    if tied := [name for name in others if not comparison.estimate_difference(best, name)[1] > 0]:
        sentences.append(f"It is not clearly better than: {format_truncated_list(tied)}.")
    elif len(others):
        sentences.append("It is clearly better than every other model.")
    return sentences


def render_model_comparison(comparison: ModelComparison) -> Html:
    """Render a comparison for a notebook cell."""
    headline, *sentences = describe_comparison(comparison)
    return render_page(
        render_banner(headline, sentences), render_model_comparison_table(comparison)
    )


def render_model_comparison_table(comparison: ModelComparison) -> Html:
    """Render each model's held-out scores, its paired difference and its size."""
    table, reference = comparison.table, comparison.validations[comparison.reference]
    has_auc, rows = bool(table["auc"].notna().any()), []
    for row in table.itertuples():
        difference = format_number(row.difference, "+.3f")
        if np.isfinite(row.low):
            difference += (
                f" ({format_number(row.low, '+.3f')} to {format_number(row.high, '+.3f')})"
            )
        rows.append(
            [
                render_tag("b", row.Index),
                *[format_number(row.auc, ".3f")] * has_auc,
                format_number(row.test_score, ".3f"),
                "reference" if row.Index == comparison.reference else difference,
                format_number(row.variables, ",.1f"),
                format_number(row.parameters, ",.0f"),
            ]
        )
    scoring = reference.scoring[0].upper() + reference.scoring[1:]
    header = ["Model", *["AUC"] * has_auc, scoring, f"Difference in {comparison.metric}"]
    legend = (
        f"Held-out means over the same {format_count(len(reference.folds), 'fold')}. Differences "
        "are paired by fold, with a 95% interval that allows for the folds' shared training "
        "samples. Parameters are leaves or non-zero weights."
    )
    return Html(
        render_div("gl-validation", render_table([*header, "Variables", "Parameters"], rows))
        + render_tag("p", " ".join([legend, *reference.notes]), class_="gl-muted gl-footnote")
    )
