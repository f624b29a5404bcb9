"""How long each action takes in the workbench: python benchmarks/widgets.py [--browser] [SIZE ...]

The table is of the kernel's CPU time, from the event to the new HTML. With --browser, each time is
the wall time from the click in Chromium, through the kernel, to the frame after the last redraw.
A SIZE is such as 2000x10000, for samples by SNPs.
"""

import sys
from functools import partial
from statistics import median

from common import measure_cpu_time
from size_table import print_size_table
lazy from browser import measure_latency, start_lab

DEFAULT_SIZES = ["400x50", "2000x10000", "20000x100"]
SETUP = """
import gedt_lab as gl
data = gl.simulate("xor-2", {0} // 2, {0} // 2, {1}, missing=0.01, random_state=0)
workbench = gl.widgets.Workbench(data, tab="Evolution")
workbench["Evolution"].run("fast")
workbench["Evolution"].wait()
"""
# For each tab: a name, the event, and its values in turn. No value's result is cached.
ACTIONS = {
    "Grammar": [],
    "Derivation": [("a step", "next", [""] * 7)],
    "Experiment": [
        ("a generation", "advance", [""] * 7),
        ("open Lineage", "section", ["Lineage"]),
        ("open Generation", "section", ["Generation"]),
        ("an operator", "next", [""] * 7),
    ],
    "Findings": [
        ("select a finding", "interaction", [2, 3, 4]),
        ("the Manhattan plot", "page", ["manhattan"]),
        ("the QQ plot", "page", ["qq"]),
        ("ancestry", "page", ["ancestry"]),
        ("quality control", "page", ["quality"]),
    ],
    "Tree": [
        ("select a leaf", "node", [2, 3, 4] * 2),
        ("select a confusion cell", "cell", ["0,1", "1,1"] * 2),
        ("training or held-out", "rows", ["Training", "Held-out"] * 2),
    ],
    "Explain": [("the next sample", "step", [1] * 7)],
    "Evolution": [
        ("the slider", "generation", [0, 1, 2] * 2),
        ("pick from the front", "front", [1, 2] * 3),
        ("pick a member", "member", [1, 9, 25]),
    ],
}


def measure_actions(measure_event):
    """Time every action. `measure_event(tab, event, value)` returns milliseconds."""
    times = {}
    for tab, actions in ACTIONS.items():
        for name, event, values in [("open the tab", "tab", [tab]), *actions]:
            times[f"{tab}: {name}"] = median(measure_event(tab, event, value) for value in values)
    return times


def measure_kernel_times(size):
    exec(SETUP.format(*size.split("x")), names := {})
    workbench = names["workbench"]

    def measure_event(tab, event, value):
        panels = [workbench.tab_bar] if event == "tab" else workbench[tab].children
        send_event = partial(panels[0].dispatch_event, event, *[value] * (value != ""))
        return 1000 * measure_cpu_time(send_event)[0]

    return measure_actions(measure_event)


def measure_browser_times(lab, size):
    output = lab.display_output(SETUP.format(*size.split("x")) + "workbench")

    def measure_event(tab, event, value):
        if event == "generation":
            act = partial(output.locator("[data-generation]").fill, str(value))
        else:
            act = output.locator(f"[data-{event}='{value}']:visible").first.click
        return measure_latency(lab, act, quiet_ms=500 if event == "tab" else 100)

    output.get_by_text("held-out samples").first.wait_for()
    times = measure_actions(measure_event)
    lab.evaluate_code("workbench.close()")
    return times


def print_times(title, measure_times, sizes):
    measure_times("200x50")  # imports the libraries and loads the kernels
    print_size_table(title, measure_times, sizes, ".0f")


if __name__ == "__main__":
    sizes = [argument for argument in sys.argv[1:] if argument != "--browser"] or DEFAULT_SIZES
    if "--browser" in sys.argv:
        with start_lab() as lab:
            print_times("Click to frame, ms", partial(measure_browser_times, lab), sizes)
    else:
        print_times("Kernel CPU, ms", measure_kernel_times, sizes)
