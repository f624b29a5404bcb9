"""`gedt-lab lab`: JupyterLab on the user's own copy of the notebooks."""

import hashlib
import os
import sys
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path
from subprocess import DEVNULL, Popen

lazy from jupyterlab.labapp import LabApp

from gedt_lab.atomic import write_atomically
from gedt_lab.bundled import get_bundled_directory
from gedt_lab.cli.warm_up import TASK_GROUPS

WORKBENCH_URL = "/lab/tree/notebooks/workbench.ipynb"
MANIFEST = ".gedt-lab-copies"  # the digest of each file as copied, which identifies edited ones


def launch_jupyter(options: Namespace) -> None:
    directory = Path(options.folder).expanduser().resolve()
    copy_bundled_files(directory)
    print(f"Your notebooks are in {directory / 'notebooks'}", flush=True)
    # The bundled "python3" kernel takes precedence over the user's. Its command is a bare
    # `python`, which Jupyter resolves to the server's own interpreter.
    search_paths = [str(Path(__file__).with_name("jupyter")), os.environ.get("JUPYTER_PATH")]
    os.environ["JUPYTER_PATH"] = os.pathsep.join(filter(None, search_paths))
    argv = [f"--ServerApp.root_dir={directory}", *options.jupyter_arguments]
    if not any("default_url" in option for option in options.jupyter_arguments):
        argv.append(f"--LabApp.default_url={WORKBENCH_URL}")
    with ExitStack() as stack:
        for index in range(len(TASK_GROUPS)):  # Numba compiles on one core in each process
            command = [sys.executable, "-P", "-m", "gedt_lab.cli.warm_up", str(index)]
            compiler = Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
            stack.callback(stack.enter_context(compiler).terminate)
        LabApp.launch_instance(argv)


def copy_bundled_files(directory: Path) -> None:
    """Copy the bundled files that are absent, and update the copies that are unedited."""
    directory.mkdir(parents=True, exist_ok=True)
    manifest = directory / MANIFEST
    digests = set(manifest.read_bytes().split()) if manifest.is_file() else set()
    previous_digests = set(digests)
    for name, source in _list_bundled_files().items():
        target, content = directory / name, source.read_bytes()
        existing = target.read_bytes() if target.exists() else None
        if existing is None or (
            existing != content and _compute_digest(name, existing) in previous_digests
        ):
            target.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(target, content)
            digests.add(_compute_digest(name, content))
    if digests != previous_digests:
        write_atomically(manifest, b"\n".join(sorted(digests)))


def _list_bundled_files() -> dict[Path, Path]:
    roots = [get_bundled_directory(name) for name in ("notebooks", "grammars", "data")]
    files = {path.relative_to(root.parent): path for root in roots for path in root.rglob("*")}
    visible = (name for name in files if not any(p.startswith((".", "__")) for p in name.parts))
    return {name: files[name] for name in visible if files[name].is_file()}


def _compute_digest(name: Path, content: bytes) -> bytes:
    return hashlib.sha256(name.as_posix().encode() + b"\0" + content).hexdigest().encode()
