"""The Evolution view: configure a search, watch it run, and pick from its results."""

from collections.abc import Callable
from functools import partial
from typing import Any

import traitlets as tl

from gedt_lab import storage
from gedt_lab.errors import DataError
from gedt_lab.estimators.registry import MODEL_KINDS
from gedt_lab.views.markup import Html, render_muted, render_tag, truncate_text
from gedt_lab.views.model_summary import render_front
from gedt_lab.widgets import dashboard_banners as banners
from gedt_lab.widgets import dashboard_sections as sections
from gedt_lab.widgets.arguments import convert_data, convert_model
from gedt_lab.widgets.background_analysis import BackgroundAnalysis
from gedt_lab.widgets.controls import (
    parse_number,
    render_button,
    render_exception,
    render_link,
    render_toolbar,
)
from gedt_lab.widgets.grammar_editor import is_tree_grammar
from gedt_lab.widgets.inspector import TreeInspector
from gedt_lab.widgets.panel import Download, Panel, View
from gedt_lab.widgets.picks import Pick, can_save_candidate, replace_best_candidate
from gedt_lab.widgets.result import describe_run, find_kind
from gedt_lab.widgets.search_controller import SearchController
from gedt_lab.widgets.settings_form import render_run_controls, render_settings
from gedt_lab.widgets.state import State
from gedt_lab.widgets.stepper import DerivationStepper

_OUTDATED_NOTE = render_muted("The settings, rows or grammar have changed, so Run starts afresh.")


class EvolutionDashboard(View, SearchController):
    """Evolve a model on the training rows, without blocking the notebook.

    Parameters
    ----------
    data : Dataset or path, optional
        By default, an example.
    model : estimator, analysis or path, optional
        An estimator whose settings to start from, or a fitted model or an analysis to show.
    state : State, optional
        The state to share with other views.

    Attributes
    ----------
    kind : str
        A key of `MODEL_KINDS`.
    settings : dict
        The estimator's parameters. Assign a new dict to change them.
    speed : {"slow", "medium", "fast"}
    generation : int or None
        The displayed generation; None follows the latest.
    validation : CrossValidation or None
        The result of `cross_validate`.
    comparison : ModelComparison or None
        The result of `compare_models`.
    """

    hide = tl.Set(tl.Unicode())  # may contain "settings" and "tools"
    _expanded = tl.Set(tl.Unicode())  # may contain "settings" and "code"

    def __init__(self, data: Any = None, model: Any = None, *, state: State | None = None) -> None:
        self._is_standalone, state = state is None, state or State()
        source = None if model is None else convert_model(model)
        if data is not None or (self._is_standalone and not (source and source.fitted_model)):
            state.use_data(convert_data(data))
        self.sections: dict[str, str] = {}  # the HTML of each section, by name
        self._cache: dict[str, tuple[object, str]] = {}
        self.panel = Panel(
            run=self.run,
            pause=self.pause,
            step=self.step,
            reset=self.reset,
            validate=lambda: self.cross_validate(self._build_displayed_estimator()),
            compare=self.compare_models,
            cancel=self._cancel_analysis,
            open=self.open_in,
            lineage=self.open_lineage,
            set=self._set_parameter,
            toggle=lambda name: self.set_trait("_expanded", self._expanded ^ {name}),
            split=self._set_held_out_fraction,
            generation=lambda generation: self._seek_generation(int(generation)),
            front=lambda size: self.pick(size=int(size)),
            interaction=lambda rank: self.pick_interaction(int(rank)),
            member=lambda rank: self.pick(rank=int(rank)),
            rank=lambda rank: self.pick(rank=int(parse_number(rank) or 1)),
            unseed=lambda: state.set_trait("initial_individual", None),
            fit_findings=self.fit_all_findings,
            restore=lambda index: self._restore_result(int(index)),
            apply=lambda index: self.open_model(state.earlier_results[int(index)].model),
            save_model=lambda: Download("model.json", storage.dumps(self.model)),
            save_pick=self._export_pick,
            save_folds=lambda: Download("cross-validation.json", storage.dumps(self.validation)),
        )
        super().__init__(self.panel)
        self.add_class("gl-dashboard")
        self._attach_state(state)
        self.observe(self._refresh, ["hide", "_expanded"])
        if source:
            self.open_model(source)
        self._refresh()

    def open_in(self, tab: str) -> None:
        """Open the picked individual in the "Derivation" or the "Tree" view."""
        state, result, split = self.state, self.state.result, self._model_split
        if (picked := self.picked) is None:
            return
        if picked.tree:
            state.show_pick(
                picked, split, result.description if result else describe_run(self.model, split)
            )
        if tab == "Derivation":
            state.show_individual(picked.individual)
        state.tab = tab
        view_class = DerivationStepper if tab == "Derivation" else TreeInspector
        if self._is_standalone and not any(isinstance(c, view_class) for c in self.children):
            self.children = (self.panel, view_class(state=state), *self.children[1:])

    def open_lineage(self) -> None:
        """Trace the fittest individual of the finished run in the Experiment view."""
        if (result := self.state.result) is None or result.snapshot.finished_run is None:
            raise DataError("A lineage needs a run that has finished in this view.")
        self.state.traced_run, self.state.tab = result.snapshot.finished_run, "Experiment"

    def fit_all_findings(self) -> None:
        """Fit an additive model, with a tree for each finding, on the same rows and seed."""
        if (result := self.state.result) and result.split and not result.is_opened:
            self.state.split = result.split
        self._change_kind("additive")
        self.run("fast")

    def close(self) -> None:
        if hasattr(self, "_lock"):  # the constructor may have raised
            self._discard_run()
            self._discard_analyses()
        super().close()

    def _cancel_analysis(self, name: str) -> None:
        with self._lock:
            requested = self._comparison if name == "comparison" else self._validation
            self._discard_analyses(lambda analysis: analysis.is_running and analysis is requested)
            self._refresh()

    def _export_pick(self) -> Download:
        if (picked := self.picked) is None or not can_save_candidate(self.model, picked):
            raise DataError("There is no valid candidate to save.")
        model = replace_best_candidate(self.model, picked.candidate)
        return Download("candidate.json", storage.dumps(model))

    def _restore_result(self, index: int) -> None:
        result = self.state.earlier_results[index]
        self.state.restore_result(result)
        self._adopt_settings(result.model)

    def _set_held_out_fraction(self, text: str) -> None:
        if split := self.state.split:
            self.state.use_data(split.source, float(text), split.seed)

    def _set_parameter(self, name: str, text: str) -> None:
        if name == "kind":
            self._change_kind(text)
        elif name == "speed":
            self.speed = text
        else:
            settings = self.settings | {name: text if text[:1].isalpha() else parse_number(text)}
            self.settings = {key: value for key, value in settings.items() if value is not None}

    def _seek_generation(self, generation: int) -> None:
        with self._lock:
            if self.model is not None and generation < len(self.model.history_) - 1:
                self.generation = generation
            else:
                self.pick()

    def _refresh(self, _: object = None) -> None:
        with self._lock:
            try:
                self.sections = self._render_controls() | self._render_run()
            except Exception as error:  # such as an unknown setting, assigned from Python
                self.sections |= {"summary": render_exception(error)}
            self.panel.html = sections.lay_out_sections(self.sections)

    def _render_controls(self) -> dict[str, str]:
        split, is_expanded = self.state.split, "settings" in self._expanded
        values = self.build_estimator().get_params() | {"kind": self.kind, "speed": self.speed}
        if "settings" in self.hide:
            values = {"speed": self.speed}
        flags = {
            "has_data": bool(split and split.training),
            "can_step": self._can_step,
            "is_expanded": is_expanded,
        }
        html: dict[str, str] = {}
        html["controls"] = render_run_controls(self.status, values, self._is_regression, **flags)
        if split and is_expanded and "settings" not in self.hide:
            html["form"] = render_settings(values, split.fraction, self._is_regression)
        if individual := self.state.initial_individual:
            text = truncate_text(individual.derive().text or "", 100)
            html["controls"] += render_muted(
                f"The next run starts with {text}", render_link("remove", "unseed")
            )
        if "tools" not in self.hide:
            html["tools"] = render_toolbar(*self._render_tools())
            if "code" in self._expanded:
                html["code"] = self._render_code()
        html["earlier"] = sections.render_earlier_results(self.state)
        return html

    def _render_tools(self) -> list[str]:
        can_validate, can_compare = (
            bool(self.state.training) and not (analysis and analysis.is_running)
            for analysis in (self._validation, self._comparison)
        )
        title = "Repeats the search for the model on show in 10 folds"
        return [
            render_button("Cross-validate", "validate", can_validate, title=title),
            render_button("Compare", "compare", can_compare, title="Five models, the same folds"),
            render_button("Python", "toggle=code", pressed="code" in self._expanded),
            render_button("Save model", "save_model", self.model is not None),
            render_button("Save cross-validation", "save_folds") if self.validation else "",
        ]

    def _render_code(self) -> str:
        try:
            return render_tag("pre", self.python, class_="gl-code", tabindex=0, data_reveal="code")
        except OSError as error:  # an upload could not be copied
            return render_exception(error)

    def _render_run(self) -> dict[str, str]:
        snapshot, picked, split, status = (
            self._snapshot,
            self.picked,
            self._model_split,
            self.status,
        )
        model, generation, rank = snapshot and snapshot.model, self.generation, self._picked_rank
        front = model.front_ if model else {}
        size = next((k for k in front if picked and front[k] is picked.candidate), None)
        return {
            "summary": self._render_summary() + _OUTDATED_NOTE * self._is_outdated,
            "curves": sections.render_curves(snapshot, generation),
            "population": sections.render_population(snapshot, split, generation, rank),
            "picked": self._render_pick(picked),
            "front": render_front(model, size, pickable=True) if model else "",
            "outcome": self._get_cached(
                "outcome",
                (model, split, _get_pick_key(picked), status),
                lambda: sections.render_outcome(snapshot, picked, split, status),
            ),
            "validation": self._render_analysis("Cross-validation", self._validation),
            "comparison": self._render_analysis("Comparison of models", self._comparison),
        }

    def _render_pick(self, picked: Pick | None) -> str:
        if picked is None:
            return sections.PICK_PLACEHOLDER
        result = self.state.result
        key = self._run or result, _get_pick_key(picked)
        figure = self._get_cached("picked", key, lambda: sections.render_pick(picked))
        is_alternative = picked.candidate is not None and picked.candidate is not self.model.best_
        tabs = ["Derivation", "Tree"] if picked.tree else ["Derivation"]
        buttons = [render_button(f"Open in {tab}", f"open={tab}") for tab in tabs]
        if is_alternative and can_save_candidate(self.model, picked) and "tools" not in self.hide:
            buttons.append(render_button("Save this candidate", "save_pick"))
        is_sum = find_kind(self.model) == "additive"
        can_trace = not (is_alternative or self._is_standalone or "Experiment" in self.hide)
        # A sum of trees is assembled from findings, so it is no individual of its run.
        if can_trace and result and result.snapshot.finished_run and not is_sum:
            buttons.append(render_button("Lineage", "lineage", title="Of the fittest individual"))
        scores = ""
        if result and is_alternative:
            validation = self._displayed_validation
            render = partial(sections.render_pick_scores, picked.candidate, result, validation)
            scores = Html(self._get_cached("scores", (key, validation), render))
        reveal_key = picked.title if self._picker and self._picked_rank is None else None
        return render_tag(
            "div", Html(figure), scores, render_toolbar(*buttons), data_reveal=reveal_key
        )

    @property
    def _displayed_validation(self) -> Any:
        """The cross-validation, if it is of the displayed model's settings and data."""
        analysis = self._validation
        is_match = analysis and sections.is_analysis_of(analysis, self.model, self.state.data)
        return self.validation if is_match else None

    def _render_analysis(self, name: str, analysis: BackgroundAnalysis | None) -> str:
        if analysis is None:
            return ""
        is_current = sections.is_analysis_of(analysis, self.model, self.state.data)
        key = analysis, analysis.is_running, is_current
        return self._get_cached(
            name, key, lambda: sections.render_analysis(name, analysis, is_current)
        )

    def _render_summary(self) -> str:
        run, result, estimator = self._run, self.state.result, self.build_estimator()
        if result:
            render = partial(banners.render_result_banner, result, self.state.earlier_results)
            return self._get_cached("summary", result, render)
        grammar, needs_trees = estimator.grammar, MODEL_KINDS[self.kind].uses_tree_grammar
        is_unusable = bool(needs_trees and grammar and not is_tree_grammar(grammar))
        idle_banner = banners.render_idle_banner(estimator, self.state.training, is_unusable)
        if run is None or (run.error and self._is_outdated):  # a change may remove the cause
            return idle_banner
        if run.error:
            return idle_banner * is_unusable + render_exception(run.error)
        return banners.render_progress_banner(run.snapshot, self.status)

    def _get_cached(self, name: str, key: object, render: Callable[[], str]) -> str:
        """Get an expensive section, calling `render` only if `key` has changed."""
        if name not in self._cache or self._cache[name][0] != key:
            self._cache[name] = key, render()
        return self._cache[name][1]


def _get_pick_key(picked: Pick | None) -> object:
    evidence = picked and picked.candidate and picked.candidate.evidence
    return picked and (picked.title, picked.individual.genome, evidence)
