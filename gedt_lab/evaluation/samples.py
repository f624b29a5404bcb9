"""Validated samples, and their splits into folds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.model_selection import KFold, PredefinedSplit, StratifiedKFold, check_cv

from gedt_lab.datasets.frames import to_frame
from gedt_lab.datasets.outcome import check_no_missing_outcome, is_continuous, order_classes
from gedt_lab.datasets.sample_metadata import get_families
from gedt_lab.errors import DataError, EvolutionError
from gedt_lab.evaluation.grouping import assign_group_folds, label_duplicates, merge_groups
from gedt_lab.evaluation.introspection import check_estimator, find_parameters
from gedt_lab.formatting import format_count, format_label
from gedt_lab.parameter_checks import check_integer

type Split = tuple[np.ndarray, np.ndarray]  # the indices of the training rows and of the test rows


@dataclass(frozen=True)
class Samples:
    """Validated predictors and outcomes."""

    X: Any  # a DataFrame or an array, as the estimator will receive it
    y: pd.Series
    names: list[str]
    classes: tuple[Any, ...]  # the case last; empty for a regressor
    duplicates: np.ndarray | None = None  # labels that duplicates share; None if there are none
    families: np.ndarray | None = None  # family IDs, missing where unknown

    @classmethod
    def from_arrays(cls, model: Any, X: Any, y: Any) -> Samples:
        check_estimator(model)
        frame, y = to_frame(X), y.squeeze(axis=1) if isinstance(y, pd.DataFrame) else y
        if np.ndim(y) != 1 or len(y) != len(frame):
            raise DataError(f"y needs one outcome for each of the {len(frame):,} samples in X.")
        y = y if isinstance(y, pd.Series) else pd.Series(np.asarray(y), frame.index)
        check_no_missing_outcome(y)
        if is_classifier(model) and is_continuous(y) and y.value_counts().min() == 1:
            raise DataError("The outcome is quantitative, so it needs a regressor.")
        case = next(iter(find_parameters(model, "case").values()), None)
        classes = tuple(order_classes(y, case)) if is_classifier(model) else ()
        X = X if isinstance(X, pd.DataFrame | np.ndarray) else frame
        labels = label_duplicates(frame)
        duplicates = labels if labels.max(initial=-1) + 1 < len(labels) else None
        return cls(X, y, [*frame], classes, duplicates, _get_informative_families(frame))

    def take_rows(self, indices: np.ndarray) -> Samples:
        """Select rows. pandas propagates `attrs`, which hold the alleles and the case label."""
        return Samples(self.X.take(indices, axis=0), self.y.take(indices), self.names, self.classes)

    def compute_missing_share(self, variables: Sequence[str]) -> float:
        """Compute the share of samples in which any of `variables` is missing."""
        indices = np.flatnonzero(pd.Index(self.names).isin(variables))
        return float(np.asarray(pd.isna(self.X.take(indices, axis=1)), bool).any(axis=1).mean())

    def make_splits(self, cv: Any, seed: int, groups: Any = None) -> list[Split]:
        """Split the samples. No split trains on a duplicate of a sample that it holds out.

        `cv` and `groups` are as in `cross_validate`.
        """
        if groups is not False:
            check_groups(groups, len(self.y))
        if isinstance(cv, str):
            raise EvolutionError(f"cv must be a number of folds or a splitter, not {cv!r}.")
        if hasattr(cv, "split") or isinstance(cv, Iterable):
            pairs = check_cv(cv).split(self.X, self.y, None if groups is False else groups)
        else:
            pairs = self._create_splitter(cv, seed, groups).split(self.X, self.y)
        indices = np.arange(len(self.y))
        splits = [(indices[train], indices[test]) for train, test in pairs]
        if any(np.isin(test, train).any() for train, test in splits):
            raise DataError("A split holds out samples that it also trains on.")
        if (labels := self.duplicates) is not None:
            splits = [
                (train[~np.isin(labels[train], labels[test])], test) for train, test in splits
            ]
        if not splits or not all(len(train) and len(test) for train, test in splits):
            raise DataError("Every split needs some training samples and some held-out ones.")
        return splits

    def describe_grouping(self, cv: Any, groups: Any) -> list[str]:
        """Describe the samples that `make_splits` keeps together without being asked."""
        notes = []
        if self.duplicates is not None:
            count = format_count(len(self.y) - int(self.duplicates.max()) - 1, "duplicate sample")
            notes.append(f"Found {count}; no fold is tested on a copy of a training sample.")
        if self.families is not None and groups is None and np.isscalar(cv):
            count = f"{pd.Series(self.families).nunique():,}"
            notes.append(f"Each of the {count} families is kept in one fold.")
        return notes

    def _create_splitter(self, fold_count: Any, seed: int, groups: Any) -> Any:
        check_integer("cv", fold_count, 2, max(2, len(self.y)))
        sizes = self.y.value_counts().loc[lambda counts: counts > 0]
        if self.classes and sizes.min() < fold_count:
            advice = f"Use at most {sizes.min()}." if sizes.min() > 1 else "Remove that sample."
            raise DataError(
                f"Class {format_label(sizes.idxmin())} has too few samples ({sizes.min()}) for "
                f"{fold_count} folds. {advice}"
            )
        groups = self.families if groups is None else None if groups is False else groups
        if groups is None and self.duplicates is None:
            splitter = StratifiedKFold if self.classes else KFold
            return splitter(fold_count, shuffle=True, random_state=seed % 2**32)
        labels = np.arange(len(self.y)) if self.duplicates is None else self.duplicates
        labels = labels if groups is None else merge_groups(labels, np.asarray(groups))
        strata = pd.factorize(self.y)[0] if self.classes else np.zeros(len(self.y), int)
        folds = assign_group_folds(labels, strata, fold_count, seed)
        if any(np.ptp(folds[strata == stratum]) == 0 for stratum in range(strata.max() + 1)):
            raise DataError(
                f"All {'samples of one class' if self.classes else 'samples'} are in one family or "
                "group, so no fold can hold it out. To split families, pass groups=False "
                "(--no-groups on the command line)."
            )
        return PredefinedSplit(folds)  # with fewer groups than folds, one fold for each group


def check_groups(groups: Any, sample_count: int, name: str = "groups") -> None:
    if groups is not None and np.shape(groups) != (sample_count,):
        raise DataError(f"{name} needs a label for each of the {sample_count:,} samples.")


def _get_informative_families(X: pd.DataFrame) -> np.ndarray | None:
    """Get the family IDs, unless they are all distinct or all equal."""
    if (families := get_families(X)) is None:
        return None
    is_informative = families.nunique(dropna=False) > 1 and families.dropna().duplicated().any()
    return families.to_numpy() if is_informative else None
