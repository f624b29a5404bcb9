"""HTML form controls for a `Panel`.

`event` is the name of the handler, optionally followed by its first argument: "run", "set=wraps".
A field that is given `label=` is wrapped in a <label>.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gedt_lab.views.markup import Html, render_tag

MAX_OPTION_COUNT = 200


def render_control(tag_name: str, event: str, *children: object, **attributes: Any) -> Html:
    """Render an element that reports `event`."""
    (name, _, argument), label = event.partition("="), attributes.pop("label", None)
    control = render_tag(tag_name, *children, **{f"data_{name}": argument}, **attributes)
    return render_tag("label", render_caption(label), control) if label else control


def render_button(
    label: object, event: str, enabled: bool = True, pressed: bool | None = None, **attributes: Any
) -> Html:
    """Render a button; `pressed` makes it a toggle button."""
    attributes["aria_pressed"] = None if pressed is None else str(pressed).lower()
    return render_control("button", event, label, disabled=None if enabled else "", **attributes)


def render_link(label: str, event: str, **attributes: Any) -> Html:
    return render_control("a", event, label, tabindex=0, class_="gl-link", **attributes)


def render_switch(event: str, labels: Mapping[Any, str], selected: Any) -> Html:
    """Render a group of toggle buttons, each of which reports its key in `labels`."""
    buttons = (render_button(v, f"{event}={k}", pressed=k == selected) for k, v in labels.items())
    return render_tag("span", *buttons, class_="gl-switch")


def render_select(
    event: str, options: Mapping[Any, str] | Iterable[str], selected: Any, **attributes: Any
) -> Html:
    """Render a drop-down list of values, or of a mapping from values to labels."""
    labels = dict(options) if isinstance(options, Mapping) else {value: value for value in options}
    labels.setdefault(selected, str(selected))
    items = (
        render_tag("option", label, value=value, selected="" if value == selected else None)
        for value, label in labels.items()
    )
    return render_control("select", event, *items, **attributes)


def render_name_picker(event: str, names: Sequence[Any], selected: Any, **attributes: Any) -> Html:
    """Render a text field that accepts any name, and suggests the first of `names`."""
    options = list(map(str, names[:MAX_OPTION_COUNT]))
    list_id = f"gl-names-{hash(tuple(options))}"
    datalist = render_tag("datalist", *(render_tag("option", value=o) for o in options), id=list_id)
    field = render_input(event, selected, list=list_id, size=12, **attributes)
    return Html(field + datalist)


def render_input(event: str, value: Any, type: str = "text", **attributes: Any) -> Html:
    step = "any" if type == "number" else None
    return render_control("input", event, type=type, value=value, step=step, **attributes)


def render_toolbar(*controls: object) -> Html:
    return render_tag("div", *controls, class_="gl-controls")


def render_caption(*children: object) -> Html:
    return render_tag("span", *children, class_="gl-muted")


def render_exception(error: Exception) -> Html:
    """Render an error message, prefixed by the exception type unless it is this package's."""
    prefix = "" if type(error).__module__ == "gedt_lab.errors" else f"{type(error).__name__}: "
    return render_tag("p", f"{prefix}{error}", class_="gl-note", role="alert")


def parse_number(text: str) -> int | float | None:
    """Parse the value of a number field; None if it is empty."""
    if not text or text.isdecimal():
        return int(text) if text else None  # exact for a seed of any length
    return int(value) if (value := float(text)).is_integer() else value
