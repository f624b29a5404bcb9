"""A regression tree: prediction, with its rules, explanations, exports and drawings."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from gedt_lab import display
from gedt_lab.datasets.columns import describe_columns
from gedt_lab.datasets.frames import to_frame
from gedt_lab.datasets.outcome import check_no_missing_outcome
from gedt_lab.errors import DataError
from gedt_lab.grammar import Grammar
from gedt_lab.scoring.targets import RegressionTarget
from gedt_lab.trees.nodes import Columns, Node
from gedt_lab.trees.outcome_summary import (
    OutcomeSummary,
    choose_histogram_bounds,
    summarise_outcome,
)
from gedt_lab.trees.prediction import TreeStructure
from gedt_lab.trees.regression_explanation import RegressionExplanation
from gedt_lab.trees.tree_grammar import check_nodes, encode_tree
from gedt_lab.trees.value_tree import ValueRules, ValueTree, choose_decimals


class RegressionTree(ValueTree):
    """An immutable tree whose nodes predict the mean outcome of their training samples.

    It comes from `GEDTRegressor.tree_` or from `RegressionTree.from_data`.

    Attributes
    ----------
    values : ndarray of shape (nodes,)
        Each node's prediction.
    summary : OutcomeSummary
        The training outcomes at each node.
    """

    noun: ClassVar[str] = "tree"
    classes: tuple[Any, ...] = ()

    def __init__(self, root: Node, columns: Columns, summary: OutcomeSummary) -> None:
        structure, self.summary = TreeStructure(root, columns), summary
        variance = summary.compute_squared_error(summary.overall_mean) / summary.counts.sum()
        values, estimates = (
            summary.compute_predictions(structure),
            summary.compute_estimates(structure),
        )
        super().__init__(root, columns, values, estimates, choose_decimals(variance**0.5, 3))

    @classmethod
    def from_data(cls, tree: TreeStructure, X: Any, y: Any) -> RegressionTree:
        """Fit the means of a tree's nodes to training data.

        Parameters
        ----------
        tree : Tree
            Supplies the tests, as from ``Tree.parse`` or ``Tree.from_derivation``.
        X, y : array-like
            The training samples and their quantitative outcomes.
        """
        X, y = to_frame(X), _validate_outcome(y)
        columns = describe_columns(X[[name for name in tree.variables if name in X]])
        check_nodes(tree.root, columns, None)
        terminal_nodes, bounds = (
            TreeStructure(tree.root, columns).route(X),
            choose_histogram_bounds(y),
        )
        return cls(
            tree.root, columns, summarise_outcome(terminal_nodes, y, len(tree.nodes), bounds)
        )

    def predict_proba(self, X: Any) -> np.ndarray:
        """Raise DataError, because the outcome is quantitative."""
        raise DataError("A regression tree has no class probabilities. Use predict.")

    def rules(self, X: Any = None, y: Any = None) -> ValueRules:
        """Return an IF-THEN rule for each leaf, with means on `X` and `y` or the training data."""
        if (X is None) != (y is None):
            raise DataError("Support and means need both X and y. Pass both or neither.")
        if X is None:
            return super().rules()
        y, bounds = _validate_outcome(y), self.summary.bounds
        summary = summarise_outcome(self.route(X), y, len(self.nodes), bounds)
        return ValueRules(self, summary.compute_estimates(self))

    def report(self, X: Any, y: Any, title: str = "Samples") -> RegressionReport:
        """Show the tree, predicted against observed, and the rules, all on `X` and `y`."""
        return RegressionReport(self.rules(X, y), _validate_outcome(y), self.predict(X), title)

    def explain(self, sample: Any) -> RegressionExplanation:
        """Explain the prediction for one `sample`, a row or a dict, and what would change it."""
        return RegressionExplanation(self, sample)

    def explain_all(self, X: Any) -> pd.DataFrame:
        """Tabulate each sample's prediction and the rule that applies."""
        X, rules = to_frame(X), self.rules().by_node
        rows = [(rule.prediction, rule.name, rule.text) for rule in rules.values()]
        table = pd.DataFrame(rows, list(rules), ["prediction", "rule_name", "rule"])
        return table.loc[self.route(X)].set_axis(X.index)

    def export_files(self) -> dict[str, str]:
        """Export the rules as text and as CSV, keyed by file name."""
        return {"rules.txt": self.rules().to_text(), "rules.csv": self.rules().to_csv()}

    def format_number(self, value: float) -> str:
        """Format a value of the outcome."""
        return f"{value:z.{self.decimals}f}"

    def to_genome(self, grammar: Grammar) -> np.ndarray:
        """Return a genome that `grammar` maps to this tree, or raise GrammarError."""
        return encode_tree(self.root, grammar)

    def to_graphviz(self, X: Any = None, y: Any = None, **options: Any) -> Any:
        """Draw a `graphviz.Digraph`, with means as in `rules`. It needs no `dot` program.

        `options` are `font`, `orientation` and `max_depth`, as for `Tree.to_graphviz`.
        """
        return display.build_styled_value_graph(self.rules(X, y), **options)


@dataclass(frozen=True, eq=False, repr=False)
class RegressionReport:
    """The result of `RegressionTree.report`."""

    rules: ValueRules
    observed: np.ndarray
    predicted: np.ndarray
    title: str  # describes the samples, such as "Held-out samples"

    def __repr__(self) -> str:
        return f"{self.title} ({len(self.observed):,})\n{self.rules}"

    def _repr_html_(self) -> str:
        return display.render_regression_report(self)


def _validate_outcome(y: Any) -> np.ndarray:
    check_no_missing_outcome(values := np.asarray(y))
    return RegressionTarget(values).values
