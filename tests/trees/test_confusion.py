import numpy as np
import pandas as pd
import pytest
from random_trees import generate_tree
from sklearn import metrics

from gedt_lab import DataError
from gedt_lab.trees.confusion import ConfusionMatrix


@pytest.mark.parametrize("seed", range(6))
def test_scores_match_scikit_learn(seed):
    tree, X, y = generate_tree(seed)
    matrix, predicted = tree.confusion(X, y), tree.predict(X)
    assert (matrix.counts == metrics.confusion_matrix(y, predicted)).all()
    assert matrix.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(y, predicted))
    assert matrix.accuracy == pytest.approx(metrics.accuracy_score(y, predicted))
    positive_classes = tree.classes[1:] if len(tree.classes) == 2 else tree.classes
    sensitivity = [metrics.recall_score(y == c, predicted == c) for c in positive_classes]
    specificity = [metrics.recall_score(y != c, predicted != c) for c in positive_classes]
    assert np.ravel(matrix.sensitivity) == pytest.approx(sensitivity)
    assert np.ravel(matrix.specificity) == pytest.approx(specificity)


def test_case_label_comes_from_outcome_attrs():
    y = pd.Series([0, 0, 0, 1])
    y.attrs["case"] = 0
    matrix = ConfusionMatrix.of(y, [0, 0, 1, 1])
    assert (matrix.sensitivity, matrix.specificity) == (2 / 3, 1)
    assert ConfusionMatrix.of(["case", "control"], ["case", "case"]).sensitivity == 1


@pytest.mark.filterwarnings("error")
def test_empty_class_has_nan_score():
    matrix = ConfusionMatrix.of([0, 0], [0, 1], classes=[0, 1])
    assert np.isnan(matrix.sensitivity)
    assert matrix.balanced_accuracy == 0.5
    assert np.isnan(ConfusionMatrix.of([], [], classes=[0, 1]).balanced_accuracy)


def test_invalid_labels_raise():
    with pytest.raises(DataError, match="1 labels"):
        ConfusionMatrix.of([0], [0, 1])
    with pytest.raises(DataError, match="holds 7"):
        ConfusionMatrix.of([0, 7], [0, 1], classes=[0, 1])
