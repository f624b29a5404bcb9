from playwright.sync_api import expect

PANEL_CODE = """
from gedt_lab.views.markup import render_tag
from gedt_lab.widgets.controls import render_button, render_input
from gedt_lab.widgets.panel import Download, Panel, View
events = []
def record_event(*values):
    events.append(values)
    rows = [render_tag("p", render_tag("b", f"row {n}"), data_row=n) for n in range(60)]
    box = render_tag("div", *rows, id="box", style="height: 90px; overflow: auto")
    panel.html = box + render_input("field=age", 40) + render_tag("output", len(events))
panel = Panel({"ArrowLeft": lambda: record_event("left")}, row=record_event, field=record_event)
toolbar = Panel(
    go=lambda: record_event("go"),
    save=lambda: Download("a.txt", f"é{len(events)}"),
    fail=lambda: 1 / 0,
)
toolbar.html = "".join(render_button(name, name.lower()) for name in ("Go", "Save", "Fail"))
record_event()
View(toolbar, panel)
"""


def test_events_reach_python_and_patching_preserves_scroll_and_focus(lab):
    output = lab.display_output(PANEL_CODE)
    output.get_by_text("row 40").click()
    expect(output.locator("output")).to_have_text("2")
    assert output.locator("#box").evaluate("box => box.scrollTop") > 500
    output.locator("input").fill("55")
    lab.page.keyboard.press("ArrowLeft")  # in a field, it only moves the caret
    lab.page.keyboard.press("Enter")
    expect(output.locator("output")).to_have_text("3")
    expect(output.locator("input")).to_be_focused()
    output.get_by_role("button", name="Go").click()
    expect(output.locator("output")).to_have_text("4")
    lab.page.keyboard.press("ArrowLeft")
    expect(output.locator("output")).to_have_text("5")
    assert lab.evaluate_code("events[1:]") == "[('40',), ('age', '55'), ('go',), ('left',)]"


def test_download_is_built_on_click_and_an_error_shows_until_the_next_event(lab):
    output = lab.display_output(PANEL_CODE)
    lab.evaluate_code("record_event()")
    with lab.page.expect_download() as download:
        output.get_by_role("button", name="Save").click()
    assert download.value.suggested_filename == "a.txt"
    assert download.value.path().read_text(encoding="utf-8") == "é2"
    output.get_by_role("button", name="Fail").click()
    expect(output).to_contain_text("division by zero")
    output.get_by_role("button", name="Go").click()
    expect(output).not_to_contain_text("division by zero")


def test_panel_is_busy_until_a_slow_handler_returns(lab):
    output = lab.display_output("""
import pathlib, time
from gedt_lab.widgets.controls import render_button
from gedt_lab.widgets.panel import Panel
def wait_for_file():
    deadline = time.monotonic() + 60
    while not pathlib.Path("released").exists() and time.monotonic() < deadline:
        time.sleep(0.02)
panel = Panel(go=wait_for_file)
panel.html = render_button("Go", "go")
panel""")
    output.get_by_role("button", name="Go").click()
    expect(output.locator(".gl-panel")).to_have_attribute("aria-busy", "true")
    (lab.working_directory / "released").touch()
    expect(output.locator("[aria-busy]")).to_have_count(0)
