"""The Experiment view's Lineage section: one individual's ancestors."""

from collections.abc import Callable
from typing import Any

from gedt_lab.evolution import Run
from gedt_lab.evolution.recording import Birth
from gedt_lab.trees.problem import TreeProblem
from gedt_lab.views.lineage import LineagePanels
from gedt_lab.views.markup import Html, render_div
from gedt_lab.widgets.controls import (
    parse_number,
    render_button,
    render_caption,
    render_input,
    render_toolbar,
)
from gedt_lab.widgets.inspected_tree import Individual
from gedt_lab.widgets.state import State


class LineageSection:
    """Traces an individual, by default the best of `get_run()`, and opens its ancestors."""

    def __init__(self, get_run: Callable[[], Run], state: State, is_linked: bool) -> None:
        self._get_run, self._state, self._is_linked = get_run, state, is_linked
        self._shows_all = False
        self.reset()
        self.handlers = {
            "all": lambda: setattr(self, "_shows_all", not self._shows_all),
            "ancestor": lambda number: self.select_ancestor(int(number)),
            "rank": self._handle_rank,
            "trace": lambda: self.trace_individual(self._run, self.selected),
            "best": self.reset,
            "open": self.open_ancestor,
        }

    def reset(self) -> None:
        """Return to the best individual of the Overview section's run."""
        self._panels: LineagePanels | None = None
        self._rank: int | None = None

    @property
    def panels(self) -> LineagePanels:
        if self._panels is None:
            run = self._get_run()
            return self.trace_individual(run, run.best)
        return self._panels

    def trace_individual(self, run: Run, individual: Any) -> LineagePanels:
        """Show the lineage of `individual`, which is anything that `run.trace_lineage` takes."""
        self._run, self._rank = run, None
        self._panels = LineagePanels(run.trace_lineage(individual))
        self.selected: Birth = self._panels.lineage.birth
        return self._panels

    def select_ancestor(self, number: int) -> None:
        """Select the ancestor with `number`, clamped to those that exist."""
        births = list(self.panels.numbers)
        self.selected = births[max(1, min(number, len(births))) - 1]

    def step_back(self) -> None:
        """Select the next older ancestor."""
        self.select_ancestor(self.panels.numbers[self.selected] - 1)

    def step_forward(self) -> None:
        """Select the next newer ancestor."""
        self.select_ancestor(self.panels.numbers[self.selected] + 1)

    def open_ancestor(self, tab: str) -> None:
        """Open the selected ancestor in the tab "Derivation" or "Tree"."""
        evolved, problem = self.selected.individual, self._run.problem
        individual = Individual(evolved.grammar, tuple(evolved.genome.tolist()))
        self._state.show_individual(individual)
        if tab == "Tree" and isinstance(problem, TreeProblem):
            candidate = problem.build_candidate(evolved.genome)
            title = f"Ancestor #{self.panels.numbers[self.selected]} in the Experiment tab"
            self._state.show_tree(candidate.phenotype, individual, title)
        self._state.tab = tab

    def _handle_rank(self, text: str) -> None:
        assert self._run.latest is not None
        ranking = self._run.latest.population.ranking
        rank = max(1, min(int(parse_number(text) or 1), len(ranking)))
        self.trace_individual(self._run, int(ranking[rank - 1]))
        self._rank = rank

    def render_html(self) -> Html:
        panels = self.panels
        selected, problem = self.selected, self._run.problem
        is_tree = isinstance(problem, TreeProblem) and selected.individual.fitness > -float("inf")
        tabs = ["Derivation", *["Tree"] * is_tree] if self._is_linked else []
        rank_label = f"or rank in gen. {len(self._run.log) - 1}"
        toolbar = render_toolbar(
            render_button("Best", "best", title="Trace the best of the run"),
            render_input("rank", self._rank or "", "number", min=1, label=rank_label),
            render_button("List all", "all", pressed=self._shows_all),
            render_div("gl-spacer"),
            render_caption(f"Ancestor #{panels.numbers[selected]}:"),
            render_button(
                "Trace", "trace", selected != panels.lineage.birth, title="Show its lineage"
            ),
            *(render_button(f"Open in {tab}", f"open={tab}") for tab in tabs),
        )
        marked = None if selected == panels.lineage.birth else selected
        parts = (
            panels.render_genome(marked),
            panels.render_graph(selected),
            panels.render_table(selected, self._shows_all),
        )
        return Html(toolbar + render_div("gl-lineage", *parts))
