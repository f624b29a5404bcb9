"""SVG primitives for the derivation and decision tree layouts. They need no stylesheet."""

from gedt_lab.views.graphs import FOREGROUND
from gedt_lab.views.markup import ACCENT, MUTED, Html, render_tag

MAX_DRAWN = 1_000  # symbols of a derivation tree, or steps of a decision tree


def render_canvas(width: float, height: float, *elements: str, scale: float = 1) -> Html:
    """Render a standalone <svg> element."""
    return render_tag(
        "svg",
        Html("".join(elements)),
        xmlns="http://www.w3.org/2000/svg",
        class_="gl-graph gl-growth",
        role="img",
        viewBox=f"0 0 {width:.0f} {height:.0f}",
        style=f"--width: {round(width * scale)}px",
        font_size=12,
        text_anchor="middle",
        width=round(width * scale),
        height=round(height * scale),
    )


def render_line(path: str, highlighted: bool = False, faded: bool = False) -> Html:
    """Render a stroked path."""
    stroke = {"stroke": ACCENT if highlighted else MUTED, "stroke_width": 1 + highlighted}
    return render_tag("path", d=path, fill="none", opacity=0.22 if faded else None, **stroke)


def render_dot(x: float, y: float) -> Html:
    """Render the placeholder of a node that a later step creates."""
    return render_tag("circle", cx=f"{x:.0f}", cy=f"{y:.0f}", r=2.5, fill=MUTED, opacity=0.3)


def render_text(x: float, y: float, text: object, **style: object) -> Html:
    """Render text, vertically centred on `y`."""
    return render_tag("text", text, x=f"{x:.0f}", y=f"{y + 4:.0f}", **{"fill": FOREGROUND} | style)


def render_box(x: float, y: float, width: float, height: float, **style: object) -> Html:
    """Render a rounded box centred on (x, y)."""
    corner = {"x": f"{x - width / 2:.0f}", "y": f"{y - height / 2:.0f}"}
    return render_tag("rect", **corner, width=f"{width:.0f}", height=height, **{"rx": 4} | style)


def get_box_style(highlighted: bool, pending: bool, colour: str = MUTED) -> dict[str, object]:
    """Get a node's attributes. A `pending` node, which is not yet expanded, is dashed."""
    return {
        "fill": colour,
        "fill_opacity": 0 if pending else 0.14 if colour == MUTED else 0.3,
        "stroke": ACCENT if highlighted else colour,
        "stroke_width": 2 if highlighted else 1,
        "stroke_dasharray": "3 2" if pending else None,
    }
