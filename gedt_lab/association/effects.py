"""Effect sizes of named variables: a row per genotype, and tests of their interaction."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gedt_lab import display
from gedt_lab.association.effects_ancestry import COMPONENT_PREFIX, infer_sample_structure
from gedt_lab.association.effects_models import (
    CellData,
    estimate_mean_differences,
    estimate_odds_ratios,
    run_effect_tests,
)
from gedt_lab.datasets.alignment import align_columns
from gedt_lab.datasets.columns import Column, describe_columns
from gedt_lab.datasets.frames import to_frame
from gedt_lab.datasets.outcome import is_continuous, order_classes
from gedt_lab.datasets.training_frame import decode_training_frame
from gedt_lab.errors import DataError, suggest_name
from gedt_lab.formatting import format_count, format_label, format_truncated_list
from gedt_lab.trees.descriptions import format_value

MAX_EFFECT_VARIABLES = 3
_MAX_CELLS = 200
_MIN_REFERENCE_COUNT = 5  # of cases and of controls, for the first cell to be the reference


class Factor(NamedTuple):
    """A variable of an effect, and its levels: genotypes, categories or tertile intervals."""

    column: Column
    levels: list[Any]

    def format_level(self, level: Any) -> str:
        """Format a level; a genotype is followed by its alleles, if they are known."""
        return format_value(self.column, level) if self.column.kind == "snp" else str(level)


@dataclass(frozen=True, eq=False, repr=False)
class Effect:
    """The result of `estimate_effect`.

    Attributes
    ----------
    table : DataFrame
        A row per observed combination of levels. For classes: `samples`, `cases`, `controls`,
        `odds_ratio` with its 95% interval `low` to `high`, `p`, and the covariate-standardised
        `risk` with `risk_low` and `risk_high`. A row with no cases or no controls has an odds
        ratio of 0 or infinity, and one finite bound. For a trait: `samples`, `difference`, `low`,
        `high`, `p`, `mean`, `mean_low` and `mean_high`.
    tests : DataFrame
        A row per test, with `statistic`, `df` and `p`. None is corrected for a search.
    reference : tuple
        The levels of the row that the others are compared with.
    """

    table: pd.DataFrame
    tests: pd.DataFrame
    factors: tuple[Factor, ...]
    reference: tuple[Any, ...]
    covariates: tuple[str, ...]
    outcome: str
    case: Any  # None for a quantitative trait
    excluded_count: int  # samples with a missing value

    @property
    def variables(self) -> list[str]:
        return [factor.column.name for factor in self.factors]

    @property
    def levels(self) -> list[tuple[Any, ...]]:
        """The levels of each row of `table`."""
        return list(self.table.index if len(self.factors) > 1 else zip(self.table.index))

    def summarise_covariates(self) -> list[str]:
        """List the covariates, with the components of ancestry as one item."""
        names = [name for name in self.covariates if not name.startswith(COMPONENT_PREFIX)]
        count = len(self.covariates) - len(names)
        return names + [format_count(count, "ancestry component")] * bool(count)

    def format_levels(self, levels: Sequence[Any]) -> list[str]:
        """Format one level of each variable."""
        return list(map(Factor.format_level, self.factors, levels, strict=True))

    @property
    def p_interaction(self) -> float:
        """The p-value of the interaction on the logit scale, or on a trait's own scale."""
        return float(self.tests["p"].get("interaction", np.nan))

    @property
    def p_interaction_risk(self) -> float:
        """The p-value of the interaction on the risk scale; NaN for a trait."""
        return float(self.tests["p"].get("interaction_risk", np.nan))

    def plot(self) -> Any:
        """Draw the interaction plot, as a Matplotlib figure."""
        return display.plot_effect(self)

    def plot_grid(self) -> Any:
        """Draw the genotype grid, as a Matplotlib figure."""
        return display.plot_genotype_grid(self)

    def __repr__(self) -> str:
        return f"{self.table.round(3).to_string()}\n\n{self.tests.to_string()}"

    def _repr_html_(self) -> str:
        return display.render_effect(self)


def estimate_effect(
    X: Any,
    y: Any,
    variables: str | Sequence[str],
    covariates: Any = (),
    *,
    ancestry: Any = 0,
    case: Any = None,
    quantitative: bool | None = None,
    reference: Any = None,
) -> Effect:
    """Estimate the effect of each genotype of named variables, and test their interaction.

    Parameters
    ----------
    X : DataFrame or array of shape (samples, variables)
    y : array of shape (samples,)
        Class labels or a quantitative trait.
    variables : str or list of str
        One to three columns of `X`. A numeric column is grouped into tertiles.
    covariates : list of str, or DataFrame
        Columns of `X` to adjust for, or a table with a row per sample.
    ancestry : int or "auto"
        The number of principal components of the SNPs in `X` to adjust for as well.
    case : label, optional
        The class whose odds are estimated, against all others. Required with over two classes.
    quantitative : bool, optional
        Whether `y` is a trait. By default, it is if it has fractions or over 10 values.
    reference : tuple, optional
        The levels to compare with. By default the first row, or the best-estimated row if the
        first has under 5 cases or controls.

    Returns
    -------
    Effect
        Samples that lack the outcome, a variable or a covariate are excluded.
    """
    frame = to_frame(X)
    names = _check_names(frame, variables, "variables")
    if not 1 <= len(names) <= MAX_EFFECT_VARIABLES:
        raise DataError(f"variables must name 1 to 3 columns; got {len(names)}.")
    adjusted = decode_training_frame(_select_covariates(frame, covariates, names))
    frame = decode_training_frame(frame if ancestry else frame[names])
    if ancestry:
        adjusted = infer_sample_structure(frame, ancestry).append_components(adjusted)
    outcome, case = _encode_outcome(frame, y, case, quantitative)
    is_complete = ~np.isnan(outcome) & frame[names].notna().all(axis=1).to_numpy()
    is_complete &= adjusted.notna().all(axis=1).to_numpy()
    if len(np.unique(outcome[is_complete])) < 2:
        raise DataError(
            f"y does not vary among the {is_complete.sum()} samples that have all of "
            f"{format_truncated_list([*names, *adjusted])}."
        )
    factors, codes = zip(*(_encode_factor(frame[[n]][is_complete]) for n in names), strict=True)
    if (cell_count := prod(len(factor.levels) for factor in factors)) > _MAX_CELLS:
        raise DataError(f"variables form {cell_count:,} combinations; the limit is {_MAX_CELLS}.")
    levels, cells = np.unique(np.column_stack(codes), axis=0, return_inverse=True)
    design = _encode_covariates(adjusted[is_complete])
    data = CellData(outcome[is_complete], cells, levels, design, case is not None)
    labels = [tuple(f.levels[i] for f, i in zip(factors, row, strict=True)) for row in levels]
    reference_index = _select_reference(data, labels, reference)
    estimate = estimate_odds_ratios if data.is_binary else estimate_mean_differences
    table = estimate(data, reference_index)
    tests = run_effect_tests(data, all(f.column.kind != "categorical" for f in factors))
    index = pd.MultiIndex.from_tuples(labels, names=names)
    table.index = index if len(names) > 1 else index.get_level_values(0)
    context = tuple(adjusted), str(getattr(y, "name", None) or "outcome"), case
    return Effect(table, tests, factors, labels[reference_index], *context, int(sum(~is_complete)))


def _check_names(frame: pd.DataFrame, names: str | Sequence[str], parameter: str) -> list[str]:
    listed = [names] if isinstance(names, str) else list(names)
    for name in listed:
        if name not in frame:
            suggestion = suggest_name(str(name), frame.columns[:2000])
            raise DataError(f"{parameter} names {name!r}, which is not a column of X.{suggestion}")
        if listed.count(name) > 1:
            raise DataError(f"{parameter} names {name!r} more than once.")
    return listed


def _align_rows[T: (pd.Series, pd.DataFrame)](frame: pd.DataFrame, values: T, parameter: str) -> T:
    """Match rows by position, as the estimators do."""
    if len(values) != len(frame):
        raise DataError(f"{parameter} has {len(values):,} rows, but X has {len(frame):,}.")
    return values.set_axis(frame.index)


def _select_covariates(frame: pd.DataFrame, covariates: Any, variables: list[str]) -> pd.DataFrame:
    """The covariates as a table. A variable of the effect is not also a covariate."""
    if isinstance(covariates, pd.DataFrame):
        table = _align_rows(frame, to_frame(covariates), "covariates")
    else:
        table = frame[_check_names(frame, () if covariates is None else covariates, "covariates")]
    return table.drop(columns=variables, errors="ignore")


def _encode_outcome(
    frame: pd.DataFrame, y: Any, case: Any, quantitative: bool | None
) -> tuple[np.ndarray, Any]:
    """The outcome as floats with NaN for missing, and the case label (None for a trait)."""
    if y is None or np.ndim(y) != 1:
        raise DataError(f"y must have one value per sample; got shape {np.shape(y)}.")
    values = _align_rows(frame, y if isinstance(y, pd.Series) else pd.Series(y), "y")
    if quantitative or (quantitative is None and case is None and is_continuous(values)):
        return align_columns(values.to_frame("y"), [Column("y", "numeric")])["y"], None
    classes = order_classes(values, case)
    if case is not None:
        case = next(c for c in classes if c == case or format_label(c) == str(case))
    elif len(classes) > 2:
        raise DataError(
            f"y has {len(classes)} classes ({format_truncated_list(classes)}); pass case= to "
            "compare one of them with the others."
        )
    elif classes:
        case = classes[-1]
    return np.where(values.isna(), np.nan, values.isin([case])), case


def _encode_factor(variable: pd.DataFrame) -> tuple[Factor, np.ndarray]:
    """The levels of a one-column table, and each sample's level index."""
    (column,) = describe_columns(variable).values()
    values = align_columns(variable, [column])[column.name]
    if column.kind == "snp":
        return Factor(column, [0, 1, 2]), values.astype(int)
    levels, codes = np.unique(values, return_inverse=True)
    if column.kind == "categorical" or len(levels) <= 3:
        return Factor(column, list(map(format_label, levels))), codes
    decimals = 2 - round(np.log10(np.median(np.abs(levels - np.median(levels)))))
    cuts = np.unique(np.quantile(values, [1 / 3, 2 / 3]).round(decimals))
    cuts = cuts[cuts < levels[-1]] if cuts[0] < levels[-1] else levels[-2:-1]
    middle = [f"{cuts[0]:.12g}–{cuts[-1]:.12g}"] * (len(cuts) - 1)
    intervals = [f"≤ {cuts[0]:.12g}", *middle, f"> {cuts[-1]:.12g}"]
    return Factor(column, intervals), np.searchsorted(cuts, values)


def _encode_covariates(covariates: pd.DataFrame) -> np.ndarray:
    """Standardised numeric columns, with an indicator for each level of a categorical one."""
    blocks = [np.empty((len(covariates), 0))]
    for name, column in describe_columns(covariates).items():
        if len(column.levels) > max(len(covariates) / 2, 2):
            raise DataError(
                f"The covariate {name} has {len(column.levels):,} categories in "
                f"{len(covariates):,} samples; remove it from covariates."
            )
        values = covariates[name]
        blocks.append(
            pd.get_dummies(values, drop_first=True) if column.kind == "categorical" else values
        )
    design = np.column_stack(blocks).astype(float)
    design = design[:, np.ptp(design, axis=0) > 0]
    return (design - design.mean(axis=0)) / design.std(axis=0)


def _select_reference(data: CellData, labels: list[tuple[Any, ...]], reference: Any) -> int:
    if reference is not None:
        levels = tuple(reference) if isinstance(reference, list | tuple) else (reference,)
        if levels not in labels:
            raise DataError(f"reference={reference!r} is not in {format_truncated_list(labels)}.")
        return labels.index(levels)
    counts = data.sample_counts
    if data.is_binary:
        counts = np.minimum(data.case_counts, counts - data.case_counts)
    return 0 if counts[0] >= _MIN_REFERENCE_COUNT else int(counts.argmax())
