"""Cross-validations, permutation tests and power studies, each with its verdict first."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gedt_lab.evaluation import CrossValidation, PermutationTest, PowerStudy
from gedt_lab.evaluation.permutation import SIGNIFICANCE_LEVEL
from gedt_lab.formatting import format_count, format_truncated_list
from gedt_lab.scoring.chance import compute_chance_score
from gedt_lab.views import markup
from gedt_lab.views.confusion import render_confusion_table
from gedt_lab.views.markup import Html, render_div, render_muted, render_page, render_tag
from gedt_lab.views.model_summary import render_banner

_MAX_FOLDS, MAX_VARIABLES = 20, 10
_NO_VARIABLE = "no variable"
RESAMPLING_METHODS = {"association": "shuffled", "interaction": "simulated"}  # by null hypothesis
_METRIC_KEYS = {"balanced accuracy": "balanced_accuracy", "r²": "r2", "AUC": "auc"}


def format_score(score: float) -> str:
    """Format a score with three decimals."""
    return markup.format_number(score, ".3f")


def get_chance_score(result: CrossValidation) -> float | None:
    """Get the chance level of the result's metric, if it is independent of the class sizes."""
    class_counts = np.ones(len(result.classes)) if result.classes else None
    return compute_chance_score(_METRIC_KEYS.get(result.scoring, ""), class_counts)


def describe_validation(result: CrossValidation) -> list[str]:
    """Describe a cross-validation: a headline, then the sentences that qualify it."""
    fold_count, chance = len(result.folds), get_chance_score(result)
    scope = f"in {fold_count} folds" if fold_count > 1 else "on the test samples"
    sentences = [f"Held-out {result.scoring} {format_score(result.test_score)} {scope}."]
    if chance is not None:
        sentences.append(f"Chance gives {chance:.3g}.")
    if not np.isnan(result.train_score):
        sentences.append(f"On the training samples it is {format_score(result.train_score)}.")
    if result.auc is not None and result.scoring != "AUC":
        sentences.append(f"The held-out AUC is {format_score(result.auc)}.")
    if fold_count > 1:
        variables, count = next(iter(result.set_consistency.items()))
        used = f"exactly {format_truncated_list(variables)}" if variables else _NO_VARIABLE
        agreement = f"{count} of {fold_count} folds used {used}."
        sentences.append(agreement if count > 1 else "No two folds used the same variables.")
    return [*sentences, *result.notes]


def render_validation(result: CrossValidation) -> Html:
    """Render a cross-validation for a notebook cell."""
    headline, *sentences = describe_validation(result)
    return render_page(render_banner(headline, sentences), render_validation_tables(result))


def render_validation_tables(result: CrossValidation) -> Html:
    """Render the folds, the consistency of their variables, and the pooled confusion matrix."""
    fold_count = len(result.folds)
    panels = [_render_folds(result.folds)]
    if fold_count > 1 and len(result.consistency):
        set_counts = {
            format_truncated_list(names, 4) or _NO_VARIABLE: count
            for names, count in result.set_consistency.items()
        }
        variables = _render_consistency(result.consistency.to_dict(), fold_count, "variable")
        panels.append(
            render_tag("div", variables, _render_consistency(set_counts, fold_count, "set"))
        )
    if result.classes:
        matrix = render_confusion_table(result.confusion)
        panels.append(markup.render_titled("All held-out predictions", matrix))
    return render_div("gl-row gl-validation", *panels)


def _render_folds(folds: pd.DataFrame) -> Html:
    has_missing = bool(folds[["train_missing", "test_missing"]].to_numpy().any())
    rows = [
        [
            fold.Index,
            format_truncated_list(fold.variables, 4) or render_muted(_NO_VARIABLE, tag="span"),
            format_score(fold.train_score),
            render_tag("b", format_score(fold.test_score)),
            *[markup.format_percent(fold.test_missing, 1)] * has_missing,
        ]
        for fold in folds.itertuples()
    ]
    tooltip = "Held-out samples that lack one of the model's variables. They count in the score."
    header = ["Fold", "Variables", "Training", "Held out"]
    header += [render_tag("span", "Missing", title=tooltip)] * has_missing
    title = "Folds" if len(folds) > 1 else "Scores"
    return markup.render_titled(title, _render_truncated_table(header, rows, _MAX_FOLDS, "fold"))


def _render_truncated_table(
    header: list[str], rows: Sequence[Sequence[object]], limit: int, noun: str
) -> Html:
    omitted = f"and {format_count(len(rows) - limit, f'more {noun}')}" * (len(rows) > limit)
    return Html(markup.render_table(header, rows[:limit]) + render_muted(omitted))


def render_meter(share: float, interval: Sequence[float] = ()) -> Html:
    """Render a share as a horizontal bar, with an optional confidence interval."""
    marks = [render_tag("i", style=f"width:{share:.1%}")]
    if interval:
        low, high = interval
        marks.append(render_tag("b", style=f"left:{low:.1%};width:{high - low:.1%}"))
    return render_tag("span", *marks, class_="gl-meter")


def _render_consistency(counts: dict[str, int], total: int, noun: str) -> Html:
    rows = [
        (name, render_meter(count / total), f"{count} of {total}") for name, count in counts.items()
    ]
    table = _render_truncated_table([], rows, MAX_VARIABLES, noun)
    return markup.render_titled(f"Folds that use each {noun}", table)


def describe_permutation(result: PermutationTest) -> list[str]:
    """Describe a permutation test: a headline, then the sentences that qualify it."""
    headline = (
        "Unlikely to be chance" if result.p_value <= SIGNIFICANCE_LEVEL else "It could be chance"
    )
    if np.isposinf(result.cutoff) and not result.reached:
        headline = "Too few permutations to tell"
    sentences = [
        f"{headline}: p = {result.p_value:.3g}.",
        result.description,
        f"Of {format_count(len(result.null), 'repeat')} of the whole search with the outcome "
        f"{RESAMPLING_METHODS[result.hypothesis]}, {result.reached or 'none'} reached the observed "
        f"{result.label}, {markup.format_number(result.observed)}.",
    ]
    if not result.reached:
        sentences.append("No smaller p-value is possible without more permutations.")
    if result.statistic == "consistency" and np.isfinite(result.cutoff):
        names = format_truncated_list(result.variables, 10) or "none does"
        folds = format_count(int(result.cutoff), "fold")
        sentences.append(f"At p ≤ {SIGNIFICANCE_LEVEL} a variable needs {folds}: {names}.")
    return sentences


def render_permutation(result: PermutationTest) -> Html:
    """Render a permutation test for a notebook cell."""
    return render_page(render_permutation_summary(result))


def render_permutation_summary(result: PermutationTest) -> Html:
    """Render a permutation test's verdict and the histogram of its null distribution."""
    headline, *sentences = describe_permutation(result)
    banner = render_banner(headline, sentences, result.p_value <= SIGNIFICANCE_LEVEL)
    if not np.isfinite(result.observed):
        return banner
    return Html(banner + result.plot().render_html(f"The {result.label} of each permutation"))


def render_power(study: PowerStudy) -> Html:
    """Render a power study for a notebook cell."""
    (cutoff, fold_count), rows, previous_model = study.protocol, [], None
    for row in study.summary.itertuples():
        model, estimator = row.Index
        label, previous_model = render_tag("b", model) if model != previous_model else "", model
        meter = "" if np.isnan(row.power) else render_meter(row.power, (row.low, row.high))
        power = render_tag("b", markup.format_percent(row.power))
        shares = map(markup.format_percent, (row.exact, row.ranked_first, row.false_positive))
        score, seconds = format_score(row.test_score), f"{row.seconds:.3f}"
        rows.append([label, estimator, meter, power, *shares, score, seconds])
    header = ["Model", "Estimator", "Power", "", "Exact", "Ranked first", "False positive"]
    table = markup.render_table([*header, "Held-out score", "Seconds"], rows)
    cases, controls, snps = map(study.simulation.get, ("cases", "controls", "snps"))
    sizes = render_muted(f" {cases} cases, {controls} controls, {snps} SNPs", tag="span")
    title = f"{format_count(study.table['replicate'].nunique(), 'data set')} for each model"
    criterion = (
        "its model uses it"
        if fold_count == 1
        else f"at least {cutoff} of {fold_count} folds use it"
    )
    legend = (
        f"A method keeps a SNP if {criterion}. Power: it kept every causal SNP (with a 95% "
        "interval). Exact: it kept those alone. Ranked first: they were its best set of that size, "
        "kept or not. False positive: it kept another SNP."
    )
    return render_page(
        render_tag("p", render_tag("b", title), sizes, class_="gl-lead"),
        render_div("gl-validation", table),
        render_tag("p", legend, class_="gl-muted gl-footnote"),
    )
