"""Compares the values of one setting over several seeds, with random search as a baseline."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.base import clone

from gedt_lab import display
from gedt_lab.errors import EvolutionError
from gedt_lab.estimators.base import EvolvedEstimator
from gedt_lab.evaluation.baselines import iter_random_search
from gedt_lab.evaluation.parallel import run_parallel_jobs
from gedt_lab.evolution import Individual, Run, evolve
from gedt_lab.parameter_checks import check_choice, check_integer

_BASELINE = "random search"
# These change the budget, the search space or the fitness, so each value needs its own baseline.
_BASELINE_SETTINGS = frozenset(
    ["grammar", "population", "generations", "demes", "max_depth", "fitness", "search", "effort"]
)

type _Trace = list[tuple[int, Individual]]  # per generation: (evaluations, best) so far


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The result of `compare_runs`.

    Attributes
    ----------
    setting : str
    runs : DataFrame
        A row for each label, seed and generation, with `evaluations` and `best_fitness` so far.
    succeeded : DataFrame
        Whether each run succeeded: a row for each seed, and a column for each label.
    baselines : tuple of str
        The labels of the random searches. The others are the values of the setting.
    """

    setting: str
    runs: pd.DataFrame
    succeeded: pd.DataFrame
    baselines: tuple[str, ...]

    @property
    def curves(self) -> pd.DataFrame:
        """The median and quartiles of the best fitness. A finished run keeps its last value."""
        curves = {}
        for label, runs in self.runs.groupby("label", sort=False):
            wide = runs.pivot(index="generation", columns="seed", values="best_fitness").ffill()
            quantiles = wide.quantile([0.5, 0.25, 0.75], axis=1).set_axis(["median", "low", "high"])
            curves[label] = runs.groupby("generation")[["evaluations"]].max().join(quantiles.T)
        return pd.concat(curves, names=["label"]).reset_index()

    @property
    def summary(self) -> pd.DataFrame:
        """For each label, the median best fitness and the success rate with its 95% interval."""
        final = self.runs.groupby(["label", "seed"]).last().groupby("label").median()
        rows = {}
        for label, succeeded in self.succeeded.items():
            test = binomtest(int(succeeded.sum()), len(succeeded))
            low, high = test.proportion_ci(method="wilson")
            rows[label] = {
                "median_fitness": final.best_fitness[label],
                "successes": test.k,
                "runs": test.n,
                "success_rate": test.statistic,
                "success_low": low,
                "success_high": high,
                "evaluations": round(final.evaluations[label]),
            }
        return pd.DataFrame.from_dict(rows, "index").rename_axis("label")

    def __repr__(self) -> str:
        return self.summary.rename_axis(self.setting).round(3).to_string()

    def _repr_html_(self) -> str:
        return display.render_comparison(self)


def compare_runs(
    source: Any,
    *data: Any,
    setting: str,
    values: Sequence[Any] | Mapping[str, Any],
    seeds: int | Sequence[int] = 10,
    success: float | Callable[[Individual], bool] | None = None,
    progress: bool = True,
    **settings: Any,
) -> Comparison:
    """Run a search with each value of one setting, and random search with the same budget.

    Parameters
    ----------
    source, *data
        A grammar and a fitness function, as for `evolve`; or an evolved estimator, X and y.
    setting : str
        The name of the setting to vary, such as "mutation_rate" or "grammar".
    values : list, or dict by label
    seeds : int or list of int, default 10
        The seeds that every value is run with. A count n means 0 to n - 1.
    success : float or callable, optional
        The fitness to reach, or a predicate of a run's best individual. By default, a run succeeds
        if it reaches the best fitness of all the runs.
    progress : bool
        Whether a long comparison shows a progress bar.
    **settings
        Other settings, the same for all runs.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> gl.compare_runs("sentences", len, setting="mutation_rate", values=[0, 0.05], population=20)
    """
    labels, seeds = _format_labels(values), _list_seeds(seeds)
    values = list(values.values()) if isinstance(values, Mapping) else values
    if not (success is None or callable(success) or isinstance(success, Real)):
        raise EvolutionError(f"success must be a fitness or a function, not {success!r}.")
    if reserved := {setting, *settings} & {"random_state", "finish"}:
        raise EvolutionError(f"compare_runs sets {reserved.pop()} itself; use seeds.")
    start_run = partial(_start_run, source, data)
    variants = {label: settings | {setting: v} for label, v in zip(labels, values, strict=True)}
    for variant in variants.values():
        start_run(variant, 0)  # Validate every value before any run.
    baselines = {labels[0]: _BASELINE}
    if setting in _BASELINE_SETTINGS and len(labels) > 1:
        baselines = {label: f"{_BASELINE}, {label}" for label in labels}

    def run_seed(label: str, seed: int) -> dict[tuple[str, int], _Trace]:
        run = start_run(variants[label], seed)
        budgets = np.cumsum([len(generation.population.ranking) for generation in run]).tolist()
        traces = {(label, seed): list(zip(budgets, run.log.best, strict=True))}
        if label in baselines:
            best = iter_random_search(run.problem, run.log.settings[0], budgets, seed)
            traces[baselines[label], seed] = list(zip(budgets, best, strict=True))
        return traces

    jobs = [(label, seed) for label in labels for seed in seeds]
    results = run_parallel_jobs(run_seed, jobs, "run", 1, progress)
    traces = {key: trace for result in results for key, trace in result.items()}
    traces = {
        (label, s): traces[label, s] for label in (*labels, *baselines.values()) for s in seeds
    }
    return Comparison(setting, *_tabulate_traces(traces, success), tuple(baselines.values()))


def _format_labels(values: Any) -> list[str]:
    """Label each value with its text, or with its number if the texts are long or not distinct."""
    if isinstance(values, str) or not hasattr(values, "__len__") or not len(values):
        raise EvolutionError(f"values must be a non-empty list, not {values!r}.")
    labels = [f"{value:g}" if isinstance(value, float) else str(value) for value in values]
    is_usable = len({*labels, _BASELINE}) > len(labels) and max(map(len, labels)) <= 40
    return labels if is_usable else [f"value {number}" for number in range(1, len(labels) + 1)]


def _list_seeds(seeds: Any) -> list[int]:
    if isinstance(seeds, list | tuple | range | np.ndarray) and len(seeds):
        return list(dict.fromkeys(seeds))
    check_integer("seeds", seeds, 1, 10_000)
    return list(range(seeds))


def _start_run(source: Any, data: tuple, settings: dict[str, Any], seed: int) -> Run:
    is_estimator = isinstance(source, EvolvedEstimator)
    if len(data) != 1 + is_estimator:
        raise EvolutionError("Pass a grammar and a fitness function, or an estimator, X and y.")
    if not is_estimator:
        arguments = {"grammar": source, "fitness": data[0]} | settings
        return evolve(**arguments, random_state=seed, finish=False)
    for name in settings:
        check_choice("A setting", name, source.get_params())
    return clone(source).set_params(**settings, random_state=seed).start(*data)


def _tabulate_traces(
    traces: dict[tuple[str, int], _Trace], success: Any
) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = [
        (label, seed, generation, evaluations, best.fitness)
        for (label, seed), trace in traces.items()
        for generation, (evaluations, best) in enumerate(trace)
    ]
    runs = pd.DataFrame(
        rows, columns=["label", "seed", "generation", "evaluations", "best_fitness"]
    )
    target = max(trace[-1][1].fitness for trace in traces.values()) if success is None else success
    succeeded: dict[str, dict[int, bool]] = {}
    for (label, seed), (*_, (_, best)) in traces.items():
        is_success = target(best) if callable(target) else best.fitness >= target
        succeeded.setdefault(label, {})[seed] = bool(is_success)
    return runs, pd.DataFrame(succeeded).rename_axis("seed")
