"""How long the Grammar and Derivation views take to respond, in real JupyterLab.

Each time runs from the key in Chromium, through the kernel, to the next frame after the redraw.
"""

import statistics
from functools import partial

from browser import measure_latency, start_lab
from common import print_table

SETUP = """
import gedt_lab as gl
state = gl.widgets.State()
state.use_data(gl.simulate("xor-1", {half}, {half}, snps={snps}, random_state=0))
editor = gl.widgets.GrammarEditor(state=state)
stepper = gl.widgets.DerivationStepper(state=state)
def build_full_genome(levels):
    return [0, 4_000_000_000 + levels, *build_full_genome(levels - 1) * 3] if levels else [1, 1]
"""


def measure_key_latency(lab, keys, selector):
    presses = (partial(lab.page.keyboard.press, key) for key in keys)
    return statistics.median(measure_latency(lab, press, selector) for press in presses)


def measure_row(lab, snps, samples):
    lab.display_output(SETUP.format(snps=snps, half=samples // 2))
    times = []
    for code in ("stepper", "stepper.genome = build_full_genome(4); stepper.step = 300; stepper"):
        lab.display_output(code).get_by_role("button", name="Next").click()
        times.append(measure_key_latency(lab, ["ArrowRight"] * 9, ".gl-trees"))
    lab.display_output("editor").locator("textarea").click()
    lab.page.keyboard.press("Control+End")
    check_times = []
    for _ in range(5):  # commenting out an invalid line gives a grammar that is not cached
        lab.page.keyboard.press("End")
        lab.page.keyboard.type("\ntypo")
        lab.page.keyboard.press("Home")
        lab.output.locator(".gl-error").wait_for()
        check_times.append(measure_key_latency(lab, ["#"], ".gl-remarks"))
    times.append(statistics.median(check_times))
    return f"{snps:,}", f"{samples:,}", *(f"{time:.0f}" for time in times)


def main():
    header = ["SNPs", "Samples", "Step, 22 codons (ms)", "Step, 242 codons (ms)"]
    header.append("Grammar check, with its 150 ms pause (ms)")
    with start_lab() as lab:
        sizes = [(100, 400), (10_000, 400), (100, 20_000)]
        print_table(header, (measure_row(lab, *size) for size in sizes))


if __name__ == "__main__":
    main()
