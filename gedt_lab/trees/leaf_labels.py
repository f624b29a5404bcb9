"""The labels that denote classes in a tree, and the class that each node predicts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from gedt_lab.formatting import format_label
from gedt_lab.grammar import quote_name
from gedt_lab.scoring.targets import find_majority_class
from gedt_lab.trees.nodes import Node, find_modal_leaf_label

SIGN_LABELS = ("-", "+")  # a control and a case; or a number below and above the root's


def get_leaf_labels(classes: Sequence[Any]) -> list[str]:
    """Return each class's leaf label: - and + for two classes, and otherwise its quoted name."""
    return [*SIGN_LABELS] if len(classes) == 2 else [quote_name(format_label(c)) for c in classes]


def index_leaf_labels(classes: Sequence[Any]) -> dict[str, int]:
    """Map every label that can denote a class to that class's index."""
    by_name = {quote_name(format_label(name)): index for index, name in enumerate(classes)}
    return by_name | {label: index for index, label in enumerate(get_leaf_labels(classes))}


def get_non_missing_counts(node: Node) -> tuple[int, ...]:
    """Return the class counts behind a node's prediction.

    At a test, they exclude samples whose tested value is missing, so that missingness never
    improves a score.
    """
    counts = tuple(map(sum, zip(*(child.counts or () for child in node.children), strict=True)))
    return counts if any(counts) else node.counts or ()


def attach_counts(
    node: Node, counts: Iterator[Sequence[int]], weights: Sequence[float], labels: Sequence[str]
) -> Node:
    """Return the tree with its training `counts`, given in preorder, and each test's class."""
    node_counts = tuple(next(counts))
    children = tuple([attach_counts(child, counts, weights, labels) for child in node.children])
    node = Node(node.label, node.test, children, node_counts, node.steps)
    if not children:
        return node
    if len({leaf.label for leaf in node.walk() if not leaf.children}) == 1 or not any(node_counts):
        return replace(node, label=find_modal_leaf_label(children))
    return replace(node, label=labels[find_majority_class(get_non_missing_counts(node), weights)])


def assign_majority_labels(
    node: Node, weights: Sequence[float], labels: Sequence[str], fallback: int = 0
) -> Node:
    """Label each node with its weighted majority class; an empty node inherits its parent's."""
    index = find_majority_class(counts, weights) if any(counts := node.counts or ()) else fallback
    children = [assign_majority_labels(child, weights, labels, index) for child in node.children]
    return Node(labels[index], node.test, tuple(children))
