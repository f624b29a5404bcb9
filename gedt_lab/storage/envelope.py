"""The versioned envelope of every saved file, and the errors for invalid files."""

import json
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, convert
from sklearn.base import BaseEstimator

from gedt_lab import __version__
from gedt_lab.atomic import write_atomically
from gedt_lab.datasets.record_types import require_valid
from gedt_lab.errors import DataError
from gedt_lab.storage.json_values import decode_object, encode_value
from gedt_lab.storage.models import ModelRecord
lazy from gedt_lab.evaluation import CrossValidation, PermutationTest, PowerStudy
lazy from gedt_lab.storage.analyses import (
    CrossValidationRecord,
    PermutationRecord,
    PowerStudyRecord,
)

FORMAT, VERSION = "gedt_lab", 2
MAX_BYTES = 500_000_000
_INVALID_INPUT = ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError
# Each function imports the result's type and its schema, so a model loads without `evaluation`.
_RESULT_KINDS: dict[str, Callable[[], tuple[type, Any]]] = {
    "model": lambda: (BaseEstimator, ModelRecord),
    "cross_validation": lambda: (CrossValidation, CrossValidationRecord),
    "permutation_test": lambda: (PermutationTest, PermutationRecord),
    "power_study": lambda: (PowerStudy, PowerStudyRecord),
}


class Envelope(Struct):
    """The top level of a saved file."""

    format: str
    version: Annotated[int, Meta(ge=1)]
    written_by: Any = None
    kind: Any = None
    content: Any = None


def save(result: Any, path: str | PathLike[str]) -> None:
    """Write a result as JSON, atomically.

    Parameters
    ----------
    result : estimator, CrossValidation, PermutationTest or PowerStudy
        A fitted evolved model, or an analysis.
    path : str or path
        The file to write. If saving fails, an existing file is left unchanged.
    """
    write_atomically(path, dumps(result))


def load(path: str | PathLike[str]) -> Any:
    """Read a file that `save` wrote. Nothing in the file is executed.

    Parameters
    ----------
    path : str or path
        The file to read.

    Returns
    -------
    estimator, CrossValidation, PermutationTest or PowerStudy

    Raises
    ------
    DataError
        If the file is unreadable, truncated, damaged, too large, or in another or newer format.
    """
    file = Path(path).expanduser()
    try:
        _check_size(file.stat().st_size, str(path))
        return loads(file.read_bytes(), str(path))
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from None


def dumps(result: Any) -> str:
    """Return the JSON text that `save` writes for `result`."""
    for kind, import_types in _RESULT_KINDS.items():
        result_type, schema = import_types()
        if isinstance(result, result_type):
            envelope = Envelope(FORMAT, VERSION, __version__, kind, schema.encode_result(result))
            text = json.dumps(encode_value(envelope), ensure_ascii=False, allow_nan=False) + "\n"
            _check_size(len(text), "This result")  # `load` would refuse it
            return text
    raise DataError(
        f"A {type(result).__name__} cannot be saved. Pass a fitted model, or the result of "
        "cross_validate, permutation_test or power_study, and then the path."
    )


def loads(text: str | bytes, name: str = "The file") -> Any:
    """Decode `text` as `load` decodes a file. Error messages refer to it as `name`."""
    _check_size(len(text), name)
    try:
        fields = json.loads(text, object_hook=decode_object)
    except _INVALID_INPUT:
        if f'"{FORMAT}"' in str(text[:100]):
            raise DataError(f"{name} is cut short or damaged: it is not valid JSON.") from None
        fields = None
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise DataError(f"{name} was not saved by gedt_lab. Pass a file that gl.save wrote.")
    try:
        envelope = convert(fields, Envelope)
        if envelope.version <= VERSION:
            require_valid(envelope.kind in _RESULT_KINDS, f"kind is not in {[*_RESULT_KINDS]}")
            return convert(envelope.content, _RESULT_KINDS[envelope.kind]()[1]).decode_result()
    except _INVALID_INPUT as error:
        raise DataError(f"{name} is damaged: {str(error)[:200].rstrip('.')}.") from None
    raise DataError(
        f"{name} is in a newer format (version {envelope.version}) than this gedt_lab reads "
        f"({VERSION}). Upgrade gedt_lab."
    )


def _check_size(byte_count: int, name: str) -> None:
    if byte_count > MAX_BYTES:
        raise DataError(f"{name} is past the limit of {MAX_BYTES // 10**6} MB for a saved file.")
