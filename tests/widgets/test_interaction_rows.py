import pytest

import gedt_lab as gl
from gedt_lab.widgets import Workbench


def check_rows_open_in_tree(workbench):
    dashboard = workbench["Evolution"]
    for row in dashboard.model.interactions_.head(3).itertuples():
        assert f'data-interaction="{row.Index}"' in dashboard.panel.html
        dashboard.panel.dispatch_event("interaction", row.Index)
        dashboard.panel.dispatch_event("open", "Tree")
        assert workbench.tab == "Tree"
        assert set(workbench.state.tree.variables) == set(row.variables)
        assert "<svg" in workbench["Tree"].panel.html
        if "save_pick" in dashboard.panel.html.replace("-", "_"):
            saved = gl.storage.loads(dashboard.panel.dispatch_event("save_pick").content)
            assert set(saved.variables_) == set(row.variables)


@pytest.mark.parametrize("is_opened", [False, True])
@pytest.mark.parametrize("quantitative", [False, True])
@pytest.mark.parametrize("kind", ["tree", "additive", "genn"])
def test_rows_open_in_tree_for_every_model(kind, quantitative, is_opened):
    effects = {"main_effects": [0.8], "products": [0.9], "quantitative": quantitative}
    workbench = Workbench(gl.simulate_cohort(400, 8, **effects, random_state=0), tab="Evolution")
    dashboard = workbench["Evolution"]
    dashboard.kind = kind
    dashboard.run("fast")
    dashboard.wait()
    if is_opened:
        dashboard.open_model(gl.storage.loads(gl.storage.dumps(dashboard.model)))
    check_rows_open_in_tree(workbench)


def test_row_of_a_model_without_data_asks_for_data():
    data = gl.example()
    dashboard = Workbench(gl.GENNClassifier(random_state=0).fit(data.X, data.y))["Evolution"]
    with pytest.raises(gl.DataError, match="Load data"):
        dashboard.pick_interaction(1)
