import pytest
from playwright.sync_api import expect

import gedt_lab as gl
from gedt_lab.grammar import quote_name
from gedt_lab.grammar.example import EXAMPLE_GENOME
from gedt_lab.views.offline_pages import render_derivation_page, render_tree_page

MARKUP_NAME = "</script><img src=x onerror=alert(1)><!--"


@pytest.fixture
def open_page(lab, tmp_path):
    """Open HTML as a file in an offline browser context. A script error fails the test."""
    context = lab.page.context.browser.new_context(
        offline=True, viewport={"width": 1280, "height": 720}
    )
    page, errors = context.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))

    def open_html(html):
        (path := tmp_path / "page.html").write_text(html, encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield open_html
    context.close()
    assert not errors


def test_derivation_page_steps_and_quizzes(open_page):
    derivation = gl.Grammar.load("thesis").derive(EXAMPLE_GENOME)
    page = open_page(render_derivation_page(derivation))
    page.get_by_role("button", name="Next").click()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".gl-said")).to_contain_text("124 mod 2 = 0")
    page.get_by_role("button", name="Quiz").click()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".gl-said")).to_contain_text("Which is taken?")
    page.locator("[data-answer='1']").click()
    expect(page.get_by_role("status")).to_contain_text("Divide 124 by 2")
    page.locator("[data-answer='0']").click()
    page.keyboard.press("ArrowRight")
    page.locator("[data-typed]").fill("0")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("Right.")
    page.get_by_role("button", name="Quiz").click()
    page.keyboard.press("End")
    expect(page.locator(".gl-string")).to_have_text(derivation.text)


def test_tree_page_predicts_as_the_tree_does(open_page):
    tree = gl.Tree.parse("g 0 + 1 if age <= 50 then - else + 2 -")
    page = open_page(render_tree_page(tree))
    page.get_by_label("g").first.select_option("1")
    for option, age in {"at most 50": 50, "over 50": 51, "missing": None}.items():
        page.get_by_label("age").select_option(option)
        explanation = tree.explain({"g": 1, "age": age})
        expect(page.locator("#frame")).to_contain_text(explanation.rule.text)
    page.get_by_role("button", name="Quiz").click()
    page.keyboard.press("ArrowRight")
    page.locator("[data-answer='0']").click()
    expect(page.get_by_role("status")).to_contain_text("Look at the value of g")
    page.locator("[data-answer='1']").click()
    expect(page.locator("g.node.gl-on")).to_have_count(2)


def test_names_stay_text(open_page):
    derivation = gl.Grammar.load("thesis", [MARKUP_NAME]).derive(EXAMPLE_GENOME)
    tree = gl.Tree.parse(f"{quote_name(MARKUP_NAME)} 0 + 1 - 2 -")
    for html in render_derivation_page(derivation), render_tree_page(tree):
        page = open_page(html)
        page.keyboard.press("End")
        expect(page.locator("#frame")).to_contain_text(MARKUP_NAME)
        expect(page.locator("img")).to_have_count(0)
