"""The standard models that `compare_models` includes, and the size of any fitted model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LassoCV, LogisticRegressionCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from gedt_lab.datasets.frames import to_frame
from gedt_lab.evaluation.introspection import get_final_estimator

_MAX_CATEGORIES = 32


class _BoostingImportances:
    """Exposes the trees of histogram gradient boosting, which has no public access to them."""

    _predictors: Any
    n_features_in_: int

    def get_nodes(self) -> np.ndarray:
        return np.concatenate([tree.nodes for trees in self._predictors for tree in trees])

    @property
    def feature_importances_(self) -> np.ndarray:
        splits = (nodes := self.get_nodes())[nodes["is_leaf"] == 0]
        return np.bincount(splits["feature_idx"], splits["gain"], self.n_features_in_)


class BoostingClassifier(_BoostingImportances, HistGradientBoostingClassifier):
    """`HistGradientBoostingClassifier`, with `feature_importances_`."""


class BoostingRegressor(_BoostingImportances, HistGradientBoostingRegressor):
    """`HistGradientBoostingRegressor`, with `feature_importances_`."""


def create_reference_models(is_quantitative: bool, shape: tuple[int, int]) -> dict[str, Pipeline]:
    """Create a lasso regression and gradient boosting. Each tunes itself on its training rows."""
    boosting: dict[str, Any] = {"max_depth": 4, "max_iter": 200, "early_stopping": True}
    if is_quantitative:
        name, linear = "Linear regression", LassoCV(alphas=15, eps=0.02, cv=3)
        ensemble = BoostingRegressor(**boosting)
    else:
        name = "Logistic regression"
        linear = LogisticRegressionCV(
            alphas=_choose_penalties(*shape),
            l1_ratios=(1,),
            cv=3,
            scoring="neg_log_loss",
            class_weight="balanced",
        )
        ensemble = BoostingClassifier(**boosting, class_weight="balanced")
    imputer = SimpleImputer(keep_empty_features=True)
    return {
        name: make_pipeline(*_create_encoding_steps(), imputer, StandardScaler(), linear),
        "Gradient boosting": make_pipeline(*_create_encoding_steps(), ensemble),
    }


def _choose_penalties(sample_count: int, column_count: int) -> np.ndarray:
    """Choose L1 penalties, descending from the one that excludes every column of pure noise."""
    noise_bound = 0.5 * np.sqrt(2 * sample_count * np.log(column_count + 1))
    smallest = 0.05 if sample_count > 10 * column_count else 0.5  # dense wide fits are slow
    return noise_bound * np.geomspace(1, smallest, 5)


def _create_encoding_steps() -> list[Any]:
    """Create pipeline steps that one-hot encode text columns and pass numbers through."""
    encoder = OneHotEncoder(
        handle_unknown="ignore", max_categories=_MAX_CATEGORIES, sparse_output=False
    )
    is_text = make_column_selector(dtype_exclude=["number", "bool"])
    return [
        FunctionTransformer(_convert_to_frame, feature_names_out=_get_frame_names),
        make_column_transformer((encoder, is_text), remainder="passthrough"),
    ]


def _convert_to_frame(X: Any) -> pd.DataFrame:
    frame = to_frame(X).copy(deep=False)
    frame.attrs = {}  # pandas would copy them for each column that scikit-learn reads
    return frame


def _get_frame_names(transformer: Any, names: Sequence[str]) -> Sequence[str]:
    has_names = hasattr(transformer, "feature_names_in_")
    return names if has_names else to_frame(np.zeros((1, len(names)))).columns


def count_parameters(model: Any) -> float:
    """Count a fitted model's leaves, or its non-zero weights; NaN for an unknown kind of model."""
    final = get_final_estimator(model)
    if hasattr(final, "phenotype_"):
        return final.phenotype_.parameter_count
    if isinstance(final, _BoostingImportances):
        return int(final.get_nodes()["is_leaf"].sum())
    if hasattr(final, "coef_"):
        return int(np.count_nonzero(final.coef_) + np.size(getattr(final, "intercept_", ())))
    return final.get_n_leaves() if hasattr(final, "get_n_leaves") else np.nan
