"""Matplotlib figures of an effect: the interaction plot and the genotype grid."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator, PercentFormatter

from gedt_lab.association.effects import Effect, Factor
from gedt_lab.formatting import format_share
from gedt_lab.views.effects import describe_outcome, format_estimate
from gedt_lab.views.figures import Figure
from gedt_lab.views.markup import MUTED, get_class_colour, truncate_text
from gedt_lab.views.p_values import format_p_statement

_MARKERS = "osDPXph"
_COLOUR_MAP = LinearSegmentedColormap.from_list(
    "effect", ["#5aa7d6", "#f7f7f7", get_class_colour(1)]
).with_extremes(bad="white")


def escape_figure_text(text: object, max_length: int = 32) -> str:
    """User text for a Matplotlib label: truncated, and never parsed as mathematics."""
    return truncate_text(str(text), max_length).replace("$", r"\$")


def plot_effect(effect: Effect) -> Figure:
    """Draw the interaction plot: each genotype's estimate with its 95% interval.

    Lines are parallel on a scale that has no interaction. Classes get a panel for odds ratios and
    one for risks; a third variable gets a row of panels per level. A dotted arrow starts at the
    finite bound of an odds ratio of 0 or infinity.
    """
    outcome, strata = escape_figure_text(describe_outcome(effect)), list(_iterate_strata(effect))
    scales = [(f"Mean {outcome}", ["mean", "mean_low", "mean_high"], effect.p_interaction)]
    if effect.case is not None:
        scales = [
            ("Odds ratio", ["odds_ratio", "low", "high"], effect.p_interaction),
            (f"Risk of {outcome}", ["risk", "risk_low", "risk_high"], effect.p_interaction_risk),
        ]
    figure = Figure(1.4 + 2.9 * len(scales), 0.5 + 2.4 * len(strata))
    panels = figure.subplots(len(strata), len(scales), sharex=True, sharey="col", squeeze=False)
    for row, (stratum, table) in zip(panels, strata, strict=True):
        for axes, (label, columns, p) in zip(row, scales, strict=True):
            _draw_estimates(axes, effect, table[columns])
            axes.set_ylabel(f"{stratum}\n{label}".strip())
            if len(effect.factors) > 1 and axes in panels[0]:
                text = "untestable" if np.isnan(p) else format_p_statement(p)
                axes.set_title(f"Interaction {text}", fontsize="medium")
        if effect.case is not None:
            row[0].axhline(1, color=MUTED, linestyle="--", linewidth=0.8, zorder=0)
            row[0].set_yscale("log")
            row[1].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if effect.case is not None:
        _format_ratio_axis(panels[0, 0])
    for axes in panels[-1]:
        _label_levels(axes.xaxis, effect.factors[0])
    if len(effect.factors) > 1:
        labels = _format_levels(effect.factors[1])
        figure.legend(
            panels[0, 0].get_legend_handles_labels()[0],
            labels,
            title=escape_figure_text(effect.variables[1], 18),
            loc="outside right center",
            frameon=False,
        )
    return figure


def plot_genotype_grid(effect: Effect) -> Figure:
    """Draw the genotype grid: each cell's risk or mean, above its counts."""
    is_binary, strata = effect.case is not None, list(_iterate_strata(effect))
    column, across = "risk" if is_binary else "mean", effect.factors[0]
    down = effect.factors[1].levels if len(effect.factors) > 1 else [None]
    centre = np.average(effect.table[column], weights=effect.table["samples"])
    norm = CenteredNorm(centre, max((effect.table[column] - centre).abs().max(), 1e-9))
    width = 1.1 + len(strata) * (0.2 + 0.9 * len(across.levels))
    figure = Figure(width, 1.0 + 0.68 * len(down))
    panels = figure.subplots(1, len(strata), sharey=True, squeeze=False)[0]
    for axes, (stratum, table) in zip(panels, strata, strict=True):
        values = np.full((len(down), len(across.levels)), np.nan)
        for row in table.itertuples():
            values[row.Index[1], row.Index[0]] = getattr(row, column)
            value = format_share(row.risk) if is_binary else format_estimate(row.mean)
            counts = f"{row.controls:,} | {row.cases:,}" if is_binary else f"n = {row.samples:,}"
            axes.text(*row.Index, value, ha="center", va="bottom", weight="bold")
            axes.text(row.Index[0], row.Index[1] + 0.1, counts, ha="center", va="top", size=8)
        edges = [np.arange(count + 1) - 0.5 for count in values.shape[::-1]]
        axes.pcolormesh(*edges, values, cmap=_COLOUR_MAP, norm=norm, edgecolors="white")
        axes.set(ylim=(len(down) - 0.5, -0.5), yticks=[])
        axes.set_title(stratum, fontsize="medium")
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
        _label_levels(axes.xaxis, across)
    if len(effect.factors) > 1:
        _label_levels(panels[0].yaxis, effect.factors[1])
    outcome = escape_figure_text(describe_outcome(effect), 20)
    title = f"Risk of {outcome} (controls | cases)" if is_binary else f"Mean {outcome}"
    figure.suptitle(title, fontsize="medium")
    return figure


def _iterate_strata(effect: Effect) -> Iterator[tuple[str, pd.DataFrame]]:
    """For each level of the third variable, the rows indexed by the first two level indices."""
    codes = np.zeros((3, len(effect.table)), int)
    for axis, factor in enumerate(effect.factors):
        codes[axis] = pd.Index(factor.levels).get_indexer(effect.table.index.get_level_values(axis))
    table = effect.table.set_axis(pd.MultiIndex.from_arrays(codes[:2]))
    for code, rows in table.groupby(codes[2]):
        if len(effect.factors) < 3:
            yield "", rows
        else:
            name = escape_figure_text(effect.variables[2], 18)
            yield f"{name}: {_format_levels(effect.factors[2])[code]}", rows


def _format_levels(factor: Factor) -> list[str]:
    return [escape_figure_text(factor.format_level(level), 16) for level in factor.levels]


def _label_levels(axis: Any, factor: Factor) -> None:
    labels = _format_levels(factor)
    is_crowded = axis.axis_name == "x" and len(labels) * max(map(len, labels)) > 33
    rotation = {"rotation": 30, "ha": "right"} if is_crowded else {}
    axis.set_ticks(range(len(labels)), labels, **rotation)
    axis.set_label_text(escape_figure_text(factor.column.name))


def _draw_estimates(axes: Any, effect: Effect, table: pd.DataFrame) -> None:
    """A line for each level of the second variable. `table` holds estimate, low and high."""
    level_count = len(effect.factors[0].levels)
    line_count = len(effect.factors[1].levels) if len(effect.factors) > 1 else 1
    for line in range(line_count):
        estimates, lows, highs = table.reindex([(x, line) for x in range(level_count)]).T.to_numpy()
        positions = np.arange(level_count) + 0.3 * (line + 0.5) / line_count - 0.15
        colour, marker = get_class_colour(line), _MARKERS[line % len(_MARKERS)]
        is_unbounded = np.isinf(highs) | ((lows == 0) & (table.columns[0] == "odds_ratio"))
        finite = np.where(is_unbounded, np.nan, [estimates, lows, highs])
        axes.plot(positions, finite[0], marker=marker, color=colour, markersize=5, label="level")
        axes.vlines(positions, finite[1], finite[2], color=colour, linewidth=1)
        # An odds ratio of 0 or infinity is an arrow that starts at its finite bound.
        for index in np.flatnonzero(is_unbounded & ~np.isnan(estimates)):
            is_infinite = np.isinf(estimates[index])
            bound = lows[index] if is_infinite else highs[index]
            arrow = {"marker": "^" if is_infinite else "v", "markevery": [1], "fillstyle": "none"}
            ends = [bound, bound * (4 if is_infinite else 1 / 4)]
            axes.plot(positions[[index, index]], ends, ":", color=colour, markersize=5, **arrow)
    axes.set_xlim(-0.4, level_count - 0.6)


def _format_ratio_axis(axes: Any) -> None:
    low, high = axes.get_ylim()
    multiples = [1] if high > 300 * low else [1, 2, 5] if high > 5 * low else [1, 1.5, 2, 3, 5, 7]
    axes.yaxis.set_major_locator(LogLocator(subs=multiples))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axes.yaxis.set_minor_locator(NullLocator())
