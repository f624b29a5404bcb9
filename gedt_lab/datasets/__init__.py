"""Reading and simulating data."""

from gedt_lab.datasets.bundled_examples import example, examples
from gedt_lab.datasets.cohort_simulation import simulate_cohort
from gedt_lab.datasets.dataset import Dataset
from gedt_lab.datasets.penetrance import MODELS, Penetrance
from gedt_lab.datasets.readers.format_dispatch import find_main_file
from gedt_lab.datasets.reading import outcome_candidates, read, read_athena
from gedt_lab.datasets.simulation import simulate

__all__ = [
    "MODELS",
    "Dataset",
    "Penetrance",
    "example",
    "examples",
    "find_main_file",
    "outcome_candidates",
    "read",
    "read_athena",
    "simulate",
    "simulate_cohort",
]
