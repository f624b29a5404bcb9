"""Sequences in which one view could overwrite another's state, at 1280 x 720."""

import subprocess
import sys

import pandas as pd
import pytest
from playwright.sync_api import expect

import gedt_lab as gl

LONG_TIMEOUT = {"timeout": 120_000}
CLASSIC = "gl.GEDTClassifier(search='classic', population=40, generations=3, random_state=0)"


def open_workbench(lab, arguments=""):
    return lab.display_output(f"workbench = gl.widgets.Workbench({arguments}); workbench")


def click_button(output, name):
    output.get_by_role("button", name=name, exact=True).click()


def open_tab(output, name):
    output.get_by_role("tab", name=name).click()
    expect(output.get_by_role("tab", name=name)).to_have_attribute("aria-selected", "true")


def find_text(output, text):
    return output.get_by_text(text).filter(visible=True).first


def upload_file(output, path):
    output.locator(".gl-databar input[type=file]").set_input_files(path)


def download_file(lab, button_name):
    with lab.page.expect_download() as download:
        click_button(lab.output, button_name)
    return download.value.suggested_filename, download.value.path()


def write_cohort(path, data, labels=(0, 1), alleles=None, drop=()):
    """Write `data` with the outcome `labels`; `alleles` spells each SNP's 0, 1 and 2."""
    X = data.X.drop(columns=list(drop))
    X = X.map(alleles.__getitem__) if alleles else X
    X.assign(status=data.y.map(dict(enumerate(labels)))).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def saved_model(tmp_path_factory):
    directory = tmp_path_factory.mktemp("model")
    data = gl.read(write_cohort(directory / "first.csv", gl.example(), alleles=("TT", "CT", "CC")))
    model = gl.GEDTClassifier(random_state=0).fit(data.X, data.y)
    gl.save(model, directory / "model.json")
    return directory / "model.json", model.tree_.confusion(data.X, data.y).balanced_accuracy


def test_opened_model_is_scored_on_a_second_cohort_or_kept_with_an_error(
    lab, saved_model, tmp_path
):
    (path, score), data = saved_model, gl.example()
    output = open_workbench(lab, f"model={str(path)!r}, tab='Evolution'")
    upload_file(output, write_cohort(tmp_path / "b.csv", data, ("well", "ill"), ("TT", "CT", "CC")))
    expect(find_text(output, f"400 loaded samples: balanced accuracy {score:.1%}")).to_be_visible()
    output.get_by_label("Case").select_option("well")
    expect(find_text(output, f"balanced accuracy {1 - score:.1%}")).to_be_visible()
    open_tab(output, "Tree")
    upload_file(output, write_cohort(tmp_path / "c.csv", data, drop=["V11"]))
    expect(find_text(output, "The opened model is kept")).to_contain_text("V11")
    assert lab.evaluate_code("workbench.state.result.is_opened") == "True"
    assert lab.evaluate_code("workbench.state.tree is workbench.model.tree_") == "True"


def test_missing_value_rule_lists_and_saves_only_its_samples(lab):
    output = open_workbench(lab, "gl.example('cohort'), tab='Tree'")
    output.locator("[data-rows=Training]").click(**LONG_TIMEOUT)
    expect(output.locator("[data-rows=Training]")).to_have_attribute("aria-pressed", "true")
    rule = output.locator("tr[data-fallback]").last
    support = int(rule.locator("td").nth(2).inner_text().split()[-1])
    rule.click()
    expect(output.locator("tr[data-sample]")).to_have_count(support)
    expect(output.locator(".gl-rules tr.gl-on")).to_have_count(1)
    expect(output.locator("tr[data-sample]").first).to_be_in_viewport()
    samples = pd.read_csv(download_file(lab, "Save listed samples")[1])
    assert len(samples) == support
    assert samples["rule_name"].str.startswith("M").all()


def test_generated_code_for_an_upload_runs_in_a_new_interpreter(lab, tmp_path):
    output = open_workbench(lab, f"model={CLASSIC}")
    upload_file(output, write_cohort(tmp_path / "study.csv", gl.example()))
    expect(output).to_contain_text("study.csv · 400 samples")
    click_button(output, "Run")
    expect(output).to_contain_text("held-out samples:", **LONG_TIMEOUT)
    click_button(output, "Cross-validate")
    expect(output.get_by_role("button", name="Save cross-validation")).to_be_visible()
    click_button(output, "Python")
    code = output.locator(".gl-code").inner_text() + "\nprint(model.tree_, validation.test_score)"
    expected = lab.evaluate_code(
        "print(workbench.model.tree_, workbench['Evolution'].validation.test_score)"
    )
    lab.evaluate_code("workbench.data_bar.upload._root.cleanup()")  # as when the kernel stops
    command = [sys.executable, "-c", code]
    assert (
        subprocess.check_output(command, cwd=lab.working_directory, text=True).strip() == expected
    )


def test_typed_grammar_and_genome_and_finished_result_are_kept(lab, tmp_path):
    output = open_workbench(lab, f"model={CLASSIC}, tab='Grammar'")
    text_area, presets = output.locator("textarea"), output.locator("select[data-preset]")
    text_area.fill("<s> ::= mine | ours")
    expect(presets).to_have_value("your own")
    (tmp_path / "wrong.txt").write_text("a shopping list")
    output.locator("input[type=file]:not([multiple])").set_input_files(tmp_path / "wrong.txt")
    expect(text_area).to_have_value("a shopping list")
    presets.select_option("thesis")
    expect(output.locator(".gl-valid")).to_contain_text("decision trees")
    text_area.press("#")
    expect(presets).to_have_value("your own 2")
    presets.select_option("your own")
    expect(text_area).to_have_value("<s> ::= mine | ours")
    presets.select_option("automatic")

    open_tab(output, "Derivation")
    click_button(output, "Edit")
    output.locator("[data-genome]").fill("0 7 1 1 1 0 1 1")
    lab.page.keyboard.press("Enter")
    output.locator("[data-source]").select_option("additive")
    open_tab(output, "Explain")
    click_button(output, "Next ›")
    expect(find_text(output, "2 of ")).to_be_visible()
    open_tab(output, "Derivation")
    expect(output.locator("[data-genome]")).to_have_value("0 7 1 1 1 0 1 1")

    open_tab(output, "Evolution")
    expect(output.get_by_role("button", name="Step", exact=True)).to_be_disabled()
    click_button(output, "Open in Derivation")
    find_text(output, "back to your genome").click()
    expect(output.locator("[data-genome]")).to_have_value("0 7 1 1 1 0 1 1")


def test_quiz_restarts_scores_and_reveals_no_answer(lab):
    output = lab.display_output("gl.widgets.DerivationStepper()")
    sentence, count = output.locator(".gl-said"), output.locator(".gl-count")
    click_button(output, "Cross")
    for _ in range(2):
        click_button(output, "Quiz")
        expect(sentence).to_contain_text("Which is taken?")
        expect(sentence).to_be_in_viewport()
        expect(output.locator(".gl-drawer")).to_have_count(0)
        lab.page.keyboard.press("End")
        output.locator(".gl-growth [data-step]").last.click()
        output.locator("[data-answer='1']").click()
        expect(output.locator(".gl-incorrect")).to_contain_text("Not 1")
        expect(count).to_have_text("Step 2")
        output.locator("[data-answer='0']").click()
        expect(output.locator(".gl-correct")).to_be_visible()
        lab.page.keyboard.press("End")
        output.locator("[data-typed]").fill("V1")
        lab.page.keyboard.press("Enter")
        expect(output).to_contain_text("Score: 1 of 2")
        lab.page.keyboard.press("ArrowRight")
        expect(count).to_have_text("Step 4")
        click_button(output, "Quiz")
        expect(count).to_have_text("Step 4 of 30")


def test_grammar_error_is_shown_at_the_edited_line(lab):
    output = lab.display_output("gl.widgets.GrammarEditor()")
    lines = output.locator("textarea").input_value().split("\n")
    lines[3] = lines[3].replace("<val1>", "<val2>")
    output.locator("textarea").fill("\n".join(lines))
    expect(output.locator(".gl-error")).to_contain_text("Line 4:")


def test_cross_validation_and_tree_belong_to_the_displayed_model(lab):
    output = open_workbench(lab, f"model={CLASSIC}")
    click_button(output, "Run")
    expect(output).to_contain_text("held-out samples:", **LONG_TIMEOUT)
    output.get_by_label("Search").select_option("guided")
    click_button(output, "Cross-validate")
    expect(find_text(output, "Cross-validation on all samples")).to_contain_text("classic search")
    click_button(output, "Reset")
    expect(output).to_contain_text("Earlier results (1)")
    assert lab.evaluate_code("print(workbench.state.tree)") == "None"
    find_text(output, "Earlier results").click()
    click_button(output, "Restore")
    output.get_by_label("Model").select_option("genn")
    lab.evaluate_code("workbench['Evolution'].settings |= {'population': 20, 'generations': 2}")
    click_button(output, "Run")
    expect(output).to_contain_text("This network on", **LONG_TIMEOUT)
    open_tab(output, "Tree")
    expect(find_text(output, "This view is for trees.")).to_be_visible()
    expect(output.locator(".gl-tree-box")).to_have_count(0)


def test_views_agree_on_rule_numbers_and_codon_names(lab):
    output = lab.display_output("""
from gedt_lab.widgets.inspected_tree import Individual
workbench = gl.widgets.Workbench()
state, grammar = workbench.state, gl.Grammar.load("thesis", 20)
grammar = grammar.fill(grammar.filled, gl.grammar.Reading(genome="mcge"))
genome = gl.Tree.parse("V3 0 (V3 0 - 1 + 2 +) 1 (V11 0 + 1 - 2 +) 2 +").to_genome(grammar)
individual = Individual(grammar, tuple(genome.tolist()))
state.show_tree(gl.Tree.from_derivation(individual.derive()).with_data(*state.training), individual)
workbench.tab = "Tree"
workbench""")
    click_button(output, "Simplified")
    expect(output).to_contain_text("2 rules fewer")
    output.locator(".gl-rules tr[data-node='4']").click()
    expect(output.locator(".gl-samples h4")).to_contain_text("Rule 3:")
    output.locator("tr[data-sample]").first.click()
    expect(find_text(output, "Rule 3 fired")).to_be_visible()
    link = output.locator("[data-codons]:visible").last
    codon_name = link.inner_text().split(" and ")[0]
    link.click()
    expect(output.locator(".gl-said")).to_contain_text(codon_name, ignore_case=True)
    expect(output.locator(".gl-said")).to_be_in_viewport()
    expect(output.locator(".gl-growth .gl-follow").first).to_be_in_viewport()
    step_count = int(lab.evaluate_code("workbench['Derivation'].step"))
    output.locator(".gl-said").click()
    lab.page.keyboard.press("ArrowRight")
    expect(output.locator(".gl-count")).to_contain_text(f"Step {step_count + 1} of")
    open_tab(output, "Tree")
    expect(output.locator(".gl-samples h4")).to_be_visible()


def test_one_choice_of_rows_applies_to_both_tabs_and_every_download(lab):
    output = open_workbench(lab, "tab='Tree'")
    for rows in ("Training", "Held-out"):
        output.locator(f"[data-rows={rows}]:visible").click(**LONG_TIMEOUT)
        expect(output.locator(f"[data-rows={rows}]:visible")).to_have_attribute(
            "aria-pressed", "true"
        )
        count = output.locator("[data-cell='0,1']").inner_text()
        for button_name in ("CSV", "SVG"):
            name, path = download_file(lab, button_name)
            assert rows.lower() in name
            assert rows.lower()[-3:] + " samples of interaction" in path.read_text(encoding="utf-8")
        open_tab(output, "Explain")
        expect(output.get_by_label("among")).to_contain_text(f"False positives ({count})")
        open_tab(output, "Tree")


def test_double_click_on_a_counterfactual_applies_it_once(lab):
    output = lab.display_output("explainer = gl.widgets.SampleExplainer(); explainer")
    expected = lab.evaluate_code("explainer.explanation.fewest_changes")
    output.get_by_text("try it").first.dblclick(delay=200)
    expect(output).to_contain_text("A what-if")
    assert lab.evaluate_code("explainer.changes") == expected


def test_workbench_runs_in_notebook_7(lab):
    with lab.open_notebook_7() as notebook:
        output = notebook.display_output("import gedt_lab as gl; gl.widgets.Workbench()")
        open_tab(output, "Derivation")
        expect(output.locator(".gl-count")).to_have_text("Step 0 of 30")
        click_button(output, "Next ›")
        notebook.page.keyboard.press("ArrowRight")
        expect(output.locator(".gl-count")).to_have_text("Step 2 of 30")
        open_tab(output, "Tree")
        output.locator("[data-cell='0,1']").click(**LONG_TIMEOUT)
        expect(output.locator("tr[data-sample]").first).to_be_in_viewport()
        assert download_file(notebook, "CSV")[0] == "rules-held-out.csv"
        output.locator("tr[data-sample]").first.click()
        expect(find_text(output, "a false positive")).to_be_in_viewport()


def test_large_tree_fits_its_box(lab):
    branch = "(V11 0 (V1 0 + 1 - 2 +) 1 - 2 +)"
    text = f"V3 0 {branch} 1 {branch} 2 {branch}"
    output = lab.display_output(f"gl.widgets.TreeInspector(gl.Tree.parse({text!r}), gl.example())")
    overflow = "box => [box.scrollWidth - box.clientWidth, box.scrollHeight - box.clientHeight]"
    assert output.locator(".gl-tree-box").evaluate(overflow) == [0, 0]


def test_all_findings_fit_in_one_click_and_each_bar_leads_to_its_codons(lab):
    output = lab.display_output("""
import numpy as np, pandas as pd
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.binomial(2, 0.5, (800, 8))).add_prefix("rs")
y = 2 * ((X.rs0 + X.rs1) % 2) + 2 * ((X.rs2 + X.rs3) % 2) + X.rs4 + X.rs5 + rng.normal(size=800)
workbench = gl.widgets.Workbench(gl.Dataset(X, y.rename("trait")), tab="Tree")
workbench""")
    expect(find_text(output, "Predicted against observed")).to_be_visible(**LONG_TIMEOUT)
    find_text(output, "Fit all findings").click()
    expect(output.locator(".gl-term:visible")).to_have_count(4, **LONG_TIMEOUT)
    output.locator(".gl-term:visible").nth(1).click()
    output.locator(".gl-rules tr[data-node]").first.click()
    output.locator("tr[data-sample]").first.click()
    output.locator(".gl-waterfall [data-term='2']").click()
    expect(output.locator(".gl-path")).to_be_in_viewport()
    find_text(output, "try it").click()
    expect(find_text(output, "A what-if")).to_be_visible()
    output.locator("[data-codons]:visible").first.click()
    expect(output.locator(".gl-said")).to_be_in_viewport()
    is_same = "workbench['Derivation'].genome == tuple(workbench.model.genomes_[2])"
    assert lab.evaluate_code(is_same) == "True"
