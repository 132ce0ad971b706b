"""The page in real Chromium."""

import shutil

import pytest

from render import cards
from twyman.render.html import to_html, to_notebook

playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
HOST = "<!doctype html><meta charset=utf-8><h1>Notes</h1><p class='line panel'><i>text</i></p>"
HOST_STYLES = """() => [...document.querySelectorAll("body, body > h1, body > p, body > p > i")].map(element => {
    const style = getComputedStyle(element);
    return ["color", "background", "display", "font", "margin", "padding", "position"].map(name => style[name]);
})"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens HTML from a file. Any script error, dialog or further request fails the test."""
    path = tmp_path / "page.html"
    pages, trouble = [], []

    def open_page(html, **options):
        path.write_text(html, encoding="utf-8")
        page = browser.new_page(**options)
        pages.append(page)
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert trouble == []


def shown_metrics(scope):
    return scope.locator(".metric:not([hidden]) > summary > :first-child .name").all_text_contents()


def open_metric(metric):
    metric.locator("summary").click()
    playwright.expect(metric.locator(".detail")).to_be_visible()
    return metric.locator(".detail")


def test_search_and_open_among_a_thousand_metrics(visit):
    page = visit(to_html(cards.large()))
    assert page.locator("*").count() < 20_000
    page.get_by_role("searchbox").fill("0777 METRIC")
    assert shown_metrics(page) == ["metric_0777"]
    assert page.locator("output").inner_text() == "1 of 1,000 metrics"
    detail = open_metric(page.locator(".metric:not([hidden])"))
    assert "5 control, 7 treatment" in detail.inner_text()
    assert detail.locator(".forest i").count() == 19


def test_filters_and_terms(visit):
    page = visit(to_html(cards.healthy()))
    page.get_by_label("Only significant").check()
    assert shown_metrics(page) == ["revenue", "orders", "errors"]
    assert not page.get_by_role("heading", name="Guardrails").is_visible()
    term = page.locator("[data-term=p]").first
    term.hover()
    assert "chance alone" in term.get_attribute("title")
    page.get_by_role("searchbox").fill("nothing")
    assert page.locator("output").inner_text() == "No metric matches"


def test_users_text_makes_no_element(visit):
    page = visit(to_html(cards.named(cards.MARKUP, metrics=60)))
    page.get_by_role("searchbox").fill("<img 59")
    detail = open_metric(page.locator(".metric:not([hidden])"))
    assert "<img src=x onerror=alert(1)></noscript>" in detail.inner_text()
    assert page.locator("img").count() == 0 and page.locator("script").count() == 1


def test_users_text_makes_no_element_where_a_notebook_parses_the_fragment_first(visit):
    page = visit(HOST)
    insert = """html => {
        const parsed = new DOMParser().parseFromString(html, "text/html");
        const script = Object.assign(document.createElement("script"), {text: parsed.scripts[0].text});
        document.body.append(parsed.querySelector("style"), parsed.querySelector(".twyman"), script);
    }"""
    page.evaluate(insert, to_notebook(cards.named(cards.MARKUP, metrics=60)))
    assert "<img src=x" in open_metric(page.locator(".metric").nth(1)).inner_text()
    assert page.locator("img").count() == 0


def test_metrics_open_without_scripts(visit):
    page = visit(to_html(cards.large(20)), java_script_enabled=False)
    assert not page.get_by_role("searchbox").is_visible()
    assert open_metric(page.locator(".metric").nth(2)).locator(".forest i").count() == 19


def test_fragments_leave_the_notebook_and_each_other_alone(visit):
    before = visit(HOST).evaluate(HOST_STYLES)
    page = visit(HOST + to_notebook(cards.healthy()) * 2)
    assert page.evaluate(HOST_STYLES) == before
    first, second = page.locator(".twyman").all()
    second.get_by_role("searchbox").fill("load")
    assert len(shown_metrics(first)) == 6 and shown_metrics(second) == ["load_time"]


@pytest.mark.parametrize("make", [cards.three_arms, cards.awkward, cards.long_names, cards.troubled])
def test_nothing_runs_off_a_phone(visit, make):
    page = visit(to_html(make()), viewport={"width": 360, "height": 800})
    overflowing = """() => {
        for (const details of document.querySelectorAll("details")) details.open = true;
        return [...document.querySelectorAll("main *")]
            .filter(element => element.getBoundingClientRect().right > innerWidth)
            .map(element => element.outerHTML.slice(0, 80));
    }"""
    assert page.evaluate(overflowing) == []
