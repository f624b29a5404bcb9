"""What the estimators and the guided search require of a problem that has training data."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gedt_lab.datasets.columns import Column
from gedt_lab.grammar import Grammar
from gedt_lab.grammar.tables import GrammarTables
from gedt_lab.protocols import Candidate
from gedt_lab.scoring.bitsets import Bitsets
from gedt_lab.scoring.evidence import Prior
from gedt_lab.scoring.metrics import RANKING_METRICS
from gedt_lab.scoring.targets import Target


class FitnessConfig(NamedTuple):
    """How a problem computes fitness."""

    metric: str  # a key of the tables in `metrics`, or "r2"
    max_depth: int  # levels of splits, or layers of neurons
    by_evidence: bool = False  # fitness is the evidence, not the metric
    lexicase: bool = False  # also record which samples each individual predicts correctly
    threads: int = 1

    @property
    def by_ranking(self) -> bool:
        """Whether fitness depends only on the order of the predicted risks."""
        return self.metric in RANKING_METRICS and not self.by_evidence


class SupervisedProblem(ABC):
    """Training data, a grammar filled from it, and a fitness."""

    config: FitnessConfig
    target: Target
    grammar: Grammar
    tables: GrammarTables
    variables: list[str]  # the columns that the grammar can name
    bitsets: Bitsets
    prior: Prior
    columns: Mapping[str, Column]  # describes `variables`
    prepare_cohort: Callable[..., Any]  # set by the estimator; takes the binned variables, if any

    @abstractmethod
    def build_candidates(self, genomes: Sequence[np.ndarray]) -> Sequence[Candidate]:
        """Convert valid genomes to phenotypes that can predict, with their training statistics."""

    def build_candidate(self, genome: np.ndarray) -> Candidate:
        """Convert one valid genome; see `build_candidates`."""
        return self.build_candidates([genome])[0]

    def finalise_genomes(self, genomes: list[np.ndarray]) -> list[np.ndarray]:
        """Adjust the genomes that a classic search returns. By default they are unchanged."""
        return genomes
