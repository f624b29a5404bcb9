import numpy as np
import pandas as pd
import pytest

import gedt_lab as gl
from gedt_lab.grammar import Reading
from gedt_lab.trees.editing import (
    carry_over_codons,
    change_split,
    flip_leaf,
    grow_leaf,
    prune_split,
)

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.integers(3, size=(300, 2)), columns=["a", "b<1"]).assign(age=np.arange(300))
Y = pd.Series(np.where(X["b<1"] == 2, "ill", "well"))
TREE = gl.Tree.parse("a 0 + 1 - 2 if age <= 100 then + else -").with_data(X, Y, case="ill")


def test_flip_changes_only_the_predictions_of_that_leaf():
    flipped = flip_leaf(TREE, 1, X, Y)
    assert ((flipped.predict(X) != TREE.predict(X)) == (X["a"] == 0)).all()
    assert flipped.classes == TREE.classes
    assert flip_leaf(flipped, 1, X, Y) == TREE


def test_flip_cycles_through_three_classes():
    y = pd.Series(["p", "q", "r"] * 100)
    tree, labels = gl.Tree.parse("p").with_data(X, y), []
    for _ in range(3):
        tree = flip_leaf(tree, 0, X, y)
        labels.append(tree.predict(X)[0])
    assert labels == ["q", "r", "p"]


def test_grow_labels_new_leaves_by_majority_and_counts_them():
    grown = grow_leaf(TREE, 2, "b<1", X, Y)
    rows = X["a"] == 1
    assert (grown.predict(X[rows]) == Y[rows]).all()
    assert sum(grown.nodes[2].counts) == rows.sum()
    assert (grown.predict(X[~rows]) == TREE.predict(X[~rows])).all()


def test_prune_leaves_the_majority_class():
    y = pd.Series(np.where(X["a"] == 2, "ill", "well"))
    assert prune_split(TREE, 3, X, y).text == "a 0 + 1 - 2 +"


def test_change_keeps_the_subtrees_that_fit():
    assert change_split(TREE, 0, "age > 7", X, Y).text == "if age > 7 then + else -"
    changed = change_split(TREE, 3, "a", X, Y)
    assert changed.text.startswith("a 0 + 1 - 2 a 0 + 1 - 2 ")


@pytest.mark.parametrize("genome", ["standard", "mcge", "leap"])
def test_an_edit_keeps_the_codons_outside_it(genome):
    grammar = gl.Grammar(gl.Grammar.load("thesis").text, 3, reading=Reading(genome=genome))
    old_tree, new_tree = (gl.Tree.parse(f"V1 0 + 1 {leaf} 2 -") for leaf in "+-")
    before = grammar.derive(old_tree.to_genome(grammar) % 600 + 600)
    edit = carry_over_codons(before, grammar.derive(new_tree.to_genome(grammar)))
    after = grammar.derive(edit.genome)
    assert after.text == new_tree.text and edit.removed_count == 1
    pairs = zip(before.steps, after.steps, strict=True)
    assert [new.position for old, new in pairs if old.codon != new.codon] == edit.written_positions


@pytest.mark.parametrize(
    ("edit", "arguments", "message"),
    [
        (flip_leaf, [0], "is a split"),
        (prune_split, [1], "is a leaf"),
        (prune_split, [-1], "from 0 to 5"),
        (grow_leaf, [1, "height"], "height"),
        (grow_leaf, [1, "age"], "age"),
    ],
)
def test_invalid_edits_name_the_cause(edit, arguments, message):
    with pytest.raises(gl.TreeError, match=message):
        edit(TREE, *arguments, X, Y)
