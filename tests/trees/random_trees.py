"""Random trees over a few columns, and every sample that they can distinguish."""

import itertools
import random

import numpy as np
import pandas as pd

from gedt_lab import Tree

SNPS = ["V1", "V2", "V3"]
COLUMN_VALUES = {name: [0, 1, 2] for name in SNPS} | {
    "age": [20, 30, 40, 50.5, 60],  # the cut points are 30 and 50.5
    "site": ["north", "south", "it's east"],
}
ALL_SAMPLES = pd.DataFrame(
    itertools.product(*([*values, None] for values in COLUMN_VALUES.values())),
    columns=list(COLUMN_VALUES),
)


def _generate_test(rng, depth):
    kind = rng.random()
    if depth and kind < 0.1:
        return f"not ({_generate_test(rng, depth - 1)})"
    if depth and kind < 0.35:
        left, operator = _generate_test(rng, depth - 1), rng.choice(["and", "or"])
        return f"({left}) {operator} ({_generate_test(rng, depth - 1)})"
    name, op = rng.choice(list(COLUMN_VALUES)), rng.choice(["=", "!=", "<", "<=", ">", ">="])
    if name == "site":
        return f"site {rng.choice(['=', '!='])} `{rng.choice(COLUMN_VALUES[name])}`"
    return f"{name} {op} {rng.choice([30, 50.5] if name == 'age' else [0, 1, 2])}"


def _generate_text(rng, depth, leaf_labels, split_probability):
    if not depth or rng.random() < 0.15:
        return rng.choice(leaf_labels)
    subtrees = [_generate_text(rng, depth - 1, leaf_labels, split_probability) for _ in range(3)]
    subtrees[1] = subtrees[0] if rng.random() < 0.2 else subtrees[1]
    if rng.random() < split_probability:
        return "{} 0 {} 1 {} 2 {}".format(rng.choice(SNPS), *subtrees)
    return f"if {_generate_test(rng, 2)} then {subtrees[0]} else {subtrees[1]}"


def generate_tree(seed, split_probability=0.45):
    """Generate a tree with training counts, and its data. One seed in three has three classes."""
    rng = random.Random(seed)
    leaf_labels, classes = (["a", "b", "c"],) * 2 if seed % 3 == 0 else (["-", "+"], [0, 1])
    X = ALL_SAMPLES.sample(300, random_state=seed)
    y = np.random.default_rng(seed).choice(classes, len(X))
    return Tree.parse(_generate_text(rng, 4, leaf_labels, split_probability)).with_data(X, y), X, y
