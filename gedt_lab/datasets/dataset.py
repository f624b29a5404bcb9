"""Predictors, their outcome, and a record of how they were read."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from gedt_lab import display
from gedt_lab.datasets.columns import describe_columns
from gedt_lab.datasets.frames import to_frame
from gedt_lab.datasets.outcome import order_classes
from gedt_lab.datasets.penetrance import Penetrance


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Predictors and outcome, indexed by sample ID if the file has one.

    Attributes
    ----------
    X : pandas.DataFrame
        A row for each sample and a column for each predictor.
    y : pandas.Series or None
        The outcome; None after ``read(..., outcome=False)``.
    name : str
        The file name or a description.
    causal : list of str
        The causal variables of simulated data.
    penetrance : Penetrance or None
        The simulated disease model, with axes in the order of `causal`.
    notes : list of str
        The assumptions that the reader made.
    left_out : dict
        The excluded columns or samples, by reason.
    samples : pandas.DataFrame
        Each sample's ``family`` and ``sex``, where the file has them.
    """

    X: pd.DataFrame
    y: pd.Series
    name: str = "Data"
    causal: list[str] = field(default_factory=list)
    penetrance: Penetrance | None = None
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)
    samples: pd.DataFrame = field(default_factory=pd.DataFrame)

    @cached_property
    def variants(self) -> pd.DataFrame:
        """A row for each SNP: chromosome, position, counted_allele and other_allele, if known."""
        loci, alleles = (self.X.attrs.get(key, {}) for key in ("variants", "alleles"))
        unlabelled = self.X[[name for name in self.X if name not in loci and name not in alleles]]
        others = {
            x.name for x in describe_columns(to_frame(unlabelled)).values() if x.kind != "snp"
        }
        names = [name for name in self.X if name not in others]
        rows = [(*loci.get(x, (None, None)), *alleles.get(x, (None, None))) for x in names]
        columns = ["chromosome", "position", "counted_allele", "other_allele"]
        table = pd.DataFrame(rows, pd.Index(names, name="SNP"), columns)
        return table.assign(position=pd.to_numeric(table["position"]))

    @property
    def case(self) -> Any:
        """The label in `y` that marks a case; None unless there are two classes."""
        labels = [] if self.y is None else order_classes(self.y)
        return labels[1] if len(labels) == 2 else None

    @property
    def heritability(self) -> float | None:
        return self.penetrance.heritability if self.penetrance else None

    @property
    def marginals(self) -> pd.DataFrame | None:
        """The risk of each genotype of each causal SNP alone."""
        return self.penetrance.marginals.set_axis(self.causal) if self.penetrance else None

    def __repr__(self) -> str:
        outcome = "" if self.y is None else f", outcome {self.y.name}"
        return f"<{self.name}: {len(self.X):,} samples, {self.X.shape[1]:,} variables{outcome}>"

    def _repr_html_(self) -> str:
        return display.render_dataset(self)
