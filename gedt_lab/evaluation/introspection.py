"""Uniform access to any estimator: an evolved one, scikit-learn's, a Pipeline or a grid search."""

from collections.abc import Collection, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from gedt_lab.errors import EvolutionError
from gedt_lab.parameter_checks import draw_seed


def check_estimator(model: Any) -> None:
    if isinstance(model, type) or not all(hasattr(model, m) for m in ("fit", "get_params")):
        raise EvolutionError(
            f"model must be an estimator, such as GEDTClassifier(), not {type(model).__name__}."
        )


def name_estimators(estimators: Any) -> dict[str, Any]:
    """Validate one estimator, a list or a dict of them, and key them by distinct names."""
    if not isinstance(estimators, Mapping):
        models = estimators if isinstance(estimators, list | tuple) else [estimators]
        names = [type(model).__name__.removesuffix("Classifier") for model in models]
        names = [s if names.count(s) == 1 else f"{s} {n}" for n, s in enumerate(names, 1)]
        estimators = dict(zip(names, models, strict=True))
    for model in estimators.values():
        check_estimator(model)
    return {str(name): model for name, model in estimators.items()}


def find_parameters(model: Any, name: str) -> dict[str, Any]:
    """Find the parameter `name` in `model` and its nested estimators, keyed for `set_params`."""
    return {k: v for k, v in model.get_params().items() if k.rpartition("__")[2] == name}


def resolve_seed(model: Any, random_state: Any) -> int:
    """Draw a seed from `random_state` or, if that is None, use the model's integer seed."""
    seeds = [s for s in find_parameters(model, "random_state").values() if isinstance(s, Integral)]
    return draw_seed(seeds[0] if seeds and random_state is None else random_state)


def clone_with_seed(model: Any, seed: int, keep_existing: bool = False) -> Any:
    """Clone `model` with `random_state=seed`. `keep_existing` preserves any integer seed."""
    seeds = find_parameters(model, "random_state")
    keys = [key for key in seeds if not (keep_existing and isinstance(seeds[key], Integral))]
    return clone(model).set_params(**dict.fromkeys(keys, seed))


def fit_quietly(model: Any, X: Any, y: Any) -> Any:
    """Fit with `progress=False`. An interrupted fit raises `KeyboardInterrupt`."""
    progress = find_parameters(model, "progress")
    model.set_params(**dict.fromkeys(progress, False)).fit(X, y)
    if getattr(get_final_estimator(model), "interrupted_", False):
        raise KeyboardInterrupt
    return model.set_params(**progress)


def get_final_estimator(model: Any) -> Any:
    """Get the predicting estimator inside any Pipeline or fitted parameter search."""
    inner = model[-1] if isinstance(model, Pipeline) else getattr(model, "best_estimator_", None)
    return model if inner is None else get_final_estimator(inner)


def get_variables(model: Any, names: Sequence[str], order: int | None = None) -> list[str]:
    """Get the columns among `names` that a fitted model uses, by descending importance.

    With `order`, get its best set of that size: from `front_`, or else its leading variables.
    """
    if hasattr(model, "best_estimator_"):
        return get_variables(model.best_estimator_, names, order)
    if isinstance(model, Pipeline):
        return _trace_pipeline_variables(model, names, order)
    if hasattr(model, "variables_"):
        best = getattr(model, "front_", {}).get(order)
        variables = list(best.variables if best else model.variables_)
        if not hasattr(model, "feature_names_in_"):  # fitted to an array, so they are V1, V2, ...
            names_by_default = {f"V{index + 1}": name for index, name in enumerate(names)}
            variables = [names_by_default.get(name, name) for name in variables]
        return variables[:order]
    if (weights := getattr(model, "feature_importances_", None)) is None:
        weights = np.abs(np.atleast_2d(getattr(model, "coef_", np.ones(len(names))))).sum(axis=0)
    return [names[i] for i in np.argsort(-weights, kind="stable") if weights[i] > 0][:order]


def _trace_pipeline_variables(
    model: Pipeline, names: Sequence[str], order: int | None
) -> list[str]:
    features, columns = list(names), set(names)
    for step in (step for _, step in model.steps[:-1] if step not in (None, "passthrough")):
        if not hasattr(step, "get_feature_names_out"):  # its output names cannot be traced
            if not hasattr(final := get_final_estimator(model), "feature_names_in_"):
                return list(names)[:order]
            features = list(final.feature_names_in_)
            break
        features = list(step.get_feature_names_out(features))
    used = get_variables(model[-1], features, order)
    return list(dict.fromkeys(_find_source_column(feature, columns) for feature in used))


def _find_source_column(feature: str, columns: Collection[str]) -> str:
    """Map a name such as `onehot__rs12_2` to its column. One that mixes columns is unchanged."""
    for name in (feature, feature.partition("__")[2]):
        while name and name not in columns:
            name = name.rpartition("_")[0]
        if name:
            return name
    return feature
