"""Simulates case-control studies with known causal SNPs."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from gedt_lab.datasets.dataset import Dataset
from gedt_lab.datasets.frames import BLOCK_CELLS
from gedt_lab.datasets.limits import check_size
from gedt_lab.datasets.penetrance import Penetrance, validate_probabilities
from gedt_lab.errors import DataError


def simulate(
    model: Any = "xor-1",
    cases: int = 200,
    controls: int = 200,
    snps: int = 100,
    *,
    frequency: Any = 0.5,
    missing: Any = 0.0,
    error: float = 0.0,
    random_state: Any = None,
) -> Dataset:
    """Simulate cases and controls, with the causal SNPs at random column indices.

    Parameters
    ----------
    model : str or array-like
        A key of `MODELS`, or a penetrance table with an axis for each causal SNP.
    cases, controls, snps : int
        The numbers of cases, controls and SNPs.
    frequency : float or list of float
        The frequency of the counted allele. The causal SNPs take the first entries of a list,
        and the other SNPs continue through it cyclically.
    missing : float or list of float
        The fraction of missing calls, overall or for each column.
    error : float
        The fraction of calls that are replaced by one of the other two genotypes.
    random_state : int or numpy.random.Generator, optional
        The seed.

    Returns
    -------
    Dataset
        With ``causal`` and ``penetrance`` set.
    """
    penetrance = Penetrance(model, frequency)
    order = penetrance.table.ndim
    minimums = {"cases": 1, "controls": 1, "snps": max(order, 1)}
    for (name, minimum), count in zip(minimums.items(), (cases, controls, snps), strict=True):
        if not isinstance(count, Integral) or count < minimum:
            raise DataError(f"{name} takes a whole number from {minimum} up, not {count!r}.")
    check_size(cases + controls, snps)
    missing = validate_probabilities("missing", missing)
    error = float(validate_probabilities("error", error))
    if missing.shape not in ((), (snps,)):
        raise DataError(f"missing takes one share or one for each of the {snps} SNPs.")

    rng = np.random.default_rng(random_state)
    status = rng.permutation(np.repeat([1, 0], [cases, controls]))
    column_indices = rng.permutation(snps)
    column_indices[:order].sort()
    frequencies = np.empty(snps, np.float32)
    frequencies[column_indices] = np.resize(frequency, snps)

    calls = np.empty((snps, len(status)), np.float32 if missing.any() else np.int8)
    step = max(1, BLOCK_CELLS // len(status))
    blocks = [slice(start, start + step) for start in range(0, snps, step)]
    for block in blocks:
        uniform, p = rng.random(calls[block].shape, np.float32), frequencies[block, None]
        calls[block] = np.add(uniform < 1 - (1 - p) ** 2, uniform < p**2, dtype=np.int8)
    if order:
        calls[column_indices[:order]] = _draw_causal_genotypes(penetrance, status, rng)
    for block in blocks:
        _add_noise(calls[block], error, np.broadcast_to(missing, snps)[block, None], rng)

    names = [f"V{index + 1}" for index in range(snps)]
    return Dataset(
        X=pd.DataFrame(calls.T, columns=names, copy=False),
        y=pd.Series(status, name="status"),
        name=f"Simulated from {penetrance.name}" if isinstance(model, str) else "Simulated",
        causal=[names[index] for index in column_indices[:order]],
        penetrance=penetrance,
    )


def _draw_causal_genotypes(model: Penetrance, status: np.ndarray, rng: np.random.Generator) -> Any:
    """Sample genotypes conditional on status, so the run time is independent of prevalence."""
    cells = np.empty(len(status), np.intp)
    for label in (0, 1):
        probabilities = model.get_genotype_distribution(bool(label)).ravel()
        cells[status == label] = rng.choice(
            len(probabilities), (status == label).sum(), p=probabilities
        )
    return np.unravel_index(cells, model.table.shape)


def _add_noise(
    calls: np.ndarray, error: float, missing: np.ndarray, rng: np.random.Generator
) -> None:
    if error:
        is_error = rng.random(calls.shape, np.float32) < error
        calls[is_error] = (calls[is_error] + rng.integers(1, 3, is_error.sum())) % 3
    if missing.any():
        calls[rng.random(calls.shape, np.float32) < missing] = np.nan
