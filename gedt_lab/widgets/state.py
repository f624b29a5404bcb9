"""The state that linked views share.

It keeps three things apart: what the user typed (`grammar`, `typed_individual`), what was loaded
(`split`), and the model on show (`result`), which holds its own data, rows and settings.
"""

from collections.abc import Callable
from typing import Any

import traitlets as tl

from gedt_lab.datasets import Dataset
from gedt_lab.errors import DataError
from gedt_lab.evolution import Run
from gedt_lab.grammar import Grammar, Reading
from gedt_lab.trees import Tree
from gedt_lab.trees.data_rules import DataTerminals
from gedt_lab.widgets.data_split import DEFAULT_HELD_OUT_FRACTION, DataSplit, Rows
from gedt_lab.widgets.inspected_tree import HELD_OUT, TRAINING, Individual, InspectedTree
from gedt_lab.widgets.picks import Pick, pick_best
from gedt_lab.widgets.result import Result
from gedt_lab.widgets.sources import DataSource

MAX_EARLIER_RESULTS = 8


class State(tl.HasTraits):
    """Observable state. Views that are given the same `state` are linked.

    Attributes
    ----------
    split : DataSplit or None
        The loaded data and the rows of the next run. `use_data` sets it, and `data`, `training`
        and `held_out` are read from it.
    grammar : Grammar or None
        The edited grammar; None selects the default for the data.
    result : Result or None
        The finished or opened model on show.
    earlier_results : tuple of Result
        The results that it replaced, the latest first.
    individual, step
        The genome in the Derivation view, and the index of its selected step.
    typed_individual : Individual or None
        The last genome that the user entered or edited.
    initial_individual : Individual or None
        A tree's genome that the next search starts with.
    traced_run : Run or None
        A run of the Evolution view whose lineage the Experiment view shows.
    reading : Reading or None
        How the Grammar and Derivation views read codons; None is the grammar's own way.
    inspected, node, sample
        The tree in the Tree and Explain views, its selected node, and a sample's index label.
    term : int or None
        Of a sum of trees, the one that the Tree view has open, and to which `node` refers.
    rows, simplified
        The rows and the form of the tree that both of those views show.
    tab : str
        Set it to request a tab of the workbench, such as "Derivation".
    """

    split = tl.Instance(DataSplit, allow_none=True)
    grammar = tl.Instance(Grammar, allow_none=True)
    result = tl.Instance(Result, allow_none=True)
    earlier_results = tl.Tuple(())
    individual = tl.Instance(Individual, allow_none=True)
    step = tl.Int(None, allow_none=True)
    typed_individual = tl.Instance(Individual, allow_none=True)
    initial_individual = tl.Instance(Individual, allow_none=True)
    traced_run = tl.Instance(Run, allow_none=True)
    reading = tl.Instance(Reading, allow_none=True)
    inspected = tl.Instance(InspectedTree, allow_none=True)
    term = tl.Int(None, allow_none=True)
    node = tl.Int(None, allow_none=True)
    sample = tl.Any(None)
    rows = tl.Enum([TRAINING, HELD_OUT], HELD_OUT)
    simplified = tl.Bool(False)
    tab = tl.Unicode("")
    build_estimator: Callable[[], Any] | None = None  # set by the Evolution view

    @property
    def data(self) -> Dataset | None:
        return self.split.data if self.split else None

    @property
    def training(self) -> Rows | None:
        return self.split.training if self.split else None

    @property
    def held_out(self) -> Rows | None:
        return self.split.held_out if self.split else None

    @property
    def terminals(self) -> DataTerminals | None:
        return self.split.terminals if self.split else None

    @property
    def effective_grammar(self) -> Grammar:
        """The edited grammar, or else the default for the data."""
        if self.grammar is None and self.terminals:
            return self.terminals.get_default_grammar()
        return self.grammar or Grammar.load("thesis")

    @property
    def tree(self) -> Any:
        return self.inspected.tree if self.inspected else None

    @tree.setter
    def tree(self, tree: Tree | None) -> None:
        self.show_tree(tree)

    @property
    def focus(self) -> InspectedTree | None:
        """The single tree that the Tree view has open."""
        return self.inspected.get_focus(self.term) if self.inspected else None

    @property
    def is_showing_typed_genome(self) -> bool:
        typed, shown = self.typed_individual, self.individual
        return typed is not None and shown is not None and typed.genome == shown.genome

    def use_data(
        self,
        data: Dataset | DataSource | None,
        held_out: float = DEFAULT_HELD_OUT_FRACTION,
        random_state: int = 0,
    ) -> None:
        """Set the data, and the rows that the next run holds out.

        With new data, an opened model is applied to them, and an evolved one moves to
        `earlier_results`.

        Parameters
        ----------
        data : Dataset or None
        held_out : float
            The fraction of each class to hold out from the search.
        random_state : int
            The seed that selects the held-out rows.
        """
        if not 0 <= held_out < 1:
            raise DataError(f"held_out must be at least 0 and less than 1; got {held_out}.")
        if isinstance(data, Dataset):
            data = self.split.source if self.split and data is self.data else DataSource(data)
        previous_data = self.data
        with self.hold_trait_notifications():
            self.split = None if data is None else DataSplit(data, held_out, random_state)
            if self.data is not previous_data:
                source = self.result.source if self.result else None
                self.inspected = self.node = self.sample = self.initial_individual = None
                self.show_result(Result.from_source(source, self.split) if source else None)

    def show_result(self, result: Result | None) -> None:
        """Show `result` in every view. The one that it replaces moves to `earlier_results`."""
        model = result.model if result else None
        earlier = [r for r in (self.result, *self.earlier_results) if r and r.model is not model]
        with self.hold_trait_notifications():
            self.result, self.earlier_results = result, tuple(earlier[:MAX_EARLIER_RESULTS])
            self.traced_run = None
            if result:
                self.show_pick(pick_best(result.snapshot), result.split, result.description)
            elif self.inspected and self.inspected.candidate:
                self.show_tree(None)

    def restore_result(self, result: Result) -> None:
        """Show an earlier result again: an evolved one with its data, an opened one on these."""
        with self.hold_trait_notifications():
            if result.source:
                result = Result.from_source(result.source, self.split)
            else:
                self.split, self.sample = result.split, None
            self.show_result(result)

    def show_pick(self, pick: Pick, split: DataSplit | None, description: str) -> None:
        """Show a search's candidate in the Tree and Explain views, or nothing if it is no tree."""
        title = f"{pick.title}. {description}"
        inspected = pick.tree and InspectedTree(
            pick.tree, split, pick.individual, title, pick.candidate
        )
        with self.hold_trait_notifications():
            self.inspected, self.term, self.node = inspected, None, None

    def show_tree(
        self,
        tree: Any,
        individual: Individual | None = None,
        title: str = "",
        split: DataSplit | None = None,
    ) -> None:
        """Show `tree` in the Tree and Explain views, on `split` or else on the loaded data."""
        inspected = InspectedTree(tree, split or self.split, individual, title) if tree else None
        with self.hold_trait_notifications():
            self.inspected, self.term, self.node = inspected, None, None

    def show_individual(self, individual: Individual, step: int | None = None) -> None:
        """Show `individual` in the Derivation view, with the step at index `step` selected."""
        with self.hold_trait_notifications():
            self.individual, self.step = individual, step

    def select_term(self, term: int | None) -> None:
        """Open one tree of a sum in the Tree view; None shows them all."""
        with self.hold_trait_notifications():
            self.term, self.node = term, None

    def open_sample(self, sample_id: object) -> None:
        """Open the sample with the index label `sample_id` in Explain, with its own values."""
        self.sample = None  # so that observers are notified even if it was selected already
        self.sample, self.tab = sample_id, "Explain"

    def select_node(self, node: int | None) -> None:
        """Select `node`. The Derivation view follows, unless it shows the user's own genome."""
        self.node, inspected = node, self.focus
        if inspected and node is not None:
            is_linked = inspected.individual == self.individual
            if is_linked or not self.is_showing_typed_genome:
                self.show_node_codons(inspected, node)

    def show_node_codons(self, inspected: InspectedTree, node: int) -> None:
        """Show the first step that read a codon for `node` in the Derivation view."""
        if inspected.individual:
            steps = inspected.list_codon_steps(node) or inspected.node_steps[node]
            self.show_individual(inspected.individual, steps[0] if steps else None)

    def select_step(self, step: int | None) -> None:
        """Select `step`, and the node that it produced if `individual` maps to the tree."""
        with self.hold_trait_notifications():
            self.step = step
            if (focus := self.focus) and focus.individual == self.individual:
                nodes = enumerate(focus.node_steps)
                self.node = next((index for index, steps in nodes if step in steps), None)
