"""Decides which columns are genetic and which are covariates, and encodes the covariates."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gedt_lab.datasets.columns import Column, factorize_categories
from gedt_lab.datasets.frames import require_columns
from gedt_lab.errors import EvolutionError
from gedt_lab.formatting import format_count

MAX_AUTOMATIC_COVARIATES = 40
NON_AUTOSOMES = ("X", "Y", "MT")
_SEX_NAME = re.compile(r"(?:^|[\W_])(?:sex|gender|male|female)(?:$|[\W_])", re.IGNORECASE)
_MAX_LEVELS, _MIN_LEVEL_SIZE = 100, 3


class Roles(NamedTuple):
    """The role of each column in the adjustment."""

    covariates: tuple[str, ...]
    is_genetic: np.ndarray  # [column]
    is_left_out: np.ndarray  # [column]
    panel: np.ndarray  # the indices of the autosomal SNPs
    notes: tuple[str, ...]


def assign_roles(
    X: pd.DataFrame, columns: Mapping[str, Column], ordered_names: list[str], requested: Any
) -> Roles:
    """Assign roles to all the columns, in the given order. `requested` is `covariates`."""
    names, variants = pd.Index(ordered_names, dtype=object), X.attrs.get("variants", {})
    is_genetic, notes = (
        np.array([_is_genetic(columns[n], variants) for n in ordered_names], bool),
        [],
    )
    others = names[~is_genetic].tolist() if is_genetic.any() else []
    covariates = validate_covariates(requested)
    if covariates is not None:
        require_columns(X.columns, covariates)
    elif len(covariates := others) > MAX_AUTOMATIC_COVARIATES:
        covariates = []
        notes.append(
            f"The {len(others):,} columns that are not SNPs are too many to adjust for together, "
            "so they compete with the SNPs. List the confounders in covariates."
        )
    is_genetic &= ~names.isin(covariates)
    is_autosomal = np.ones(len(names), bool)
    if variants:
        is_autosomal[:] = [get_chromosome(variants, n) not in NON_AUTOSOMES for n in ordered_names]
    is_left_out = is_genetic & ~is_autosomal
    if is_left_out.any() and (sex := _find_sex_column(X, [*covariates, *others])):
        covariates, is_left_out = [*covariates, sex], np.zeros_like(is_left_out)
    if count := int(is_left_out.sum()):
        notes.append(
            f"{format_count(count, 'SNP')} on X, Y or MT could not be tested, because no column "
            "gives the samples' sex."
        )
    panel = np.flatnonzero(is_genetic & is_autosomal)
    return Roles(tuple(dict.fromkeys(covariates)), is_genetic, is_left_out, panel, tuple(notes))


def get_chromosome(variants: Mapping[str, Any], name: str) -> str | None:
    """Return a SNP's chromosome, or None if it is unknown."""
    chromosome = variants[name][0] if name in variants else None
    return chromosome if isinstance(chromosome, str) and chromosome not in ("", "0") else None


def _is_genetic(column: Column, variants: Mapping[str, Any]) -> bool:
    """Whether a column is a mapped variant or a SNP, and not sex coded 0/1 or 1/2."""
    return column.name in variants or (column.kind == "snp" and not _SEX_NAME.search(column.name))


def _find_sex_column(X: pd.DataFrame, names: Sequence[str]) -> str | None:
    """Find the column among `names` that is named for sex and is known for most samples."""
    named = (name for name in names if _SEX_NAME.search(name))
    return next((name for name in named if X[name].notna().mean() > 0.5), None)


def validate_covariates(requested: Any) -> list[str] | None:
    """Validate the `covariates` parameter. None means that the data decides."""
    if isinstance(requested, str) and requested == "auto":
        return None
    names = [] if requested is None else [requested] if isinstance(requested, str) else requested
    if not pd.api.types.is_list_like(names) or not all(isinstance(name, str) for name in names):
        raise EvolutionError(
            f"covariates must be 'auto', None or a list of column names; got {requested!r}."
        )
    return list(names)


def encode_covariate(values: pd.Series) -> np.ndarray:
    """Encode one covariate as design columns [column, sample].

    A category becomes indicators. A number becomes a linear spline with knots at its quartiles.
    Missing values get an indicator of their own.
    """
    is_missing = values.isna().to_numpy()
    if values.dtype.kind not in "biuf" or values.nunique() <= 4:
        codes, _ = factorize_categories(values)
        counts = np.bincount(codes + 1)
        levels = np.argsort(-counts, kind="stable")[1:_MAX_LEVELS]
        return (codes + 1 == levels[counts[levels] >= _MIN_LEVEL_SIZE, None]).astype(np.float32)
    numbers = values.to_numpy(float, na_value=np.nan)
    low, *knots, high = np.nanquantile(numbers, [0.001, 0.25, 0.5, 0.75, 0.999])
    numbers = np.where(is_missing, knots[1], numbers).clip(low, high)
    columns = np.maximum(numbers, np.unique([low, *knots])[:, None])
    columns = np.vstack([columns / (high - low or 1), is_missing])
    columns -= columns.mean(axis=1, keepdims=True)
    deviations = columns.std(axis=1)
    return (columns[deviations > 1e-9] / deviations[deviations > 1e-9, None]).astype(np.float32)
