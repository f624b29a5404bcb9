"""The kernels' scores, against scikit-learn's metrics on `Tree.predict`."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import gedt_lab as gl

BOOLEAN_GRAMMAR = """
<t> ::= <data-class> | if <test> then <t> else <t> | (<data-snp> 0 <t> 1 <t> 2 <t>)
<test> ::= <one> | <one> | not <test> | (<test> and <test>) | <test> or <test>
<one> ::= <data-threshold> | <data-category> | <data-snp> <op> <g> | age <op> 50 | site != north
<op> ::= = | != | < | <= | > | >=
<g> ::= 0 | 1 | 2
"""
PARTIAL_WORD_GRAMMAR = (
    "<t> ::= + | - | V<n> 0 <t> 1 <t> 2 <t> | if age < <n><n>.5 then <t> else <t>\n<n> ::= 1|2|3"
)
ORACLES = {
    "balanced_accuracy": lambda y, tree, X: metrics.balanced_accuracy_score(y, tree.predict(X)),
    "accuracy": lambda y, tree, X: metrics.accuracy_score(y, tree.predict(X)),
    "f1": lambda y, tree, X: metrics.f1_score(y, tree.predict(X)),
    "auc": lambda y, tree, X: metrics.roc_auc_score(y, predict_risk(tree, X)),
    "average_precision": lambda y, tree, X: metrics.average_precision_score(
        y, predict_risk(tree, X)
    ),
}


def predict_risk(tree, X):
    return tree.predict_proba(X)[:, 1].round(7)


def simulate_cohort(class_count=2):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(3, size=(203, 3)).astype(float), columns=["V1", "V2", "V3"])
    X["age"], X["site"] = rng.integers(10, 70, 203), rng.choice(["north", "south", "a b"], 203)
    frequencies = [0.7, 0.3] if class_count == 2 else None
    return X.mask(rng.random(X.shape) < 0.15), rng.choice(class_count, 203, p=frequencies)


def iter_scored_trees(X, y, **settings):
    run = gl.GEDTClassifier(search="classic", population=40, random_state=0, **settings).start(X, y)
    scores = run.step().population.scores
    valid = np.flatnonzero(np.isfinite(scores.fitness))
    assert len(valid) > 10
    for index in valid:
        tree = gl.Tree.parse(run.individual(index).text)
        yield scores, index, tree.with_data(X, y, balanced=settings.get("fitness") != "accuracy")


@pytest.mark.parametrize(
    ("grammar", "fitness", "class_count"),
    [
        *((BOOLEAN_GRAMMAR, fitness, 2) for fitness in ORACLES),
        (BOOLEAN_GRAMMAR, "balanced_accuracy", 3),
        (PARTIAL_WORD_GRAMMAR, "balanced_accuracy", 2),
    ],
)
def test_fitness_matches_metric_of_predictions(grammar, fitness, class_count):
    X, y = simulate_cohort(class_count)
    for scores, index, tree in iter_scored_trees(X, y, grammar=grammar, fitness=fitness):
        assert scores.fitness[index] == pytest.approx(ORACLES[fitness](y, tree, X))
        assert (scores.size[index], scores.variable_count[index]) == (
            len(tree.nodes),
            len(tree.variables),
        )
        assert tree.depth <= 4


def test_lexicase_bits_count_correct_samples():
    X, y = simulate_cohort()
    for scores, index, tree in iter_scored_trees(
        X, y, grammar=BOOLEAN_GRAMMAR, selection="lexicase"
    ):
        assert np.bitwise_count(scores.case_bits[index]).sum() == (tree.predict(X) == y).sum()


@pytest.mark.parametrize("search", ["classic", "guided"])
def test_informative_missingness_does_not_raise_fitness(search):
    # Among non-missing calls, genotype is independent of the outcome.
    X = pd.DataFrame({"a": np.tile([0.0, 1, 2], 200)})
    y = np.repeat([0, 1], 300)
    X.iloc[300:540] = np.nan
    model = gl.GEDTClassifier(search=search, random_state=0).fit(X, y)
    assert metrics.balanced_accuracy_score(y, model.predict(X)) <= 0.5
    assert model.variables_ == []
