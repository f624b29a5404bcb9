"""Detects predictors that are the outcome under another name."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gedt_lab.datasets.outcome import is_continuous
from gedt_lab.datasets.variants import find_shared_stems, is_variant_name

_MIN_SAMPLES = 20  # with fewer, a variable can match the outcome by chance
_MIN_AGREEMENT = 0.98  # in every class, which tolerates a few data-entry errors


def find_outcome_copies(X: pd.DataFrame, y: pd.Series, names: Sequence[str]) -> list[str]:
    """Return those of `names` that are not named like SNPs and that only relabel `y`."""
    stems = find_shared_stems(names)
    return [x for x in names if not is_variant_name(x, stems) and _is_copy(X[x], y)]


def _is_copy(values: pd.Series, y: pd.Series) -> bool:
    """Test whether the values relabel `y`, or exist for one class only, like an age of onset."""
    is_present = values.notna().to_numpy()
    if not is_present.all() and _is_copy(pd.Series(is_present), y):
        return True
    if is_present.sum() < _MIN_SAMPLES:
        return False
    values, y = values[is_present], y[is_present]
    if is_continuous(y):  # a change of units or of scale preserves the ranks
        is_varying = values.dtype.kind in "iuf" and values.nunique() > 1
        return is_varying and bool(abs(np.corrcoef(values.rank(), y.rank())[0, 1]) > 0.9999)
    (codes, levels), (classes, labels) = pd.factorize(values), pd.factorize(y)
    is_genotype = len(labels) == 2 and set(levels) == {0, 1, 2}
    if is_genotype or not 2 <= len(labels) <= len(levels) <= max(
        len(labels), min(20, len(y) // 10)
    ):
        return False
    if values.dtype.kind in "iuf" and len(levels) > len(labels):
        return False
    table = np.zeros((len(levels), len(labels)))
    np.add.at(table, (codes, classes), 1)
    is_correct = table.argmax(axis=1)[codes] == classes
    return bool(
        (np.bincount(classes, is_correct) >= _MIN_AGREEMENT * table.sum(axis=0)).all()
        and table.sum(axis=0).min() >= 5
    )
