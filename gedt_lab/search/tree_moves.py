"""The guided search's local moves for decision trees."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice, permutations
from typing import ClassVar

import numpy as np

from gedt_lab.association.set_scorer import VariableSet
from gedt_lab.evolution.population import INVALID, Population, find_best_by_variable_count
from gedt_lab.grammar.encoder import encode_derivation
from gedt_lab.search.candidate_splits import enumerate_splits
from gedt_lab.search.guide import FrontEntry, Guide
from gedt_lab.search.set_search import MAX_ORDER
from gedt_lab.search.tree_builder import CandidateTree, TreeBuilder, iter_splits
from gedt_lab.trees.problem import TreeProblem

_FOCUSED_GENERATIONS = 40  # added if the grammar cannot derive the tree on a best set
_FOCUSED_INDIVIDUALS = 60  # per generation
# Rewards per split, tried in turn. The set's table has paid the set penalty, so pruning is light.
_SPLIT_BONUSES = (0.75, 2.0, 6.0)


class TreeGuide(Guide[TreeProblem]):
    """Builds the best tree on each best set, and improves trees node by node."""

    free_generations = 3
    initial_depth_span = 2
    builder_class: ClassVar[type[TreeBuilder]] = TreeBuilder

    def __init__(self, problem: TreeProblem, generations: int | None, effort: float, seed: int):
        self._splits = enumerate_splits(problem)
        self._builder = self.builder_class(problem, self._splits)
        self._find_column = cache(problem.variables.index)  # a dict of all would be large
        self._front_trees: dict[int, CandidateTree | None] = {}  # for the entries built here
        self._underived_sets: list[VariableSet] = []
        super().__init__(problem, generations, effort, seed)

    def propose(self, number: int, population: Population | None) -> list[np.ndarray]:
        """Add the lone leaf to the first generation's proposals."""
        if number == 0:
            self._propose_tree(None)
        return super().propose(number, population)

    def _bin_columns(self) -> tuple[np.ndarray, np.ndarray, int]:
        is_unlimited = self.problem.compiled.has_compound_tests
        return (
            *self._splits.get_bins(),
            MAX_ORDER if is_unlimited else self.problem.config.max_depth,
        )

    def _plan_steps(self, scan_steps: Sequence[Callable[[], None]]) -> list[Callable[[], None]]:
        return [*scan_steps, self._grow_greedy_tree, self._improve_front] if scan_steps else []

    def _use_best_set(self, columns: VariableSet) -> None:
        evidence = self._table_evidence[columns]
        is_low_order = len(columns) <= 2
        is_leading = is_low_order or evidence >= max(self._table_evidence.values())
        trees = self._generate_trees(columns, is_leading)
        derived = any(self._propose_tree(tree, from_table=True) for tree in trees)
        if not derived and (is_low_order or evidence > 0):
            self._extend_run(0 if self._underived_sets else _FOCUSED_GENERATIONS)
            self._underived_sets.append(columns)

    def _generate_trees(
        self, columns: VariableSet, is_leading: bool
    ) -> Iterator[CandidateTree | None]:
        """Yield trees that use all `columns`: the best, then full ones for rigid grammars."""
        by_column = list(map(self._splits.list_binning_splits, columns))
        splits = [own[rank] for rank in (0, 1) for own in by_column if rank < len(own)]
        for bonus in _SPLIT_BONUSES:  # optimising the order is slow, so only a leading set gets it
            tree = self._builder.build_optimal_tree(splits, bonus, any_order=is_leading)
            if len({self._splits.column[split] for split in iter_splits(tree)}) == len(columns):
                yield tree
                break
        if len(columns) <= self.problem.config.max_depth:
            orders = islice(permutations(own[0] for own in by_column), 6)
            yield from map(self._builder.build_full_tree, orders)

    def _grow_greedy_tree(self) -> None:
        """Hill climb from a leaf, which suits main effects and thresholds."""
        self._builder.restrict_columns(self._find_usable_columns())
        self._hill_climb(None)

    def _improve_front(self) -> None:
        """Hill climb from each entry that has more evidence than all the smaller ones."""
        best_evidence = 0.0
        for variable_count, tree in sorted(self._front_trees.items()):
            if self.front[variable_count].evidence > best_evidence:
                best_evidence = self.front[variable_count].evidence
                self._hill_climb(tree)

    def _hill_climb(self, initial: CandidateTree | None) -> None:
        tree = initial
        while tree != (tree := self._builder.improve_tree(tree)):
            pass
        if tree != initial:
            self._propose_tree(tree)

    def _propose_tree(self, tree: CandidateTree | None, from_table: bool = False) -> bool:
        """Encode a tree for the next generation. Returns False if the grammar cannot derive it."""
        genome = self.problem.compiled.encoder.encode_tree(
            self._builder.build_nodes(tree), self._stream
        )
        if genome is None:
            return False
        self._proposals.append(genome)
        if entry := self._offer_genome(genome, from_table):
            self._front_trees[len(entry.columns)] = tree
        return True

    def _offer_genome(self, genome: np.ndarray, from_table: bool = False) -> FrontEntry | None:
        """Return its entry, if it joins the front. Its evidence is its own or its table's."""
        [candidate] = self.problem.build_candidates([genome])
        columns = tuple(map(self._find_column, candidate.columns))
        evidence = self._bound_evidence(columns, candidate.evidence)
        evidence = max(evidence, self._table_evidence.get(columns, -np.inf))
        rank = round(evidence, 6), from_table, candidate.evidence
        if len(columns) in self.front and rank <= self.front[len(columns)].rank:
            return None
        self._front_trees.pop(len(columns), None)
        self.front[len(columns)] = FrontEntry(
            evidence, rank, columns, len(candidate.counts), genome
        )
        return self.front[len(columns)]

    def _update_front(self, population: Population) -> None:
        def offer_individual(index: int) -> None:
            self._offer_genome(self.problem.relabel_leaves(population.genomes.get_genome(index)))

        for variable_count, index in find_best_by_variable_count(population).items():
            if self._steps and self.front and population.scores.fitness[index] <= 0:
                continue  # a remaining step builds a better tree of this size
            incumbent = self._get_incumbent(variable_count, max_kept=len(self.scan.orders))
            if incumbent is None or population.scores.fitness[index] > incumbent.evidence + 1e-6:
                offer_individual(index)
        for columns in self._underived_sets:
            for index in islice(self._iter_individuals_using(columns, population), 1):
                offer_individual(index)

    def _iter_individuals_using(
        self, columns: VariableSet, population: Population
    ) -> Iterator[int]:
        """Yield the indices of the trees on exactly these columns, the fittest first."""
        (tokens, offsets), scores = self.problem.tokenize(population.records), population.scores
        token_columns = self.problem.context.token_lookup.column
        indices = np.flatnonzero(
            (scores.variable_count == len(columns)) & (scores.fitness > INVALID)
        )
        for i in indices[np.argsort(-scores.fitness[indices], kind="stable")].tolist():
            if set(columns) <= set(token_columns[tokens[offsets[i] : offsets[i + 1]]].tolist()):
                yield i

    def _generate_focused_genomes(self, population: Population | None) -> Iterator[np.ndarray]:
        """Substitute a best set's columns into random individuals; evolution finds the shape."""
        if not (population and self._underived_sets):
            return
        records, choices = population.records, self.problem.compiled.column_choices
        valid = np.flatnonzero(population.scores.fitness > INVALID)
        for i in self._rng.choice(valid, min(len(valid), _FOCUSED_INDIVIDUALS), replace=False):
            columns = self._underived_sets[self._rng.integers(len(self._underived_sets))]
            steps = records.alternative[records.first_step[i] : records.first_step[i + 1]].tolist()
            draws = self._rng.choice(columns, len(steps)).tolist()
            steps = [
                choices.get(s, {}).get(column, s) for s, column in zip(steps, draws, strict=True)
            ]
            yield encode_derivation(self.problem.tables, steps, self._stream)
