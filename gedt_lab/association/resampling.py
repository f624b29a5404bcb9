"""Null distributions of the outcome that keep the effects of covariates and ancestry."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from gedt_lab.association.cohort import Cohort
from gedt_lab.association.findings import ForwardSelection

_STRATUM_COUNT, _MIN_STRATUM_SIZE = 100, 10


def stratify_by_risk(cohort: Cohort) -> np.ndarray:
    """Label the training rows so that those with similar fitted values share a label.

    Permuting the outcome within these strata keeps its association with the null model's columns.
    """
    fitted = cohort.null_model.fitted[:, cohort.representatives].round(6)
    _, ranks, counts = np.unique(fitted, axis=1, return_inverse=True, return_counts=True)
    size = max(len(ranks) // _STRATUM_COUNT, _MIN_STRATUM_SIZE)
    return ((counts.cumsum() - counts) // size)[ranks]  # equal values are never split


class MainEffectsModel(NamedTuple):
    """A fitted model with no interaction, from which outcomes are drawn."""

    fitted: np.ndarray  # [class or 1, training row]: probabilities, or the trait's mean
    residuals: np.ndarray | None  # of a quantitative trait

    def draw_outcome(self, rng: np.random.Generator) -> np.ndarray:
        """Draw class indices, or a trait from the fitted values plus permuted residuals."""
        if self.residuals is not None:
            return self.fitted[0] + rng.permutation(self.residuals)
        thresholds = self.fitted.cumsum(axis=0)[:-1] / self.fitted.sum(axis=0)
        return (rng.random(self.fitted.shape[1]) > thresholds).sum(axis=0)


def fit_main_effects(cohort: Cohort, names: Collection[str]) -> MainEffectsModel:
    """Fit the covariates, ancestry, all main effects with evidence, and those of `names`."""
    selection = ForwardSelection(cohort)
    selection.select_variables(np.arange(len(cohort.is_genetic)))
    null_model = selection.scorer.null_model
    for variable, name in enumerate(cohort.variables.names):
        if name in names and not selection.scorer.is_known[variable]:
            null_model = null_model.add_columns(
                selection.encode_term(selection.scorer, (variable,))
            )
    fitted = null_model.fitted[:, cohort.representatives]
    if null_model.is_quantitative:
        return MainEffectsModel(fitted, null_model.outcome[0, cohort.representatives] - fitted[0])
    return MainEffectsModel(np.vstack([1 - fitted, fitted]) if len(fitted) == 1 else fitted, None)
