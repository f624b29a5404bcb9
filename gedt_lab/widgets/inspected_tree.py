"""The tree or sum of trees in the Tree and Explain views, with its genomes and its samples."""

import warnings
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gedt_lab.additive import AdditiveModel
from gedt_lab.datasets.alignment import DataWarning, align_columns
from gedt_lab.datasets.outcome import encode_classes
from gedt_lab.datasets.sample_metadata import SharedDict
from gedt_lab.errors import DataError
from gedt_lab.grammar import Derivation, Grammar
from gedt_lab.protocols import Candidate
from gedt_lab.trees import Tree
from gedt_lab.trees.regression_tree import RegressionTree
from gedt_lab.trees.value_tree import ValueTree
from gedt_lab.widgets.data_split import DataSplit
from gedt_lab.widgets.predictions import predict_samples
from gedt_lab.widgets.tree_forms import RegressionForm, TermForm, TreeForm

TRAINING, HELD_OUT, ALL_SAMPLES = "Training", "Held-out", "All samples"
INSPECTABLE_TYPES = (Tree, RegressionTree, AdditiveModel)
_FORMS = {Tree: TreeForm, RegressionTree: RegressionForm, ValueTree: TermForm}


class Individual(NamedTuple):
    """A genome, with the grammar that maps it."""

    grammar: Grammar
    genome: tuple[int, ...]

    @classmethod
    def from_candidate(cls, candidate: Candidate) -> Individual:
        return cls(candidate.grammar, tuple(candidate.genome.tolist()))

    def derive(self) -> Derivation:
        return self.grammar.derive(self.genome)


@dataclass(eq=False)
class InspectedTree:
    """A tree or an additive model, and the samples of `split` prepared once for all views.

    Attributes
    ----------
    individual : Individual or None
        The genome that maps to the tree, if it is known.
    title : str
        Where the tree came from.
    candidate : Candidate or None
        Set if a search found the tree.
    X : DataFrame or None
        The tree's columns, coded as the tree codes them; None without data that fit it.
    y : Series or None
    notes : list of str
        Warnings about the data.
    """

    tree: Any
    split: DataSplit | None
    individual: Individual | None = None
    title: str = ""
    candidate: Any = None

    def __post_init__(self) -> None:
        self.X: pd.DataFrame | None = None
        self.y: pd.Series | None = None
        self.notes: list[str] = []
        self.data_error: DataError | None = None
        if self.split is None:
            return
        X, y = self.split.data.X, self.split.data.y
        try:
            with warnings.catch_warnings(record=True, action="always") as caught:
                columns = align_columns(X, self.tree.columns.values())
            if y is not None and self.tree.classes:
                encode_classes(y, self.tree.classes)
        except DataError as error:
            self.data_error = error
            self.notes = [f"The data do not fit this tree, so it is shown without them. {error}"]
        else:
            self.X, self.y = pd.DataFrame(columns, X.index), y
            alleles = {name: c.alleles for name, c in self.tree.columns.items() if c.alleles}
            self.X.attrs["alleles"] = SharedDict(alleles)
            self.notes = [str(note.message) for note in caught if note.category is DataWarning]

    @property
    def is_sum(self) -> bool:
        return isinstance(self.tree, AdditiveModel)

    @cached_property
    def form(self) -> TreeForm:
        """The tree with its routed samples. A sum has none; each of its `terms` has."""
        return _FORMS[type(self.tree)](self.tree, self.X, self.y)

    @cached_property
    def terms(self) -> list[InspectedTree]:
        """The trees of a sum, each with its own genome and the same samples."""
        terms = []
        for index, tree in enumerate(self.tree.trees if self.is_sum else ()):
            terms.append(term := copy(self))
            genome = tuple(self.candidate.origins[index].genome.tolist())
            term.tree, term.individual = tree, Individual(self.candidate.grammar, genome)
            vars(term).pop("derivation", None)
        return terms

    @cached_property
    def predictions(self) -> Any:
        """The `Predictions` of the whole model; None without labelled samples."""
        return predict_samples(self.tree, self.X, self.y)

    @cached_property
    def group_masks(self) -> dict[str, np.ndarray]:
        """The groups of samples that the Explain view offers."""
        masks = dict(self.predictions.group_masks) if self.predictions else {}
        forms = [term.form for term in (self.terms if self.is_sum else [self])]
        stops = [~np.isin(form.terminal_nodes, form.tree.leaves) for form in forms]
        if np.any(stops):
            masks["Decided by a missing value"] = np.any(stops, axis=0)
        return masks

    def get_focus(self, term: int | None) -> InspectedTree | None:
        """Get the one tree on show: this tree or, of a sum, the one at index `term`, if any."""
        if not self.is_sum:
            return self
        return self.terms[term] if term is not None and term < len(self.terms) else None

    @cached_property
    def row_masks(self) -> dict[str, np.ndarray]:
        """The choices of rows. Rows count as held out only if the tree was fitted on the others."""
        if self.X is None or self.split is None:
            return {ALL_SAMPLES: np.array([], bool)}
        mask = self.split.held_out_mask
        if mask.any() and (self.candidate or self.form.was_trained_on(~mask)):
            return {TRAINING: ~mask, HELD_OUT: mask}
        return {ALL_SAMPLES: np.ones(len(mask), bool)}

    @cached_property
    def derivation(self) -> Derivation | None:
        return self.individual.derive() if self.individual else None

    @cached_property
    def sample_ids(self) -> pd.Index:
        """The index labels of the samples."""
        return pd.Index([]) if self.X is None else self.X.index

    @property
    def has_ids(self) -> bool:
        return self.sample_ids.dtype.kind != "i" or self.sample_ids.name is not None

    @cached_property
    def sample_names(self) -> pd.Index:
        """The samples as displayed: their IDs or, without IDs, their row numbers from 1."""
        return (self.sample_ids if self.has_ids else self.sample_ids + 1).map(str)

    @cached_property
    def node_steps(self) -> list[tuple[int, ...]]:
        """For each node, the indices of the derivation steps that produce it."""
        if self.derivation is None:
            return [() for _ in self.tree.nodes]
        return [node.steps for node in Tree.from_derivation(self.derivation).nodes]

    def list_codon_steps(self, node: int) -> list[int]:
        """List the indices of the derivation steps that read a codon to produce `node`."""
        steps = self.derivation.steps if self.derivation else ()
        return [index for index in self.node_steps[node] if steps[index].codon is not None]

    def find_row(self, sample_id: object) -> int | None:
        """Find the row index of the sample whose index label is `sample_id`."""
        rows = self.sample_ids.get_indexer_for([sample_id])
        return int(rows[0]) if rows[0] >= 0 else None

    def find_unseen_values(self, row: int) -> dict[str, Any]:
        """Find the values in `row` that are treated as missing because the tree never saw them."""
        assert self.X is not None and self.split is not None
        names = self.X.columns[self.X.iloc[row].isna()] if self.notes else []
        values = {name: self.split.data.X[name].iloc[row] for name in names}
        return {name: value for name, value in values.items() if not pd.isna(value)}
