"""The Experiment view: evolve any grammar, and take the run apart."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import traitlets as tl

from gedt_lab.errors import EvolutionError
from gedt_lab.evolution import Run
from gedt_lab.evolution.settings import CROSSOVERS
from gedt_lab.grammar import Grammar
from gedt_lab.views.markup import Html, render_div
from gedt_lab.widgets import controls
from gedt_lab.widgets.arguments import convert_data
from gedt_lab.widgets.controls import render_button, render_input, render_select
from gedt_lab.widgets.experiment_comparison import ComparisonSection
from gedt_lab.widgets.experiment_generation import GenerationSection
from gedt_lab.widgets.experiment_lineage import LineageSection
from gedt_lab.widgets.experiment_run import RunSection
from gedt_lab.widgets.experiment_setup import (
    DEFAULT_SETTINGS,
    DEFAULT_TARGETS,
    PROBLEMS,
    TARGET_PROBLEMS,
    TREE_PROBLEMS,
    ExperimentSetup,
)
from gedt_lab.widgets.kernel_loading import defer_while_compiling
from gedt_lab.widgets.panel import Panel, View
from gedt_lab.widgets.state import State

SECTIONS = ("Overview", "Generation", "Lineage", "Comparison")
_PLAYABLE_SECTIONS = SECTIONS[:2]
_SETTING_CHOICES = {
    "selection": ("tournament", "roulette", "lexicase"),
    "crossover": CROSSOVERS,
    "genome": ("standard", "mcge", "leap"),
}
_KEY_METHODS = {"ArrowLeft": "step_back", "ArrowRight": "step_forward", "End": "seek_last_step"}


class EvolutionExperiment(View):
    """Evolve any grammar; step through a generation, trace a lineage, and compare settings.

    Parameters
    ----------
    grammar : Grammar, str or path, optional
        By default, the problem's own.
    fitness : callable, optional
        Scores a phenotype's text; higher is better, and None is invalid.
    problem : {"string", "curve", "classic", "guided", "function"}, optional
        By default "function" with `fitness`, "classic" with `data`, and otherwise "string".
    target : str, optional
        The string to match, or the expression in x to fit.
    data : Dataset or path, optional
        For the tree problems "classic" and "guided". By default, an example.
    section : {"Overview", "Generation", "Lineage", "Comparison"}
    state : State, optional
        The state to share with other views.
    **settings
        Settings of the search, such as `population` or `mutation_rate`.

    Attributes
    ----------
    problem, section, fitness
        As above. Setting `fitness` selects the problem "function".
    run : Run or None
        The run in the Overview section.
    """

    section = tl.Enum(SECTIONS, "Overview")
    problem = tl.Enum(list(PROBLEMS), "string")
    fitness: Any = tl.Callable(None, allow_none=True)
    hide = tl.Set(tl.Unicode())

    def __init__(
        self,
        grammar: Any = None,
        fitness: Callable[[str], float | None] | None = None,
        *,
        problem: str = "",
        target: str | None = None,
        data: Any = None,
        section: str = "Overview",
        state: State | None = None,
        **settings: Any,
    ) -> None:
        self.state = state or State()
        if state is None or data is not None:
            self.state.use_data(convert_data(data))
        if grammar is not None:
            self.state.grammar = Grammar.of(grammar)
        self._settings, self._targets = DEFAULT_SETTINGS | settings, dict(DEFAULT_TARGETS)
        self._uses_edited_grammar, self._shows_settings = grammar is not None, False
        self._is_deferred = False  # true while kernels compile
        self._lock = threading.RLock()  # the comparison's worker also refreshes
        self.sections: dict[str, Any] = {
            "Overview": RunSection(lambda: self.setup),
            "Generation": GenerationSection(lambda: self.setup),
            "Lineage": LineageSection(self._get_started_run, self.state, state is not None),
            "Comparison": ComparisonSection(lambda: self.setup, self._list_grammars, self._refresh),
        }
        self.panel = self._create_panel()
        super().__init__(self.panel)
        self.add_class("gl-experiment")
        self.fitness, self.section = fitness, section
        self.problem = problem or (
            "function" if fitness else "string" if data is None else "classic"
        )
        if target is not None:
            self._targets[self.problem] = target
        self.setup = self._build_setup()
        if settings:
            self.setup.start_run()  # validates them
        self.observe(self._handle_problem_change, ["problem", "fitness"])
        self.observe(self._refresh, ["section", "hide", "is_visible"])
        self.observe(self._handle_section_change, "section")
        self.state.observe(self._handle_state_change, ["grammar", "split"])
        self.state.observe(self._handle_traced_run_change, "traced_run")
        self._handle_traced_run_change()

    @property
    def run(self) -> Run | None:
        return self.sections["Overview"].run

    def set_setting(self, name: str, value: Any) -> None:
        """Change one setting of the search, and discard the runs that are not pinned."""
        settings = self._settings | {name: value}
        replace(self.setup, settings=settings).start_run()  # validates them
        self._settings = settings
        self._reset_sections(keep_pins=True)

    def set_target(self, target: str) -> None:
        """Change the string to match, or the expression to fit."""
        if self.problem not in TARGET_PROBLEMS:
            raise EvolutionError(f"The problem {self.problem!r} has no target.")
        TARGET_PROBLEMS[self.problem](target)  # validates it
        self._targets[self.problem] = target
        self._reset_sections()

    def close(self) -> None:
        if hasattr(self, "sections"):
            self.sections["Comparison"].reset()
        super().close()

    def _create_panel(self) -> Panel:
        handlers: dict[str, Callable[..., object]] = {
            "section": partial(self.set_trait, "section"),
            "problem": partial(self.set_trait, "problem"),
            "target": self.set_target,
            "settings": lambda: setattr(self, "_shows_settings", not self._shows_settings),
            "set": self._handle_setting,
            "individual": self._trace_stepped_individual,
        }
        for section in self.sections.values():
            handlers |= section.handlers
        keys = {key: partial(self._handle_key, name) for key, name in _KEY_METHODS.items()}
        return Panel(self._batch_refreshes(keys), **self._batch_refreshes(handlers))

    def _batch_refreshes(self, handlers: Mapping[str, Callable[..., object]]) -> dict[str, Any]:
        """Wrap each handler so that the view refreshes once, after it."""
        self._is_handling_event = False

        def handle_event(handler: Callable[..., object], *values: str) -> None:
            with self._lock:
                self._is_handling_event = True
                try:
                    handler(*values)
                except Exception:  # pause, because the next tick would clear the message
                    for name in _PLAYABLE_SECTIONS:
                        self.sections[name].is_playing = False
                    raise
                finally:
                    self._is_handling_event = False
                    self._refresh()

        return {name: partial(handle_event, handler) for name, handler in handlers.items()}

    def _handle_key(self, method_name: str) -> None:
        method = getattr(self.sections[self.section], method_name, None)
        if method and not self._is_deferred:
            method()

    def _handle_setting(self, name: str, text: str) -> None:
        if name == "grammar":
            self._uses_edited_grammar = text == "edited"
            self._reset_sections(keep_pins=True)
        else:
            self.set_setting(
                name, text if name in _SETTING_CHOICES else controls.parse_number(text)
            )

    def _handle_problem_change(self, change: Any) -> None:
        if change.name == "fitness" and self.problem != "function":
            self.problem = "function"
        else:
            self._reset_sections()

    def _handle_state_change(self, change: Any) -> None:
        uses_grammar = self._uses_edited_grammar or self.problem == "function"
        if uses_grammar or (change.name == "split" and self.problem in TREE_PROBLEMS):
            self._reset_sections(keep_pins=change.name == "grammar")

    def _handle_section_change(self, change: Any) -> None:
        if change.old == "Lineage":
            self.state.traced_run = None

    def _handle_traced_run_change(self, _: object = None) -> None:
        self.sections["Lineage"].reset()
        if self.state.traced_run:
            self.section = "Lineage"
        self._refresh()

    def _trace_stepped_individual(self, location: str) -> None:
        generation, index = map(int, location.split(":"))
        stepper = self.sections["Generation"]
        self.section = "Lineage"
        self.sections["Lineage"].trace_individual(stepper.run, stepper.records[generation][index])

    def _get_started_run(self) -> Run:
        return self.state.traced_run or self.run or self.sections["Overview"].finish_run()

    def _build_setup(self) -> ExperimentSetup:
        problem, state = self.problem, self.state
        fitness = self.fitness if problem == "function" else None
        if problem in TARGET_PROBLEMS:
            fitness = TARGET_PROBLEMS[problem](self._targets[problem])
        is_edited = self._uses_edited_grammar or problem == "function"
        grammar = state.effective_grammar if is_edited else None
        return ExperimentSetup(problem, self._settings, fitness, grammar, state.split)

    def _list_grammars(self) -> dict[str, Any]:
        """List the grammars that a comparison can vary over, by name."""
        edited = {"edited": self.state.grammar} if self.state.grammar else {}
        if self.problem in TREE_PROBLEMS:
            return {name: name for name in ("thesis", "dominant-recessive")} | edited
        own = getattr(self.setup.fitness, "grammar", None)
        return ({"built-in": own} if own else {}) | edited

    def _reset_sections(self, keep_pins: bool = False) -> None:
        self.setup = self._build_setup()
        for section in self.sections.values():
            section.reset()
        if not keep_pins:
            self.sections["Overview"].pins.clear()
        self._refresh()

    def _refresh(self, _: object = None) -> None:
        with self._lock:
            if self._is_handling_event:
                return
            for name in _PLAYABLE_SECTIONS:
                self.sections[name].is_playing &= self.is_visible and self.section == name
            if self.section == "Overview":  # the run may advance, which outdates its lineage
                self.sections["Lineage"].reset()
            if not self.is_visible:
                return
            self._is_deferred = defer_while_compiling(
                self.setup.kernel_loader, self._show_body, self._refresh
            )
            if self._is_deferred:
                return
            try:
                self._show_body(self.sections[self.section].render_html())
            except Exception as error:  # such as an error in the user's fitness function
                self._show_body(controls.render_exception(error))

    def _show_body(self, body: str) -> None:
        self.panel.html = self._render_header() + render_div("gl-experiment-body", body)

    def _render_header(self) -> Html:
        target = self._targets.get(self.problem) if self.problem in TARGET_PROBLEMS else None
        has_settings = "settings" not in self.hide
        switch = controls.render_switch("section", {name: name for name in SECTIONS}, self.section)
        if self.state.traced_run:
            caption = controls.render_caption("This is the run of the Evolution tab.")
            return controls.render_toolbar(switch, caption)
        toolbar = controls.render_toolbar(
            switch,
            render_select("problem", PROBLEMS, self.problem, aria_label="Problem"),
            "" if target is None else render_input("target", target, label="Target", size=13),
            render_div("gl-spacer"),
            render_button("Settings", "settings", pressed=self._shows_settings)
            if has_settings
            else "",
        )
        fields = self._render_settings() if self._shows_settings and has_settings else []
        return Html(toolbar + render_div("gl-controls gl-experiment-settings", *fields))

    def _render_settings(self) -> list[Html]:
        fields = []
        for name in DEFAULT_SETTINGS:
            value, label = self._settings[name], "seed" if name == "random_state" else name
            if name in _SETTING_CHOICES:
                fields.append(
                    render_select(f"set={name}", _SETTING_CHOICES[name], value, label=label)
                )
            else:
                fields.append(render_input(f"set={name}", value, "number", min=0, label=label))
        if self.problem != "function":
            choices = {"built-in": "built-in", "edited": "from the Grammar tab"}
            selected = "edited" if self._uses_edited_grammar else "built-in"
            fields.append(render_select("set=grammar", choices, selected, label="grammar"))
        return fields
