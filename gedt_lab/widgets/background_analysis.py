"""Runs a cross-validation or a similar analysis on a worker thread."""

import threading
from collections.abc import Callable
from typing import Any

from gedt_lab.datasets import Dataset
from gedt_lab.threads import cancel_event

FOLD_COUNT = 10


class BackgroundAnalysis:
    """An analysis on all samples of `data`, with its `output` or its `error`.

    `estimator` is None for a comparison of the default models.
    """

    def __init__(self, estimator: Any, data: Dataset | None, output: Any = None) -> None:
        self.estimator, self.data, self.output = estimator, data, output
        self.error: Exception | None = None
        self.thread: threading.Thread | None = None  # None for one that was opened from a file
        self._cancel_event = threading.Event()

    @property
    def is_running(self) -> bool:
        return self.output is None and self.error is None

    def cancel(self) -> None:
        """Return at once; the worker stops at its next check, and does not call `on_end`."""
        self._cancel_event.set()

    def start_worker(self, analyse: Callable[[], Any], on_end: Callable[[], object]) -> None:
        """Call `analyse` on a new thread, store its output, and call `on_end`."""

        def run_worker() -> None:
            try:
                with cancel_event.set(self._cancel_event):
                    self.output = analyse()
            except KeyboardInterrupt:  # raised by cancellation
                return
            except Exception as error:  # otherwise it would be lost with the thread
                self.error = error
            on_end()

        self.thread = threading.Thread(target=run_worker, daemon=True)
        self.thread.start()
