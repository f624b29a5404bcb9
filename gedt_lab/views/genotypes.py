"""Two SNPs against the outcome. Under epistasis the cells differ and the margins do not."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gedt_lab.association.genotype_tables import index_joint_genotypes
from gedt_lab.datasets.columns import Column, describe_columns
from gedt_lab.datasets.outcome import encode_classes, order_classes
from gedt_lab.formatting import format_count, format_share
from gedt_lab.trees.descriptions import format_value, get_class_names
from gedt_lab.views import markup
from gedt_lab.views.markup import Html, render_div, render_muted, render_page, render_tag
from gedt_lab.views.tree_drawing import format_counts


@dataclass(frozen=True, eq=False, repr=False)
class GenotypeGrid:
    """Class counts in the nine joint genotypes of two SNPs."""

    snps: tuple[Column, Column]  # of the rows and of the columns
    classes: tuple[Any, ...]
    counts: np.ndarray  # first genotype × second genotype × class
    cell_indices: np.ndarray  # each sample's row-major cell index; -1 if a genotype is missing

    def __repr__(self) -> str:
        rows = [" ".join(f"{format_counts(cell):^14}" for cell in row) for row in self.counts]
        return "\n".join([f"{self.snps[0].name} (down) by {self.snps[1].name} (across)", *rows])

    def _repr_html_(self) -> str:
        return render_page(render_genotype_grid_table(self))


def genotype_grid(
    X: Any, y: Any, first: str, second: str, classes: Sequence[Any] | None = None
) -> GenotypeGrid:
    """Count each class in the nine joint genotypes of two SNPs.

    Parameters
    ----------
    X : DataFrame or array
    y : array-like
        Each sample's class.
    first, second : str
        The SNPs of the rows and of the columns.
    classes : sequence, optional
        The class labels in order, with the case last.

    Returns
    -------
    GenotypeGrid
        It displays itself in a notebook.
    """
    classes = tuple(order_classes(y) if classes is None else classes)
    joint = index_joint_genotypes(X, first, second)
    counts = joint.sum_by_cell(np.eye(len(classes), dtype=int)[encode_classes(y, classes)])
    return GenotypeGrid(joint.snps, classes, counts, joint.cell_indices)


def select_snps(X: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Select the distinct `names` that are SNP columns of `X`."""
    columns = describe_columns(X[[name for name in dict.fromkeys(names) if name in X]])
    return [name for name, column in columns.items() if column.kind == "snp"]


def render_outcome_by_genotype(
    X: Any, y: Any, first: str, second: str, classes: Sequence[Any]
) -> Html:
    """Render class counts by joint genotype or, if `classes` is empty, the mean outcome."""
    if classes:
        return render_genotype_grid_table(genotype_grid(X, y, first, second, classes))
    y, joint = np.asarray(y, float), index_joint_genotypes(X, first, second)
    overall_mean, scale = y.mean(), y.std() or 1.0
    format_spec = f"z,.{max(0, int(np.ceil(1 - np.log10(scale))))}f"

    def render_mean(total: float, count: float) -> object:
        if not count:
            return "–"
        z_score = (total / count - overall_mean) / scale
        colour = (
            f"{markup.get_class_colour(int(z_score > 0))}{round(130 * min(abs(z_score), 1)):02x}"
        )
        mean = render_tag("b", markup.format_number(total / count, format_spec))
        size = render_tag("small", f"{count:,.0f}")
        return render_tag("td", mean, " ", size, style=f"background-color: {colour}")

    sums = joint.sum_by_cell(np.column_stack([y, np.ones(len(y))]))
    cells = [[render_mean(*cell) for cell in row] for row in sums]
    return _render_grid(joint.snps, cells, "The mean outcome, then the count.")


def render_genotype_grid_table(grid: GenotypeGrid, lit: Collection[int] = ()) -> Html:
    """Render the grid and its margins, highlighting `lit`. Inner cells have `data-genotypes`."""
    totals, names, rows = grid.counts.sum(axis=(0, 1)), get_class_names(grid.classes), []
    for genotype, row in enumerate(grid.counts):
        cells = [
            _render_cell(
                counts, totals, data_genotypes=index, tabindex=0, class_="gl-on" * (index in lit)
            )
            for index, counts in enumerate(row, 3 * genotype)
        ]
        rows.append([*cells, _render_cell(row.sum(axis=0), totals)])
    rows.append([_render_cell(counts, totals) for counts in [*grid.counts.sum(axis=0), totals]])
    caption = f"Percent {names[1]}, then counts" if len(names) == 2 else "Counts"
    caption += f": {' | '.join(names)}."
    if missing_count := int((grid.cell_indices < 0).sum()):
        caption += f" Left out for a missing call: {format_count(missing_count, 'sample')}."
    return _render_grid(grid.snps, rows, caption)


def _render_grid(snps: Sequence[Column], cells: Sequence[Sequence[object]], caption: str) -> Html:
    """Label a 3 × 3 table of cells, or a 4 × 4 one whose last row and column are margins."""
    row_labels, column_labels = (
        [*(format_value(snp, genotype) for genotype in range(3)), "any"][: len(cells)]
        for snp in snps
    )
    title = markup.render_row(["", render_tag("th", snps[1].name, colspan=len(cells))], "th")
    head = render_tag("thead", title, markup.render_row([snps[0].name, *column_labels], "th"))
    rows = (
        markup.render_row([render_tag("th", row_labels[index]), *row])
        for index, row in enumerate(cells)
    )
    table = render_tag("table", head, render_tag("tbody", *rows))
    return render_div("gl-genotypes", table, render_muted(caption))


def _render_cell(counts: np.ndarray, totals: np.ndarray, **attributes: object) -> Html:
    """Tint a cell with the colour of its most enriched class, in proportion to the enrichment."""
    if not counts.any():
        return render_tag("td", "–", **attributes)
    weighted = counts / np.maximum(totals, 1)
    top_class, uniform_share = int(weighted.argmax()), 1 / len(counts)
    enrichment = (weighted[top_class] / weighted.sum() - uniform_share) / (1 - uniform_share)
    style = f"background-color: {markup.get_class_colour(top_class)}{round(105 * enrichment):02x}"
    share = (
        render_tag("b", f"{format_share(counts[1] / counts.sum())} ") if len(counts) == 2 else ""
    )
    text = render_tag("small", format_counts(counts))
    return render_tag("td", share, text, style=style, **attributes)
