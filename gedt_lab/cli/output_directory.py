"""Writes a run's files so that no finished result is lost, and no directory mixes two runs."""

import re
import shutil
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from gedt_lab.atomic import write_atomically
from gedt_lab.cli.files import check_writable
from gedt_lab.errors import DataError
from gedt_lab.estimators.registry import MODEL_KINDS
from gedt_lab.formatting import format_truncated_list

_COMMON_FILES = re.compile(  # every name that a run writes, apart from each kind's own
    r"report\.html|(model|analysis|alternative-model)\.json|summary\.txt|fold-\d+(\.svg|-log\.csv)"
    r"|(folds|consistency|predictions|history|front|interactions|permutations|comparison)\.csv"
    r"|(snps|effects|effect-tests)\.csv"
)


def check_output_directory(directory: Path, overwrite: bool) -> None:
    """Raise `DataError` if a run could not, or may not, write its files in `directory`."""
    check_writable(directory)
    existing = _find_result_files(directory)
    if existing and not overwrite:
        raise DataError(
            f"{directory} already holds {format_truncated_list((p.name for p in existing), 3)}. "
            "Choose another directory, or add --overwrite."
        )
    for path in filter(Path.is_dir, existing):
        raise DataError(f"Cannot write {path}: it is a directory.")


def write_result_files(
    directory: Path, files: Iterable[tuple[str, str]], replace_existing: bool
) -> list[Path]:
    """Write each (name, text) of `files`, and return the paths.

    If `directory` holds another run's files, the new ones go to a subdirectory. With
    `replace_existing` they then replace the old ones, but only once all have been written.
    """
    existing, paths = _find_result_files(directory), []
    unused_names = (directory / f"unfinished-{number}" for number in count(1))
    target = next(p for p in unused_names if not p.exists()) if existing else directory
    target.mkdir(parents=True, exist_ok=True)
    try:
        for name, text in files:
            write_atomically(target / name, text)
            paths.append(target / name)
    except (ValueError, OSError) as error:
        kept = f" {target} holds {format_truncated_list(p.name for p in paths)}." if paths else ""
        raise DataError(f"{error}{kept}") from None
    finally:
        if existing and not paths:
            target.rmdir()
    if not (existing and replace_existing):
        return paths
    for path in existing:
        if (target / path.name).exists() and path.exists():  # a private file stays private
            shutil.copymode(path, target / path.name)
        path.unlink()
    paths = [path.replace(directory / path.name) for path in paths]
    target.rmdir()
    return paths


def _find_result_files(directory: Path) -> list[Path]:
    names = {name for kind in MODEL_KINDS.values() for name in kind.file_names}
    paths = sorted(directory.glob("*"))
    return [path for path in paths if path.name in names or _COMMON_FILES.fullmatch(path.name)]
