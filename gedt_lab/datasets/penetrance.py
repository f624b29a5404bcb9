"""Disease models: the risk of each multilocus genotype, and derived quantities."""

from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from gedt_lab import display
from gedt_lab.errors import DataError, suggest_name

_XOR = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
_ZZ = np.array([[0, 0, 1], [0, 0.5, 0], [1, 0, 0]])
_THESIS = "Reconstructed to match the heritability in Deodhar's thesis (2009)."
_RITCHIE = "From Ritchie et al. (2003)."

MODELS: dict[str, tuple[Any, str]] = {  # name -> (table, source)
    "xor-1": (0.1 * _XOR, _THESIS),
    "xor-2": (0.5 * _XOR, _THESIS),
    "xor-3": (_XOR, _THESIS),
    "zz-1": (0.1 * _ZZ, _THESIS),
    "zz-2": (0.5 * _ZZ, _THESIS),
    "zz-3": (np.ceil(_ZZ), _THESIS),
    "ritchie-1": (0.1 * _XOR, _RITCHIE),
    "ritchie-2": (0.1 * _ZZ, _RITCHIE),
    "ritchie-3": ([[0, 0.04, 0], [0.04, 0.02, 0], [0, 0, 0.08]], _RITCHIE),
    "ritchie-4": ([[0, 0.02, 0.08], [0.05, 0.03, 0.01], [0.02, 0.04, 0.02]], _RITCHIE),
    "ritchie-5": ([[0, 0.04, 0.08], [0.06, 0.04, 0.02], [0.04, 0.04, 0.04]], _RITCHIE),
    "null": (0.5, "No SNP has any effect."),
}


def validate_probabilities(name: str, value: Any) -> np.ndarray:
    """Return `value` as an array of numbers in [0, 1], or raise an error that names `name`."""
    try:
        probabilities = np.array(value, dtype=float)
    except TypeError, ValueError:
        probabilities = np.array([])
    if probabilities.size == 0 or not ((probabilities >= 0) & (probabilities <= 1)).all():
        raise DataError(f"{name} takes numbers from 0 to 1, not {value!r}.")
    return probabilities


class Penetrance:
    """A disease model under Hardy-Weinberg equilibrium.

    Parameters
    ----------
    model : str or array-like
        A key of `MODELS`, or a table with an axis of three genotypes for each causal SNP.
    frequency : float or list of float
        The frequency of the counted allele, for all SNPs or for each.
    """

    def __init__(self, model: Any, frequency: Any = 0.5) -> None:
        self.name, self.source = "custom", ""
        if isinstance(model, str):
            if model not in MODELS:
                hint = suggest_name(model, MODELS)
                raise DataError(f"No model is named {model}.{hint} There are {', '.join(MODELS)}.")
            self.name, (model, self.source) = model, MODELS[model]
        self.table = validate_probabilities("A penetrance table", model)
        if set(self.table.shape) - {3}:
            raise DataError(
                "A penetrance table has three genotypes along each axis (3, 3 × 3, 3 × 3 × 3, …), "
                f"but this one has the shape {self.table.shape}."
            )
        frequency = validate_probabilities("frequency", frequency)
        self.frequencies = np.resize(frequency, self.table.ndim)
        margins = [np.array([(1 - p) ** 2, 2 * p * (1 - p), p**2]) for p in self.frequencies]
        self.population = reduce(np.multiply.outer, margins, np.array(1.0))
        self.prevalence = float((self.population * self.table).sum())
        if not 1e-12 < self.prevalence < 1 - 1e-12:
            subject = "Nobody" if self.prevalence < 0.5 else "Everybody"
            raise DataError(f"{subject} is a case under this table at these allele frequencies.")

    def __repr__(self) -> str:
        return f"<Penetrance {self.name}: heritability {self.heritability:.1%}>"

    @property
    def heritability(self) -> float:
        """The fraction of the variance in disease status that the genotypes explain."""
        variance = (self.population * (self.table - self.prevalence) ** 2).sum()
        return float(variance / (self.prevalence * (1 - self.prevalence)))

    @property
    def marginals(self) -> pd.DataFrame:
        """The marginal risk of each genotype of each SNP; a constant row means no main effect."""
        rows = []
        for axis in range(self.table.ndim):
            others = self.population.sum(axis=axis)  # the joint distribution of the other SNPs
            rows.append(np.tensordot(np.moveaxis(self.table, axis, 0), others, np.ndim(others)))
        return pd.DataFrame(rows, columns=[0, 1, 2])

    @property
    def best_score(self) -> float:
        """The balanced accuracy of the true model, which is the upper bound on new samples."""
        return float(np.maximum(*map(self.get_genotype_distribution, (False, True))).sum() / 2)

    def get_genotype_distribution(self, is_case: bool) -> np.ndarray:
        """Return the probability of each multilocus genotype among cases, or among controls."""
        weights = self.population * (self.table if is_case else 1 - self.table)
        return np.asarray(weights / weights.sum())

    def _repr_html_(self) -> str:
        return display.render_penetrance(self)
