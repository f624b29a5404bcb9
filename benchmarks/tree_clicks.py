"""How long a click takes in the inspector and the explainer, from the event to the new HTML."""

import time
from statistics import median

from common import print_table

import gedt_lab as gl

SIZES = [(400, 20), (2_000, 10_000), (20_000, 100)]
CLICKS = {
    "a leaf": ("inspector", "node", [2, 3, 4]),
    "a confusion cell": ("inspector", "cell", ["0,1", "1,1"]),
    "training or held-out": ("inspector", "rows", ["Training", "Held-out"]),
    "as evolved or simplified": ("inspector", "simplified", [True, False]),
    "the next sample": ("explainer", "step", [1]),
    "a what-if genotype": ("explainer", "genotype", ["0=0", "0=1", "0=2"]),
}


def build_full_tree(names: list[str], sign: int = 0) -> str:
    if not names:
        return "+-"[sign % 2]
    return names[0] + "".join(f" {g} {build_full_tree(names[1:], sign + g)}" for g in range(3))


def measure_clicks(samples: int, snps: int, levels: int) -> list[float]:
    """Both views share one state, so a click redraws each that it concerns."""
    data = gl.simulate("xor-1", samples // 2, samples // 2, snps, missing=0.01, random_state=0)
    state = gl.widgets.State()
    state.use_data(data)
    names = list(dict.fromkeys([*data.causal, *data.X.columns]))[:levels]
    tree = gl.Tree.parse(build_full_tree(names)).with_data(*state.training)
    views = {
        "inspector": gl.widgets.TreeInspector(state=state),
        "explainer": gl.widgets.SampleExplainer(state=state),
    }

    def time_action(action, *values) -> float:
        start = time.process_time()
        action(*values)
        return 1000 * (time.process_time() - start)

    medians = [
        median(time_action(state.show_tree, gl.Tree(tree.root, tree.classes)) for _ in range(5))
    ]
    for view, name, values in CLICKS.values():
        medians.append(
            median(time_action(views[view].panel.dispatch_event, name, v) for v in values * 4)
        )
    return medians


if __name__ == "__main__":
    runs = [(*size, 2) for size in SIZES] + [(20_000, 100, 4)]
    header = ["CPU ms", *(f"{n:,} × {snps:,}, {3**levels} leaves" for n, snps, levels in runs)]
    columns = zip(["a new tree", *CLICKS], *(measure_clicks(*run) for run in runs), strict=True)
    print_table(header, [[name, *(f"{ms:.0f}" for ms in row)] for name, *row in columns])
