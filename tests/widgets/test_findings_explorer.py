from io import StringIO

import pandas as pd
import pytest
from widget_helpers import get_text

import gedt_lab as gl


@pytest.fixture(scope="module")
def cohort():
    effects = {"age": 0.5, "main_effects": [0.7], "products": [0.8]}
    return gl.simulate_cohort(1200, 50, **effects, random_state=0)


@pytest.fixture(scope="module")
def workbench(cohort):
    workbench = gl.widgets.Workbench(cohort, tab="Findings")
    workbench["Evolution"].wait()
    return workbench


def test_selected_row_gives_its_effect_and_opens_its_tree(workbench):
    view = workbench["Findings"]
    for rank in (1, 2):
        view.panel.dispatch_event("interaction", rank)
        variables = workbench.model.interactions_.loc[rank, "variables"]
        assert view.effect.variables == list(variables)
        view.panel.dispatch_event("open_tree")
        assert (workbench.tab, set(workbench.state.tree.columns)) == ("Tree", set(variables))
        workbench.tab = "Findings"


def test_held_out_effect_uses_no_training_row(workbench):
    view = workbench["Findings"]
    view.samples = "held-out"
    expected = gl.estimate_effect(*workbench.state.held_out, view.effect.variables, ["age"])
    pd.testing.assert_frame_equal(view.effect.table, expected.table)


@pytest.mark.parametrize(
    ("page", "table", "column"),
    [
        ("qq", "snps", "p_value"),
        ("loci", "findings", "p_corrected"),
        ("quality", "variants", "maf"),
    ],
)
def test_page_saves_its_table(workbench, page, table, column):
    panel = workbench["Findings"].panel
    panel.dispatch_event("page", page)
    assert f"{table}.csv" in get_text(panel) and "<img" in panel.html
    assert column in pd.read_csv(StringIO(panel.dispatch_event("save_table", table).content))


def test_model_without_data_still_shows_its_table_and_manhattan_plot(workbench):
    view = gl.widgets.FindingsExplorer(workbench.model)
    assert "Corrected p" in get_text(view.panel) and "Load data" in get_text(view.panel)
    view.page = "manhattan"
    assert "<img" in view.panel.html
    with pytest.raises(ValueError, match="rank must be from 1 to"):
        view.rank = 1000


def test_quantitative_trait_gives_mean_differences():
    data = gl.simulate_cohort(400, 10, products=[0.8], quantitative=True, random_state=0)
    view = gl.widgets.FindingsExplorer(data=data)
    assert set(view.effect.variables) == set(data.causal)
    assert "Difference (95% CI)" in get_text(view.panel)


def test_classic_search_has_no_table(cohort):
    classic = gl.GEDTClassifier(search="classic", population=20, generations=2, random_state=0)
    assert "Only the guided search" in get_text(gl.widgets.FindingsExplorer(classic, cohort).panel)


def test_new_data_clears_the_findings(workbench):
    workbench.state.use_data(gl.example("noise"))
    assert "Corrected p" not in get_text(workbench["Findings"].panel)
