"""The options of a tree drawing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

lazy from matplotlib.colors import is_color_like, to_hex

from gedt_lab.errors import TreeError
from gedt_lab.formatting import format_label
from gedt_lab.views.graphs import FONT
from gedt_lab.views.markup import get_class_colour

_ORIENTATIONS = (None, "vertical", "horizontal")


@dataclass(frozen=True)
class TreeStyle:
    """The appearance of a tree drawing. `Tree.to_graphviz` documents the fields."""

    colours: Mapping[Any, Any] | Sequence[Any] = ()
    font: str = FONT
    decimals: int | None = None
    orientation: str | None = None
    max_depth: int | None = None

    def __post_init__(self) -> None:
        if self.orientation not in _ORIENTATIONS:
            raise TreeError(
                f"orientation must be one of {_ORIENTATIONS}; got {self.orientation!r}."
            )
        for name in ("decimals", "max_depth"):
            value = getattr(self, name)
            if value is not None and not (hasattr(value, "__index__") and value >= 0):
                raise TreeError(f"{name} must be None or an integer of at least 0; got {value!r}.")
        # Graphviz copies the font's name into SVG unescaped.
        if not isinstance(self.font, str) or not set(self.font).isdisjoint('<>&"\\'):
            raise TreeError(f"font must be the name of a font; got {self.font!r}.")

    def resolve_colours(self, classes: Sequence[Any]) -> list[str]:
        """Return each class's colour as #rrggbb."""
        labels = list(map(format_label, classes))
        if isinstance(self.colours, Mapping):
            given = {format_label(label): colour for label, colour in self.colours.items()}
        elif not isinstance(self.colours, str) and len(self.colours) in (0, len(labels)):
            given = dict(zip(labels, self.colours, strict=False))
        else:
            raise TreeError(f"colours needs one colour for each of {labels}; got {self.colours!r}.")
        for label, colour in given.items():
            if label not in labels:
                raise TreeError(f"colours names the class {label!r}; the classes are {labels}.")
            if not is_color_like(colour):
                raise TreeError(f"colours has {colour!r}, which is not a matplotlib colour.")
        return [
            to_hex(given[label]) if label in given else get_class_colour(index)
            for index, label in enumerate(labels)
        ]
