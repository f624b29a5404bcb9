"""A network's training data as the scan needs it: each column in three bins, like a SNP."""

import numpy as np
import pandas as pd

from gedt_lab.datasets.columns import Column
from gedt_lab.networks.inputs import EncodedInputs
from gedt_lab.scoring.bitsets import Bitsets
from gedt_lab.scoring.targets import Target


def find_cut_points(values: np.ndarray) -> np.ndarray:
    """Find at most two cut points: at the tertiles, or between up to three distinct values."""
    distinct = np.unique(values)
    if len(distinct) <= 3:
        return (distinct[1:] + distinct[:-1]) / 2
    lower = np.searchsorted(distinct, np.quantile(values, [1 / 3, 2 / 3], method="lower"))
    lower = np.unique(np.minimum(lower, len(distinct) - 2))
    return (distinct[lower] + distinct[lower + 1]) / 2


def pack_binned_bitsets(X: pd.DataFrame, data: EncodedInputs, target: Target) -> Bitsets:
    """Pack every encoded column as a SNP whose genotype is the bin index."""
    columns, binned = {}, {}
    for index, missing in enumerate(data.missing):
        name, kind, *_ = data.inputs[data.first[index]].column
        values = data.values[data.first[index] : data.first[index + 1]]
        columns[name] = Column(name, "snp")
        if kind == "numeric":
            bins = np.searchsorted(find_cut_points(values[0, ~missing]), values[0])
            binned[name] = np.where(missing, np.nan, bins)
        elif kind == "categorical":  # the two most frequent levels, and the rest
            binned[name] = np.where(missing, np.nan, values[0] + 2 * values[1:].sum(axis=0))
    if binned:
        X = pd.concat([X.drop(columns=list(binned)), pd.DataFrame(binned, X.index)], axis=1)
    return target.pack_bitsets(X, columns)
