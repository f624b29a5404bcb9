"""The additive estimators: a baseline plus one evolved tree for each covariate and finding."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from gedt_lab.additive import AdditiveModel
from gedt_lab.errors import DataError, EvolutionError
from gedt_lab.estimators.base import EvolvedEstimator
from gedt_lab.estimators.outcome_types import EvolvedClassifier, EvolvedRegressor
from gedt_lab.evolution import Run
from gedt_lab.scoring.supervised import FitnessConfig
from gedt_lab.scoring.targets import ClassTarget
from gedt_lab.search.additive_builder import AdditiveBuilder
from gedt_lab.search.additive_moves import AdditiveGuide, AdditiveRegressionGuide
from gedt_lab.trees.parser import MAX_LEVELS
from gedt_lab.trees.problem import TreeProblem
from gedt_lab.trees.regression_problem import RegressionTreeProblem
from gedt_lab.trees.value_tree import ValueTree


class AdditiveEstimator(EvolvedEstimator):
    """Runs a single tree's guided search, and then fits a tree to each of its findings."""

    _problem_class: ClassVar[Callable[..., Any]]
    _default_depths = frozendict(guided=6)
    _depth_limit = MAX_LEVELS

    def _build_fitness_config(self) -> FitnessConfig:
        if isinstance(self.search, str) and self.search == "classic":
            raise EvolutionError(
                "An additive model needs search='guided', which selects its trees. "
                "search='classic' evolves a single tree."
            )
        return super()._build_fitness_config()

    def _build_problem(self, X: pd.DataFrame, *arguments: Any) -> Any:
        problem = self._problem_class(X, *arguments)
        problem.training_frame = X  # `adopt` receives only the run
        return problem

    def adopt(self, run: Run) -> Self:
        """Fit the additive model to the findings of `run`, which is from `start`."""
        super().adopt(run)
        problem: Any = run.problem
        guide: Any = run.guide
        builder = AdditiveBuilder(problem, problem.training_frame, run.seed)
        genome = next(iter(self.front_.values())).genome
        candidates = [
            builder.build_candidate(found, genome) for found in (None, guide.scan.selection)
        ]
        self.front_ = {len(candidate.variables): candidate for candidate in candidates}
        self.best_, self.genome_ = candidates[-1], candidates[-1].genome
        return self

    @property
    def model_(self) -> AdditiveModel:
        """The fitted sum of trees."""
        return self.phenotype_

    @property
    def trees_(self) -> list[ValueTree]:
        """The trees, in descending order of their share of the fit."""
        return list(self.model_.trees)

    @property
    def genomes_(self) -> list[np.ndarray]:
        """The genome that `grammar_` maps to each of `trees_`."""
        return [origin.genome for origin in self.best_.origins]

    @property
    def terms_(self) -> pd.DataFrame:
        """A row for each of `trees_`: its variables, role, size, share of the fit and evidence."""
        return self.best_.tabulate_terms()


class AdditiveGEDTClassifier(AdditiveEstimator, EvolvedClassifier):
    """A sum of small evolved trees for two classes, with calibrated probabilities.

    The log odds of a case are a baseline plus one tree's points for each finding and for each
    covariate that has an effect. The search chooses the number of trees, which is 0 on noise.

    Parameters
    ----------
    fitness : str, default "balanced_accuracy"
        With "accuracy", `predict` returns the more probable class. Otherwise it returns a case
        where that is more probable than in the training data. Probabilities do not depend on it.
    search : {"guided"}, default "guided"
    **others
        As for `GEDTClassifier`, which also describes the other fitted attributes.

    Attributes
    ----------
    model_ : AdditiveModel
        Has `scorecard`, `explain` and `to_graphviz`.
    trees_ : list of ValueTree
    genomes_ : list of ndarray
        ``grammar_.derive(genomes_[i])`` derives ``trees_[i]``.
    terms_ : DataFrame
    threshold_ : float
        The probability above which `predict` returns a case.

    Examples
    --------
    >>> data = gl.simulate_cohort(3000, 50, main_effects=[0.4], products=[0.4], random_state=0)
    >>> model = gl.AdditiveGEDTClassifier(random_state=0).fit(data.X, data.y)
    >>> len(model.trees_)
    2
    """

    _guide_class = AdditiveGuide
    _problem_class = TreeProblem

    def _build_target(self, y: pd.Series) -> ClassTarget:
        target = super()._build_target(y)
        if len(target.classes) > 2:
            raise DataError(  # scikit-learn's checks match the first sentence
                "Only binary classification is supported. The outcome has "
                f"{len(target.classes)} classes; use GEDTClassifier."
            )
        return target

    @property
    def threshold_(self) -> float:
        """The probability above which `predict` returns a case."""
        return float(expit(self.model_.cutoff))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class AdditiveGEDTRegressor(AdditiveEstimator, EvolvedRegressor):
    """A sum of small evolved trees for a quantitative outcome.

    The prediction is a baseline plus each tree's points, in the units of the outcome. The
    parameters are those of `GEDTRegressor`, and the attributes those of `AdditiveGEDTClassifier`.
    """

    _guide_class = AdditiveRegressionGuide
    _problem_class = RegressionTreeProblem
