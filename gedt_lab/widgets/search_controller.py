"""Runs the searches and cross-validations of the Evolution view."""

import math
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import traitlets as tl
from sklearn.base import clone

from gedt_lab.datasets import Dataset
from gedt_lab.datasets.outcome import is_continuous
from gedt_lab.errors import DataError
from gedt_lab.evaluation import compare_models, cross_validate
from gedt_lab.widgets import code_generation, picks
from gedt_lab.widgets.arguments import convert_model
from gedt_lab.widgets.background_analysis import FOLD_COUNT, BackgroundAnalysis
from gedt_lab.widgets.background_run import GENERATION_SECONDS, BackgroundRun, Snapshot
from gedt_lab.widgets.data_split import DataSplit
from gedt_lab.widgets.inspected_tree import Individual
from gedt_lab.widgets.picks import Pick
from gedt_lab.widgets.result import Result, get_configuration
from gedt_lab.widgets.search_settings import SearchSettings
from gedt_lab.widgets.state import State


class SearchController(SearchSettings):
    """Holds the run in progress; a finished one is `state.result`. A view adds `_refresh`."""

    speed = tl.Enum(list(GENERATION_SECONDS), "medium")
    generation = tl.Int(None, allow_none=True)

    def _attach_state(self, state: State) -> None:
        super()._attach_state(state)
        self._run: BackgroundRun | None = None  # in progress, paused or failed
        self._validation: BackgroundAnalysis | None = None
        self._comparison: BackgroundAnalysis | None = None
        self._picker: Callable[[Snapshot], Pick] | None = None  # None picks the best
        self._picked_rank: int | None = None
        self._lock = threading.RLock()  # the workers also refresh the view
        self._adapt_to_data(was_regression=False)
        state.observe(self._handle_split_change, "split")
        state.observe(self._handle_result_change, "result")
        state.observe(self._refresh, ["grammar", "earlier_results", "initial_individual"])
        self.observe(self._handle_trait_change, ["kind", "settings", "speed", "generation"])

    def _refresh(self, _: object = None) -> None:
        raise NotImplementedError

    @property
    def status(self) -> str:
        """One of "ready", "running", "paused", "finished" and "failed"."""
        if (run := self._run) is None:
            return "finished" if self.state.result else "ready"
        if run.has_ended:
            return "failed" if run.error else "finished"
        return "running" if run.pending_generations else "paused"

    @property
    def model(self) -> Any:
        """The estimator, fitted to the generations so far; None before the first."""
        snapshot = self._snapshot
        return snapshot.model if snapshot else None

    @property
    def picked(self) -> Pick | None:
        """The displayed individual: the best, unless another was picked."""
        if (snapshot := self._snapshot) is None:
            return None
        if self.generation is not None:
            return picks.pick_generation(snapshot, self.generation)
        return (self._picker or picks.pick_best)(snapshot)

    @property
    def validation(self) -> Any:
        """The latest cross-validation of the loaded data; None if there is none."""
        analysis = self._validation
        return analysis.output if analysis and analysis.data in (None, self.state.data) else None

    @property
    def comparison(self) -> Any:
        """The result of `compare_models` on the loaded data; None if there is none."""
        analysis = self._comparison
        return analysis.output if analysis and analysis.data is self.state.data else None

    @property
    def python(self) -> str:
        """Code that reproduces the displayed model or, if there is none, the next run.

        Uploaded files are copied to the directory "uploads", so that the code outlasts the kernel.
        """
        model, result, split = self.model, self.state.result, self._model_split or self.state.split
        source = self.state.split if result and result.source else split
        parts = ["import gedt_lab as gl"]
        parts += [code_generation.generate_data_code(source.source)] if source else []
        if result and result.source:
            parts.append(code_generation.generate_open_code(result.source, bool(result.split)))
        elif split and model is not None:
            step_count = len(model.history_) if model.interrupted_ else None
            parts.append(code_generation.generate_fit_code(split, _clone_seeded(model), step_count))
        elif split:
            parts.append(code_generation.generate_fit_code(split, self.build_estimator()))
        picked = self.picked
        for size, candidate in model.front_.items() if picked else ():
            if picked and candidate is picked.candidate is not model.best_:
                parts.append(f"candidate = model.front_[{size}]")
        return "\n\n".join(parts + self._generate_analysis_code())

    def run(self, speed: str | None = None) -> None:
        """Start or resume the search at `speed`. It returns at once; `wait` blocks."""
        self._request_generations(math.inf, speed or self.speed)

    def step(self) -> None:
        """Run one more generation. A finished search has none, unless its settings changed."""
        if self._can_step:
            self._request_generations(1, self.speed)

    def pause(self) -> None:
        """Pause after the generation in progress."""
        if run := self._run:
            run.request_pause()
        self._refresh()

    def reset(self) -> None:
        """Stop and clear the run and any analysis. A finished model stays in earlier results."""
        with self._lock:
            self._discard_analyses()
            self._discard_run()
            self.state.show_result(None)
            self._refresh()

    def wait(self) -> None:
        """Block until the run stops and any cross-validation or comparison is complete."""
        with self._lock:
            tasks = self._run, self._validation, self._comparison
            threads = [task.thread for task in tasks if task and task.thread]
        for thread in threads:
            thread.join()

    def pick(self, *, size: int | None = None, rank: int | None = None) -> None:
        """Show the front's model with `size` variables, or the population's member of `rank`."""
        with self._lock:
            if rank is not None:
                if self._run:  # the next generation would replace the member
                    self._run.request_pause()
                self._set_picker(lambda snapshot: picks.pick_rank(snapshot, max(rank, 1)), rank)
            elif size is not None:
                self._set_picker(lambda snapshot: picks.pick_size(snapshot, size))
            else:
                self._set_picker(None)

    def pick_interaction(self, rank: int) -> None:
        """Show the tree for the row of `interactions_` at `rank`."""
        with self._lock:
            if (snapshot := self._snapshot) is not None:
                variables = snapshot.model.interactions_.loc[rank, "variables"]
                pick = picks.pick_variables(snapshot, self._model_split, tuple(variables))
                self._set_picker(lambda _: pick)

    def open_model(self, model: Any, require_matching_data: bool = True) -> None:
        """Take the settings of `model` and, if it is fitted or an analysis, show its results."""
        source = convert_model(model)
        fitted, state = source.fitted_model, self.state
        result = None if fitted is None else Result.from_source(source, state.split)
        if result and result.data_error and require_matching_data:
            raise result.data_error
        with self._lock:
            self.reset()
            self._adopt_settings(source.content if fitted is None else fitted)
            if result:
                if source.content is not fitted:
                    self._validation = BackgroundAnalysis(fitted, None, source.content)
                state.show_result(result)
                if not state.is_showing_typed_genome:
                    state.show_individual(Individual.from_candidate(fitted.best_))
            self._adapt_kind()

    def cross_validate(self, estimator: Any = None) -> None:
        """Run 10 folds on all samples in the background, and store them in `validation`.

        `estimator` is by default one with the current settings.
        """
        with self._lock:
            data = self._get_data()
            estimator = self.build_estimator() if estimator is None else estimator
            options = {"cv": FOLD_COUNT, "random_state": estimator.random_state}
            self._discard_analyses(lambda analysis: analysis is self._validation)
            self._validation = BackgroundAnalysis(estimator, data)
            analyse = partial(cross_validate, estimator, data.X, data.y, **options)
            self._validation.start_worker(analyse, self._refresh)
            self._refresh()

    def compare_models(self) -> None:
        """Run `gl.compare_models` on all samples in the background; see `comparison`."""
        with self._lock:
            data = self._get_data()
            self._discard_analyses(lambda analysis: analysis is self._comparison)
            self._comparison = BackgroundAnalysis(None, data)
            analyse = partial(compare_models, data.X, data.y, cv=FOLD_COUNT, random_state=0)
            self._comparison.start_worker(analyse, self._refresh)
            self._refresh()

    def _get_data(self) -> Dataset:
        if self.state.data is None:
            raise DataError("No data are loaded.")
        return self.state.data

    @property
    def _snapshot(self) -> Snapshot | None:
        holder = self._run or self.state.result
        return holder.snapshot if holder else None

    @property
    def _model_split(self) -> DataSplit | None:
        """The data and rows of the displayed model."""
        holder = self._run or self.state.result
        return holder.split if holder else None

    @property
    def _is_outdated(self) -> bool:
        """Whether the next run would differ from the displayed one in its settings or its rows."""
        run, result, split = self._run, self.state.result, self.state.split
        if not (run or (result and not result.is_opened)) or not (own := self._model_split):
            return False
        configuration = get_configuration(run.estimator if run else self.model)
        has_same_rows = split and (own.fraction, own.seed) == (split.fraction, split.seed)
        return not has_same_rows or configuration != get_configuration(self.build_estimator())

    @property
    def _can_step(self) -> bool:
        return self.status != "finished" or self._is_outdated

    def _build_displayed_estimator(self) -> Any:
        """Build an unfitted estimator with the displayed model's settings, or the current ones."""
        result = self.state.result
        if self.model is None or (result and result.is_opened):
            return self.build_estimator()
        return clone(self.model)

    def _generate_analysis_code(self) -> list[str]:
        parts, analysis, validation = [], self._validation, self.validation
        if analysis and analysis.thread and validation is not None:
            parts.append(
                code_generation.generate_validation_code(analysis.estimator, validation.seed)
            )
        return parts + [code_generation.COMPARISON_CODE] * (self.comparison is not None)

    def _set_picker(
        self, picker: Callable[[Snapshot], Pick] | None, rank: int | None = None
    ) -> None:
        self._picker, self._picked_rank, self.generation = picker, rank, None
        self._refresh()

    def _discard_run(self) -> None:
        if self._run:
            self._run.cancel()
        self._run = self._picker = self._picked_rank = self.generation = None

    def _discard_analyses(self, predicate: Callable[[Any], object] = bool) -> None:
        """Cancel and remove the analyses that satisfy `predicate`; by default, all."""
        for name in ("_validation", "_comparison"):
            if (analysis := getattr(self, name)) and predicate(analysis):
                analysis.cancel()
                setattr(self, name, None)

    def _request_generations(self, count: float, speed: str) -> None:
        with self._lock:
            if (split := self.state.split) is None or split.training is None:
                return
            if (run := self._run) is None or run.has_ended or self._is_outdated:
                estimator = self.build_estimator()
                self._discard_run()
                run = self._run = BackgroundRun(estimator, split, self._handle_update)
            run.speed = speed
            run.request_generations(count)
            self.state.show_result(None)
            self._set_picker(None)

    def _handle_update(self, run: BackgroundRun) -> None:
        with self._lock:
            if run is self._run and run.split.data is self.state.data:
                if run.snapshot and run.has_ended and not run.error:
                    self.state.show_result(Result(run.snapshot, run.split))
                self._refresh()

    def _handle_trait_change(self, change: Any) -> None:
        if change.name == "speed" and self._run:
            self._run.speed = self.speed
        if change.name == "generation" and change.new is not None:
            self._picker = self._picked_rank = None
        if change.name in ("kind", "settings"):
            self._discard_analyses(lambda analysis: analysis.error)
        self._refresh()

    def _handle_result_change(self, change: Any) -> None:
        with self._lock:
            if change.new is not None:
                self._discard_run()
            self._refresh()

    def _handle_split_change(self, change: Any) -> None:
        with self._lock:
            if (old_data := change.old and change.old.data) is not self.state.data:
                self._discard_run()
                self._discard_analyses(lambda analysis: analysis.output is None)
                has_outcome = old_data and old_data.y is not None
                self._adapt_to_data(is_continuous(old_data.y) if has_outcome else False)
            self._refresh()


def _clone_seeded(model: Any) -> Any:
    return clone(model).set_params(random_state=model.seed_)
