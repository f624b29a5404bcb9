"""A model's findings as HTML: what was adjusted for, each finding's effect, and the figures."""

from collections.abc import Callable
from typing import Any

from gedt_lab.association.ancestry import MIN_PANEL_SIZE
from gedt_lab.association.effects import Effect
from gedt_lab.association.effects_findings import FindingEffects, select_finding_rows
from gedt_lab.association.verdicts import describe_adjustment, is_finding
from gedt_lab.datasets import Dataset
from gedt_lab.views.effects import render_effect_notes, render_effect_table, render_effect_tests
from gedt_lab.views.figures import Figure
from gedt_lab.views.findings_figures import (
    EDGE_STYLES,
    plot_components,
    plot_loci,
    plot_manhattan,
    plot_qq,
)
from gedt_lab.views.markup import Html, render_div, render_tag
from gedt_lab.views.model_summary import render_verdict

FIGURE_CAPTIONS = {
    "manhattan": "Each SNP's additive test, after the adjustments above. SNPs that only act "
    "together need not have a peak.",
    "qq": "With no effect and no confounding, the points stay in the grey band. A true effect "
    "lifts only the tail.",
    "ancestry": "Each point is a sample. Clusters that differ in outcome confound every SNP that "
    "differs between them.",
    "loci": "A node is a locus, named by its lead SNP. An edge is an interaction, with its p-value "
    "corrected for the search.",
}


def list_cohort_figures(model: Any, data: Dataset | None) -> dict[str, Callable[[], Figure]]:
    """List the figures that apply to this model, keyed as `FIGURE_CAPTIONS` is."""
    figures: dict[str, Callable[[], Figure]] = {}
    if snp_count := len(getattr(model, "snp_statistics_", ())):
        figures |= {"manhattan": lambda: plot_manhattan(model), "qq": lambda: plot_qq(model)}
    if data and snp_count >= MIN_PANEL_SIZE:
        figures["ancestry"] = lambda: plot_components(data.X, data.y)
    if select_finding_rows(model)["verdict"].isin(EDGE_STYLES).any():
        figures["loci"] = lambda: plot_loci(model)
    return figures


def render_adjustment(model: Any) -> Html:
    """Render what the findings are adjusted for; with no clear finding, the whole verdict."""
    if not any(map(is_finding, select_finding_rows(model)["added"])):
        return render_verdict(model)
    sentences = describe_adjustment(model) or ["No adjustment was made."]
    return render_tag("p", " ".join(sentences), class_="gl-muted")


def render_figure(figure: Figure, description: str, has_caption: bool = False) -> Html:
    """Render a figure as an image, with `description` as its alternative text."""
    caption = render_tag("p", description, class_="gl-muted") if has_caption else ""
    style = f"flex: 0 1 {figure.get_figwidth() * 90:.0f}px"
    return render_div("gl-plot", figure.render_html(description), caption, style=style)


def render_effect_details(effect: Effect) -> Html:
    """Render an effect's table, tests and genotype grid, above its notes."""
    grid = render_figure(effect.plot_grid(), "The outcome in each genotype")
    is_wide = len(effect.factors) > 2
    beside = render_tag("div", "" if is_wide else grid, render_effect_tests(effect))
    tables = render_div("gl-row gl-effect-details", render_effect_table(effect), beside)
    return Html(grid * is_wide + tables + render_effect_notes(effect))


def render_leading_effects(effects: FindingEffects, max_count: int) -> list[Html]:
    """Render the plot and the details of each of the first `max_count` findings."""
    return [
        render_tag(
            "div",
            render_tag("h3", f"{rank}. {' × '.join(effect.variables)}"),
            render_figure(effect.plot(), "The effect of each genotype"),
            render_effect_details(effect),
        )
        for rank, effect in effects.estimate_all(max_count).items()
    ]
