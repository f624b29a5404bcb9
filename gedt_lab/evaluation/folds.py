"""The fitting and scoring of one fold."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import get_scorer, get_scorer_names, r2_score

from gedt_lab.datasets.alignment import DataWarning
from gedt_lab.errors import EvolutionError, suggest_name
from gedt_lab.evaluation.introspection import clone_with_seed, fit_quietly, get_variables
from gedt_lab.evaluation.samples import Samples, Split
from gedt_lab.search.pair_screen import PairShortlist, active_shortlist
from gedt_lab.trees.confusion import ConfusionMatrix

FOLD_COLUMNS = [
    *("variables", "train_score", "test_score"),
    *("train_missing", "test_missing", "train_samples", "test_samples"),
]


class Fold(NamedTuple):
    """The result of one fold."""

    model: Any
    summary: dict[str, Any]  # its row of `CrossValidation.folds`
    predictions: pd.DataFrame  # its rows of `CrossValidation.predictions`


def run_fold(model: Any, train: Samples, test: Samples, scoring: Any = None) -> Fold:
    """Fit `model` to `train` alone, and score it on `train` and on `test`."""
    fit_quietly(model, train.X, train.y)
    variables, predicted = tuple(get_variables(model, train.names)), model.predict(test.X)
    if scoring is None:
        train_score = compute_default_score(train.y, model.predict(train.X), train.classes)
        test_score = compute_default_score(test.y, predicted, train.classes)
    else:
        train_score, test_score = (
            float(get_scorer(scoring)(model, s.X, s.y)) for s in (train, test)
        )
    columns = {"outcome": test.y.to_numpy(), "predicted": predicted}
    if len(train.classes) == 2 and hasattr(model, "predict_proba"):
        is_case = model.classes_ == train.classes[1]
        columns["case_probability"] = model.predict_proba(test.X) @ is_case
    missing = train.compute_missing_share(variables), test.compute_missing_share(variables)
    values = variables, train_score, test_score, *missing, len(train.y), len(test.y)
    summary = dict(zip(FOLD_COLUMNS, values, strict=True))
    return Fold(model, summary, pd.DataFrame(columns, test.y.index.to_flat_index()))


def run_split(
    model: Any,
    samples: Samples,
    scoring: Any,
    split: Split,
    seed: int,
    shortlist: PairShortlist | None = None,
) -> Fold:
    """Run one fold with its own `seed`: with a shared seed, folds would agree on noise."""
    train, test = map(samples.take_rows, split)
    with active_shortlist.set(shortlist):
        return run_fold(clone_with_seed(model, seed), train, test, scoring)


def compute_default_score(y: Any, predicted: Any, classes: Sequence[Any]) -> float:
    """Compute balanced accuracy, or r² if `classes` is empty; NaN where it is undefined."""
    if not classes:
        return float(r2_score(y, predicted)) if np.ptp(np.asarray(y, float)) else np.nan
    confusion = ConfusionMatrix.of(y, predicted, classes)
    return confusion.balanced_accuracy if confusion.counts.sum(axis=1).all() else np.nan


def compute_test_score(folds: Sequence[Fold], classes: Sequence[Any], scoring: Any = None) -> float:
    """Average the folds' test scores; if one is undefined, score the pooled predictions."""
    mean = float(np.mean([fold.summary["test_score"] for fold in folds]))
    if scoring is not None or not np.isnan(mean):
        return mean
    pooled = pd.concat(fold.predictions for fold in folds)
    if classes:
        return ConfusionMatrix.of(pooled.outcome, pooled.predicted, classes).balanced_accuracy
    return compute_default_score(pooled.outcome, pooled.predicted, classes)


def get_score_name(scoring: Any, classes: Sequence[Any]) -> str:
    """Get the display name of `scoring`, or raise `EvolutionError` if it is unknown."""
    if scoring is None:
        return "balanced accuracy" if classes else "r²"
    if callable(scoring):
        return "score"
    if scoring not in get_scorer_names():
        hint = suggest_name(str(scoring), get_scorer_names())
        raise EvolutionError(f"scoring={scoring!r} is not a scikit-learn scorer.{hint}")
    return {"r2": "r²", "roc_auc": "AUC", "f1": "F1"}.get(scoring, scoring.replace("_", " "))


def count_variables(variable_sets: Iterable[Iterable[str]]) -> dict[str, int]:
    """Count the sets that contain each variable, in descending order."""
    return dict(Counter(name for variables in variable_sets for name in variables).most_common())


def ignore_unseen_values() -> warnings.catch_warnings:
    """Suppress `DataWarning`: a rare category is often absent from a fold's training rows."""
    return warnings.catch_warnings(action="ignore", category=DataWarning)
