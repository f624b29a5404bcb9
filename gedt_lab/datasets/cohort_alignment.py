"""Recodes a second cohort to the conventions of a fitted model."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from gedt_lab.datasets.alignment import align_columns
from gedt_lab.datasets.columns import Column
from gedt_lab.datasets.dataset import Dataset
from gedt_lab.datasets.sample_metadata import SharedDict


def align_dataset(data: Dataset, columns: Iterable[Column], y: pd.Series | None) -> Dataset:
    """Return `data` with the outcome `y`, and with a model's SNPs counting the model's alleles.

    Parameters
    ----------
    data : Dataset
        The cohort. It must have all of `columns`.
    columns : iterable of Column
        The model's columns.
    y : pandas.Series or None
        The result of the model's ``align_outcome``.
    """
    columns = list(columns)
    aligned, X = align_columns(data.X, columns), data.X.copy(deep=False)
    alleles = {x.name: x.alleles for x in columns if x.kind == "snp" and x.alleles}
    for name in alleles:
        X[name] = aligned[name].astype("float32")
    if alleles:
        X.attrs["alleles"] = SharedDict(X.attrs.get("alleles", {}) | alleles)
    return replace(data, X=X, y=y)
