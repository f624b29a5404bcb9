"""The guides of the additive estimators, which need the scan's findings but no large tree."""

from collections.abc import Callable, Sequence

from gedt_lab.search.regression_moves import RegressionTreeGuide
from gedt_lab.search.tree_moves import TreeGuide


class AdditiveGuide(TreeGuide):
    """A `TreeGuide` that does not hill climb."""

    free_generations = 0

    def _plan_steps(self, scan_steps: Sequence[Callable[[], None]]) -> list[Callable[[], None]]:
        return [*scan_steps] or [lambda: None]  # a run has at least one generation


class AdditiveRegressionGuide(AdditiveGuide, RegressionTreeGuide):
    """An `AdditiveGuide` for a quantitative outcome."""
