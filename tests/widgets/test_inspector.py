import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from traitlets import TraitError

import gedt_lab as gl
from gedt_lab.widgets import SampleExplainer, State, TreeInspector
from gedt_lab.widgets.inspected_tree import Individual

TREE_TEXT = "V3 0 (V3 0 - 1 + 2 +) 1 (V11 0 + 1 - 2 +) 2 +"  # nodes 1 to 4 simplify to one leaf


@pytest.fixture
def state():
    state, grammar = State(), gl.Grammar.load("thesis", variables=20)
    state.use_data(gl.example())
    individual = Individual(grammar, tuple(gl.Tree.parse(TREE_TEXT).to_genome(grammar).tolist()))
    state.show_tree(
        gl.Tree.from_derivation(individual.derive()).with_data(*state.training), individual
    )
    return state


def get_view_text(view):
    return " ".join(unescape(re.sub("<[^>]*>", " ", view.panel.html)).split())


def find_highlighted(view, name):
    return re.findall(f'data-{name}="([^"]+)"[^>]*class="gl-on', view.panel.html)


def test_default_arguments_evolve_an_example_tree():
    inspector = TreeInspector()
    assert set(inspector.tree.variables) == set(gl.example().causal)
    assert "Held-out (100)" in get_view_text(inspector)
    assert "The tree predicts “" in get_view_text(SampleExplainer())


def test_row_switch_recounts_every_section(state):
    inspector = TreeInspector(state=state)
    for name, rows in (("Held-out", state.held_out), ("Training", state.training)):
        inspector.panel.dispatch_event("rows", name)
        assert inspector.rules.to_frame().equals(state.tree.rules(*rows).to_frame())
        assert f"{state.tree.confusion(*rows).balanced_accuracy:.1%}" in get_view_text(inspector)
        assert inspector.samples.index.equals(rows.X.index)


def test_leaf_selection_highlights_rule_cells_samples_and_codons(state):
    inspector, X = TreeInspector(state=state), state.held_out.X
    inspector.panel.dispatch_event("node", 6)
    assert inspector.samples.index.equals(X.query("V3 == 1 and V11 == 0").index)
    assert (find_highlighted(inspector, "node"), find_highlighted(inspector, "cell")) == (
        ["6"],
        ["0,1", "1,1"],
    )
    assert find_highlighted(inspector, "genotypes") == ["3"]
    assert (state.individual, state.step) == (
        state.inspected.individual,
        state.tree.nodes[6].steps[0],
    )
    inspector.panel.dispatch_event("node", 6)
    assert (state.node, find_highlighted(inspector, "node")) == (None, [])
    state.select_step(state.tree.nodes[5].steps[0])
    assert find_highlighted(inspector, "node") == ["6", "7", "8"]


def test_cell_lists_its_samples_and_opens_one_in_the_explainer(state):
    inspector, explainer = TreeInspector(state=state), SampleExplainer(state=state)
    inspector.panel.dispatch_event("cell", "0,1")
    X, y = state.held_out
    false_positives = X.index[(y == 0) & (state.tree.predict(X) == 1)]
    assert inspector.samples.index.equals(false_positives)
    inspector.panel.dispatch_event("sample", state.data.X.index.get_loc(false_positives[2]))
    assert (explainer.sample, state.tab, inspector.cell) == (false_positives[2], "Explain", (0, 1))
    assert "a false positive. It was held out" in get_view_text(explainer)
    state.node = 0
    assert inspector.cell is None
    with pytest.raises(TraitError, match="from 0 to 1"):
        inspector.cell = (0, 2)


def test_grid_accepts_any_two_snps(state):
    inspector = TreeInspector(state=state)
    inspector.panel.dispatch_event("snp", 1, "V7")
    inspector.panel.dispatch_event("genotypes", 5)
    assert inspector.samples.index.equals(state.held_out.X.query("V3 == 1 and V7 == 2").index)
    inspector.snps = "V3", "v7"
    assert "There is no column v7. Did you mean V7?" in get_view_text(inspector)


def test_simplified_tree_shares_the_selection(state):
    inspector = TreeInspector(state=state)
    state.node = 7
    before = inspector.samples.index
    inspector.panel.dispatch_event("simplified", True)
    assert "2 rules fewer" in get_view_text(inspector)
    assert find_highlighted(inspector, "node") == ["4"]
    assert inspector.samples.index.equals(before)
    inspector.panel.dispatch_event("node", 6)
    assert state.node == 9


def test_rule_sorting_and_depth_limit(state):
    inspector = TreeInspector(state=state)
    for descending in (True, False):
        inspector.panel.dispatch_event("sort", "Support")
        nodes = re.findall(r'<tr data-node="(\d+)"', inspector.panel.html)
        support = [inspector.rules.by_node[int(node)].support for node in nodes]
        assert support == sorted(support, reverse=descending)
    inspector.panel.dispatch_event("depth", 1)
    assert inspector.panel.html.count("<g data-node") == 4
    inspector.panel.dispatch_event("node", 5)  # a folded test opens
    assert inspector.panel.html.count("<g data-node") == 7


def test_export_formats(state):
    inspector = TreeInspector(state=state)
    prefixes = {"txt": "IF V3", "py": "def predict", "sql": "SELECT", "dot": "digraph"}
    prefixes |= {
        "svg": b"<?xml",
        "png": b"\x89PNG",
        "pdf": b"%PDF",
        "csv": b"\xef\xbb\xbfname,rule",
    }
    for kind, prefix in prefixes.items():
        name, content = inspector.export(kind)
        assert name.endswith(f".{kind}")
        assert content.startswith(prefix)
    assert inspector.export("samples")[1].count(b"\n") == 101


def test_training_rows_are_never_labelled_held_out(state):
    data = state.data
    recounted = state.tree.with_data(data.X, data.y)
    inspector = TreeInspector(state=state)
    state.tree = recounted  # equal to the old tree, but for its counts
    for view in (inspector, TreeInspector(recounted, data), SampleExplainer(recounted, data)):
        assert "All samples (400)" in get_view_text(view)
        assert not re.search("held.out", get_view_text(view), re.IGNORECASE)


def test_views_without_a_tree_or_without_data(state):
    views, tree = [TreeInspector(state=state), SampleExplainer(state=state)], state.tree
    state.use_data(gl.simulate("xor-1", cases=20, controls=20, snps=4, random_state=0))
    assert all("No decision tree yet" in get_view_text(view) for view in views)
    state.show_tree(tree)
    assert all("lack the column V11" in get_view_text(view) for view in views)
    state.use_data(None)
    state.show_tree(tree)
    assert "Training counts" in get_view_text(views[0])
    assert TreeInspector(tree).rules.to_frame().support.sum() == 300
    assert "made up" in get_view_text(SampleExplainer(gl.Tree.parse(TREE_TEXT)))
    assert "ALWAYS +" in get_view_text(TreeInspector(gl.Tree.parse("+")))


def test_invalid_arguments_are_reported(state):
    with pytest.raises(gl.DataError, match="data="):
        TreeInspector(state.data)
    with pytest.raises(gl.TreeError, match="fitted"):
        TreeInspector(gl.GEDTClassifier(), state.data)
    with pytest.raises(gl.DataError, match="V11"):
        TreeInspector(state.tree, gl.Dataset(state.data.X[["V3"]], state.data.y))
    with pytest.raises(gl.DataError, match="ID nobody"):
        SampleExplainer(state=state, sample="nobody")


def test_stepping_through_false_positives(state):
    explainer, (X, y) = SampleExplainer(state=state), state.held_out
    false_positives = X.index[(y == 0) & (state.tree.predict(X) == 1)].tolist()
    explainer.panel.dispatch_event("group", "False positives")
    visited = [explainer.sample]
    for key in ("ArrowRight", "ArrowLeft", "ArrowLeft"):
        explainer.panel.dispatch_event(key)
        visited.append(state.sample)
    assert visited == [
        false_positives[0],
        false_positives[1],
        false_positives[0],
        false_positives[-1],
    ]
    with pytest.raises(gl.DataError, match="no sample with the ID nobody"):
        explainer.panel.dispatch_event("id", "nobody")
    explainer.panel.dispatch_event("id", " 8")
    assert explainer.sample == 7


def test_what_if_reroutes_without_modifying_the_data(state):
    first = state.data.X.query("V3 == 1 and V11 == 1").index[0]
    explainer = SampleExplainer(state=state, sample=first)
    assert explainer.explanation.prediction == 0
    explainer.panel.dispatch_event("genotype", "1=2")
    assert (explainer.changes, explainer.explanation.node) == ({"V11": 2}, 8)
    assert "With these changes: the tree predicts “" in get_view_text(explainer)
    explainer.panel.dispatch_event("genotype", "1=")
    assert "A missing value decided" in get_view_text(explainer)
    explainer.panel.dispatch_event("genotype", "1=1")
    assert explainer.changes == {}
    explainer.panel.dispatch_event("flip", 0)
    assert explainer.explanation.prediction == 1
    assert state.data.X.loc[first, ["V3", "V11"]].tolist() == [1, 1]
    explainer.step_sample()
    assert explainer.changes == {}


def test_node_links_to_its_codons(state):
    explainer = SampleExplainer(state=state)
    explainer.panel.dispatch_event("codons", 0)
    assert (state.tab, state.individual) == ("Derivation", state.inspected.individual)
    assert state.individual.derive().steps[state.step].codon is not None
    explainer.panel.dispatch_event("node", 0)
    assert re.search(r"codon 2: <v> → V3 \(\d+ mod 20 = 2\)", get_view_text(explainer))


def test_mixed_columns_three_classes_and_markup_in_names():
    name = '<b>a&"b\\'
    X = pd.DataFrame({name: ["<x>", "y", None] * 2, "age": np.arange(6) * 20.0})
    X.index = [f"<i>{n}" for n in range(6)]
    tree = gl.Tree.parse(f"if `{name}` = `<x>` then a else if age > 50 then b else c")
    data = gl.Dataset(X, pd.Series(list("abcabb"), X.index))
    inspector, explainer = TreeInspector(tree, data), SampleExplainer(tree, data, "<i>0")
    inspector.panel.dispatch_event("node", 0)
    for view in (inspector, explainer):
        assert name in get_view_text(view)
        assert "<i>0" in get_view_text(view)
        assert not re.search("<b>a&|<x>|<i>0", view.panel.html)
    explainer.panel.dispatch_event("value", 0, 1)
    explainer.panel.dispatch_event("value", 1, "75.5")
    assert (explainer.changes, explainer.explanation.class_name) == ({name: "y", "age": 75.5}, "b")
    with pytest.raises(gl.DataError, match="numbers"):
        explainer.changes = {"age": "old"}
    unlabelled = SampleExplainer(inspector.tree, X.assign(**{name: "new"}))
    assert "true class is not known" in get_view_text(unlabelled)
    assert "never seen" in get_view_text(unlabelled)


def test_quantitative_outcome_is_split():
    state = State()
    state.use_data(gl.Dataset(pd.DataFrame({"V1": [0] * 40}), pd.Series(np.arange(40) / 7)))
    assert (len(state.held_out.y), state.split.fraction) == (10, 0.25)


def test_rows_and_simplified_are_linked_to_the_state():
    inspector = TreeInspector()
    inspector.rows, inspector.simplified = "Training", True
    assert (inspector.state.rows, inspector.state.simplified) == ("Training", True)
    assert len(inspector.samples) == 300
    inspector.panel.dispatch_event("rows", "Held-out")
    assert (inspector.rows, len(inspector.samples)) == ("Held-out", 100)


def test_new_explainer_shows_a_selected_sample_outside_the_displayed_rows(state):
    state.sample = expected = state.training.X.index[5]
    assert state.rows == "Held-out"
    explainer = SampleExplainer(state=state)
    assert (explainer.sample, state.sample, state.rows) == (expected, expected, "Training")
