"""Grammatical evolution decision trees, for finding and teaching gene-gene interactions."""

# The imports are lazy, so importing the package does not load Numba or scikit-learn.
lazy from gedt_lab.association.effects import estimate_effect
lazy from gedt_lab.association.quality import check_quality
lazy from gedt_lab.datasets import Dataset, example, read, read_athena, simulate, simulate_cohort
lazy from gedt_lab.errors import DataError, EvolutionError, GrammarError, TreeError
lazy from gedt_lab.estimators import (
    AdditiveGEDTClassifier,
    AdditiveGEDTRegressor,
    GEDTClassifier,
    GEDTRegressor,
    GENNClassifier,
    GENNRegressor,
    GPNNClassifier,
)
lazy from gedt_lab.evaluation import (
    compare_models,
    compare_runs,
    cross_validate,
    permutation_test,
    power_study,
)
lazy from gedt_lab.evolution import evolve
lazy from gedt_lab.grammar import Derivation, Grammar
lazy from gedt_lab.storage import load, save
lazy from gedt_lab.trees import Tree

lazy from . import (
    datasets,
    errors,
    estimators,
    evaluation,
    evolution,
    grammar,
    networks,
    storage,
    trees,
    views,
    widgets,
)

__version__ = "0.2.0"
__all__ = [
    "AdditiveGEDTClassifier",
    "AdditiveGEDTRegressor",
    "DataError",
    "Dataset",
    "Derivation",
    "EvolutionError",
    "GEDTClassifier",
    "GEDTRegressor",
    "GENNClassifier",
    "GENNRegressor",
    "GPNNClassifier",
    "Grammar",
    "GrammarError",
    "Tree",
    "TreeError",
    "check_quality",
    "compare_models",
    "compare_runs",
    "cross_validate",
    "estimate_effect",
    "evolve",
    "example",
    "load",
    "permutation_test",
    "power_study",
    "read",
    "read_athena",
    "save",
    "simulate",
    "simulate_cohort",
]
