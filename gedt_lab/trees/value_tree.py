"""A tree whose nodes hold numbers: the base of regression trees and of an additive model's terms.

The genome determines the tests, and the numbers are fitted to data. In the tree's text, a leaf is
+ if its number is above the root's, and otherwise -.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from gedt_lab import display
from gedt_lab.trees.leaf_labels import SIGN_LABELS
from gedt_lab.trees.nodes import Columns, Node
from gedt_lab.trees.prediction import TreeStructure
from gedt_lab.trees.premises import Premise, iter_premises
from gedt_lab.trees.rule_set import BaseRule, RuleSet


class NodeEstimates(NamedTuple):
    """What some samples show at each node. Each array is indexed by node."""

    supports: np.ndarray  # the count of samples that stop there
    means: np.ndarray  # the estimate for those samples; NaN if there is none
    margins: np.ndarray  # the half-width of its 95% interval
    histograms: np.ndarray | None = None  # [node, bin]: the outcomes of the samples that reach it
    bounds: tuple[float, float] = (0.0, 0.0)  # of the histograms' bins


class ValueTree(TreeStructure):
    """An immutable tree that maps each sample to a number.

    Attributes
    ----------
    values : ndarray of shape (nodes,)
        Each node's number. A test's number applies to samples whose tested value is missing.
    estimates : NodeEstimates
        On the training samples.
    decimals : int
        The decimal places shown.
    """

    def __init__(
        self,
        root: Node,
        columns: Columns,
        values: np.ndarray,
        estimates: NodeEstimates,
        decimals: int,
    ) -> None:
        super().__init__(root, columns)
        self.values, self.estimates, self.decimals = values, estimates, decimals

    def predict(self, X: Any) -> np.ndarray:
        """Return the number of the node at which each sample stops."""
        return self.values[self.route(X)]

    def rules(self) -> ValueRules:
        """Return an IF-THEN rule for each leaf, with its training support."""
        return self._training_rules

    @cached_property
    def _training_rules(self) -> ValueRules:
        return ValueRules(self, self.estimates)

    def format_number(self, value: float) -> str:
        """Format one of the tree's numbers."""
        return f"{value:+z.{self.decimals}f}"

    def to_graphviz(self) -> Any:
        """Draw a `graphviz.Digraph`. It needs no `dot` program."""
        return display.build_styled_value_graph(self.rules())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.text!r})"

    def _repr_html_(self) -> str:
        return display.render_value_tree(self)


@dataclass(frozen=True, repr=False)
class ValueRule(BaseRule):
    """One IF-THEN rule for a number, with its estimate on some samples."""

    mean: float  # for the training samples of a leaf, it equals `prediction`
    interval: tuple[float, float]  # the 95% interval of `mean`; NaN if there are too few samples
    interval_text: str

    def format_statistics(self) -> str:
        return self.interval_text and f", 95% interval {self.interval_text}"


class ValueRules(RuleSet[ValueRule]):
    """The rules of a `ValueTree`'s leaves, from left to right, with `estimates` on some samples."""

    def __init__(self, tree: ValueTree, estimates: NodeEstimates) -> None:
        self.tree, self.estimates = tree, estimates
        super().__init__(map(self._build_rule, iter_premises(tree)), tree.columns)

    def _build_rule(self, premise: Premise) -> ValueRule:
        tree, node = self.tree, premise.node
        mean, margin = float(self.estimates.means[node]), float(self.estimates.margins[node])
        interval = mean - margin, mean + margin
        return ValueRule(
            **vars(premise),
            prediction=float(tree.values[node]),
            text=premise.format_rule(tree.format_number(tree.values[node])),
            support=int(self.estimates.supports[node]),
            mean=mean,
            interval=interval,
            interval_text="" if not margin > 0 else " to ".join(map(tree.format_number, interval)),
        )

    def _get_statistics(self, rule: ValueRule) -> dict[str, Any]:
        return {"mean": rule.mean, "low": rule.interval[0], "high": rule.interval[1]}

    def _repr_html_(self) -> str:
        return display.render_value_rules(self)


def compute_node_means(tree: TreeStructure, sums: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Compute each node's mean from the `sums` and `weights` of the samples that stop at each.

    A test's mean excludes the samples that stop at it, so that missingness never improves a fit. A
    node without samples takes its parent's mean. `sums` has the shape (nodes, columns).
    """
    own = np.column_stack([weights, sums])
    totals = tree.sum_subtrees(own)
    passed = totals - own
    totals = np.where(passed[:, :1] > 0, passed, totals)
    for child, (parent, _) in tree.parents.items():
        if not totals[child, 0]:
            totals[child] = totals[parent]
    return totals[:, 1:] / totals[:, :1].clip(1e-300)


def assign_sign_labels(root: Node, values: np.ndarray) -> Node:
    """Label each node + if its entry in `values`, in preorder, exceeds the root's; otherwise -."""
    indices = count()

    def relabel(node: Node) -> Node:
        label = SIGN_LABELS[int(values[next(indices)] > values[0])]
        return replace(node, label=label, children=tuple(map(relabel, node.children)))

    return relabel(root)


def choose_decimals(deviation: float, significant_digits: int) -> int:
    """Choose the decimal places that show a standard `deviation` to `significant_digits`."""
    return max(0, significant_digits - 1 - int(np.floor(np.log10(deviation or 1.0))))
