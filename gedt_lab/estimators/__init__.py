"""scikit-learn estimators on the one generation loop, and a back-propagation baseline."""

lazy from gedt_lab.estimators.additive import AdditiveGEDTClassifier, AdditiveGEDTRegressor
lazy from gedt_lab.estimators.backpropagation import BPNNClassifier
lazy from gedt_lab.estimators.networks import GENNClassifier, GENNRegressor, GPNNClassifier
lazy from gedt_lab.estimators.regression_trees import GEDTRegressor
lazy from gedt_lab.estimators.trees import GEDTClassifier

__all__ = [
    "AdditiveGEDTClassifier",
    "AdditiveGEDTRegressor",
    "BPNNClassifier",
    "GEDTClassifier",
    "GEDTRegressor",
    "GENNClassifier",
    "GENNRegressor",
    "GPNNClassifier",
]
