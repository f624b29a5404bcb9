"""A data set's samples and variables, and the assumptions made in reading it."""

import numpy as np
import pandas as pd

from gedt_lab.datasets.alleles import UNKNOWN_ALLELE
from gedt_lab.datasets.columns import Column, describe_columns
from gedt_lab.datasets.dataset import Dataset
from gedt_lab.datasets.frames import iter_numeric_blocks
from gedt_lab.datasets.outcome import is_continuous, order_classes
from gedt_lab.datasets.penetrance import Penetrance
from gedt_lab.formatting import format_label, format_share, format_truncated_list
from gedt_lab.views import markup
from gedt_lab.views.markup import Html, render_div, render_muted, render_page, render_tag

_KIND_LABELS = {"snp": "coded 0/1/2", "numeric": "numeric", "categorical": "categorical"}
_PREVIEW_ROWS, _PREVIEW_COLUMNS = 5, 10


def render_dataset(data: Dataset) -> Html:
    """Render a data set's summary and its first samples, for a notebook cell."""
    return render_page(render_dataset_summary(data), render_sample_preview(data))


def render_sample_preview(data: Dataset) -> Html:
    """Render the first samples, collapsed."""
    return markup.render_details("First samples", _render_preview(data), class_="gl-data")


def render_dataset_summary(data: Dataset) -> Html:
    """Render a data set's summary, which contains no individual's values."""
    columns = describe_columns(data.X)
    facts: list[tuple[str, str]] = []
    if data.y is not None:
        facts.append((f"Outcome: {data.y.name}", _render_outcome(data.y)))
    for kind, label in _KIND_LABELS.items():
        if names := [name for name, column in columns.items() if column.kind == kind]:
            facts.append((f"{len(names):,} {label}", format_truncated_list(names, 6)))
    facts.append(("Missing", _describe_missing_values(data.X, columns)))
    if data.causal:
        facts.append(("Causal", ", ".join(data.causal)))
    risks = _render_risks(data.penetrance, data.causal) if data.penetrance and data.causal else ""
    size = render_muted(f" {len(data.X):,} samples × {len(columns):,} variables", tag="span")
    excluded = [
        (reason, f"{len(names):,}", format_truncated_list(names, 8))
        for reason, names in data.left_out.items()
    ]
    return render_tag(
        "div",
        render_tag("p", render_tag("b", data.name), size, class_="gl-lead"),
        render_div("gl-row", render_div("gl-data-facts", markup.render_table([], facts)), risks),
        render_tag("ul", *(render_tag("li", note) for note in data.notes), class_="gl-data-notes"),
        render_div("gl-data", markup.render_table(["Left out", "Count", "Which"], excluded))
        if excluded
        else "",
    )


def _render_outcome(y: pd.Series) -> Html:
    if is_continuous(y):
        return render_tag("span", f"from {y.min():.4g} to {y.max():.4g}, median {y.median():.4g}")
    labels, counts, segments, legend = order_classes(y), y.value_counts(), [], []
    for index, label in enumerate(labels):
        style, text = f"background:{markup.get_class_colour(index)}", f"in class {label}"
        if len(labels) == 2:
            role = ("controls", "cases")[index]
            written = format_label(y.attrs.get("written", labels)[index])  # as in the file
            text = role if role.startswith(written) else f"{role} ({written})"
        swatch, count = render_tag("i", style=style), counts.loc[label]
        segments.append(render_tag("span", style=f"{style};flex:{count}"))
        legend.append(render_tag("span", swatch, f"{count:,} {text}", class_="gl-data-key"))
    return render_tag("div", *legend, render_div("gl-data-bar", *segments))


def _describe_missing_values(X: pd.DataFrame, columns: dict[str, Column]) -> str:
    counts = {name: X[name].isna().sum() for name in columns if columns[name].kind == "categorical"}
    for names, block in iter_numeric_blocks(X, [name for name in columns if name not in counts]):
        if block.dtype.kind == "f":
            counts.update(zip(names, np.isnan(block).sum(axis=0).tolist(), strict=True))
    if not (total := sum(counts.values())):
        return "none"
    name = max(counts, key=counts.__getitem__)
    overall, greatest = format_share(total / X.size, 1), format_share(counts[name] / len(X), 1)
    return f"{total:,} ({overall} of values); most in {name} ({greatest})"


def _render_preview(data: Dataset) -> Html:
    """Render the first rows and columns, with each SNP's counted allele under its name."""
    preview = data.X.iloc[:_PREVIEW_ROWS, :_PREVIEW_COLUMNS]
    header: list[object] = [data.X.index.name or "", *([] if data.y is None else [data.y.name])]
    for name, column in describe_columns(data.X.iloc[:, :_PREVIEW_COLUMNS]).items():
        counted, other = column.alleles or ("", "")
        coding = f"not {other}" if counted == UNKNOWN_ALLELE else counted and f"copies of {counted}"
        header.append(render_tag("span", name, render_muted(coding, tag="div")))
    ellipsis, rows = ["…"] * (data.X.shape[1] > _PREVIEW_COLUMNS), []
    for index, (sample, *values) in enumerate(preview.itertuples(name=None)):
        outcome = [] if data.y is None else [data.y.iloc[index]]
        rows.append([sample, *map(_render_value, outcome + values), *ellipsis])
    return markup.render_table(header + ellipsis, rows)


def _render_value(value: object) -> str:
    if pd.isna(value):
        return render_muted("missing", tag="span")
    return f"{value:.6g}" if isinstance(value, float) else format_label(value)


def render_penetrance(model: Penetrance) -> Html:
    """Render a penetrance model for a notebook cell."""
    return render_page(
        _render_risks(model, [f"SNP {index + 1}" for index in range(model.table.ndim)])
    )


def _render_risks(model: Penetrance, names: list[str]) -> Html:
    """Render each genotype's risk, and the marginal risks that a one-SNP test estimates."""

    def render_risk(risk: float) -> Html:
        style = f"background:rgba(230,159,0,{0.6 * risk / model.table.max():.2f})"
        return render_div("gl-data-risk", f"{risk:.3g}", style=style)

    marginals = [[render_risk(risk) for risk in row] for row in model.marginals.to_numpy()]
    header = ["Risk", "0", "1", "2"]
    rows = [[f"{name} alone", *risks] for name, risks in zip(names, marginals, strict=True)]
    if len(names) == 2:
        header = [
            "Risk",
            *(f"{names[1]} = {genotype}" for genotype in range(3)),
            f"{names[0]} alone",
        ]
        joint_rows = [
            [f"{names[0]} = {genotype}", *map(render_risk, risks), marginals[0][genotype]]
            for genotype, risks in enumerate(model.table)
        ]
        rows = [*joint_rows, [*rows[1], ""]]
    caption = (
        f"Heritability {model.heritability:.1%}, prevalence {model.prevalence:.1%}, "
        f"best possible balanced accuracy {model.best_score:.1%}. {model.source}"
    )
    return render_div(
        "gl-data-truth", markup.render_table(header, rows) if names else "", render_muted(caption)
    )
