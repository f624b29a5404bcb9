"""Exhaustive multifactor dimensionality reduction, the field's standard baseline."""

from collections.abc import Mapping
from itertools import combinations
from math import comb
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from gedt_lab.datasets.alignment import align_columns
from gedt_lab.datasets.columns import describe_columns
from gedt_lab.datasets.frames import to_frame
from gedt_lab.datasets.outcome import encode_classes, order_classes
from gedt_lab.errors import DataError, EvolutionError
from gedt_lab.formatting import format_truncated_list
from gedt_lab.jit import kernel
from gedt_lab.parameter_checks import check_integer
from gedt_lab.scoring.bitsets import Bitsets, count_intersection, pack_bitsets

MAX_SETS = 10**10


class BestSet(NamedTuple):
    variables: list[str]
    accuracy: float  # balanced, on the training rows


class MDR(ClassifierMixin, BaseEstimator):
    """Exhaustive search of SNP sets, ranked by balanced accuracy.

    A genotype combination is high risk if its share of the cases exceeds its share of the controls.
    A sample with a missing call counts as half correct in the ranking, and is predicted a control.

    Parameters
    ----------
    order : int, default 2
        The largest number of SNPs in a set.

    Attributes
    ----------
    front_ : dict
        The best set of each size.
    variables_ : list of str
        The best set of size `order`, which `predict` uses.
    """

    def __init__(self, order: int = 2) -> None:
        self.order = order

    def fit(self, X: Any, y: Any) -> Self:
        frame, classes = to_frame(X), order_classes(y)
        columns = describe_columns(frame)
        self._check_data(columns, classes)
        codes = encode_classes(y, classes)
        if len(codes) != len(frame):
            raise DataError(f"X has {len(frame):,} samples, but y has {len(codes):,}.")
        sizes, names = np.bincount(codes), list(columns)
        bitsets = pack_bitsets(frame, columns, codes, sizes)
        self.front_: dict[int, BestSet] = {}
        for k in range(1, self.order + 1):
            indices, contrast = _find_best_set(bitsets, sizes, k)
            accuracy = 0.5 + contrast / (4 * int(sizes.prod()))
            self.front_[k] = BestSet([names[index] for index in indices], accuracy)
        self.variables_, self.classes_ = self.front_[self.order].variables, np.unique(classes)
        self.feature_names_in_, self._labels = np.array(names, object), np.array(classes)
        self._columns = [columns[name] for name in self.variables_]
        weights = np.where(codes, sizes[0], -sizes[1])
        self._high_risk = np.bincount(self._index_cells(frame), weights, 3**self.order + 1) > 0
        self._high_risk[-1] = False
        return self

    def _check_data(self, columns: Mapping[str, Any], classes: list[Any]) -> None:
        if non_snps := [name for name, column in columns.items() if column.kind != "snp"]:
            raise DataError(
                f"MDR needs genotypes coded 0, 1 and 2, unlike {format_truncated_list(non_snps)}."
            )
        if len(classes) != 2:
            raise DataError(f"MDR needs two classes, not {len(classes)}.")
        check_integer("order", self.order, 1, min(8, len(columns)))
        if (sets := comb(len(columns), self.order)) > MAX_SETS:
            raise EvolutionError(f"{sets:,} sets are too many for MDR. Decrease order.")

    def _index_cells(self, X: Any) -> np.ndarray:
        """Index each sample's genotype combination; a missing call gives 3 ** order."""
        calls = np.array(list(align_columns(X, self._columns).values()))
        return np.nan_to_num(3 ** np.arange(self.order) @ calls, nan=3**self.order).astype(int)

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "variables_")
        return self._labels[self._high_risk[self._index_cells(to_frame(X))].astype(int)]


def _find_best_set(bitsets: Bitsets, sizes: np.ndarray, k: int) -> tuple[tuple[int, ...], int]:
    best: tuple[tuple[int, ...], int] = (), -1
    genotypes, case_start = bitsets.genotypes, bitsets.class_start[1]
    for prefix in combinations(range(len(genotypes) - 1), k - 1):
        cells = bitsets.all_samples[None]
        for snp in prefix:
            cells = (cells[:, None] & genotypes[snp]).reshape(-1, cells.shape[1])
        first = prefix[-1] + 1 if prefix else 0
        last, contrast = _find_best_extension(cells, genotypes, first, case_start, sizes)
        if contrast > best[1]:
            best = (*prefix, last), contrast
    return best


@kernel
def _find_best_extension(
    cells: np.ndarray, genotypes: np.ndarray, first: int, case_start: int, sizes: np.ndarray
) -> tuple[int, int]:
    """Find the SNP at index `first` or later that best separates the classes within `cells`."""
    best, max_contrast = first, -1
    for snp in range(first, len(genotypes)):
        contrast = 0
        for cell in range(len(cells)):
            for genotype in range(3):
                controls = count_intersection(
                    cells[cell, :case_start], genotypes[snp, genotype, :case_start]
                )
                cases = count_intersection(
                    cells[cell, case_start:], genotypes[snp, genotype, case_start:]
                )
                contrast += abs(cases * sizes[0] - controls * sizes[1])
        if contrast > max_contrast:
            best, max_contrast = snp, contrast
    return best, max_contrast
