import re
import sys
import xml.etree.ElementTree as xml
from copy import copy
from dataclasses import replace
from html import unescape

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score

import gedt_lab as gl
from gedt_lab.association.verdicts import describe_model
from gedt_lab.views import figures, model_summary
from gedt_lab.views.candidates import render_model
from gedt_lab.views.charts import Series, Viewport, compute_ticks, render_chart
from gedt_lab.views.evolution import FitnessScale, render_variable_use

MARKUP_NAME = '<b>a&"$\\b$'


def extract_text(html):
    return unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]+>", " ", html))


def fit_example(name, **options):
    data = gl.example(name)
    return gl.GEDTClassifier(random_state=0, **options).fit(data.X, data.y)


@pytest.fixture(scope="module")
def model_with_finding():
    return fit_example("interaction")


def test_a_finding_names_its_variables_and_tells_joint_from_main_effects(model_with_finding):
    headline, effect, *_ = describe_model(model_with_finding)
    assert headline.startswith("Strong evidence")
    assert set(re.findall(r"V\d+", headline)) == {"V3", "V11"}
    assert "interact" in effect
    html = model_with_finding._repr_html_()
    assert "gl-verdict gl-found" in html
    assert "V3 × V11" in extract_text(html)
    assert "no better" in extract_text(html)


def test_noise_says_no_evidence_and_marks_the_candidates_that_it_offers():
    model = fit_example("noise")
    html = render_model(model)
    assert describe_model(model)[0].startswith("No evidence")
    assert "gl-verdict gl-found" not in html
    assert re.search(r"The closest candidate\s+no evidence", extract_text(html))
    assert (
        extract_text(model_summary.render_front(model)).count("no evidence")
        == len(model.front_) - 1
    )
    assert "no evidence" in extract_text(model.front_[2]._repr_html_())


def test_a_classic_tree_fitted_to_noise_does_not_look_like_a_finding():
    model = fit_example("noise", search="classic", generations=20)
    assert model.variables_
    assert describe_model(model)[0] == "No evidence for this tree."
    assert re.search(r"The tree\s+no evidence", extract_text(render_model(model)))


def test_weak_evidence_asks_for_a_permutation_test(model_with_finding):
    weak = copy(model_with_finding)
    weak.best_ = replace(model_with_finding.best_, evidence=1.2)
    assert describe_model(weak)[0].startswith("Weak evidence")
    assert "permutation test" in " ".join(describe_model(weak))
    assert "They interact" not in model_summary.render_verdict(weak)
    assert "gl-found" not in model_summary.render_verdict(weak)


def test_an_incomplete_search_is_reported(model_with_finding):
    assert not re.search(
        "interrupted|pairs were searched", " ".join(describe_model(model_with_finding))
    )
    data = gl.simulate("null", 50, 50, 400, random_state=0)
    model = gl.GEDTClassifier(effort=1e-5, random_state=0).fit(data.X, data.y)
    assert f"Only {model.coverage_[2]:.0%} of all pairs" in extract_text(model._repr_html_())
    run = model.start(data.X, data.y)
    run.step(), run.step()
    run.interrupted = True
    assert "interrupted after 2 generations" in extract_text(model.adopt(run)._repr_html_())


def test_names_are_escaped_in_every_view_and_figure():
    data = gl.example()
    model = gl.GEDTClassifier(random_state=0)
    run = model.start(data.X.rename(columns={"V3": MARKUP_NAME}), data.y).finish()
    model.adopt(run)
    use = render_variable_use(run.log.tabulate_variable_use(), [MARKUP_NAME])
    for html in render_model(model), model.best_._repr_html_(), run._repr_html_(), use:
        assert "<b>a&" not in html
    assert MARKUP_NAME in extract_text(render_model(model))
    assert f"★ {MARKUP_NAME}" in extract_text(use)
    for figure in figures.front_figure(model), figures.variable_use_figure(run, [MARKUP_NAME]):
        assert figure._repr_png_()[0].startswith(b"\x89PNG")


def test_figures_plot_the_models_own_numbers_without_pyplot(model_with_finding):
    had_pyplot = "matplotlib.pyplot" in sys.modules
    history, front = (
        figures.history_figure(model_with_finding),
        figures.front_figure(model_with_finding),
    )
    best, _, chance = history.axes[0].lines
    assert list(best.get_ydata()) == list(model_with_finding.history_["best_fitness"])
    assert list(chance.get_ydata()) == [0, 0]
    assert list(front.axes[0].lines[1].get_ydata()) == [
        c.evidence for c in model_with_finding.front_.values()
    ]
    assert history._repr_png_()[0].startswith(b"\x89PNG")
    assert ("matplotlib.pyplot" in sys.modules) == had_pyplot


def test_the_chance_line_is_the_score_of_a_constant_prediction():
    data = gl.simulate("null", 30, 90, 5, random_state=0)
    all_cases_f1 = f1_score(data.y, np.ones(120, int))
    for fitness, chance in {"accuracy": 0.75, "f1": all_cases_f1, "balanced_accuracy": 0.5}.items():
        model = gl.GEDTClassifier(search="classic", fitness=fitness, generations=1, random_state=0)
        run = model.start(data.X, data.y).finish()
        assert FitnessScale.from_source(run).chance == pytest.approx(chance)
        assert FitnessScale.from_source(model.adopt(run)) == FitnessScale.from_source(run)


def test_a_run_on_text_shows_its_best_sentence_before_and_after_it_begins():
    run = gl.evolve(
        "<s> ::= a | a<s>", len, generations=3, population=10, random_state=0, finish=False
    )
    assert "has not begun" in run._repr_html_()
    assert run.finish().best.text in extract_text(run._repr_html_())


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.floats(-1e12, 1e12) | st.sampled_from([np.nan, -np.inf]), max_size=20))
def test_any_curve_stays_inside_its_chart(values):
    chart = render_chart("t", [Series("", np.array(values, float))], Viewport(300, 150, (0, 20)))
    path = xml.fromstring(chart).find(".//path[@class='gl-line-main']").get("d")
    points = np.array(re.findall(r"(-?[\d.]+) (-?[\d.]+)", path), float).reshape(-1, 2)
    assert len(points) == np.isfinite(values).sum()
    assert ((points >= 0) & (points <= (300, 150))).all()


def test_ticks_are_round_and_enclose_the_values():
    assert compute_ticks(0.5, 0.633, 4) == pytest.approx([0.5, 0.55, 0.6, 0.65])
    assert list(compute_ticks(-24, 76, 4)) == [-50, 0, 50, 100]


def test_fitness_scale_of_a_fitted_regressor():
    data = gl.simulate("xor-1", 40, 40, 3, random_state=0)
    model = gl.GEDTRegressor(random_state=0).fit(data.X, data.y + np.linspace(0, 1, 80))
    assert FitnessScale.from_source(model) == ("Evidence", 0)
