"""What storage, the command line, the report and the widgets know of any kind of model."""

from collections.abc import Mapping
from typing import Any, ClassVar, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from gedt_lab.datasets.columns import Column
from gedt_lab.grammar import Grammar


class Phenotype(Protocol):
    """The predictor that a genome maps to, such as a `Tree` or a `Network`."""

    noun: ClassVar[str]  # for messages and file names: "tree" or "network"

    @property
    def classes(self) -> tuple[Any, ...]:
        """The class labels, with the case last; empty for a quantitative outcome."""

    @property
    def columns(self) -> Mapping[str, Column]:
        """The columns that it uses."""

    @property
    def parameter_count(self) -> int:
        """The number of leaves or weights."""

    def predict(self, X: Any) -> np.ndarray:
        """Predict each sample's outcome."""

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict class probabilities, in the order of `classes`."""

    def explain_all(self, X: Any) -> pd.DataFrame:
        """Tabulate each sample's prediction, with whatever accounts for it."""

    def export_files(self) -> dict[str, str]:
        """Export it as text files, keyed by file name."""

    def to_graphviz(self) -> Any:
        """Draw it as a `graphviz.Digraph`."""


class Candidate(Protocol):
    """A phenotype that a search found, with its genome and its training statistics."""

    @property
    def phenotype(self) -> Phenotype: ...

    @property
    def grammar(self) -> Grammar: ...

    @property
    def genome(self) -> np.ndarray: ...

    @property
    def evidence(self) -> float:
        """The penalised log Bayes factor against a constant model."""

    @property
    def training_score(self) -> float:
        """Balanced accuracy, or r² for a quantitative outcome, on the training rows."""

    @property
    def importances(self) -> Mapping[str, float]:
        """Each variable's share of the fit, in descending order."""

    @property
    def variables(self) -> list[str]:
        """The variables, in descending order of importance."""


@runtime_checkable
class FittedModel(Protocol):
    """A fitted evolved estimator. `isinstance` is false for one that has not been fitted.

    After a guided search it also has `interactions_`.
    """

    search: str
    best_: Candidate
    front_: dict[int, Any]  # the best `Candidate` for each number of variables
    coverage_: dict[int, float]
    grammar_: Grammar
    genome_: np.ndarray
    history_: pd.DataFrame
    seed_: int
    interrupted_: bool

    @property
    def phenotype_(self) -> Phenotype: ...

    @property
    def evidence_(self) -> float: ...

    @property
    def variables_(self) -> list[str]: ...

    def predict(self, X: Any) -> np.ndarray: ...
