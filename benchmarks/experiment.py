"""Kernel CPU time of a step in the Experiment view and the tree editor, without the browser.

python -m benchmarks.experiment
"""

import time
from statistics import median

import gedt_lab as gl
from gedt_lab.widgets.tree_editor import TreeEditor


def print_event_times(label, panel, events):
    """Dispatch each of `events` to `panel`, and print the median and maximum CPU time."""
    durations = []
    for event in events:
        start = time.process_time()
        panel.dispatch_event(*event)
        durations.append(1000 * (time.process_time() - start))
    print(f"{label:28} median {median(durations):5.1f} ms, maximum {max(durations):5.1f} ms")


def main():
    for problem in ("string", "curve", "classic"):
        view = gl.widgets.EvolutionExperiment(problem=problem, section="Generation", random_state=1)
        print_event_times(f"{problem}: generation step", view.panel, [("next",)] * 150)
        view.section = "Overview"
        print_event_times(f"{problem}: live redraw", view.panel, [("advance",)] * 20)
        view.section = "Lineage"
        print_event_times(f"{problem}: select ancestor", view.panel, [("ArrowLeft",)] * 20)
    state = view.state
    state.show_tree(gl.Tree.parse("V3 0 - 1 + 2 -").with_data(*state.training))
    state.select_node(1)
    print_event_times("tree edit", TreeEditor(state=state).panel, [("flip",)] * 20)


if __name__ == "__main__":
    main()
