import json
import re

from playwright.sync_api import expect

import gedt_lab as gl
from gedt_lab.bundled import get_bundled_directory

LONG_TIMEOUT = {"timeout": 120_000}


def get_button(output, name):
    return output.get_by_role("button", name=name, exact=True)


def expect_active_tab(output, name):
    expect(output.get_by_role("tab", name=name)).to_have_attribute("aria-selected", "true")


def test_run_pause_step_and_resume_do_not_block_the_kernel(lab):
    output = lab.display_output("dashboard = gl.widgets.EvolutionDashboard(); dashboard")
    output.get_by_label("Search").select_option("classic")
    output.get_by_label("Speed").select_option("slow")
    get_button(output, "Run").click()
    expect(output).to_contain_text("Running: generation", **LONG_TIMEOUT)
    assert lab.evaluate_code("dashboard.status") == "'running'"
    get_button(output, "Pause").click()
    expect(output).to_contain_text("Paused at")
    generation_count = int(lab.evaluate_code("dashboard.wait(); len(dashboard.model.history_)"))
    get_button(output, "Step").click()
    expect(output).to_contain_text(f"Paused at generation {generation_count} of 42")
    output.locator("[data-member='1']").click()
    expect(output).to_contain_text("Rank 1 in the population")
    output.get_by_label("Speed").select_option("fast")
    get_button(output, "Resume").click()
    expect(output).to_contain_text("On 100 held-out samples")
    output.get_by_role("slider").press("ArrowLeft")
    expect(output).to_contain_text("The best by generation 41")
    with lab.page.expect_download() as download:
        get_button(output, "Save model").click()
    assert gl.load(download.value.path()).tree_.text == lab.evaluate_code(
        "print(dashboard.model.tree_)"
    )


def test_launcher_notebook_opens_a_workbench_with_linked_tabs(lab):
    notebook = json.loads(
        (get_bundled_directory("notebooks") / "workbench.ipynb").read_text(encoding="utf-8")
    )
    assert notebook["cells"][0]["cell_type"] == "code"
    output = lab.display_output("".join(notebook["cells"][0]["source"]))
    expect(output.get_by_role("tab")).to_have_text(
        ["Grammar", "Derivation", "Evolution", "Experiment", "Findings", "Tree", "Explain"]
    )
    output.get_by_role("tab", name="Tree").click()
    expect(output).to_contain_text("Confusion matrix", **LONG_TIMEOUT)
    output.locator("g[data-node='3']:visible").click()
    output.locator("[data-sample]:visible").first.click()
    expect_active_tab(output, "Explain")
    expect(output.get_by_text(re.compile("The tree predicts .* for sample"))).to_be_visible()
    output.locator("[data-codons]:visible").first.click()
    expect_active_tab(output, "Derivation")
    expect(output.get_by_text(re.compile(r"Step [1-9]\d* of"))).to_be_visible()
    output.get_by_role("tab", name="Evolution").click()
    output.locator("[data-front='1']").click()
    get_button(output, "Open in Tree").click()
    expect_active_tab(output, "Tree")
    expect(output.get_by_text("No evidence for this tree.")).to_be_visible()


def test_upload_larger_than_one_jupyter_message_is_complete(lab, tmp_path):
    data = gl.simulate("xor-1", 3000, 3000, 1000, random_state=0)
    path = tmp_path / "large.csv"
    data.X.assign(status=data.y).to_csv(path, index=False)
    assert path.stat().st_size > 11e6
    output = lab.display_output("workbench = gl.widgets.Workbench(tab='Evolution'); workbench")
    output.locator(".gl-databar input[type=file]").set_input_files(path)
    expect(output).to_contain_text("large.csv · 6,000 samples · 1,000 variables")
    assert int(lab.evaluate_code("print(workbench.state.data.X.sum().sum())")) == data.X.sum().sum()
    output.get_by_label("Case").select_option("0")
    expect(output.get_by_label("Case")).to_have_value("0")
    assert lab.evaluate_code("print(workbench.state.data.y.iloc[0])") == str(1 - data.y.iloc[0])
