"""Locates input files, and reads them with gzip decompression and size limits."""

import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy from bs4 import UnicodeDammit

from gedt_lab.datasets import limits
from gedt_lab.errors import DataError, suggest_name


def resolve_path(path_argument: Any) -> Path:
    """Return an existing file. As in PLINK, a fileset may be named without its extension."""
    if not isinstance(path_argument, str | os.PathLike):
        raise DataError(f"Expected a file path; got a {type(path_argument).__name__}.")
    path = Path(os.path.expanduser(path_argument))
    for suffix in ("", ".bed", ".ped", ".tped", ".pgen"):
        if os.path.isfile(f"{path}{suffix}"):
            return Path(f"{path}{suffix}")
    if os.path.isdir(path):
        raise DataError(f"{path} is a directory; expected a file.")
    siblings = next(os.walk(path.parent), ("", [], []))[2]
    raise DataError(f"There is no file {path}.{suggest_name(path.name, siblings[:2000])}")


def get_extension(path: Path) -> str:
    """Return the lower-case extension, ignoring a final .gz or .bgz."""
    return Path(path.name.lower().removesuffix(".gz").removesuffix(".bgz")).suffix


@contextmanager
def open_binary(path: Path) -> Iterator[Any]:
    """Open a possibly gzipped file, and convert I/O errors to `DataError`."""
    try:
        with path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
    except EOFError, zlib.error, gzip.BadGzipFile:
        raise DataError(f"{path.name} is corrupt or truncated: decompression failed.") from None
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}.") from None


def read_text(path: Path) -> str:
    """Return the decoded content of a text file, with line endings normalised to LF."""
    chunks, size = [], 0
    with open_binary(path) as file:
        while chunk := file.read(2**22):
            chunks.append(chunk)
            if max(size := size + len(chunk), path.stat().st_size) > limits.MAX_TEXT_BYTES:
                raise DataError(
                    f"{path.name} exceeds the limit of {limits.MAX_TEXT_BYTES / 1e9:g} GB of text. "
                    "Select fewer SNPs, or use a PLINK .bed file."
                )
    content = b"".join(chunks)
    chunks.clear()
    text = content and UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup
    if not text or text.isspace():
        raise DataError(f"{path.name} is empty.")
    if text.count("\0", 0, 1000) > 5:
        raise DataError(f"{path.name} is not text. Save it as CSV in UTF-8, or as .xlsx.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
