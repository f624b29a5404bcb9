"""Prepares a training set for conditional analysis: its samples, covariates and ancestry."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gedt_lab.association.ancestry import MIN_PANEL_SIZE, Structure, infer_structure
from gedt_lab.association.binned_variables import BinnedVariables, bin_columns
from gedt_lab.association.covariates import assign_roles, encode_covariate, get_chromosome
from gedt_lab.association.duplicates import label_duplicate_rows
from gedt_lab.association.null_model import NullModel, fit_constant_model
from gedt_lab.datasets.columns import Column, describe_columns
from gedt_lab.parameter_checks import check_integer
from gedt_lab.scoring.evidence import Prior, build_prior
from gedt_lab.scoring.targets import RegressionTarget, Target

MAX_COMPONENTS = 100
_MIN_RETAINED_VARIANCE = 0.1


class AdjustmentConfig(NamedTuple):
    """The estimators' `covariates` and `ancestry` parameters."""

    covariates: Any = "auto"
    ancestry: Any = "auto"


@dataclass(frozen=True)
class Adjustment:
    """What the genetic findings of a fit are conditional on.

    Attributes
    ----------
    covariates : tuple of str
    component_count : int
        The number of principal components of ancestry.
    duplicate_count : int
        Samples that were not counted as evidence, because they repeat another's genotypes.
    left_out : tuple of str
        Non-autosomal SNPs that were not tested, because sex is unknown.
    notes : tuple of str
        Sentences about what could not be adjusted for.
    component_scores : ndarray of shape (samples, component_count) or None
        For the training rows. They never enter a prediction.
    """

    covariates: tuple[str, ...] = ()
    component_count: int = 0
    duplicate_count: int = 0
    left_out: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    component_scores: np.ndarray | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, eq=False)
class Cohort:
    """The distinct samples of a training set, with the null model that all findings share."""

    variables: BinnedVariables  # its `bits` are those of `rows`
    rows: np.ndarray  # indices into the training set
    representatives: np.ndarray  # for each training row, the index in `rows` of it or its duplicate
    training_bits: np.ndarray  # [training row]: `variables.bits` before duplicates were dropped
    labels: np.ndarray  # [sample]: class numbers; all 0 for a quantitative trait
    null_model: NullModel  # on the covariates and the components
    is_genetic: np.ndarray  # [variable]
    is_covariate: np.ndarray  # [variable]
    is_left_out: np.ndarray  # [variable]
    is_numeric: np.ndarray  # [variable]: a number that is binned, and is not a covariate
    numbers: Mapping[
        int, pd.Series
    ]  # the training set's column for each variable that `is_numeric`
    variants: Mapping[str, Any]  # name -> (chromosome, position), where known
    structure: Structure
    adjustment: Adjustment

    @cached_property
    def prior(self) -> Prior:
        """The priors and penalties. A quantitative trait counts as two equal classes."""
        sizes = np.bincount(self.labels)
        if self.null_model.is_quantitative:
            sizes = np.bincount(np.arange(max(len(self.rows), 2)) % 2)
        counts = self.variables.count_bins().astype(float)
        effective_bins = counts.sum(axis=1) ** 2 / (counts**2).sum(axis=1).clip(1)
        evenness = np.where(self.is_genetic, effective_bins * 3 / 8, 1).sum() / max(len(counts), 1)
        return build_prior(sizes.clip(1), np.ones(len(counts)), evenness)

    @cached_property
    def retained_variance(self) -> np.ndarray:
        """For each SNP, the fraction of its variance that the null model does not explain."""
        fractions, snps = np.ones(len(self.is_genetic)), np.flatnonzero(self.is_genetic)
        if len(snps) and not self.null_model.is_constant:
            blocks = self.variables.iter_dosage_blocks(snps)
            fractions[snps] = np.concatenate(
                [*map(self.null_model.compute_retained_variance, blocks)]
            )
        return fractions.clip(_MIN_RETAINED_VARIANCE, 1)

    def remove_adjustment(self) -> Cohort:
        """Return the cohort as a model's own fitness sees it: every row, and a constant null."""
        samples = self.representatives
        if self.null_model.is_constant and len(samples) == len(self.rows):
            return self
        return replace(
            self,
            variables=self.variables._replace(bits=self.training_bits),
            rows=np.arange(len(samples)),
            representatives=np.arange(len(samples)),
            labels=self.labels[samples],
            null_model=self.null_model.fit_intercept(samples),
        )

    def get_chromosome(self, variable: int) -> str | None:
        """Return the variable's chromosome, or None if it is unknown."""
        return get_chromosome(self.variants, self.variables.names[variable])


def prepare_cohort(
    X: pd.DataFrame,
    columns: Mapping[str, Column],
    target: Target,
    config: AdjustmentConfig,
    variables: BinnedVariables | None = None,
) -> Cohort:
    """Find the covariates, duplicates and ancestry, and fit the null model.

    `columns` describes the columns that may be findings, and `variables` are those already binned.
    Any other columns of `X` are still used for the adjustment.
    """
    component_count, variants = (
        resolve_component_count(config.ancestry),
        X.attrs.get("variants", {}),
    )
    everything = variables = variables or bin_columns(X, columns)
    if len(variables.names) < X.shape[1]:
        columns = describe_columns(X)
        everything = bin_columns(X, columns)
    roles = assign_roles(X, columns, everything.names, config.covariates)
    labels = target.codes if target.classes else np.zeros(len(X), np.int64)
    rows, representatives = _find_distinct_rows(label_duplicate_rows(X, columns), labels)
    structure = infer_structure(everything.select_samples(rows), roles.panel, component_count)
    outcome = target.values if isinstance(target, RegressionTarget) else target.codes
    design = [
        structure.scores,
        *(encode_covariate(X[name].iloc[rows]) for name in roles.covariates),
    ]
    null_model = fit_constant_model(outcome[rows], len(target.classes))
    names, notes = pd.Index(everything.names, dtype=object), roles.notes
    if component_count is None and 0 < len(roles.panel) < MIN_PANEL_SIZE:
        notes += (f"Ancestry cannot be inferred from fewer than {MIN_PANEL_SIZE} SNPs.",)

    def is_binned(column: Column) -> bool:
        return (
            column.kind == "numeric" and not column.levels and column.name not in roles.covariates
        )

    is_numeric = np.array([is_binned(columns[name]) for name in variables.names], bool)
    indices = slice(None) if everything is variables else names.get_indexer(variables.names)
    return Cohort(
        variables=variables.select_samples(rows),
        rows=rows,
        representatives=representatives,
        training_bits=variables.bits,
        labels=labels[rows],
        null_model=null_model.add_columns(np.vstack(design)),
        is_genetic=roles.is_genetic[indices],
        is_covariate=names.isin(roles.covariates)[indices],
        is_left_out=roles.is_left_out[indices],
        is_numeric=is_numeric,
        numbers={v: X[variables.names[v]] for v in np.flatnonzero(is_numeric).tolist()},
        variants=variants,
        structure=structure,
        adjustment=Adjustment(
            covariates=roles.covariates,
            component_count=len(structure.scores),
            duplicate_count=len(X) - len(rows),
            left_out=tuple(names[roles.is_left_out]),
            notes=notes,
            component_scores=structure.scores.T[representatives] if len(structure.scores) else None,
        ),
    )


def resolve_component_count(ancestry: Any) -> int | None:
    """Validate the `ancestry` parameter. None means that the data decides."""
    if isinstance(ancestry, str) and ancestry == "auto":
        return None
    if ancestry is not None:
        check_integer("ancestry, unless it is 'auto',", ancestry, 0, MAX_COMPONENTS)
    return int(ancestry or 0)


def _find_distinct_rows(groups: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Keep the first row per group and class. Also map each row to an index into those."""
    keys = groups * (labels.max() + 1) + labels
    _, first_rows, inverse = np.unique(keys, return_index=True, return_inverse=True)
    rows = np.sort(first_rows)
    return rows, np.searchsorted(rows, first_rows[inverse])
