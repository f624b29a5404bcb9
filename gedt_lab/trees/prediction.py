"""A decision tree's structure, its one traversal, and class prediction."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gedt_lab.datasets.alignment import align_columns
from gedt_lab.datasets.frames import to_frame
from gedt_lab.datasets.outcome import ClassLabels, encode_classes
from gedt_lab.errors import DataError
from gedt_lab.scoring.targets import compute_class_weights
from gedt_lab.trees.leaf_labels import get_non_missing_counts, index_leaf_labels
from gedt_lab.trees.nodes import Columns, ColumnValues, Node


class TreeStructure:
    """An immutable tree of tests. Nodes are indexed in preorder, from 0 at the root.

    Attributes
    ----------
    nodes : list of Node
    variables : list of str
        The tested columns, in order of first use.
    columns : dict of str to Column
        Their descriptions.
    children : list of list of int
        The indices of each node's children.
    parents : dict of int to (int, int)
        For each node but the root, its parent and the branch that leads to it.
    leaves : list of int
    """

    def __init__(self, root: Node, columns: Columns) -> None:
        self.root, self.nodes = root, list(root.walk())
        self.columns = {name: columns[name] for node in self.nodes for name in node.variables}
        self.variables = list(self.columns)
        self.leaves = [index for index, node in enumerate(self.nodes) if not node.children]
        self.children: list[list[int]] = [[] for _ in self.nodes]
        self.parents: dict[int, tuple[int, int]] = {}
        parent_stack = [0] * len(root.children)
        for index, node in enumerate(self.nodes[1:], 1):
            parent = parent_stack.pop()
            self.parents[index] = parent, len(self.children[parent])
            self.children[parent].append(index)
            parent_stack += [index] * len(node.children)

    @property
    def text(self) -> str:
        """The tree as a sentence of the tree language."""
        return str(self.root)

    @property
    def depth(self) -> int:
        """The number of tests on the longest path; 0 for a single leaf."""
        return max(len(self.path(leaf)) for leaf in self.leaves) - 1

    @property
    def parameter_count(self) -> int:
        """The number of leaves."""
        return len(self.leaves)

    def path(self, node: int) -> list[int]:
        """Return the node indices from the root to `node`."""
        return [*self.path(self.parents[node][0]), node] if node else [0]

    def route(self, X: Any) -> np.ndarray:
        """Return the node at which each sample stops: a leaf, or a test whose value is missing.

        Parameters
        ----------
        X : DataFrame, array, Series or dict
            Samples; a Series or a dict is one sample.
        """
        row_count = 1 if isinstance(X, pd.Series | Mapping) else len(X := to_frame(X))
        return self.route_aligned(align_columns(X, self.columns.values()), row_count)

    def route_aligned(self, values: ColumnValues, row_count: int) -> np.ndarray:
        """Route as `route` does, from the output of `align_columns`."""
        terminal_nodes = np.zeros(row_count, np.int64)
        stack = [(0, np.arange(row_count))]
        while stack:
            index, rows = stack.pop()
            terminal_nodes[rows], node = index, self.nodes[index]
            if node.test and len(rows):
                branches = node.select_branches({n: values[n][rows] for n in node.variables})
                for branch, child in enumerate(self.children[index]):
                    stack.append((child, rows[branches == branch]))
        return terminal_nodes

    def sum_subtrees(self, by_node: np.ndarray) -> np.ndarray:
        """Return, for each node, the sum of the rows of `by_node` for it and its descendants."""
        totals = by_node.copy()
        for child, (parent, _) in reversed(self.parents.items()):
            totals[parent] += totals[child]
        return totals

    def __str__(self) -> str:
        return self.text


class ClassificationTree(TreeStructure):
    """A tree whose nodes predict classes. `Tree` adds rules, explanations and drawings."""

    def __init__(self, root: Node, classes: Sequence, columns: Columns, balanced: bool) -> None:
        super().__init__(root, columns)
        self.classes, self.balanced = ClassLabels(classes), balanced

    @cached_property
    def node_classes(self) -> np.ndarray:
        """Each node's class, as an index into `classes`."""
        class_indices = index_leaf_labels(self.classes)
        return np.array([class_indices[node.label] for node in self.nodes])

    @cached_property
    def probabilities(self) -> np.ndarray:
        """The class frequencies of each node's training samples, of shape (nodes, classes).

        Each class has a pseudocount of 0.5. A balanced tree weights the classes as if they were
        equally frequent. Without training counts, a node's own class has probability 1.
        """
        one_hot = np.eye(len(self.classes))[self.node_classes]
        if self.root.counts is None:
            return one_hot
        weights = compute_class_weights(self.root.counts, self.balanced)
        counts = np.array([get_non_missing_counts(node) for node in self.nodes])
        smoothed = counts * weights + 0.5 + 1e-9 * one_hot  # the node's class wins a tie
        return smoothed / smoothed.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        """Predict the class of each sample in `X`."""
        return np.array(self.classes)[self.node_classes[self.route(X)]]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict class probabilities, of shape (samples, classes); see `probabilities`."""
        return self.probabilities[self.route(X)]

    def count(self, X: Any, y: Any) -> np.ndarray:
        """Count the samples that reach each node, in an array of shape (nodes, classes)."""
        return self.count_routed(self.route(X), encode_classes(y, self.classes))

    def count_routed(self, terminal_nodes: np.ndarray, class_indices: np.ndarray) -> np.ndarray:
        """Count as `count` does, from the output of `route` and each sample's class index."""
        if (row_count := len(terminal_nodes)) != len(class_indices):
            raise DataError(f"X has {row_count:,} rows, but y has {len(class_indices):,}.")
        counts = np.zeros((len(self.nodes), len(self.classes)), np.int64)
        np.add.at(counts.ravel(), terminal_nodes * len(self.classes) + class_indices, 1)
        return self.sum_subtrees(counts)
