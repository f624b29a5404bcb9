"""The lessons are committed as a reader without a kernel should see them.

nbval runs them, and docs/architecture.md says how to renew their outputs.
"""

import re
from pathlib import Path

import nbformat
import pytest

FOLDER = Path(__file__).parent.parent / "notebooks"
LESSONS = sorted(FOLDER.glob("[0-9]*.ipynb"))
BLEMISHES = {
    "a compile notice": r"compiling its kernels",
    "a progress bar": r"\r|\d+%\|",
    "a local path": r"(?<![\w/+])/(?:tmp|home|Users|var|usr|opt|root|work)/|\b[A-Z]:\\",
    "a warning": r"\w+Warning:",
}


@pytest.fixture(scope="module", params=LESSONS, ids=lambda path: path.stem)
def lesson(request):
    return nbformat.read(request.param, as_version=4)


def cells(lesson, kind):
    return [cell for cell in lesson.cells if cell.cell_type == kind]


def outputs(lesson):
    return [output for cell in cells(lesson, "code") for output in cell.outputs]


def test_there_are_eight_and_none_is_large():
    assert [path.name[0] for path in LESSONS] == list("12345678")
    assert [path.name for path in LESSONS if path.stat().st_size > 500_000] == []


def test_was_run_once_from_top_to_bottom(lesson):
    counts = [cell.execution_count for cell in cells(lesson, "code")]
    assert counts == list(range(1, len(counts) + 1))
    assert [out.ename for out in outputs(lesson) if out.output_type == "error"] == []
    assert [out.text for out in outputs(lesson) if out.get("name") == "stderr"] == []


def test_keeps_no_widget(lesson):
    assert "widgets" not in lesson.metadata
    kinds = {kind for out in outputs(lesson) for kind in out.get("data", ())}
    assert [kind for kind in kinds if "widget" in kind] == []


def test_pictures_show_before_the_notebook_is_trusted(lesson):
    """Until then, JupyterLab shows an SVG only if it is inside an <img>."""
    shown = [out.data for out in outputs(lesson) if "data" in out]
    assert any("image/png" in data for data in shown)
    for data in shown:
        html = data.get("text/html", "")
        assert "<svg" not in html
        assert "image/svg+xml" not in data or "<img" in html


@pytest.mark.parametrize("blemish", BLEMISHES)
def test_outputs_are_free_of(lesson, blemish):
    for out in outputs(lesson):
        texts = [text for kind, text in out.get("data", {}).items() if kind.startswith("text/")]
        assert not re.search(BLEMISHES[blemish], "\n".join([out.get("text", ""), *texts]))


def test_links_lead_somewhere(lesson):
    prose = "\n".join(cell.source for cell in cells(lesson, "markdown"))
    targets = re.findall(r"\]\(([\w-]+\.ipynb)\)", prose)
    assert targets
    assert [target for target in targets if not (FOLDER / target).exists()] == []
