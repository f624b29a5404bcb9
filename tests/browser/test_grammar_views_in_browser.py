import re

from playwright.sync_api import expect

GET_BOX = "node => [node.getBBox().x, node.getBBox().y]"


def test_typing_in_the_editor(lab):
    output = lab.display_output("editor = gl.widgets.GrammarEditor(); editor")
    output.locator("textarea").click()
    lab.page.keyboard.press("Control+End")
    lab.page.keyboard.type("<v> ::= <gene>")
    expect(output.locator(".gl-error")).to_contain_text("Line 11: <gene> is not defined")
    expect(output.locator(".gl-error-line .gl-error-token")).to_have_text("<gene>")
    lab.page.keyboard.type("\n<gene> ::= APOE | BRCA1")
    expect(output.locator(".gl-valid")).to_contain_text("8 rules")
    expect(output.locator(".gl-card").first).to_contain_text("BRCA1")
    lab.page.keyboard.press("ControlOrMeta+z")
    expect(output.locator("textarea")).not_to_have_value(re.compile("BRCA1"))
    lab.page.keyboard.press("ControlOrMeta+Shift+z")
    with lab.page.expect_download() as download:
        output.get_by_role("button", name="Save").click()
    saved = download.value.path()
    assert saved.read_text(encoding="utf-8").endswith("<gene> ::= APOE | BRCA1")
    for _ in range(2):  # the same file loads again
        output.locator("select").select_option("arithmetic")
        expect(output.locator(".gl-valid")).to_contain_text("4 rules")
        with lab.page.expect_file_chooser() as chooser:
            output.get_by_role("button", name="Load").click()
        chooser.value.set_files(saved)
        expect(output.locator("textarea")).to_have_value(saved.read_text(encoding="utf-8"))


def test_stepping_by_button_key_click_and_play(lab):
    output = lab.display_output("stepper = gl.widgets.DerivationStepper(); stepper")
    sentence, count, root = (
        output.locator(s).first for s in (".gl-said", ".gl-count", ".gl-growth text")
    )
    output.get_by_role("button", name="Next").click()
    expect(sentence).to_contain_text("no codon is read")
    root_box = root.evaluate(GET_BOX)
    lab.page.keyboard.press("ArrowRight")
    expect(sentence).to_have_text("Codon 1 is 124; 124 mod 2 = 0, so take alternative 0.")
    lab.page.keyboard.press("End")
    expect(output.locator(".gl-string")).to_have_text("V1 0 V2 0 + 1 - 2 - 1 + 2 V3 0 + 1 - 2 -")
    assert root.evaluate(GET_BOX) == root_box
    output.locator(".gl-growth").last.get_by_text("V2").click()
    expect(sentence).to_contain_text("Codon 4 is 101")
    lab.page.keyboard.press("ArrowLeft")
    expect(count).to_have_text("Step 5 of 30")
    lab.evaluate_code("stepper.step = 28")
    output.get_by_role("button", name="Play").click()
    expect(count).to_have_text("Step 30 of 30")
    expect(output.get_by_role("button", name="Play")).to_be_visible()
    lab.evaluate_code("stepper.genome = [0, 5, *stepper.genome[:20], 1, 0, 1, 0]")
    output.get_by_role("slider").first.focus()
    lab.page.keyboard.press("End")
    expect(count).to_have_text("Step 39 of 39")


def test_mutation_and_quiz(lab):
    output = lab.display_output("gl.widgets.DerivationStepper()")
    output.get_by_role("button", name="Edit").click()
    output.locator('[data-codon="1"]').click()
    expect(output.locator("input[data-value]")).to_have_value("200")
    output.locator("input[data-value]").fill("6")
    lab.page.keyboard.press("Enter")
    expect(output.locator(".gl-note")).to_contain_text("Local. Codon 2 went from 200 to 6.")
    output.get_by_role("button", name="Quiz").click()
    expect(output.locator(".gl-said")).to_contain_text("Which is taken?")
    output.locator("[data-answer='0']").click()
    output.get_by_role("button", name="Next").click()
    output.locator("[data-typed]").fill("6")
    lab.page.keyboard.press("Enter")
    expect(output.locator(".gl-outcome")).to_contain_text("Right.")
    lab.page.keyboard.press("ArrowRight")
    expect(output.locator(".gl-count")).to_have_text("Step 4")
