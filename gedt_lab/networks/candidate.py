"""A network that a search found, with its genome and its training statistics."""

from dataclasses import dataclass

import numpy as np

from gedt_lab import display
from gedt_lab.grammar import Grammar
from gedt_lab.networks.network import Network


@dataclass(frozen=True, eq=False, repr=False)
class NetworkCandidate:
    """A network on a search's front. It implements `gedt_lab.protocols.Candidate`."""

    grammar: Grammar
    genome: np.ndarray
    network: Network
    evidence: float  # the penalised log Bayes factor against a constant
    score: float  # balanced accuracy or r² on the training rows
    skipped: float  # the fraction of training rows in which one of its variables is missing
    importances: dict[str, float]  # permutation importances of the output, normalised to sum to 1

    @property
    def phenotype(self) -> Network:
        return self.network

    @property
    def training_score(self) -> float:
        return self.score

    @property
    def variables(self) -> list[str]:
        """The variables, in descending order of importance."""
        return list(self.importances)

    def __repr__(self) -> str:
        return f"NetworkCandidate({self.variables}, evidence={self.evidence:.1f})"

    def _repr_html_(self) -> str:
        return display.render_candidate_page(self)
