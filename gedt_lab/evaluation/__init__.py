"""Cross-validation, permutation tests and power studies, for any estimator."""

lazy from gedt_lab.evaluation.baselines import RandomSearch
lazy from gedt_lab.evaluation.mdr import MDR
lazy from gedt_lab.evaluation.model_comparison import ModelComparison, compare_models
lazy from gedt_lab.evaluation.permutation import PermutationTest, permutation_test
lazy from gedt_lab.evaluation.power import PowerStudy, power_study
lazy from gedt_lab.evaluation.run_comparison import Comparison, compare_runs
lazy from gedt_lab.evaluation.validation import CrossValidation, cross_validate

__all__ = [
    "MDR",
    "Comparison",
    "CrossValidation",
    "ModelComparison",
    "PermutationTest",
    "PowerStudy",
    "RandomSearch",
    "compare_models",
    "compare_runs",
    "cross_validate",
    "permutation_test",
    "power_study",
]
