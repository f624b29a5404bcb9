"""A network's predictions against the outcome: a ROC curve or a scatter plot, and genotypes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import auc, r2_score, roc_curve

from gedt_lab.datasets.frames import to_frame
from gedt_lab.datasets.outcome import encode_classes
from gedt_lab.errors import DataError
from gedt_lab.formatting import format_share
from gedt_lab.networks.network import Network, NetworkReport
from gedt_lab.trees.confusion import ConfusionMatrix
from gedt_lab.views.charts import Series, Viewport, compute_ticks, render_chart
from gedt_lab.views.confusion import render_confusion_table
from gedt_lab.views.genotypes import render_outcome_by_genotype, select_snps
from gedt_lab.views.markup import Html, render_div, render_muted, render_page, render_titled
from gedt_lab.views.network import render_network_drawing


def render_network_report(report: NetworkReport) -> Html:
    """Render a network's drawing, formula and performance for a notebook cell."""
    performance = render_network_performance(report.network, report.X, report.y)
    return render_page(render_network_drawing(report.network), performance)


def render_network_performance(
    network: Network, X: Any, y: Any, variables: Sequence[str] = ()
) -> Html:
    """Render performance on `X`. The grid uses the first two SNPs of `variables`, or its own."""
    X = to_frame(X)
    if len(X) != len(y) or not len(y):
        raise DataError(f"X has {len(X):,} samples, and y has {len(y):,} values.")
    predicted = network.predict(X)
    if network.classes:
        matrix = ConfusionMatrix.of(y, predicted, network.classes)
        is_case = encode_classes(y, network.classes) == 1
        panels = [render_titled("Confusion matrix", render_confusion_table(matrix))]
        panels.append(render_roc_chart(is_case, network.output(X), matrix))
    else:
        panels = [render_scatter_chart(np.asarray(y, float), predicted)]
    if len(snps := select_snps(X, [*variables, *network.variables])) >= 2:
        grid = render_outcome_by_genotype(X, y, snps[0], snps[1], network.classes)
        panels.append(render_titled("Genotypes", grid))
    note = render_imputation_note(float(network.skipped(X).mean()), "these")
    return Html(render_div("gl-row gl-network-checks", *panels) + note)


def render_imputation_note(share: float, sample_description: str) -> Html:
    """Render the share of samples that lack an input; nothing if it is 0."""
    text = f"Of {sample_description} samples, {format_share(share, 1)} lack an input"
    return render_muted(f"{text} and are predicted with its mean." if share else "")


def render_roc_chart(is_case: np.ndarray, output: np.ndarray, matrix: ConfusionMatrix) -> Html:
    """Render the ROC curve of `output`, with a dot at the operating point of `matrix`."""
    if is_case.all() or not is_case.any():
        return render_muted("A ROC curve needs both cases and controls.")
    false_rates, true_rates, _ = roc_curve(is_case, output)
    series = [
        Series("", np.array([matrix.sensitivity]), "threshold", np.array([1 - matrix.specificity])),
        Series("", true_rates, "main", false_rates),
        Series("", np.arange(2), "reference"),
    ]
    viewport = Viewport(260, 215, (0.0, 1.0), x_label="1 − spec.", left_margin=58)
    return render_chart(
        "ROC curve: sensitivity", series, viewport, f"AUC {auc(false_rates, true_rates):.3f}"
    )


def render_scatter_chart(observed: np.ndarray, predicted: np.ndarray) -> Html:
    """Render predictions against observations, with the diagonal."""
    if not np.isfinite(observed).all():
        raise DataError("The outcome is missing for some samples. Remove those rows.")
    values = np.concatenate([observed, predicted])
    limits = compute_ticks(values.min(), values.max(), 7)[[0, -1]]
    series = [Series("", predicted, "dots", observed), Series("", limits, "reference", limits)]
    viewport = Viewport(
        260, 215, tuple(limits), x_label="observed", left_margin=72, y_interval_count=7
    )
    score = f"R² {r2_score(observed, predicted):.3f}" if len(observed) > 1 else ""
    return render_chart("Predicted against observed", series, viewport, score)
