"""File input and output that the commands share."""

import shlex
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from gedt_lab.atomic import write_atomically
from gedt_lab.datasets import Dataset, read
from gedt_lab.datasets.messages import Argument, render_message
from gedt_lab.errors import DataError
from gedt_lab.spreadsheet import format_csv

READER_OPTIONS = (
    *("outcome", "case", "phenotypes", "variables", "exclude"),
    *("categorical", "missing", "ids", "decimal", "sheet"),
)


def select_given_options(options: Namespace, names: Iterable[str]) -> dict[str, Any]:
    """Select the options among `names` that the user passed."""
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def read_data(path: str, options: Namespace, **overrides: Any) -> Dataset:
    """Read `path` as `options` specify. Notes and errors name options, not Python arguments."""
    arguments = select_given_options(options, READER_OPTIONS) | overrides
    if arguments.get("missing") == [""]:
        arguments["missing"] = []
    try:
        data = read(path, **arguments)
    except DataError as error:
        raise DataError(render_message(error, _format_option)) from None
    return replace(data, notes=[render_message(note, _format_option) for note in data.notes])


def _format_option(argument: Argument) -> str | None:
    """Format an argument of `read` as an option; None if the command line has no equivalent."""
    name, value = argument.name, argument.value
    if value is False:
        return "--no-ids" if name == "ids" else None
    values = [] if value is None else (value or [""]) if isinstance(value, list) else [value]
    words = [shlex.quote("..." if item is ... else str(item)) for item in values]
    separator = f" --{name} " if name in ("missing", "phenotypes") else " "  # these repeat
    return f"--{name} {separator.join(words)}".strip()


def format_sample_csv(table: pd.DataFrame) -> str:
    """Format a table as CSV, indexed by sample ID or else by row number from 1."""
    if table.index.dtype.kind == "i":  # IDs are always text
        table = table.set_axis((table.index + 1).rename("row"))
    return format_csv(table.round({"probability": 6, "case_probability": 6}), index=True)


def check_writable(directory: Path) -> None:
    """Raise `DataError` if `directory` cannot be written. Nothing is created."""
    ancestor = next(path for path in (directory, *directory.resolve().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=ancestor).close()
    except OSError as error:
        cause = error.strerror if ancestor.is_dir() else f"{ancestor} is a file"
        raise DataError(f"Cannot write in the directory {directory}: {cause}.") from None


def check_output_file(options: Namespace) -> None:
    if options.out is None:
        return
    path = Path(options.out).expanduser()
    if path.is_dir():
        raise DataError(f"{path} is a directory. --out takes a file's name.")
    if path.exists() and not options.overwrite:
        raise DataError(f"{path} exists already. Choose another name, or add --overwrite.")
    check_writable(path.parent)


def write_output(options: Namespace, content: bytes) -> None:
    if options.out is None:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    else:
        Path(options.out).expanduser().parent.mkdir(parents=True, exist_ok=True)
        write_atomically(options.out, content)
