"""Matplotlib figures of cross-validations, permutation tests and power studies."""

import numpy as np
from matplotlib.ticker import MaxNLocator, PercentFormatter

from gedt_lab.evaluation import CrossValidation, PermutationTest, PowerStudy
from gedt_lab.evaluation.permutation import SIGNIFICANCE_LEVEL
from gedt_lab.formatting import format_share
from gedt_lab.views.figures import REFERENCE_STYLE, Figure
from gedt_lab.views.markup import ACCENT, MUTED, get_class_colour
from gedt_lab.views.validation import MAX_VARIABLES, RESAMPLING_METHODS, get_chance_score

_POWER_PANELS = {
    "power": "Kept every causal SNP (95% interval)",
    "exact": "Kept those alone",
    "false_positive": "Kept another SNP",
}


def plot_validation(result: CrossValidation) -> Figure:
    """Plot each fold's scores, and the number of folds that use each variable."""
    figure, folds = Figure(8.4, 3.2), result.folds
    score_axes, use_axes = figure.subplots(1, 2, width_ratios=[3, 2])
    score_axes.plot(folds["train_score"], "o", color=MUTED, fillstyle="none", label="training")
    score_axes.plot(folds["test_score"], "o", color=get_class_colour(0), label="held out")
    score_axes.axhline(
        result.test_score, color=get_class_colour(0), linewidth=1, label="held-out mean"
    )
    if (level := get_chance_score(result)) is not None:
        score_axes.axhline(level, label="chance", **REFERENCE_STYLE)
    score_axes.set(xlabel="Fold", ylabel=result.scoring[0].upper() + result.scoring[1:])
    score_axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    score_axes.legend(
        frameon=False, ncols=4, loc="lower left", bbox_to_anchor=(-0.1, 1), fontsize=9
    )
    consistency = result.consistency.head(MAX_VARIABLES)
    use_axes.barh(range(len(consistency)), consistency, color=get_class_colour(0))
    use_axes.set_yticks(
        range(len(consistency)), [name[:30] for name in consistency.index], parse_math=False
    )
    use_axes.set(xlabel="Folds that use the variable", xlim=(0, len(folds)))
    use_axes.set_ylim(max(len(consistency), 5) - 0.5, -0.6)
    use_axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if consistency.empty:
        use_axes.text(
            0.5, 0.5, "No fold used a variable", ha="center", transform=use_axes.transAxes
        )
    return figure


def _compute_null_histogram(result: PermutationTest) -> tuple[np.ndarray, np.ndarray]:
    """Bin the null distribution, with bars that stay visible beside a distant observed value."""
    null = result.null[np.isfinite(result.null)]
    if result.statistic == "consistency":
        return np.histogram(null, np.arange(max(null.max(), result.observed) + 2) - 0.5)
    plotted = np.append(null, result.observed if np.isfinite(result.observed) else null)
    share = np.ptp(null) / np.ptp(plotted) if len(null) and np.ptp(plotted) else 1
    return np.histogram(null, max(1, min(int(2 * len(null) ** 0.5), 30, int(100 * share))))


def plot_permutation(result: PermutationTest) -> Figure:
    """Plot the null distribution, the cut-off and the observed statistic."""
    figure = Figure()
    axes = figure.add_subplot(xlabel=result.label.capitalize(), ylabel="Permutations")
    axes.stairs(
        *_compute_null_histogram(result),
        fill=True,
        color=MUTED,
        alpha=0.6,
        label=f"outcome {RESAMPLING_METHODS[result.hypothesis]}",
    )
    if np.isfinite(result.cutoff):
        label = f"cut-off for p ≤ {SIGNIFICANCE_LEVEL}"
        axes.axvline(result.cutoff, label=label, **REFERENCE_STYLE)
    axes.axvline(result.observed, color=ACCENT, label=f"observed, p = {result.p_value:.3g}")
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=result.statistic == "consistency"))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(frameon=False, ncols=3, loc="outside upper center")
    return figure


def plot_power(study: PowerStudy) -> Figure:
    """Plot power, exact recovery and false positives, by model and estimator."""
    summary = study.summary
    models, estimators = (summary.index.unique(level) for level in (0, 1))
    figure = Figure(8.4, 1.1 + 0.2 * len(models) * (len(estimators) + 1))
    panels, height = figure.subplots(1, len(_POWER_PANELS), sharey=True), 0.8 / len(estimators)
    for axes, (column, title) in zip(panels, _POWER_PANELS.items(), strict=True):
        for index, estimator in enumerate(estimators):
            rows = summary.xs(estimator, level=1)
            positions = np.arange(len(models)) + (index + 0.5) * height - 0.4
            bars = axes.barh(
                positions, rows[column].fillna(0), height, color=get_class_colour(index)
            )
            shares = ["" if np.isnan(share) else format_share(share) for share in rows[column]]
            ends = rows["high" if column == "power" else column].fillna(0)
            for share, end, position in zip(shares, ends, positions, strict=True):
                axes.text(end + 0.015, position, share, fontsize=8, va="center")
            if column == "power":
                axes.hlines(positions, rows["low"], rows["high"], color="black", linewidth=1)
                bars.set_label(str(estimator).replace("$", r"\$"))
        axes.set(xlim=(0, 1), ylim=(len(models) - 0.5, -0.5), xlabel=title)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    panels[0].set_yticks(range(len(models)), models, parse_math=False)
    figure.legend(frameon=False, ncols=min(len(estimators), 5), loc="outside upper center")
    return figure
