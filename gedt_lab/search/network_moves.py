"""The guided search's local moves for networks.

A network on the scan's best set is fitted directly, if the grammar can derive it. Otherwise the
set's columns are substituted into members of the population, whose weights are then tuned.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from gedt_lab.association.set_scorer import VariableSet
from gedt_lab.evolution.initialisation import generate_sensible_genomes, get_minimum_depth
from gedt_lab.evolution.population import INVALID, Population, find_best_by_variable_count
from gedt_lab.grammar.encoder import encode_derivation
from gedt_lab.grammar.mapper import DerivationRecords, map_genomes
from gedt_lab.grammar.sentence_parser import SentenceParser
from gedt_lab.networks.problem import NetworkProblem
from gedt_lab.networks.tokenizer import FIRST_INPUT
from gedt_lab.search.guide import FrontEntry, Guide, select_strongest
from gedt_lab.search.network_builder import MAX_TERMS, CandidateNetwork, NetworkBuilder
from gedt_lab.search.set_search import MAX_ORDER
from gedt_lab.search.weight_tuning import WeightTuner

_FOCUSED_GENERATIONS = 30  # added if the grammar cannot derive the network on the best set
_FOCUSED_INDIVIDUALS, _TUNED_INDIVIDUALS = 40, 8  # per generation
_MAX_KEPT_VARIABLES = 3  # a network with more joins the front only if it is the best


class NetworkGuide(Guide[NetworkProblem]):
    """Fits a network on each best set, and tunes weights within any grammar."""

    free_generations = 2
    initial_depth_span = 3

    def __init__(self, problem: NetworkProblem, generations: int | None, effort: float, seed: int):
        super().__init__(problem, generations, effort, seed)
        self._builder, self._tuner = NetworkBuilder(problem), WeightTuner(problem, self._rng)
        self._parser = SentenceParser(problem.grammar.rules, problem.lexicon.tokenize)
        self._table_evidence[()] = 0.0
        self._derived_sets: set[VariableSet] = set()
        self._best_fitness: dict[int, float] = {}  # by number of variables
        self._focus: VariableSet | None = None  # the best set, if its network is not derivable
        if generations is not None:
            self._reserved_generations = generations // 2

    def _bin_columns(self) -> tuple[np.ndarray, np.ndarray, int]:
        return np.arange(len(self.problem.variables)), self.problem.bitsets.genotypes, MAX_ORDER

    def _plan_steps(self, scan_steps: Sequence[Callable[[], None]]) -> list[Callable[[], None]]:
        return [partial(self._propose_on_columns, (), 0), *scan_steps, self._propose_greedy_network]

    def _use_best_set(self, columns: VariableSet) -> None:
        is_leading = columns == select_strongest(self._table_evidence)
        if is_leading or len(columns) <= _MAX_KEPT_VARIABLES:
            self._propose_on_columns(columns, MAX_TERMS if is_leading else 8)

    def _propose_on_columns(self, columns: VariableSet, max_terms: int) -> None:
        if self._propose_network(self._builder.build_on_columns(columns, max_terms)):
            self._derived_sets.add(columns)

    def _propose_greedy_network(self) -> None:
        """Extend the best set by forward selection; if it is not derivable, focus on it."""
        best = select_strongest(self._table_evidence)
        findings = self.scan.selection.list_independent()
        pairs = [finding.variables for finding in findings if len(finding.variables) == 2][:10]
        self._propose_network(self._builder.build_greedy(best, pairs, self._find_usable_columns()))
        if best not in self._derived_sets:
            self._focus = self.problem.supported_columns = best
            self._best_fitness.clear()
            self._extend_run(_FOCUSED_GENERATIONS if best else 3)

    def _propose_network(self, network: CandidateNetwork) -> bool:
        """Encode a network for the next generation. Returns whether it is derivable and valid."""
        steps = self._parser.parse(self.problem.lexicon.tokenize(network.text))
        if steps is None:
            return False
        self._proposals.append(encode_derivation(self.problem.tables, steps, self._stream))
        return self._offer_genome(self._proposals[-1], network)

    def _offer_genome(self, genome: np.ndarray, built: CandidateNetwork | None = None) -> bool:
        """Return whether it is valid. Its evidence is its own or its table's, whichever is more."""
        if (fit := self.problem.assess_genome(genome)) is None:
            return False
        (columns, size, gain), k = fit, len(fit.columns)
        # The builder fits only the root's weights, so only they are penalised.
        own = float(self.problem.compute_evidence(gain, built.term_count + 2 if built else size, k))
        table = self._table_evidence.get(columns, -np.inf) if gain > 0 else -np.inf
        evidence = max(self._bound_evidence(columns, own), table) if k else 0.0
        rank = evidence, bool(built), float(self.problem.compute_evidence(gain, size, k, True))
        incumbent = self._get_incumbent(k, _MAX_KEPT_VARIABLES)
        if incumbent is None or rank > incumbent.rank:
            self.front[k] = FrontEntry(evidence, rank, columns, size, genome)
        return True

    def _update_front(self, population: Population) -> None:
        for k, index in find_best_by_variable_count(population).items():
            if population.scores.fitness[index] > self._best_fitness.get(k, INVALID) + 1e-6:
                self._best_fitness[k] = population.scores.fitness[index]
                self._offer_genome(population.genomes.get_genome(index))

    def _generate_focused_genomes(self, population: Population | None) -> Iterator[np.ndarray]:
        """Substitute the focus into some of the fittest and some random networks; tune a few."""
        if self._focus is None:
            return
        tables = self.problem.tables
        depths = get_minimum_depth(tables) + self._rng.integers(0, 6, _FOCUSED_INDIVIDUALS)
        genomes = generate_sensible_genomes(tables, depths, depths // 2, self._rng)
        random_records, _ = map_genomes(tables, genomes)
        sources = [(random_records, index) for index in range(_FOCUSED_INDIVIDUALS)]
        if population:
            leaders = self._rng.permutation(population.ranking[: 4 * _TUNED_INDIVIDUALS])
            sources[:0] = [(population.records, i) for i in leaders[: _TUNED_INDIVIDUALS // 2]]
        tuned_count = 0
        for records, index in sources:
            if steps := self._substitute_columns(records, index, self._focus):
                tuned = tuned_count < _TUNED_INDIVIDUALS and self._tuner.tune_weights(
                    steps, self._focus
                )
                tuned_count += bool(tuned)
                yield encode_derivation(tables, tuned or steps, self._stream)

    def _substitute_columns(
        self, records: DerivationRecords, index: int, columns: VariableSet
    ) -> list[int]:
        """Replace each input of derivation `index` that is not from `columns` by one that is."""
        tables = self.problem.tables
        start, stop = records.first_step[index : index + 2]
        steps = records.alternative[start:stop].astype(np.int64)
        input_rules = np.unique(tables.rule[steps[self._get_input_columns(steps) >= 0]])
        for rule in input_rules if columns else ():
            alternatives = np.arange(*tables.first_alternative[rule : rule + 2], dtype=np.int64)
            allowed = alternatives[np.isin(self._get_input_columns(alternatives), columns)]
            used = self._get_input_columns(steps)
            replaced = (tables.rule[steps] == rule) & (used >= 0) & ~np.isin(used, columns)
            if len(allowed):
                steps[replaced] = self._rng.choice(allowed, replaced.sum())
        return steps.tolist()

    def _get_input_columns(self, alternatives: np.ndarray) -> np.ndarray:
        """The column of each alternative that is a single input; -1 for the others."""
        tables, start = self.problem.tables, self.problem.tables.first_symbol[alternatives]
        token = tables.symbols.take(start, mode="clip")
        is_input = (tables.first_symbol[alternatives + 1] == start + 1) & (token >= FIRST_INPUT)
        return np.where(
            is_input, self.problem.column_of_input.take(token - FIRST_INPUT, mode="clip"), -1
        )
