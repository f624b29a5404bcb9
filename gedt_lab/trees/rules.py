"""A classification tree as IF-THEN rules, with their support and precision."""

from dataclasses import dataclass, field
from functools import cached_property
from math import nan
from typing import Any

import numpy as np
lazy from scipy.stats import binomtest

from gedt_lab import display
from gedt_lab.formatting import format_label, format_share
from gedt_lab.spreadsheet import format_csv
from gedt_lab.trees.prediction import ClassificationTree
from gedt_lab.trees.premises import Premise, iter_premises
from gedt_lab.trees.rule_set import BaseRule, RuleSet


@dataclass(frozen=True, repr=False)
class Rule(BaseRule):
    """One IF-THEN rule for a class, with its counts on some samples."""

    correct: int | None  # the count of its samples that have the predicted class
    rules: Rules = field(compare=False)  # the rules that it belongs to

    @property
    def precision(self) -> float:
        """The fraction of its samples that it classifies correctly; NaN if it has none."""
        return (self.correct or 0) / self.support if self.support else nan

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% confidence interval for the precision."""
        return self.rules.intervals[self.node] if self.support else (nan, nan)

    def format_statistics(self) -> str:
        return f", precision {format_share(self.precision)}" if self.support else ""


class Rules[TreeType: ClassificationTree](RuleSet[Rule]):
    """The rules of a classification tree's leaves, from left to right.

    Attributes
    ----------
    tree : Tree
    counts : ndarray of shape (nodes, classes), or None
        The samples that reach each node.
    fallbacks : list of Rule
        The rules for missing values. Exports include them.
    """

    def __init__(self, tree: TreeType, counts: np.ndarray | None) -> None:
        self.tree, self.counts = tree, counts
        super().__init__(map(self._build_rule, iter_premises(tree)), tree.columns)

    def _build_rule(self, premise: Premise) -> Rule:
        classes, index = self.tree.classes, self.tree.node_classes[node := premise.node]
        label = "-+"[index] if len(classes) == 2 else format_label(classes[index])
        fields: dict[str, Any] = vars(premise) | {
            "prediction": classes[index],
            "text": premise.format_rule(label),
        }
        if self.counts is None:
            return Rule(**fields, support=None, correct=None, rules=self)
        counts = self.counts[node] - self.counts[self.tree.children[node]].sum(axis=0)
        return Rule(**fields, support=int(counts.sum()), correct=int(counts[index]), rules=self)

    @cached_property
    def intervals(self) -> dict[int, tuple[float, float]]:
        """Each rule's `interval` by node, from one vectorised call on first use."""
        counts = np.array([(rule.correct, rule.support) for rule in self.by_node.values()])
        bounds = np.transpose(binomtest(*counts.T).proportion_ci(method="wilson")).tolist()
        return dict(zip(self.by_node, map(tuple, bounds), strict=True))

    def _get_statistics(self, rule: Rule) -> dict[str, Any]:
        return {"precision": rule.precision, "low": rule.interval[0], "high": rule.interval[1]}

    def to_csv(self) -> str:
        """Export the table of rules and fallbacks as CSV, with four decimal places."""
        return format_csv(self.to_frame(fallbacks=True).round(4), index=True)

    def to_text(self) -> str:
        """Export the rules, the fallbacks and the meaning of + and - as plain text."""
        text, labels = super().to_text(), list(map(format_label, self.tree.classes))
        if len(labels) != 2 or labels == ["-", "+"]:
            return text
        return f"{text}\n+ stands for the outcome {labels[1]}, and - for {labels[0]}.\n"

    def _repr_html_(self) -> str:
        return display.render_rules(self)
