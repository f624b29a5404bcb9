"""Parsimony pressure for GPNN: a variable must raise fitness by more than sampling noise does."""

import numpy as np

from gedt_lab.evolution.population import Scores
from gedt_lab.grammar.mapper import DerivationRecords
from gedt_lab.networks.problem import NetworkProblem


class ParsimoniousNetworkProblem(NetworkProblem):
    """Subtracts `parsimony` binomial standard errors of the metric for each variable used.

    The standard error of a perfect score is 0, so a run still stops on reaching one.
    """

    parsimony = 0.0

    def score(self, records: DerivationRecords) -> Scores:
        """Compute every network's penalised fitness. Evidence has its own penalties."""
        scores = super().score(records)
        if self.config.by_evidence:
            return scores
        metric = scores.fitness.clip(0, 1)
        standard_error = np.sqrt(metric * (1 - metric) / len(self.target.codes))
        penalty = self.parsimony * standard_error * scores.variable_count
        return scores._replace(fitness=scores.fitness - penalty)
