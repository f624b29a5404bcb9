"""The verdict banner, the front and the ranked interactions of a fitted model."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pandas as pd

from gedt_lab.association.interactions import ARTIFACT_VERDICT, COVARIATE_VERDICT, FINDING_VERDICTS
from gedt_lab.association.verdicts import describe_candidate_support, describe_model, is_finding
from gedt_lab.formatting import format_signed, format_truncated_list
from gedt_lab.protocols import FittedModel
from gedt_lab.views import markup
from gedt_lab.views.markup import Html, render_div, render_muted, render_tag
from gedt_lab.views.p_values import format_p_value

_DEFAULT_ROW_COUNT = 6
_EVIDENCE_HELP = (
    "Evidence is the natural log of the odds against a model with no variable, after a "
    "penalty for all that the search could have tried. At or below 0 there is none."
)
_COLUMN_HELP = {
    "Evidence": _EVIDENCE_HELP,
    "Main G²": "The part of the likelihood-ratio statistic that main effects explain.",
    "Joint G²": "The rest of the likelihood-ratio statistic: the interaction.",
    "Corrected p": "The p-value of the interaction, times the number of such sets.",
    "r²": "The greatest squared correlation within the set. Linked SNPs are one locus.",
}


def render_verdict(model: FittedModel) -> Html:
    """Render the verdict on a fitted model as a banner."""
    headline, *sentences = describe_model(model)
    return render_banner(headline, sentences, is_finding(model.evidence_))


def render_banner(headline: str, sentences: Sequence[str], found: bool = False) -> Html:
    """Render a headline above its sentences; `found` gives it the colour of a finding."""
    lead = render_tag("p", render_tag("b", headline), class_="gl-lead")
    body = render_tag("p", Html(" ".join(map(markup.escape_text, sentences))))
    return render_div("gl-verdict" + " gl-found" * found, lead, body)


def select_front_entries(model: FittedModel) -> dict[int, Any]:
    """Select the smallest, the chosen and the strongest candidates of a long front."""
    strongest_size = max(model.front_, key=lambda size: model.front_[size].evidence)
    sizes = {*list(model.front_)[:_DEFAULT_ROW_COUNT], len(model.variables_), strongest_size}
    return {size: model.front_[size] for size in sorted(sizes)}


def render_front(model: FittedModel, picked: int | None = None, pickable: bool = False) -> Html:
    """Render evidence by model size. With `pickable`, each row has its size as `data-front`."""
    front = select_front_entries(model)
    values = [0.0, *(candidate.evidence for candidate in front.values())]
    low, span, rows = min(values), max(values) - min(values) or 1.0, []
    for index, (size, candidate) in enumerate(front.items(), 1):
        evidence = candidate.evidence
        caveat = describe_candidate_support(evidence, max(values[:index]))
        extent = f"left:{(min(evidence, 0) - low) / span:.1%};width:{abs(evidence) / span:.1%}"
        bar = render_tag("i", style=extent, class_="gl-against" if caveat else "gl-for")
        zero_line = render_tag("b", style=f"left:{-low / span:.1%}")
        remarks = ["chosen"] * (size == len(model.variables_)) + [caveat] * bool(size and caveat)
        cells = (
            size,
            format_truncated_list(candidate.variables, 3 + (size == 4)) or "none",
            render_tag("span", zero_line, bar, class_="gl-evidence"),
            format_signed(evidence),
            render_muted(", ".join(remarks), tag="span"),
        )
        attributes: dict[str, Any] = {"data_front": size, "tabindex": 0} if pickable else {}
        rows.append(
            markup.render_row(cells, class_="gl-picked" if size == picked else None, **attributes)
        )
    heading = render_tag("h4", "The best model of each size", title=_EVIDENCE_HELP)
    table = markup.render_table(("Size", "Variables", "Evidence", "", ""), rows, class_="gl-front")
    return render_tag("div", heading, table)


def render_findings_table(model: Any, picked: int | None = None) -> Html:
    """Render a model's `interactions_`, with its covariates marked and its SNPs' chromosomes."""
    chromosomes = getattr(model, "snp_statistics_", {}).get("chromosome", {})
    context = model.adjustment_.covariates, dict(chromosomes.items())
    return render_interactions(model.interactions_, picked, picked is not None, *context)


def render_interactions(
    table: pd.DataFrame,
    picked: int | None = None,
    pickable: bool = False,
    covariates: Collection[str] = (),
    chromosomes: Mapping[str, Any] = frozendict(),
) -> Html:
    """Render the top rows of `interactions_`. With `pickable`, rows have `data-interaction`."""
    is_listed = table["verdict"].isin([*FINDING_VERDICTS, COVARIATE_VERDICT, ARTIFACT_VERDICT])
    shown = table[is_listed | (table.index <= _DEFAULT_ROW_COUNT)]
    shown = shown if pickable else shown.head(3 * _DEFAULT_ROW_COUNT)
    columns = {
        "Rank": list(shown.index),
        "Variables": [_render_variables(names, covariates) for names in shown["variables"]],
        "Chr.": [
            ", ".join(str(chromosomes[name]) for name in names if pd.notna(chromosomes.get(name)))
            for names in shown["variables"]
        ],
        "Evidence": list(map(format_signed, shown["evidence"])),
        "Main G²": list(map(format_signed, shown["main_effects"])),
        "Joint G²": _format_joint_column(shown, "interaction", format_signed),
        "Corrected p": _format_joint_column(shown, "p_corrected", format_p_value),
        "r²": _format_joint_column(shown, "linkage", "{:.2f}".format),
        "Verdict": list(map(_render_row_verdict, shown["verdict"], shown["added"], strict=True)),
    }
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    rows = [
        markup.render_row(
            cells,
            class_="gl-picked" if cells[0] == picked else None,
            data_interaction=cells[0] if pickable else None,
            tabindex=0 if pickable else None,
        )
        for cells in zip(*columns.values(), strict=True)
    ]
    header = [render_tag("span", name, title=_COLUMN_HELP.get(name)) for name in columns]
    return render_div("gl-ranked", markup.render_table(header, rows))


def _render_variables(names: Sequence[str], covariates: Collection[str]) -> Html:
    """Join `names`, marking each covariate of a set that also has a SNP."""
    marker = "" if set(names).issubset(covariates) else render_muted(" (covariate)", tag="span")
    return Html(" × ".join(markup.escape_text(n) + marker * (n in covariates) for n in names))


def _format_joint_column(table: pd.DataFrame, name: str, format_value: Any) -> list[str]:
    """Format a column that applies only to sets of variables. Files of version 1 lack some."""
    values = table[name].where(table["order"] > 1) if name in table else [None] * len(table)
    return ["" if pd.isna(value) else format_value(value) for value in values]


def _render_row_verdict(verdict: str, added_evidence: float) -> Html:
    if verdict == ARTIFACT_VERDICT:
        return render_tag("span", verdict, class_="gl-warning")
    if verdict not in FINDING_VERDICTS:
        return render_muted(verdict, tag="span")
    if is_finding(added_evidence):
        return render_tag("b", verdict)
    return render_muted(f"{verdict} (weak)", tag="span")


def render_evidence_help() -> Html:
    """Render the footnote that defines evidence."""
    return render_tag("p", _EVIDENCE_HELP, class_="gl-muted gl-footnote")
