"""A panel that edits the inspected tree by hand, and shows its score and genome change."""

from contextlib import suppress
from typing import Any

from gedt_lab.errors import DataError, GrammarError
from gedt_lab.formatting import format_count, format_share
from gedt_lab.grammar import Grammar
from gedt_lab.trees import Tree, editing
from gedt_lab.trees.data_rules import enumerate_comparisons
from gedt_lab.trees.descriptions import format_test, get_class_names
from gedt_lab.trees.nodes import Split, Test
from gedt_lab.views.codon_strip import render_codon_strip
from gedt_lab.views.markup import Html, render_div, render_muted, render_tag
from gedt_lab.widgets.controls import (
    render_button,
    render_caption,
    render_name_picker,
    render_select,
    render_toolbar,
)
from gedt_lab.widgets.inspected_tree import TRAINING, Individual, InspectedTree
from gedt_lab.widgets.panel import Panel, View
from gedt_lab.widgets.state import State


class TreeEditor(View):
    """Change a split, flip a leaf, prune or grow at the node selected in `state`.

    An edit switches the views to the training rows, so that it is not tuned to the held-out ones.
    """

    def __init__(self, *, state: State) -> None:
        self.state = state
        self._history: list[tuple[InspectedTree, int]] = []  # the tree and node before each edit
        self._edited: InspectedTree | None = None
        self.panel = Panel(
            column=self._handle_column,
            condition=self.apply_test,
            flip=lambda: self._apply_edit(editing.flip_leaf),
            prune=lambda: self._apply_edit(editing.prune_split),
            undo=self.undo_edit,
            seed=self.seed_search,
        )
        super().__init__(self.panel)
        state.observe(self._refresh, ["inspected", "node"])
        self._refresh()

    def apply_test(self, test: Test | str) -> None:
        """Put `test` at the selected node: change it if it is a split, or else grow the leaf."""
        is_leaf = self._get_inspected().tree.nodes[self.state.node or 0].test is None
        self._apply_edit(editing.grow_leaf if is_leaf else editing.change_split, test)

    def undo_edit(self) -> None:
        """Restore the tree before the last edit."""
        if self._history:
            self._edited, node = self._history.pop()
            with self.state.hold_trait_notifications():
                self.state.inspected, self.state.node = self._edited, node

    def seed_search(self) -> None:
        """Make the tree an initial individual of the Evolution view's next run."""
        self.state.initial_individual = self._get_inspected().individual
        self.state.tab = "Evolution"

    def _get_inspected(self) -> Any:
        inspected = self.state.inspected
        if not (inspected and isinstance(inspected.tree, Tree) and inspected.y is not None):
            raise DataError("Editing needs a classification tree, and data with an outcome.")
        return inspected

    def _apply_edit(self, edit: Any, *arguments: Any) -> None:
        before, node = self._get_inspected(), self.state.node or 0
        tree = edit(before.tree, node, *arguments, *before.split.training)
        individual = _encode_tree(tree, self._get_grammar(before))
        if individual and before.individual:
            genome = editing.carry_over_codons(before.derivation, individual.derive()).genome
            individual = Individual(individual.grammar, genome)
        with self.state.hold_trait_notifications():
            self.state.show_tree(tree, individual, title="Edited by hand", split=before.split)
            self.state.rows = TRAINING
            self._history.append((before, node))
            self._edited, self.state.node = self.state.inspected, node

    def _get_grammar(self, inspected: Any) -> Grammar:
        """Get the grammar of the tree before any edit, or else the default for its data."""
        original = self._history[0][0] if self._history else inspected
        if original.individual:
            return original.individual.grammar
        return inspected.split.terminals.fill(inspected.split.terminals.get_default_grammar())

    def _list_tests(self, name: str) -> list[Test]:
        """List the tests that the search would try on the column `name`."""
        split = self._get_inspected().split
        if (column := split.terminals.columns.get(name)) is None:
            raise DataError(f"There is no column {name}.")
        if column.kind == "snp":
            return [Split(name)]
        if not (tests := enumerate_comparisons(split.training.X, {name: column})[name]):
            raise DataError(f"{name} has only one value, so it cannot be split.")
        return list(tests)

    def _handle_column(self, name: str) -> None:
        if name:
            tests = self._list_tests(name)
            self.apply_test(tests[len(tests) // 2])

    def _refresh(self, _: object = None) -> None:
        if self.state.inspected is not self._edited:
            self._history.clear()
        try:
            inspected = self._get_inspected()
        except DataError as error:
            self.panel.html = render_muted(error)
            return
        parts = self._render_controls(inspected), *self._render_effects(inspected)
        self.panel.html = render_div("gl-tree-editor", *parts)

    def _render_controls(self, inspected: Any) -> Html:
        tree, index = inspected.tree, self.state.node
        names = list(inspected.split.terminals.columns)
        if index is None:
            fields = [render_caption("Click a node to edit it.")]
        elif (test := tree.nodes[index].test) is None:
            name = get_class_names(tree.classes)[tree.node_classes[index]]
            picker = render_tag(
                "label",
                render_caption("Grow a split on"),
                render_name_picker("column", ["", *names], ""),
            )
            fields = [render_tag("b", f"Leaf “{name}”"), render_button("Flip", "flip"), picker]
        else:
            name = tree.nodes[index].variables[0]
            fields = [
                render_tag(
                    "label", render_tag("b", "Split on"), render_name_picker("column", names, name)
                )
            ]
            if not isinstance(test, Split):
                others = [other for other in self._list_tests(name) if not isinstance(other, Split)]
                options = {str(one): format_test(one, tree.columns) for one in [*others, test]}
                fields.append(
                    render_select("condition", options, str(test), aria_label="Condition")
                )
            fields.append(render_button("Prune", "prune"))
        return render_toolbar(
            *fields,
            render_div("gl-spacer"),
            render_button("Undo", "undo", bool(self._history)),
            render_button("Seed a search", "seed", inspected.individual is not None),
        )

    def _render_effects(self, inspected: Any) -> list[Html]:
        """Render the training score and the genome, each against that before the last edit."""
        before: Any = self._history[-1][0] if self._history else inspected
        old, new = (
            one.tree.confusion(*inspected.split.training).balanced_accuracy
            for one in (before, inspected)
        )
        change = f" ({100 * (new - old):+z.1f} points)".replace("-", "−") * bool(self._history)
        score = ["Training balanced accuracy ", render_tag("b", format_share(new, 1)), change]
        if inspected.individual is None:
            return [
                render_tag(
                    "p", *score, render_caption(" · no genome of this grammar maps to this tree")
                )
            ]
        derivation, note = inspected.derivation, ""
        changed: list[int] = []
        if self._history and before.individual:
            _, changed, removed_count = editing.carry_over_codons(before.derivation, derivation)
            note = f" · {format_count(removed_count, 'codon')} removed, {len(changed)} written"
        return [
            render_tag("p", *score, render_caption(note)),
            render_codon_strip(derivation, marked=changed),
        ]


def _encode_tree(tree: Tree, grammar: Grammar) -> Individual | None:
    with suppress(GrammarError):
        return Individual(grammar, tuple(tree.to_genome(grammar).tolist()))
    return None
