"""The Grammar view: a BNF editor that validates while typing, beside sample phenotypes."""

from dataclasses import replace
from functools import lru_cache
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets as ipw
import traitlets as tl

from gedt_lab.errors import GrammarError
from gedt_lab.grammar import Grammar, Reading, list_bundled_grammars
from gedt_lab.grammar.example import SAMPLE_GENOMES
from gedt_lab.trees.drafts import review
from gedt_lab.trees.tree_grammar import check_grammar
from gedt_lab.views.grammar_review import render_error, render_sections, render_warnings
from gedt_lab.widgets.controls import render_button, render_caption, render_select, render_toolbar
from gedt_lab.widgets.inspected_tree import Individual
from gedt_lab.widgets.panel import Download, Panel, View, create_toolbar, read_asset
from gedt_lab.widgets.state import State
from gedt_lab.widgets.upload import Upload

AUTOMATIC, CUSTOM = "automatic", "your own"  # entries in the list of presets


class BnfTextArea(anywidget.AnyWidget):
    """A text area for BNF. A diagnostic has a severity, a line, a column and a message."""

    _esm = read_asset("bnf_text_area.js")

    text = tl.Unicode().tag(sync=True)
    diagnostics = tl.List(tl.Dict()).tag(sync=True)


class GrammarEditor(View):
    """Edit a grammar.

    Parameters
    ----------
    grammar : Grammar, str or path, optional
        A Grammar, BNF text, a bundled grammar's name, or a path.
    state : State, optional
        The state to share with other views.

    Attributes
    ----------
    text, preset : str
        The BNF text and the selected preset. Both can be set.
    error : GrammarError or None
        The error in `text`.
    grammar, review
        The last valid grammar, filled from the data, and its `GrammarReview`.
    """

    def __init__(
        self, grammar: Grammar | str | PathLike[str] | None = None, *, state: State | None = None
    ) -> None:
        self.state, self._is_linked = state or State(), state is not None
        if grammar is not None:
            self.state.grammar = Grammar.of(grammar)
        self.error: GrammarError | None = None
        self._presets = {name: Grammar.load(name).text for name in list_bundled_grammars()}
        self._user_grammars: dict[str, str] = {}  # texts written or loaded, by name
        self._edited_name: str | None = None  # the entry that typing changes; None adds one
        self._applied_grammar: Grammar | None = None  # the state's grammar, as last seen
        self._checked_text: str | None = None  # the text that `error` describes
        self._skips_tree_check = self._may_skip_tree_check = False
        self.text_area, self.choices = BnfTextArea(), Panel()
        self.menu = Panel(preset=lambda name: setattr(self, "preset", name), save=self.export_text)
        self.upload = Upload(self._load_file, label="Load", title="Load a BNF file")
        self.messages = Panel(place=self._move_caret, accept=self._skip_tree_check)
        self.samples = Panel(sample=self._open_sample)
        columns = ipw.Box([ipw.VBox([self.text_area, self.messages]), ipw.VBox([self.choices])])
        toolbar = create_toolbar(self.menu, self.upload)
        super().__init__(toolbar, columns.add_class("gl-editor"), self.samples)
        self.text_area.observe(self._handle_typing, "text")
        self.state.observe(self._handle_grammar_change, "grammar")
        self.state.observe(self._handle_data_change, ["split", "reading"])
        self._load_state_grammar()

    @property
    def grammar(self) -> Grammar:
        return self.review.grammar

    @property
    def text(self) -> str:
        return self.text_area.text

    @text.setter
    def text(self, text: str) -> None:
        self.text_area.text = text

    @property
    def preset(self) -> str:
        if self.state.grammar is None and self.text == self.grammar.text:
            return AUTOMATIC
        return self._edited_name or next(
            k for k, text in self._presets.items() if text == self.text
        )

    @preset.setter
    def preset(self, name: str) -> None:
        self._skips_tree_check, self._edited_name = (
            False,
            name if name in self._user_grammars else None,
        )
        if name == AUTOMATIC:
            self.state.grammar = None
            self._load_state_grammar()
        else:
            self._apply_text((self._presets | self._user_grammars)[name])

    def export_text(self) -> Download:
        """Export the BNF text as a file."""
        return Download("grammar.bnf", self.text)

    def _handle_typing(self, _: object) -> None:
        if self.text != self._checked_text:
            self._apply_text(self.text)

    def _handle_grammar_change(self, change: Any) -> None:
        if change.new is not self._applied_grammar:
            self._load_state_grammar()

    def _handle_data_change(self, _: object) -> None:
        """Validate again. Invalid text is retained: it may be incomplete, or fit the new data."""
        if self.text == self.grammar.text:
            self._load_state_grammar()
        else:
            self._review_grammar(self.state.effective_grammar)
            self._apply_text(self.text)

    def _review_grammar(self, grammar: Grammar) -> bool:
        """Update `review` if `grammar` is valid, and return whether it is."""
        self.error, self._may_skip_tree_check = None, False
        if reading := self.state.reading:  # the sample genomes are standard ones
            grammar = grammar.fill(grammar.filled, replace(reading, genome=grammar.reading.genome))
        trees = False if self._skips_tree_check else None
        try:
            self.review = review(grammar, self.state.terminals, trees)
        except GrammarError as error:
            self.error, self._may_skip_tree_check = error, not is_tree_grammar(grammar)
        return self.error is None

    def _apply_text(self, text: str) -> None:
        self._checked_text = self.text = text
        try:
            grammar = _parse_edited_grammar(self.state.grammar, text)
        except GrammarError as error:
            self.error, self._may_skip_tree_check = error, False
        else:
            if self._review_grammar(grammar):
                self._applied_grammar = self.state.grammar = grammar
        self._refresh()

    def _load_state_grammar(self) -> None:
        self._applied_grammar, grammar = self.state.grammar, self.state.effective_grammar
        self._checked_text = self.text = grammar.text
        self._edited_name = next(
            (k for k, v in self._user_grammars.items() if v == grammar.text), None
        )
        if not self._review_grammar(grammar):  # it is in use regardless, so show what it derives
            self.review = review(grammar, trees=False)
        self._refresh()

    def _load_file(self, paths: list[Path]) -> None:
        try:
            text = paths[0].read_text(encoding="utf-8-sig", newline="")
        except UnicodeDecodeError:
            cause = f"{paths[0].name} is not UTF-8 text, so it was not loaded."
            self.messages.html = render_error(GrammarError(cause))
        else:
            self._skips_tree_check, self._edited_name = False, self._find_unused_name(paths[0].name)
            self._apply_text(text)

    def _find_unused_name(self, stem: str) -> str:
        names = (stem if number == 1 else f"{stem} {number}" for number in count(1))
        return next(name for name in names if name not in self._presets | self._user_grammars)

    def _skip_tree_check(self) -> None:
        self._skips_tree_check = True
        self._apply_text(self.text)

    def _move_caret(self, location: str) -> None:
        line, column = map(int, location.split(":"))
        self.text_area.send({"line": line, "column": column})

    def _open_sample(self, index: str) -> None:
        self.state.show_individual(Individual(self.grammar, SAMPLE_GENOMES[int(index)]))
        self.state.tab = "Derivation"

    def _refresh(self) -> None:
        is_stale = self.text != self.grammar.text
        if self._edited_name or self.text not in self._presets.values():
            self._edited_name = self._edited_name or self._find_unused_name(CUSTOM)
            self._user_grammars[self._edited_name] = self.text
        names = [AUTOMATIC, *self._presets, *self._user_grammars]
        presets = render_select("preset", names, self.preset, label="Grammar")
        reading = self.grammar.reading
        note = f"{reading.consumption} reading, {reading.wraps} wraps" * (reading != Reading())
        self.menu.html = render_toolbar(
            presets, render_button("Save", "save"), render_caption(note)
        )
        self.choices.html, *sections = render_sections(self.review, is_stale, self._is_linked)
        self.samples.html = "".join(sections)
        if error := self.error:
            accept = render_button("It is not a tree grammar", "accept")
            note = "The last valid grammar stays in use. " * is_stale
            buttons = [accept] * self._may_skip_tree_check
            self.messages.html = render_error(error, note, *buttons)
            diagnostics = [("error", error.line, error.column, error.cause)]
        else:
            self.messages.html = render_warnings(self.review)
            diagnostics = [("warning", line, 1, text) for line, text in self.review.warnings]
        keys = "severity", "line", "column", "message"
        self.text_area.diagnostics = [dict(zip(keys, item, strict=True)) for item in diagnostics]


@lru_cache(4)
def is_tree_grammar(grammar: Grammar) -> bool:
    """Whether the sentences of `grammar` are decision trees."""
    try:
        check_grammar(grammar)
    except GrammarError:
        return False
    return True


def _parse_edited_grammar(previous: Grammar | None, text: str) -> Grammar:
    """Parse `text`, with the variables, data rules and reading of the `previous` grammar."""
    if previous is None:
        return Grammar(text)
    grammar = Grammar(text, previous.variables, reading=previous.reading)
    filled = {name: previous.filled[name] for name in grammar.data_rules if name in previous.filled}
    return grammar.fill(filled) if filled else grammar
