"""Shared by the benchmarks that drive real JupyterLab in Chromium."""

import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "browser"))
from conftest import TIMEOUT_MS, open_lab

# Resolves to the time from the next input event to the frame after the last change that it causes.
OBSERVE_REDRAW = """([selector, quietMs, timeoutMs]) => {
    const controller = new AbortController(), root = document.querySelector(selector);
    let start, end, timer;
    for (const type of ["keydown", "click", "input"]) {
        const options = {capture: true, signal: controller.signal};
        window.addEventListener(type, event => start ??= event.timeStamp, options);
    }
    window.latency = new Promise((resolve, reject) => {
        setTimeout(() => reject(new Error(`${selector} was not redrawn`)), timeoutMs);
        const finish = () => {
            if (root.querySelector(".gl-panel[aria-busy], .gl-stale")) return;
            observer.disconnect(), controller.abort(), resolve(end - start);
        };
        const recordFrame = () => {
            end = performance.now();
            clearTimeout(timer);
            timer = setTimeout(finish, quietMs);
        };
        const observer = new MutationObserver(
            () => start && requestAnimationFrame(() => setTimeout(recordFrame))
        );
        const changes = {subtree: true, attributes: true, childList: true, characterData: true};
        observer.observe(root, changes);
    });
}"""


@contextmanager
def start_lab(**options):
    """Yield a notebook of a new server, whose files are in a temporary directory."""
    with (
        sync_playwright() as playwright,
        tempfile.TemporaryDirectory() as root_directory,
        open_lab(playwright, Path(root_directory), **options) as lab,
    ):
        lab.page.set_default_timeout(TIMEOUT_MS)
        yield lab


def measure_latency(lab, act, selector=".gl-view", quiet_ms=100):
    """Call `act`. Return the milliseconds until `selector` is redrawn and stays so for a while."""
    lab.page.evaluate(OBSERVE_REDRAW, [selector, quiet_ms, TIMEOUT_MS])
    act()
    return lab.page.evaluate("window.latency")
