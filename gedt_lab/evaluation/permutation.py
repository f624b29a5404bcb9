"""Permutation tests: the null distribution of a whole search's result."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import comb
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from gedt_lab import display
from gedt_lab.association.cohort import AdjustmentConfig, Cohort, prepare_cohort
from gedt_lab.association.interactions import ARTIFACT_VERDICT, LINKED_VERDICT
from gedt_lab.association.resampling import fit_main_effects, stratify_by_risk
from gedt_lab.datasets.columns import describe_columns
from gedt_lab.datasets.frames import to_frame
from gedt_lab.errors import EvolutionError
from gedt_lab.estimators.base import EvolvedEstimator
from gedt_lab.evaluation.folds import (
    compute_test_score,
    count_variables,
    get_score_name,
    ignore_unseen_values,
    run_split,
)
from gedt_lab.evaluation.introspection import (
    clone_with_seed,
    fit_quietly,
    get_final_estimator,
    get_variables,
    resolve_seed,
)
from gedt_lab.evaluation.parallel import choose_job_count, draw_seeds, run_parallel_jobs
from gedt_lab.evaluation.samples import Samples, check_groups
from gedt_lab.evaluation.shared_screens import build_shortlists
from gedt_lab.parameter_checks import check_choice, check_integer
from gedt_lab.scoring.targets import ClassTarget, RegressionTarget

STATISTICS = ("auto", "evidence", "test_score", "consistency")
NULL_HYPOTHESES = {
    "association": "The null hypothesis is that no variable is associated with the outcome, "
    "beyond any covariates and ancestry that the model adjusts for.",
    "interaction": "The null hypothesis is that no variables interact: the covariates, ancestry "
    "and main effects are kept, and add up in log odds or on the trait's scale.",
}
SIGNIFICANCE_LEVEL = 0.05
MAX_PERMUTATIONS = 1_000_000
_TOLERANCE = 1e-9  # absorbs rounding differences between equal sums


@dataclass(frozen=True, eq=False, repr=False)
class PermutationTest:
    """The result of `permutation_test`.

    Attributes
    ----------
    statistic : {"evidence", "test_score", "consistency"}
        The test statistic.
    label : str
        Its display name.
    observed : float
        Its value on the real outcome.
    null : ndarray
        Its value on each permutation.
    variables : tuple of str
        The variables behind `observed`; for consistency, those that reach `cutoff`.
    seed : int
        The `random_state` that repeats the test.
    hypothesis : {"association", "interaction"}
        What the null hypothesis denies. `description` states it.
    """

    statistic: str
    label: str
    observed: float
    null: np.ndarray
    variables: tuple[str, ...]
    seed: int
    hypothesis: str = "association"

    @property
    def description(self) -> str:
        """The null hypothesis, as a sentence."""
        return NULL_HYPOTHESES[self.hypothesis]

    @property
    def reached(self) -> int:
        """The number of permutations whose statistic is at least `observed`."""
        return int((self.null >= self.observed - _TOLERANCE).sum())

    @property
    def p_value(self) -> float:
        """(reached + 1) / (permutations + 1), which is never 0."""
        return (self.reached + 1) / (len(self.null) + 1)

    @property
    def cutoff(self) -> float:
        """The smallest statistic with p ≤ 0.05; infinite with fewer than 19 permutations."""
        rank = int(SIGNIFICANCE_LEVEL * (len(self.null) + 1) + _TOLERANCE)
        critical_value = float(np.sort(self.null)[-rank]) if rank else np.inf
        return critical_value + (1 if self.statistic == "consistency" else 2 * _TOLERANCE)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each permutation, after row 0 for the real outcome."""
        values = np.append(self.observed, self.null)
        columns = {"shuffled": np.arange(len(values)) > 0, self.statistic: values}
        return pd.DataFrame(columns).rename_axis("permutation")

    def plot(self) -> Any:
        """Plot the null distribution and the observed value, as a matplotlib figure."""
        return display.plot_permutation(self)

    def __repr__(self) -> str:
        return (
            f"<p = {self.p_value:.3g}: {self.reached:,} of {len(self.null):,} shuffles reached "
            f"the observed {self.label}, {self.observed:.3g}>"
        )

    def _repr_html_(self) -> str:
        return display.render_permutation(self)


def permutation_test(
    model: Any,
    X: Any,
    y: Any,
    permutations: int = 199,
    *,
    null: str = "association",
    statistic: str = "auto",
    cv: Any = 10,
    groups: Any = None,
    fold_groups: Any = None,
    random_state: Any = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> PermutationTest:
    """Test whether any variable is associated with the outcome, by repeating the whole search.

    Parameters
    ----------
    model, X, y, cv, random_state, n_jobs, progress
        As in `cross_validate`.
    permutations : int, default 199
        The number of permutations of `y`.
    null : {"association", "interaction"}, default "association"
        "association" permutes `y` among samples whose covariates and ancestry give a similar
        risk. "interaction" draws `y` from a model that also keeps the main effects, and needs a
        guided search: its statistic is the smallest corrected p of any interaction, as -log10.
    statistic : {"auto", "evidence", "test_score", "consistency"}
        "evidence" is the highest among the non-constant models in `front_`, or among the sets
        with a SNP if there are covariates. It costs one fit per permutation. "test_score" and
        "consistency" (the most folds that use any one variable) cost `cv` fits. "auto" is
        "evidence" for a guided search, and otherwise "test_score".
    groups : array-like, optional
        A stratum for each sample, such as its ancestry. `y` is permuted within each.
    fold_groups : array-like or False, optional
        The `groups` of `cross_validate`, for the folds of "test_score" and "consistency".

    Returns
    -------
    PermutationTest
    """
    samples, seed = Samples.from_arrays(model, X, y), resolve_seed(model, random_state)
    check_integer("permutations", permutations, 1, MAX_PERMUTATIONS)
    statistic = _resolve_statistic(statistic, model, null)
    check_groups(groups, len(y))
    strata = np.zeros(len(y), int) if groups is None else pd.factorize(np.asarray(groups))[0]
    if fold_groups is not False:
        check_groups(fold_groups, len(y), "fold_groups")
    if not isinstance(cv, Integral) and statistic != "evidence" and not hasattr(cv, "split"):
        cv = samples.make_splits(cv, seed)  # a generator of splits can be consumed only once
    if fold_groups is None and hasattr(cv, "split") and strata.any():
        fold_groups = strata
    resample = _build_resampler(model, samples, null, strata, seed)
    name = "interaction" if null == "interaction" else statistic
    function = partial(_compute_statistic, model, samples, name, cv, fold_groups)
    jobs = [(None, seed), *((resample, s) for s in draw_seeds([seed, 1], permutations))]
    n_jobs = choose_job_count(n_jobs, samples.X.size)
    with ignore_unseen_values():
        (observed, counts), *rest = run_parallel_jobs(
            function, jobs, "permutation", n_jobs, progress
        )
    labels = {
        "test_score": f"held-out {get_score_name(None, samples.classes)}",
        "consistency": "fold consistency",
        "interaction": "-log10 corrected p of an interaction",
    }
    values = np.array([value for value, _ in rest], float)
    result = PermutationTest(
        statistic, labels.get(name, name), observed, values, tuple(counts), seed, null
    )
    if statistic == "consistency":
        return replace(result, variables=tuple(v for v in counts if counts[v] >= result.cutoff))
    return result


def _resolve_statistic(statistic: str, model: Any, null: str) -> str:
    check_choice("null", null, NULL_HYPOTHESES)
    check_choice("statistic", statistic, STATISTICS)
    final = get_final_estimator(model)
    search = getattr(final, "search", None) if isinstance(final, EvolvedEstimator) else None
    if statistic == "evidence" and search is None:
        raise EvolutionError("statistic='evidence' needs an evolved model. Use 'test_score'.")
    is_guided = search == "guided" and final is model
    if null == "interaction" and not (is_guided and statistic in ("auto", "evidence")):
        raise EvolutionError(
            "null='interaction' needs a model with search='guided', outside any Pipeline, and "
            "statistic='auto'."
        )
    default = "evidence" if search == "guided" else "test_score"
    return default if statistic == "auto" else statistic


def _build_resampler(
    model: Any, samples: Samples, null: str, strata: np.ndarray, seed: int
) -> Callable[[int], pd.Series]:
    """Return a function from a seed to an outcome under the null hypothesis."""
    if not isinstance(model, EvolvedEstimator):
        return partial(_permute_outcome, samples.y, strata)
    cohort = _prepare_cohort(model, samples)
    if null == "association":
        if not cohort.null_model.is_constant:
            strata = strata * len(strata) + stratify_by_risk(cohort)
        return partial(_permute_outcome, samples.y, strata)
    fitted = fit_quietly(clone_with_seed(model, seed, True), samples.X, samples.y)
    main_effects = fit_main_effects(cohort, _find_best_interaction(fitted)[1])
    return partial(_draw_outcome, samples.y, samples.classes, main_effects.draw_outcome)


def _prepare_cohort(model: EvolvedEstimator, samples: Samples) -> Cohort:
    frame, classes = to_frame(samples.X), samples.classes
    case = classes[1] if len(classes) == 2 else None
    target = ClassTarget(samples.y, case) if classes else RegressionTarget(samples.y)
    config = AdjustmentConfig(model.covariates, model.ancestry)
    return prepare_cohort(frame, describe_columns(frame), target, config)


def _draw_outcome(y: pd.Series, classes: tuple[Any, ...], draw: Callable, seed: int) -> pd.Series:
    values = draw(np.random.default_rng([seed, 2]))
    if not classes:
        return pd.Series(values, y.index)
    example_rows = np.array([np.argmax(np.asarray(y == label)) for label in classes])
    return y.take(example_rows[values]).set_axis(y.index)


def _find_best_interaction(model: Any) -> tuple[float, dict[str, int]]:
    """Find the interaction with the smallest Bonferroni-corrected p, and return -log10 of that."""
    rows = model.interactions_.query("order > 1")
    rows = rows[~rows.verdict.isin([LINKED_VERDICT, ARTIFACT_VERDICT])]
    if rows.empty:
        return 0.0, {}
    log_counts = np.log10([float(comb(model.n_features_in_, order)) for order in rows.order])
    scores = -np.log10(rows.p_interaction.to_numpy().clip(1e-300)) - log_counts
    return float(scores.max()), dict.fromkeys(rows.variables.iloc[scores.argmax()], 1)


def _compute_statistic(
    model: Any,
    samples: Samples,
    name: str,
    cv: Any,
    fold_groups: Any,
    resample: Callable[[int], pd.Series] | None,
    seed: int,
) -> tuple[float, dict[str, int]]:
    """Compute the statistic `name`, and the number of fits that use each variable behind it."""
    if resample:
        samples = replace(samples, y=resample(seed))
    if name in ("evidence", "interaction"):
        model = fit_quietly(clone_with_seed(model, seed, not resample), samples.X, samples.y)
        if name == "interaction":
            return _find_best_interaction(model)
        if (covariates := _get_covariates(model)) and get_final_estimator(model).search == "guided":
            evidence, names = get_final_estimator(model).get_best_genetic_set()
            return evidence, dict.fromkeys((name for name in names if name not in covariates), 1)
        # On noise the constant model wins with evidence 0, so all permutations would tie.
        front = {k: one.evidence for k, one in get_final_estimator(model).front_.items() if k}
        if not front:
            return -np.inf, {}
        order = max(front, key=front.__getitem__)
        return front[order], dict.fromkeys(get_variables(model, samples.names, order), 1)
    splits = samples.make_splits(cv, seed, fold_groups)
    shortlists = build_shortlists(model, samples, splits, n_jobs=1, progress=False)
    jobs = zip(splits, draw_seeds(seed, len(splits)), shortlists, strict=True)
    folds = [run_split(model, samples, None, *job) for job in jobs]
    counts = count_variables(fold.summary["variables"] for fold in folds)
    if name == "consistency":  # every fold may use a covariate, with or without a genetic effect
        counts = {
            v: count for v, count in counts.items() if v not in _get_covariates(folds[0].model)
        }
        return max(counts.values(), default=0), counts
    majority = {variable: count for variable, count in counts.items() if 2 * count > len(folds)}
    return compute_test_score(folds, samples.classes), majority


def _get_covariates(model: Any) -> tuple[str, ...]:
    final = get_final_estimator(model)
    return final.adjustment_.covariates if isinstance(final, EvolvedEstimator) else ()


def _permute_outcome(y: pd.Series, strata: np.ndarray, seed: int) -> pd.Series:
    indices = np.empty(len(y), int)
    sort_keys = np.random.default_rng([seed, 2]).random(len(y))
    indices[np.argsort(strata, kind="stable")] = np.lexsort((sort_keys, strata))
    return y.take(indices).set_axis(y.index)
