"""A data set's split into training and held-out rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from gedt_lab.datasets import Dataset
from gedt_lab.datasets.outcome import is_continuous
from gedt_lab.datasets.sample_metadata import get_families
from gedt_lab.evaluation.grouping import label_duplicates, merge_groups
from gedt_lab.trees.data_rules import DataTerminals
from gedt_lab.widgets.sources import DataSource

DEFAULT_HELD_OUT_FRACTION = 0.25


class Rows(NamedTuple):
    X: pd.DataFrame
    y: pd.Series


@dataclass(frozen=True, eq=False)
class DataSplit:
    """A data set with `fraction` of each class held out; `seed` selects the rows."""

    source: DataSource
    fraction: float
    seed: int

    @property
    def data(self) -> Dataset:
        return self.source.dataset

    @cached_property
    def held_out_mask(self) -> np.ndarray:
        """Systematic sample of each shuffled class. scikit-learn's splits select other rows.

        A family or a set of duplicates is sampled as one unit, in the class of its first member.
        """
        mask = np.zeros(len(self.data.X), bool)
        if not self.fraction or self.data.y is None:
            return mask
        groups = _label_groups(self.data.X)
        order = np.random.default_rng(self.seed).permutation(len(mask))
        order = order[~pd.Index(groups[order]).duplicated()]
        y = self.data.y.iloc[order]
        strata = mask[order] if is_continuous(self.data.y) else y.to_numpy()
        rank = y.groupby(strata).cumcount().to_numpy()
        is_held_out = (rank + 1) * self.fraction // 1 > rank * self.fraction // 1
        return np.isin(groups, groups[order[is_held_out]])

    @cached_property
    def training(self) -> Rows | None:
        return self._select_rows(~self.held_out_mask)

    @cached_property
    def held_out(self) -> Rows | None:
        return self._select_rows(self.held_out_mask)

    @cached_property
    def terminals(self) -> DataTerminals | None:
        """The terminals that the training rows supply to a grammar."""
        return self.training and DataTerminals(*self.training)

    def _select_rows(self, mask: np.ndarray) -> Rows | None:
        X, y = self.data.X, self.data.y
        if y is None:
            return None
        return Rows(X, y) if mask.all() else Rows(X[mask], y[mask])


def _label_groups(X: pd.DataFrame) -> np.ndarray:
    """Label the rows, so that duplicates and the members of a family share a label."""
    labels, families = label_duplicates(X), get_families(X)
    if families is None or families.nunique(dropna=False) == 1:  # one ID for all is a placeholder
        return labels
    return merge_groups(labels, families.to_numpy())
