"""Runs a search on a worker thread, so that the notebook stays responsive."""

import math
import threading
import time
from collections.abc import Callable
from copy import copy
from typing import Any, NamedTuple

import pandas as pd

from gedt_lab.evolution import Individual, Run
from gedt_lab.evolution.population import Population
from gedt_lab.threads import cancel_event
from gedt_lab.views.evolution import FitnessScale
from gedt_lab.widgets.data_split import DataSplit

# For each speed, the minimum seconds per generation as a function of the planned generation count.
GENERATION_SECONDS: dict[str, Callable[[int], float]] = {
    "slow": lambda generation_count: 1.0,
    "medium": lambda generation_count: min(0.4, 5 / generation_count),
    "fast": lambda generation_count: 0.0,
}
_MIN_UPDATE_SECONDS = 0.1


class Snapshot(NamedTuple):
    """A run between two generations. It is immutable, so any thread may render it."""

    model: Any  # fitted to the generations so far
    planned_generations: int
    fitness_scale: FitnessScale
    # An opened model has none of the following.
    best_individuals: tuple[Individual, ...] = ()
    population: Population | None = None
    variable_use: pd.DataFrame | None = None
    problem: Any = None
    finished_run: Run | None = None

    @classmethod
    def from_model(cls, model: Any) -> Snapshot:
        """Wrap a fitted model whose run is not available."""
        return cls(model, len(model.history_), FitnessScale.from_source(model))


class BackgroundRun:
    """Fits `estimator` to the training rows. The worker calls `on_update` with this object."""

    def __init__(
        self, estimator: Any, split: DataSplit, on_update: Callable[[BackgroundRun], object]
    ) -> None:
        self.estimator, self.split, self._on_update = estimator, split, on_update
        self._run: Run | None = None
        self.snapshot: Snapshot | None = None
        self.error: Exception | None = None
        self.speed = "medium"
        self.pending_generations: float = 0
        self._is_working = False
        self._lock, self._wake_event = threading.Lock(), threading.Event()
        self._cancel_event = threading.Event()
        self.thread = threading.Thread()  # replaced by the first request

    @property
    def has_ended(self) -> bool:
        return bool(self.error or (self.snapshot and not self.snapshot.model.interrupted_))

    def request_generations(self, count: float) -> None:
        """Request `count` more generations; `math.inf` runs to the end."""
        with self._lock:
            pending = self.pending_generations
            self.pending_generations = count + (pending if pending < math.inf else 0)
            self._wake_event.set()
            if not self._is_working:
                self._is_working = True
                self.thread = threading.Thread(target=self._run_worker, daemon=True)
                self.thread.start()

    def request_pause(self) -> None:
        """Return at once; a generation in progress is completed and kept."""
        with self._lock:
            self.pending_generations = 0
            self._wake_event.set()

    def cancel(self) -> None:
        """Return at once; a generation in progress is abandoned, so the run cannot resume."""
        self._cancel_event.set()
        self.request_pause()

    def _run_worker(self) -> None:
        while True:
            try:
                with cancel_event.set(self._cancel_event):
                    self._run_generations()
            except KeyboardInterrupt:  # raised by cancellation
                return
            except Exception as error:  # otherwise it would be lost with the thread
                self.error = error
            with self._lock:
                if self.has_ended or not self.pending_generations:
                    self.pending_generations, self._is_working = 0, False
                    break
        self._on_update(self)

    def _run_generations(self) -> None:
        run = self._run = self._run or self.estimator.start(*self.split.training or ())
        next_update_time = 0.0
        while not run.done and self._claim_generation():
            deadline = time.monotonic() + GENERATION_SECONDS[self.speed](run.generations)
            run.step()
            now = time.monotonic()
            if now >= next_update_time and self.pending_generations and not run.done:
                self._take_snapshot(run)
                self._on_update(self)
                # Rendering takes at most a third of the time.
                next_update_time = now + max(_MIN_UPDATE_SECONDS, 3 * (time.monotonic() - now))
            if self.pending_generations == math.inf and not run.done:
                self._wake_event.wait(deadline - time.monotonic())
        if run.latest:
            self._take_snapshot(run)

    def _claim_generation(self) -> bool:
        with self._lock:
            self._wake_event.clear()
            pending = self.pending_generations
            self.pending_generations = max(pending - 1, 0)
            return pending > 0

    def _take_snapshot(self, run: Run) -> None:
        assert run.latest
        model = copy(self.estimator).adopt(run)
        model.interrupted_ = not run.done
        log = tuple(run.log.best), run.latest.population, run.log.tabulate_variable_use()
        scale, finished_run = FitnessScale.from_source(run), run if run.done else None
        self.snapshot = Snapshot(model, run.generations, scale, *log, run.problem, finished_run)
