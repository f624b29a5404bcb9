"""The sections of the Evolution view, rendered from a snapshot of its run."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import pandas as pd

from gedt_lab.datasets import Dataset
from gedt_lab.evaluation.folds import ignore_unseen_values
from gedt_lab.evolution.history import HISTORY_COLUMNS
from gedt_lab.formatting import format_truncated_list
from gedt_lab.views import evolution
from gedt_lab.views.candidates import render_candidate, render_performance
from gedt_lab.views.charts import render_figure
from gedt_lab.views.markup import (
    Html,
    render_details,
    render_div,
    render_table,
    render_tag,
    render_titled,
)
from gedt_lab.views.model_summary import render_evidence_help, render_interactions
from gedt_lab.widgets.background_analysis import FOLD_COUNT, BackgroundAnalysis
from gedt_lab.widgets.background_run import Snapshot
from gedt_lab.widgets.controls import (
    render_button,
    render_caption,
    render_exception,
    render_input,
    render_toolbar,
)
from gedt_lab.widgets.dashboard_banners import describe_scores
from gedt_lab.widgets.data_split import DataSplit
from gedt_lab.widgets.picks import Pick
from gedt_lab.widgets.result import Result, describe_settings, get_configuration
from gedt_lab.widgets.state import MAX_EARLIER_RESULTS, State

PICK_PLACEHOLDER = render_div("gl-placeholder", "The best model so far will appear here.")


def lay_out_sections(sections: Mapping[str, str]) -> str:
    """Give each section a fixed element, so that patching one does not disturb the others."""

    def render_group(*names: str) -> Html:
        return render_tag("div", *(render_tag("div", Html(sections.get(n, ""))) for n in names))

    panes = render_group("curves", "population"), render_group("picked", "front")
    footer = render_group("outcome", "tools", "validation", "comparison", "code", "earlier")
    return render_group("controls", "form", "summary") + render_div("gl-panes", *panes) + footer


def render_curves(snapshot: Snapshot | None, generation: int | None) -> str:
    """Render the history charts, and a slider that selects `generation`."""
    if snapshot is None:
        history = pd.DataFrame(columns=HISTORY_COLUMNS)
        return evolution.render_curves(history, evolution.FitnessScale(), 11)
    history, planned = snapshot.model.history_, snapshot.planned_generations
    curves = evolution.render_curves(history, snapshot.fitness_scale, planned, generation)
    if (last := len(snapshot.best_individuals) - 1) < 0:
        return curves
    value, maximum = (
        last if generation is None else min(generation, last),
        max(planned - 1, last, 1),
    )
    slider = render_input("generation", value, "range", max=maximum, label="Generation")
    return curves + render_toolbar(slider, value)


def render_population(
    snapshot: Snapshot | None, split: DataSplit | None, generation: int | None, rank: int | None
) -> str:
    """Render each generation's variable use, and the members of the latest generation."""
    if not (snapshot and snapshot.population and split) or snapshot.variable_use is None:
        return ""
    members = render_figure(
        f"Generation {len(snapshot.best_individuals) - 1:,}, fittest first",
        evolution.render_population(snapshot.population, rank),
        render_tag("span", "× invalid"),
        render_input("rank", rank, "number", min=1, label="rank"),
    )
    use, planned = snapshot.variable_use, snapshot.planned_generations
    return evolution.render_variable_use(use, split.data.causal, planned, generation) + members


def render_pick(picked: Pick) -> Html:
    if picked.candidate is None:
        cause = picked.individual.derive().failure or "Its model exceeds the depth limit."
        message = render_div("gl-preview", f"This individual is invalid. {cause}")
        return render_titled(picked.title, message)
    return render_candidate(picked.candidate, picked.title, inline=True, brief=True)


def render_pick_scores(candidate: Any, result: Result, validation: Any) -> Html:
    """Render a candidate's own scores, and how many folds of `validation` also selected it."""
    text = describe_scores(candidate.phenotype, result)
    if validation is not None:
        entries = [model.front_.get(len(candidate.variables)) for model in validation.models]
        count = sum(bool(e and set(e.variables) == set(candidate.variables)) for e in entries)
        text += f" Its variables are the best of their size in {count} of {len(entries)} folds."
    return render_tag("p", text)


def render_outcome(
    snapshot: Snapshot | None, picked: Pick | None, split: DataSplit | None, status: str
) -> str:
    """Render the interactions, and the performance of a model that the Tree view cannot show."""
    if snapshot is None or picked is None or status == "running":
        return ""
    html: str = ""
    model = snapshot.model
    if picked.candidate and not picked.tree and split and split.training and split.held_out:
        has_held_out = status == "finished" and len(split.held_out.y) > 0
        X, y = split.held_out if has_held_out else split.training
        rows = "held-out" if has_held_out else "training" if snapshot.population else "loaded"
        title = f"This {picked.candidate.phenotype.noun} on the {len(y):,} {rows} samples"
        with ignore_unseen_values():
            html = render_titled(title, render_performance(picked.candidate, X, y))
    html = render_tag("div", Html(html))  # always present, so that the <details> below stays open
    if status == "finished" and hasattr(model, "interactions_"):
        variables = set(picked.candidate.variables if picked.candidate else ())
        rows = model.interactions_["variables"].items()
        rank = next((rank for rank, names in rows if set(names) == variables), None)
        table = render_interactions(model.interactions_, rank, pickable=True)
        html += render_details("Candidate interactions", table, render_evidence_help())
    return html


def is_analysis_of(analysis: BackgroundAnalysis, model: Any, data: Dataset | None) -> bool:
    """Whether `analysis` is of `data` and of the settings of `model`, which may be None."""
    if analysis.estimator is None:  # a comparison of the default models
        return analysis.data is data
    if analysis.thread is None:  # it was opened with its model
        return analysis.estimator is model
    is_same = model is None or get_configuration(analysis.estimator) == get_configuration(model)
    return is_same and analysis.data is data


def render_analysis(name: str, analysis: BackgroundAnalysis, is_of_displayed_model: bool) -> Html:
    """Render an analysis under a title with its data and settings; collapsed if they are others."""
    data = f"on all samples of {analysis.data.name}" if analysis.data else "saved with the model"
    title = f"{name} {data}"
    if analysis.estimator is not None:
        title += f": {describe_settings(analysis.estimator)}"
    if analysis.is_running:
        event = "cancel=comparison" if analysis.estimator is None else "cancel=validation"
        progress = render_caption(f"Fitting in each of {FOLD_COUNT} folds…")
        body = render_toolbar(progress, render_button("Cancel", event))
    else:
        body = (
            render_exception(analysis.error)
            if analysis.error
            else Html(analysis.output._repr_html_())
        )
    if not is_of_displayed_model and not analysis.error:
        return render_details(f"Not of the model above. {title}", body)
    return render_tag(
        "div", render_tag("h4", title), body, data_reveal=f"{title} {analysis.is_running}"
    )


@lru_cache(MAX_EARLIER_RESULTS)
def _describe_result(result: Result) -> str:
    return f"{result.description} {describe_scores(result.model.phenotype_, result)}"


def render_earlier_results(state: State) -> str:
    """Render the results that were replaced, each with buttons that bring it back."""
    rows = []
    for index, result in enumerate(state.earlier_results):
        buttons = [render_button("Restore", f"restore={index}")]
        if (
            state.split
            and result.split
            and not result.is_opened
            and result.split.data is not state.data
        ):
            buttons.append(render_button("Apply to the loaded data", f"apply={index}"))
        variables = format_truncated_list(result.model.variables_) or "no variable"
        text = render_tag("span", render_tag("b", variables), ". ", _describe_result(result))
        rows.append([text, render_toolbar(*buttons)])
    return render_details(f"Earlier results ({len(rows)})", render_table([], rows)) if rows else ""
