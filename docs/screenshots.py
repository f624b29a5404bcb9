"""Regenerates docs/images/ from the workbench in real JupyterLab: `python docs/screenshots.py`."""

import sys
import tempfile
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect, sync_playwright

DOCS_DIRECTORY = Path(__file__).parent
sys.path.insert(0, str(DOCS_DIRECTORY.parent / "tests" / "browser"))
from conftest import TIMEOUT_MS, open_lab  # noqa: E402


def take_screenshot(lab, name):
    lab.page.mouse.move(0, 0)
    lab.page.wait_for_timeout(1500)
    screenshot = lab.output.locator(".gl-workbench").screenshot(
        style=".gl-workbench { padding: 6px } .gl-ranked { max-height: 124px !important }"
    )
    image = Image.open(BytesIO(screenshot)).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
    image.save(DOCS_DIRECTORY / "images" / f"{name}.png", optimize=True)


def capture_tabs(lab):
    output = lab.display_output(
        "import gedt_lab as gl\nworkbench = gl.widgets.Workbench()\nworkbench"
    )

    def open_tab(name, expected_text):
        output.get_by_role("tab", name=name, exact=True).click()
        expect(output.get_by_text(expected_text).filter(visible=True).first).to_be_visible(
            timeout=TIMEOUT_MS
        )

    open_tab("Grammar", "Forecast")
    take_screenshot(lab, "grammar")
    open_tab("Derivation", "Derivation tree")
    lab.evaluate_code("workbench['Derivation'].step = 17")
    take_screenshot(lab, "derivation")
    open_tab("Experiment", "Fitness by generation")
    output.get_by_role("button", name="Generation", exact=True).click()
    for step in range(1, 30):
        output.get_by_role("button", name="Next").click()
        expect(output).to_contain_text(f"Step {step} of")
    take_screenshot(lab, "experiment")
    open_tab("Evolution", "Press Run")
    output.get_by_role("button", name="Run", exact=True).click()
    expect(output).to_contain_text("held-out samples", timeout=TIMEOUT_MS)
    take_screenshot(lab, "evolution")
    open_tab("Tree", "Confusion matrix")
    take_screenshot(lab, "tree")
    output.get_by_label("Data").first.select_option("cohort")
    expect(output).to_contain_text("600 samples")
    open_tab("Findings", "Its effect")
    take_screenshot(lab, "findings")
    lab.set_theme("Dark")
    open_tab("Explain", "What would change")
    output.get_by_role("button", name="Next").click()
    take_screenshot(lab, "explain")


if __name__ == "__main__":
    (DOCS_DIRECTORY / "images").mkdir(exist_ok=True)
    with (
        sync_playwright() as playwright,
        tempfile.TemporaryDirectory() as root_directory,
        open_lab(playwright, Path(root_directory), height=1400, scale=1.5) as lab,
    ):
        capture_tabs(lab)
