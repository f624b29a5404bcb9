"""The downloads of the Tree view. Each names its rows, in its file name and in its content."""

from typing import Any, NamedTuple

import pandas as pd

from gedt_lab.spreadsheet import format_csv
from gedt_lab.views.graphs import Graph, escape_html_label
from gedt_lab.views.markup import Html, truncate_text
from gedt_lab.widgets.controls import render_button, render_caption, render_toolbar
from gedt_lab.widgets.inspected_tree import ALL_SAMPLES, InspectedTree
from gedt_lab.widgets.panel import Download

RULE_FORMATS = {"txt": "Text", "csv": "CSV", "py": "Python", "sql": "SQL"}


class RowNames(NamedTuple):
    suffix: str  # of a file name, such as "held-out"
    phrase: str  # such as "the 100 held-out samples of study.csv"


OWN_TRAINING_ROWS = RowNames("training", "the model's own training samples")


def render_export_buttons(has_page: bool) -> Html:
    """Render the download buttons; with `has_page`, also that of the offline what-if page."""
    return render_toolbar(
        render_caption("Save rules"),
        *(render_button(label, f"export={kind}") for kind, label in RULE_FORMATS.items()),
        render_caption("Save tree"),
        *(render_button(kind.upper(), f"export={kind}") for kind in ("svg", "png", "pdf", "dot")),
        render_button("Page", "export=html", title="A what-if page, offline") if has_page else "",
        render_button("Save listed samples", "export=samples"),
    )


def name_rows(inspected: InspectedTree, row_name: str) -> RowNames:
    """Name the rows on which the displayed counts were made."""
    return OWN_TRAINING_ROWS if inspected.y is None else name_sample_rows(inspected, row_name)


def name_sample_rows(inspected: InspectedTree, row_name: str) -> RowNames:
    """Name the loaded rows that are displayed, which may have no outcome."""
    if inspected.split is None:
        return OWN_TRAINING_ROWS
    count, data_name = (
        inspected.row_masks[row_name].sum(),
        truncate_text(inspected.split.data.name, 80),
    )
    if row_name == ALL_SAMPLES:
        return RowNames("all-samples", f"all {count:,} samples of {data_name}")
    return RowNames(row_name.lower(), f"the {count:,} {row_name.lower()} samples of {data_name}")


def export_rules(rules: Any, kind: str, rows: RowNames) -> Download:
    """Export `rules` in the format with the extension `kind`."""
    file_name = f"rules-{rows.suffix}.{kind}"
    if kind == "csv":
        table = rules.to_frame(fallbacks=True).round(6).assign(counted_on=rows.phrase)
        return Download(file_name, _encode_csv(table))
    if kind == "txt":
        return Download(file_name, f"{rules.to_text()}\nCounted on {rows.phrase}.\n")
    code, comment = (rules.to_python(), "#") if kind == "py" else (rules.to_sql(), "--")
    note = f"Saved while viewing {rows.phrase}. The predictions do not depend on that."
    return Download(file_name, f"{code}\n{comment} {note}\n")


def export_drawing(graph: Graph, kind: str, rows: RowNames) -> Download:
    """Export `graph` in the format with the extension `kind`, with a caption."""
    caption = escape_html_label(f"Counted on {rows.phrase}")
    graph.node("caption", f"<{caption}>", shape="plaintext", fontsize="10")
    if kind == "png":
        graph.attr(dpi="200")
    content = graph.source if kind == "dot" else graph.pipe(format=kind)
    return Download(f"tree-{rows.suffix}.{kind}", content)


def export_samples(samples: pd.DataFrame, inspected: InspectedTree, rows: RowNames) -> Download:
    """Export `samples` under their displayed names."""
    index = samples.index if inspected.has_ids else (samples.index + 1).rename("row")
    table = samples.set_axis(index)
    table.insert(table.shape[1], "selected_from", rows.phrase, allow_duplicates=True)
    return Download(f"samples-{rows.suffix}.csv", _encode_csv(table))


def _encode_csv(table: pd.DataFrame) -> bytes:
    return format_csv(table, index=True).encode("utf-8-sig")  # Excel needs the byte order mark
