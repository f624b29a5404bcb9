"""Matplotlib figures of a cohort's findings: Manhattan, QQ, ancestry and interacting loci."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator
from scipy import stats

from gedt_lab.association.effects_ancestry import infer_sample_structure
from gedt_lab.association.effects_findings import select_finding_rows
from gedt_lab.datasets.frames import to_frame
from gedt_lab.datasets.outcome import is_continuous, order_classes
from gedt_lab.datasets.training_frame import decode_training_frame
from gedt_lab.errors import DataError
from gedt_lab.formatting import format_label
from gedt_lab.views.effect_figures import escape_figure_text
from gedt_lab.views.figures import REFERENCE_STYLE, Figure
from gedt_lab.views.markup import ACCENT, CLASS_COLOURS, MUTED, get_class_colour
from gedt_lab.views.p_values import format_p_statement

_BLUE, _LIGHT_BLUE, _GREEN = CLASS_COLOURS[0], CLASS_COLOURS[4], CLASS_COLOURS[2]
_MIN_P = 1e-300
_MAX_LABELS, _MAX_NETWORK_FINDINGS, _MAX_VECTOR_POINTS = 8, 12, 5000
EDGE_STYLES = {
    "interaction": "-",
    "possible interaction": ":",
    "scale-dependent interaction": "--",
}
_LEGEND: dict[str, Any] = {"frameon": False, "fontsize": 8.5}


def plot_manhattan(model: Any) -> Figure:
    """Plot each SNP's additive test along the genome, and mark the SNPs of the findings.

    An arc joins two SNPs that interact, since neither need have a peak of its own. Without
    positions, the SNPs are in the order of the columns.

    Parameters
    ----------
    model : fitted estimator
        After a guided search.

    Returns
    -------
    matplotlib.figure.Figure
    """
    snps, figure = _get_snp_statistics(model), Figure(8.4, 3.1)
    axes = figure.add_subplot(ylabel="−log₁₀ p")
    points = _lay_out_chromosomes(axes, snps).assign(y=_compute_heights(snps["p_value"]))
    size, is_large = 5 if len(snps) > 1000 else 11, len(snps) > _MAX_VECTOR_POINTS
    axes.scatter(
        points["x"], points["y"], size, points["colour"], linewidths=0, rasterized=is_large
    )
    threshold = -np.log10(0.05 / len(snps))
    axes.axhline(threshold, label="Bonferroni 5%", **REFERENCE_STYLE)
    top, findings = max(points["y"].max(), threshold), select_finding_rows(model)
    names = dict.fromkeys(
        name for row in findings["variables"] for name in row if name in snps.index
    )
    if names:
        marked = points.loc[list(names)]
        axes.scatter(
            marked["x"], marked["y"], 26, ACCENT, marker="D", zorder=3, label="in a finding"
        )
        _label_points(axes, marked[:_MAX_LABELS], np.ptp(points["x"]) or 1, top, threshold)
    pairs = [
        points.loc[list(row.variables), ["x", "y"]].to_numpy()
        for row in findings.itertuples()
        if row.verdict == "interaction" and row.order == 2 and set(row.variables) <= set(names)
    ]
    for index, (start, end) in enumerate(pairs):
        apex = (start[0] + end[0]) / 2, max(start[1], end[1]) + 0.25 * top
        path = Path([start, apex, end], [Path.MOVETO, Path.CURVE3, Path.CURVE3])
        axes.add_artist(PathPatch(path, fill=False, color=ACCENT, linewidth=1))
        axes.plot([], [], color=ACCENT, linewidth=1, label=None if index else "interaction")
    axes.set_ylim(0, 1.22 * top)
    axes.margins(x=0.015)
    figure.legend(loc="outside upper right", ncols=3, **_LEGEND)
    return figure


def plot_qq(model: Any) -> Figure:
    """Plot the SNPs' p-values against those of no effect, with a pointwise 95% band.

    Parameters
    ----------
    model : fitted estimator
        After a guided search.

    Returns
    -------
    matplotlib.figure.Figure
    """
    snps, inflation, figure = _get_snp_statistics(model), model.inflation_[1], Figure(4.2, 3.6)
    axes = figure.add_subplot(xlabel="Expected −log₁₀ p", ylabel="Observed −log₁₀ p")
    ranks = np.unique(np.geomspace(1, len(snps), 1500).round().astype(int))
    expected = _compute_heights(ranks / (len(snps) + 1))
    band = stats.beta.interval(0.95, ranks, len(snps) + 1 - ranks)
    axes.fill_between(expected, *_compute_heights(band), color=MUTED, alpha=0.2, linewidth=0)
    axes.plot(expected, expected, color=MUTED, linewidth=1)
    series = [("all SNPs", snps["p_value"], _BLUE)]
    if not np.allclose(snps["p_unadjusted"], snps["p_value"]):
        label = "adjusted" + f", then divided by λ = {inflation:.2f}" * (inflation > 1)
        series = [("unadjusted", snps["p_unadjusted"], MUTED), (label, snps["p_value"], _BLUE)]
    if len(select_finding_rows(model)):
        series.append(("given the findings", snps["p_conditional"], _GREEN))
    for label, p_values, colour in series:
        observed = _compute_heights(np.sort(p_values)[ranks - 1])
        axes.scatter(expected, observed, 11, colour, linewidths=0, label=label, zorder=3)
    axes.set(xlim=(0, None), ylim=(0, None))
    axes.legend(loc="upper left", handletextpad=0.1, markerscale=1.5, **_LEGEND)
    return figure


def plot_components(X: Any, groups: Any = None) -> Figure:
    """Plot the samples on the first two principal components of their LD-pruned SNPs.

    Parameters
    ----------
    X : DataFrame or array of shape (samples, variables)
    groups : array of shape (samples,), optional
        Colours the samples: the outcome, a site, or any other labels or measurements.

    Returns
    -------
    matplotlib.figure.Figure
    """
    frame = decode_training_frame(to_frame(X))
    scores, figure = infer_sample_structure(frame, 2).components, Figure(4.8, 3.6)
    if scores.shape[1] < 2:
        raise DataError("X needs at least two common, unlinked SNPs for principal components.")
    axes = figure.add_subplot(xlabel="Principal component 1", ylabel="Principal component 2")
    labels = pd.Series(np.zeros(len(scores)) if groups is None else groups)
    if len(labels) != len(scores):
        raise DataError(f"groups has {len(labels):,} values, but X has {len(scores):,} rows.")
    order = np.random.default_rng(0).permutation(len(scores))  # no group hides another
    style = {"s": 9, "alpha": 0.7, "linewidths": 0, "rasterized": len(order) > _MAX_VECTOR_POINTS}
    title = escape_figure_text(labels.name or "", 16)
    if is_continuous(labels):
        points = axes.scatter(*scores[order].T, c=labels.iloc[order], cmap="viridis", **style)
        figure.colorbar(points, label=title)
        return figure
    classes = order_classes(labels)[: len(CLASS_COLOURS)]
    colours = np.array([*CLASS_COLOURS, "#cccccc"])[pd.Index(classes).get_indexer(labels)]
    axes.scatter(*scores[order].T, c=colours[order], **style)
    if groups is not None:
        handles = [_create_marker(get_class_colour(index)) for index in range(len(classes))]
        names = [escape_figure_text(format_label(label), 14) for label in classes]
        figure.legend(handles, names, title=title, loc="outside right center", **_LEGEND)
    return figure


def plot_loci(model: Any) -> Figure:
    """Plot the network of the leading findings: a node per locus, and an edge per interaction.

    Each edge shows its `p_corrected`. The edges of three or more loci meet at a point.

    Parameters
    ----------
    model : fitted estimator
        After a guided search.

    Returns
    -------
    matplotlib.figure.Figure
    """
    findings, figure = select_finding_rows(model).head(_MAX_NETWORK_FINDINGS), Figure(6.4, 3.8)
    axes = figure.add_subplot(xlim=(-2.1, 2.1), ylim=(-1.3, 1.3), aspect="equal")
    axes.set_axis_off()
    if findings.empty:
        axes.text(0, 0, "No finding", ha="center", color=MUTED)
        return figure
    edges = findings[findings["verdict"].isin(EDGE_STYLES) & (findings["loci"].map(len) > 1)]
    loci = list(dict.fromkeys(name for row in [*edges["loci"], *findings["loci"]] for name in row))
    angles = np.pi - 2 * np.pi * np.arange(len(loci)) / len(loci)
    points = np.column_stack([np.cos(angles), np.sin(angles)]) * (len(loci) > 1)
    positions, legend = dict(zip(loci, points, strict=True)), {}
    for row in edges.itertuples():
        ends = np.array([positions[name] for name in row.loci])
        centre, style = ends.mean(axis=0), {"color": ACCENT, "linestyle": EDGE_STYLES[row.verdict]}
        for end in ends:
            (legend[row.verdict],) = axes.plot(*np.column_stack([centre, end]), zorder=1, **style)
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
        text = format_p_statement(row.p_corrected)
        axes.text(*centre, text, size=8, ha="center", va="center", bbox=box)
    legend |= _draw_loci(axes, model, findings, positions)
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=3, **_LEGEND)
    return figure


def _draw_loci(
    axes: Any, model: Any, findings: pd.DataFrame, positions: Mapping[str, np.ndarray]
) -> dict[str, Line2D]:
    """Draw the nodes with their labels, and return a legend entry for each kind."""
    main_effects = {name for row in findings.itertuples() if row.order == 1 for name in row.loci}
    snps, legend = getattr(model, "snp_statistics_", pd.DataFrame(columns=["chromosome"])), {}
    for name, (x, y) in positions.items():
        kind, style = "no main effect found", {"color": _BLUE, "markerfacecolor": "white"}
        if name in model.adjustment_.covariates:
            kind, style = "covariate", {"color": MUTED, "marker": "s"}
        elif name in main_effects:
            kind, style = "main effect", {"color": _BLUE}
        legend[kind] = axes.add_line(_create_marker(x=[x], y=[y], markersize=11, **style))
        label = escape_figure_text(name, 20)
        if pd.notna(chromosome := snps["chromosome"].get(name)):
            label += f"\nchr {escape_figure_text(chromosome, 8)}"
        horizontal = "left" if x > 0.2 else "right" if x < -0.2 else "center"
        vertical = "center" if abs(x) > 0.2 else "top" if y < 0 else "bottom"
        offset = (11 * np.sign(x), 0) if abs(x) > 0.2 else (0, -11 if y < 0 else 11)
        alignment = {"ha": horizontal, "va": vertical, "textcoords": "offset points"}
        axes.annotate(label, (x, y), offset, size=8.5, **alignment)
    return legend


def _create_marker(color: str, x: Any = (), y: Any = (), **style: Any) -> Line2D:
    style.setdefault("marker", "o")
    return Line2D(x, y, color=color, linestyle="none", **style)


def _get_snp_statistics(model: Any) -> pd.DataFrame:
    if (snps := getattr(model, "snp_statistics_", None)) is None or snps.empty:
        raise DataError("model has no SNP statistics: they need a guided search on SNPs.")
    return snps


def _compute_heights(p_values: Any) -> np.ndarray:
    return -np.log10(np.maximum(p_values, _MIN_P))


def _lay_out_chromosomes(axes: Any, snps: pd.DataFrame) -> pd.DataFrame:
    """Label the x axis, and return each SNP's `x` and `colour`."""
    points = pd.DataFrame({"x": np.arange(1.0, len(snps) + 1), "colour": _BLUE}, snps.index)
    chromosomes, positions = snps["chromosome"].fillna("?"), snps["position"].astype(float)
    has_positions = positions.notna().all() and positions.nunique() > 1
    if chromosomes.nunique() == 1:
        label = f"Position on chromosome {escape_figure_text(chromosomes.iloc[0])} (Mb)"
        axes.set_xlabel(label if has_positions else "SNP number")
        axes.xaxis.set_major_locator(MaxNLocator(integer=not has_positions))
        return points.assign(x=positions / 1e6) if has_positions else points
    groups = (positions if has_positions else points["x"]).groupby(chromosomes)
    spans = (groups.max() - groups.min()).sort_index(key=_get_chromosome_keys)
    gap = spans.sum() / 100 or 1
    starts = (spans + gap).cumsum() - spans
    points["x"] = groups.obj - groups.transform("min") + chromosomes.map(starts)
    points["colour"] = np.array([_BLUE, _LIGHT_BLUE])[spans.index.get_indexer(chromosomes) % 2]
    centres = starts + spans / 2
    centres = centres[~(centres // (0.024 * centres.iloc[-1])).duplicated()]
    axes.set_xticks(centres, [escape_figure_text(name, 6) for name in centres.index], size=8)
    axes.set_xlabel("Chromosome")
    return points


def _get_chromosome_keys(names: pd.Index) -> pd.Index:
    """Sort numbered chromosomes numerically, before named ones."""
    return names.map(lambda name: f"{name:0>9}" if name.isdecimal() else f"~{name}")


def _label_points(
    axes: Any, points: pd.DataFrame, width: float, height: float, threshold: float
) -> None:
    """Label each point above itself and `threshold`, at a height where no other label is."""
    placed = np.empty((0, 2))
    for point in points.itertuples():
        y = max(point.y, threshold) + 0.04 * height
        while (np.abs(placed - (point.x, y)) < (0.11 * width, 0.08 * height)).all(axis=1).any():
            y += 0.04 * height
        placed = np.vstack([placed, (point.x, y)])
        axes.vlines(point.x, point.y, y, color=ACCENT, linewidth=0.5, linestyle=":")
        text = escape_figure_text(point.Index, 18)
        axes.text(point.x, y, text, size=8, ha="center", va="bottom", zorder=4)
