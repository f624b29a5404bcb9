"""The derivation tree and the decision tree, drawn after any number of steps.

Both are laid out once, whole, and then revealed, so no node moves between steps.
"""

from dataclasses import dataclass
from functools import cache
from itertools import accumulate

from gedt_lab.grammar import Derivation
from gedt_lab.grammar.derivation_tree import Symbol, build_derivation_tree
from gedt_lab.views import markup
from gedt_lab.views.decision_tree_layout import DecisionTreeLayout
from gedt_lab.views.graphs import BACKGROUND, FONT, FOREGROUND
from gedt_lab.views.markup import Html, render_page, render_tag
from gedt_lab.views.svg_shapes import (
    MAX_DRAWN,
    get_box_style,
    render_box,
    render_canvas,
    render_dot,
    render_line,
    render_text,
)

_MONOSPACE_FONT = "Menlo,Consolas,'Liberation Mono',monospace"
_CHARACTER_WIDTH = 7.25  # in pixels, at font size 12
_ROW_HEIGHT, _MAX_VISIBLE_ROWS = 20, 22
_CELL_WIDTH = 820  # of a notebook cell in a window 1280 pixels wide


class DerivationTreeLayout:
    """A left-to-right layout, in which the terminals read from top to bottom."""

    def __init__(self, derivation: Derivation) -> None:
        self.steps = derivation.steps
        productions = (step.alternative.symbols for step in self.steps[:MAX_DRAWN])
        sizes = accumulate(sum(bool(str(s).strip()) for s in symbols) for symbols in productions)
        self.step_count = sum(size <= MAX_DRAWN for size in sizes)  # that are drawn
        self.symbols = [
            s for s in build_derivation_tree(derivation, self.step_count) if s.text.strip()
        ]
        self.render_node = cache(self._render_node)
        self._frame_size = len(derivation.slots) or 1
        self._children = {s: [c for c in s.children if c.text.strip()] for s in self.symbols}
        self.x: dict[Symbol, float] = {}
        self.y: dict[Symbol, float] = {}
        self._is_indented = (
            sum(not children for children in self._children.values()) > _MAX_VISIBLE_ROWS
        )
        (self._lay_out_indented if self._is_indented else self._lay_out_in_columns)()
        self.width = (
            max(self.x[symbol] + self._measure_width(symbol) for symbol in self.symbols) + 2
        )
        self.height = max(self.y.values()) + 0.6 * _ROW_HEIGHT

    def _lay_out_in_columns(self) -> None:
        depth: dict[Symbol | None, int] = {None: -1}
        columns: dict[int, float] = {}
        for symbol in self.symbols:
            depth[symbol] = level = depth[symbol.parent] + 1
            columns[level] = max(
                columns.get(level, 0), 0 if symbol.terminal else self._measure_width(symbol)
            )
        starts = list(accumulate((width + 20 for width in columns.values()), initial=2))
        self.x = {symbol: starts[depth[symbol]] for symbol in self.symbols}
        leaves = [symbol for symbol in self.symbols if not self._children[symbol]]
        self.y = {symbol: (row + 0.6) * _ROW_HEIGHT for row, symbol in enumerate(leaves)}
        for symbol in reversed(self.symbols):
            if children := self._children[symbol]:
                self.y[symbol] = (self.y[children[0]] + self.y[children[-1]]) / 2

    def _lay_out_indented(self) -> None:
        """Lay out as an indented list, which is narrow and only ever scrolls down."""
        y = 0.6 * _ROW_HEIGHT
        for symbol in self.symbols:
            if (parent := symbol.parent) is None:
                x = 2.0
            elif len(self._children[parent]) == 1:
                x = self.x[parent] + self._measure_width(parent) + 14
            else:
                x, y = self.x[parent] + 20, y + _ROW_HEIGHT
            self.x[symbol], self.y[symbol] = x, y

    def _build_edge_path(self, symbol: Symbol, parent: Symbol) -> str:
        x, y, top = self.x[symbol], self.y[symbol], self.y[parent]
        if self._is_indented and y > top:
            return f"M{x - 12:.0f} {top + 8:.0f}V{y - 6:.0f}q0 6 6 6h6"
        start = f"M{self.x[parent] + self._measure_width(parent):.0f} {top:.0f}"
        if y == top:
            return f"{start}H{x:.0f}"
        return f"{start}H{x - 20:.0f}c14 0 4 {y - top:.0f} 20 {y - top:.0f}"

    def render_svg(
        self, count: int, current: int | None = None, placeholders: bool = False
    ) -> Html:
        """Render `count` steps, highlighting step `current`; `placeholders` marks later nodes."""
        elements = []
        for symbol in self.symbols:
            if (exists := symbol.creation_step_count <= count) or placeholders:
                highlighted = current is not None and symbol.step == current
                is_new = exists and symbol.creation_step_count - 1 == current
                elements.append(
                    self.render_node(symbol, exists, symbol.is_expanded(count), highlighted, is_new)
                )
        return render_canvas(self.width, self.height, *elements)

    def _format_codon_number(self, symbol: Symbol) -> str:
        position = None if symbol.step is None else self.steps[symbol.step].position
        return "" if position is None else str(position // self._frame_size + 1)

    def _measure_width(self, symbol: Symbol) -> float:
        """Measure a symbol's label, including the number of the codon that it reads."""
        number = self._format_codon_number(symbol)
        label_width = _CHARACTER_WIDTH * len(markup.truncate_text(symbol.text.strip(), 24))
        return label_width + 8 + 6 * (len(number) + bool(number))

    def _render_node(
        self, symbol: Symbol, exists: bool, replaced: bool, highlighted: bool, is_new: bool
    ) -> Html:
        x, y, label = self.x[symbol], self.y[symbol], markup.truncate_text(symbol.text.strip(), 24)
        edge = (
            render_line(self._build_edge_path(symbol, symbol.parent), is_new, not exists)
            if symbol.parent
            else ""
        )
        width = self._measure_width(symbol)
        if not exists:
            continuation = (
                render_line(f"M{x:.0f} {y:.0f}h{width:.0f}", faded=True) if symbol.children else ""
            )
            return render_tag("g", edge, continuation, render_dot(x, y))
        style = {"text_anchor": "start", "font_family": _MONOSPACE_FONT}
        if symbol.terminal:
            colour = markup.ACCENT if is_new else FOREGROUND
            text = render_text(x + 4, y, label, fill=colour, font_weight="bold", **style)
            return render_tag("g", edge, text, data_step=symbol.creation_step_count - 1)
        number = self._format_codon_number(symbol) if replaced or highlighted else ""
        return render_tag(
            "g",
            edge,
            render_box(x + width / 2, y, width, 17, **get_box_style(highlighted, not replaced)),
            render_text(x + 4, y, label, class_="gl-follow" * highlighted, **style),
            render_text(
                x + width - 4, y, number, text_anchor="end", font_size=10, font_family=FONT
            ),
            data_step=symbol.step,
        )


@dataclass(frozen=True, repr=False)
class Drawing:
    """An SVG image that displays itself."""

    svg: str

    def _repr_svg_(self) -> str:
        return self.svg

    def _repr_html_(self) -> str:
        return render_page(markup.render_picture(self.svg, "A derivation, drawn as a tree"))

    def __repr__(self) -> str:
        return "<drawing>"


def derivation_drawing(derivation: Derivation, steps: int | None = None) -> Drawing:
    """Draw the derivation tree and, if the phenotype is a decision tree, that tree beside it.

    Parameters
    ----------
    derivation : Derivation
    steps : int, optional
        Draw only the first `steps` steps, highlighting the last.

    Returns
    -------
    Drawing
        It displays itself in a notebook; `.svg` is its source.
    """
    count, current = (len(derivation.steps), None) if steps is None else (steps, steps - 1)
    trees = {
        "Derivation tree": DerivationTreeLayout(derivation),
        "Decision tree": DecisionTreeLayout.from_derivation(
            derivation, reserve_space=steps is not None
        ),
    }
    elements, x, height = [], 8.0, 0.0
    title_style = {"text_anchor": "start", "font_weight": "bold", "font_family": FONT}
    for title, tree in trees.items():
        if tree:
            content = render_text(0, -14, title, **title_style), tree.render_svg(count, current)
            elements.append(render_tag("g", *content, transform=f"translate({x:.0f} 30)"))
            x, height = x + max(tree.width, 90) + 24, max(height, tree.height + 38)
    background = render_tag("rect", width="100%", height="100%", fill=BACKGROUND)
    scale = max(0.85, min(1, _CELL_WIDTH / x))
    return Drawing(render_canvas(x - 16, height, background, *elements, scale=scale))
