"""A model's predictions for the loaded samples, beside their true outcomes."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gedt_lab.datasets.outcome import encode_classes
from gedt_lab.trees.confusion import count_confusion
from gedt_lab.trees.descriptions import get_class_names
from gedt_lab.views.confusion import render_confusion_table
from gedt_lab.views.markup import Html, format_number, render_titled
from gedt_lab.views.value_trees import render_regression_performance


class Predictions:
    """The predictions of `model` for `X`, whose quantitative outcomes are `y`."""

    def __init__(self, model: Any, X: pd.DataFrame, y: pd.Series) -> None:
        self.model, self.X, self.y, self.predicted = model, X, np.asarray(y), model.predict(X)

    @cached_property
    def group_masks(self) -> dict[str, np.ndarray]:
        """The groups of samples that the Explain view offers."""
        return {
            "Predicted too high": self.predicted > self.y,
            "Predicted too low": self.predicted < self.y,
        }

    def render_performance(self, rows: np.ndarray, selection: np.ndarray | None) -> Html:
        """Render the performance on the mask `rows`, highlighting the mask `selection`."""
        return render_regression_performance(self.model, self.X[rows], self.y[rows])

    def format_columns(self, rows: np.ndarray) -> dict[str, list[str]]:
        """Format the outcomes and the predictions of the samples at the indices `rows`."""
        columns = {"Observed": self.y[rows], "Predicted": self.predicted[rows]}
        return {name: [format_number(v, ".4g") for v in values] for name, values in columns.items()}

    def describe_outcome(self, row: int) -> str:
        return f"Its observed outcome is {format_number(self.y[row], '.4g')}."

    def tabulate_samples(self, mask: np.ndarray) -> pd.DataFrame:
        """Tabulate the values, outcomes and explained predictions of the samples in `mask`."""
        table = self.model.explain_all(self.X[mask])
        table.insert(0, "outcome", self.y[mask])
        return pd.concat([self.X[mask], table], axis=1)


class ClassPredictions(Predictions):
    """Predictions of classes. `true_indices` and `predicted_indices` refer to `model.classes`."""

    def __init__(self, model: Any, X: pd.DataFrame, y: pd.Series) -> None:
        super().__init__(model, X, y)
        self.class_names = np.array(get_class_names(model.classes), object)
        self.true_indices = encode_classes(y, model.classes)
        self.predicted_indices = encode_classes(self.predicted, model.classes)

    @cached_property
    def group_masks(self) -> dict[str, np.ndarray]:
        true, predicted = self.true_indices, self.predicted_indices
        if len(self.class_names) > 2:
            return {"Mistakes": predicted != true}
        return {"False positives": predicted > true, "False negatives": predicted < true}

    def render_performance(self, rows: np.ndarray, selection: np.ndarray | None) -> Html:
        true, predicted = self.true_indices, self.predicted_indices
        cells = (
            () if selection is None else {*zip(true[selection], predicted[selection], strict=True)}
        )
        matrix = count_confusion(true[rows], predicted[rows], self.model.classes)
        return render_titled("Confusion matrix", render_confusion_table(matrix, cells))

    def format_columns(self, rows: np.ndarray) -> dict[str, list[str]]:
        true = self.class_names[self.true_indices[rows]]
        predicted = self.class_names[self.predicted_indices[rows]]
        marks = np.where(true == predicted, "✓ right", "✗ wrong")
        return {"True": true.tolist(), "Predicted": predicted.tolist(), "": marks.tolist()}

    def describe_outcome(self, row: int) -> str:
        true, predicted = self.true_indices[row], self.predicted_indices[row]
        verdict = "right" if true == predicted else "wrong"
        if true != predicted and len(self.class_names) == 2:
            verdict = "a false positive" if predicted else "a false negative"
        return f"Its true class is “{self.class_names[true]}”, so the prediction is {verdict}."

    def select_cell(self, cell: tuple[int, int]) -> tuple[str, np.ndarray]:
        """Get the title of a confusion cell, and the mask of its samples."""
        title = "True {}, predicted {}".format(*self.class_names[list(cell)])
        return title, (self.true_indices == cell[0]) & (self.predicted_indices == cell[1])


def predict_samples(model: Any, X: pd.DataFrame | None, y: pd.Series | None) -> Any:
    """Return the `Predictions` of `model`, or None without labelled samples."""
    if X is None or y is None:
        return None
    return (ClassPredictions if model.classes else Predictions)(model, X, y)
