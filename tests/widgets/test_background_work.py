"""Work on other threads: its cancellation, and the views that wait for the compiler."""

import re
import threading

import pytest
from widget_helpers import get_text

import gedt_lab as gl
from gedt_lab.evolution import Run
from gedt_lab.jit import inline
from gedt_lab.widgets import EvolutionDashboard, experiment_setup, findings

TIMEOUT_SECONDS = 60
STOP_ACTIONS = {
    "reset": lambda dashboard: dashboard.panel.dispatch_event("reset"),
    "cancel": lambda dashboard: dashboard.panel.dispatch_event(
        "cancel", re.search('data-cancel="(.*?)"', dashboard.panel.html)[1]
    ),
    "close": lambda dashboard: dashboard.close(),
    "new data": lambda dashboard: dashboard.state.use_data(gl.example("noise")),
}


@pytest.mark.parametrize("stop", STOP_ACTIONS)
@pytest.mark.parametrize("event_name", ["validate", "compare"])
def test_discarded_analysis_starts_no_further_fit(monkeypatch, event_name, stop):
    entered, released, runs, step = threading.Event(), threading.Event(), {}, Run.step

    def block_step(run):
        runs[run] = threading.current_thread()
        entered.set()
        assert released.wait(TIMEOUT_SECONDS)
        return step(run)

    monkeypatch.setattr(Run, "step", block_step)
    dashboard = EvolutionDashboard()
    dashboard.panel.dispatch_event(event_name)
    assert entered.wait(TIMEOUT_SECONDS)
    STOP_ACTIONS[stop](dashboard)
    released.set()
    next(iter(runs.values())).join(TIMEOUT_SECONDS)
    assert len(runs) == 1
    assert dashboard.validation is dashboard.comparison is None


class BlockedCompiler:
    """A kernel loader that stays inside Numba's compiler until `released` is set."""

    def __init__(self):
        self.released = threading.Event()

    def __call__(self):
        function = inline(lambda: 0)
        compile_function = function._compiler.compile

        def compile_when_released(*arguments):
            assert self.released.wait(TIMEOUT_SECONDS)
            return compile_function(*arguments)

        function._compiler.compile = compile_when_released
        function.compile(())


@pytest.mark.parametrize(
    ("tab", "expected_text"), [("Experiment", "Press Run"), ("Findings", "Its effect")]
)
def test_view_shows_a_placeholder_while_kernels_compile(monkeypatch, tab, expected_text):
    workbench, compiler, updated = gl.widgets.Workbench(), BlockedCompiler(), threading.Event()
    workbench["Evolution"].run("fast")
    workbench["Evolution"].wait()
    monkeypatch.setattr(experiment_setup, "load_evolution_kernels", compiler)
    monkeypatch.setattr(findings, "select_tree_loader", lambda _: compiler)
    try:
        workbench.tab = tab
        panel = workbench[tab].panel
        assert "Preparing this view" in get_text(panel)
        panel.observe(lambda change: expected_text in change.new and updated.set(), "html")
    finally:
        compiler.released.set()
    assert updated.wait(TIMEOUT_SECONDS)
    assert "Preparing this view" not in get_text(panel)
