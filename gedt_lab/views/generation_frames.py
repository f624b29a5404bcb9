"""One step in the making of a generation: the two populations, and the genomes involved."""

from functools import cache

from gedt_lab.errors import EvolutionError
from gedt_lab.evolution.recording import Birth, GenerationRecord, SelectionEvent
from gedt_lab.formatting import format_share
from gedt_lab.grammar import Derivation
from gedt_lab.views import markup
from gedt_lab.views.codon_strip import render_codon_strip
from gedt_lab.views.generation_steps import (
    GenerationStep,
    compute_ranks,
    format_fitness,
    list_generation_steps,
)
from gedt_lab.views.markup import Html, render_div, render_muted, render_page, render_tag

PARENT_COLOURS = markup.CLASS_COLOURS[2:4]
_OPERATOR_LABELS = {"one-point": "crossover", "subtree": "crossover", "match": "crossover"}


class GenerationFrames:
    """Renders each step of a recorded generation.

    Attributes
    ----------
    steps : list of GenerationStep
    """

    def __init__(self, record: GenerationRecord) -> None:
        if record.previous is None:
            raise EvolutionError(
                f"Generation {record.number} has no recorded parents. Use a later generation."
            )
        self.record, self.previous = record, record.previous
        self.steps, self._ranks = list_generation_steps(record), compute_ranks(record.previous)
        self._get_text = cache(lambda source, index: source.get_individual(index).text)

    def render_step(self, index: int, asking: bool = False, feedback: str = "") -> Html:
        """Render the step at `index`. With `asking`, show its question and withhold its outcome.

        A parent's row has its rank as `data-answer` while asking. Otherwise each row has
        `data-individual`: its generation and index, separated by a colon.
        """
        step = self.steps[index]
        text = render_tag("b", step.question) if asking else step.sentence
        feedback_text = render_tag("span", " ", feedback, class_="gl-quiz-feedback")
        return render_div(
            "gl-generation",
            render_div("gl-sentence-box", text, feedback_text, aria_live="polite"),
            render_div(
                "gl-populations",
                self._render_parents(step, asking),
                self._render_children(step, asking),
            ),
            render_div("gl-operands", *self._render_operands(step, asking)),
        )

    def _render_parents(self, step: GenerationStep, asking: bool) -> Html:
        birth, event = step.birth, _get_selection(step)
        parents = birth.parent_indices[: step.parent_count - asking] if birth else ()
        shares = {}
        if event and event.probabilities is not None and not asking:
            shares = dict(zip(event.candidates, event.probabilities, strict=True))
        entrants = list(event.candidates) if event and event.method == "tournament" else []
        focus, rows = [*entrants, *parents][-1:], []
        for rank, index in enumerate(self.previous.ranking.tolist(), 1):
            tags = (
                [f"{format_share(shares[index])} "]
                if index in shares
                else ["drawn "] * (index in entrants)
            )
            if step.kind != "survival":
                tags += [
                    _render_badge(role) for role, parent in enumerate(parents) if parent == index
                ]
            is_lit = index in entrants or (step.kind == "survival" and index in parents)
            target = (
                {"data_answer": rank}
                if asking
                else {"data_individual": f"{self.previous.number}:{index}"}
            )
            cells = [
                f"#{rank}",
                *self._render_cells(self.previous, index),
                render_tag("span", *tags),
            ]
            css_class = "gl-on" * is_lit + " gl-follow" * (index in focus)
            rows.append(markup.render_row(cells, class_=css_class, tabindex=0, **target))
        return _render_population(f"Generation {self.previous.number}", rows)

    def _render_children(self, step: GenerationStep, asking: bool) -> Html:
        record, is_ranked, rows = self.record, step.kind == "result", []
        count = step.birth.index if asking and step.birth else step.child_count
        for row, index in enumerate(record.ranking.tolist() if is_ranked else range(count)):
            operator = record[index].operator
            label = render_muted(_OPERATOR_LABELS.get(operator, operator), tag="span")
            cells = [f"#{row + 1}" * is_ranked, *self._render_cells(record, index), label]
            is_new = index == step.birth.index if step.birth else step.kind == operator
            css_class = "gl-on" * is_new + " gl-follow" * (row == (0 if is_ranked else count - 1))
            target = f"{record.number}:{index}"
            rows.append(
                markup.render_row(cells, class_=css_class, tabindex=0, data_individual=target)
            )
        return _render_population(f"Generation {record.number}", rows)

    def _render_cells(self, source: GenerationRecord, index: int) -> list[str]:
        text = self._get_text(source, index)
        deme = f"deme {source[index].deme + 1} · " if source.settings.demes > 1 else ""
        phenotype = render_tag(
            "td", render_muted(deme, tag="span"), render_phenotype(text), title=(text or "")[:500]
        )
        return [phenotype, format_fitness(source.fitness[index])]

    def _render_operands(self, step: GenerationStep, asking: bool) -> list[Html]:
        if (birth := step.birth) is None or step.kind == "survival":
            return []
        if (event := _get_selection(step)) and event.probabilities is not None:
            return [] if asking else [self._render_wheel(event)]
        is_crossed, lines = step.kind != "selection", []
        sources = [source for source in birth.sources if source and is_crossed]
        for role, parent in enumerate(birth.parents[: step.parent_count - asking]):
            colours = {
                position: PARENT_COLOURS[role] for source, position in sources if source == role
            }
            cut = _locate_cut(birth, role) if is_crossed else None
            strip = render_codon_strip(parent.individual.derivation, colours, cut=cut)
            lines.append(
                _render_genome_line(_render_badge(role), parent.individual.derivation, strip)
            )
        if is_crossed:
            is_mutated = step.kind != "crossover"
            genome = birth.individual.genome if is_mutated else birth.unmutated_genome
            child = birth.individual.grammar.derive(genome)
            colours = {
                position: PARENT_COLOURS[source[0]]
                for position, source in enumerate(birth.sources)
                if source
            }
            strip = render_codon_strip(
                child, colours, birth.mutated_positions if is_mutated else ()
            )
            lines.append(_render_genome_line("Child", child, strip))
        return lines

    def _render_wheel(self, event: SelectionEvent) -> Html:
        assert event.probabilities is not None
        slices = sorted(
            zip(event.candidates, event.probabilities, strict=True),
            key=lambda pair: self._ranks[pair[0]],
        )
        stops, start = [], 0.0
        for order, (index, share) in enumerate(slices):
            colour = (
                markup.ACCENT if index == event.winner else markup.MUTED + ("40", "80")[order % 2]
            )
            stops.append(f"{colour} {start:.2%} {start + share:.2%}")
            start += share
        wheel = render_div("gl-wheel", style=f"background: conic-gradient({', '.join(stops)})")
        caption = "One slice per individual, clockwise from #1, as wide as its probability."
        return render_div("gl-row", wheel, render_muted(caption))


def render_phenotype(text: str | None, limit: int = 120) -> Html:
    """Render a phenotype's text on one line; None is an incomplete mapping."""
    if text is None:
        return render_muted("no phenotype", tag="em")
    return render_tag("code", markup.truncate_text(text, limit))


def _get_selection(step: GenerationStep) -> SelectionEvent | None:
    is_selection = step.birth is not None and step.kind == "selection"
    return step.birth.selections[step.parent_count - 1] if step.birth and is_selection else None


def _locate_cut(birth: Birth, role: int) -> int | None:
    """Convert the cut in one parent to a codon position."""
    if birth.cuts is None:
        return None
    derivation, cut = birth.parents[role].individual.derivation, birth.cuts[role]
    if birth.operator == "one-point":
        return cut * (len(derivation.slots) or 1)
    return next(
        (step.position for step in derivation.steps[cut:] if step.position is not None), None
    )


def _render_badge(role: int) -> Html:
    style = f"background-color: {PARENT_COLOURS[role]}55"
    return render_tag("b", "AB"[role], class_="gl-badge", style=style)


def _render_population(title: str, rows: list[Html]) -> Html:
    heading = render_tag("h4", title, render_tag("span", "fitness", class_="gl-key"))
    return render_tag("div", heading, render_div("gl-ranking", markup.render_table([], rows)))


def _render_genome_line(label: str, derivation: Derivation, strip: Html) -> Html:
    phenotype = render_div("gl-clipped", render_phenotype(derivation.text))
    return render_div("gl-genome-line", render_tag("span", label), phenotype, strip)


def show_generation(record: GenerationRecord, step: int = -1) -> markup.Output:
    """Show one step in the making of a recorded generation.

    Parameters
    ----------
    record : GenerationRecord
        From ``run.start_recording()``, such as ``recorder[1]``.
    step : int
        An index into ``list_generation_steps(record)``; by default the last.

    Returns
    -------
    Output
        It displays itself in a notebook.
    """
    frames = GenerationFrames(record)
    if not -len(frames.steps) <= step < len(frames.steps):
        raise EvolutionError(f"step must be from 0 to {len(frames.steps) - 1}; got {step}.")
    return markup.Output(render_page(frames.render_step(step)), frames.steps[step].sentence)
