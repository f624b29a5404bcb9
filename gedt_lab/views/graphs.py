"""Graphviz drawings that need no `dot` program: pygraphviz's wheels include the layout engine."""

import os
import re
import threading
from functools import cache
from pathlib import Path
from typing import Any

import graphviz
import pygraphviz

from gedt_lab.views.markup import MUTED, Html, escape_text, render_picture

# Inside a page, graphs.css replaces these two with the theme's text and background colours.
FOREGROUND, BACKGROUND = "#1f2328", "#ffffff"
FONT = "Helvetica,Arial,sans-serif"
_GRAPHVIZ_LOCK = threading.Lock()  # Graphviz has global state
_INVALID_XML_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


def escape_label(value: object, limit: int = 500) -> str:
    """Escape `value` as a Graphviz label, truncated to `limit` characters."""
    text = _INVALID_XML_CHARACTERS.sub("\ufffd", str(value))
    text = text if len(text) <= limit else text[: limit - 1] + "…"
    return graphviz.escape(text.replace("&", "&amp;"))  # Graphviz decodes entities in labels


def escape_html_label(value: object, limit: int = 500) -> Html:
    """Escape `value` as text inside one of Graphviz's HTML-like labels."""
    text = escape_text(escape_label(value, limit).replace("&amp;", "&"))
    return Html(text.replace("]", "&#93;") or " ")


class Graph(graphviz.Digraph):
    """A `graphviz.Digraph` in the project's style, which is laid out in this process."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        font = {"fontname": FONT, "fontsize": "12", "fontcolor": FOREGROUND}
        graph_defaults = font | {"bgcolor": BACKGROUND, "ordering": "out"}
        self.graph_attr: dict[str, str] = graph_defaults | self.graph_attr
        self.node_attr: dict[str, str] = font | {"color": MUTED} | self.node_attr
        self.edge_attr: dict[str, str] = font | {"color": MUTED} | self.edge_attr

    def render_inline_svg(self) -> Html:
        """Render an <svg> element without ids. To mark a node, set its `class` attribute."""
        svg = self.pipe(format="svg", encoding="utf-8")
        svg = re.sub(r"(?s)<!--.*?-->\n|<title>.*?</title>\n", "", svg[svg.index("<svg") :])
        svg = re.sub(r'<g id="[^"]*"', "<g", svg)
        # Graphviz measures in points. Read as pixels, its font size matches the page's.
        size = r'<svg class="gl-graph" role="img" width="\1" height="\2"'
        return Html(re.sub(r'<svg width="(\d+)pt" height="(\d+)pt"', size, svg, count=1))

    def render_html(self, alt_text: str, inline: bool = False) -> Html:
        """Render an <img> element or, with `inline`, an <svg> element."""
        return (
            self.render_inline_svg()
            if inline
            else render_picture(self.render_inline_svg(), alt_text)
        )

    def pipe(self, format: str | None = None, *_: Any, **options: Any) -> Any:
        """Lay out the graph, returning bytes, or text if the option `encoding` is given."""
        with _GRAPHVIZ_LOCK:
            _load_fonts()
            image = _run_layout(
                self.source, options.get("engine") or self.engine, format or self.format
            )
        return image.decode(options["encoding"]) if options.get("encoding") else image

    def _render(self, engine: str, format: str, source: str, outfile: Any = None, **_: Any) -> str:
        # A private hook of graphviz, called where `render` would start `dot`. Overriding the public
        # method would mean reimplementing its path handling. test_graphs.py covers it.
        path = Path(outfile or f"{source}.{format}")
        path.write_bytes(self.pipe(format, engine=engine))
        return str(path)


def _run_layout(source: str, engine: str, format: str) -> bytes:
    graph = pygraphviz.AGraph(string=source)
    try:
        return graph.draw(format=format, prog=engine)
    finally:
        graph.close()


@cache
def _load_fonts() -> None:
    """Draw once with stderr discarded: the bundled fontconfig warns about newer system files."""
    stderr = os.dup(2)
    try:
        with open(os.devnull, "wb") as null_device:
            os.dup2(null_device.fileno(), 2)
        _run_layout(f'digraph {{ a [fontname="{FONT}"] }}', "dot", "svg")
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
