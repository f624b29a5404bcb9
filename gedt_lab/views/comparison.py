"""A comparison of settings over several seeds, against random search."""

from gedt_lab.evaluation.run_comparison import Comparison
from gedt_lab.formatting import format_share
from gedt_lab.views import markup
from gedt_lab.views.figures import Figure
from gedt_lab.views.generation_steps import format_fitness
from gedt_lab.views.markup import Html, render_div, render_muted, render_page, render_tag
from gedt_lab.views.validation import render_meter

_COLOURS = [colour for colour in markup.CLASS_COLOURS if colour not in ("#F0E442", "#999999")]


def _assign_colours(comparison: Comparison) -> dict[str, str]:
    labels = [label for label in comparison.summary.index if label not in comparison.baselines]
    colours = {label: _COLOURS[index % len(_COLOURS)] for index, label in enumerate(labels)}
    if len(comparison.baselines) == len(labels) > 1:  # one baseline for each value
        return colours | dict(zip(comparison.baselines, colours.values(), strict=True))
    return colours | dict.fromkeys(comparison.baselines, markup.MUTED)


def plot_comparison(comparison: Comparison, legend: bool = True) -> Figure:
    """Plot each setting's median best fitness, with a band between the quartiles."""
    figure, colours = Figure(4.6 + 2.4 * legend, 3.2), _assign_colours(comparison)
    axes = figure.add_subplot(xlabel="Individuals evaluated", ylabel="Best fitness")
    for label, curve in comparison.curves.groupby("label", sort=False):
        x, colour = curve["evaluations"], colours[label]
        style = "--" if label in comparison.baselines else "-"
        axes.plot(x, curve["median"], style, color=colour, label=str(label).replace("$", r"\$"))
        axes.fill_between(x, curve["low"], curve["high"], color=colour, alpha=0.15, linewidth=0)
    axes.locator_params(axis="x", nbins=5)
    if legend:
        figure.legend(frameon=False, loc="outside right upper", title=comparison.setting)
    return figure


def render_comparison_summary(comparison: Comparison, criterion: str = "") -> Html:
    """Render the curves beside each setting's success rate. `criterion` defines success."""
    colours, rows = _assign_colours(comparison), []
    for row in comparison.summary.itertuples():
        line = "dashed" if row.Index in comparison.baselines else "solid"
        key = render_tag(
            "i", class_="gl-line-key", style=f"border-top: 2px {line} {colours[row.Index]}"
        )
        meter = render_meter(row.success_rate, (row.success_low, row.success_high))
        interval = (
            f"95% interval {format_share(row.success_low)} to {format_share(row.success_high)}"
        )
        name, fitness = render_tag("span", key, row.Index), format_fitness(row.median_fitness)
        rows.append(
            [
                name,
                fitness,
                f"{row.successes} of {row.runs}",
                render_tag("td", meter, title=interval),
            ]
        )
    table = markup.render_table([comparison.setting, "Median", "Successes", "95% interval"], rows)
    note = render_muted(
        "Lines are medians over the seeds, and bands span the middle half. Random search evaluates "
        f"as many individuals. Where intervals overlap widely, run more seeds. {criterion}"
    )
    picture = plot_comparison(comparison, legend=False).render_html("Best fitness by evaluations")
    return render_div("gl-comparison", picture, render_tag("div", table, note))


def render_comparison(comparison: Comparison) -> Html:
    """Render a comparison for a notebook cell."""
    return render_page(render_comparison_summary(comparison))
