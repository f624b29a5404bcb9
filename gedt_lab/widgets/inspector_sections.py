"""Sections of the Tree view."""

from typing import Any

import numpy as np

from gedt_lab.datasets import Dataset
from gedt_lab.datasets.cohort_alignment import align_dataset
from gedt_lab.datasets.columns import describe_columns
from gedt_lab.formatting import format_count, format_share
from gedt_lab.trees.descriptions import format_test, format_value, get_branch_condition
from gedt_lab.views.additive import render_term_cards
from gedt_lab.views.genotypes import GenotypeGrid, genotype_grid
from gedt_lab.views.markup import (
    Html,
    render_div,
    render_muted,
    render_row,
    render_table,
    render_tag,
    truncate_text,
)
from gedt_lab.widgets.controls import (
    render_button,
    render_caption,
    render_link,
    render_select,
    render_toolbar,
)
from gedt_lab.widgets.inspected_tree import InspectedTree
from gedt_lab.widgets.tree_forms import TreeForm

ZOOM_LABELS = {0.0: "fit"} | {zoom: f"{zoom:.0%}" for zoom in (0.5, 0.75, 1.0, 1.5, 2.0)}
MAX_LISTED_COLUMNS = 8  # of the tree's variables, in the sample list
MAX_SCANNED_COLUMNS = 400  # of the data, for SNPs to suggest; any other name can be typed


def list_snps(inspected: InspectedTree) -> list[str]:
    """List the SNPs to suggest for the genotype grid, the tree's own first."""
    if inspected.y is None or inspected.split is None or not inspected.tree.classes:
        return []
    X = inspected.split.data.X
    others = describe_columns(X.iloc[:, :MAX_SCANNED_COLUMNS])
    columns = inspected.tree.columns | others | inspected.tree.columns
    return [name for name, column in columns.items() if column.kind == "snp"]


def build_grid(inspected: InspectedTree, pair: tuple[str, ...], mask: np.ndarray) -> GenotypeGrid:
    """Count the grid on the rows in `mask`. The tree's SNPs count the tree's alleles."""
    assert inspected.split and inspected.X is not None and inspected.y is not None
    X, columns = inspected.split.data.X, inspected.tree.columns
    if all(name in X for name in pair):  # otherwise the grid suggests a name
        own = [columns[name] for name in pair if name in columns]
        X = align_dataset(Dataset(X[list(dict.fromkeys(pair))], None), own, None).X[mask]
    return genotype_grid(X, inspected.y[mask], pair[0], pair[1], inspected.tree.classes)


def describe_simplification(evolved: Any, simplified: Any) -> str:
    count = len(evolved.leaves) - len(simplified.leaves)
    return f"{format_count(count, 'rule')} fewer, same predictions" if count else "No change"


def render_drawing_controls(tree: Any, depth: int | None, zoom: float | None) -> list[Html]:
    levels = {level: str(level) for level in range(1, tree.depth)}
    levels[tree.depth] = f"all {tree.depth}"
    level = tree.depth if depth is None else min(depth, tree.depth)
    zooms = render_select("zoom", ZOOM_LABELS, zoom or 0.0, label="Zoom")
    return [render_select("depth", levels, level, label="Levels"), zooms]


def render_sum_overview(model: Any, performance: Html) -> Html:
    """Render an additive model's trees side by side, above its performance."""
    hint = render_muted("Click a tree to open its rules, samples and codons.")
    return render_div("gl-sum", render_term_cards(model), hint if model.trees else "", performance)


def render_term_switch(inspected: InspectedTree, term: int | None) -> Html:
    """Render buttons that open each tree of a sum, or all of them."""
    if not inspected.is_sum:
        return Html()
    terms = enumerate(zip(inspected.tree.term_names, inspected.tree.shares, strict=True))
    buttons = (
        render_button(
            f"{truncate_text(name, 30)} · {format_share(share)}",
            f"term={index}",
            pressed=index == term,
        )
        for index, (name, share) in terms
    )
    return render_toolbar(render_button("‹ All trees", "term"), *buttons)


def format_rule_title(tree: Any, node: int) -> str:
    rule = tree.rules().by_node[node]
    return f"Rule {rule.name}: {rule.text}"


def format_node_title(tree: Any, node: int) -> str:
    if not tree.children[node]:
        return format_rule_title(tree, node)
    branches = (tree.parents[index] for index in tree.path(node)[1:])
    conditions = [get_branch_condition(tree.nodes[parent].test, b) for parent, b in branches]
    clauses = [format_test(condition, tree.columns, nested=True) for condition in conditions]
    return f"Where {' AND '.join(clauses)}" if clauses else "At the root"


def render_selection(title: str, sample_count: int, link: Html, table: Html, reveals: bool) -> Html:
    """Render the selected samples' `table` under `title`, or a hint if nothing is selected.

    With `reveals`, the page scrolls to a new selection.
    """
    if not title:
        return render_div("gl-muted gl-hint", "Click a node, a rule or a cell to list its samples.")
    count = render_caption(" · ", format_count(sample_count, "sample"))
    return render_div(
        "gl-samples",
        render_tag("h4", title, count, link),
        table,
        data_reveal=title if reveals else None,
    )


def render_sample_table(
    inspected: InspectedTree,
    form: TreeForm | None,
    rows: np.ndarray,
    limit: int,
    selected_id: object,
) -> Html:
    """Render the first `limit` of `rows`. Each table row has its index as `data-sample`."""
    assert inspected.X is not None
    listed, selected_row = rows[:limit], inspected.find_row(selected_id)
    tree = form.tree if form else inspected.tree
    leading = {
        "Sample": inspected.sample_names[listed],
        **inspected.predictions.format_columns(listed),
    }
    if form:
        rules = tree.rules().by_node
        leading["Rule"] = [rules[node].name for node in form.terminal_nodes[listed].tolist()]
    names = tree.variables[:MAX_LISTED_COLUMNS]
    values, table_rows = inspected.X[names].iloc[listed].to_numpy(object), []
    for index, row in enumerate(listed.tolist()):
        unseen = inspected.find_unseen_values(row)
        cells = [column[index] for column in leading.values()] + [
            f"{unseen[name]} (unseen)"
            if name in unseen
            else format_value(tree.columns[name], value)
            for name, value in zip(names, values[index], strict=True)
        ]
        css_class = "gl-on" if row == selected_row else None
        table_rows.append(render_row(cells, data_sample=row, tabindex=0, class_=css_class))
    more = render_link(f"Show more of the other {len(rows) - limit:,}", "more")
    headings = [*leading, *(render_tag("th", name, title=name) for name in names)]
    table = render_table(headings, table_rows) if table_rows else ""
    return render_tag("div", table, more if len(rows) > limit else "")
