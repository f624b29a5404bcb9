"""A confusion matrix and its scores, for any kind of classifier."""

from collections.abc import Collection

from gedt_lab.trees.confusion import ConfusionMatrix
from gedt_lab.trees.descriptions import get_class_names
from gedt_lab.views import markup
from gedt_lab.views.markup import Html, render_div, render_muted, render_page, render_tag

type Cell = tuple[int, int]  # the indices of the true class and the predicted class


def render_confusion(matrix: ConfusionMatrix) -> Html:
    """Render a confusion matrix for a notebook cell."""
    return render_page(render_confusion_table(matrix))


def render_confusion_table(matrix: ConfusionMatrix, lit: Collection[Cell] = ()) -> Html:
    """Render a row per true class, highlighting the cells in `lit`. Each has `data-cell`."""
    names = get_class_names(matrix.classes)
    metrics = {"sensitivity": matrix.sensitivity, "specificity": matrix.specificity}
    scores: list[list[str]]
    if len(names) == 2:
        score_header = [Html()]
        scores = [
            [render_tag("span", render_tag("small", f"{name} "), markup.format_percent(share, 1))]
            for name, share in reversed(metrics.items())
        ]
    else:
        score_header = [render_tag("small", name) for name in metrics]
        pairs = zip(*metrics.values(), strict=True)
        scores = [[markup.format_percent(share, 1) for share in pair] for pair in pairs]
    rows = []
    for row, name in enumerate(names):
        counts = (_render_count(matrix, (row, column), lit) for column in range(len(names)))
        rows.append([render_tag("th", name), *counts, *scores[row]])
    table = markup.render_table(["predicted →\ntrue ↓", *names, *score_header], rows)
    accuracy = render_tag("b", markup.format_percent(matrix.balanced_accuracy, 1))
    chance = render_muted(f" · chance gives {1 / len(names):.0%}", tag="span")
    return render_div(
        "gl-confusion", table, render_tag("p", "Balanced accuracy ", accuracy, chance)
    )


def _render_count(matrix: ConfusionMatrix, cell: Cell, highlighted: Collection[Cell]) -> Html:
    count = matrix.counts[cell]
    opacity = 0.04 + 0.3 * count / max(1, matrix.counts[cell[0]].sum())
    return render_tag(
        "td",
        render_tag("b", f"{count:,}") if cell[0] == cell[1] else f"{count:,}",
        data_cell="{},{}".format(*cell),
        tabindex=0,
        class_="gl-on" if cell in highlighted else None,
        style=f"background-color: rgba(128, 136, 145, {opacity:.2f})",
    )
