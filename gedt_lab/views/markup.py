"""The colour-blind-safe palette, and the HTML elements that all views are built from."""

import re
from base64 import b64encode
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from html import escape
from math import isnan
from pathlib import Path

# Okabe and Ito's palette. Class 0 is the control and class 1 the case.
CLASS_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#F0E442", "#999999")
ACCENT = "#D55E00"  # the selection, the current step, or a sample's path
MUTED = "#808891"  # legible on light and dark backgrounds
_CLASS_NAME = re.compile(r"gl-[\w-]+")


class Html(str):
    """A string that is already markup. Any other string is escaped when it enters a view."""


def escape_text(value: object) -> Html:
    """Convert `value` to markup that displays it literally."""
    return value if isinstance(value, Html) else Html(escape(str(value)))


def render_tag(name: str, *children: object, **attributes: object) -> Html:
    """Render an element. `class_` becomes `class`, `data_node` `data-node`; None is omitted."""
    attribute_text = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Html(f"<{name}{attribute_text}>{''.join(map(escape_text, children))}</{name}>")


def render_div(css_class: str | None, *children: object, **attributes: object) -> Html:
    """Render a <div> with a CSS class."""
    return render_tag("div", *children, class_=css_class, **attributes)


def render_muted(*children: object, tag: str = "p") -> Html:
    """Render secondary text; nothing if every child is an empty string."""
    is_empty = all(child == "" for child in children)
    return Html() if is_empty else render_tag(tag, *children, class_="gl-muted")


def render_titled(title: object, *children: object, css_class: str | None = None) -> Html:
    """Render `children` under a heading."""
    return render_div(css_class, render_tag("h4", title), *children)


def render_heading(title: str, caption: object = "", *children: object) -> Html:
    """Render a heading with a caption on the same line."""
    return render_titled(
        title, render_tag("span", caption, class_="gl-muted"), *children, css_class="gl-heading"
    )


def render_details(summary: str, *children: object, **attributes: object) -> Html:
    """Render a collapsible section."""
    return render_tag("details", render_tag("summary", summary), *children, **attributes)


def render_row(cells: Iterable[object], cell_tag: str = "td", **attributes: object) -> Html:
    """Render a table row. A cell that is already a <td> or <th> element is not wrapped again."""
    elements = (
        cell
        if isinstance(cell, Html) and cell.startswith(("<td", "<th"))
        else render_tag(cell_tag, cell)
        for cell in cells
    )
    return render_tag("tr", *elements, **attributes)


def render_table(
    header: Sequence[object], rows: Iterable[Sequence[object]], **attributes: object
) -> Html:
    """Render a table. Each row is a sequence of cells, or a <tr> element from `render_row`."""
    head = render_tag("thead", render_row(header, "th")) if header else ""
    body = (row if isinstance(row, Html) else render_row(row) for row in rows)
    return render_tag("table", head, render_tag("tbody", *body), **attributes)


def render_left_aligned_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> Html:
    """Render a table that stays left-aligned where a notebook strips the stylesheet."""
    table, style = render_table(header, rows), ' style="text-align:left">'
    return Html(table.replace("<td>", "<td" + style).replace("<th>", "<th" + style))


def render_picture(image: str | bytes, alt_text: str, **attributes: object) -> Html:
    """Render SVG text or PNG bytes as an <img>, which an untrusted notebook also displays."""
    subtype, content = ("svg+xml", image.encode()) if isinstance(image, str) else ("png", image)
    source = f"data:image/{subtype};base64,{b64encode(content).decode()}"
    return render_tag("img", src=source, alt=alt_text, class_="gl-picture", **attributes)


def format_percent(share: float, decimals: int = 0) -> str:
    """Format a share as a percentage, and NaN as a dash."""
    return "–" if isnan(share) else f"{share:.{decimals}%}"


def format_number(value: float, format_spec: str = ".3g") -> str:
    """Format a number with a typographic minus sign, and NaN as a dash."""
    return "–" if isnan(value) else format(value, format_spec).replace("-", "−")


def truncate_text(text: str, limit: int) -> str:
    """Reduce `text` to one printable line of at most `limit` characters."""
    line = "".join(character if character.isprintable() else " " for character in text[: limit + 1])
    return line if len(line) <= limit else line[: limit - 1] + "…"


def get_class_colour(index: int) -> str:
    """Get the palette colour of the class at `index`."""
    return CLASS_COLOURS[index % len(CLASS_COLOURS)]


@cache
def load_stylesheet() -> str:
    """Concatenate the .css files of this package."""
    paths = sorted(Path(__file__).parent.glob("*.css"))
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


@cache
def _index_style_rules() -> list[tuple[str, list[str]]]:
    """List each rule of the stylesheet, which has no nested rules, with its selector's classes."""
    rules = re.findall(r"(?s).*?\}", re.sub(r"(?s)/\*.*?\*/", "", load_stylesheet()))
    return [(rule, _CLASS_NAME.findall(rule.partition("{")[0])) for rule in rules]


def render_page(*children: object) -> Html:
    """Render markup with the style rules that it needs, for a notebook cell or a report."""
    content = Html("".join(map(escape_text, children)))
    used_names = " ".join(set(_CLASS_NAME.findall(content)))
    rules = (
        rule
        for rule, names in _index_style_rules()
        if not names or any(name in used_names for name in names)
    )
    return render_div("gl", render_tag("style", Html("".join(rules))), content)


def read_document_asset(name: str) -> str:
    """Read a stylesheet or script that only standalone documents include."""
    return (Path(__file__).parent / "documents" / name).read_text(encoding="utf-8")


def render_document(title: str, stylesheet_name: str, *children: object) -> str:
    """Render a complete HTML document, adding `documents/<stylesheet_name>.css` to the styles."""
    meta = Html('<meta charset="utf-8"><meta name="viewport" content="width=device-width">')
    style = render_tag("style", Html(read_document_asset(f"{stylesheet_name}.css")))
    head = render_tag("head", meta, render_tag("title", title), style)
    body = render_tag("body", render_page(render_tag("main", *children)))
    return f"<!doctype html>\n{render_tag('html', head, body, lang='en')}\n"


@dataclass(frozen=True, repr=False)
class Output:
    """A notebook output, with a plain-text form for a terminal."""

    html: str
    text: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return self.html
