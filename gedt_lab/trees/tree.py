"""The public decision tree: prediction, with its rules, explanations, exports and drawings."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from gedt_lab import display
from gedt_lab.datasets.columns import Column, describe_columns
from gedt_lab.datasets.frames import to_frame
from gedt_lab.datasets.outcome import order_classes
from gedt_lab.errors import DataError, TreeError
from gedt_lab.grammar import Derivation, Grammar
from gedt_lab.scoring.targets import compute_class_weights
from gedt_lab.trees.confusion import ConfusionMatrix
from gedt_lab.trees.explanation import Explanation
from gedt_lab.trees.leaf_labels import attach_counts, get_leaf_labels
from gedt_lab.trees.nodes import Columns, Node, Split, iter_atomic_tests
from gedt_lab.trees.prediction import ClassificationTree
from gedt_lab.trees.rules import Rules
from gedt_lab.trees.sentence import ParsedSentence, build_root
from gedt_lab.trees.simplification import simplify_tree
from gedt_lab.trees.tokenizer import unquote_name
from gedt_lab.trees.tree_grammar import check_nodes, encode_tree
from gedt_lab.trees.tree_report import TreeReport


class Tree(ClassificationTree):
    """An immutable decision tree. Nodes are indexed in preorder, from 0 at the root.

    Parameters
    ----------
    root : Node
    classes : sequence, optional
        The class labels, with the case last. By default, the labels in the leaves.
    columns : mapping of str to Column, optional
        The tested columns. By default, their kinds are inferred from the tests.
    balanced : bool, default True
        Whether probabilities weight the classes equally.
    """

    noun: ClassVar[str] = "tree"

    def __init__(
        self,
        root: Node,
        classes: Sequence[Any] | None = None,
        columns: Columns | None = None,
        balanced: bool = True,
    ) -> None:
        classes = _infer_classes(root) if classes is None else classes
        super().__init__(root, classes, columns or _infer_columns(root), balanced)

    @classmethod
    def parse(cls, text: str) -> Tree:
        """Parse `text`, such as ``V1 0 + 1 - 2 +`` or ``if age <= 50 then - else +``."""
        return cls(ParsedSentence(text).build_root())

    @classmethod
    def from_derivation(cls, derivation: Derivation) -> Tree:
        """Build the tree that `derivation` produces. Each node's `steps` lead to its codons."""
        return cls(build_root(derivation))

    def with_data(self, X: Any, y: Any, case: Any = None, balanced: bool = True) -> Tree:
        """Return the same tests and leaves with the classes, columns and counts of training data.

        Parameters
        ----------
        X, y : array-like
            The training samples and their classes.
        case : optional
            The label that ``+`` denotes, if `y` does not determine it.
        balanced : bool, default True
            Whether to weight the classes equally.
        """
        X, classes = to_frame(X), order_classes(y, case)
        columns = describe_columns(X[[name for name in self.variables if name in X]])
        check_nodes(self.root, columns, classes)
        counts = Tree(self.root, classes, columns).count(X, y)
        return build_counted_tree(self.root, counts, classes, columns, balanced)

    def simplify(self) -> Tree:
        """Remove unreachable branches and redundant tests, preserving every prediction."""
        root = simplify_tree(self.root, self.columns)
        return Tree(root, self.classes, self.columns, self.balanced)

    def rules(self, X: Any = None, y: Any = None) -> Rules[Tree]:
        """Return an IF-THEN rule for each leaf, counted on `X` and `y` or on the training data."""
        if (X is None) != (y is None):
            raise DataError("Support and precision need both X and y. Pass both or neither.")
        return self._training_rules if X is None else Rules(self, self.count(X, y))

    @cached_property
    def _training_rules(self) -> Rules[Tree]:
        counts = [node.counts for node in self.nodes]
        return Rules(self, None if self.root.counts is None else np.array(counts))

    def confusion(self, X: Any, y: Any) -> ConfusionMatrix:
        """Return the confusion matrix of the predictions for `X` against `y`."""
        return ConfusionMatrix.of(y, self.predict(X), self.classes)

    def report(self, X: Any, y: Any, title: str = "Samples") -> TreeReport:
        """Show the tree, its confusion matrix and its rules, all counted on `X` and `y`."""
        return TreeReport(self.rules(X, y), self.confusion(X, y), title)

    def explain(self, sample: Any) -> Explanation[Tree]:
        """Explain the prediction for one `sample`, a row or a dict, and what would change it."""
        return Explanation(self.rules(), sample)

    def explain_all(self, X: Any) -> pd.DataFrame:
        """Tabulate each sample's prediction, its probability, and the rule that applies."""
        X, rules = to_frame(X), self.rules().by_node
        probability = self.probabilities[np.arange(len(self.nodes)), self.node_classes]
        rows = [(r.prediction, probability[r.node], r.name, r.text) for r in rules.values()]
        table = pd.DataFrame(rows, list(rules), ["prediction", "probability", "rule_name", "rule"])
        return table.loc[self.route(X)].set_axis(X.index)

    def to_graphviz(self, X: Any = None, y: Any = None, **options: Any) -> Any:
        """Draw a `graphviz.Digraph`, with counts as in `rules`. It needs no `dot` program.

        Parameters
        ----------
        X, y : array-like, optional
        colours : mapping or sequence, optional
            A matplotlib colour for each class, by label or in the order of `classes`.
        font : str, optional
        decimals : int, optional
            The decimals of thresholds and percentages. By default thresholds are exact.
        orientation : {"vertical", "horizontal"}, optional
            By default, horizontal above 12 leaves.
        max_depth : int, optional
            Collapse the splits at this depth.
        """
        return display.build_tree_graph(self.rules(X, y), **options)

    def to_html(self) -> str:
        """Export a self-contained page with the rules and a what-if, and no samples or counts."""
        return display.render_tree_page(self)

    def export_files(self) -> dict[str, str]:
        """Export the rules as text and as CSV, keyed by file name."""
        return {"rules.txt": self.rules().to_text(), "rules.csv": self.rules().to_csv()}

    def to_genome(self, grammar: Grammar) -> np.ndarray:
        """Return a genome that `grammar` maps to this tree, or raise GrammarError."""
        return encode_tree(self.root, grammar)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return f"Tree({self.text!r})"

    def _repr_svg_(self) -> str:
        return str(display.build_overview_graph(self.rules()).render_inline_svg())

    def _repr_html_(self) -> str:
        return display.render_tree(self)


def build_counted_tree(
    root: Node, counts: np.ndarray, classes: Sequence[Any], columns: Columns, balanced: bool
) -> Tree:
    """Build a tree from its nodes and their training `counts`, of shape (nodes, classes)."""
    weights = compute_class_weights(counts[0], balanced).tolist()
    root = attach_counts(root, iter(counts.tolist()), weights, get_leaf_labels(classes))
    return Tree(root, classes, columns, balanced)


def _infer_classes(root: Node) -> list[str]:
    labels = {node.label for node in root.walk()}
    if labels <= {"+", "-"}:
        return ["-", "+"]
    if labels & {"+", "-"}:
        raise TreeError("leaves are either + and -, or the names of classes, not both")
    return sorted(map(unquote_name, labels))


def _infer_columns(root: Node) -> dict[str, Column]:
    """Infer each column's kind from the tests on it."""
    tests = [test for node in root.walk() for test in iter_atomic_tests(node.test)]
    columns = {test.column: Column(test.column, "numeric") for test in tests}
    for test in tests:
        if isinstance(test, Split):
            columns[test.column] = Column(test.column, "snp")
        elif np.isnan(test.number):
            columns[test.column] = Column(test.column, "categorical")
    check_nodes(root, columns, None)
    return columns
