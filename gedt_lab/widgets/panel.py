"""The base widgets: an HTML panel that reports events, and the container of a view."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import anywidget
import ipywidgets as ipw
import traitlets as tl

from gedt_lab.views.markup import load_stylesheet

ASSET_DIRECTORY = Path(__file__).parent
type Handlers = Mapping[str, Callable[..., object]]


def read_asset(name: str | Path) -> str:
    """Read a script or stylesheet of this package."""
    return (ASSET_DIRECTORY / name).read_text(encoding="utf-8")


class Download(NamedTuple):
    """A file for the browser to save. An event handler returns it."""

    file_name: str
    content: str | bytes


class Panel(anywidget.AnyWidget):
    """Display `html`, and dispatch the events of elements that have a `data-<event>` attribute.

    Setting `html` patches the DOM, so scroll positions, focus and open <details> are preserved.
    An element of class `gl-follow` is scrolled into view within its scroll container. After a
    click or a key, the page scrolls to an element whose `data-reveal` value has changed, as far as
    a clicked drawing stays in view. While a slow handler runs, the panel has `aria-busy`.

    Parameters
    ----------
    keys : mapping, optional
        Handlers by key name, such as "ArrowLeft", for keys pressed anywhere in the same `View`.
    **handlers : callable
        Handlers by event name. A click inside `<g data-node="3">` calls `node("3")`, and a change
        of `<input data-set="age">` calls `set("age", value)`. An empty attribute value is not
        passed. If the handler returns a `Download`, the browser saves it. If it raises, the panel
        shows the message until the next event.
    """

    _esm = read_asset("panel.js")
    _css = "\n".join([load_stylesheet(), *map(read_asset, sorted(ASSET_DIRECTORY.glob("*.css")))])

    html = tl.Unicode().tag(sync=True)
    _event_names = tl.List(tl.Unicode()).tag(sync=True)
    _key_names = tl.List(tl.Unicode()).tag(sync=True)

    def __init__(self, keys: Handlers | None = None, **handlers: Callable[..., object]) -> None:
        super().__init__(_event_names=list(handlers), _key_names=list(keys or ()))
        self._handlers = {**handlers, **(keys or {})}
        self.on_msg(lambda _, event, buffers: self._handle_message(event))

    def dispatch_event(self, name: str, *values: object) -> Any:
        """Call a handler as the browser does, and return its result."""
        return self._handlers[name](*map(str, values))

    def _handle_message(self, event: dict[str, Any]) -> None:
        try:
            result = self.dispatch_event(event["name"], *event["values"])
        except Exception as error:  # if raised, it would reach only JupyterLab's log
            self.send(event | {"error": str(error)})
            return
        if isinstance(result, Download):
            content = result.content.encode() if isinstance(result.content, str) else result.content
            self.send(event | {"fileName": result.file_name}, [content])
        else:
            self.send(event)  # the acknowledgement ends the busy state


class View(ipw.VBox):
    """The container of a view's panels. It sets the common style and the scope of key events."""

    is_visible = tl.Bool(True)  # false while the workbench shows another tab
    children: tuple[ipw.Widget, ...]

    def __init__(self, *children: ipw.Widget) -> None:
        super().__init__(children)
        self.add_class("gl").add_class("gl-view")

    def toggle_trait(self, name: str, value: object) -> None:
        """Set the trait `name` to `value`, or to None if it already has that value."""
        self.set_trait(name, None if getattr(self, name) == value else value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"  # the default includes every panel's HTML


def create_toolbar(*children: ipw.Widget) -> ipw.HBox:
    """Create a wrapping row of widgets."""
    return ipw.HBox(children).add_class("gl-toolbar")


def set_visible(widget: ipw.Widget, visible: bool) -> None:
    if isinstance(widget, View):
        widget.is_visible = visible  # first, so that the view is up to date when it appears
    widget.layout.display = None if visible else "none"
