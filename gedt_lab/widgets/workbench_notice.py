"""The notice above a tab that shows a result: why there is none, or that it is no finding."""

from typing import Any

from gedt_lab.association.verdicts import grade_evidence, is_finding
from gedt_lab.estimators.registry import MODEL_KINDS
from gedt_lab.views.markup import Html, render_tag
from gedt_lab.views.model_summary import render_banner
from gedt_lab.widgets.controls import render_button, render_link
from gedt_lab.widgets.dashboard import EvolutionDashboard
from gedt_lab.widgets.dashboard_banners import can_fit_more_findings, render_data_error


def render_notice(dashboard: EvolutionDashboard, needs_tree: bool) -> str:
    """Render the notice for a tab that shows the inspected tree, or else the result."""
    state, status = dashboard.state, dashboard.status
    result, inspected = state.result, state.inspected
    error = render_data_error(result) if result else ""
    if needs_tree and inspected:
        if result and inspected.candidate is result.model.best_ and can_fit_more_findings(result):
            button = render_link("Fit all findings", "fit_findings")
            return render_tag(
                "p", "This tree leaves out other findings.", button, class_="gl-verdict"
            )
        return error + _render_evidence_notice(inspected.candidate)
    if result and not needs_tree:
        return error
    if result or (needs_tree and not MODEL_KINDS[dashboard.kind].uses_tree_grammar):
        advice = "A network shows in the Evolution tab. Findings has a tree for each finding."
        return render_banner("This view is for trees.", [advice])
    if status in ("running", "failed") or state.training is None:
        advice = "Load some with an outcome."
        no_data = render_banner("No data yet.", [advice])
        return dashboard.sections["summary"] if state.training else no_data
    headline, label = (
        ("The search is paused.", "Resume") if status == "paused" else ("No result yet.", "Run")
    )
    return render_banner(headline, [render_button(label, "run", class_="gl-primary")])


def _render_evidence_notice(candidate: Any) -> Html:
    if candidate is None or is_finding(candidate.evidence):
        return Html()
    headline = f"{grade_evidence(candidate.evidence)} for this {candidate.phenotype.noun}."
    advice = " A search can fit noise this well."
    if not candidate.variables:
        headline = "No evidence for any variable."
        advice = " The Evolution tab has the best candidates that use one."
    return render_tag("p", render_tag("b", headline), advice, class_="gl-verdict")
