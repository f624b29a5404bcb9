"""Keeps Numba's compilation off the thread that handles events.

Each `load_*` function runs a small example, which compiles its kernels unless they are cached.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import cache
from typing import Any

import gedt_lab as gl
lazy from gedt_lab.evolution.example_problems import StringMatch
lazy from gedt_lab.jit import is_compiling
lazy from gedt_lab.views.markup import render_div

SMALL_RUN: dict[str, Any] = {"population": 20, "generations": 4, "random_state": 0}
_POLL_SECONDS = 0.02


def load_evolution_kernels() -> None:
    """Load the kernels that evolve any grammar."""
    problem = StringMatch("text")
    run = gl.evolve(problem.grammar, problem, finish=False, record=True, **SMALL_RUN)
    run.finish(progress=False)


def load_tree_kernels() -> None:
    """Load the kernels of the classification tree's searches, and of quality control."""
    data = gl.example("cohort")
    for search in ("guided", "classic"):
        gl.GEDTClassifier(search=search, progress=False, **SMALL_RUN).fit(data.X, data.y)
    gl.check_quality(gl.simulate_cohort(100, 100, missing=0.01, random_state=0))


def load_regression_kernels() -> None:
    """Load the kernels of the regression tree's searches, and those of `load_tree_kernels`."""
    _start_loading(load_tree_kernels).result()
    data = gl.simulate_cohort(100, 10, quantitative=True, random_state=0)
    gl.GEDTRegressor(progress=False, **SMALL_RUN).fit(data.X, data.y)


def select_tree_loader(is_regression: bool) -> Callable[[], None]:
    return load_regression_kernels if is_regression else load_tree_kernels


def defer_while_compiling(
    load_kernels: Callable[[], None], show: Callable[[str], object], on_loaded: Callable[[], object]
) -> bool:
    """Return False once `load_kernels` has run; with a full cache, that takes a moment.

    If it has to compile, pass a placeholder to `show` and return True. Another thread calls
    `on_loaded` later.
    """
    future = _start_loading(load_kernels)
    while not (future.done() or is_compiling()):
        wait([future], _POLL_SECONDS)
    if future.done():
        return False
    show(render_div("gl-placeholder", "Preparing this view for its first use…"))
    future.add_done_callback(lambda _: on_loaded())
    return True


@cache
def _start_loading(load_kernels: Callable[[], None]) -> Future[None]:
    future: Future[None] = Future()

    def run_worker() -> None:
        try:
            load_kernels()
        finally:  # after an error, the view's own call raises it again and displays it
            future.set_result(None)

    threading.Thread(target=run_worker, daemon=True).start()  # an executor would delay the exit
    return future
