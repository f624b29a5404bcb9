"""Baselines for a power study: greedy CART, exhaustive MDR and random search."""

from collections.abc import Iterable, Iterator, Sequence
from math import ceil, comb
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.tree import DecisionTreeClassifier

from gedt_lab.datasets.dataset import Dataset
from gedt_lab.estimators import GEDTClassifier
from gedt_lab.evaluation.introspection import clone_with_seed
from gedt_lab.evaluation.mdr import MDR
from gedt_lab.evolution import Individual, Run, Settings
from gedt_lab.evolution.initialisation import generate_genomes
from gedt_lab.evolution.population import Problem, evaluate_population
from gedt_lab.parameter_checks import check_integer, draw_seed

BASELINES = {"cart": "CART", "mdr": "MDR", "random": "Random search"}
_BATCH_SIZE = 5_000


def iter_random_search(
    problem: Problem, settings: Settings, budgets: Sequence[int], seed: int
) -> Iterator[Individual]:
    """Evaluate random individuals, and yield the best so far on reaching each of the `budgets`.

    The individuals come from the initialisation that `settings` specifies.
    """
    rng, best = np.random.default_rng([seed, 2]), []
    for count in np.diff(budgets, prepend=0).tolist():
        genomes = generate_genomes(problem, settings, count, rng)
        population = evaluate_population(problem, genomes, settings.derivation_depth)
        best.append(population.get_individual(population.ranking[0], problem.grammar))
        best = [max(best, key=lambda individual: (individual.fitness, -individual.size))]
        yield best[0]


class RandomSearch(ClassifierMixin, BaseEstimator):
    """The most accurate of many random trees: an initial population with no evolution.

    Parameters
    ----------
    budget : int, default 50,000
        The number of trees to score.
    grammar, random_state
        As in `GEDTClassifier`.
    """

    def __init__(self, budget: int = 50_000, grammar: Any = None, random_state: Any = None) -> None:
        self.budget = budget
        self.grammar = grammar
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        check_integer("budget", self.budget, 2)
        model = GEDTClassifier(self.grammar, search="classic", generations=1)
        run = model.start(X, y)
        budgets = np.linspace(0, self.budget, ceil(self.budget / _BATCH_SIZE) + 1)[1:].astype(int)
        seed = draw_seed(self.random_state)
        *_, best = iter_random_search(run.problem, run.settings, budgets.tolist(), seed)
        # A one-generation run that holds only the best tree converts it to a fitted model.
        settings, genomes = Settings(population=2, generations=1), [best.genome] * 2
        self.best_estimator_ = model.adopt(
            Run(run.problem, settings, seed, initial_genomes=genomes)
        )
        self.classes_, self.variables_ = model.classes_, model.variables_
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.best_estimator_.predict(X)


def create_baseline(name: str, estimators: Iterable[Any], data: Dataset, seed: int) -> Any:
    """Create a baseline. CART and MDR get the causal SNP count; random search, a GEDT's budget."""
    order = len(data.causal) or min(2, data.X.shape[1])
    if name == "cart":
        return DecisionTreeClassifier(max_leaf_nodes=3**order, class_weight="balanced")
    if name == "mdr":
        return MDR(order)
    reference = next((model for model in estimators if isinstance(model, GEDTClassifier)), None)
    if reference is None:
        return RandomSearch()
    return RandomSearch(
        _count_evaluations(clone_with_seed(reference, seed), data), reference.grammar
    )


def _count_evaluations(model: GEDTClassifier, data: Dataset) -> int:
    """Count the individuals and the scanned variable sets in one fit."""
    run = model.start(data.X, data.y)
    individual_count = sum(len(generation.population.scores.fitness) for generation in run)
    coverage = model.adopt(run).coverage_
    set_count = sum(share * comb(len(run.problem.variables), k) for k, share in coverage.items())
    return individual_count + round(set_count)
