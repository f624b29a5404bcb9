"""Atomic file writes: a failed write leaves the previous content intact."""

import os
import secrets
from pathlib import Path

from gedt_lab.errors import DataError


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> None:
    target = Path(path).expanduser().resolve()  # Write through a symbolic link.
    if target.exists() and not target.is_file():
        raise DataError(f"Cannot write {path}: it is not a file. Give a file path.")
    temporary_path = target.with_name(f".{secrets.token_hex(8)}.part")
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    try:
        with temporary_path.open("xb") as file:
            if target.exists():  # Preserve the permissions.
                temporary_path.chmod(target.stat().st_mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(target)
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        if temporary_path.exists():
            temporary_path.unlink()
