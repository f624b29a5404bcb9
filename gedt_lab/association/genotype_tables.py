"""The outcome tabulated over the nine joint genotypes of two SNPs."""

from typing import Any, NamedTuple

import numpy as np

from gedt_lab.datasets.alignment import align_columns
from gedt_lab.datasets.columns import Column, describe_columns
from gedt_lab.datasets.frames import to_frame
from gedt_lab.errors import DataError, suggest_name


class JointGenotypes(NamedTuple):
    """Two SNPs, and each sample's cell in their 3 × 3 table."""

    snps: tuple[Column, Column]
    cell_indices: np.ndarray  # row-major, from 0; -1 if a genotype is missing

    def sum_by_cell(self, values: np.ndarray) -> np.ndarray:
        """Sum `values` (samples × k) within each cell, giving the shape (3, 3, k)."""
        sums = [values[self.cell_indices == cell].sum(axis=0) for cell in range(9)]
        return np.reshape(sums, (3, 3, -1))


def index_joint_genotypes(X: Any, first: str, second: str) -> JointGenotypes:
    """Assign each sample of `X` to a joint genotype of the SNPs `first` and `second`."""
    X = to_frame(X)
    for name in (first, second):
        if name not in X:
            suggestion = suggest_name(str(name), X.columns[:2000])
            raise DataError(f"There is no column {name}.{suggestion}")
    pair = X[list(dict.fromkeys([first, second]))]
    columns = describe_columns(pair)
    for column in columns.values():
        if column.kind != "snp":
            raise DataError(f"{column.name} is {column.kind}; the grid needs SNPs coded 0, 1, 2.")
    genotypes = align_columns(pair, columns.values())
    cell_indices = np.nan_to_num(3 * genotypes[first] + genotypes[second], nan=-1).astype(int)
    return JointGenotypes((columns[first], columns[second]), cell_indices)
