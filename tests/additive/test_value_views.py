"""The views of regression trees and additive models."""

import re
from html import unescape

import pytest

import gedt_lab as gl
from gedt_lab.views.candidates import render_full_phenotype, render_performance

NAME = '<script>a&"b'
DATA = gl.simulate_cohort(
    900, 8, age=0.8, main_effects=[0.8], quantitative=True, missing=0.05, random_state=0
)
X = DATA.X.rename(columns={"age": NAME})
OUTCOMES = {
    gl.GEDTRegressor: DATA.y,
    gl.AdditiveGEDTRegressor: DATA.y,
    gl.AdditiveGEDTClassifier: (DATA.y > 0).map({True: "<i>ill", False: "control"}),
}


def extract_text(html):
    return unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]*>", " ", html))


@pytest.mark.parametrize("estimator", OUTCOMES)
def test_every_view_escapes_user_text(estimator):
    model = estimator(random_state=0).fit(X, y := OUTCOMES[estimator])
    phenotype = model.phenotype_
    rules = phenotype.rules() if estimator is gl.GEDTRegressor else phenotype.scorecard()
    pages = [
        shown._repr_html_() for shown in (model, model.best_, rules, phenotype.explain(X.iloc[0]))
    ]
    pages.append(render_full_phenotype(model.best_, lambda shown: shown.to_graphviz()))
    pages.append(phenotype.to_graphviz().render_inline_svg())
    assert [NAME in extract_text(page) for page in pages] == [True] * len(pages)
    pages.append(render_performance(model.best_, X, y))
    assert not any("<script>" in page or "<i>ill" in page for page in pages)


@pytest.mark.parametrize("estimator", OUTCOMES)
def test_constant_model_displays(estimator):
    model = estimator(random_state=0).fit(
        X, OUTCOMES[estimator].sample(frac=1, random_state=0).to_numpy()
    )
    assert "No evidence" in extract_text(model._repr_html_())
    assert "predicts" in extract_text(model.phenotype_.explain(X.iloc[0])._repr_html_())


def test_report_shows_leaf_intervals_and_r2():
    model = gl.GEDTRegressor(random_state=0).fit(X, DATA.y)
    text = extract_text(model.tree_.report(X, DATA.y)._repr_html_()).replace("−", "-")
    assert f"R² {model.score(X, DATA.y):.3f}" in text
    assert all(rule.interval_text in text for rule in model.tree_.rules())


def test_waterfall_bars_are_contiguous():
    model = gl.AdditiveGEDTRegressor(random_state=0).fit(X, DATA.y).model_
    explanation = model.explain(X.iloc[0])
    bars = re.findall(r'<i style="left:([\d.]+)%;width:([\d.]+)%', explanation._repr_html_())
    position, *_ = map(float, bars[0])
    for (left, width), term in zip(bars[1:-1], explanation.terms, strict=True):
        ends = [float(left), float(left) + float(width)][:: 1 if term.value > 0 else -1]
        assert ends[0] == pytest.approx(position, abs=0.03)
        position = ends[1]
    assert float(bars[-1][0]) == pytest.approx(position, abs=0.03)


def test_drawing_options_are_applied():
    tree = gl.GEDTRegressor(random_state=0).fit(X, DATA.y).tree_
    graph = tree.to_graphviz(font="Times", orientation="horizontal", max_depth=1)
    assert "rankdir=LR" in graph.source and "Helvetica" not in graph.source
    assert graph.source.count(" -> ") == len(tree.children[0])
