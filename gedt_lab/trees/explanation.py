"""Explains a tree's prediction for one sample."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gedt_lab import display
from gedt_lab.datasets.alignment import align_columns
from gedt_lab.errors import DataError
from gedt_lab.trees.counterfactuals import Counterfactual, find_counterfactuals
from gedt_lab.trees.descriptions import format_test, format_value, get_class_names
from gedt_lab.trees.nodes import Columns, Split
from gedt_lab.trees.prediction import ClassificationTree, TreeStructure
from gedt_lab.trees.rules import Rules


class PathStep(NamedTuple):
    """One test on a sample's path."""

    node: int
    test: str
    values: dict[str, Any]  # the sample's values of the tested columns
    answer: str  # 0, 1, 2, yes, no or missing
    counts: tuple[int, ...] | None  # the training samples that reach the node, by class


class Explanation[TreeType: ClassificationTree]:
    """One sample's path, the rule that applies, and the changes that would alter the prediction.

    Attributes
    ----------
    values : dict
        The sample's values of the tested columns.
    node, nodes : int, list of int
        The node at which the sample stops, and the nodes from the root to it.
    path : list of PathStep
    rule : Rule
    prediction, probability
        The predicted class and its probability.
    missing : list of str
        The columns whose missing values determined the prediction.
    """

    def __init__(self, rules: Rules[TreeType], sample: Any) -> None:
        self.tree = tree = rules.tree
        self.sample, self.values = align_sample(sample, tree.columns)
        self.subject = "this sample" if self.sample is None else f"sample {self.sample}"
        self.node = int(tree.route(self.values)[0])
        self.nodes, self.path = tree.path(self.node), trace_path(tree, self.node, self.values)
        self.rule = rules.by_node[self.node]
        self.prediction = self.rule.prediction
        self.class_name = get_class_names(tree.classes)[tree.node_classes[self.node]]
        self.probability = float(tree.probabilities[self.node, tree.node_classes[self.node]])
        self.missing = [name for name in self.rule.missing if pd.isna(self.values[name])]
        self.reason = format_reason(self.path, tree.columns)
        self.sentence = (
            f"The tree predicts “{self.class_name}” for {self.subject} because {self.reason}."
        )

    @cached_property
    def flips(self) -> list[Counterfactual]:
        """The counterfactuals that change the fewest columns; empty if there is no other class."""
        predictions = [self.tree.classes[index] for index in self.tree.node_classes]
        is_target = self.tree.node_classes != self.tree.node_classes[self.node]
        return find_counterfactuals(self.tree, self.values, predictions, is_target)

    @property
    def fewest_changes(self) -> dict[str, Any] | None:
        """New values for the fewest columns that change the prediction; None if none do."""
        return self.flips[0].changes if self.flips else None

    def __repr__(self) -> str:
        steps = [f"  {n}. {step.test}: {step.answer}" for n, step in enumerate(self.path, 1)]
        return "\n".join([self.sentence, *steps, f"Rule {self.rule.name}: {self.rule}"])

    def _repr_html_(self) -> str:
        return display.render_explanation(self)


def align_sample(sample: Any, columns: Columns) -> tuple[Any, dict[str, Any]]:
    """Return one sample's ID, or None, and its aligned value for each of `columns`."""
    if not isinstance(sample, pd.Series | Mapping | pd.DataFrame):
        sample = np.atleast_2d(np.array(sample, object))
    if isinstance(sample, pd.DataFrame | np.ndarray):
        if len(sample) != 1:
            raise DataError(f"explain takes one sample; got {len(sample):,}. Use explain_all.")
        sample = sample.iloc[0] if isinstance(sample, pd.DataFrame) else pd.Series(sample[0])
    aligned = align_columns(sample, columns.values())
    return getattr(sample, "name", None), {name: aligned[name].item() for name in aligned}


def trace_path(tree: TreeStructure, terminal_node: int, values: dict[str, Any]) -> list[PathStep]:
    """List the tests that a sample with `values` meets on its way to `terminal_node`."""
    path, steps = tree.path(terminal_node), []
    branches = dict(tree.parents[index] for index in path[1:])
    for index in path:
        if test := (node := tree.nodes[index]).test:
            answers = ("0", "1", "2") if isinstance(test, Split) else ("yes", "no")
            answer = answers[branches[index]] if index in branches else "missing"
            text, tested = format_test(test, tree.columns), {n: values[n] for n in node.variables}
            steps.append(PathStep(index, text, tested, answer, node.counts))
    return steps


def format_reason(path: list[PathStep], columns: Columns) -> str:
    """Format the values tested on `path` as a clause that follows "because"."""
    values = {name: value for step in path for name, value in step.values.items()}
    facts = [f"{name} is {format_value(columns[name], value)}" for name, value in values.items()]
    clause = " and ".join(filter(None, [", ".join(facts[:-1]), *facts[-1:]]))
    return clause or "it has no split, so every sample gets this prediction"
