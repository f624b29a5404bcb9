"""The estimator base, specialised for classes and for a quantitative outcome."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin

from gedt_lab.errors import EvolutionError
from gedt_lab.estimators.base import EvolvedEstimator
from gedt_lab.scoring.metrics import BINARY_METRICS, CLASSIFICATION_METRICS
from gedt_lab.scoring.targets import ClassTarget, RegressionTarget


@dataclass(eq=False, repr=False, kw_only=True)
class EvolvedClassifier(ClassifierMixin, EvolvedEstimator):
    """An evolved estimator for classes."""

    _metrics = CLASSIFICATION_METRICS
    _lexicase_name = "lexicase"

    case: Any = None

    def _build_target(self, y: pd.Series) -> ClassTarget:
        target = ClassTarget(y, self.case, balanced=self.fitness != "accuracy")
        if (count := len(target.classes)) > 2 and self.fitness in BINARY_METRICS:
            raise EvolutionError(f"fitness={self.fitness!r} needs two classes, not {count}.")
        self.classes_ = np.unique(y)
        return target

    def predict(self, X: Any) -> np.ndarray:
        """Predict each sample's class.

        Parameters
        ----------
        X : DataFrame or array
            Columns match by name if both X and the training data have names, else by position.

        Returns
        -------
        ndarray of shape (samples,)
        """
        X = self._validate_new_data(X)
        return self.phenotype_.predict(X).astype(self.classes_.dtype)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Compute the accuracy on X and y, with y in either cohort's class labels."""
        return float(super().score(X, self.align_outcome(y), sample_weight))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict class probabilities. Unless `fitness="accuracy"`, they assume equal classes.

        Parameters
        ----------
        X : DataFrame or array
            As for `predict`.

        Returns
        -------
        ndarray of shape (samples, classes)
            The columns are in the order of `classes_`.
        """
        X = self._validate_new_data(X)
        order = [self.phenotype_.classes.index(label) for label in self.classes_]
        return self.phenotype_.predict_proba(X)[:, order]


@dataclass(eq=False, repr=False, kw_only=True)
class EvolvedRegressor(RegressorMixin, EvolvedEstimator):
    """An evolved estimator for a quantitative outcome."""

    _metrics = ("r2",)
    _lexicase_name = "epsilon-lexicase"

    fitness: str = "r2"

    def _build_target(self, y: pd.Series) -> RegressionTarget:
        return RegressionTarget(y)

    def predict(self, X: Any) -> np.ndarray:
        """Predict each sample's outcome, in the outcome's own units.

        Parameters
        ----------
        X : DataFrame or array
            Columns match by name if both X and the training data have names, else by position.

        Returns
        -------
        ndarray of shape (samples,)
        """
        X = self._validate_new_data(X)
        return self.phenotype_.predict(X)
