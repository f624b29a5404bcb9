"""Several models cross-validated on the same folds, with paired confidence intervals."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import t as t_distribution
from sklearn.base import is_classifier
from sklearn.utils import get_tags

from gedt_lab import display
from gedt_lab.datasets.frames import to_frame
from gedt_lab.datasets.outcome import is_continuous
from gedt_lab.errors import EvolutionError
from gedt_lab.estimators.registry import MODEL_KINDS
from gedt_lab.evaluation.introspection import find_parameters, name_estimators
from gedt_lab.evaluation.reference_models import count_parameters, create_reference_models
from gedt_lab.evaluation.samples import Samples
from gedt_lab.evaluation.validation import CrossValidation, cross_validate
from gedt_lab.parameter_checks import draw_seed

CONFIDENCE_LEVEL = 0.95


@dataclass(frozen=True, eq=False, repr=False)
class ModelComparison:
    """The result of `compare_models`.

    Attributes
    ----------
    validations : dict of CrossValidation
        Each model's results on the same folds, by name. The first is the reference.
    """

    validations: dict[str, CrossValidation]

    @property
    def reference(self) -> str:
        """The name of the model that `table` compares the others with."""
        return next(iter(self.validations))

    @cached_property
    def metric(self) -> str:
        """The score that is compared: AUC if every model has one, else the default score."""
        has_auc = all(result.auc is not None for result in self.validations.values())
        return "AUC" if has_auc else self.validations[self.reference].scoring

    @cached_property
    def fold_scores(self) -> pd.DataFrame:
        """The held-out `metric`, with a row for each fold and a column for each model."""
        return pd.DataFrame(
            {
                name: result.fold_aucs if self.metric == "AUC" else result.folds["test_score"]
                for name, result in self.validations.items()
            }
        )

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each model.

        test_score, auc: the mean held-out balanced accuracy or r², and AUC.
        difference, low, high: `metric` minus the reference's, with its paired 95% interval.
        variables, parameters: the folds' mean numbers of variables, and of leaves or weights.
        """
        rows = [
            (
                result.test_score,
                np.nan if result.auc is None else result.auc,
                *self.estimate_difference(name, self.reference),
                result.folds["variables"].map(len).mean(),
                np.mean([count_parameters(model) for model in result.models]),
            )
            for name, result in self.validations.items()
        ]
        columns = ["test_score", "auc", "difference", "low", "high", "variables", "parameters"]
        return pd.DataFrame(rows, pd.Index(self.validations, name="model"), columns)

    def estimate_difference(self, first: str, second: str) -> tuple[float, float, float]:
        """Estimate how far one model's `metric` exceeds another's.

        Folds share training rows, so their scores are correlated. The variance of the mean of k
        paired differences is therefore s² (1/k + test size / training size), the correction of
        Nadeau and Bengio (2003).

        Parameters
        ----------
        first, second : str
            The names of two models.

        Returns
        -------
        difference, low, high : float
            The mean difference and its 95% t interval. The limits are NaN for a single fold.
        """
        differences = (self.fold_scores[first] - self.fold_scores[second]).dropna()
        folds, count = self.validations[first].folds, len(differences)
        size_ratio = folds["test_samples"].sum() / folds["train_samples"].sum()
        standard_error = np.sqrt(differences.var() * (1 / max(count, 1) + size_ratio))
        margin = t_distribution.ppf((1 + CONFIDENCE_LEVEL) / 2, count - 1) * standard_error
        mean = float(differences.mean())
        return mean, float(mean - margin), float(mean + margin)

    def __repr__(self) -> str:
        return self.table.round(3).to_string()

    def _repr_html_(self) -> str:
        return display.render_model_comparison(self)


def compare_models(
    X: Any,
    y: Any,
    models: Any = None,
    cv: Any = 10,
    *,
    groups: Any = None,
    random_state: Any = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> ModelComparison:
    """Cross-validate several models on the same folds.

    Parameters
    ----------
    X, y : array-like
        The predictors and the outcome.
    models : list or dict by name of estimators, optional
        The first is the reference. The default is a tree, an additive model, a network, lasso
        logistic or linear regression, and gradient boosting, less any that cannot fit `y`.
    cv, groups, random_state, n_jobs, progress
        As in `cross_validate`.

    Returns
    -------
    ModelComparison
    """
    models = _create_default_models(X, y) if models is None else name_estimators(models)
    if len({is_classifier(model) for model in models.values()}) != 1:
        raise EvolutionError("models must be one or more classifiers, or one or more regressors.")
    seed, samples = draw_seed(random_state), Samples.from_arrays(next(iter(models.values())), X, y)
    if not np.isscalar(cv):  # a splitter may shuffle differently on each call
        cv = samples.make_splits(cv, seed, groups)
    options = {"groups": groups, "random_state": seed, "n_jobs": n_jobs, "progress": progress}
    return ModelComparison({k: cross_validate(m, X, y, cv, **options) for k, m in models.items()})


def _create_default_models(X: Any, y: Any) -> Mapping[str, Any]:
    outcome = pd.Series(np.asarray(y).ravel())
    is_quantitative, models = is_continuous(outcome), {}
    for kind in MODEL_KINDS.values():
        estimator = kind.regressor if is_quantitative else kind.classifier
        if estimator and find_parameters(model := estimator(), "search") == {"search": "guided"}:
            tags = get_tags(model).classifier_tags
            if is_quantitative or outcome.nunique() <= 2 or tags.multi_class:
                models[kind.label] = model
    return models | create_reference_models(is_quantitative, to_frame(X).shape)
