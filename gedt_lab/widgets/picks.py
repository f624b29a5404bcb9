"""Selects one individual from a search: the best, or one of its front, history or population."""

from copy import copy, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from gedt_lab.datasets.frames import require_columns
from gedt_lab.errors import DataError
from gedt_lab.estimators.registry import MODEL_KINDS
from gedt_lab.evolution.population import INVALID
from gedt_lab.widgets.background_run import Snapshot
from gedt_lab.widgets.data_split import DataSplit
from gedt_lab.widgets.inspected_tree import INSPECTABLE_TYPES, Individual


class Pick(NamedTuple):
    """An individual selected from a search."""

    title: str
    individual: Individual
    candidate: Any  # None if the individual is invalid

    @classmethod
    def from_candidate(cls, title: str, candidate: Any) -> Pick:
        return cls(title, Individual.from_candidate(candidate), candidate)

    @property
    def tree(self) -> Any:
        """The phenotype, if the Tree and Explain views can show it; otherwise None."""
        phenotype = self.candidate and self.candidate.phenotype
        return phenotype if isinstance(phenotype, INSPECTABLE_TYPES) else None


def pick_best(snapshot: Snapshot) -> Pick:
    model = snapshot.model
    return Pick.from_candidate(
        "The best so far" if model.interrupted_ else "The result", model.best_
    )


def pick_size(snapshot: Snapshot, size: int) -> Pick:
    """Pick the front's candidate with `size` variables, or the best if there is none."""
    if size not in snapshot.model.front_:
        return pick_best(snapshot)
    return Pick.from_candidate(f"The best of size {size}", snapshot.model.front_[size])


def pick_rank(snapshot: Snapshot, rank: int) -> Pick:
    """Pick the member of the latest population at `rank`, counted from 1."""
    if (population := snapshot.population) is None:
        return pick_best(snapshot)
    rank = min(rank, len(population.ranking))
    genome = population.genomes.get_genome(index := population.ranking[rank - 1])
    is_valid = population.scores.fitness[index] > INVALID
    candidate = snapshot.problem.build_candidate(genome) if is_valid else None
    individual = Individual(snapshot.model.grammar_, tuple(genome.tolist()))
    return Pick(f"Rank {rank:,} in the population", individual, candidate)


def pick_generation(snapshot: Snapshot, generation: int) -> Pick:
    """Pick the best individual as it stood at `generation`."""
    if not 0 <= generation < len(snapshot.best_individuals) - 1:
        return pick_best(snapshot)
    model, best = snapshot.model, snapshot.best_individuals[generation]
    candidate = model.best_
    if not np.array_equal(best.genome, model.genome_):
        candidate = snapshot.problem.build_candidate(best.genome)
        if model.search == "guided":  # its fitness includes the variables' full table
            candidate = replace(candidate, evidence=best.fitness)
    return Pick.from_candidate(f"The best by generation {generation}", candidate)


def pick_variables(snapshot: Snapshot, split: DataSplit | None, variables: tuple[str, ...]) -> Pick:
    """Pick the tree for the row of `interactions_` that has `variables`.

    Unless it is on the front, it is built from the training rows. It keeps the row's evidence,
    which includes the penalty for the search among all columns.
    """
    model, title = snapshot.model, f"The tree for {' × '.join(variables)}"
    entry = model.front_.get(len(variables))
    pick = Pick.from_candidate(title, entry) if entry else None
    if pick and pick.tree and set(entry.variables) == set(variables):
        return pick
    if split is None or split.training is None:
        raise DataError("The model holds no tree for these variables. Load data to fit one.")
    require_columns(split.training.X.columns, variables)
    X, y = split.training.X[list(variables)], split.training.y
    if snapshot.problem is not None and hasattr(model.phenotype_, "to_genome"):
        estimator = clone(model).set_params(random_state=model.seed_)
        genome = _fit_largest_candidate(estimator, X, y).phenotype.to_genome(model.grammar_)
        candidate = snapshot.problem.build_candidate(genome)
    else:
        candidate = fit_largest_tree(model.phenotype_.classes, X, y)
        title += ", fitted to the loaded samples" * (snapshot.problem is None)
    rows = model.interactions_.itertuples()
    evidence = next(row.evidence for row in rows if set(row.variables) == set(variables))
    return Pick.from_candidate(title, replace(candidate, evidence=evidence))


def fit_largest_tree(classes: tuple[Any, ...], X: Any, y: Any) -> Any:
    """Fit the candidate tree that uses the most columns of `X`. No `classes` means regression."""
    kind, settings = MODEL_KINDS["tree"], {"case": classes[-1]} if len(classes) == 2 else {}
    estimator = (kind.classifier if classes else kind.regressor)(random_state=0, **settings)
    return _fit_largest_candidate(estimator, X, y)


def _fit_largest_candidate(estimator: Any, X: Any, y: Any) -> Any:
    # The evidence in `interactions_` is already adjusted; this fit only shapes the tree.
    estimator.set_params(covariates=None, ancestry=0, initial_individuals=None, progress=False)
    front = estimator.fit(X, y).front_
    return front[max(front)]


def can_save_candidate(model: Any, pick: Pick) -> bool:
    """Whether `pick` is of the model's own kind and grammar, so that it can replace its best."""
    return type(pick.candidate) is type(model.best_) and pick.candidate.grammar == model.grammar_


def replace_best_candidate(model: Any, candidate: Any) -> Any:
    """Copy `model` with `candidate` as the model that it predicts with and saves."""
    model = copy(model)
    model.front_ = dict(sorted((model.front_ | {len(candidate.variables): candidate}).items()))
    model.best_, model.genome_ = candidate, candidate.genome
    return model
