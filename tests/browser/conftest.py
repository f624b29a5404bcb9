"""One real JupyterLab, one Chromium and one kernel for all the browser tests of a process."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

TIMEOUT_MS = 120_000  # the first cell may have to compile kernels
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
}
IS_KERNEL_READY = """() => window.jupyterapp?.shell.currentWidget?.sessionContext
    ?.session?.kernel?.status === "idle" && !document.querySelector("#jupyterlab-splash")"""
RUN_CELL = """async ([code, keepOutput]) => {
    const panel = jupyterapp.shell.currentWidget, notebook = panel.content;
    if (!keepOutput) await jupyterapp.commands.execute("notebook:clear-all-cell-outputs");
    notebook.activeCellIndex = keepOutput ? 1 : 0;
    const cell = notebook.activeCell.model;
    cell.sharedModel.setSource(code);
    await jupyterapp.commands.execute("notebook:run-cell");
    return cell.outputs.toJSON();
}"""


class Lab:
    """A notebook of two cells: `display_output` uses the first, `evaluate_code` the second."""

    def __init__(self, page, working_directory, url):
        page.goto(url, timeout=TIMEOUT_MS)
        page.wait_for_function(IS_KERNEL_READY, timeout=TIMEOUT_MS)
        self.url = url
        self.page, self.working_directory = page, working_directory
        self.output = page.locator(".jp-CodeCell .jp-OutputArea").first

    def display_output(self, code):
        """Run `code`, replacing all outputs, and return a locator for its output."""
        self._execute_cell(code, keep_output=False)
        return self.output

    def evaluate_code(self, code):
        """Run `code` in the second cell, and return its output as text."""
        outputs = self._execute_cell(code, keep_output=True)
        return "".join(
            output.get("text") or output["data"]["text/plain"] for output in outputs
        ).strip()

    @contextmanager
    def open_notebook_7(self):
        """Open another notebook of the same server in Notebook 7, with a kernel of its own."""
        page = self.page.context.browser.new_page(viewport=self.page.viewport_size)
        url = self.url.replace("/lab/tree/test", "/notebooks/notebook7")
        yield Lab(page, self.working_directory, url)
        page.close()

    def set_theme(self, name):
        """Switch to "Light" or "Dark"."""
        theme = f"JupyterLab {name}"
        change = "theme => jupyterapp.commands.execute('apputils:change-theme', {theme})"
        self.page.evaluate(change, theme)
        expect(self.page.locator("body")).to_have_attribute("data-jp-theme-name", theme)
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def _execute_cell(self, code, keep_output):
        outputs = self.page.evaluate(RUN_CELL, [code, keep_output])
        for output in outputs:
            assert output["output_type"] != "error", f"{output['ename']}: {output['evalue']}"
            assert output.get("name") != "stderr", output["text"]
        return outputs


def find_chromium(playwright):
    paths = [shutil.which(name) for name in ("chromium", "chromium-browser", "google-chrome")]
    paths.append(playwright.chromium.executable_path)
    return next((path for path in paths if path and Path(path).exists()), None)


def _write_configuration(root_directory):
    for name, values in SETTINGS.items():
        file = (
            root_directory / "config/lab/user-settings/@jupyterlab" / f"{name}.jupyterlab-settings"
        )
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(values))
    cell = {"cell_type": "code", "source": "", "metadata": {}, "outputs": []}
    notebook = {
        "cells": [cell | {"id": name, "execution_count": None} for name in ("run", "ask")],
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    (root_directory / "work").mkdir()
    for name in ("test", "notebook7"):
        (root_directory / f"work/{name}.ipynb").write_text(json.dumps(notebook))


@contextmanager
def serve_jupyter(root_directory, program):
    """Run JupyterLab on loopback, with its files in `root_directory`, and yield its URL."""
    _write_configuration(root_directory)
    token = secrets.token_hex(16)
    directories = {
        f"JUPYTER_{kind.upper()}_DIR": root_directory / kind
        for kind in ("config", "data", "runtime")
    }
    env = os.environ | {name: str(path) for name, path in directories.items()}
    env |= {"IPYTHONDIR": str(root_directory / "ipython"), "JUPYTER_TOKEN": token}
    command = [sys.executable, "-m", *program, "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += ["--port=0", "--expose-app-in-browser", "--LabApp.extension_manager=readonly"]
    command += ["--JupyterNotebookApp.expose_app_in_browser=True"]
    with (root_directory / "server.log").open("w") as log:
        server = subprocess.Popen(
            command, cwd=root_directory / "work", env=env, stdout=log, stderr=log
        )
    try:
        deadline = time.monotonic() + TIMEOUT_MS / 1000
        # The server writes this page after its .json, so the .json is complete by then.
        while not list(root_directory.glob("runtime/jpserver-*-open.html")):
            is_starting = server.poll() is None and time.monotonic() < deadline
            assert is_starting, (root_directory / "server.log").read_text()
            time.sleep(0.1)
        port = json.loads(next(root_directory.glob("runtime/jpserver-*.json")).read_text())["port"]
        yield f"http://127.0.0.1:{port}/lab/tree/test.ipynb?token={token}"
    finally:
        server.terminate()
        server.wait(30)


@contextmanager
def open_lab(playwright, root_directory, height=720, scale=1, program=("jupyterlab",)):
    """Yield a `Lab`. `program` is the server's module, with its first arguments."""
    with serve_jupyter(root_directory, program) as url:
        browser = playwright.chromium.launch(executable_path=find_chromium(playwright))
        page = browser.new_page(
            viewport={"width": 1280, "height": height}, device_scale_factor=scale
        )
        expect.set_options(timeout=30_000)
        yield Lab(page, root_directory / "work", url)
        browser.close()


def pytest_collection_modifyitems(items):
    """Browser tests go last: Playwright keeps an event loop running, which nbval cannot share.

    Their largest file goes first, so that parallel workers finish together.
    """

    def get_sort_key(item):
        uses_lab = "lab" in getattr(item, "fixturenames", ())
        return uses_lab, -item.path.stat().st_size if uses_lab else 0

    items.sort(key=get_sort_key)


@pytest.fixture(scope="session")
def _session_lab(tmp_path_factory):
    with sync_playwright() as playwright:
        if find_chromium(playwright) is None:
            abort = pytest.fail if "CI" in os.environ else pytest.skip
            abort("Chromium is missing: install it, or run `playwright install chromium`")
        with open_lab(playwright, tmp_path_factory.mktemp("lab")) as lab:
            lab.display_output("import gedt_lab as gl")
            yield lab


@pytest.fixture
def lab(_session_lab):
    """The shared notebook, with `gl` imported. An error in the page's scripts fails the test."""
    errors = []

    def record_error(error):
        errors.append(error)

    _session_lab.page.on("pageerror", record_error)
    yield _session_lab
    _session_lab.page.remove_listener("pageerror", record_error)
    assert not errors
