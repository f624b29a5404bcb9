"""The guided search: it schedules the scan, keeps the front and chooses the best model.

A pure interaction gives evolution no gradient, so local search runs beside the generation loop and
encodes its results as genomes that join the population. A subclass supplies the local moves.
"""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from math import ceil
from typing import ClassVar, NamedTuple

import numpy as np

from gedt_lab.association.binned_variables import BinnedVariables
from gedt_lab.association.model_evidence import (
    bound_evidence,
    compute_table_evidence,
    find_usable_variables,
)
from gedt_lab.association.set_scorer import VariableSet
from gedt_lab.evolution.population import Individual, Population
from gedt_lab.jit import create_random_stream
from gedt_lab.scoring.bitsets import compute_bit_indices
from gedt_lab.scoring.evidence import EXTENSION_MARGIN
from gedt_lab.scoring.supervised import SupervisedProblem
from gedt_lab.search.set_search import SetSearch


class FrontEntry(NamedTuple):
    """The best individual so far for one number of variables."""

    evidence: float
    rank: tuple[float, bool, float]  # compared with a competitor's; greater is better
    columns: VariableSet
    size: int
    genome: np.ndarray


def select_strongest(evidence: Mapping[VariableSet, float]) -> VariableSet:
    """Select the set with the most evidence, unless it adds little to one of its subsets."""
    best, *larger = sorted(evidence, key=len)
    for competitor in larger:
        extends = evidence[best] > 0 and set(best) <= set(competitor)
        if evidence[competitor] > evidence[best] + EXTENSION_MARGIN * extends:
            best = competitor
    return best


class Guide[Problem: SupervisedProblem](ABC):
    """Local search for one run.

    Parameters
    ----------
    problem : SupervisedProblem
    generations : int or None
        The length of the run. None gives one generation to each step of the local search.
    effort : float
        Multiplies the scan's budget.
    seed : int
    """

    free_generations: ClassVar[int]  # after the last step, for evolution alone
    initial_depth_span: ClassVar[int]  # random individuals are small; the guide builds large ones

    def __init__(self, problem: Problem, generations: int | None, effort: float, seed: int) -> None:
        self.problem = problem
        self.front: dict[int, FrontEntry] = {}
        self._rng = np.random.default_rng([seed, 1])
        self._stream = create_random_stream(seed + 2**32)
        self._table_evidence: dict[VariableSet, float] = {}  # of each order's best set
        self._proposals: list[np.ndarray] = []
        self._reserved_generations, self._is_extendable = self.free_generations, generations is None
        self._scanned_columns, bins, max_order = self._bin_columns()
        names = [problem.variables[column] for column in self._scanned_columns.tolist()]
        variables = BinnedVariables(names, bins, compute_bit_indices(problem.target.codes))
        self.scan = scan = SetSearch(problem.prepare_cohort(variables), max_order, effort)
        scan_steps = [
            partial(self._advance_scan, order, part)
            for order in scan.orders
            for part in range(scan.count_slices(order))
        ]
        self._steps = deque(self._plan_steps(scan_steps))
        self.generations = generations or len(self._steps) + self.free_generations

    @abstractmethod
    def _bin_columns(self) -> tuple[np.ndarray, np.ndarray, int]:
        """Return the columns to scan, their bitsets [column, bin, word] and the maximum order."""

    @abstractmethod
    def _plan_steps(self, scan_steps: Sequence[Callable[[], None]]) -> Iterable[Callable[[], None]]:
        """Add the local moves to the steps of the scan."""

    @abstractmethod
    def _use_best_set(self, columns: VariableSet) -> None:
        """Propose a model on the best set of an order that the scan has finished."""

    @abstractmethod
    def _generate_focused_genomes(self, population: Population | None) -> Iterable[np.ndarray]:
        """Steer evolution towards a best set whose model the grammar could not derive."""

    @abstractmethod
    def _update_front(self, population: Population) -> None:
        """Offer the best individuals of a scored generation to the front."""

    @property
    def best(self) -> FrontEntry:
        """The entry that a fit returns."""
        return self.front[
            len(select_strongest({e.columns: e.evidence for e in self.front.values()}))
        ]

    def propose(self, number: int, population: Population | None) -> list[np.ndarray]:
        """Run generation `number`'s share of the steps, and return the genomes that join it."""
        remaining = max(1, self.generations - self._reserved_generations - number)
        for _ in range(ceil(len(self._steps) / remaining)):
            self._steps[0]()
            self._steps.popleft()  # only after it has finished, so that an interrupted run resumes
        proposals, self._proposals = self._proposals, []
        return [*proposals, *self._generate_focused_genomes(population)]

    def review(self, population: Population) -> Individual | None:
        """Update the front from a scored generation, and return the best individual so far."""
        self._update_front(population)
        if not self.front:
            return None
        best = self.best
        return Individual(self.problem.grammar, best.genome, best.evidence, best.size)

    def _advance_scan(self, order: int, part: int) -> None:
        self.scan.advance(order, part, self.problem.config.threads)
        if part < self.scan.count_slices(order) - 1:
            return
        for count, entry in self.front.items():  # the new findings may discredit an entry
            evidence = self._bound_evidence(entry.columns, np.inf)
            if evidence < entry.evidence:
                self.front[count] = entry._replace(
                    evidence=evidence, rank=(evidence, *entry.rank[1:])
                )
        if sets := self.scan.list_model_sets(order):
            evidence_by_set = compute_table_evidence(self.scan.selection, sets)
            best = int(np.argmax(evidence_by_set))
            columns = self._get_columns(sets[best])
            self._table_evidence[columns] = evidence_by_set[best]
            self._use_best_set(columns)

    def _get_columns(self, variables: VariableSet) -> VariableSet:
        """Convert indices of the scan's variables to indices of the problem's."""
        return tuple(self._scanned_columns[list(variables)].tolist())

    def _bound_evidence(self, columns: VariableSet, evidence: float) -> float:
        """Lower a model's `evidence` to what is conditional on the covariates and ancestry."""
        scanned = self._scanned_columns  # ascending
        indices = zip(columns, np.searchsorted(scanned, columns).tolist(), strict=True)
        variables = tuple(i for column, i in indices if i < len(scanned) and scanned[i] == column)
        return bound_evidence(self.scan.selection, variables, evidence)

    def _find_usable_columns(self) -> np.ndarray:
        """Flag every column except the SNPs that have no conditional evidence."""
        is_usable = np.ones(len(self.problem.variables), bool)
        is_usable[self._scanned_columns] = find_usable_variables(self.scan.selection)
        return is_usable

    def _get_incumbent(self, variable_count: int, max_kept: int) -> FrontEntry | None:
        """The entry to beat. A new entry with over `max_kept` variables must beat the best."""
        default = self.best if self.front and variable_count > max_kept else None
        return self.front.get(variable_count, default)

    def _extend_run(self, generations: int) -> None:
        self.generations += generations * self._is_extendable
