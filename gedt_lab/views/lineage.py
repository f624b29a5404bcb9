"""An individual's ancestry: where each of its codons and subtrees came from."""

from collections import Counter, defaultdict

import numpy as np

from gedt_lab.evolution.lineage import Lineage
from gedt_lab.evolution.recording import Birth
from gedt_lab.formatting import format_count
from gedt_lab.grammar.derivation_tree import build_derivation_tree
from gedt_lab.views import markup, svg_shapes
from gedt_lab.views.charts import compute_ticks
from gedt_lab.views.codon_strip import render_codon_strip
from gedt_lab.views.generation_frames import render_phenotype
from gedt_lab.views.generation_steps import format_fitness
from gedt_lab.views.graphs import FONT
from gedt_lab.views.markup import Html, render_div, render_muted, render_page, render_tag

_MAX_SUBTREES = 3
_WIDTH, _HEIGHT = 800, 116  # of the ancestry graph
_ORIGIN_COLOURS = markup.CLASS_COLOURS[:6]


class LineagePanels:
    """Renders the parts of a lineage. Ancestors are numbered from 1, oldest first.

    It omits the ancestors that passed down only codons which the individual never reads.

    Attributes
    ----------
    numbers : dict of Birth to int
    """

    def __init__(self, lineage: Lineage) -> None:
        self.lineage, self.derivation = lineage, lineage.birth.individual.derivation
        positions = {step.position for step in self.derivation.steps if step.position is not None}
        self._links = _select_links(lineage, positions)
        self.numbers = {birth: number for number, birth in enumerate(reversed(self._links), 1)}
        self._origins = {
            p: origin for p, origin in enumerate(lineage.codon_origins) if p in positions
        }
        top_origins = [origin for origin, _ in Counter(self._origins.values()).most_common()]
        self._colours = dict(zip(top_origins, _ORIGIN_COLOURS, strict=False))
        self._new_subtrees = self._find_new_subtrees()

    def _find_new_subtrees(self) -> dict[Birth, list[str]]:
        """For each ancestor, list the variables and then the largest subtrees that it had first."""
        steps, appearances = self.derivation.steps, self.lineage.first_appearances
        data_rules, text = self.lineage.birth.individual.grammar.data_rules, self.derivation.text
        variables, subtrees = defaultdict(list), defaultdict(list)
        for symbol in build_derivation_tree(self.derivation) if text else ():
            if symbol.step is None:
                continue
            step, ancestor = steps[symbol.step], appearances[symbol.step]
            subtree = (text or "")[symbol.start : symbol.end]
            if step.rule.name in data_rules and step.rule.name != "data-class":
                variables[ancestor].append(subtree)
            elif step.parent is None or (
                appearances[step.parent] != ancestor and len(step.rule.alternatives) > 1
            ):
                subtrees[ancestor].append(subtree)
        return {
            birth: list(dict.fromkeys(variables[birth] + sorted(subtrees[birth], key=len)[::-1]))
            for birth in self.numbers
        }

    def describe_origin(self) -> str:
        """State whether the individual was evolved, and from how many ancestors."""
        birth, ancestors = self.lineage.birth, self.numbers
        appearances = self.lineage.first_appearances
        first = appearances[0] if self.derivation.valid else birth
        sentence = {
            "guided": f"Not evolved: the guided search wrote it in generation {first.generation}.",
            "initial": "Not evolved: it was in the random first generation.",
            "seeded": "Not evolved: the search was seeded with it.",
        }.get(first.operator)
        if sentence is None:
            count = format_count(len(ancestors) - 1, "ancestor")
            sentence = f"Made by {first.label} in generation {first.generation}, from {count}."
            if guided_count := sum(ancestor.operator == "guided" for ancestor in ancestors):
                sentence += f" The guided search wrote {guided_count} of them."
        return sentence + " Older generations are no longer recorded." * self.lineage.truncated

    def render_genome(self, selected: Birth | None = None) -> Html:
        """Render the phenotype and its codons, outlining those that `selected` created."""
        individual, origins = self.lineage.birth.individual, self._origins.items()
        colours = {
            position: self._colours.get(origin, markup.MUTED) for position, origin in origins
        }
        captions = {position: f"#{self.numbers[origin]}" for position, origin in origins}
        marked = [position for position, origin in origins if origin == selected]
        fitness = render_muted(f"Fitness {format_fitness(individual.fitness)} · ", tag="span")
        return render_tag(
            "div",
            render_tag("p", render_tag("b", self.describe_origin()), class_="gl-lead"),
            render_div("gl-clipped", fitness, render_phenotype(self.derivation.text, 300)),
            render_codon_strip(self.derivation, colours, marked, captions=captions),
            render_muted("Under each codon: what it selects, and the ancestor that created it."),
        )

    def render_graph(self, selected: Birth | None = None) -> Html:
        """Render the ancestors by generation and fitness as SVG. Each has `data-ancestor`."""
        births, fitness = list(self.numbers), np.array([b.individual.fitness for b in self.numbers])
        valid = fitness[np.isfinite(fitness)] if np.isfinite(fitness).any() else np.zeros(1)
        y_ticks = compute_ticks(valid.min(), valid.max(), 3)
        x_ticks = compute_ticks(0, max(births[-1].generation, 1), 10, integer=True)
        x_pixels = np.interp(
            [birth.generation for birth in births], x_ticks[[0, -1]], (64, _WIDTH - 14)
        )
        y_pixels = np.interp(fitness, y_ticks[[0, -1]], (_HEIGHT - 24, 8))
        points = dict(
            zip(births, zip(x_pixels.round(), y_pixels.round(), strict=True), strict=True)
        )
        elements = _render_axes(x_ticks, y_ticks)
        for birth, parents in self._links.items():
            for parent in parents:
                path = "M{} {}L{} {}".format(*points[parent], *points[birth])
                line = svg_shapes.render_line(path, birth == selected)
                dashes = None if birth.cuts else "3 3"
                elements.append(
                    render_tag("g", render_tag("title", birth.label), line, stroke_dasharray=dashes)
                )
        for birth, (x, y) in sorted(points.items(), key=lambda item: item[0] in self._colours):
            number, colour = self.numbers[birth], self._colours.get(birth, markup.MUTED)
            outline = {"stroke": markup.ACCENT, "stroke_width": 3} if birth == selected else {}
            radius = 6 if birth in self._colours or birth == selected else 4
            tooltip = render_tag("title", f"#{number}: {birth.label}")
            elements.append(
                render_tag(
                    "circle",
                    tooltip,
                    cx=x,
                    cy=y,
                    r=radius,
                    fill=colour,
                    data_ancestor=number,
                    **outline,
                )
            )
        return svg_shapes.render_canvas(
            _WIDTH, _HEIGHT, render_tag("g", *elements, font_family=FONT, font_size=10)
        )

    def render_table(self, selected: Birth | None = None, show_all: bool = False) -> Html:
        """Render the key ancestors or all, newest first. Each row has `data-ancestor`."""
        rows, origins = [], {self.lineage.birth, selected, *self._origins.values()}
        for birth in self._links:
            if show_all or birth in origins or self._new_subtrees[birth]:
                css_class = "gl-on gl-follow" if birth == selected else None
                cells, number = self._render_cells(birth), self.numbers[birth]
                rows.append(
                    markup.render_row(cells, class_=css_class, tabindex=0, data_ancestor=number)
                )
        header = ["", "Gen.", "Made by", "Phenotype", "Fitness", "First appearance of"]
        omitted_count = len(self.numbers) - len(rows)
        text = f"Not listed: {format_count(omitted_count, 'ancestor')} that only passed codons on."
        note = render_muted(text * bool(omitted_count))
        return render_div("gl-ancestors", markup.render_table(header, rows), note)

    def _render_cells(self, birth: Birth) -> list[object]:
        style = f"background-color: {self._colours[birth]}55" if birth in self._colours else None
        parents = " × ".join(f"#{self.numbers[parent]}" for parent in self._links.get(birth, ()))
        text, subtrees = birth.individual.text, self._new_subtrees[birth]
        chips = [
            render_tag("code", markup.truncate_text(subtree, 16))
            for subtree in subtrees[:_MAX_SUBTREES]
        ]
        return [
            render_tag("b", f"#{self.numbers[birth]}", class_="gl-badge", style=style),
            birth.generation,
            render_tag("span", birth.label, render_muted(parents and f" of {parents}", tag="span")),
            render_tag("td", render_phenotype(text), title=(text or "")[:500]),
            format_fitness(birth.individual.fitness),
            render_tag("td", *chips, title=", ".join(subtrees)[:500]),
        ]


def _select_links(lineage: Lineage, positions: set[int]) -> dict[Birth, list[Birth]]:
    """Select the ancestors that carried the codons at `positions`, or first had a subtree."""
    selected = {lineage.birth, *lineage.first_appearances}
    for position in positions:
        birth = lineage.birth
        while birth.parents and (source := birth.sources[position]):
            birth, position = birth.parents[source[0]], source[1]
            selected.add(birth)
    return {
        birth: [parent for parent in parents if parent in selected]
        for birth, parents in lineage.links.items()
        if birth in selected
    }


def _render_axes(x_ticks: np.ndarray, y_ticks: np.ndarray) -> list[Html]:
    style = {"fill": markup.MUTED}
    elements = [svg_shapes.render_text(0, _HEIGHT - 8, "generation", text_anchor="start", **style)]
    elements.append(svg_shapes.render_text(-46, 4, "fitness", transform="rotate(-90)", **style))
    for tick, x in zip(x_ticks, np.linspace(64, _WIDTH - 14, len(x_ticks)), strict=True):
        elements.append(svg_shapes.render_text(x, _HEIGHT - 8, f"{tick:.0f}", **style))
    for tick, y in zip(y_ticks, np.linspace(_HEIGHT - 24, 8, len(y_ticks)), strict=True):
        elements.append(svg_shapes.render_line(f"M56 {y:.0f}H{_WIDTH}", faded=True))
        elements.append(
            svg_shapes.render_text(52, y, format_fitness(tick), text_anchor="end", **style)
        )
    return elements


def render_lineage(lineage: Lineage) -> Html:
    """Render a lineage for a notebook cell."""
    panels = LineagePanels(lineage)
    graph = markup.render_picture(panels.render_graph(), "The ancestors, by generation and fitness")
    return render_page(panels.render_genome(), graph, panels.render_table())
