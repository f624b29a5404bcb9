"""Regression trees and additive models in the workbench."""

import numpy as np
import pytest
from widget_helpers import get_tab_text, get_text

import gedt_lab as gl
from gedt_lab.widgets import Workbench


def build_dataset(is_quantitative):
    """Simulate an interaction of V1 and V2, beside separate effects of V3 and V4."""
    rng = np.random.default_rng(0)
    X = gl.simulate("xor-1", 600, 600, snps=8, random_state=0).X * 0 + rng.binomial(
        2, 0.5, (1200, 8)
    )
    score = 2.5 * ((X.V1 + X.V2) % 2) + 1.1 * X.V3 + 1.1 * X.V4 - 3.4 + rng.logistic(size=1200)
    return gl.Dataset(X, (score if is_quantitative else (score > 0).astype(int)).rename("y"))


def evolve_workbench(is_quantitative, kind):
    workbench = Workbench(build_dataset(is_quantitative))
    workbench["Evolution"].panel.dispatch_event("set", "kind", kind)
    workbench["Evolution"].run("fast")
    workbench["Evolution"].wait()
    return workbench


def test_regression_tree_lists_explains_and_replays():
    workbench = evolve_workbench(True, "tree")
    inspector, explainer, state = workbench["Tree"], workbench["Explain"], workbench.state
    (X, y), leaf = state.held_out, state.tree.leaves[0]
    inspector.panel.dispatch_event("node", leaf)
    assert inspector.samples.index.equals(X.index[state.tree.route(X) == leaf])
    assert inspector.rules.by_node[leaf].mean == pytest.approx(y[inspector.samples.index].mean())
    assert inspector.export("csv").file_name == "rules-held-out.csv"
    before = explainer.explanation
    explainer.panel.dispatch_event("flip", 0)
    assert (explainer.explanation.prediction > before.baseline) != (
        before.prediction > before.baseline
    )
    stepper = workbench["Derivation"]
    stepper.genome = [0, 2, 1, 0, 1, 1, 1, 0]
    stepper.open_tree()
    assert state.tree.variables == ["V3"]
    assert "Held-out (300)" in get_tab_text(workbench, "Tree")


@pytest.mark.parametrize("is_quantitative", [False, True])
def test_each_term_of_a_sum_opens_and_leads_to_its_own_genome(is_quantitative):
    workbench = evolve_workbench(is_quantitative, "additive")
    inspector, explainer, state = workbench["Tree"], workbench["Explain"], workbench.state
    model, X = workbench.model, state.held_out.X
    workbench.tab = "Tree"
    assert inspector.panel.html.count('data-term="') == len(model.trees_) >= 3
    for index, tree in enumerate(model.trees_):
        inspector.panel.dispatch_event("term", index)
        inspector.panel.dispatch_event("node", tree.leaves[0])
        expected = X.index[tree.route(X) == tree.leaves[0]]
        assert inspector.samples.index.equals(expected)
        assert inspector.rules.by_node[tree.leaves[0]].support == len(expected)
        workbench.tab = "Explain"
        explainer.panel.dispatch_event("term", index)
        assert f"Rule {explainer.explanation.terms[index].rule.name} applies" in get_text(
            explainer.panel
        )
        explainer.panel.dispatch_event("codons", 0)
        assert state.individual.genome == tuple(model.genomes_[index])
    exec(inspector.export("py").content, namespace := {})
    assert namespace["predict"](X.iloc[0]) == pytest.approx(model.predict(X)[0])
    explainer.panel.dispatch_event("genotype", "0=")
    assert explainer.explanation.missing == [state.tree.variables[0]]
    for kind in ("txt", "csv", "sql", "svg", "samples"):
        assert len(inspector.export(kind).content) > 100


def test_additive_kind_does_not_inherit_the_classic_search():
    dashboard = Workbench()["Evolution"]
    dashboard.panel.dispatch_event("set", "search", "classic")
    dashboard.panel.dispatch_event("set", "kind", "additive")
    assert dashboard.build_estimator().search == "guided"
    assert "Classic" not in dashboard.sections["controls"]
    dashboard.panel.dispatch_event("set", "kind", "tree")
    assert dashboard.build_estimator().search == "classic"
