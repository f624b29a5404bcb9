"""The location of the notebooks, grammars and data that ship with the package."""

from pathlib import Path
from typing import Literal


def get_bundled_directory(kind: Literal["notebooks", "grammars", "data"]) -> Path:
    """Return the directory inside the installed wheel, or at the root of a checkout."""
    package = Path(__file__).parent
    wheel_directory = package / "_bundled" / kind
    return wheel_directory if wheel_directory.is_dir() else package.parent / kind
