from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from matplotlib.patches import PathPatch
from matplotlib.text import Text

import gedt_lab as gl
from gedt_lab.association.effects_findings import FindingEffects, tabulate_result_files
from gedt_lab.views.findings_figures import plot_components, plot_loci, plot_manhattan, plot_qq
from gedt_lab.views.p_values import format_p_statement, format_p_value


@pytest.fixture(scope="module")
def cohort():
    structure = {"populations": 2, "fst": 0.1, "ancestry_effect": 0.7, "duplicates": 0.1}
    effects = {"age": 0.5, "main_effects": [0.6], "products": [0.7]}
    return gl.simulate_cohort(1500, 120, **structure, **effects, random_state=0)


@pytest.fixture(scope="module")
def model(cohort):
    return gl.GEDTClassifier(random_state=0, progress=False).fit(cohort.X, cohort.y)


def list_figure_texts(figure):
    figure.savefig(BytesIO(), format="svg")
    return [text.get_text() for text in figure.findobj(Text)]


@pytest.mark.parametrize(
    ("p", "expected"),
    [(0.0312, "0.031"), (9.99e-5, "1.0×10⁻⁴"), (0, "< 10⁻³⁰⁰"), (1, "1"), (np.nan, "–")],
)
def test_p_value_format(p, expected):
    assert format_p_value(p) == expected


def test_manhattan_plot_has_every_snp_in_genome_order(cohort, model):
    figure = plot_manhattan(model)
    x, y = figure.axes[0].collections[0].get_offsets().data.T
    assert y == pytest.approx(-np.log10(model.snp_statistics_["p_value"].to_numpy()))
    assert (np.diff(x) > 0).all()
    assert {*cohort.causal, "1", "10", "Chromosome"} <= set(list_figure_texts(figure))
    assert len(figure.findobj(PathPatch)) == 1


def test_qq_plot_shows_the_confounding_that_was_removed(model):
    unadjusted, adjusted, _ = (c.get_offsets().data for c in plot_qq(model).axes[0].collections[1:])
    assert np.median(unadjusted[:, 1] / unadjusted[:, 0]) > 3
    assert np.median(adjusted[:, 1] / adjusted[:, 0]) == pytest.approx(1, abs=0.4)


def test_first_component_separates_the_populations(cohort):
    points = plot_components(cohort.X, cohort.population).axes[0].collections[0]
    correlation = np.corrcoef(points.get_offsets()[:, 0], points.get_facecolors()[:, 0])[0, 1]
    assert abs(correlation) > 0.9


def test_loci_network_labels_the_interaction_with_its_corrected_p(cohort, model):
    (p,) = model.interactions_.query("verdict == 'interaction'")["p_corrected"]
    texts = [text.split("\n")[0] for text in list_figure_texts(plot_loci(model))]
    assert {*cohort.causal, format_p_statement(p), "main effect"} <= set(texts)


def test_model_display_has_the_corrected_p_and_the_covariate(model):
    (p,) = model.interactions_.query("verdict == 'interaction'")["p_corrected"]
    assert f"<td>{format_p_value(p)}</td>" in model._repr_html_()
    assert ">covariate<" in model._repr_html_()


def test_finding_effects_use_the_models_adjustment(cohort, model):
    effect = FindingEffects(model, cohort.X, cohort.y).estimate_effect(cohort.effects[1])
    assert effect.covariates == ("age", "ancestry PC1")
    assert effect.table["samples"].sum() == 1350


def test_ancestry_removes_a_confounded_effect(cohort, model):
    snp = model.snp_statistics_.drop(cohort.causal)["p_unadjusted"].idxmin()
    crude, adjusted = (gl.estimate_effect(cohort.X, cohort.y, snp, ancestry=k) for k in (0, "auto"))
    assert crude.tests.p["trend"] < 1e-6 < 1e-3 < adjusted.tests.p["trend"]


def test_result_files_have_a_row_per_genotype_and_snp(cohort, model):
    tables = tabulate_result_files(model, cohort.X, cohort.y)
    pair = tables["effects"].set_index("variables").loc[" × ".join(cohort.effects[1])]
    assert (len(pair), pair["reference"].sum(), pair["samples"].sum()) == (9, 1, 1350)
    assert "interaction_risk" in tables["effect-tests"]["test"].tolist()
    assert tables["snps"]["snp"].tolist() == cohort.X.columns[:120].tolist()


@pytest.mark.parametrize("is_trait", [False, True])
@pytest.mark.parametrize("variable_count", [1, 2, 3])
def test_effect_views_keep_user_text_literal(variable_count, is_trait):
    rng, names = np.random.default_rng(0), ["<b>$\\x$", "$a_$", "age"][:variable_count]
    columns = [rng.binomial(2, 0.15, 90), rng.choice(["<i>", "$\\y$"], 90), rng.normal(size=90)]
    X = pd.DataFrame(dict(zip(names, columns, strict=False)))
    y = pd.Series(rng.normal(size=90) if is_trait else rng.random(90) < 0.2, name="$\\z$")
    effect = gl.estimate_effect(X, y, names)
    assert "&lt;b&gt;$\\x$" in effect._repr_html_()
    assert "<i>" not in effect._repr_html_()
    for figure in (effect.plot(), effect.plot_grid()):
        assert "<b>\\$\\x\\$" in list_figure_texts(figure)


def test_genotype_grid_puts_each_count_in_its_cell(cohort):
    first, second = cohort.effects[1]
    axes = gl.estimate_effect(cohort.X, cohort.y, [first, second]).plot_grid().axes[0]
    texts = {text.get_position(): text.get_text() for text in axes.texts}
    outcomes = cohort.y[(cohort.X[first] == 1) & (cohort.X[second] == 0)]
    assert texts[1, 0.1] == f"{(1 - outcomes).sum()} | {outcomes.sum()}"
    assert (axes.get_xlabel(), axes.get_ylabel()) == (first, second)


def test_manhattan_plot_needs_snps(cohort):
    model = gl.GEDTClassifier(random_state=0, progress=False).fit(cohort.X[["age"]], cohort.y)
    with pytest.raises(gl.DataError, match="no SNP statistics"):
        plot_manhattan(model)
