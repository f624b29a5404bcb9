"""Power studies: how often each method finds the causal SNPs in simulated data."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from gedt_lab import display
from gedt_lab.datasets.simulation import simulate
from gedt_lab.errors import EvolutionError
from gedt_lab.estimators import GEDTClassifier
from gedt_lab.evaluation.baselines import BASELINES, create_baseline
from gedt_lab.evaluation.folds import compute_test_score, count_variables, run_split
from gedt_lab.evaluation.introspection import get_variables, name_estimators
from gedt_lab.evaluation.parallel import draw_seeds, run_parallel_jobs
from gedt_lab.evaluation.samples import Samples, Split
from gedt_lab.parameter_checks import check_choice, check_integer, draw_seed

PROTOCOLS = {"single": (1, 1), "ritchie": (7, 10)}  # (folds that must use a variable, folds)
DEFAULT_SIMULATION = {"cases": 200, "controls": 200, "snps": 10}
MAX_REPLICATES = 100_000
DETECTION_DTYPES = dict.fromkeys(["found", "exact", "ranked_first"], "boolean")  # NA on noise


@dataclass(frozen=True, eq=False, repr=False)
class PowerStudy:
    """The result of `power_study`.

    Attributes
    ----------
    table : DataFrame
        A row for each model, replicate and estimator.
    protocol : (int, int)
        The number of folds that must use a variable, and the number of folds.
    simulation : dict
        The arguments of `simulate`.
    seed : int
        The `random_state` that repeats the study.
    """

    table: pd.DataFrame
    protocol: tuple[int, int]
    simulation: dict[str, Any]
    seed: int

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each model and estimator, with shares of the replicates.

        power: every causal SNP was kept; `low` and `high` are its 95% Wilson interval.
        exact: those and no others were kept.
        ranked_first: the best set of that size was the causal one, kept or not.
        false_positive: some other SNP was kept.
        """
        groups = self.table.groupby(["model", "estimator"], sort=False)
        means = groups[["exact", "ranked_first", "false_positive", "test_score", "seconds"]].mean()
        rows = [_estimate_power(found) for _, found in groups["found"]]
        return pd.DataFrame(rows, means.index, ["power", "low", "high"]).join(means.astype(float))

    def plot(self) -> Any:
        """Plot each estimator's power and false positive rate, as a matplotlib figure."""
        return display.plot_power(self)

    def __repr__(self) -> str:
        return self.summary.round(3).to_string()

    def _repr_html_(self) -> str:
        return display.render_power(self)


def _estimate_power(found: pd.Series) -> tuple[float, ...]:
    if found.isna().all():  # the null model has no causal SNP
        return (np.nan,) * 3
    return found.mean(), *binomtest(int(found.sum()), len(found)).proportion_ci(method="wilson")


def power_study(
    estimators: Any = None,
    models: Any = "xor-1",
    replicates: int = 100,
    *,
    protocol: str | tuple[int, int] = "single",
    baselines: Sequence[str] = tuple(BASELINES),
    random_state: Any = None,
    n_jobs: int | None = None,
    progress: bool = True,
    **simulation: Any,
) -> PowerStudy:
    """Run every estimator on the same simulated data sets.

    Parameters
    ----------
    estimators : estimator, list or dict by name, optional
        The default is `GEDTClassifier()`.
    models : str, list of str, or dict of penetrance tables by name
        The disease models, as in `simulate`.
    replicates : int, default 100
        The number of data sets for each model.
    protocol : {"single", "ritchie"} or (int, int)
        "single" fits once, and scores on an independent sample of equal size. "ritchie" keeps the
        variables that 7 of 10 folds use; a pair such as (4, 5) sets those two numbers.
    baselines : sequence of {"cart", "mdr", "random"}
        The methods to compare with.
    random_state, n_jobs, progress
        As in `cross_validate`.
    **simulation
        `cases` and `controls` (200 each), `snps` (10) and the other arguments of `simulate`.

    Returns
    -------
    PowerStudy
    """
    check_integer("replicates", replicates, 1, MAX_REPLICATES)
    estimators, tables = (
        name_estimators(GEDTClassifier() if estimators is None else estimators),
        _name_models(models),
    )
    protocol, seed = _resolve_protocol(protocol), draw_seed(random_state)
    simulation = DEFAULT_SIMULATION | simulation
    baselines = [baselines] if isinstance(baselines, str) else baselines or ()
    for name in baselines:
        check_choice("Each baseline", name, BASELINES)
    if not tables or not (estimators or baselines):
        raise EvolutionError("A power study needs at least one estimator and one model.")
    jobs = []
    for name, table in tables.items():
        data = simulate(table, **simulation, random_state=seed)  # validates `simulation`
        extra = {
            BASELINES[b]: create_baseline(b, estimators.values(), data, seed) for b in baselines
        }
        methods = estimators | extra | estimators  # the user's come first, and win on equal names
        for number, job_seed in enumerate(draw_seeds(seed, replicates), 1):
            jobs.append((table, methods, {"model": name, "replicate": number, "seed": job_seed}))
    function = partial(_run_replicate, protocol, simulation)
    rows = chain(*run_parallel_jobs(function, jobs, "data set", n_jobs, progress))
    return PowerStudy(pd.DataFrame(rows).astype(DETECTION_DTYPES), protocol, simulation, seed)


def _name_models(models: Any) -> dict[str, Any]:
    if isinstance(models, Mapping):
        return {str(name): table for name, table in models.items()}
    names = [models] if isinstance(models, str) else models
    if isinstance(names, list | tuple) and all(isinstance(name, str) for name in names):
        return {name: name for name in names}
    return {"table": models}


def _resolve_protocol(protocol: Any) -> tuple[int, int]:
    if not isinstance(protocol, tuple | list) or len(protocol) != 2:
        check_choice("protocol", protocol, PROTOCOLS)
        return PROTOCOLS[str(protocol)]
    check_integer("The protocol's folds", protocol[1], 1, 1000)
    check_integer("The protocol's cut-off", protocol[0], 1, protocol[1])
    return protocol[0], protocol[1]


def _run_replicate(
    protocol: tuple[int, int], simulation: dict, table: Any, methods: dict, row: dict
) -> list[dict[str, Any]]:
    """Simulate one data set, and extend `row` with each method's results on it."""
    (cutoff, fold_count), seed = protocol, row["seed"]
    doubled = {group: 2 * simulation[group] for group in ("cases", "controls") if fold_count == 1}
    data = simulate(table, **simulation | doubled, random_state=seed)
    samples = Samples(data.X, data.y, data.X.columns.tolist(), (0, 1))
    splits = samples.make_splits(max(2, fold_count), seed)[:fold_count]
    row = row | {"causal": tuple(data.causal)}
    return [
        row | {"estimator": name} | _run_trial(model, samples, splits, {*data.causal}, cutoff, seed)
        for name, model in methods.items()
    ]


def _run_trial(
    model: Any, samples: Samples, splits: list[Split], causal: set[str], cutoff: int, seed: int
) -> dict[str, Any]:
    start_time = time.thread_time()
    jobs = zip(splits, draw_seeds([seed, 1], len(splits)), strict=True)
    folds = [run_split(model, samples, None, *job) for job in jobs]
    seconds = time.thread_time() - start_time
    counts = count_variables(fold.summary["variables"] for fold in folds)
    selected = [name for name, count in counts.items() if count >= cutoff]
    best = count_variables(get_variables(fold.model, samples.names, len(causal)) for fold in folds)
    return {
        "variables": tuple(selected),
        "found": causal <= set(selected) if causal else None,
        "exact": causal == set(selected) if causal else None,
        "ranked_first": causal == set(list(best)[: len(causal)]) if causal else None,
        "false_positive": not causal.issuperset(selected),
        "train_score": float(np.mean([fold.summary["train_score"] for fold in folds])),
        "test_score": compute_test_score(folds, samples.classes),
        "seconds": seconds,
    }
