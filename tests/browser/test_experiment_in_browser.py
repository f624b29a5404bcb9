from playwright.sync_api import expect

LONG_TIMEOUT = {"timeout": 120_000}
WORKBENCH = "workbench = gl.widgets.Workbench(tab='{}'); workbench"


def click_button(output, name):
    output.get_by_role("button", name=name, exact=True).filter(visible=True).click()


def test_generation_steps_by_key_and_quizzes(lab):
    output = lab.display_output("experiment = gl.widgets.EvolutionExperiment(); experiment")
    click_button(output, "Generation")
    expect(output).to_contain_text("Generation 0 is ranked", **LONG_TIMEOUT)
    lab.page.keyboard.press("ArrowRight")
    expect(output).to_contain_text("#1 is an elite")
    lab.page.keyboard.press("ArrowRight")
    click_button(output, "Quiz")
    expect(output).to_contain_text("Who wins?")
    output.locator("tr[data-answer]:not(.gl-on)").first.click()
    expect(output).to_contain_text("the one with the highest fitness wins")
    output.locator("tr.gl-on[data-answer]").first.click()
    expect(output).to_contain_text("becomes parent A")
    click_button(output, "Quiz")
    click_button(output, "Play")
    expect(output).to_contain_text("Step 5 of")
    assert output.locator(".gl-experiment").bounding_box()["height"] < 480


def test_a_curve_is_fitted_live_over_a_pinned_run(lab):
    output = lab.display_output("gl.widgets.EvolutionExperiment(generations=5)")
    output.get_by_label("Problem").select_option("curve")
    expect(output.get_by_label("Target")).to_have_value("x^2 + 3*sin(x)")
    output.locator("[data-run]").click()
    expect(output).to_contain_text("Finished after 5 generations", **LONG_TIMEOUT)
    click_button(output, "Pin")
    output.locator("[data-run]").click()
    expect(output.locator("path.gl-line-pin0")).to_be_visible()
    expect(output.locator("path.gl-line-dots")).to_be_visible()
    expect(output).to_contain_text("Finished after 5 generations")
    output.get_by_label("Target").fill("2x")
    lab.page.keyboard.press("Enter")
    expect(output.get_by_role("alert")).to_contain_text("not arithmetic in x")


def test_an_ancestor_opens_in_derivation(lab):
    output = lab.display_output(WORKBENCH.format("Experiment"))
    click_button(output, "Lineage")
    output.get_by_role("button", name="List all").click(**LONG_TIMEOUT)
    expect(output.locator("[data-all]")).to_have_attribute("aria-pressed", "true")
    output.locator("tr[data-ancestor='1']").click()
    expect(output).to_contain_text("Ancestor #1:")
    phenotype = output.locator("tr[data-ancestor='1'] td:nth-child(4)").inner_text()
    click_button(output, "Open in Derivation")
    expect(output.get_by_role("tab", name="Derivation")).to_have_attribute("aria-selected", "true")
    assert lab.evaluate_code("print(workbench['Derivation'].derivation.text)") == phenotype


def test_a_comparison_shows_random_search(lab):
    output = lab.display_output(
        "gl.widgets.EvolutionExperiment(section='Comparison', generations=4)"
    )
    output.get_by_label("Vary").select_option("selection")
    expect(output.locator("[data-field='values']")).to_have_value("tournament, roulette")
    output.locator("[data-compare]").click()
    expect(output.locator(".gl-comparison tbody tr")).to_have_count(3, **LONG_TIMEOUT)
    expect(output.locator(".gl-comparison")).to_contain_text("random search")


def test_an_edited_tree_seeds_a_search(lab):
    output = lab.display_output(WORKBENCH.format("Tree"))
    expect(output).to_contain_text("Confusion matrix", **LONG_TIMEOUT)
    click_button(output, "Edit")
    output.locator("g[data-node='1']:visible").click()
    click_button(output, "Prune")
    expect(output.locator(".gl-tree-editor")).to_contain_text("6 codons removed, 0 written")
    click_button(output, "Seed a search")
    expect(output.get_by_role("tab", name="Evolution")).to_have_attribute("aria-selected", "true")
    is_seeded = "workbench['Evolution'].build_estimator().initial_individuals is not None"
    assert lab.evaluate_code(is_seeded) == "True"
