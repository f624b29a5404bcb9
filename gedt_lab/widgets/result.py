"""A fitted model with the data, the rows and the settings that belong to it."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

from gedt_lab.datasets.alignment import DataWarning
from gedt_lab.datasets.cohort_alignment import align_dataset
from gedt_lab.datasets.outcome import is_continuous
from gedt_lab.errors import DataError
from gedt_lab.estimators.registry import MODEL_KINDS
from gedt_lab.formatting import format_truncated_list
from gedt_lab.widgets.background_run import Snapshot
from gedt_lab.widgets.data_split import DataSplit
from gedt_lab.widgets.sources import ModelSource


@dataclass(frozen=True, eq=False)
class Result:
    """A finished search, or a model that was opened.

    Attributes
    ----------
    snapshot : Snapshot
        The model, with its last population if it was evolved here.
    split : DataSplit or None
        For an evolved model, the rows that it was fitted on and those held out. For an opened
        model, all loaded rows with the model's own class labels; None if no data fit it.
    source : ModelSource or None
        Where an opened model came from; None for an evolved one.
    data_error : DataError or None
        Why the loaded data do not fit an opened model.
    """

    snapshot: Snapshot
    split: DataSplit | None
    source: ModelSource | None = None
    data_error: DataError | None = None

    @classmethod
    def from_source(cls, source: ModelSource, split: DataSplit | None) -> Result:
        """Open a fitted model on the data of `split`. It may have been trained on any row."""
        model = source.fitted_model
        snapshot = Snapshot.from_model(model)
        if split is None:
            return cls(snapshot, None, source)
        data = split.data
        if data.y is not None and 0 < len(model.phenotype_.classes) < 3 and is_continuous(data.y):
            message = f"The model predicts classes, but the outcome {data.y.name} is quantitative."
            return cls(snapshot, None, source, DataError(message))
        try:
            with warnings.catch_warnings(action="ignore", category=DataWarning):  # views show it
                y = None if data.y is None else model.align_outcome(data.y)
                data = align_dataset(data, model.phenotype_.columns.values(), y)
        except DataError as error:
            return cls(snapshot, None, source, error)
        return cls(snapshot, DataSplit(replace(split.source, dataset=data), 0.0, 0), source)

    @property
    def model(self) -> Any:
        return self.snapshot.model

    @property
    def is_opened(self) -> bool:
        return self.source is not None

    @property
    def description(self) -> str:
        """One sentence that gives the model's origin, data and settings."""
        if self.source is None:
            return describe_run(self.model, self.split)
        origin = f"Opened from {self.source.path.name if self.source.path else 'Python'}"
        return f"{origin} and applied to {self.split.data.name}." if self.split else f"{origin}."


def describe_run(estimator: Any, split: DataSplit | None) -> str:
    """Describe a search by `estimator` on the training rows of `split`."""
    assert split is not None
    rows = f"{(~split.held_out_mask).sum():,} training samples of {split.data.name}"
    return f"Evolved on {rows}: {describe_settings(estimator)}."


def describe_settings(estimator: Any) -> str:
    """Name the estimator's kind, its search, and the settings that differ from the defaults."""
    settings = get_non_default_settings(estimator)
    phrases = {"grammar": "an edited grammar", "initial_individuals": "a seeded population"}
    items = [f"{k}={v}" for k, v in settings.items() if k not in ("search", "progress", *phrases)]
    items += [phrase for name, phrase in phrases.items() if name in settings]
    label = MODEL_KINDS[find_kind(estimator)].label
    head = f"{label[0].lower()}{label[1:]}, {estimator.search} search"
    return format_truncated_list([head, *items], 6)


def get_non_default_settings(estimator: Any) -> dict[str, Any]:
    defaults = type(estimator)().get_params()
    return {k: value for k, value in estimator.get_params().items() if value != defaults[k]}


def get_configuration(estimator: Any) -> object:
    """Get a value that is equal for estimators of one class with equal parameters."""
    return type(estimator), estimator.get_params()


def find_kind(estimator: Any) -> str:
    """Find the estimator's key in `MODEL_KINDS`."""
    return next(k for k, v in MODEL_KINDS.items() if type(estimator) in (v.classifier, v.regressor))
