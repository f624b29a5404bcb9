"""An additive model that a search found, with its genomes and its training statistics."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from gedt_lab import display
from gedt_lab.additive.model import AdditiveModel
from gedt_lab.grammar import Grammar


class TermOrigin(NamedTuple):
    """Where one tree of an additive model comes from."""

    genome: np.ndarray
    evidence: float  # the penalised log Bayes factor of its variables, given the earlier terms
    is_covariate: bool


@dataclass(frozen=True, eq=False, repr=False)
class AdditiveCandidate:
    """An additive model with its genomes. It implements `gedt_lab.protocols.Candidate`."""

    grammar: Grammar
    genome: np.ndarray  # of the first tree; without trees, that of the best single tree
    evidence: float  # the sum over the terms, including any whose points are all 0
    training_score: float  # balanced accuracy or R²
    phenotype: AdditiveModel
    origins: tuple[TermOrigin, ...]  # for each tree

    @cached_property
    def importances(self) -> dict[str, float]:
        """Each variable's share of the fit, in descending order; a tree's is divided equally."""
        totals = dict.fromkeys(self.phenotype.variables, 0.0)
        for tree, share in zip(self.phenotype.trees, self.phenotype.shares.tolist(), strict=True):
            for name in tree.variables:
                totals[name] += share / len(tree.variables)
        return dict(sorted(totals.items(), key=lambda item: -item[1]))

    @property
    def variables(self) -> list[str]:
        """The variables, in descending order of importance."""
        return list(self.importances)

    def tabulate_terms(self) -> pd.DataFrame:
        """Tabulate each tree's variables, role, leaf count, share of the fit and evidence."""
        model = self.phenotype
        rows = [
            (tuple(tree.variables), origin.is_covariate, len(tree.leaves), share, origin.evidence)
            for tree, origin, share in zip(model.trees, self.origins, model.shares, strict=True)
        ]
        columns = ["variables", "is_covariate", "leaves", "share", "evidence"]
        return pd.DataFrame(rows, pd.Index(model.term_names, name="term"), columns)

    def __repr__(self) -> str:
        return f"AdditiveCandidate({self.phenotype.term_names}, evidence={self.evidence:.1f})"

    def _repr_html_(self) -> str:
        return display.render_candidate_page(self)
