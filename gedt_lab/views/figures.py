"""Matplotlib figures of a search, for lessons and papers. None needs pyplot."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any

import matplotlib.figure
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.ticker import MaxNLocator, PercentFormatter
from PIL import Image

from gedt_lab.evolution import Run
from gedt_lab.views.evolution import (
    SECONDARY_CURVES,
    FitnessScale,
    build_fitness_series,
    select_top_variables,
)
from gedt_lab.views.markup import ACCENT, CLASS_COLOURS, MUTED, Html, render_picture
from gedt_lab.views.model_summary import select_front_entries

_BLUE = CLASS_COLOURS[0]
REFERENCE_STYLE: dict[str, Any] = {"color": MUTED, "linestyle": "--", "linewidth": 1}
_STYLES = {  # by `Series.style`
    "main": {"color": _BLUE, "linewidth": 2.2},
    "second": {"color": CLASS_COLOURS[1], "linewidth": 1.2},
    "reference": REFERENCE_STYLE,
}


class Figure(matplotlib.figure.Figure):
    """A figure that displays itself in a notebook, and that any thread may draw."""

    def __init__(self, width: float = 6.4, height: float = 3.2) -> None:
        super().__init__(figsize=(width, height), layout="constrained")

    def add_subplot(self, *args: Any, **kwargs: Any) -> Any:
        axes = super().add_subplot(*args, **kwargs)
        axes.spines[["top", "right"]].set_visible(False)
        return axes

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        previous_canvas, previous_dpi = self.canvas, self.dpi
        self.set_dpi(180)
        try:  # `savefig` would draw twice, and encode an image only to have it decoded
            pixels, size = FigureCanvasAgg(self).print_to_buffer()
        finally:
            self.set_dpi(previous_dpi)
            self.set_canvas(previous_canvas)
        # A 256-colour palette makes a saved notebook's figures much smaller.
        palette_image = Image.frombytes("RGBA", size, pixels).convert("RGB").quantize()
        palette_image.save(image := BytesIO(), "png")
        return image.getvalue(), {"width": round(self.get_figwidth() * 90)}  # twice the density

    def render_html(self, alt_text: str) -> Html:
        """Render the figure as an <img> element."""
        image, size = self._repr_png_()
        return render_picture(image, alt_text, **size)


def history_figure(source: Any) -> Figure:
    """Plot fitness, invalid share, diversity and size by generation.

    Parameters
    ----------
    source : Run or fitted estimator

    Returns
    -------
    matplotlib.figure.Figure
    """
    history = source.history if isinstance(source, Run) else source.history_
    scale, figure = FitnessScale.from_source(source), Figure(8.4, 3.6)
    mosaic: Any = [["fitness", "fitness", column] for column in SECONDARY_CURVES]
    axes = figure.subplot_mosaic(mosaic, sharex=True)
    for label, y, style, x in build_fitness_series(history, scale, len(history) - 1):
        axes["fitness"].plot(range(len(y)) if x is None else x, y, label=label, **_STYLES[style])
    axes["fitness"].set(xlabel="Generation", ylabel=scale.name)
    axes["fitness"].xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes["fitness"].legend(frameon=False)
    for column, (title, percent) in SECONDARY_CURVES.items():
        axes[column].plot(history[column], color=_BLUE)
        axes[column].set_title(title, loc="left", fontsize="medium")
        axes[column].set_ylim(0, 1.05 if percent else None)
        if percent:
            axes[column].yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def variable_use_figure(run: Run, planted: Sequence[str] = (), count: int = 10) -> Figure:
    """Plot the share of each generation that uses each variable.

    Parameters
    ----------
    run : Run
    planted : sequence of str
        Variables to list first, with a star.
    count : int
        The number of variables to plot.

    Returns
    -------
    matplotlib.figure.Figure
    """
    use = select_top_variables(run.log.tabulate_variable_use(), planted, count)
    figure = Figure(6.4, 1 + 0.24 * use.shape[1])
    axes = figure.add_subplot(xlabel="Generation")
    image = axes.imshow(use.T, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    axes.set_yticks(range(use.shape[1]), use.columns, parse_math=False)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.colorbar(image, format=PercentFormatter(1), label="Share of population")
    return figure


def front_figure(model: Any) -> Figure:
    """Plot the evidence for the best candidate with each number of variables.

    Parameters
    ----------
    model : fitted estimator

    Returns
    -------
    matplotlib.figure.Figure
    """
    front, figure = select_front_entries(model), Figure()
    axes = figure.add_subplot(xlabel="Variables in the model", ylabel="Evidence (log odds)")
    axes.axhline(0, label="no variable", **REFERENCE_STYLE)
    axes.plot(list(front), [candidate.evidence for candidate in front.values()], "o-", color=_BLUE)
    chosen = len(model.variables_), model.evidence_
    axes.plot(*chosen, "*", color=ACCENT, markersize=16, label="chosen")
    names = ", ".join(model.variables_[:4]) + (", …" if chosen[0] > 4 else "")
    axes.annotate(names, chosen, (10, 4), textcoords="offset points", parse_math=False)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.margins(y=0.15)
    axes.legend(frameon=False)
    return figure
