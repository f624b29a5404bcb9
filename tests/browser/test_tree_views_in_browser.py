from playwright.sync_api import expect


def test_leaf_click_highlights_its_rule_and_lists_its_samples(lab):
    output = lab.display_output("inspector = gl.widgets.TreeInspector(); inspector")
    drawing, matrix, rules = (
        output.locator(s) for s in (".gl-graph", ".gl-confusion", ".gl-rules")
    )
    output.locator("svg [data-node='6']").click()
    expect(rules.locator("tr.gl-on")).to_have_attribute("data-node", "6")
    sample_count = int(lab.evaluate_code("len(inspector.samples)"))
    expect(output.locator("tr[data-sample]")).to_have_count(sample_count)
    assert sample_count == int(lab.evaluate_code("inspector.rules.by_node[6].support")) > 0
    edge = drawing.bounding_box()["x"] + drawing.bounding_box()["width"]
    assert edge <= matrix.bounding_box()["x"] == rules.bounding_box()["x"]  # side by side

    matrix.locator("[data-cell='0,1']").click()
    expect(output.locator(".gl-samples h4")).to_contain_text("True control, predicted case")
    with lab.page.expect_download() as download:
        output.get_by_role("button", name="SQL").click()
    assert download.value.path().read_text().startswith("SELECT")


def test_genotype_change_reroutes_the_sample(lab):
    output = lab.display_output("explainer = gl.widgets.SampleExplainer(); explainer")
    expect(output.locator(".gl-lead")).to_contain_text("sample 1")
    before = lab.evaluate_code("explainer.explanation.class_name")
    change = "next(f'{explainer.state.tree.variables.index(k)}={v:.0f}' for k, v in {}.items())"
    button = lab.evaluate_code(
        f"print({change.replace('{}', 'explainer.explanation.fewest_changes')})"
    )
    output.locator(f"[data-genotype='{button}']").click()
    expect(output.locator(".gl-lead")).to_contain_text("With these changes")
    assert lab.evaluate_code("explainer.explanation.class_name") != before
    node = lab.evaluate_code("explainer.explanation.node")
    expect(output.locator(f"svg .lit[data-node='{node}']")).to_be_visible()

    output.get_by_label("among").select_option("False positives")
    expect(output.locator(".gl-headline")).to_contain_text("a false positive")


def test_wide_tree_is_drawn_across_the_view_and_stays_in_view_on_a_click(lab):
    branch = "(V11 0 (V1 0 + 1 - 2 +) 1 - 2 +)"
    text = f"V3 0 (V2 0 (V4 0 (V11 0 + 1 - 2 +) 1 - 2 +) 1 + 2 -) 1 {branch} 2 +"
    output = lab.display_output(f"gl.widgets.TreeInspector(gl.Tree.parse({text!r}), gl.example())")
    drawing = output.locator(".gl-wide .gl-graph")
    expect(drawing).to_be_visible()
    assert drawing.bounding_box()["width"] > 0.7 * int(drawing.get_attribute("width"))
    drawing.locator("[data-node='1']").click()
    expect(output.locator(".gl-samples")).to_be_attached()
    expect(drawing).to_be_in_viewport(ratio=0.99)
