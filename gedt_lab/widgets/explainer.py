"""The Explain view: why a model made one sample's prediction, and what would change it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import traitlets as tl

from gedt_lab.errors import DataError
from gedt_lab.trees.descriptions import get_class_names
from gedt_lab.views.markup import Html, render_div, render_muted, render_tag
from gedt_lab.views.tree import render_side_by_side
from gedt_lab.views.tree_drawing import render_tree_svg
from gedt_lab.views.waterfall import render_additive_changes, render_waterfall
from gedt_lab.widgets import controls, what_if
from gedt_lab.widgets.controls import render_button, render_caption
from gedt_lab.widgets.inspected_tree import HELD_OUT, TRAINING
from gedt_lab.widgets.panel import Handlers
from gedt_lab.widgets.state import State
from gedt_lab.widgets.tree_view import TreeView, render_tree_box

ALL_GROUP = "All"
_ROW_NOTES = {TRAINING: " The model was trained on it.", HELD_OUT: " It was held out of training."}


class SampleExplainer(TreeView):
    """Show one sample's path through a tree, and reroute it when a value is changed.

    Parameters
    ----------
    model : fitted estimator or Tree, optional
        By default, a tree is evolved from `data`.
    data : Dataset, DataFrame or path, optional
    sample : index label, Series or dict, optional
        The label of a row of `data.X`, or a sample's values.
    state : State, optional
        The state to share with other views. It holds the selected `sample`, the choice of `rows`,
        and whether the tree is `simplified`.

    Attributes
    ----------
    changes : dict
        What-if values by column; None is a missing value.
    explanation : Explanation
        The explanation of the sample with `changes` applied.
    group : str
        The samples to step through, such as "False positives".
    """

    group = tl.Unicode(ALL_GROUP)
    changes = tl.Dict()

    def __init__(
        self, model: Any = None, data: Any = None, sample: Any = None, *, state: State | None = None
    ) -> None:
        self._external_sample: Any = None  # values that are not a row of the data
        self._row: int | None = None  # None without data, or for an empty group
        self._node: int | None = None  # the node whose codons are spelled out
        self._selected_term: int | None = None  # the bar of the waterfall that is open
        handlers: Handlers = {
            "term": lambda index: self._select_term(int(index)),
            "id": self._select_typed_name,
            "group": lambda group: self.set_trait("group", group),
            "step": lambda offset: self.step_sample(int(offset)),
            "node": lambda node: self._handle_node_click(int(node)),
            "value": self._handle_field_value,
            "genotype": lambda argument: self._handle_field_value(*argument.split("=")),
            "flip": lambda index: self._apply_changes(self.explanation.flips[int(index)].changes),
            "restore": lambda: self.set_trait("changes", {}),
        }
        keys: Handlers = {"ArrowLeft": lambda: self.step_sample(-1), "ArrowRight": self.step_sample}
        super().__init__(model, data, state, handlers, keys)
        self.state.observe(self._handle_sample_change, "sample")
        self.state.observe(self._handle_group_change, "rows")
        self.observe(self._handle_group_change, "group")
        self.observe(self._refresh, "changes")
        inspected = self.state.inspected
        if sample is None and inspected and inspected.find_row(self.state.sample) is not None:
            sample = self.state.sample  # the first refresh replaces one outside `state.rows`
        self._refresh()
        if sample is not None:
            self.sample = sample

    @property
    def sample(self) -> Any:
        """The index label of the displayed sample; None if it is not a row of the data."""
        row = self._row if self.state.inspected else None
        return None if row is None else self.inspected.sample_ids[row]

    @sample.setter
    def sample(self, sample: Any) -> None:
        if isinstance(sample, pd.Series | Mapping):
            self._model.explain(sample)  # raises if a column is absent
            self._external_sample, self._row, self.changes = sample, None, {}
            self._refresh()
        elif (row := self.inspected.find_row(sample)) is None:
            raise DataError(f"The data have no sample with the ID {sample}.")
        else:
            self._select_row(row)

    @property
    def explanation(self) -> Any:
        actual = self._explain_actual()
        return self._model.explain(self._get_values() | self.changes) if self.changes else actual

    def step_sample(self, offset: int = 1, rows: np.ndarray | None = None) -> None:
        """Select the next (1), previous (-1) or nearest (0) sample of the group, cyclically."""
        if self.inspected.X is None:
            return
        if len(rows := self._group_rows if rows is None else rows):
            index = np.searchsorted(rows, self._row or 0, "right" if offset > 0 else "left")
            self._select_row(int(rows[(index - (offset < 0)) % len(rows)]))
        else:
            self._row, self._external_sample, self.changes = None, None, {}
            self._refresh()

    @tl.validate("changes")
    def _validate_changes(self, proposal: Any) -> dict[str, Any]:
        if proposal.value:  # raises on a value that the model cannot read
            self._model.explain(self._get_values() | proposal.value)
        return proposal.value

    @property
    def _term(self) -> int | None:
        return self._selected_term

    @property
    def _groups(self) -> dict[str, np.ndarray]:
        """The row indices of each group, within the displayed rows."""
        mask = self._row_mask
        masks = {ALL_GROUP: mask, **self.inspected.group_masks}
        return {name: np.flatnonzero(members & mask) for name, members in masks.items()}

    @property
    def _group_rows(self) -> np.ndarray:
        return self._groups.get(self.group, np.array([], int))

    def _get_values(self) -> dict[str, Any]:
        """Get the sample's own values; made-up ones if there are no data."""
        if self._external_sample is not None:
            return dict(self._external_sample.items())
        if (X := self.inspected.X) is None:
            return {k: v[0] for k, v in what_if.list_possible_values(self.inspected.tree).items()}
        if self._row is None:
            raise DataError(f"The group “{self.group}” has no samples.")
        return X.iloc[self._row].to_dict()

    def _explain_actual(self) -> Any:
        values = pd.Series(self._get_values(), dtype=object, name=self.sample)
        return self._model.explain(
            values if self._external_sample is None else self._external_sample
        )

    def _reset_selection(self) -> None:
        self._row, self._external_sample, self._node, self.changes = None, None, None, {}
        self._selected_term = None
        if self.inspected.X is None:
            return
        if (row := self.inspected.find_row(self.state.sample)) is not None and self._row_mask[row]:
            self._select_row(row)
        else:
            self.group = self.group if len(self._group_rows) else ALL_GROUP
            self.step_sample(0)

    def _handle_group_change(self, _: object) -> None:
        inspected = self.state.inspected
        if inspected and inspected is self._displayed and self._row not in self._group_rows:
            self.step_sample(0)
        self._refresh()

    def _handle_sample_change(self, change: Any) -> None:
        inspected = self.state.inspected
        if change.new is None:
            self.changes = {}
        elif inspected and inspected is self._displayed:
            row = inspected.find_row(change.new)
            if row is not None and row != self._row:
                self._select_row(row)

    def _select_row(self, row: int) -> None:
        """Show the sample at `row`, switching to rows and a group that contain it."""
        self._row, self._external_sample, self._node, self.changes = row, None, None, {}
        rows = next(name for name, mask in self.inspected.row_masks.items() if mask[row])
        is_member = self.inspected.group_masks.get(self.group, np.zeros(row + 1, bool))[row]
        with self.hold_trait_notifications(), self.state.hold_trait_notifications():
            self.group = self.group if is_member else ALL_GROUP
            self.state.rows = rows if rows in _ROW_NOTES else self.state.rows
            self.state.sample = self.sample
        self._refresh()

    def _select_typed_name(self, name: str) -> None:
        if not len(rows := np.flatnonzero(self.inspected.sample_names == name.strip())):
            raise DataError(f"The data have no sample with the ID {name}.")
        self._select_row(int(rows[0]))

    def _handle_node_click(self, node: int) -> None:
        """On a leaf, select a sample that ends there; on a test, spell out its codons."""
        rows = np.flatnonzero((self._form.terminal_nodes == node) & self._row_mask)
        if len(rows) and not self._form.tree.children[node]:
            group_rows = np.intersect1d(rows, self._group_rows)
            self.step_sample(1, group_rows if len(group_rows) else rows)
        else:
            self._node = None if self._node == node else node

    def _select_term(self, index: int) -> None:
        self._selected_term, self._node = None if index == self._selected_term else index, None

    def _handle_field_value(self, column_index: str, text: str) -> None:
        self._apply_changes(what_if.parse_field_value(self._model, int(column_index), text))

    def _apply_changes(self, values: dict[str, Any]) -> None:
        actual, merged = self._get_values(), self.changes | values
        self.changes = {k: v for k, v in merged.items() if not what_if.is_same_value(v, actual[k])}

    def _render_tree(self) -> Html:
        if self._row is None and self._external_sample is None and self.inspected.X is not None:
            note = render_muted(f"No sample of these rows is in the group “{self.group}”.")
            return render_div("gl-explainer", self._render_controls(), note)
        actual, shown = self._explain_actual(), self.explanation
        unseen = {} if self._row is None else self.inspected.find_unseen_values(self._row)
        form = what_if.render_what_if(self._model, actual, shown, self.changes, unseen)
        if self.inspected.is_sum:
            changes = render_additive_changes(shown, _render_flip_link)
            body = [render_waterfall(shown, self._term), self._render_term(shown)]
            body.append(render_side_by_side([form], [changes]))
        else:
            drawing, path = self._render_path(shown)
            changes = self._form.render_changes(shown, _render_flip_link)
            body = [render_side_by_side([drawing, form], [path, changes])]
        header = self._render_controls(), self._render_headline(actual, shown, unseen)
        return render_div("gl-explainer", *header, *body)

    def _render_path(self, path: Any) -> tuple[Html, Html]:
        """Render a sample's path through the displayed tree, as a drawing and as a table."""
        form = self._form
        svg = render_tree_svg(form.build_path_graph(path.nodes))
        node = self._node if self._node in range(len(form.tree.nodes)) else path.node
        return render_tree_box(svg, None, node, True), form.render_path(path, self._render_codons)

    def _render_term(self, explanation: Any) -> Html:
        if self._term is None:
            return render_muted("Click a bar to see its rule, its path and its codons.")
        drawing, path = self._render_path(explanation.terms[self._term])
        return render_tag(
            "div", render_side_by_side([drawing], [path]), data_reveal=f"term {self._term}"
        )

    def _render_codons(self, node: int) -> Html:
        """Render a link to the codons of `node` and, if it is selected, their arithmetic."""
        derivation, names = self._focus.derivation, self._name_codons(node)
        steps = derivation.steps if derivation and node == self._node else None
        lines = [render_tag("div", f"{names[i]}: {steps[i]!r}") for i in names if steps][:8]
        arithmetic = render_div("gl-codon-steps gl-muted", *lines)
        return render_tag("span", self._render_codon_link(node), arithmetic)

    def _render_controls(self) -> Html:
        if self.inspected.X is None:
            return controls.render_toolbar(*self._render_shared_controls())
        rows, names = self._group_rows, self.inspected.sample_names
        indices, name = (
            np.flatnonzero(rows == self._row),
            "" if self._row is None else names[self._row],
        )
        labels = {group: f"{group} ({len(members):,})" for group, members in self._groups.items()}
        stepper = controls.render_toolbar(
            controls.render_name_picker("id", names[rows], name, label="Sample"),
            controls.render_select("group", labels, self.group, label="among"),
            render_button("‹ Previous", "step=-1", len(rows) > 0),
            render_button("Next ›", "step=1", len(rows) > 0),
            render_caption(f"{indices[0] + 1:,} of {len(rows):,}" if len(indices) else ""),
        )
        shared = controls.render_toolbar(*self._render_shared_controls())
        return controls.render_toolbar(shared, stepper)

    def _render_headline(self, actual: Any, shown: Any, unseen: dict[str, Any]) -> Html:
        name = (
            "this sample"
            if self._row is None
            else f"sample {self.inspected.sample_names[self._row]}"
        )
        lead, note = shown.sentence.replace(shown.subject, name, 1), self._describe_outcome()
        if self.changes:
            lead = f"With these changes: {lead[0].lower()}{lead[1:]}"
            prediction = self._format_prediction(actual)
            note = f"A what-if. With its own values, the prediction is {prediction}."
        for column, value in unseen.items():
            reason = f"{column} is {value}, which the model has never seen"
            lead = lead if column in self.changes else lead.replace(f"{column} is missing", reason)
        lines = render_tag("p", lead, class_="gl-lead"), render_muted(note)
        key = None if self.changes else name
        return render_div("gl-headline", *lines, aria_live="polite", data_reveal=key)

    def _format_prediction(self, explanation: Any) -> str:
        if not self.inspected.is_sum:
            return self._form.format_prediction(explanation)
        if classes := self._model.classes:
            return f"“{get_class_names(classes)[classes.index(explanation.prediction)]}”"
        return self._model.format_score(explanation.score)

    def _describe_outcome(self) -> str:
        inspected, row = self.inspected, self._row
        if inspected.X is None and self._external_sample is None:
            return "There are no data, so this sample is made up. Set its values below."
        if row is None or inspected.y is None:
            return f"Its true {'class' if inspected.tree.classes else 'outcome'} is not known."
        label = "" if inspected.has_ids else f" It is data.X.loc[{self.sample}] in Python."
        return (
            inspected.predictions.describe_outcome(row) + _ROW_NOTES.get(self._row_name, "") + label
        )


def _render_flip_link(index: int) -> Html:
    return controls.render_link("try it", f"flip={index}")
