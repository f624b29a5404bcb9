from xml.etree import ElementTree

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, roc_auc_score

import gedt_lab as gl
from gedt_lab.networks import Network

DATA = gl.simulate("xor-2", 100, 100, 4, missing=0.02, random_state=0)


def render_report(network, X, y):
    return network.report(X, y)._repr_html_()


def get_labels(network):
    texts = ElementTree.fromstring(network.to_graphviz().render_inline_svg()).iter(
        "{http://www.w3.org/2000/svg}text"
    )
    return sorted(text.text for text in texts)


def test_the_drawing_folds_weights_and_draws_each_input_once():
    network = Network.parse("PS([(1 + 2) * V1_a, (0.5 - 2) * PM([V1_a, V2_b]), 4])", DATA.X)
    neurons, weights = ["PS", "subtract", "PM", "multiply"], ["3 (first)", "−1.5", "4"]
    assert get_labels(network) == sorted(["V1_a", "V2_b", *neurons, *weights, "case if", "≥ 0.5"])


def test_names_are_escaped():
    name = '<b>"a" & \\N</b>'
    X = pd.DataFrame({name: [0.5, 1.5, 7.0]})
    network = Network.parse(f"PA([`{name}`])", X)
    assert name in get_labels(network)
    assert "<b>&quot;" not in (html := render_report(network, X, [0, 1, 1])) and name not in html


def test_classifier_report():
    network = gl.GENNClassifier(random_state=0).fit(DATA.X, DATA.y).network_
    html = network.report(DATA.X, DATA.y)._repr_html_()
    assert f"AUC {roc_auc_score(DATA.y, network.output(DATA.X)):.3f}" in html
    assert f"{DATA.X[DATA.causal].isna().any(axis=1).mean():.1%} lack an input" in html
    assert "gl-confusion" in html and html.count("data-genotypes=") == 9
    cases = DATA.y == 1
    assert "needs both cases and controls" in render_report(network, DATA.X[cases], DATA.y[cases])


def test_regressor_report():
    y = DATA.y * 30 + np.random.default_rng(0).normal(200, 10, 200)
    model = gl.GENNRegressor(random_state=0).fit(DATA.X, y)
    html = render_report(model.network_, DATA.X, y)
    assert f"R² {r2_score(y, model.predict(DATA.X)):.3f}" in html
    assert f"<b>{y[(DATA.X[DATA.causal] == 1).all(axis=1)].mean():.0f}</b>" in html


def test_a_model_says_whether_it_found_anything():
    noise = gl.simulate("null", 100, 100, 4, random_state=0)
    found = gl.GENNClassifier(random_state=0).fit(DATA.X, DATA.y)
    assert "Strong evidence for" in found._repr_html_()
    assert found.network_.formula in found.front_[2]._repr_html_()
    assert (
        "No evidence that any"
        in gl.GENNClassifier(random_state=0).fit(noise.X, noise.y)._repr_html_()
    )
    classic = gl.GPNNClassifier(generations=3, random_state=0).fit(noise.X, noise.y)
    assert "No evidence for this network" in classic._repr_html_()
