import pandas as pd
from playwright.sync_api import expect

OPEN_WORKBENCH = """
cohort = gl.simulate_cohort(
    2000, 100, populations=2, fst=0.1, ancestry_effect=0.6, age=0.5, main_effects=[0.6],
    products=[0.7], random_state=0,
)
workbench = gl.widgets.Workbench(cohort, tab="Findings")
workbench
"""


def test_click_on_a_finding_draws_its_tree_and_its_effect(lab):
    output = lab.display_output(OPEN_WORKBENCH)
    view = output.locator(".gl-findings")
    row = view.get_by_role("row").filter(has=lab.page.get_by_text("main effect", exact=True))
    expect(row).to_have_count(1, timeout=120_000)
    snp = lab.evaluate_code("print(cohort.effects[0][0])")
    row.click()
    expect(view.locator(".gl-statistics th").first).to_have_text(snp)
    expect(view.locator("svg.gl-graph")).to_contain_text(snp)
    expect(view).to_contain_text("Adjusted for age, 1 ancestry component")
    view.get_by_role("button", name="Held out").click()
    expect(view).to_contain_text("never saw these samples")
    with lab.page.expect_download() as download:
        view.get_by_role("button", name="effect.csv").click()
    assert 495 <= pd.read_csv(download.value.path())["samples"].sum() <= 500
    view.get_by_role("button", name="Manhattan").click()
    expect(view.get_by_role("img", name="additive test")).to_be_visible()
    with lab.page.expect_download() as download:
        view.get_by_role("button", name="PDF").click()
    assert download.value.path().read_bytes().startswith(b"%PDF")
