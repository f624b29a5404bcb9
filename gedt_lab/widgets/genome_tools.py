"""The stepper's tools: edit the genome, cross it with another, or change how it is read."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from gedt_lab.errors import GrammarError
from gedt_lab.grammar import Derivation, Grammar, Reading, changes, genomes
from gedt_lab.grammar.changes import CrossoverResult, GenomeChange
from gedt_lab.grammar.example import EXAMPLE_GENOME, SAMPLE_GENOMES
from gedt_lab.grammar.genomes import Genome, parse_genome
from gedt_lab.views import genome_changes
from gedt_lab.views.derivation import format_codon_name, render_example_note
from gedt_lab.views.derivation_frames import DerivationFrames
from gedt_lab.views.markup import Html, render_tag
from gedt_lab.views.tape import TapePage
from gedt_lab.widgets.controls import render_button, render_caption, render_input, render_select
from gedt_lab.widgets.inspected_tree import Individual
from gedt_lab.widgets.panel import Panel
from gedt_lab.widgets.state import State


class GenomeTool(Panel):
    """A collapsible panel that acts by setting the state's individual."""

    label: str
    purpose: str

    def __init__(self, state: State, **handlers: Callable[..., object]) -> None:
        super().__init__(None, **handlers)
        self.state, self._is_open = state, False

    def set_frames(self, frames: DerivationFrames, step_count: int, is_open: bool) -> None:
        """Follow the stepper, which shows `frames` after `step_count` steps."""
        self.grammar, self.derivation, self._is_open = frames.grammar, frames.derivation, is_open
        self._refresh()

    def dispatch_event(self, name: str, *values: object) -> None:
        super().dispatch_event(name, *values)
        self._refresh()

    def _refresh(self) -> None:
        content = self._render_content() if self._is_open else None
        self.html = render_tag("div", *content, class_="gl-drawer") if content else ""

    def _render_content(self) -> list[Html]:
        raise NotImplementedError

    def _draw_genome(self) -> Genome:
        bit_count = genomes.get_codon_bits(self.derivation.codons)
        return genomes.draw_random_genome(self.grammar, bit_count)

    def _show_genome(self, genome: Genome) -> None:
        self.state.individual = Individual(self.grammar, genome)


class EditTool(GenomeTool):
    label, purpose = "Edit", "Change a codon or paste a genome, and see the effect"

    def __init__(self, state: State) -> None:
        super().__init__(
            state,
            value=lambda text: self.set_codon(self.position, _parse_integer(text)),
            genome=lambda text: self.replace_genome(parse_genome(text)),
            random=lambda: self._reset_genome(self._draw_genome()),
            example=lambda: self._reset_genome(EXAMPLE_GENOME),
            undo=self._undo_change,
        )
        self.position = 0  # of the selected codon
        self._history: list[tuple[GenomeChange, Html]] = []  # each with its rendering
        self._step_count = 0

    @property
    def change(self) -> GenomeChange | None:
        return self._history[-1][0] if self._history else None

    def set_frames(self, frames: DerivationFrames, step_count: int, is_open: bool) -> None:
        derivation = frames.derivation
        if self.change and self.change.after.codons != derivation.codons:
            self._history.clear()  # the genome was not set by this tool
        elif self.change and self.change.after != derivation:  # the grammar has changed
            self._history = [(change, Html()) for change, _ in self._history]
        position = derivation.steps[step_count - 1].position if step_count else None
        if step_count != self._step_count and position is not None:
            self.position = position
        self._step_count = step_count
        self.position = max(0, min(self.position, len(derivation.codons) - 1))
        super().set_frames(frames, step_count, is_open)

    def set_codon(self, position: int, value: int) -> GenomeChange:
        change = changes.mutate(self.grammar, self.derivation.codons, position, value)
        self.position = position
        return self._apply_change(change)

    def replace_genome(self, genome: Genome) -> None:
        derivation = self.grammar.derive(genome)
        self._apply_change(changes.compare_derivations(self.derivation, derivation))

    def get_codon_marks(self) -> dict[int, str]:
        change = self.change if self._is_open else None
        return genome_changes.get_change_marks(change) if change else {}

    def _apply_change(self, change: GenomeChange) -> GenomeChange:
        cards = _render_cards({"Before": change.before, "After": change.after})
        self._history.append((change, Html(genome_changes.render_change_summary(change) + cards)))
        count, total = self._step_count, len(change.after.steps)
        if count:  # stay at the same step, or at the end
            self._step_count = total if count == len(change.before.steps) else min(count, total)
        individual = Individual(self.grammar, change.after.codons)
        self.state.typed_individual = individual
        self.state.show_individual(individual, self._step_count - 1 if self._step_count else None)
        return change

    def _undo_change(self) -> None:
        if self._history:
            genome = self._history.pop()[0].before.codons
            self.state.typed_individual = Individual(self.grammar, genome)
            self._show_genome(genome)

    def _reset_genome(self, genome: Genome) -> None:
        self.replace_genome(genome)
        self._history[-1] = self._history[-1][0], Html()  # undoable, but not shown as a mutation
        self.state.select_step(None)

    def _render_content(self) -> list[Html]:
        codons = self.derivation.codons
        undo = render_button("Undo", "undo", bool(self.change))
        genome_row = _render_genome_row("Genome", codons, render_button("Example", "example"), undo)
        if not codons:
            return [genome_row]
        value, name = codons[self.position], format_codon_name(self.derivation, self.position)
        bits = (
            render_button(
                value >> bit & 1, f"value={value ^ 1 << bit}", title=f"worth {1 << bit:,}"
            )
            for bit in reversed(range(genomes.get_codon_bits(codons)))
        )
        codon_row = _render_line(
            render_input("value", value, size=10, label=f"Set {name} to"),
            "or flip a bit",
            render_tag("span", *bits, class_="gl-bits"),
            render_caption("Click the tape to select another codon."),
        )
        return [codon_row, genome_row, self._history[-1][1] if self._history else Html()]


class CrossoverPlan(NamedTuple):
    """The arguments of `changes.cross`, after the grammar."""

    first: Genome = ()
    second: Genome = SAMPLE_GENOMES[2]
    cuts: tuple[int, int] = (10, 10)
    chromosome: str | None = None


class CrossTool(GenomeTool):
    label, purpose = "Cross", "Cross this genome with another"

    def __init__(self, state: State) -> None:
        super().__init__(
            state,
            genome=lambda text: self._update_plan(second=parse_genome(text)),
            random=lambda: self._update_plan(second=self._draw_genome()),
            last=lambda position: self._move_cut(0, int(position)),
            first=lambda position: self._move_cut(1, int(position)),
            chromosome=lambda name: self._update_plan(chromosome=name),
            child=lambda: self.show_child(self._plan),
            page=lambda argument: self._turn_page(*map(int, argument.split(":"))),
            parent=lambda: self._show_genome(self._plan.first),
        )
        self.crossover: CrossoverResult | None = None
        self._plan, self._cards = CrossoverPlan(), Html()
        self._page_positions: dict[int, int] = {}  # by tape: 0 and 1 are the parents, 2 the child
        self._planned_grammar: Grammar | None = None

    def show_child(self, plan: CrossoverPlan) -> CrossoverResult:
        self._show_genome((crossover := self._apply_plan(plan)).child.codons)
        return crossover

    def get_codon_marks(self) -> dict[int, str]:
        crossover = self.crossover if self._is_showing_child else None
        return genome_changes.get_child_marks(crossover) if crossover else {}

    @property
    def _is_showing_child(self) -> bool:
        return self.crossover is not None and self.crossover.child == self.derivation

    def _move_cut(self, parent: int, position: int) -> None:
        frame, (first_cut, second_cut) = position // self.grammar.tables.width, self._plan.cuts
        self._update_plan(cuts=(first_cut, frame) if parent else (frame + 1, second_cut))

    def _update_plan(self, **fields: Any) -> None:
        """Update the plan, clamped to the parents. A displayed child is replaced by the new one."""
        was_showing_child, grammar = self._is_showing_child, self.grammar
        first, second, cuts, chromosome = self._plan._replace(**fields)
        width = grammar.tables.width
        cuts = min(cuts[0], len(first) // width), min(cuts[1], max(len(second) // width - 1, 0))
        slots = self.derivation.slots if grammar.reading.genome == "mcge" else ()
        if chromosome not in slots:
            chromosome = max(slots, key=lambda s: len(grammar.rules[s].alternatives), default=None)
        crossover = self._apply_plan(CrossoverPlan(first, second, cuts, chromosome))
        if was_showing_child:
            self._show_genome(crossover.child.codons)

    def _apply_plan(self, plan: CrossoverPlan) -> CrossoverResult:
        self.crossover = crossover = changes.cross(self.grammar, *plan)
        self._plan, self._planned_grammar = plan, self.grammar
        self._page_positions.clear()
        first, second = crossover.parents
        self._cards = _render_cards(
            {"Parent A": first, "Parent B": second, "Child": crossover.child}
        )
        return crossover

    def _turn_page(self, tape: int, position: int) -> None:
        self._page_positions[tape] = position

    def _render_tapes(self) -> list[Html]:
        assert self.crossover is not None
        pages = [TapePage(self._page_positions.get(tape), f"{tape}:") for tape in range(3)]
        tapes = {
            "A": genome_changes.render_parent_tape(self.crossover, 0, "last", pages[0]),
            "B": genome_changes.render_parent_tape(self.crossover, 1, "first", pages[1]),
            "Child": genome_changes.render_child_tape(self.crossover, pages[2]),
        }
        return [_render_line(render_tag("b", name), tape) for name, tape in tapes.items()]

    def _convert_plan_layout(self, reading: Reading) -> None:
        """Convert parent B from `reading`, and cut both parents midway through the codons read."""
        grammar = self.grammar
        derivation = grammar.fill(grammar.filled, reading).derive(self._plan.second)
        second = genomes.convert_genome_layout(grammar, derivation)
        first_cut, second_cut = (
            max((step.position or 0 for step in parent.steps), default=0) // grammar.tables.width
            for parent in (self.derivation, grammar.derive(second))
        )
        # MCGE crosses one chromosome, which may be short.
        cuts = (1, 1) if grammar.reading.genome == "mcge" else (first_cut // 2, second_cut // 2)
        self._plan = self._plan._replace(second=second, cuts=cuts)

    def _render_content(self) -> list[Html]:
        planned = self._planned_grammar, self._plan.first
        if not self._is_showing_child and planned != self.state.individual:
            reading = self._planned_grammar.reading if self._planned_grammar else Reading()
            if reading.genome != self.grammar.reading.genome:
                self._convert_plan_layout(reading)
            self._update_plan(first=self.derivation.codons)
        plan, action = self._plan, render_button("Step through the child", "child")
        if self._is_showing_child:
            action = render_button("Back to parent A", "parent")
        slots = {name: f"<{name}>" for name in self.derivation.slots}
        chromosomes = render_select("chromosome", slots, plan.chromosome, label="Chromosome")
        hint = render_caption("Click the last codon taken from A, and the first taken from B.")
        return [
            _render_genome_row("Parent B", plan.second, action),
            _render_line(hint, chromosomes if plan.chromosome else ""),
            *self._render_tapes(),
            self._cards,
            render_example_note(plan.second, plan.first if self._is_showing_child else ()),
        ]


class ReadingTool(GenomeTool):
    label, purpose = "Reading", "Standard, MCGE or LEAP genome; wrapping; codon consumption"

    def __init__(self, state: State) -> None:
        super().__init__(
            state,
            kind=lambda kind: self._update_reading(genome=kind),
            wraps=lambda text: self._update_reading(wraps=_parse_integer(text)),
            consumption=lambda consumption: self._update_reading(consumption=consumption),
        )

    def _update_reading(self, **fields: Any) -> None:
        grammar = self.grammar.fill(self.grammar.filled, replace(self.grammar.reading, **fields))
        genome = self.derivation.codons
        if "genome" in fields:
            genome = genomes.convert_genome_layout(grammar, self.derivation)
        if self.state.is_showing_typed_genome:
            self.state.typed_individual = Individual(grammar, genome)
        self.state.individual, self.state.reading = Individual(grammar, genome), grammar.reading

    def _render_content(self) -> list[Html]:
        reading = self.derivation.reading
        kinds = {"standard": "standard", "mcge": "MCGE", "leap": "LEAP"}
        modes = {"lazy": "only for a choice (lazy)", "eager": "at every step (eager)"}
        line = _render_line(
            render_select("kind", kinds, reading.genome, label="Genome"),
            render_input("wraps", reading.wraps, "number", min=0, label="Wraps allowed"),
            render_select("consumption", modes, reading.consumption, label="Read a codon"),
        )
        note = "Changing the genome type keeps the sentence and moves its codons to new positions."
        return [line, render_caption(note)]


def _render_line(*children: object) -> Html:
    return render_tag("div", *children, class_="gl-line")


def _render_genome_row(label: str, genome: Genome, *buttons: Html) -> Html:
    field = render_input("genome", " ".join(map(str, genome)), spellcheck="false", label=label)
    return _render_line(field, render_button("Random", "random"), *buttons)


def _render_cards(derivations: dict[str, Derivation]) -> Html:
    cards = (genome_changes.render_genome_card(*item) for item in derivations.items())
    return render_tag("div", *cards, class_="gl-cards")


def _parse_integer(text: str) -> int:
    if not (text.strip().isdecimal() and len(text) < 20):
        raise GrammarError(f"{text[:20]!r} is not a non-negative integer")
    return int(text)
