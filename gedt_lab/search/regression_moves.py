"""The guided search's local moves for regression trees."""

import numpy as np

from gedt_lab.search.residual_builder import ResidualTreeBuilder
from gedt_lab.search.tree_moves import TreeGuide
from gedt_lab.trees.regression_fitness import MIN_RESIDUAL_FRACTION, PRIOR_PRECISION
from gedt_lab.trees.regression_problem import RegressionTreeProblem, arrange_by_bit

_MAX_REFINEMENTS = 3
_MIN_VARIANCE_DROP = 0.1  # a smaller relative drop in the noise variance changes few splits


class RegressionTreeGuide(TreeGuide):
    """A `TreeGuide` that builds its trees on the outcome's normal scores."""

    problem: RegressionTreeProblem

    def __init__(
        self, problem: RegressionTreeProblem, generations: int | None, effort: float, seed: int
    ):
        super().__init__(problem, generations, effort, seed)
        self._set_noise_variance(1.0)

    def _set_noise_variance(self, variance: float) -> None:
        problem, self._noise_variance = self.problem, variance
        weights = arrange_by_bit(problem, np.ones(len(problem.target.codes)))
        residuals = np.stack([problem.normal_scores, weights]) / variance
        self._builder = ResidualTreeBuilder(
            problem, self._splits, residuals, PRIOR_PRECISION / variance
        )

    def _improve_front(self) -> None:
        """Hill climb again whenever the best tree lowers the noise variance, revealing more."""
        super()._improve_front()
        for _ in range(_MAX_REFINEMENTS):
            # The gain is -n/2 log(variance), so the evidence gives an upper bound on the variance.
            variance = np.exp(-2 * self.best.evidence / len(self.problem.target.codes))
            if variance > (1 - _MIN_VARIANCE_DROP) * self._noise_variance:
                break
            self._set_noise_variance(max(variance, MIN_RESIDUAL_FRACTION))
            self._grow_greedy_tree()
            super()._improve_front()
