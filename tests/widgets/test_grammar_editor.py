import pandas as pd
import pytest
from widget_helpers import upload_files

import gedt_lab as gl
from gedt_lab.grammar import list_bundled_grammars
from gedt_lab.grammar.example import SAMPLE_GENOMES
from gedt_lab.widgets import DerivationStepper, GrammarEditor, State

THESIS = gl.Grammar.load("thesis").text


def create_state(**columns):
    data, state = gl.simulate("xor-3", 30, 30, snps=4, random_state=0), State()
    state.use_data(gl.Dataset(data.X.assign(**columns), data.y))
    return state


def test_default_text_is_the_thesis_grammar():
    editor = GrammarEditor()
    assert (editor.text, editor.preset, editor.state.grammar) == (THESIS, "automatic", None)
    assert "first 56 of the 100" in editor.messages.html
    assert "38.2% of derivations never end" in editor.samples.html


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("| <class>", "| <clas>", 5),
        ("::= 1", "::= 3", 7),
        ("::= 0", "::= 9", 6),
        ("<val2> <pseudov>", "<val2>", 4),
        ("+ | -", "+ -", 9),
        ("+ | -", '+ | "-', 9),
    ],
)
def test_error_is_reported_at_its_line_and_the_last_valid_grammar_is_kept(old, new, line):
    editor = GrammarEditor("thesis")
    editor.text = THESIS.replace(old, new)
    assert [item["line"] for item in editor.text_area.diagnostics] == [line] == [editor.error.line]
    assert editor.state.grammar.text == editor.grammar.text == THESIS
    editor.text = THESIS + "<spare> ::= x"
    assert (editor.error, editor.state.grammar.text) == (None, editor.text)
    assert (11, "<spare> is never reached from <S>.") in editor.review.warnings


@pytest.mark.parametrize(
    "text",
    [
        "<e> ::= <e> + <e> | 0 | 1 | 2",
        "<p> ::= if food then <p> else <p> ; | move",
        "<n> ::= PA([<w> * <v>, <n>]) | <v>\n<w> ::= <d>.<d>\n<d> ::= 0 | 1 | 2",
        "<e> ::= " + "".join(f"f{n}(<e>) | " for n in range(80)) + "x",
        "<e> ::= <v> <op> <v>\n<op> ::= + | -",
    ],
)
def test_non_tree_grammars_are_accepted(text):
    editor = GrammarEditor(state=create_state())
    editor.text = text
    assert (editor.error, editor.review.trees, editor.state.grammar.text) == (None, False, text)


def test_tree_check_can_be_skipped():
    editor = GrammarEditor()
    editor.text = "<s> ::= + | count 1 2 3"
    assert "data-accept" in editor.messages.html
    editor.messages.dispatch_event("accept")
    assert editor.state.grammar.text == editor.text


def test_presets_preserve_custom_text():
    editor = GrammarEditor()
    editor.text = custom_text = "<half> ::= <typed>"
    for name in list_bundled_grammars():
        editor.preset = name
        assert (editor.error, editor.state.grammar) == (None, gl.Grammar.load(name))
    editor.preset = "automatic"
    assert editor.state.grammar is None
    editor.preset = "your own"
    assert editor.text == custom_text


def test_grammar_is_validated_against_the_data():
    state = create_state(age=pd.Series(range(60)).to_numpy())
    editor = GrammarEditor(state=state)
    assert editor.text == gl.Grammar.load("mixed").text
    assert "age &lt;=" in editor.choices.html
    editor.preset = "thesis"
    assert "age is numeric" in editor.error.cause
    state.use_data(create_state().data)
    assert (editor.error, editor.text) == (None, THESIS)


def test_invalid_text_survives_new_data():
    editor = GrammarEditor(state=(state := create_state()))
    editor.text = "<a> ::= <b>"
    state.use_data(create_state(age=range(60)).data)
    assert (editor.text, editor.error.line) == ("<a> ::= <b>", 1)


def test_edit_preserves_given_variables():
    editor = GrammarEditor(gl.Grammar.load("thesis", ["a", "b"]))
    editor.text += "# more"
    assert list(map(str, editor.grammar.rules["v"].alternatives)) == ["a", "b"]


def test_files_load_and_save():
    editor = GrammarEditor()
    upload_files(editor.upload, {"mine.bnf": "\ufeff<a> ::= é | b\r\n".encode()})
    assert editor.grammar.derive([0]).text == "é"
    assert editor.export_text() == ("grammar.bnf", "<a> ::= é | b\r\n")
    upload_files(editor.upload, {"mine.bnf": b"<a> ::= \xe9"})
    assert "mine.bnf is not UTF-8" in editor.messages.html
    assert editor.text == "<a> ::= é | b\r\n"


def test_editor_and_stepper_share_the_state():
    state = create_state()
    editor, stepper = GrammarEditor(state=state), DerivationStepper(state=state)
    editor.text = THESIS.replace("+ | -", "- | +")
    assert stepper.grammar == editor.grammar
    editor.samples.dispatch_event("sample", 2)
    assert (stepper.genome, state.tab) == (SAMPLE_GENOMES[2], "Derivation")
    state.grammar = gl.Grammar.load("arithmetic")
    assert editor.preset == "arithmetic"
