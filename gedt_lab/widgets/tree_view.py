"""The base class of the Tree and Explain views."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from gedt_lab.datasets import Dataset
from gedt_lab.datasets.outcome import is_continuous
from gedt_lab.errors import DataError, TreeError
from gedt_lab.estimators import GEDTClassifier, GEDTRegressor
from gedt_lab.formatting import format_truncated_list
from gedt_lab.trees import Tree
from gedt_lab.trees.regression_tree import RegressionTree
from gedt_lab.views.derivation import format_codon_name
from gedt_lab.views.markup import Html, render_div, render_muted, render_tag
from gedt_lab.widgets.arguments import convert_data, convert_model
from gedt_lab.widgets.controls import render_link, render_switch
from gedt_lab.widgets.data_split import DataSplit
from gedt_lab.widgets.inspected_tree import InspectedTree
from gedt_lab.widgets.panel import Handlers, Panel, View
from gedt_lab.widgets.picks import Pick
from gedt_lab.widgets.result import Result, describe_run
from gedt_lab.widgets.sources import DataSource
from gedt_lab.widgets.state import State
from gedt_lab.widgets.tree_forms import TreeForm

NO_TREE_MESSAGE = "No decision tree yet. Evolve one, or open a genome's tree from its derivation."
_MAX_COLUMN_DRAWING_WIDTH = 700  # pixels; a wider drawing is illegible when scaled to one column


class TreeView(View):
    """Follows `state.inspected`. A subclass implements `_render_tree` and `_reset_selection`."""

    def __init__(
        self, model: Any, data: Any, state: State | None, handlers: Handlers, keys: Handlers
    ) -> None:
        self.state = state or State()
        if state is None or model is not None or data is not None:
            _open_tree(self.state, model, data)
        self._displayed: InspectedTree | None = None
        self._is_handling_event = False
        handlers = {
            "codons": lambda node: self.show_codons(int(node)),
            "rows": lambda rows: self.state.set_trait("rows", rows),
            "simplified": lambda flag: self.state.set_trait("simplified", flag == "True"),
            **handlers,
        }
        self.panel = Panel(
            {key: self._batch_refresh(handler) for key, handler in keys.items()},
            **{name: self._batch_refresh(handler) for name, handler in handlers.items()},
        )
        super().__init__(self.panel)
        self.state.observe(self._refresh, ["inspected", "rows", "simplified"])
        self.observe(self._refresh, "is_visible")

    @property
    def inspected(self) -> InspectedTree:
        if self.state.inspected is None:
            raise DataError("There is no tree yet.")
        return self.state.inspected

    def show_codons(self, node: int) -> None:
        """Open the Derivation view at the codons that produced `node` of the evolved tree."""
        self.state.show_node_codons(self._focus, node)
        self.state.tab = "Derivation"

    @property
    def _term(self) -> int | None:
        """The index of the displayed tree of a sum."""
        return self.state.term

    @property
    def _focus(self) -> InspectedTree:
        """The single tree on show."""
        if (focus := self.inspected.get_focus(self._term)) is None:
            raise DataError("Select one tree of the additive model first.")
        return focus

    @property
    def _model(self) -> Any:
        """The whole model on show."""
        return self.inspected.tree if self.inspected.is_sum else self._form.tree

    @property
    def _form(self) -> TreeForm:
        form = self._focus.form
        return form.simplified if self.state.simplified else form

    @property
    def _row_name(self) -> str:
        """The name of the displayed rows."""
        masks = self.inspected.row_masks
        return self.state.rows if self.state.rows in masks else next(iter(masks))

    @property
    def _row_mask(self) -> np.ndarray:
        return self.inspected.row_masks[self._row_name]

    def _batch_refresh(self, handler: Callable[..., object]) -> Callable[..., object]:
        """Wrap an event handler so that the view refreshes once, however many traits it sets."""

        def handle_event(*values: str) -> object:
            self._is_handling_event = True
            try:
                return handler(*values)
            finally:
                self._is_handling_event = False
                self._refresh()

        return handle_event

    def _refresh(self, _: object = None) -> None:
        if self._is_handling_event:
            return
        if (inspected := self.state.inspected) is None:
            self.panel.html = render_tag("p", NO_TREE_MESSAGE, class_="gl-empty gl-muted")
            return
        if self._displayed is not inspected:
            self._displayed = inspected
            self._batch_refresh(self._reset_selection)()
            return
        if not self.is_visible:
            return
        notes = (render_tag("p", note, class_="gl-note") for note in inspected.notes)
        header = render_div("gl-origin", render_muted(inspected.title), *notes)
        self.panel.html = render_div("gl-tree-view", header, self._render_tree())

    def _reset_selection(self) -> None:
        raise NotImplementedError

    def _render_tree(self) -> Html:
        raise NotImplementedError

    def _render_shared_controls(self) -> list[Html]:
        """Render the switches for the rows and the form of the tree, which both views share."""
        labels = {
            name: f"{name} ({mask.sum():,})" for name, mask in self.inspected.row_masks.items()
        }
        rows = render_switch("rows", labels, self.state.rows)
        is_plain_tree = isinstance(tree := self.inspected.tree, Tree)
        if self.inspected.y is None:  # samples without an outcome are not counted
            has_counts = not is_plain_tree or tree.root.counts is not None
            rows = render_tag("b", "Training counts" if has_counts else "")
        elif len(labels) == 1:
            rows = render_tag("b", *labels.values())
        forms = {False: "As evolved", True: "Simplified"}
        form = render_switch("simplified", forms, self.state.simplified)
        return [rows, form] if is_plain_tree else [rows]

    def _name_codons(self, node: int) -> dict[int, str]:
        """Name the codons of the displayed tree's `node` as the stepper does, by step index."""
        if (derivation := self._focus.derivation) is None:
            return {}
        steps = self._focus.list_codon_steps(self._form.original_nodes[node][0])
        return {i: format_codon_name(derivation, derivation.steps[i].position or 0) for i in steps}

    def _render_codon_link(self, node: int) -> Html:
        if not (names := list(self._name_codons(node).values())):
            return Html()
        label = format_truncated_list(names, 1)
        if all(name.removeprefix("codon ").isdecimal() for name in names) and len(names) > 1:
            label = f"codons {format_truncated_list((name.split()[1] for name in names), 3)}"
        event = f"codons={self._form.original_nodes[node][0]}"
        return render_link(label, event, title="The codons that produced this node")


def render_tree_box(svg: Html, zoom: float | None, node: int | None, dimmed: bool) -> Html:
    """Render a drawing that fits its box or, with `zoom`, scrolls to keep `node` in view."""
    node_classes = " gl-follow" + " gl-chosen" * (node is not None)
    marked = re.sub(f'(data-node="{node or 0}"[^>]*class="node)', rf"\1{node_classes}", svg)
    classes = "gl-tree-box" + " gl-dimmed" * dimmed + " gl-zoomed" * bool(zoom)
    width, height = map(int, re.findall(r'width="(\d+)" height="(\d+)"', svg)[0])
    classes += " gl-wide" * (width > max(_MAX_COLUMN_DRAWING_WIDTH, 1.5 * height))
    return render_div(classes, Html(marked), style=f"--gl-zoom: {zoom or 1}")


def _open_tree(state: State, model: Any, data: Any) -> None:
    """Show `model` on `data`, or else a tree evolved from `data`. An error changes nothing."""
    if isinstance(model, Dataset | pd.DataFrame):
        raise DataError("The first argument is model. To evolve a tree from data, write data=...")
    if model is None:
        state.use_data(convert_data(data))
        assert state.training is not None
        estimator_class = GEDTRegressor if is_continuous(state.training.y) else GEDTClassifier
        model = estimator_class(random_state=0, progress=False).fit(*state.training)
        pick = Pick.from_candidate("The result", model.best_)
        state.show_pick(pick, state.split, describe_run(model, state.split))
        return
    split = state.split
    if data is not None:
        data = Dataset(data, None) if isinstance(data, pd.DataFrame) else data  # unlabelled
        is_unlabelled = isinstance(data, Dataset) and data.y is None
        split = DataSplit(DataSource(data) if is_unlabelled else convert_data(data), 0.0, 0)
    if is_bare_tree := isinstance(model, Tree | RegressionTree):
        if (
            isinstance(model, Tree)
            and split
            and split.data.y is not None
            and model.root.counts is None
        ):
            model = model.with_data(split.data.X, split.data.y)
        if data is not None and (error := InspectedTree(model, split).data_error):
            raise error
    else:
        source = convert_model(model)
        if (
            source.fitted_model is None
            or not Pick.from_candidate("", source.fitted_model.best_).tree
        ):
            raise TreeError(f"This {type(source.content).__name__} holds no fitted tree.")
        if (result := Result.from_source(source, split)).data_error:
            raise result.data_error
    if data is not None and split:
        state.use_data(split.source, held_out=0)  # the model may have been trained on any row
    if is_bare_tree:
        state.show_tree(model)
    else:
        state.show_result(result)
