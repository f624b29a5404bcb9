import json
import os
import subprocess
import sys
import time
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from gedt_lab.bundled import get_bundled_directory
from gedt_lab.cli import launcher


def test_only_unedited_copies_are_updated(tmp_path, monkeypatch):
    bundled, home = tmp_path / "bundled/notebooks", tmp_path / "home/notebooks"
    bundled.mkdir(parents=True)
    monkeypatch.setattr(launcher, "get_bundled_directory", lambda kind: bundled.with_name(kind))
    for name in "edited", "untouched", "deleted":
        (bundled / name).write_text("first")
    launcher.copy_bundled_files(home.parent)
    (home / "edited").write_text("mine")
    (home / "own").write_text("mine")
    (home / "deleted").unlink()
    for name in "edited", "untouched", "deleted", "own":
        (bundled / name).write_text("second")
    launcher.copy_bundled_files(home.parent)
    contents = {path.name: path.read_text() for path in home.iterdir()}
    assert contents == {"edited": "mine", "own": "mine", "untouched": "second", "deleted": "second"}


@pytest.fixture
def server(tmp_path):
    """The bare command, for a user whose own python3 kernel is some other Python."""
    user_kernel = tmp_path / "own/kernels/python3"
    user_kernel.mkdir(parents=True)
    spec = {
        "argv": ["/other/python", "{connection_file}"],
        "display_name": "Other",
        "language": "python",
    }
    (user_kernel / "kernel.json").write_text(json.dumps(spec))
    directories = {
        "DATA_DIR": "own",
        "PATH": "own",
        "CONFIG_DIR": "config",
        "RUNTIME_DIR": "runtime",
    }
    env = os.environ | {
        f"JUPYTER_{name}": str(tmp_path / directory) for name, directory in directories.items()
    }
    env |= {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}
    line = "-m gedt_lab --no-browser --allow-root --ip=127.0.0.1 --port=0"
    with (tmp_path / "log").open("w") as log:
        process = subprocess.Popen([sys.executable, *line.split()], env=env, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 120
        while not list(tmp_path.glob("runtime/jpserver-*-open.html")):
            assert process.poll() is None, (tmp_path / "log").read_text()
            assert time.monotonic() < deadline
            time.sleep(0.1)
        yield json.loads(next(tmp_path.glob("runtime/jpserver-*.json")).read_text())
    finally:
        process.terminate()
        process.wait(30)


def test_the_bare_command_serves_the_workbench_with_this_python(server, tmp_path):
    def fetch_url(path, token=server["token"]):
        url = f"http://127.0.0.1:{server['port']}/{path}?token={token}"
        return build_opener(ProxyHandler({})).open(url, timeout=60)

    with pytest.raises(HTTPError, match="403"):
        fetch_url("api/contents", token="")
    assert "/lab/tree/notebooks/workbench.ipynb" in fetch_url("").url
    assert "workbench.ipynb" in next(tmp_path.glob("runtime/*-open.html")).read_text()
    assert json.load(fetch_url("api/contents/notebooks/workbench.ipynb"))["type"] == "notebook"
    copy = tmp_path / "gedt-lab/notebooks/workbench.ipynb"
    assert (
        copy.read_bytes() == (get_bundled_directory("notebooks") / "workbench.ipynb").read_bytes()
    )
    # Jupyter starts a bare "python" as the server's own interpreter.
    assert json.load(fetch_url("api/kernelspecs/python3"))["spec"]["argv"][0] == "python"
