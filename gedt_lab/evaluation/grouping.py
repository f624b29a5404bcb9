"""Samples that are not independent: duplicates, families, and overlap between two cohorts."""

import string
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.stats import binom

from gedt_lab.association.duplicates import label_duplicate_rows, select_panel_names
from gedt_lab.association.relatedness import find_cohort_overlap
from gedt_lab.datasets.alignment import DataWarning, align_columns
from gedt_lab.datasets.columns import Column, describe_columns
from gedt_lab.datasets.training_frame import decode_training_frame
from gedt_lab.errors import DataError

_MIN_AGREEMENT = 0.9  # the share of equal values in two records of one sample
_OVERLAP_SIGNIFICANCE = 1e-6


def label_duplicates(X: pd.DataFrame) -> np.ndarray:
    """Label the rows of `X` from 0, so that near-identical genotypes share a label."""
    panel = _decode_panel(X, select_panel_names(X.columns))
    return label_duplicate_rows(panel, describe_columns(panel))


def merge_groups(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Label the samples from 0, so that any two with an equal label in either array share one.

    `first` holds integers from 0. A missing value in `second` matches no other sample.
    """
    codes, size = pd.factorize(second)[0], len(first)
    edges = first[codes >= 0], size + codes[codes >= 0]
    graph = coo_array((np.ones(len(edges[0])), edges), shape=(2 * size, 2 * size))
    return pd.factorize(connected_components(graph, directed=False)[1][first])[0]


def assign_group_folds(
    groups: np.ndarray, strata: np.ndarray, fold_count: int, seed: int
) -> np.ndarray:
    """Assign each sample a fold index, so that groups stay whole and strata are balanced.

    The largest group goes first, to the fold with the smallest shares of its strata. The time is
    linear in the number of groups, and about a hundredth of `StratifiedGroupKFold`'s.
    """
    counts = np.zeros((groups.max() + 1, strata.max() + 1))
    np.add.at(counts, (groups, strata), 1)
    shares, shuffled = (
        counts / counts.sum(axis=0),
        np.random.default_rng(seed).permutation(len(counts)),
    )
    loads, folds = np.zeros((fold_count, counts.shape[1])), np.empty(len(counts), int)
    for rank, group in enumerate(
        shuffled[np.argsort(-counts.sum(axis=1)[shuffled], kind="stable")]
    ):
        folds[group] = rank if rank < fold_count else (loads @ shares[group]).argmin()
        loads[folds[group]] += shares[group]
    return folds[groups]


def find_shared_samples(train: pd.DataFrame, test: pd.DataFrame) -> pd.Index:
    """Find the index labels of the samples in `test` that are also in `train`.

    A sample is shared if its ID is, or if its genotypes are near-identical. IDs that only number
    the rows of both files (0, 1, ... or S1, S2, ...) count only where the values agree too.
    """
    train_values, test_values, is_snp = _align_panels(train, test)
    is_shared = find_cohort_overlap(train_values[:, is_snp], test_values[:, is_snp]) >= 0
    is_first = ~train.index.duplicated()
    rows = train.index[is_first].get_indexer(test.index)
    has_id = rows >= 0
    if not (_is_row_numbering(train.index) and _is_row_numbering(test.index)):
        is_shared |= has_id
    elif has_id.any() and is_snp.size:
        paired = train_values[is_first][rows[has_id]]
        is_shared[has_id] |= _match_records(paired, test_values[has_id], train_values)
    return test.index[is_shared]


def _decode_panel(X: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Decode letter genotypes and missing codes as `fit` does. `fit` reports any problem."""
    with warnings.catch_warnings(action="ignore", category=DataWarning), suppress(DataError):
        return decode_training_frame(X[names])
    return X[names]


def _align_panels(train: pd.DataFrame, test: pd.DataFrame) -> tuple[np.ndarray, ...]:
    """Code the common columns of both cohorts alike, as numbers; also flag the SNPs."""
    names = select_panel_names(train.columns.intersection(test.columns, sort=False))
    panels, values, is_snp = (_decode_panel(train, names), test[names]), [], []
    for column, pooled in _pool_columns(panels, list(describe_columns(panels[0]).values())):
        if column.kind == "categorical":
            codes = pd.Index(column.levels).get_indexer(pooled)
            pooled = np.where(codes < 0, np.nan, codes)
        values.append(pooled)
        is_snp.append(column.kind == "snp")
    matrix = np.array(values, np.float32).reshape(len(values), len(train) + len(test)).T
    return matrix[: len(train)], matrix[len(train) :], np.array(is_snp, bool)


def _pool_columns(
    panels: Sequence[pd.DataFrame], columns: list[Column]
) -> Iterator[tuple[Column, np.ndarray]]:
    """Yield each column's values in all panels, bisecting to skip those that cannot be aligned.

    A SNP with other alleles in the test set is an error only if the model uses it.
    """
    try:
        aligned = [align_columns(panel, columns) for panel in panels]
    except DataError:
        if middle := len(columns) // 2:
            yield from _pool_columns(panels, columns[:middle])
            yield from _pool_columns(panels, columns[middle:])
    else:
        yield from ((c, np.concatenate([one[c.name] for one in aligned])) for c in columns)


def _is_row_numbering(index: pd.Index) -> bool:
    """Whether `index` holds row positions, or counts up from 0 or 1 after any prefix."""
    if index.dtype.kind in "iu":
        return True
    ids = index.to_flat_index().map(str)
    prefixes = ids.str.rstrip(string.digits)
    if prefixes.nunique() > 1 or prefixes[0] in ids:
        return False
    numbers = np.unique([float(text) for text in ids.str.removeprefix(prefixes[0])])
    return bool(numbers[0] <= 1 and numbers[-1] <= 2 * len(numbers))  # some rows may be dropped


def _match_records(first: np.ndarray, second: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Flag the equal pairs of rows, unless random pairs with `reference` agree about as often."""
    rng = np.random.default_rng(0)
    random_pairs = rng.choice(reference, 2000), rng.choice(second, 2000)
    is_equal, is_equal_by_chance = (
        ((a == b) | (np.isnan(a) & np.isnan(b))).mean(axis=1) >= _MIN_AGREEMENT
        for a, b in ((first, second), random_pairs)
    )
    chance = (is_equal_by_chance.sum() + 1) / 2001
    p_value = binom.sf(is_equal.sum() - 1, len(is_equal), chance)
    return is_equal & (is_equal.all() or p_value < _OVERLAP_SIGNIFICANCE)
