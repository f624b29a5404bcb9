"""One tree with samples routed through it, and how the Tree and Explain views render it."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gedt_lab.datasets.outcome import encode_classes
from gedt_lab.trees.rules import Rules
from gedt_lab.trees.simplification import map_simplified_nodes
from gedt_lab.trees.value_tree import ValueRules
from gedt_lab.views import explanation as explanation_view
from gedt_lab.views import value_trees
from gedt_lab.views.explanation import RenderSuffix
from gedt_lab.views.graphs import Graph
from gedt_lab.views.markup import Html
from gedt_lab.views.rules import render_rules_table
from gedt_lab.views.tree_drawing import MAX_VERTICAL_LEAVES, build_tree_graph
from gedt_lab.views.value_tree_drawing import DrawingOptions, build_value_tree_graph


class TreeForm:
    """A classification tree, as evolved or as simplified, with the samples `X` and outcomes `y`.

    Attributes
    ----------
    original_nodes : list of tuple of int
        For each node, the nodes of the evolved tree that it stands for.
    terminal_nodes : ndarray
        The node at which each sample stops; empty without samples.
    """

    can_simplify = True

    def __init__(self, tree: Any, X: pd.DataFrame | None, y: pd.Series | None) -> None:
        self.tree, self.X, self.y = tree, X, y
        self.original_nodes: list[tuple[int, ...]] = [(node,) for node in range(len(tree.nodes))]
        self.terminal_nodes = np.array([], int) if X is None else tree.route(X)

    @cached_property
    def simplified(self) -> TreeForm:
        if not self.can_simplify:
            return self
        form = TreeForm(self.tree.simplify(), self.X, self.y)
        form.original_nodes = map_simplified_nodes(self.tree.root, self.tree.columns)
        return form

    def list_subtree_nodes(self, node: int) -> list[int]:
        return [index for index, _ in enumerate(self.tree.nodes[node].walk(), node)]

    def was_trained_on(self, rows: np.ndarray) -> bool:
        """Whether the samples in the mask `rows` reproduce the training counts at every node."""
        own_counts = self.tree.rules().counts
        return self.y is not None and np.array_equal(own_counts, self.count_rules(rows).counts)

    def count_rules(self, rows: np.ndarray) -> Any:
        """Count the rules on the mask `rows` or, without outcomes, on the training data."""
        if self.y is None:
            return self.tree.rules()
        indices = self._class_indices[rows]
        return Rules(self.tree, self.tree.count_routed(self.terminal_nodes[rows], indices))

    def build_graph(
        self, rules: Any, lit: Collection[int], max_depth: int | None, opened: Collection[int] = ()
    ) -> Graph:
        return build_tree_graph(rules, lit, max_depth, opened)

    def build_path_graph(self, nodes: Collection[int]) -> Graph:
        """Build the tree with the path `nodes` highlighted; a large one collapses beside it."""
        depth = None if len(self.tree.leaves) <= MAX_VERTICAL_LEAVES else 0
        return self.build_graph(self.tree.rules(), nodes, depth, nodes)

    def render_rules(self, rules: Any, lit: Collection[int], order: str) -> Html:
        return render_rules_table(rules, lit, order)

    def render_path(self, path: Any, render_codons: RenderSuffix) -> Html:
        """Render one sample's path, and the rule that applies."""
        rule = explanation_view.render_fired_rule(path)
        return Html(explanation_view.render_path(path, render_codons) + rule)

    def render_changes(self, explanation: Any, render_link: RenderSuffix) -> Html:
        return explanation_view.render_counterfactuals(explanation, render_link)

    def format_prediction(self, explanation: Any) -> str:
        return f"“{explanation.class_name}”"

    @cached_property
    def _class_indices(self) -> np.ndarray:
        return encode_classes(self.y, self.tree.classes)


class RegressionForm(TreeForm):
    """A regression tree."""

    can_simplify = False

    def was_trained_on(self, rows: np.ndarray) -> bool:
        return np.array_equal(self.tree.estimates.supports, self._count_supports(rows))

    def count_rules(self, rows: np.ndarray) -> Any:
        if self.X is None or self.y is None:
            return self.tree.rules()
        return self.tree.rules(self.X[rows], self.y[rows])

    def build_graph(
        self, rules: Any, lit: Collection[int], max_depth: int | None, opened: Collection[int] = ()
    ) -> Graph:
        return build_value_tree_graph(rules, DrawingOptions(lit, max_depth, opened))

    def render_rules(self, rules: Any, lit: Collection[int], order: str) -> Html:
        return value_trees.render_value_rules_table(rules, lit)

    def render_path(self, path: Any, render_codons: RenderSuffix) -> Html:
        return value_trees.render_value_path(path, render_codons)

    def render_changes(self, explanation: Any, render_link: RenderSuffix) -> Html:
        return value_trees.render_regression_changes(explanation, render_link)

    def format_prediction(self, explanation: Any) -> str:
        return self.tree.format_number(explanation.prediction)

    def _count_supports(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(self.terminal_nodes[rows], minlength=len(self.tree.nodes))


class TermForm(RegressionForm):
    """One tree of an additive model. Its points and their intervals do not depend on the rows."""

    def count_rules(self, rows: np.ndarray) -> Any:
        if self.y is None:
            return self.tree.rules()
        estimates = self.tree.estimates._replace(supports=self._count_supports(rows))
        return ValueRules(self.tree, estimates)
