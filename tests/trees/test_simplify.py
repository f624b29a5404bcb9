import numpy as np
import pytest
from random_trees import ALL_SAMPLES, generate_tree

from gedt_lab import Grammar, Tree
from gedt_lab.trees.simplification import map_simplified_nodes


@pytest.mark.parametrize("seed", range(80))
def test_predictions_and_counts_are_preserved(seed):
    tree, X, y = generate_tree(seed)
    simplified = tree.simplify()
    assert (simplified.predict(ALL_SAMPLES) == tree.predict(ALL_SAMPLES)).all()
    assert [node.counts for node in simplified.nodes] == list(map(tuple, simplified.count(X, y)))
    assert len(simplified.nodes) <= len(tree.nodes)
    assert simplified.simplify() == simplified


@pytest.mark.parametrize("seed", range(40))
def test_unreachable_leaf_remains_only_under_a_fallback(seed):
    simplified = generate_tree(seed)[0].simplify()
    terminal_nodes = set(simplified.route(ALL_SAMPLES).tolist())
    for leaf in set(simplified.leaves) - terminal_nodes:
        assert simplified.parents[leaf][0] in terminal_nodes


@pytest.mark.parametrize("seed", range(20))
def test_every_leaf_of_a_split_tree_is_reachable(seed):
    simplified = generate_tree(seed, split_probability=1)[0].simplify()
    assert set(simplified.leaves) <= set(simplified.route(ALL_SAMPLES).tolist())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("V1 0 + 1 + 2 +", "+"),
        ("V1 0 (V1 0 + 1 - 2 -) 1 - 2 +", "V1 0 + 1 - 2 +"),
        ("if a <= 50 then (if a <= 30 then + else -) else -", "if a <= 30 then + else -"),
        ("if a <= 30 then (if a > 50 then - else +) else -", "if a <= 30 then + else -"),
        ("if s = x then (if s = y then - else +) else -", "if s = x then + else -"),
    ],
)
def test_redundant_tests_are_removed(text, expected):
    assert Tree.parse(text).simplify() == Tree.parse(expected)


def test_split_with_unreachable_branch_becomes_comparison():
    simplified = Tree.parse("if V1 >= 1 then (V1 0 + 1 - 2 +) else -").simplify()
    assert simplified.text == "if V1 >= 1 then if V1 = 1 then - else + else -"


def test_node_needed_for_missing_values_is_preserved():
    subtree = "(V2 0 + 1 - 2 -)"
    tree = Tree.parse(f"V1 0 {subtree} 1 {subtree} 2 {subtree}")
    assert tree.predict({"V1": np.nan, "V2": 0}) != tree.predict({"V1": 0, "V2": 0})
    assert tree.simplify() == tree


def test_derivation_steps_are_preserved():
    grammar = Grammar.load("thesis", variables=3)
    genome = Tree.parse("V1 0 (V1 0 + 1 - 2 -) 1 - 2 (V2 0 + 1 - 2 +)").to_genome(grammar)
    tree = Tree.from_derivation(grammar.derive(genome))
    sources = map_simplified_nodes(tree.root, tree.columns)
    assert sources == [(0,), (1, 2), (5,), (6,), (7,), (8,), (9,)]
    for node, source_nodes in zip(tree.simplify().nodes, sources, strict=True):
        assert node.steps == tuple(
            step for source in source_nodes for step in tree.nodes[source].steps
        )


def test_region_merging_preserves_variables():
    test = " and ".join(f"(A{n} = 1 or B{n} = 1)" for n in range(40))
    tree = Tree.parse(f"if {test} then (if A0 = 1 then + else -) else -")
    assert tree.simplify().variables == tree.variables
