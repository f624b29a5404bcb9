"""An evaluated population, and the interface of the problem that evaluates it."""

from typing import NamedTuple, Protocol

import numpy as np

from gedt_lab.grammar import Derivation, Grammar
from gedt_lab.grammar.mapper import DerivationRecords, Genomes, map_genomes
from gedt_lab.grammar.tables import GrammarTables

INVALID = -np.inf  # the fitness of an invalid individual


class Scores(NamedTuple):
    fitness: np.ndarray  # higher is better
    size: np.ndarray  # of the model, in the problem's own units
    variable_count: np.ndarray | None = None  # per individual
    variable_use: np.ndarray | None = None  # per variable: the number of individuals that use it
    case_bits: np.ndarray | None = None  # for lexicase: one bit per correctly predicted sample


class Problem(Protocol):
    grammar: Grammar
    tables: GrammarTables  # the grammar, compiled to emit the tokens that `score` parses
    variables: list[str]  # the names for `Scores.variable_use`
    derivation_depth: int  # an upper bound for valid phenotypes
    invalid_hint: str  # advice for when no complete phenotype is valid

    def score(self, records: DerivationRecords) -> Scores:
        """Score every phenotype. A failed derivation has no tokens."""


class Individual(NamedTuple):
    """A `genome` of a `grammar`, with its `fitness` and the `size` of its model."""

    grammar: Grammar
    genome: np.ndarray
    fitness: float
    size: int

    @property
    def derivation(self) -> Derivation:
        return self.grammar.derive(self.genome)

    @property
    def text(self) -> str | None:
        """The phenotype, or None if the mapping fails."""
        return self.derivation.text

    def __repr__(self) -> str:
        return f"Individual({self.text!r}, fitness={self.fitness:.4g})"


class Population(NamedTuple):
    genomes: Genomes
    records: DerivationRecords
    scores: Scores
    ranking: np.ndarray  # indices by descending fitness, then by ascending size

    @property
    def valid_ranking(self) -> np.ndarray:
        return self.ranking[: np.count_nonzero(self.scores.fitness > INVALID)]

    def get_individual(self, index: int, grammar: Grammar) -> Individual:
        fitness, size = self.scores.fitness[index], self.scores.size[index]
        return Individual(grammar, self.genomes.get_genome(index), float(fitness), int(size))


def evaluate_population(problem: Problem, genomes: Genomes, max_depth: int) -> Population:
    """Map, score and rank `genomes`. A derivation deeper than `max_depth` is invalid."""
    records, _ = map_genomes(problem.tables, genomes, min(max_depth, problem.derivation_depth))
    return rank_population(problem, genomes, records)


def rank_population(problem: Problem, genomes: Genomes, records: DerivationRecords) -> Population:
    """Score and rank genomes that have been mapped."""
    scores = problem.score(records)
    return Population(genomes, records, scores, np.lexsort((scores.size, -scores.fitness)))


def find_best_by_variable_count(population: Population) -> dict[int, int]:
    """Return the index of the fittest valid individual for each number of variables."""
    counts, ranking = population.scores.variable_count, population.valid_ranking
    if counts is None:
        return {}
    ranks = np.full(counts.max() + 1, len(ranking))
    np.minimum.at(ranks, counts[ranking], np.arange(len(ranking)))
    return {
        count: int(ranking[rank])
        for count, rank in enumerate(ranks.tolist())
        if rank < len(ranking)
    }
