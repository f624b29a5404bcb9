"""The regression tree estimator."""

from gedt_lab.estimators.classic_defaults import scale_classic_settings
from gedt_lab.estimators.outcome_types import EvolvedRegressor
from gedt_lab.search.regression_moves import RegressionTreeGuide
from gedt_lab.trees.parser import MAX_LEVELS
from gedt_lab.trees.regression_problem import RegressionTreeProblem
from gedt_lab.trees.regression_tree import RegressionTree


class GEDTRegressor(EvolvedRegressor):
    """A regression tree found by grammatical evolution.

    The genome determines the tests, and each leaf predicts the mean of its training samples. Any
    grammar of two-class trees serves: its leaves + and - mark a mean above and below the root's.

    Parameters
    ----------
    fitness : {"r2"}, default "r2"
        What the classic search maximises.
    selection : {"tournament", "roulette", "epsilon-lexicase"}, default "tournament"
    **others
        As for `GEDTClassifier`, which also describes the fitted attributes.

    Attributes
    ----------
    tree_ : RegressionTree

    Examples
    --------
    >>> data = gl.simulate_cohort(1000, 50, products=[0.4], quantitative=True, random_state=0)
    >>> model = gl.GEDTRegressor(random_state=0).fit(data.X, data.y)
    >>> set(model.variables_) == set(data.causal)
    True
    """

    _guide_class = RegressionTreeGuide
    _default_depths = frozendict(guided=6, classic=4)
    _depth_limit = MAX_LEVELS
    _scale_settings = scale_classic_settings
    _build_problem = RegressionTreeProblem

    @property
    def tree_(self) -> RegressionTree:
        """The fitted tree."""
        return self.phenotype_
