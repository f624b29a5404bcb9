"""SVG charts that follow the page's theme, and are fast enough to redraw during a run."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy from matplotlib.ticker import MaxNLocator

from gedt_lab.views.markup import Html, format_number, render_div, render_tag

_RIGHT_MARGIN, _TOP_MARGIN, _BOTTOM_MARGIN = 10, 6, 18  # in pixels
_MAX_LINE_POINTS, _MAX_SCATTER_POINTS = 300, 1200


class Series(NamedTuple):
    """Points to draw. `x` defaults to 0, 1, 2 and so on."""

    label: str
    y: np.ndarray
    style: str = "main"  # or "second", "reference", "dots", "threshold": a CSS class suffix
    x: np.ndarray | None = None


class Viewport(NamedTuple):
    """A chart's size in pixels, and its x axis."""

    width: int
    height: int
    x_range: tuple[float, float]
    marked_x: int | None = None
    x_label: str = "gen."
    left_margin: int = 36
    y_interval_count: int = 4  # at most; a chart of up to 120 pixels has 2

    def scale_x(self, x: float) -> float:
        """Convert an x value to pixels."""
        pixel_range = self.left_margin, self.width - _RIGHT_MARGIN
        return round(float(np.interp(x, self.x_range, pixel_range)), 1)


def render_svg(width: int, height: int, description: str, *children: object) -> Html:
    """Render a chart's <svg> element."""
    attributes = {"viewBox": f"0 0 {width} {height}", "role": "img", "aria_label": description}
    return render_tag("svg", *children, class_="gl-chart", **attributes)


def render_label(
    text: object, x: float, y: float, anchor: str = "middle", css_class: str | None = None
) -> Html:
    """Render a chart's <text> element."""
    return render_tag("text", text, x=x, y=round(y, 1), text_anchor=anchor, class_=css_class)


def compute_ticks(low: float, high: float, count: int, integer: bool = False) -> np.ndarray:
    """Compute round tick values that enclose [low, high] in about `count` intervals."""
    if high - low < 1e-9 * max(1.0, abs(high)):
        high = low + max(abs(low), 1.0)
    locator = MaxNLocator(count, steps=[1, 2, 5, 10], integer=integer)
    return np.asarray(locator.tick_values(low, high)) + 0.0  # adding 0.0 normalises -0.0


def render_chart(
    title: str, series: Sequence[Series], viewport: Viewport, *legend: object, percent: bool = False
) -> Html:
    """Render `series` with axes and a legend. `percent` fixes the y axis at 0 to 100%."""
    values = np.concatenate([one.y for one in series])
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) and not percent else (0, 1)
    ticks = compute_ticks(low, high, viewport.y_interval_count if viewport.height > 120 else 2)
    left, pixel_range = viewport.left_margin, (viewport.height - _BOTTOM_MARGIN, _TOP_MARGIN)

    def scale_y(y: float) -> float:
        return round(float(np.interp(y, ticks[[0, -1]], pixel_range)), 1)

    elements = []
    for tick in ticks:
        path = f"M{left} {scale_y(tick)}H{viewport.width - _RIGHT_MARGIN}"
        elements.append(render_tag("path", d=path, class_="gl-gridline"))
        if len(values) or percent:
            text = format_number(tick, ".0%" if percent else ".4g")
            elements.append(render_label(text, left - 5, scale_y(tick) + 3.5, "end"))
    for _, y, style, x in reversed(series):
        separator, limit = (
            ("h0M", _MAX_SCATTER_POINTS) if style == "dots" else ("L", _MAX_LINE_POINTS)
        )
        finite = np.flatnonzero(np.isfinite(y))
        points = separator.join(
            f"{viewport.scale_x(index if x is None else x[index])} {scale_y(y[index])}"
            for index in finite[sample_indices(len(finite), limit)]
        )
        path = points and f"M{points}h0"  # h0 makes a single point visible
        elements.append(render_tag("path", d=path, class_=f"gl-line-{style}"))
    keys = [
        render_tag("span", one.label, class_=f"gl-key-{one.style}") for one in series if one.label
    ]
    chart = render_svg(viewport.width, viewport.height, title, *elements, *render_x_axis(viewport))
    return render_figure(title, chart, *keys, *legend)


def render_x_axis(viewport: Viewport) -> list[Html]:
    """Render the x axis's labels, and a vertical line at `viewport.marked_x`."""
    (low, high), baseline = viewport.x_range, viewport.height - 4
    ticks = compute_ticks(low, high, max(2, viewport.width // 70), isinstance(high, int))
    visible = [tick for tick in ticks if low <= tick <= high]
    elements = [
        render_label(format_number(tick, ".6g"), viewport.scale_x(tick), baseline)
        for tick in (visible if len(visible) > 1 else (low, high))
    ]
    if viewport.width > 200:
        elements.append(render_label(viewport.x_label, viewport.left_margin - 10, baseline, "end"))
    if viewport.marked_x is not None:
        path = f"M{viewport.scale_x(viewport.marked_x)} 0V{viewport.height - _BOTTOM_MARGIN}"
        elements.append(render_tag("path", d=path, class_="gl-marker"))
    return elements


def render_figure(title: str, chart: Html, *legend: object) -> Html:
    """Render a chart under its title and legend."""
    heading = render_tag("h4", title, render_tag("span", *legend, class_="gl-key"))
    return render_div("gl-figure", heading, chart)


def sample_indices(length: int, limit: int) -> np.ndarray:
    """Choose at most `limit` evenly spaced indices, including the first and the last."""
    return np.linspace(0, length - 1, min(length, limit)).round().astype(int)
