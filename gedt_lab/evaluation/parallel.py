"""Runs fits through joblib: on threads, unless `joblib.parallel_config` names a backend."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from joblib import Parallel, cpu_count, delayed
from joblib.parallel import get_active_backend

from gedt_lab.parameter_checks import resolve_thread_count
from gedt_lab.progress import create_progress_bar
from gedt_lab.threads import cancel_event, check_cancelled

_DEFAULT_THREAD_COUNT = 4
# Smaller fits mostly hold the GIL; larger data is too expensive to copy for each thread.
_THREADED_VALUE_COUNTS = range(100_000, 300_000_000)


def draw_seeds(seed: int | Sequence[int], count: int) -> list[int]:
    """Draw each job's seed in advance, so that results do not depend on the scheduling."""
    return np.random.default_rng(seed).integers(2**31, size=count).tolist()


def choose_job_count(n_jobs: int | None, value_count: int) -> int | None:
    """Choose a default for data of `value_count` values, unless `n_jobs` or joblib sets one."""
    if n_jobs is None and value_count in _THREADED_VALUE_COUNTS and get_active_backend()[1] is None:
        return min(_DEFAULT_THREAD_COUNT, cpu_count())
    return n_jobs


def run_parallel_jobs[Result](
    function: Callable[..., Result],
    jobs: Sequence[tuple],
    unit: str,
    n_jobs: Any,
    progress: bool,
    finished: dict[int, Result] | None = None,
) -> list[Result]:
    """Return `function(*job)` for each job, in order.

    On an error or Ctrl-C, the running threads stop before it is raised, and `finished` holds the
    result of every job that completed, by index.
    """
    resolve_thread_count(n_jobs)  # validates it
    # The data is bound inside the batch. Dask would scatter an argument to one worker, and lose
    # it if that worker died.
    batch = _Batch(function, {} if finished is None else finished)
    parallel = Parallel(n_jobs, prefer="threads", return_as="generator")
    with create_progress_bar(len(jobs), unit, progress) as bar, _record_interrupts() as interrupts:
        try:
            outcomes = parallel(delayed(batch.run_job)(*item) for item in enumerate(jobs))
            for index, (result, error) in enumerate(outcomes):
                if error or interrupts:
                    outcomes.throw(error or KeyboardInterrupt())  # joblib drops the pending jobs
                batch.finished[index] = result
                bar.update()
                check_cancelled()  # jobs in other processes do not see the caller's event
        finally:
            batch.cancel_and_wait()
    return [batch.finished[index] for index in range(len(jobs))]


class _ChildEvent(threading.Event):
    """An event that also counts as set if the creating thread's `cancel_event` is."""

    def __init__(self) -> None:
        super().__init__()
        self._parent = cancel_event.get()

    def is_set(self) -> bool:
        return super().is_set() or bool(self._parent and self._parent.is_set())


class _Batch:
    """The state that the jobs in one process share. Another process gets a new copy."""

    def __init__(self, function: Callable[..., Any], finished: dict[int, Any]) -> None:
        self.function, self.finished = function, finished
        self._cancelled, self._condition = _ChildEvent(), threading.Condition()
        self._running_threads: set[int] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Batch, (self.function, {})

    def run_job(self, index: int, job: tuple) -> tuple[Any, BaseException | None]:
        """Return an error as a value, so that every backend raises what a serial run would."""
        with self._condition:
            self._running_threads.add(threading.get_ident())
        try:
            with cancel_event.set(self._cancelled):
                check_cancelled()
                result = self.finished[index] = self.function(*job)
            return result, None
        except (Exception, KeyboardInterrupt) as error:
            return None, error
        finally:
            with self._condition:
                self._running_threads.discard(threading.get_ident())
                self._condition.notify_all()

    def cancel_and_wait(self) -> None:
        """Stop each evolved estimator's fit at its next step, and wait for any other to end."""
        self._cancelled.set()
        with self._condition:
            self._condition.wait_for(lambda: self._running_threads <= {threading.get_ident()})


@contextmanager
def _record_interrupts() -> Iterator[list[int]]:
    """Record each SIGINT, since a grid search or an MLP may catch the `KeyboardInterrupt`."""
    interrupts: list[int] = []
    previous_handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(previous_handler):
        yield interrupts
        return

    def handle_signal(number: int, frame: Any) -> None:
        interrupts.append(number)
        previous_handler(number, frame)

    signal.signal(signal.SIGINT, handle_signal)
    try:
        yield interrupts
    finally:
        signal.signal(signal.SIGINT, previous_handler)
