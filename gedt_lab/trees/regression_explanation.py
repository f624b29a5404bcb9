"""Explains a regression tree's prediction for one sample."""

from functools import cached_property
from typing import Any

import pandas as pd

from gedt_lab import display
from gedt_lab.trees.counterfactuals import Counterfactual, find_counterfactuals
from gedt_lab.trees.explanation import align_sample, format_reason, trace_path
from gedt_lab.trees.value_tree import ValueTree


class ValuePath:
    """One sample's path through a tree of numbers.

    Attributes
    ----------
    node, nodes : int, list of int
        The node at which the sample stops, and the nodes from the root to it.
    path : list of PathStep
    rule : ValueRule
    value : float
        The number that the tree gives the sample.
    missing : list of str
        The columns whose missing values stopped the sample.
    reason : str
        The tested values, as a clause.
    """

    def __init__(self, tree: ValueTree, values: dict[str, Any]) -> None:
        self.tree, self.node = tree, int(tree.route(values)[0])
        self.nodes, self.path = tree.path(self.node), trace_path(tree, self.node, values)
        self.rule, self.value = tree.rules().by_node[self.node], float(tree.values[self.node])
        self.missing = [name for name in self.rule.missing if pd.isna(values[name])]
        self.reason = format_reason(self.path, tree.columns) if self.path else "it has no test"


class RegressionExplanation(ValuePath):
    """A `ValuePath` with the changes that would alter the prediction.

    Attributes
    ----------
    values : dict
        The sample's values of the tested columns.
    baseline, prediction : float
        The predictions at the root and for this sample.
    """

    def __init__(self, tree: ValueTree, sample: Any) -> None:
        self.sample, self.values = align_sample(sample, tree.columns)
        super().__init__(tree, self.values)
        self.baseline, self.prediction = float(tree.values[0]), self.value
        self.subject = "this sample" if self.sample is None else f"sample {self.sample}"
        prediction = tree.format_number(self.prediction)
        self.sentence = f"The tree predicts {prediction} for {self.subject} because {self.reason}."

    def find_changes(self, threshold: float) -> list[Counterfactual]:
        """Find the changes to the fewest columns that take the prediction across `threshold`.

        A prediction that is displayed as the threshold itself does not count.
        """
        tree, is_above = self.tree, self.tree.values > threshold
        is_distinct = tree.values.round(tree.decimals) != round(threshold, tree.decimals)
        is_target = is_distinct & (is_above != is_above[self.node])
        return find_counterfactuals(self.tree, self.values, self.tree.values.tolist(), is_target)

    @cached_property
    def flips(self) -> list[Counterfactual]:
        """The result of `find_changes` for the `baseline`."""
        return self.find_changes(self.baseline)

    @property
    def fewest_changes(self) -> dict[str, Any] | None:
        """New values for the fewest columns that cross the `baseline`; None if none do."""
        return self.flips[0].changes if self.flips else None

    def __repr__(self) -> str:
        return f"{self.sentence}\nRule {self.rule.name}: {self.rule}"

    def _repr_html_(self) -> str:
        return display.render_regression_explanation(self)
