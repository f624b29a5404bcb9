"""Builds and improves trees outside the grammar: optimal, greedy, pruned and rearranged.

A set of samples is a Python integer here, with the same bits as in `Bitsets`.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from inspect import unwrap
from itertools import pairwise
from math import log
from typing import Any, NamedTuple
from weakref import proxy

import numpy as np

from gedt_lab.jit import kernel
from gedt_lab.scoring import evidence
from gedt_lab.scoring.bitsets import count_intersection
from gedt_lab.scoring.evidence import SPLIT_PENALTY, TREE_PENALTY, compute_log_marginal
from gedt_lab.search.candidate_splits import CandidateSplits
from gedt_lab.trees.leaf_labels import assign_majority_labels, get_leaf_labels
from gedt_lab.trees.nodes import Node, Split
from gedt_lab.trees.problem import TreeProblem

type _Path = frozenset[tuple[int, int]]  # the (split, branch) pairs that select a node's samples
type _Solution = tuple[float, CandidateTree | None]  # a value, and the subtree that has it

_MIN_IMPROVEMENT = 1e-7  # a smaller one may be rounding error, and could cycle
_MAX_PROMOTED_SPLITS = 10  # of a subtree, each tried at its root
_CACHE_BYTES, _MIN_CACHE_SIZE = 2**24, 320  # for each cache
# Work is counted in words of one branch. Once the budget is spent, trees are only pruned.
_GREEDY_BUDGET, _GREEDY_BUDGET_PER_WORD, _PARTITION_WORK = 3e9, 2e6, 150
# The uncompiled functions, which are faster than a kernel call for one cell or tree.
_compute_log_marginal = unwrap(compute_log_marginal)
_compute_tree_penalty = unwrap(evidence.compute_tree_penalty)


class CandidateTree(NamedTuple):
    """An internal node. A leaf is None."""

    split: int  # an index into `CandidateSplits`
    children: tuple[CandidateTree | None, ...]


def iter_splits(tree: CandidateTree | None) -> Iterator[int]:
    """Yield a tree's splits, depth first."""
    if tree:
        yield tree.split
        for child in tree.children:
            yield from iter_splits(child)


class TreeBuilder:
    """Builds trees for `problem` from `splits`."""

    def __init__(self, problem: TreeProblem, splits: CandidateSplits) -> None:
        self._splits, self._problem, self._max_depth = splits, problem, problem.config.max_depth
        self._all_samples = _convert_to_integer(problem.bitsets.all_samples)
        bounds = pairwise(problem.bitsets.class_start.tolist())
        self._class_masks = [(1 << 64 * stop) - (1 << 64 * start) for start, stop in bounds]
        self._log_rising = problem.prior.log_rising.tolist()
        is_ternary = np.array([isinstance(test, Split) for test in splits.tests], bool)
        self._penalties = np.where(
            is_ternary, SPLIT_PENALTY, problem.prior.split_penalty[splits.column]
        )
        self._branch_counts = 2 + is_ternary
        self._greedy_work, self._word_count = 0.0, len(problem.bitsets.all_samples)
        self._budget = max(_GREEDY_BUDGET, _GREEDY_BUDGET_PER_WORD * self._word_count)
        # The same subsets of samples recur. An entry holds up to four sets, and keeps them alive.
        set_bytes = problem.bitsets.all_samples.nbytes
        bounded_cache = lru_cache(max(_CACHE_BYTES // (4 * set_bytes + 200), _MIN_CACHE_SIZE))

        def cache_method(method: Any) -> Any:
            """Avoid a reference cycle, which would keep the training data until a collection."""
            return bounded_cache(partial(method.__func__, proxy(self)))

        self._get_branches = cache_method(self._convert_branches)
        self._get_partition = cache_method(self._partition_samples)
        self._get_log_marginal = cache_method(self._score_cell)
        self._get_best_split = cache_method(self._find_best_split)
        self._get_gain = cache_method(self._sum_gains)

    def restrict_columns(self, is_usable: np.ndarray) -> None:
        """Keep greedy moves to the columns flagged in `is_usable`. Call it before the first one."""
        self._greedy_work = 0.0
        self._penalties = np.where(is_usable[self._splits.column], self._penalties, np.inf)

    def _convert_to_words(self, samples: int) -> np.ndarray:
        return np.frombuffer(bytearray(samples.to_bytes(8 * self._word_count, "little")), np.uint64)

    def _count_classes(self, samples: int) -> list[int]:
        return [(samples & mask).bit_count() for mask in self._class_masks]

    def _is_pure(self, samples: int) -> bool:
        return sum(map(bool, self._count_classes(samples))) < 2

    def _score_cell(self, samples: int) -> float:
        return _compute_log_marginal(self._count_classes(samples), self._log_rising)

    def _convert_branches(self, split: int) -> list[int]:
        branches = self._splits.bitsets[self._splits.rows[split], : self._branch_counts[split]]
        return list(map(_convert_to_integer, branches))

    def _partition_samples(self, samples: int, split: int) -> tuple[float, list[int]]:
        """Return the split's gain on these samples, and the samples in each branch."""
        self._greedy_work += _PARTITION_WORK * self._word_count
        parts = [samples & branch for branch in self._get_branches(split)]
        return sum(map(self._get_log_marginal, parts)) - self._get_log_marginal(sum(parts)), parts

    def build_nodes(self, tree: CandidateTree | None) -> Node:
        """Convert a candidate to nodes, with the majority class in each leaf."""
        root, target = self._build_subtree(tree, self._all_samples), self._problem.target
        return assign_majority_labels(
            root, target.weights.tolist(), get_leaf_labels(target.classes)
        )

    def _build_subtree(self, tree: CandidateTree | None, samples: int) -> Node:
        node = self._build_leaf(samples)
        if tree is None:
            return node
        parts = self._get_partition(samples, tree.split)[1]
        children = tuple(map(self._build_subtree, tree.children, parts, strict=True))
        return Node("", self._splits.tests[tree.split], children, node.counts)

    def _build_leaf(self, samples: int) -> Node:
        return Node("", counts=tuple(self._count_classes(samples)))

    def build_optimal_tree(
        self, splits: Sequence[int], bonus: float, any_order: bool
    ) -> CandidateTree | None:
        """Maximise gain plus `bonus` per node, by dynamic programming over a few splits."""
        return self._solve_node(self._all_samples, frozenset(), splits, bonus, any_order, {})[1]

    def _solve_node(
        self,
        samples: int,
        path: _Path,
        splits: Sequence[int],
        bonus: float,
        any_order: bool,
        solutions: dict[_Path, _Solution],
    ) -> _Solution:
        if path in solutions:
            return solutions[path]
        best: _Solution = 0.0, None
        if len(path) >= min(self._max_depth, len(splits)) or self._is_pure(samples):
            return best
        used = {split for split, _ in path}
        for split in (split for split in splits if split not in used):
            gain, parts = self._get_partition(samples, split)
            if samples in parts:
                continue
            below = [
                self._solve_node(part, path | {(split, i)}, splits, bonus, any_order, solutions)
                for i, part in enumerate(parts)
            ]
            values, children = zip(*below, strict=True)
            if (value := gain + bonus + sum(values)) > best[0] + 1e-9:
                best = value, CandidateTree(split, children)
            if not any_order:
                break
        solutions[path] = best
        return best

    def build_full_tree(self, splits: Sequence[int]) -> CandidateTree | None:
        """Apply each split on every branch of the previous one."""
        if not splits:
            return None
        branch_count = len(self._get_branches(splits[0]))
        return CandidateTree(splits[0], (self.build_full_tree(splits[1:]),) * branch_count)

    def _find_best_split(self, samples: int) -> int:
        words, splits, gains = self._convert_to_words(samples), self._splits, -self._penalties
        class_start, log_rising = self._problem.bitsets.class_start, self._problem.prior.log_rising
        self._greedy_work += 3 * len(gains) * self._word_count
        scratch = np.empty((2, len(self._class_masks)), np.int64)
        _add_split_gains(
            splits.bitsets,
            splits.rows,
            self._branch_counts,
            words,
            class_start,
            log_rising,
            scratch,
            gains,
        )
        return int(gains.argmax())

    def _grow_tree(
        self, samples: int, depth: int, split: int | None = None
    ) -> CandidateTree | None:
        """Grow a greedy tree, with `split` at its root if that is given."""
        if split is None:
            if not depth or self._greedy_work > self._budget or self._is_pure(samples):
                return None
            split = self._get_best_split(samples)
            # By chance, the best of n columns gains about log n.
            threshold = self._penalties[split] + log(len(self._splits.first))
            if self._get_partition(samples, split)[0] < threshold:
                return None
        parts = self._get_partition(samples, split)[1]
        return CandidateTree(split, tuple([self._grow_tree(part, depth - 1) for part in parts]))

    def _compute_penalty(self, tree: CandidateTree | None) -> float:
        """The tree's penalties without `TREE_PENALTY`, so that a weak tree can still be grown."""
        if not (splits := list(iter_splits(tree))):
            return 0.0
        variable_count = len(set(self._splits.column[splits].tolist()))
        penalty = _compute_tree_penalty(
            self._penalties[splits].sum(), len(splits), variable_count, self._problem.prior
        )
        return penalty - TREE_PENALTY

    def _sum_gains(self, tree: CandidateTree | None, samples: int) -> float:
        if tree is None:
            return 0.0
        gain, parts = self._get_partition(samples, tree.split)
        return gain + sum(map(self._get_gain, tree.children, parts, strict=True))

    def improve_tree(self, tree: CandidateTree | None) -> CandidateTree | None:
        """Apply the best local move at each node, breadth first."""
        paths: list[tuple[int, ...]] = [()]
        for path in paths:
            subtree, samples = tree, self._all_samples
            for branch in path:
                assert subtree
                samples = self._get_partition(samples, subtree.split)[1][branch]
                subtree = subtree.children[branch]
            moves = dict.fromkeys(
                self._generate_moves(subtree, samples, self._max_depth - len(path))
            )
            if len(moves) > 1:
                trees = {move: _replace_subtree(tree, path, move) for move in moves}
                # The rest of the tree has the same gain after every move.
                scores = {
                    move: self._get_gain(move, samples) - self._compute_penalty(own)
                    for move, own in trees.items()
                }
                scores[subtree] += _MIN_IMPROVEMENT
                subtree = max(scores, key=scores.__getitem__)
                tree = trees[subtree]
            paths += [(*path, branch) for branch in range(len(subtree.children) if subtree else 0)]
        return tree

    def _generate_moves(
        self, subtree: CandidateTree | None, samples: int, depth: int
    ) -> Iterator[CandidateTree | None]:
        yield subtree
        yield None  # prune
        if self._greedy_work > self._budget:
            return
        yield self._grow_tree(samples, depth)
        if subtree:
            for split in self._splits.get_range(self._splits.column[subtree.split]):
                yield CandidateTree(split, subtree.children)  # move the cut point
            for split, _ in Counter(iter_splits(subtree)).most_common(_MAX_PROMOTED_SPLITS):
                yield self._grow_tree(samples, depth, split)  # promote a descendant's split


def _replace_subtree(
    tree: CandidateTree | None, path: tuple[int, ...], subtree: CandidateTree | None
) -> CandidateTree | None:
    if not path:
        return subtree
    assert tree
    children = list(tree.children)
    children[path[0]] = _replace_subtree(children[path[0]], path[1:], subtree)
    return CandidateTree(tree.split, tuple(children))


def _convert_to_integer(words: np.ndarray) -> int:
    return int.from_bytes(words.tobytes(), "little")


@kernel
def _add_split_gains(
    bitsets: np.ndarray,
    rows: np.ndarray,
    branch_counts: np.ndarray,
    samples: np.ndarray,
    class_start: np.ndarray,
    log_rising: np.ndarray,
    scratch: np.ndarray,
    gains: np.ndarray,
) -> None:
    """Add to `gains` the gain of each split on `samples`, unless it is excluded by -inf."""
    counts, pooled = scratch[0], scratch[1]
    for split in range(len(rows)):
        if gains[split] == -np.inf:
            continue
        pooled[:] = 0
        for branch in range(branch_counts[split]):
            for label in range(len(counts)):
                a, b = class_start[label], class_start[label + 1]
                counts[label] = count_intersection(samples[a:b], bitsets[rows[split], branch][a:b])
                pooled[label] += counts[label]
            gains[split] += compute_log_marginal(counts, log_rising)
        gains[split] -= compute_log_marginal(pooled, log_rising)
