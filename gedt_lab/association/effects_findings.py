"""The findings of a fitted model, with their effects under the model's own adjustment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gedt_lab.association.effects import MAX_EFFECT_VARIABLES, Effect, estimate_effect
from gedt_lab.association.effects_ancestry import infer_sample_structure
from gedt_lab.association.interactions import FINDING_VERDICTS
from gedt_lab.datasets.frames import to_frame
from gedt_lab.datasets.training_frame import decode_training_frame
from gedt_lab.errors import DataError

_MAX_TABULATED_EFFECTS = 20


def select_finding_rows(model: Any) -> pd.DataFrame:
    """Select the rows of `interactions_` that are findings of their own. There may be none."""
    if not hasattr(model, "interactions_"):
        return pd.DataFrame(columns=["variables", "order", "loci", "verdict"])
    return model.interactions_[model.interactions_["verdict"].isin(FINDING_VERDICTS)]


class FindingEffects:
    """Estimates effects in `X` and `y`, adjusted as `model` was.

    The components and duplicates are inferred from `X`, which need not be the training set.
    """

    def __init__(self, model: Any, X: Any, y: Any) -> None:
        self.model, self.X = model, decode_training_frame(to_frame(X))
        self.y = y if isinstance(y, pd.Series) else pd.Series(y, name="outcome")
        self.covariates = [name for name in model.adjustment_.covariates if name in self.X]
        self.structure = infer_sample_structure(self.X, model.adjustment_.component_count)

    def select_rows(self, mask: np.ndarray | None = None) -> np.ndarray:
        """Select the indices of the distinct samples within `mask`."""
        rows = self.structure.distinct_rows
        return rows if mask is None else rows[mask[rows]]

    def estimate_effect(self, variables: Sequence[str], mask: np.ndarray | None = None) -> Effect:
        """Estimate the effect of `variables`. Over two classes, the last is the case."""
        rows, classes = self.select_rows(mask), self.model.phenotype_.classes
        covariates = self.X[self.covariates]
        if not set(variables) <= set(self.covariates):  # a site may be a proxy of the components
            covariates = self.structure.append_components(covariates)
        return estimate_effect(
            self.X.filter(variables).iloc[rows],
            self.y.iloc[rows],
            variables,
            covariates.iloc[rows],
            case=classes[-1] if classes else None,
            quantitative=not classes,
        )

    def estimate_all(self, max_count: int) -> dict[int, Effect]:
        """Estimate the first `max_count` findings that have an estimable effect, keyed by rank."""
        findings, effects = select_finding_rows(self.model), {}
        for row in findings[findings["order"] <= MAX_EFFECT_VARIABLES].head(max_count).itertuples():
            try:
                effects[row.Index] = self.estimate_effect(row.variables)
            except (
                DataError
            ):  # such as a category with too many levels; the finding is still listed
                continue
        return effects


def tabulate_result_files(model: Any, X: Any, y: Any) -> dict[str, pd.DataFrame]:
    """Tabulate a fitted model's findings for CSV files.

    Parameters
    ----------
    model : fitted estimator
    X, y
        The samples in which to estimate the effects.

    Returns
    -------
    dict of str to DataFrame
        "effects" has a row per genotype of the leading findings, "effect-tests" a row per test of
        each, and "snps" a row per SNP. A table with no rows is omitted. No index holds data.
    """
    tables, cells, tests = {}, [], []
    effects = FindingEffects(model, X, y).estimate_all(_MAX_TABULATED_EFFECTS)
    for rank, effect in effects.items():
        keys = {"rank": rank, "variables": " × ".join(effect.variables)}
        shared = {"case": effect.case, "adjusted_for": ", ".join(effect.summarise_covariates())}
        for levels, row in zip(effect.levels, effect.table.to_dict("records"), strict=True):
            labels = {"levels": " × ".join(effect.format_levels(levels))}
            cells.append(keys | labels | row | {"reference": levels == effect.reference} | shared)
        tests += [keys | row | shared for row in effect.tests.reset_index().to_dict("records")]
    if effects:
        tables = {"effects": pd.DataFrame(cells), "effect-tests": pd.DataFrame(tests)}
    if len(snps := getattr(model, "snp_statistics_", pd.DataFrame())):
        tables["snps"] = snps.assign(locus=snps.index.map(model.loci_.get)).reset_index()
    return tables
