"""Manual edits of a decision tree. Each returns a new tree, counted on the training data."""

from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple

from gedt_lab.errors import TreeError
from gedt_lab.grammar import Derivation
from gedt_lab.scoring.targets import compute_class_weights
from gedt_lab.trees.leaf_labels import assign_majority_labels, get_leaf_labels
from gedt_lab.trees.nodes import Node, Split, Test
from gedt_lab.trees.tree import Tree


class GenomeEdit(NamedTuple):
    """An edited tree's genome, and how it differs from the genome before the edit."""

    genome: tuple[int, ...]
    written_positions: list[int]
    removed_count: int  # of the codons that were read before


def change_split(tree: Tree, node: int, test: Test | str, X: Any, y: Any) -> Tree:
    """Replace the test of a split, keeping its subtrees.

    Parameters
    ----------
    tree : Tree
    node : int
        The split's preorder index.
    test : str or Test
        A SNP's name for a three-way split, or a condition such as ``age <= 50``. A two-way test
        drops a third subtree; a three-way test adds a third leaf if there is none.
    X, y : array-like
        The training samples and their classes.

    Returns
    -------
    Tree
    """
    split, test = _get_node(tree, node, is_leaf=False), _parse_test(test, X)
    children = (*split.children, Node(split.label))[: _count_branches(test)]
    return _replace_node(tree, node, Node(split.label, test, children), X, y)


def flip_leaf(tree: Tree, node: int, X: Any, y: Any) -> Tree:
    """Make the leaf at index `node` predict the next class. See `change_split` for the rest."""
    _get_node(tree, node, is_leaf=True)
    labels = get_leaf_labels(tree.classes)
    return _replace_node(
        tree, node, Node(labels[(tree.node_classes[node] + 1) % len(labels)]), X, y
    )


def prune_split(tree: Tree, node: int, X: Any, y: Any) -> Tree:
    """Replace the split at index `node` with a leaf of its majority class. See `change_split`."""
    return _replace_and_relabel(tree, node, Node(_get_node(tree, node, is_leaf=False).label), X, y)


def grow_leaf(tree: Tree, node: int, test: Test | str, X: Any, y: Any) -> Tree:
    """Split the leaf at index `node` into leaves of their majority class. See `change_split`."""
    label, test = _get_node(tree, node, is_leaf=True).label, _parse_test(test, X)
    split = Node(label, test, (Node(label),) * _count_branches(test))
    return _replace_and_relabel(tree, node, split, X, y)


def carry_over_codons(before: Derivation, after: Derivation) -> GenomeEdit:
    """Rewrite the genome of `after` with the codons of `before`, outside the edited range.

    Both derive from one grammar, and `after` must not wrap, as none from `Tree.to_genome` does.
    """
    old, new = ([step for step in one.steps if step.codon is not None] for one in (before, after))

    def match_steps(first: list[Any], second: list[Any]) -> list[tuple[Any, Any]]:
        pairs = zip(first, second, strict=False)
        return list(
            takewhile(lambda pair: len({(s.rule.name, s.choice) for s in pair}) == 1, pairs)
        )

    prefix = match_steps(old, new)
    shared = prefix + match_steps(old[len(prefix) :][::-1], new[len(prefix) :][::-1])
    codons = {new_step.position: old_step.codon for old_step, new_step in shared}
    genome = tuple(codons.get(position, codon) for position, codon in enumerate(after.codons))
    written = {step.position for step in new if step.position is not None} - codons.keys()
    return GenomeEdit(genome, sorted(written), len(old) - len(shared))


def _get_node(tree: Tree, index: int, is_leaf: bool) -> Node:
    if not 0 <= index < len(tree.nodes):
        raise TreeError(f"node must be from 0 to {len(tree.nodes) - 1}; got {index}.")
    if (tree.nodes[index].test is None) != is_leaf:
        expected, actual = ("leaf", "split") if is_leaf else ("split", "leaf")
        raise TreeError(f"node {index} is a {actual}; this edit needs a {expected}.")
    return tree.nodes[index]


def _parse_test(test: Test | str, X: Any) -> Test:
    if not isinstance(test, str):
        return test
    if test in getattr(X, "columns", ()) or set(test).isdisjoint("<=>"):
        return Split(test)
    parsed = Tree.parse(f"if {test} then + else -").root.test
    assert parsed is not None
    return parsed


def _count_branches(test: Test) -> int:
    return 3 if isinstance(test, Split) else 2


def _replace_node(tree: Tree, index: int, node: Node, X: Any, y: Any) -> Tree:
    while index:
        index, branch = tree.parents[index]
        children = list(tree.nodes[index].children)
        children[branch] = node
        node = replace(tree.nodes[index], children=tuple(children))
    case = tree.classes[-1] if len(tree.classes) == 2 and tree.root.counts else None
    # Parsing the text discards the derivation steps, which referred to the old genome.
    return Tree.parse(str(node)).with_data(X, y, case, tree.balanced)


def _replace_and_relabel(tree: Tree, index: int, node: Node, X: Any, y: Any) -> Tree:
    tree = _replace_node(tree, index, node, X, y)
    weights = compute_class_weights(tree.root.counts or (), tree.balanced).tolist()
    labels, fallback = get_leaf_labels(tree.classes), int(tree.node_classes[index])
    node = assign_majority_labels(tree.nodes[index], weights, labels, fallback)
    return _replace_node(tree, index, node, X, y)
