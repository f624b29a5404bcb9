"""The Tree view: a tree, its confusion matrix and its rules, linked by one selection."""

from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import traitlets as tl

from gedt_lab.errors import DataError
from gedt_lab.trees import Tree
from gedt_lab.trees.descriptions import format_value
from gedt_lab.views.genotypes import GenotypeGrid, render_genotype_grid_table
from gedt_lab.views.markup import Html, render_muted, render_tag, render_titled
from gedt_lab.views.rules import RULE_ORDERS
from gedt_lab.views.tree import render_side_by_side
from gedt_lab.views.tree_drawing import find_readable_depth, render_tree_svg
from gedt_lab.widgets import inspector_sections as sections
from gedt_lab.widgets import tree_exports
from gedt_lab.widgets.controls import (
    render_button,
    render_caption,
    render_name_picker,
    render_toolbar,
)
from gedt_lab.widgets.inspected_tree import HELD_OUT, TRAINING
from gedt_lab.widgets.panel import Download, Handlers
from gedt_lab.widgets.state import State
from gedt_lab.widgets.tree_editor import TreeEditor
from gedt_lab.widgets.tree_view import TreeView, render_tree_box

PAGE_SIZE = 50  # samples listed at first
_SELECTION_TRAITS = ("cell", "genotypes", "fallback")  # with `state.node`, at most one is set


class TreeInspector(TreeView):
    """Show a tree. A click on a node, a rule or a cell lists its samples.

    Parameters
    ----------
    model : fitted estimator or Tree, optional
        By default, a tree is evolved from `data`.
    data : Dataset, DataFrame or path, optional
    state : State, optional
        The state to share with other views. It holds the selected `node`, the choice of `rows`,
        and whether the tree is `simplified`.

    Attributes
    ----------
    cell : (int, int) or None
        The selected confusion cell: the indices of the true and the predicted class.
    genotypes : (int, int) or None
        The selected cell of the genotype grid.
    fallback : int or None
        The node of the selected rule for missing values.
    rows, simplified
        Linked to those of `state`.
    is_editing : bool
        Whether the `TreeEditor` is open.
    samples : DataFrame
        The selected samples.
    """

    zoom = tl.Float(None, allow_none=True, min=0.1, max=4)  # None fits the drawing to its box
    max_depth = tl.Int(None, allow_none=True, min=0)  # None selects a readable depth
    order = tl.Unicode("#")  # a heading of the rule table; a leading "-" reverses it
    snps = tl.Tuple(())  # the axes of the grid; empty for the tree's first two SNPs
    cell: Any = tl.Tuple(default_value=None, allow_none=True)
    genotypes: Any = tl.Tuple(default_value=None, allow_none=True)
    fallback = tl.Int(None, allow_none=True)
    is_editing = tl.Bool(False)
    rows = tl.Enum([TRAINING, HELD_OUT], HELD_OUT)
    simplified = tl.Bool(False)

    def __init__(self, model: Any = None, data: Any = None, *, state: State | None = None) -> None:
        handlers: Handlers = {
            "term": self._select_term,
            "fallback": lambda node: self.toggle_trait("fallback", int(node)),
            "node": lambda node: self._toggle_node(int(node)),
            "cell": lambda cell: self.toggle_trait("cell", tuple(map(int, cell.split(",")))),
            "genotypes": lambda index: self.toggle_trait("genotypes", divmod(int(index), 3)),
            "sample": lambda row: self.state.open_sample(self.inspected.sample_ids[int(row)]),
            "zoom": lambda zoom: self.set_trait("zoom", float(zoom) or None),
            "depth": lambda depth: self.set_trait("max_depth", int(depth)),
            "sort": lambda key: self.set_trait("order", f"-{key}" if self.order == key else key),
            "snp": lambda axis, name: self._select_snp(int(axis), name.strip()),
            "more": lambda: setattr(self, "_listed_count", self._listed_count + 4 * PAGE_SIZE),
            "export": self.export,
            "edit": lambda: self.set_trait("is_editing", not self.is_editing),
        }
        super().__init__(model, data, state, handlers, {})
        self._listed_count = PAGE_SIZE
        for name in ("rows", "simplified"):
            tl.link((self.state, name), (self, name))
        self.state.observe(self._keep_single_selection, "node")
        self.state.observe(self._refresh, ["sample", "term"])
        self.state.observe(lambda _: self.set_trait("fallback", None), ["simplified", "term"])
        self.observe(self._keep_single_selection, list(_SELECTION_TRAITS))
        self.observe(lambda _: self.set_trait("genotypes", None), "snps")
        self.observe(self._toggle_editor, "is_editing")
        self.observe(self._refresh, ["zoom", "max_depth", "order", "snps"])
        self._refresh()

    @tl.validate("cell", "genotypes")
    def _validate_cell(self, proposal: Any) -> Any:
        tree, name, cell = self.state.tree, proposal.trait.name, proposal.value
        size = len(tree.classes) if tree and name == "cell" else 3
        if cell and (len(cell) != 2 or not set(cell) <= set(range(size))):
            raise tl.TraitError(f"{name} must be two integers from 0 to {size - 1}; got {cell}.")
        if cell and name == "genotypes":
            self._build_grid()  # raises if there is no grid
        return cell

    @tl.validate("order")
    def _validate_order(self, proposal: Any) -> str:
        if proposal.value.lstrip("-") not in RULE_ORDERS:
            raise tl.TraitError(f"order must be one of {', '.join(RULE_ORDERS)}.")
        return proposal.value

    @property
    def tree(self) -> Any:
        """The displayed tree, as evolved or simplified; or the additive model, if none is open."""
        return self._form.tree if self.state.focus else self.state.tree

    @property
    def rules(self) -> Any:
        """The displayed rules, counted on the displayed rows."""
        return self._form.count_rules(self._row_mask)

    @property
    def samples(self) -> pd.DataFrame:
        """The selected samples (all, without a selection), with outcomes and predictions."""
        if self.state.inspected is None or (X := self.inspected.X) is None:
            return pd.DataFrame()
        if self.inspected.predictions is None:
            return pd.concat([X, self._model.explain_all(X)], axis=1)
        predictions = copy(self.inspected.predictions)
        predictions.model = self._model  # a simplified tree numbers its rules differently
        return predictions.tabulate_samples(self._get_selection()[1])

    def export(self, kind: str) -> Download:
        """Export rules (txt, csv, py, sql), the tree (svg, png, pdf, dot, html) or "samples"."""
        rows = tree_exports.name_rows(self.inspected, self._row_name)
        if kind == "html":
            return Download("tree.html", self._form.tree.to_html())
        if kind == "samples":
            rows = tree_exports.name_sample_rows(self.inspected, self._row_name)
            return tree_exports.export_samples(self.samples, self.inspected, rows)
        if self.inspected.is_sum:  # one tree alone predicts nothing
            model, rows = self.inspected.tree, tree_exports.OWN_TRAINING_ROWS
            if kind in tree_exports.RULE_FORMATS:
                return tree_exports.export_rules(model.scorecard(), kind, rows)
            return tree_exports.export_drawing(model.to_graphviz(), kind, rows)
        if kind in tree_exports.RULE_FORMATS:
            return tree_exports.export_rules(self.rules, kind, rows)
        graph = self._form.build_graph(self.rules, (), self.max_depth)
        return tree_exports.export_drawing(graph, kind, rows)

    @property
    def _selected_node(self) -> int | None:
        """The selected node's index in the displayed tree, or else its nearest ancestor's."""
        focus, node = self.state.focus, self.state.node
        if focus is None or node is None or not 0 <= node < len((tree := focus.tree).nodes):
            return None
        indices = {old: new for new, olds in enumerate(self._form.original_nodes) for old in olds}
        return next(indices[old] for old in reversed(tree.path(node)) if old in indices)

    @property
    def _snp_pair(self) -> tuple[str, ...]:
        return tuple(self.snps or self._snp_names[:2])

    def _reset_selection(self) -> None:
        self._snp_names = sections.list_snps(self.inspected)
        self.is_editing &= self._can_edit
        if self.is_editing and not self.inspected.candidate and self.inspected.individual:
            self.state.typed_individual = self.inspected.individual  # so that it can be restored
        self.cell = self.genotypes = self.fallback = self.max_depth = None
        self.snps = self.snps if set(self.snps) <= set(self._snp_names) else ()

    def _build_grid(self) -> GenotypeGrid:
        if len(self._snp_pair) != 2:
            raise DataError("The grid needs two SNPs.")
        return sections.build_grid(self.inspected, self._snp_pair, self._row_mask)

    def _get_selection(self) -> tuple[str, np.ndarray]:
        """Get the selection's title (empty if there is none) and the mask of its samples."""
        mask = self._row_mask.copy()
        if self.cell:
            title, members = self.inspected.predictions.select_cell(self.cell)
            return title, mask & members
        if self.genotypes:
            grid = self._build_grid()
            mask[self._row_mask] = grid.cell_indices == 3 * self.genotypes[0] + self.genotypes[1]
            pairs = zip(grid.snps, self.genotypes, strict=True)
            return " and ".join(f"{snp.name} = {format_value(snp, g)}" for snp, g in pairs), mask
        if self.fallback is not None:
            title = sections.format_rule_title(self._form.tree, self.fallback)
            return title, mask & (self._form.terminal_nodes == self.fallback)
        if (node := self._selected_node) is not None:
            members = np.isin(self._form.terminal_nodes, self._form.list_subtree_nodes(node))
            return sections.format_node_title(self._form.tree, node), mask & members
        return "", mask

    def _render_tree(self) -> Html:
        inspected, predictions = self.inspected, self.inspected.predictions
        title, mask = self._get_selection() if predictions else ("", self._row_mask)
        form, performance = self._form if self.state.focus else None, Html()
        if predictions:
            performance = predictions.render_performance(self._row_mask, mask if title else None)
        node = self._selected_node if self.fallback is None else self.fallback
        link = Html() if node is None else self._render_codon_link(node)
        if predictions:
            rows, limit = np.flatnonzero(mask), self._listed_count
            table = (
                sections.render_sample_table(inspected, form, rows, limit, self.state.sample)
                if title
                else Html()
            )
            details = sections.render_selection(
                title, len(rows), link, table, not self.is_editing
            ) + self._render_grid(mask)
        else:
            hint = "Give data with an outcome to see the performance and the samples."
            details = render_tag("p", link) + render_muted(hint)
        exports = tree_exports.render_export_buttons(isinstance(inspected.tree, Tree))
        if form:
            body = self._render_form(node, mask, performance)
        else:
            controls = render_toolbar(*self._render_shared_controls())
            body = controls + sections.render_sum_overview(inspected.tree, performance)
        return render_tag("div", Html(body), Html(details), exports)

    def _render_form(self, node: int | None, selection: np.ndarray, performance: Html) -> str:
        """Render the controls, the drawing and the rules, with `node` or `selection` lit."""
        form, rules = self._form, self.rules
        end_nodes = rule_nodes = [] if node is None else [node]
        if self.inspected.predictions and (self.cell or self.genotypes):
            end_nodes = rule_nodes = np.unique(form.terminal_nodes[selection]).tolist()
        elif node is not None and self.fallback is None:
            rule_nodes = form.list_subtree_nodes(node)
        path_nodes = {index for end in end_nodes for index in form.tree.path(end)}
        depth = find_readable_depth(form.tree) if self.max_depth is None else self.max_depth
        graph = form.build_graph(rules, path_nodes, depth, () if node is None else path_nodes)
        drawing = render_tree_box(render_tree_svg(graph), self.zoom, node, bool(path_nodes))
        table = render_titled("Rules", form.render_rules(rules, rule_nodes, self.order))
        controls = [
            *self._render_shared_controls(),
            *sections.render_drawing_controls(form.tree, depth, self.zoom),
        ]
        if form.tree is not self._focus.tree:
            controls.append(
                render_caption(sections.describe_simplification(self._focus.tree, form.tree))
            )
        if self._can_edit:
            controls.append(render_button("Edit", "edit", pressed=self.is_editing))
        terms = sections.render_term_switch(self.inspected, self.state.term)
        return (
            render_toolbar(*controls) + terms + render_side_by_side([drawing], [performance, table])
        )

    @property
    def _can_edit(self) -> bool:
        return isinstance(self.inspected.tree, Tree) and self.inspected.y is not None

    @cached_property
    def editor(self) -> TreeEditor:
        """The panel that edits the tree by hand."""
        return TreeEditor(state=self.state)

    def _toggle_editor(self, _: object) -> None:
        if self.is_editing:  # edits should not be tuned to the held-out rows
            self._rows_before_editing = self.state.rows
            self.state.rows, self.state.simplified = TRAINING, False
        else:
            self.state.rows = self._rows_before_editing
        self.children = (self.editor, self.panel) if self.is_editing else (self.panel,)
        self._refresh()

    def _select_term(self, index: str = "") -> None:
        self.state.select_term(int(index) if index else None)

    def _render_grid(self, selection: np.ndarray) -> Html:
        """Render the genotype grid, highlighting the cells whose samples are all selected."""
        if len(self._snp_pair) != 2:
            return Html()
        first = render_name_picker("snp=0", self._snp_names, self._snp_pair[0], aria_label="SNP")
        second = render_name_picker("snp=1", self._snp_names, self._snp_pair[1], aria_label="SNP")
        try:
            grid, mask = self._build_grid(), selection[self._row_mask]
            cells = np.setdiff1d(grid.cell_indices, grid.cell_indices[~mask]).tolist()
            body = render_genotype_grid_table(grid, [] if mask.all() else cells)
        except DataError as error:
            body = render_tag("p", error, class_="gl-note")
        return render_tag("div", render_tag("h4", "Genotypes of ", first, " and ", second), body)

    def _select_snp(self, axis: int, name: str) -> None:
        first, second = self._snp_pair
        self.snps = (first, name) if axis else (name, second)

    def _toggle_node(self, node: int) -> None:
        is_selected = node == self._selected_node
        self.state.select_node(None if is_selected else self._form.original_nodes[node][0])

    def _keep_single_selection(self, change: Any) -> None:
        self._listed_count = PAGE_SIZE
        if change.new is not None:
            for name in {*_SELECTION_TRAITS} - {change.name}:
                self.set_trait(name, None)
            if change.name != "node":
                self.state.node = None
        self._refresh()
