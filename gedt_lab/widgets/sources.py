"""Data sets and opened models, each with a record of where it came from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from gedt_lab import datasets
from gedt_lab.datasets import Dataset
from gedt_lab.errors import DataError
from gedt_lab.protocols import FittedModel
from gedt_lab.widgets.python_syntax import format_call


@dataclass(frozen=True, eq=False)
class DataSource:
    """A data set, how it was loaded, and the roles that the user gave its columns."""

    dataset: Dataset
    expression: str = ""  # Python that loads it; empty if it was passed as an object
    request: ReadRequest | None = None  # if it was read from files
    covariates: tuple[str, ...] | None = None  # None is the estimators' "auto"
    full_dataset: Dataset | None = None  # before columns were left out; not used for files


@dataclass(frozen=True, eq=False)
class ReadRequest:
    """The arguments of a call of `gl.read`."""

    path: Path
    tables: tuple[Path, ...] = ()
    arguments: Mapping[str, Any] = field(default_factory=dict)
    upload_directory: Path | None = None

    def update_arguments(self, **arguments: Any) -> ReadRequest:
        """Return a request with `arguments` set; None restores an argument's default."""
        merged = {**self.arguments, **arguments}
        return replace(self, arguments={k: v for k, v in merged.items() if v is not None})

    def read_source(self) -> DataSource:
        tables = {"phenotypes": list(self.tables)} if self.tables else {}
        source = load_source(datasets.read, self.path, **self.arguments, **tables)
        return replace(source, request=self)

    @cached_property
    def outcome_names(self) -> list[str]:
        """The columns that could be the outcome; empty if the files cannot be parsed."""
        names = self.arguments.keys() & {"missing", "ids", "decimal", "sheet"}
        options = {name: self.arguments[name] for name in names}
        try:
            return datasets.outcome_candidates(self.path, list(self.tables), **options)
        except DataError:
            return []


@dataclass(frozen=True, eq=False)
class ModelSource:
    """An estimator or an analysis of one, and the file that it was loaded from."""

    content: Any
    path: Path | None = None
    upload_directory: Path | None = None

    @property
    def fitted_model(self) -> Any:
        return get_fitted_model(self.content)


def load_source(function: Callable[..., Dataset], *arguments: Any, **keywords: Any) -> DataSource:
    """Call `gl.example`, `gl.simulate` or `gl.read`, and record the call."""
    expression = format_call(function, *arguments, **keywords)
    return DataSource(function(*arguments, **keywords), expression)


def get_fitted_model(model: Any) -> Any:
    """Get `model` if it is fitted, or the fitted model of an analysis; otherwise None."""
    options = model, getattr(model, "model", None)
    return next((option for option in options if isinstance(option, FittedModel)), None)
