"""The decision tree that a derivation produces, laid out once and revealed step by step."""

import contextlib
from collections.abc import Iterator
from functools import cache
from itertools import zip_longest

from gedt_lab.errors import TreeError
from gedt_lab.grammar import Derivation
from gedt_lab.grammar.derivation_tree import Symbol, build_derivation_tree
from gedt_lab.trees import Tree
from gedt_lab.trees.nodes import Split
from gedt_lab.trees.sentence import ParsedSentence
from gedt_lab.trees.tokenizer import THEN, TOKEN_PATTERN, unquote_name
from gedt_lab.views.graphs import BACKGROUND, FONT
from gedt_lab.views.markup import MUTED, Html, get_class_colour, render_tag, truncate_text
from gedt_lab.views.svg_shapes import (
    MAX_DRAWN,
    get_box_style,
    render_box,
    render_canvas,
    render_dot,
    render_line,
    render_text,
)


class DecisionTreeLayout:
    """Each node is labelled with its part of the string so far: `<tree>`, `<v>`, then `V1`."""

    def __init__(
        self, derivation: Derivation, sentence: ParsedSentence, reserve_space: bool = True
    ) -> None:
        self.tree = tree = Tree(sentence.build_root(sentence.group_steps_by_node(derivation)))
        self.render_node = cache(self._render_node)
        root, spans = build_derivation_tree(derivation)[0], list(_iter_label_spans(sentence, tree))
        self.labels = [_compute_labels(root, *span) for span in spans]  # keyed by step count
        self.first_steps = [0] * len(spans)
        for child, (parent, _) in tree.parents.items():
            self.first_steps[child] = _find_separating_step(root, spans[parent][0], spans[child][0])
        for child in range(1, len(spans)):
            self.first_steps[child] = max(
                self.first_steps[child], self.first_steps[tree.parents[child][0]]
            )
        widths = [
            max(
                map(
                    _measure_label,
                    self._get_labels_from(node, self.first_steps[node] if reserve_space else 10**9),
                )
            )
            for node in range(len(spans))
        ]
        for children in tree.children:
            for child in children if len(children) == 2 else ():
                widths[child] = max(widths[child], 42)  # fits "yes" and "no"
        self.x = _compute_x_positions(tree, widths)
        self.y = [
            16 + (66 if reserve_space else 50) * (len(tree.path(index)) - 1)
            for index in range(len(spans))
        ]
        self.width = max(x + width / 2 for x, width in zip(self.x, widths, strict=True)) + 3
        self.height = max(self.y) + 16

    @classmethod
    def from_derivation(
        cls, derivation: Derivation, reserve_space: bool = True
    ) -> DecisionTreeLayout | None:
        """Lay out the phenotype, or return None if it is not a tree.

        `reserve_space` makes the nodes wide enough for their intermediate labels.
        """
        if derivation.text is None or len(derivation.steps) > MAX_DRAWN:
            return None
        with contextlib.suppress(TreeError):
            sentence = ParsedSentence(derivation.text)
            # Any single token parses as a leaf, including the x of an arithmetic grammar.
            has_class_rule = any(step.rule.name == "data-class" for step in derivation.steps)
            if (
                sentence.node_count > 1
                or has_class_rule
                or sentence.build_root().label in ("+", "-")
            ):
                return cls(derivation, sentence, reserve_space)
        return None

    def render_svg(
        self, count: int, current: int | None = None, placeholders: bool = False
    ) -> Html:
        """Render `count` steps, highlighting the node that step `current` contributes to."""
        elements = []
        for index, node in enumerate(self.tree.nodes):
            label = (
                self._get_labels_from(index, count)[0] if self.first_steps[index] <= count else None
            )
            if label or placeholders:
                elements.append(self.render_node(index, label, current in node.steps))
        return render_canvas(self.width, self.height, *elements)

    def _get_labels_from(self, node: int, count: int) -> list[tuple[str, bool]]:
        """Get the node's labels from `count` steps onward, as (text, is_final) pairs."""
        labels = self.labels[node]
        first_step = max(first for first in labels if first <= count)
        return [
            (text, first == max(labels)) for first, text in labels.items() if first >= first_step
        ]

    def _render_node(self, index: int, label: tuple[str, bool] | None, highlighted: bool) -> Html:
        node, x, y = self.tree.nodes[index], self.x[index], self.y[index]
        edge: list[Html] = []
        if index:
            parent, branch = self.tree.parents[index]
            left, top = self.x[parent], self.y[parent] + 11
            edge = [render_line(f"M{left:.0f} {top}L{x:.0f} {y - 11}", faded=not label)]
        if not label:
            continuation = render_line(f"M{x:.0f} {y - 11}v22", faded=True) if node.children else ""
            return render_tag("g", *edge, continuation, render_dot(x, y - 11))
        if index:
            is_genotype_split = isinstance(self.tree.nodes[parent].test, Split)
            answer = str(branch) if is_genotype_split else ("yes", "no")[branch]
            middle = 0.4 * left + 0.6 * x, 0.4 * top + 0.6 * (y - 11)
            edge.append(render_box(*middle, 6 * len(answer) + 5, 13, fill=BACKGROUND))
            edge.append(render_text(*middle, answer, font_size=11))
        text, is_final = label
        is_leaf = is_final and not node.children
        colour = get_class_colour(int(self.tree.node_classes[index])) if is_leaf else MUTED
        font = {"font_weight": "bold", "font_size": 13} if is_final else {"font_size": 10}
        style = get_box_style(highlighted, not is_final, colour) | {"rx": 11 if is_leaf else 4}
        shape = render_box(x, y, _measure_label(label) - 4, 22, **style)
        caption = render_text(
            x, y, "−" if text == "-" else text, class_="gl-follow" * highlighted, **font
        )
        last_step = max(self.labels[index]) - 1
        return render_tag("g", *edge, shape, caption, font_family=FONT, data_step=last_step)


def _measure_label(label: tuple[str, bool]) -> float:
    text, is_final = label
    return max(26, 8 * len(text) + 14 if is_final else 5.4 * len(text) + 9)


def _iter_label_spans(sentence: ParsedSentence, tree: Tree) -> Iterator[tuple[int, int]]:
    """Yield the character range of each node's class, SNP or condition."""
    tokens = list(TOKEN_PATTERN.finditer(sentence.text))
    for node, index in zip(tree.nodes, sentence.flat_tree.token_position.tolist(), strict=False):
        if len(node.children) == 2:
            yield tokens[index + 1].start(), tokens[sentence.tokens.index(THEN, index) - 1].end()
        else:
            yield tokens[index].span()


def _compute_labels(root: Symbol, start: int, end: int) -> dict[int, str]:
    """Compute the text that derives sentence[start:end], after each step that changes it."""

    def get_visible_text(symbol: Symbol) -> str:
        visible_range = slice(max(start - symbol.start, 0), end - symbol.start)
        return symbol.text[visible_range] if symbol.terminal else symbol.text

    form, labels = [root], {0: truncate_text(root.text, 28)}
    while symbol := next((symbol for symbol in form if not symbol.terminal), None):
        index = form.index(symbol)
        form[index : index + 1] = [
            child for child in symbol.children if child.start < end and child.end > start
        ]
        text = "".join(map(get_visible_text, form))
        text = TOKEN_PATTERN.sub(lambda token: unquote_name(token[0]), text)
        labels[(symbol.step or 0) + 1] = truncate_text(text, 28)
    return labels


def _find_separating_step(symbol: Symbol, first_offset: int, second_offset: int) -> int:
    """Count the steps until no single non-terminal covers both character offsets."""
    while covering := [
        child
        for child in symbol.children
        if child.children and child.start <= first_offset and second_offset < child.end
    ]:
        symbol = covering[0]
    return (symbol.step or 0) + 1


def _compute_x_positions(tree: Tree, widths: list[float]) -> list[float]:
    """Pack subtrees until their contours touch, and centre each parent above its children."""
    offsets = [0.0] * len(widths)  # from the parent
    contours: dict[int, list[tuple[float, float]]] = {}  # left and right edges at each level
    for node in reversed(range(len(widths))):
        packed: list[tuple[float, float]] = []
        for child in tree.children[node]:
            contour = contours.pop(child)
            overlaps = (old[1] - new[0] for old, new in zip(packed, contour, strict=False))
            offsets[child] = shift = max(overlaps, default=0)
            moved = [(left + shift, right + shift) for left, right in contour]
            packed = [((old or new)[0], (new or old)[1]) for old, new in zip_longest(packed, moved)]
        centre = offsets[tree.children[node][-1]] / 2 if packed else 0
        for child in tree.children[node]:
            offsets[child] -= centre
        node_extent = -widths[node] / 2, widths[node] / 2
        contours[node] = [node_extent, *((left - centre, right - centre) for left, right in packed)]
    positions = [3 - min(left for left, _ in contours[0])]
    for node in range(1, len(widths)):
        positions.append(positions[tree.parents[node][0]] + offsets[node])
    return positions
