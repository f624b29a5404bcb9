"""The first use after installing: python benchmarks/first_result.py [launcher] [jupyterlab] [warm]

A user opens the workbench in Chromium as soon as JupyterLab is up, and asks each tab for a result.
`launcher` starts `gedt-lab` with an empty kernel cache, `jupyterlab` starts plain JupyterLab with
an empty one, and `warm` starts `gedt-lab` with the usual cache. While a result is pending, the user
keeps toggling a button of the data bar, and the slowest response shows whether the view froze.
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from browser import measure_latency, start_lab
from common import print_table

TIMEOUT_SECONDS = 90
OPEN_WORKBENCH = "import gedt_lab as gl\nworkbench = gl.widgets.Workbench()\nworkbench"
USE_TRAIT = "workbench.state.use_data(gl.simulate_cohort(400, 20, products=[1], quantitative=True))"


def list_steps(lab):
    """Map each step to its requests, each of which is a function and the text that it leads to."""
    output = lab.output

    def click(selector):
        return lambda: output.locator(f"{selector}:visible").first.click()

    def open_tab(name, text):
        return click(f"[data-tab={name}]"), text

    def select_model(kind):
        return lambda: output.get_by_label("Model").select_option(kind), "Run"

    return {
        "Open the workbench": [(lambda: lab.display_output(OPEN_WORKBENCH), "Forecast")],
        "Derivation": [open_tab("Derivation", "Derivation tree")],
        "Experiment": [open_tab("Experiment", "Press Run"), (click("[data-advance]"), "so far")],
        "Tree": [open_tab("Tree", "Confusion matrix")],
        "Explain": [open_tab("Explain", "What would change")],
        "Findings": [open_tab("Findings", "Its effect")],
        "Quality control": [(click("[data-page=quality]"), "Kinship")],
        "A network": [
            open_tab("Evolution", "held-out samples"),
            select_model("genn"),
            (click("[data-run]"), "This network on"),
        ],
        "A regression tree": [
            (lambda: lab.evaluate_code(USE_TRAIT), "Press Run"),
            select_model("tree"),
            open_tab("Tree", "Predicted against observed"),
        ],
    }


def measure_step(lab, requests):
    """Return the seconds until the last request's text shows, and those of the slowest response."""
    start, latencies = time.monotonic(), [0.0]
    button = lab.output.locator("[data-details]")
    for send_request, text in requests:
        send_request()
        result = lab.output.get_by_text(text).filter(visible=True)
        lab.page.wait_for_timeout(100)
        while not result.count():
            assert time.monotonic() < start + TIMEOUT_SECONDS, lab.output.inner_text()
            for _ in range(2):
                latencies.append(measure_latency(lab, button.click, ".gl-databar") / 1000)
            lab.page.wait_for_timeout(300)
    return time.monotonic() - start, max(latencies)


def measure_session(mode, directory):
    environment = {} if mode == "warm" else {"NUMBA_CACHE_DIR": str(directory / "cache")}
    program = ["jupyterlab"] if mode == "jupyterlab" else ["gedt_lab", "lab", "--folder=."]
    start = time.monotonic()
    with patch.dict(os.environ, environment), start_lab(program=program) as lab:
        rows = [("JupyterLab is up", time.monotonic() - start, time.monotonic() - start, 0)]
        for name, requests in list_steps(lab).items():
            duration, latency = measure_step(lab, requests)
            rows.append((name, time.monotonic() - start, duration, latency))
        assert not lab.page.locator(".jp-OutputArea [data-mime-type$=stderr]").count()
        assert not lab.page.locator(".jp-OutputArea [data-mime-type$=stdout]").count()
    header = [mode, "Since launch (s)", "Wait (s)", "Slowest response meanwhile (s)"]
    print_table(header, ([name, *(f"{x:.1f}" for x in times)] for name, *times in rows))


if __name__ == "__main__":
    for mode in sys.argv[1:] or ["launcher", "jupyterlab", "warm"]:
        with tempfile.TemporaryDirectory() as directory:
            measure_session(mode, Path(directory))
