"""The principal components and the duplicates of a table of samples, without a search."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gedt_lab.association.cohort import AdjustmentConfig, prepare_cohort
from gedt_lab.datasets.columns import describe_columns
from gedt_lab.scoring.targets import RegressionTarget

COMPONENT_PREFIX = "ancestry PC"


class SampleStructure(NamedTuple):
    components: np.ndarray  # (samples, components), standardised
    distinct_rows: np.ndarray  # the first row of each group of duplicates

    def append_components(self, covariates: pd.DataFrame) -> pd.DataFrame:
        """Add a column per component to a table with a row per sample."""
        columns = enumerate(self.components.T, 1)
        return covariates.assign(
            **{f"{COMPONENT_PREFIX}{number}": scores for number, scores in columns}
        )


def infer_sample_structure(X: pd.DataFrame, ancestry: Any) -> SampleStructure:
    """Infer what an estimator with this value of `ancestry` would adjust for."""
    target = RegressionTarget(np.arange(len(X)))  # neither result depends on the outcome
    cohort = prepare_cohort(X, describe_columns(X), target, AdjustmentConfig(None, ancestry))
    scores = cohort.adjustment.component_scores
    return SampleStructure(np.empty((len(X), 0)) if scores is None else scores, cohort.rows)
