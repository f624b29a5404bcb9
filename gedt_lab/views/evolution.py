"""A run's fitness curves, variable use and population."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gedt_lab.evolution import Run
from gedt_lab.evolution.population import INVALID, Population
from gedt_lab.scoring.chance import compute_chance_score
from gedt_lab.scoring.supervised import SupervisedProblem
from gedt_lab.views import charts, markup
from gedt_lab.views.charts import Series, Viewport, render_chart, render_label, render_svg
from gedt_lab.views.markup import Html, render_div, render_muted, render_page, render_tag

CHART_WIDTH = 380
_METRIC_NAMES = {"auc": "AUC", "f1": "F1", "r2": "R²"}
SECONDARY_CURVES = {  # history column: (title, whether the values are shares)
    "invalid_share": ("Invalid", True),
    "diversity": ("Diversity", True),
    "mean_size": ("Mean nodes", False),
}


class FitnessScale(NamedTuple):
    """The name of the fitness metric, and its chance level."""

    name: str = "Fitness"
    chance: float | None = None

    @classmethod
    def from_source(cls, source: Any) -> FitnessScale:
        """Get the scale of a run or a fitted model."""
        if not isinstance(source, Run):
            metric = "evidence" if source.search == "guided" else source.fitness
            has_counts = source.phenotype_.classes and hasattr(source.best_, "counts")
            class_counts = source.best_.counts[0] if has_counts else None
        elif isinstance(source.problem, SupervisedProblem):
            config = source.problem.config
            metric = "evidence" if config.by_evidence else config.metric
            class_counts = getattr(source.problem.target, "sizes", None)
        else:
            return cls()
        name = _METRIC_NAMES.get(metric, metric.replace("_", " ").capitalize())
        return cls(name, compute_chance_score(metric, class_counts))


def build_fitness_series(history: pd.DataFrame, scale: FitnessScale, last: int) -> list[Series]:
    """Build the best and median curves, and the chance level up to generation `last`."""
    series = [
        Series("best so far", history["best_fitness"].to_numpy(float)),
        Series("median", history["median_fitness"].to_numpy(float), "second"),
    ]
    if scale.chance is not None:
        series.append(Series("chance", np.full(2, scale.chance), "reference", np.array([0, last])))
    return series


def render_curves(
    history: pd.DataFrame, scale: FitnessScale, planned: int = 0, marked: int | None = None
) -> Html:
    """Render fitness by generation, above the invalid share, the diversity and the size."""
    last = max(planned, len(history), 2) - 1
    large, small = (
        Viewport(CHART_WIDTH, 170, (0, last), marked),
        Viewport(122, 84, (0, last), marked),
    )
    secondary = (
        render_chart(title, [Series("", history[column].to_numpy(float))], small, percent=percent)
        for column, (title, percent) in SECONDARY_CURVES.items()
    )
    fitness = render_chart(scale.name, build_fitness_series(history, scale, last), large)
    return render_div("gl-curves", fitness, render_div("gl-thirds", *secondary))


def select_top_variables(use: pd.DataFrame, planted: Sequence[str], count: int = 8) -> pd.DataFrame:
    """Select the `planted` columns of `use`, starred, and then the most used ones."""
    most_used = [name for name in use.mean().nlargest(count).index if name not in planted]
    names = [*planted, *most_used][: max(count, len(planted))]
    starred = {name: f"★ {name}" for name in planted}
    return use.reindex(columns=names, fill_value=0.0).rename(columns=starred)


def render_variable_use(
    use: pd.DataFrame, planted: Sequence[str] = (), planned: int = 0, marked: int | None = None
) -> Html:
    """Render a heat map of the share of each generation that uses each variable."""
    top, last = select_top_variables(use, planted), max(planned, len(use), 2) - 1
    viewport = Viewport(CHART_WIDTH, 15 * top.shape[1] + 18, (0, last), marked, left_margin=88)
    generations = charts.sample_indices(len(use), max(1, 50 * len(use) // (last + 1)))
    midpoints = (generations[1:] + generations[:-1]) / 2
    edges = [viewport.scale_x(x) for x in (0, *midpoints, max(len(use) - 1, 0.5))]
    max_share, elements = top.to_numpy().max(initial=0.01), []
    for row, (name, shares) in enumerate(top.iloc[generations].items()):
        label = render_label(markup.truncate_text(name, 12), 83, row * 15 + 11, "end", "gl-name")
        elements.append(str(render_tag("g", render_tag("title", name), label)))
        elements += [
            f'<path d="M{start} {row * 15 + 1}H{end}v13H{start}z" '
            f'opacity="{0.06 + 0.94 * share / max_share:.2f}"/>'
            for start, end, share in zip(edges, edges[1:], shares, strict=False)
        ]
    cells = render_tag("g", Html("".join(elements)), class_="gl-heat")
    ramp = render_tag("span", "0", render_tag("i", class_="gl-ramp"), f"{max_share:.0%}")
    title, star = "Variable use", render_tag("span", "★ planted") if planted else ""
    chart = render_svg(CHART_WIDTH, viewport.height, title, cells, *charts.render_x_axis(viewport))
    return charts.render_figure(title, chart, ramp, star)


def render_population(population: Population, selected_rank: int | None = None) -> Html:
    """Render a bar per individual, fittest first; `data-member` is its rank, from 1."""
    fitness = population.scores.fitness[population.ranking]
    ranks, valid = charts.sample_indices(len(fitness), 60), fitness[fitness > INVALID]
    # The scale starts at the 10th percentile, so that outliers do not flatten the other bars.
    low, high = (np.quantile(valid, 0.1), valid[0]) if len(valid) else (0, 0)
    width, bars = CHART_WIDTH / len(ranks), []
    for index, (rank, value) in enumerate(zip(ranks + 1, fitness[ranks], strict=True)):
        extent = {"x": round(index * width, 1), "width": round(width - 1, 1)}
        bar, text = render_label("×", round((index + 0.5) * width, 1), 44), "invalid"
        if value > INVALID:
            height = round(4 + 40 * (max(value - low, 0) / (high - low) if high > low else 1), 1)
            bar = render_tag(
                "rect", y=f"{44 - height:.1f}", height=height, class_="gl-member", **extent
            )
            text = f"{value:.4g}"
        tooltip = render_tag("title", f"Rank {rank}: {text}")
        target = render_tag("rect", y=0, height=44, class_="gl-target", **extent)
        css_class = "gl-picked" if rank == selected_rank else None
        bars.append(render_tag("g", tooltip, target, bar, data_member=rank, class_=css_class))
    return render_svg(CHART_WIDTH, 46, "The population, fittest first", *bars)


def render_run(run: Run) -> Html:
    """Render a run's best phenotype and its charts."""
    if run.latest is None:
        return render_page(f"A run of {run.generations:,} generations that has not begun.")
    best, scale, history, use = (
        run.best,
        FitnessScale.from_source(run),
        run.history,
        run.log.tabulate_variable_use(),
    )
    summary = (
        f"{scale.name} {best.fitness:.4g} after {len(history):,} of {run.generations:,} "
        f"generations, with seed {run.seed}.{' Interrupted.' if run.interrupted else ''}"
    )
    heat_map = "" if use.empty else render_variable_use(use, (), run.generations)
    return render_page(
        render_tag("p", best.text, class_="gl-sentence"),
        render_muted(summary),
        render_div("gl-halves", render_curves(history, scale, run.generations), heat_map),
    )
