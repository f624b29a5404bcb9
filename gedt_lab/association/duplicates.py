"""Finds the duplicate samples of a table, on one panel of SNPs for every caller."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from gedt_lab.association.covariates import NON_AUTOSOMES
from gedt_lab.association.relatedness import DUPLICATE_SNP_COUNT, find_duplicate_groups
from gedt_lab.datasets.columns import Column
from gedt_lab.datasets.frames import encode_calls, iter_numeric_blocks

_MIN_PANEL_SIZE = 20  # fewer SNPs cannot identify a sample


def select_panel_names(names: pd.Index) -> list[str]:
    """Select evenly spaced columns: enough to identify a sample, at any width."""
    return names[:: max(1, -(-len(names) // (2 * DUPLICATE_SNP_COUNT)))].tolist()


def label_duplicate_rows(X: pd.DataFrame, columns: Mapping[str, Column]) -> np.ndarray:
    """Label the rows from 0, so that those with near-identical autosomal genotypes share a label.

    `X` is a decoded frame, and `columns` describes at least its `select_panel_names`.
    """
    variants = X.attrs.get("variants", {})
    snps = [
        name
        for name in select_panel_names(X.columns)
        if columns[name].kind == "snp" and variants.get(name, [None])[0] not in NON_AUTOSOMES
    ]
    if len(snps) < _MIN_PANEL_SIZE:
        return np.arange(len(X))
    return find_duplicate_groups(
        np.hstack([encode_calls(block) for _, block in iter_numeric_blocks(X, snps)])
    )
