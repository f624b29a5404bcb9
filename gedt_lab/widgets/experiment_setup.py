"""The problem and the settings that the Experiment view's sections share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gedt_lab.datasets.outcome import is_continuous
from gedt_lab.errors import DataError, EvolutionError
from gedt_lab.estimators import GEDTClassifier, GEDTRegressor
from gedt_lab.evaluation.run_comparison import Comparison, compare_runs
from gedt_lab.evolution import Run, evolve
from gedt_lab.evolution.example_problems import CurveFit, StringMatch
from gedt_lab.grammar import Grammar
from gedt_lab.widgets.data_split import DataSplit
from gedt_lab.widgets.kernel_loading import load_evolution_kernels, select_tree_loader

PROBLEMS = {
    "string": "Match a string",
    "curve": "Fit a curve",
    "classic": "Trees, classic search",
    "guided": "Trees, guided search",
    "function": "A Python function",
}
TARGET_PROBLEMS = {"string": StringMatch, "curve": CurveFit}
TREE_PROBLEMS = ("classic", "guided")
DEFAULT_TARGETS = {"string": "darwin", "curve": "x^2 + 3*sin(x)"}
DEFAULT_SETTINGS = {
    "population": 200,
    "generations": 60,
    "selection": "tournament",
    "crossover": "one-point",
    "mutation_rate": 0.05,
    "genome": "standard",
    "demes": 1,
    "random_state": 0,
}


@dataclass(frozen=True, eq=False)
class ExperimentSetup:
    """Everything that determines a run. It is immutable, so any thread may use it."""

    problem: str  # a key of PROBLEMS
    settings: Mapping[str, Any]
    fitness: Callable[[str], float | None] | None  # None for a tree problem
    grammar: Grammar | None  # None selects the problem's own
    split: DataSplit | None

    def start_run(self, **overrides: Any) -> Run:
        """Create a recorded run that has not begun."""
        settings = {**self.settings, **overrides}
        if self.problem in TREE_PROBLEMS:
            run = self._build_estimator(settings).start(*self._get_training_rows())
        else:
            run = evolve(*self._get_text_problem(), finish=False, **settings)
            run.target_fitness = self.target_fitness or run.target_fitness
        run.start_recording()
        return run

    def compare(
        self, setting: str, values: Sequence[Any], seeds: int, success: float | None
    ) -> Comparison:
        """Compare the `values` of one setting, with the others as they are."""
        settings = {name: value for name, value in self.settings.items() if name != setting}
        del settings["random_state"]
        if self.problem in TREE_PROBLEMS:
            arguments, settings = (self._build_estimator(settings), *self._get_training_rows()), {}
        else:
            arguments = self._get_text_problem()
        return compare_runs(
            *arguments,
            setting=setting,
            values=values,
            seeds=seeds,
            success=success,
            progress=False,
            **settings,
        )

    @property
    def target_fitness(self) -> float | None:
        """The fitness of a perfect solution, where one is known."""
        return 1.0 if self.problem in TARGET_PROBLEMS else None

    @property
    def kernel_loader(self) -> Callable[[], None]:
        """The function that loads the kernels of this problem."""
        rows = self.split and self.split.training
        if self.problem in TREE_PROBLEMS and rows:
            return select_tree_loader(is_continuous(rows.y))
        return load_evolution_kernels

    def _build_estimator(self, settings: Mapping[str, Any]) -> Any:
        is_regression = is_continuous(self._get_training_rows().y)
        estimator_class = GEDTRegressor if is_regression else GEDTClassifier
        return estimator_class(
            grammar=self.grammar, search=self.problem, progress=False, **settings
        )

    def _get_training_rows(self) -> Any:
        if self.split is None or self.split.training is None:
            raise DataError(
                "Trees need data with an outcome. Load some, or choose another problem."
            )
        return self.split.training

    def _get_text_problem(self) -> Any:
        if self.fitness is None:
            raise EvolutionError(
                "Set a fitness function in Python, such as workbench['Experiment'].fitness = len. "
                "It scores the text that the grammar derives; higher is better."
            )
        return self.grammar or getattr(self.fitness, "grammar", None), self.fitness
