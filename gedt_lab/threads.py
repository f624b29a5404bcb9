"""Runs kernel calls on threads. Results keep their order, so they are independent of the count."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from threading import Event

# Only the main thread receives Ctrl-C. A worker thread sets this variable to be cancellable.
cancel_event: ContextVar[Event | None] = ContextVar("cancel_event", default=None)


def check_cancelled() -> None:
    """Raise KeyboardInterrupt if this thread's `cancel_event` is set."""
    if (event := cancel_event.get()) and event.is_set():
        raise KeyboardInterrupt


def map_in_threads[T, R](function: Callable[[T], R], jobs: Iterable[T], threads: int) -> list[R]:
    def run_job(job: T) -> R:
        check_cancelled()
        return function(job)

    if threads == 1:
        return list(map(run_job, jobs))
    with ThreadPoolExecutor(
        threads, initializer=cancel_event.set, initargs=(cancel_event.get(),)
    ) as pool:
        return list(pool.map(run_job, jobs))
