"""What every evolved estimator shares: its parameters, the steps of a fit and its results."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import replace
from dataclasses import KW_ONLY, dataclass, fields
from functools import cache, cached_property, partial
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from gedt_lab import display
from gedt_lab.association.cohort import (
    Adjustment,
    AdjustmentConfig,
    prepare_cohort,
    resolve_component_count,
)
from gedt_lab.association.covariates import validate_covariates
from gedt_lab.association.model_evidence import bound_evidence
from gedt_lab.association.results import AssociationResults
from gedt_lab.association.set_scorer import NO_INFLATION
from gedt_lab.blas import limit_blas_threads
from gedt_lab.errors import EvolutionError
from gedt_lab.estimators.input_validation import TabularEstimator
from gedt_lab.evolution import Run, Settings
from gedt_lab.evolution.initialisation import get_minimum_depth
from gedt_lab.evolution.seeding import encode_individuals
from gedt_lab.evolution.settings import build_schedule
from gedt_lab.grammar import Grammar, Reading
from gedt_lab.grammar.mapper import MAX_DEPTH
from gedt_lab.parameter_checks import check_choice, check_integer, draw_seed, resolve_thread_count
from gedt_lab.scoring.supervised import FitnessConfig
from gedt_lab.search.guide import Guide
from gedt_lab.search.set_search import select_within_sets


@dataclass(eq=False, repr=False)
class EvolvedEstimator(TabularEstimator, ABC):
    """The base of the evolved estimators. `GEDTClassifier` documents the parameters.

    `fit` calls `start`, runs every generation, and calls `adopt`. Call those to step through a fit.
    """

    _guide_class: ClassVar[type[Guide]]
    _default_depths: ClassVar[Mapping[str, int]]  # `max_depth` for each search
    _depth_limit: ClassVar[int]
    _metrics: ClassVar[Sequence[str]]
    _lexicase_name: ClassVar[str]
    _target_fitness: ClassVar[float] = np.inf  # a classic search stops on reaching it

    grammar: Any = None
    _: KW_ONLY
    search: str = "guided"
    population: int | None = None
    generations: int | None = None
    max_depth: int | None = None
    fitness: str = "balanced_accuracy"
    effort: float = 1.0
    covariates: Any = "auto"
    ancestry: Any = "auto"
    genome: str = "standard"
    wraps: int = 2
    consumption: str = "lazy"
    initialisation: str = "sensible"
    initial_depth: tuple[int, int] | None = None
    initial_length: tuple[int, int] = (50, 250)
    derivation_depth: int = MAX_DEPTH
    selection: str = "tournament"
    tournament_size: int | None = None
    crossover: str = "one-point"
    crossover_rate: float = 0.9
    mutation_rate: float = 0.01
    duplication_rate: float = 0.01
    elites: int = 1
    demes: int = 1
    migration_interval: int = 25
    max_attempts: int | None = None
    initial_individuals: Sequence[Any] | None = None
    schedule: Mapping[int, Mapping[str, Any]] | None = None
    random_state: Any = None
    n_jobs: int | None = 1
    progress: bool = True

    @abstractmethod
    def _build_target(self, y: pd.Series) -> Any:
        """Validate the outcome."""

    @abstractmethod
    def _build_problem(
        self,
        X: pd.DataFrame,
        target: Any,
        grammar: Grammar | None,
        reading: Reading,
        config: FitnessConfig,
    ) -> Any:
        """Return the `SupervisedProblem` for this kind of model."""

    @limit_blas_threads()
    def fit(self, X: Any, y: Any) -> Self:
        """Evolve a model. Ctrl-C stops early, keeps the best so far and sets `interrupted_`.

        Parameters
        ----------
        X : DataFrame or array of shape (samples, columns)
            Genotypes coded 0, 1 and 2, numbers or categories. NaN is missing.
        y : array of shape (samples,)
            The outcome.

        Returns
        -------
        self
        """
        return self.adopt(self.start(X, y).finish(self.progress))

    @limit_blas_threads()
    def start(self, X: Any, y: Any) -> Run:
        """Validate the parameters and the data, and prepare a run without starting it.

        Parameters
        ----------
        X, y
            As for `fit`.

        Returns
        -------
        Run
            Step or iterate over it, then pass it to `adopt`.
        """
        config, settings = self._build_fitness_config(), self._build_settings()
        schedule, seed = build_schedule(settings, self.schedule), draw_seed(self.random_state)
        grammar, reading = self._load_grammar()
        frame, outcome = self._validate_training_data(X, y)
        problem = self._build_problem(frame, self._build_target(outcome), grammar, reading, config)
        adjustment = AdjustmentConfig(self.covariates, self.ancestry)
        problem.prepare_cohort = partial(
            prepare_cohort, frame, problem.columns, problem.target, adjustment
        )
        genomes = self._encode_initial_individuals(problem)
        if not config.by_evidence:
            problem.prepare_cohort = cache(problem.prepare_cohort)  # `adopt` may run many times
            settings = self._scale_settings(settings, problem)
            schedule = build_schedule(settings, self.schedule)
            run = Run(problem, settings, seed, schedule=schedule, initial_genomes=genomes)
            run.target_fitness = self._target_fitness
            return run
        guide = self._guide_class(problem, self.generations, self.effort, seed)
        depth, span = get_minimum_depth(problem.tables), guide.initial_depth_span
        if self.initial_depth is None and depth + span <= settings.derivation_depth:
            settings = replace(settings, initial_depth=(depth + 1, depth + span))
        return Run(problem, settings, seed, guide, schedule=schedule, initial_genomes=genomes)

    @limit_blas_threads()
    def adopt(self, run: Run) -> Self:
        """Take the best individual of a run as the fitted model.

        Parameters
        ----------
        run : Run
            From `start`, finished or not.

        Returns
        -------
        self
        """
        problem: Any = run.problem
        best_genome, guide = run.best.genome, run.guide
        if isinstance(guide, Guide):
            candidates = problem.build_candidates([entry.genome for entry in guide.front.values()])
            pairs = zip(guide.front.items(), candidates, strict=True)
            front = {
                k: replace(candidate, evidence=entry.evidence) for (k, entry), candidate in pairs
            }
            best = front[len(guide.best.columns)]
            self.coverage_ = guide.scan.get_coverage()
            self._set_association(AssociationResults(guide.scan.selection, guide.scan.leaders))
        else:
            genomes = [*(individual.genome for individual in run.log.front.values()), best_genome]
            candidates = problem.build_candidates(problem.finalise_genomes(genomes))
            *others, best = self._condition_candidates(problem, candidates)
            front = dict(zip(run.log.front, others, strict=True)) | {len(best.variables): best}
            self.coverage_ = {}
        self.front_, self.best_ = dict(sorted(front.items())), best
        self.grammar_, self.genome_ = problem.grammar, best.genome
        self.history_, self.seed_, self.interrupted_ = run.history, run.seed, run.interrupted
        return self

    def _condition_candidates(self, problem: Any, candidates: Sequence[Any]) -> list[Any]:
        """Lower the evidence of a classic search's candidates to what is conditional."""
        indices = {name: index for index, name in enumerate(problem.variables)}
        # `variables` is ordered by importance, which is slow to compute for a large tree.
        names = [getattr(c, "columns", None) or c.variables for c in candidates]
        sets = [tuple(sorted(map(indices.__getitem__, own))) for own in names]
        selection = select_within_sets(problem.prepare_cohort(), sets)
        self._set_association(AssociationResults(selection, None))
        return [
            replace(
                candidate, evidence=bound_evidence(selection, variables, candidate.evidence, True)
            )
            for candidate, variables in zip(candidates, sets, strict=True)
        ]

    def _set_association(self, results: AssociationResults) -> None:
        for name in ("interactions_", "snp_statistics_", "adjustment_", "inflation_", "loci_"):
            self.__dict__.pop(name, None)
        self._association = results

    def check_settings(self) -> None:
        """Raise any error that `fit` would raise about the parameters alone."""
        self._build_fitness_config()
        build_schedule(self._build_settings(), self.schedule)
        self._load_grammar()

    @property
    def phenotype_(self) -> Any:
        """The tree or network that predicts."""
        return self.best_.phenotype

    @property
    def evidence_(self) -> float:
        """The penalised log Bayes factor against a constant. At or below 0, there is none."""
        return self.best_.evidence

    @property
    def variables_(self) -> list[str]:
        """The columns that the model uses, the most important first."""
        return self.best_.variables

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the fit."""
        return np.array([self.best_.importances.get(name, 0.0) for name in self.get_column_names()])

    @cached_property
    def interactions_(self) -> pd.DataFrame:
        """The guided search's ranked sets of variables, each with a verdict."""
        return self._get_scan_results("interactions_").interactions

    @cached_property
    def snp_statistics_(self) -> pd.DataFrame:
        """The guided search's conditional test of each SNP, for Manhattan and QQ plots."""
        return self._get_scan_results("snp_statistics_").snp_statistics

    @cached_property
    def adjustment_(self) -> Adjustment:
        """What the genetic findings are conditional on."""
        return results.adjustment if (results := self._get_association()) else Adjustment()

    @cached_property
    def inflation_(self) -> dict[int, float]:
        """The factors that divided the χ² of additive effects (1) and of interactions (2)."""
        return results.inflation if (results := self._get_association()) else dict(NO_INFLATION)

    @cached_property
    def loci_(self) -> dict[str, str]:
        """Maps the SNPs of the findings, and their proxies, to the lead SNP of their locus."""
        return results.loci if (results := self._get_association()) else {}

    def get_best_genetic_set(self) -> tuple[float, tuple[str, ...]]:
        """Return the greatest conditional evidence of any set with a SNP, and that set."""
        return self._get_scan_results("get_best_genetic_set").best_genetic_set

    def _get_association(self) -> AssociationResults | None:
        """Return the results of `fit`, or None for a model that was loaded from a file."""
        if not self.__sklearn_is_fitted__():
            raise AttributeError(f"This {type(self).__name__} is not fitted yet.")
        return self.__dict__.get("_association")

    def _get_scan_results(self, name: str) -> AssociationResults:
        results = self._get_association()
        if results is None or not results.has_scan:
            raise AttributeError(f"{name} requires a fit with search='guided'.")
        return results

    def _build_fitness_config(self) -> FitnessConfig:
        check_choice("search", self.search, ("guided", "classic"))
        check_choice("fitness", self.fitness, self._metrics)
        max_depth = self._default_depths[self.search] if self.max_depth is None else self.max_depth
        check_integer("max_depth", max_depth, 1, self._depth_limit)
        if not isinstance(self.effort, Real) or not 0 < float(self.effort) <= 1e6:
            raise EvolutionError(f"effort must be above 0 and at most 1e6, not {self.effort!r}.")
        validate_covariates(self.covariates)
        resolve_component_count(self.ancestry)
        lexicase = self.selection in ("lexicase", "epsilon-lexicase")
        if lexicase and self.selection != self._lexicase_name:
            raise EvolutionError(
                "lexicase is for classes, and epsilon-lexicase for continuous outcomes. "
                f"Use selection={self._lexicase_name!r}."
            )
        threads = resolve_thread_count(self.n_jobs)
        return FitnessConfig(
            self.fitness, int(max_depth), self.search == "guided", lexicase, threads
        )

    def _build_settings(self) -> Settings:
        values = {field.name: getattr(self, field.name) for field in fields(Settings)}
        defaults: dict[str, Any] = {"population": 50 if self.search == "guided" else 500}
        return Settings(**defaults | {name: v for name, v in values.items() if v is not None})

    def _encode_initial_individuals(self, problem: Any) -> list[np.ndarray]:
        return encode_individuals(problem, self.initial_individuals)

    def _scale_settings(self, settings: Settings, problem: Any) -> Settings:
        """Adapt a classic search's default settings to the problem."""
        return settings

    def _load_grammar(self) -> tuple[Grammar | None, Reading]:
        reading = Reading(**{field.name: getattr(self, field.name) for field in fields(Reading)})
        return None if self.grammar is None else Grammar.of(self.grammar), reading

    def _repr_html_(self) -> str:
        return display.render_model(self)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        html = {"text/html": self._repr_html_()} if self.__sklearn_is_fitted__() else {}
        return {"text/plain": repr(self)} | html

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "genome_")
