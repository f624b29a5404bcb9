"""The neural network estimators: ATHENA's GENN, and Ritchie et al.'s GPNN."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from gedt_lab.errors import DataError, EvolutionError
from gedt_lab.estimators.base import EvolvedEstimator
from gedt_lab.estimators.outcome_types import EvolvedClassifier, EvolvedRegressor
from gedt_lab.evolution import Settings
from gedt_lab.formatting import format_truncated_list
from gedt_lab.grammar import Grammar, Reading
from gedt_lab.grammar.mapper import MAX_DEPTH
from gedt_lab.networks import ENCODINGS, Network
from gedt_lab.networks.parsimony import ParsimoniousNetworkProblem
from gedt_lab.networks.problem import EncodingOptions, NetworkProblem
from gedt_lab.parameter_checks import check_choice
from gedt_lab.scoring.supervised import FitnessConfig
from gedt_lab.scoring.targets import ClassTarget
from gedt_lab.search.network_moves import NetworkGuide

# Without mutation, the first generation supplies every subtree, so it has two or three layers.
_GPNN_INITIAL_DEPTH = (5, 7)


@dataclass(eq=False, repr=False, kw_only=True)
class NetworkEstimator(EvolvedEstimator):
    """The parameters and results that the network estimators share."""

    _guide_class = NetworkGuide
    _default_depths = frozendict(guided=4, classic=4)
    _depth_limit = MAX_DEPTH
    _default_grammar: ClassVar[str] = "genn"
    _problem_class: ClassVar[type[NetworkProblem]] = NetworkProblem

    encoding: str = "ott"
    scale_inputs: bool = True

    @property
    def network_(self) -> Network:
        """The fitted network."""
        return self.phenotype_

    @property
    def skipped_(self) -> float:
        """The proportion of training samples that lack one of the network's variables."""
        return self.best_.skipped

    def _build_fitness_config(self) -> FitnessConfig:
        check_choice("encoding", self.encoding, ENCODINGS)
        for name in ("scale_inputs", "scale_outcome"):
            if not isinstance(value := getattr(self, name, True), bool | np.bool_):
                raise EvolutionError(f"{name} must be True or False, not {value!r}.")
        return super()._build_fitness_config()

    def _build_problem(
        self,
        X: pd.DataFrame,
        target: Any,
        grammar: Grammar | None,
        reading: Reading,
        config: FitnessConfig,
    ) -> NetworkProblem:
        options = EncodingOptions(
            self.encoding, self.scale_inputs, getattr(self, "scale_outcome", True)
        )
        grammar = grammar or Grammar.load(self._default_grammar)
        return self._problem_class(X, target, grammar, reading, config, options)


@dataclass(eq=False, repr=False, kw_only=True)
class GENNClassifier(EvolvedClassifier, NetworkEstimator):
    """A neural network for two classes, found by grammatical evolution.

    The parameters and attributes that are not listed here are those of `GEDTClassifier`.

    Parameters
    ----------
    grammar : Grammar, str or path, default "genn"
        A Grammar, BNF text, a file, "genn", "genn-boolean" or "genn-symbolic".
    search : {"guided", "classic"}, default "guided"
        "guided" ranks networks by evidence, scans for their variables and fits their weights;
        "classic" is plain GE, as in ATHENA.
    max_depth : int, default 4
        Layers of neurons.
    encoding : {"ott", "additive", "dummy", "raw"}, default "ott"
        A SNP's inputs. "ott" gives a linear and a quadratic one.
    scale_inputs : bool, default True
        Whether other numeric columns are scaled to 0 to 1 over the training rows.

    Attributes
    ----------
    network_ : Network
        `grammar_.derive(genome_).text` equals `network_.text`.
    skipped_ : float
        The proportion of training samples that lack one of the network's variables.
    """

    def _build_target(self, y: pd.Series) -> ClassTarget:
        target = super()._build_target(y)
        if len(target.classes) > 2:
            raise DataError(
                "Only binary classification is supported by networks, and the outcome has "
                f"{len(target.classes)} classes ({format_truncated_list(target.classes)}). "
                "Use GEDTClassifier or GENNRegressor."
            )
        return target

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class GENNRegressor(EvolvedRegressor, NetworkEstimator):
    """A neural network for a quantitative outcome.

    The other parameters and the attributes are those of `GENNClassifier`.

    Parameters
    ----------
    scale_outcome : bool, default True
        Whether the outcome is fitted as 0 to 1 over the training rows, which is a neuron's range.
        Predictions are in the outcome's own units either way.
    """

    scale_outcome: bool = True


@dataclass(eq=False, repr=False, kw_only=True)
class GPNNClassifier(GENNClassifier):
    """The genetic programming neural network of Ritchie et al. (2003), at the paper's budget.

    A run stops early if it makes no errors. The other parameters and the attributes are those of
    `GENNClassifier`.

    Parameters
    ----------
    population, demes, generations : int, default 200, 10 and 50
    reproduction_rate : float, default 0.1
        The proportion of each deme, taken from its best, that is copied unchanged.
    crossover_rate : float, default 0.9
        The proportion of each deme that comes from subtree crossover.
    selection : str, default "shared-roulette"
        "roulette" is the paper's plain wheel.
    parsimony : float, default 1.3
        Standard errors of the fitness that each variable costs. The paper has no such penalty.
    """

    _default_grammar = "gpnn"
    _problem_class = ParsimoniousNetworkProblem
    _target_fitness = 1.0

    search: str = "classic"
    population: int | None = 200
    generations: int | None = 50
    demes: int = 10
    fitness: str = "accuracy"
    selection: str = "shared-roulette"
    crossover: str = "subtree"
    reproduction_rate: float = 0.1
    parsimony: float = 1.3
    mutation_rate: float = 0.0
    duplication_rate: float = 0.0
    max_attempts: int | None = 1

    def _build_problem(self, *arguments: Any, **keywords: Any) -> NetworkProblem:
        problem: Any = super()._build_problem(*arguments, **keywords)
        problem.parsimony = float(self.parsimony)
        return problem

    def _build_settings(self) -> Settings:
        if not isinstance(self.parsimony, Real) or not 0 <= float(self.parsimony) <= 100:
            raise EvolutionError(f"parsimony must be from 0 to 100, not {self.parsimony!r}.")
        settings, rate = super()._build_settings(), self.reproduction_rate
        if not isinstance(rate, Real) or not 0 <= float(rate) < 1:
            raise EvolutionError(f"reproduction_rate must be from 0 to below 1, not {rate!r}.")
        is_default = self.search == "classic" and self.grammar is None and not self.initial_depth
        if is_default and settings.derivation_depth >= _GPNN_INITIAL_DEPTH[1]:
            settings = replace(settings, initial_depth=_GPNN_INITIAL_DEPTH)
        elites = max(settings.elites, round(rate * settings.population))
        crossover_rate = min(1.0, settings.crossover_rate / (1 - rate))  # among the non-elites
        return replace(settings, elites=elites, crossover_rate=crossover_rate)
