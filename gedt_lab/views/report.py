"""The analysis report: one HTML page with no scripts and no external resources."""

from collections.abc import Callable
from typing import Any, NamedTuple

from gedt_lab import __version__
from gedt_lab.association.effects_findings import FindingEffects, select_finding_rows
from gedt_lab.association.verdicts import describe_adjustment
from gedt_lab.datasets import Dataset
from gedt_lab.evaluation import CrossValidation, PermutationTest
from gedt_lab.evaluation.model_comparison import ModelComparison
from gedt_lab.formatting import format_count
from gedt_lab.protocols import FittedModel
from gedt_lab.views import candidates, markup
from gedt_lab.views.dataset_summary import render_dataset_summary
from gedt_lab.views.evolution import FitnessScale, render_curves
from gedt_lab.views.findings import (
    FIGURE_CAPTIONS,
    list_cohort_figures,
    render_figure,
    render_leading_effects,
)
from gedt_lab.views.graphs import Graph
from gedt_lab.views.markup import Html, render_div, render_muted, render_tag
from gedt_lab.views.model_comparison import describe_comparison, render_model_comparison_table
from gedt_lab.views.model_summary import render_findings_table, render_front, render_verdict
from gedt_lab.views.validation import (
    format_score,
    get_chance_score,
    render_permutation_summary,
    render_validation_tables,
)

_MAX_EFFECTS = 4


class Analysis(NamedTuple):
    """The results that a report presents."""

    data: Dataset
    validation: CrossValidation
    permutation: PermutationTest | None
    command: str  # reproduces the analysis
    draw: Callable[[Any], Graph]  # builds a phenotype's graph
    comparison: ModelComparison | None = None


def render_report_page(analysis: Analysis) -> str:
    """Render an analysis as a complete HTML document."""
    data, validation, permutation, command, draw, comparison = analysis
    model = validation.model
    size = f"{format_count(len(data.X), 'sample')} · {format_count(data.X.shape[1], 'variable')}"
    subtitle = render_muted(f"{size} · outcome {data.y.name} · {type(model).__name__}")
    overview = render_verdict(model), _render_tiles(validation, permutation)
    # The summary omits individual genotypes, because reports are shared.
    data_section = _render_section("The data, as read", "", render_dataset_summary(data))
    sections = [
        render_tag("header", render_tag("h1", data.name), subtitle, *overview),
        _render_model_section(model, draw),
        _render_validation_section(validation),
        _render_comparison_section(comparison) if comparison else "",
        _render_section("Permutation test", "", render_permutation_summary(permutation))
        if permutation
        else "",
        _render_findings_section(model, data),
        _render_effects_section(model, data),
        _render_candidates_section(model),
        render_div("gl-pair", data_section, _render_search_section(model, command)),
    ]
    return markup.render_document(f"{data.name} · gedt_lab", "report", *sections)


def _render_section(title: str, description: str, *children: object) -> Html:
    return render_tag("section", render_tag("h2", title), render_muted(description), *children)


def _render_tiles(validation: CrossValidation, permutation: PermutationTest | None) -> Html:
    chance, fold_count = get_chance_score(validation), len(validation.folds)
    note = "" if chance is None else f"chance gives {chance:.3g}"
    tiles = [(f"Held-out {validation.scoring}", format_score(validation.test_score), note)]
    if len(validation.classes) == 2 and len(validation.consistency):
        matrix = validation.confusion
        shares = " / ".join(map(markup.format_percent, (matrix.sensitivity, matrix.specificity)))
        tiles.append(("Sensitivity / specificity", shares, "on held-out samples"))
    if validation.auc is not None and validation.scoring != "AUC":
        tiles.append(("Held-out AUC", format_score(validation.auc), "chance gives 0.5"))
    if fold_count > 1:
        loci = getattr(validation.model, "loci_", {})
        chosen, *fold_sets = (
            {loci.get(name, name) for name in variables}
            for variables in (validation.model.variables_, *validation.folds["variables"])
        )
        count = fold_sets.count(chosen)
        note = "folds chose the same variables" if chosen else "folds also chose no variable"
        tiles.append(("Consistency", f"{count} of {fold_count}", note))
    if permutation:
        note = format_count(len(permutation.null), "permutation")
        tiles.append(("Permutation test", f"p = {permutation.p_value:.3g}", note))
    elements = (
        render_tag("div", name, render_tag("b", value), render_muted(note, tag="span"))
        for name, value, note in tiles
    )
    return render_div("gl-tiles", *elements)


def _render_validation_section(validation: CrossValidation) -> Html:
    description = "The model above, scored on a separate test set that the search never saw."
    if len(validation.folds) > 1:
        description = (
            f"The whole search was repeated {len(validation.folds)} times, each time without one "
            "fold of the samples, and its model was scored on that fold. The folds share most of "
            "their training samples, so they can agree even on noise."
        )
    description = " ".join([description, *validation.notes])
    return _render_section("Held-out samples", description, render_validation_tables(validation))


def _render_comparison_section(comparison: ModelComparison) -> Html:
    description = " ".join(describe_comparison(comparison))
    return _render_section("Other models", description, render_model_comparison_table(comparison))


def _render_model_section(model: FittedModel, draw: Callable[[Any], Graph]) -> Html:
    candidate, noun = candidates.select_displayed_candidate(model), model.phenotype_.noun
    title = f"The {noun}"
    description = (
        "Fitted to all the samples, so its own figures are optimistic: use the held-out scores."
    )
    if candidate is not model.best_:
        title = "The closest candidate, which is not a finding"
        description = (
            f"The chosen model is constant. Noise alone gives {noun}s as good as this one."
        )
    return _render_section(title, description, candidates.render_full_phenotype(candidate, draw))


def _render_findings_section(model: FittedModel, data: Dataset) -> Html:
    """Render the table of findings and the figures of the cohort."""
    if not len(getattr(model, "interactions_", ())):
        return Html()
    figures = list_cohort_figures(model, data)
    plots = (render_figure(plot(), FIGURE_CAPTIONS[name], True) for name, plot in figures.items())
    table, description = render_findings_table(model), " ".join(describe_adjustment(model))
    return _render_section("Findings", description, table, render_div("gl-row gl-plots", *plots))


def _render_effects_section(model: FittedModel, data: Dataset) -> Html:
    """Render the leading findings' effects, whether or not the model uses their variables."""
    if select_finding_rows(model).empty:
        return Html()
    effects = render_leading_effects(FindingEffects(model, data.X, data.y), _MAX_EFFECTS)
    text = "Estimated in the samples that selected them, so a replication will show less."
    return _render_section("Effects", text, *effects) if effects else Html()


def _render_candidates_section(model: FittedModel) -> Html:
    text = "Evidence is in log odds, after a penalty for the search. At or below 0 there is none."
    return _render_section("Other candidates", text, render_front(model))


def _render_search_section(model: Any, command: str) -> Html:
    parameters = model.get_params() | {"grammar": None}
    settings = [(name, value) for name, value in parameters.items() if value is not None]
    curves = render_curves(model.history_, FitnessScale.from_source(model))
    return _render_section(
        "The search",
        f"With gedt_lab {__version__}, this command gives the same results again:",
        render_tag("pre", command),
        render_tag("div", curves, style="max-width:420px"),
        markup.render_details("Settings", markup.render_table([], settings)),
        markup.render_details("Grammar", render_tag("pre", model.grammar_.text)),
    )
