"""The Derivation view: the mapping of one genome, a step at a time."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import traitlets as tl

from gedt_lab.errors import GrammarError, TreeError
from gedt_lab.grammar import Derivation, Grammar, Reading
from gedt_lab.grammar.changes import CrossoverResult, GenomeChange
from gedt_lab.grammar.example import EXAMPLE_GENOME
from gedt_lab.grammar.genomes import Genome, draw_random_genome, parse_genome
from gedt_lab.protocols import FittedModel
from gedt_lab.trees import Tree
from gedt_lab.trees.regression_tree import RegressionTree
from gedt_lab.trees.tree_grammar import check_nodes
from gedt_lab.views.biology import render_biology_table
from gedt_lab.views.derivation_frames import DerivationFrames
from gedt_lab.views.markup import Html, render_tag
from gedt_lab.widgets.controls import render_button, render_input, render_link, render_toolbar
from gedt_lab.widgets.genome_tools import CrossoverPlan, CrossTool, EditTool, ReadingTool
from gedt_lab.widgets.inspected_tree import Individual
from gedt_lab.widgets.panel import Download, Panel, View
from gedt_lab.widgets.quiz import Quiz
from gedt_lab.widgets.state import State

PLAY_INTERVAL_MS = 900
type GenomeLike = Sequence[int] | str


class DerivationStepper(View):
    """Step through the mapping of a genome, with the derivation tree and the decision tree.

    Parameters
    ----------
    grammar : Grammar, str, path or fitted model, optional
        A Grammar, BNF text, a bundled name or a path; or a fitted model, to show its genome.
    genome : sequence of int or str, optional
    state : State, optional
        The state to share with other views.

    Attributes
    ----------
    step : int
        The number of steps taken.
    genome : tuple of int
    quiz : bool
        Whether each production is hidden until the student selects it.
    tool : {"Edit", "Cross", "Reading", None}
        The open tool.
    """

    quiz = tl.Bool(False)
    shows_biology = tl.Bool(False)
    playing = tl.Bool(False)
    tool = tl.Enum(["Edit", "Cross", "Reading"], None, allow_none=True)

    def __init__(
        self, grammar: Any = None, genome: GenomeLike | None = None, *, state: State | None = None
    ) -> None:
        self.state = state = state or State()
        self._displayed: Individual | None = None
        self._quiz: Quiz | None = None
        self._page_position: int | None = None  # a codon on the tape's page; None follows the step
        self._move_count = 0  # it changes whenever the page should scroll to the current step
        self._open_genome(grammar, genome)
        if genome is not None:
            state.typed_individual = state.individual
        self._edit_tool, self._cross_tool = EditTool(state), CrossTool(state)
        tools = self._edit_tool, self._cross_tool, ReadingTool(state)
        self.tools = {tool.label: tool for tool in tools}
        self.header = Panel(
            keys={
                "ArrowLeft": self.step_back,
                "ArrowRight": self.step_forward,
                "Home": lambda: setattr(self, "step", 0),
                "End": lambda: setattr(self, "step", len(self.derivation.steps)),
            },
            back=self.step_back,
            next=self.step_forward,
            seek=lambda step_count: setattr(self, "step", int(step_count)),
            play=self._toggle_playing,
            quiz=lambda: self.set_trait("quiz", not self.quiz),
            tool=lambda name: self.toggle_trait("tool", name),
            restore=lambda: state.set_trait("individual", state.typed_individual),
            page=self._turn_page,
            codon=lambda position: self.select_codon(int(position)),
        )
        self.body = Panel(
            step=lambda index: setattr(self, "step", int(index) + 1),
            biology=lambda: self.set_trait("shows_biology", not self.shows_biology),
            save_page=lambda: Download("derivation.html", self.derivation.to_html()),
            inspect=self.open_tree,
            answer=lambda index: self.submit_answer(int(index)),
            typed=lambda _, choice: self.submit_answer(choice),
        )
        super().__init__(self.header, *tools, self.body)
        state.observe(self._apply_state_grammar, ["grammar", "split"])
        state.observe(self._refresh, ["individual", "step"])
        self.observe(self._restart_quiz, "quiz")
        self.observe(self._refresh, ["tool", "playing", "shows_biology"])
        self._refresh()

    @property
    def derivation(self) -> Derivation:
        return self._frames.derivation

    @property
    def grammar(self) -> Grammar:
        return self._frames.grammar

    @property
    def genome(self) -> Genome:
        return self.derivation.codons

    @genome.setter
    def genome(self, genome: GenomeLike) -> None:
        self._edit_tool.replace_genome(_convert_genome(self.grammar, genome))

    @property
    def step(self) -> int:
        index = self.state.step
        return 0 if index is None else min(index + 1, self._last_step)

    @step.setter
    def step(self, step_count: int) -> None:
        self._move_count += 1
        self._select_step_count(step_count)

    @property
    def score(self) -> tuple[int, int]:
        """The quiz questions answered correctly at the first attempt, and those attempted."""
        return self._quiz.score if self._quiz else (0, 0)

    @property
    def change(self) -> GenomeChange | None:
        """The effect of the last edit, if it produced the displayed genome."""
        return self._edit_tool.change

    def step_forward(self) -> None:
        """Take the next step, unless a quiz question is open."""
        self.step += 1

    def step_back(self) -> None:
        """Undo the last step."""
        self.step -= 1

    def select_codon(self, position: int) -> None:
        """Select the codon at `position` for editing, and seek the next step that reads it."""
        steps = enumerate(self.derivation.steps, 1)
        if counts := [count for count, step in steps if step.position == position]:
            self._select_step_count(next((n for n in counts if n > self.step), counts[0]))
        self._edit_tool.position = self._page_position = position
        self._refresh()

    def cross_genome(
        self, other: GenomeLike, cuts: tuple[int, int], chromosome: str | None = None
    ) -> CrossoverResult:
        """Cross the genome with `other`, as `grammar.changes.cross` does, and show the child."""
        plan = CrossoverPlan(self.genome, _convert_genome(self.grammar, other), cuts, chromosome)
        return self._cross_tool.show_child(plan)

    def submit_answer(self, choice: int | str) -> bool:
        """Answer the quiz question with an alternative's index or text; return if it is right."""
        is_correct = self._quiz is not None and self._is_asking and self._quiz.submit_answer(choice)
        self._refresh()
        return is_correct

    def open_tree(self) -> None:
        """Open the decision tree in the Tree view, with counts from the training rows."""
        state = self.state
        if error := self._find_tree_error():
            raise error
        assert state.training is not None
        terms = [term.individual for term in state.inspected.terms] if state.inspected else []
        if state.individual in terms:
            state.select_term(terms.index(state.individual))
        elif state.focus is None or state.focus.individual != state.individual:
            tree: Any = Tree.from_derivation(self.derivation)
            is_regression = state.terminals and state.terminals.classes is None
            fit = RegressionTree.from_data if is_regression else Tree.with_data
            tree = fit(tree, *state.training)
            state.show_tree(
                tree, state.individual, "The tree of the genome in the Derivation view."
            )
        state.tab = "Tree"

    def _find_tree_error(self) -> TreeError | None:
        """Find the error that prevents opening the genome in the Tree view, if there is one."""
        terminals, drawing = self.state.terminals, self._frames.decision_tree
        if terminals is None:
            return TreeError("No data with an outcome are loaded.")
        if drawing is None or not self.derivation.valid:
            return TreeError("This genome does not map to a decision tree.")
        try:
            check_nodes(drawing.tree.root, terminals.columns, terminals.classes)
        except TreeError as error:
            return error
        return None

    def _open_genome(self, grammar: Any, genome: GenomeLike | None) -> None:
        if isinstance(grammar, FittedModel):
            grammar, genome = grammar.grammar_, grammar.genome_ if genome is None else genome
        elif hasattr(grammar, "get_params"):
            raise GrammarError("this model has no genome yet. Call its fit first.")
        elif grammar is not None or self.state.individual is None:
            grammar = self._fill_grammar(Grammar.of(grammar or self.state.effective_grammar))
        elif genome is None:
            return
        else:
            grammar = self.state.individual.grammar
        if genome is None:
            is_valid = grammar.derive(EXAMPLE_GENOME).valid
            genome = EXAMPLE_GENOME if is_valid else draw_random_genome(grammar, random_state=0)
        self.state.show_individual(Individual(grammar, _convert_genome(grammar, genome)))

    def _fill_grammar(self, grammar: Grammar) -> Grammar:
        if self.state.reading and grammar.reading == Reading():
            grammar = grammar.fill(grammar.filled, self.state.reading)
        with suppress(GrammarError):  # the editor reports what the data lack
            return self.state.terminals.fill(grammar) if self.state.terminals else grammar
        return grammar

    def _apply_state_grammar(self, change: Any) -> None:
        """Keep the genome under an edited grammar and, if the user entered it, for new data."""
        state = self.state
        if change.name == "split" and (change.old and change.old.data) is state.data:
            return
        grammar = self._fill_grammar(state.effective_grammar)
        is_unrelated = not grammar.rules.keys() & self.grammar.rules.keys()
        if (is_unrelated and not grammar.derive(self.genome).valid) or (
            change.name == "split" and not state.is_showing_typed_genome
        ):
            self._open_genome(grammar, None)
        else:
            state.individual = Individual(grammar, self.genome)

    def _select_step_count(self, step_count: int) -> None:
        step_count = min(step_count, self._last_step)
        self.state.select_step(step_count - 1 if step_count > 0 else None)

    def _turn_page(self, position: str) -> None:
        self._page_position = int(position)
        self._refresh()

    def _restart_quiz(self, _: object = None) -> None:
        self._quiz = Quiz(self.derivation) if self.quiz else None
        if self._quiz:
            self.tool, self.step = None, self._quiz.open_question or 0
        self._refresh()

    def _toggle_playing(self) -> None:
        self.step %= len(self.derivation.steps) or 1  # from the end, restart
        self.playing = not self.playing

    @property
    def _is_asking(self) -> bool:
        return self._quiz is not None and self._quiz.open_question == self.step

    @property
    def _last_step(self) -> int:
        """The greatest step count that may be shown."""
        return (self._quiz and self._quiz.open_question) or len(self.derivation.steps)

    def _refresh(self, change: Any = None) -> None:
        if (individual := self.state.individual) is None:
            self._open_genome(None, None)  # which triggers a refresh
            return
        if self._displayed is not individual:
            self._displayed = individual
            self._frames = DerivationFrames(individual.grammar, individual.derive())
            self._quiz = Quiz(self.derivation) if self.quiz else None
            if self.tool == "Cross" and not self.is_visible:  # it would displace a link's target
                self.tool = None
        if change and change.name in ("individual", "step"):
            self._page_position = None
        frames, count, is_asking = self._frames, self.step, self._is_asking
        self.playing &= not self.quiz and count < len(self.derivation.steps)
        for name, tool in self.tools.items():
            tool.set_frames(frames, count, name == self.tool and not self.quiz)
        marks = self._cross_tool.get_codon_marks() or self._edit_tool.get_codon_marks()
        position = self._edit_tool.position if self.tool == "Edit" else None
        tape = frames.render_genome(
            count, marks, None if self.quiz else position, self._page_position
        )
        self.header.html = self._render_controls() + tape
        link = (
            "" if self.quiz or self._find_tree_error() else render_button("Open in Tree", "inspect")
        )
        feedback = self._quiz.get_feedback(count) if self._quiz else ""
        explanation = frames.render_explanation(count, is_asking, feedback)
        trees = frames.render_trees(count, is_asking, not self.quiz, link)
        current_step = render_tag("div", explanation, trees, data_reveal=self._move_count)
        self.body.html = current_step + ("" if self.quiz else self._render_footer())

    def _render_footer(self) -> str:
        toolbar = render_toolbar(
            render_button("Biology", "biology", pressed=self.shows_biology),
            render_button("Save page", "save_page", title="A page that steps without Python"),
        )
        if not self.shows_biology:
            return toolbar
        table = render_biology_table(self.derivation, self.step)
        return toolbar + render_tag("div", table, data_reveal="biology")

    def _render_controls(self) -> Html:
        count, total = self.step, len(self.derivation.steps)
        # A disabled button would lose the focus, and with it the arrow keys.
        forward = "gl-primary" + " gl-idle" * (count == total or self._is_asking)
        progress = f"Step {count:,}" + f" of {total:,}" * (not self.quiz)
        timer = {"data_seek": count + 1, "data_delay_ms": PLAY_INTERVAL_MS}
        tools = [
            render_button(name, f"tool={name}", pressed=name == self.tool, title=tool.purpose)
            for name, tool in self.tools.items()
        ]
        can_restore = self.state.typed_individual and not self.state.is_showing_typed_genome
        return render_toolbar(
            render_button("‹ Back", "back", class_="gl-idle" * (not count), title="Left arrow key"),
            render_button("Next ›", "next", class_=forward, title="Right arrow key"),
            render_button("Pause" if self.playing else "Play", "play", not self.quiz),
            render_input("seek", count, "range", max=total, aria_label="Step"),
            render_tag("span", progress, class_="gl-count"),
            render_button("Quiz", "quiz", pressed=self.quiz, title="Select each production"),
            *([render_tag("b", self._quiz.describe_score())] if self._quiz else tools),
            render_link("back to your genome", "restore") if can_restore else "",
            render_tag("span", hidden="", **timer) if self.playing else "",
        )


def _convert_genome(grammar: Grammar, genome: GenomeLike) -> Genome:
    return parse_genome(genome) if isinstance(genome, str) else grammar.derive(genome).codons
