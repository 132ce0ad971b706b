"""An experiment in a real browser."""

import pytest

from web.chromium import PHONE
from web.experimenting import METRICS, OWNER, Trial, in_process
from web.hosting import MARKUP

__all__ = ["in_process"]

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect
PATIENCE = 60_000


def test_someone_watches_an_abort_and_records_what_was_learned(site, browse):
    trial = Trial(site, ramp=[{"share": "50%", "hold": "1d"}, {"share": "100%"}]).start()
    tab = browse(site, "experimenter", OWNER)
    page = tab.open("experiments")
    page.get_by_role("link", name="checkout").click()
    tab.press("Raise the share")
    tab.fill(share="60%", reason="It is calm")
    tab.check()
    tab.press("Raise the share")
    expect(page.locator(".experiment-stats")).to_contain_text("60%")

    trial.visit(1400, green={"error": 0.4}).watch()
    expect(page.locator(".verdict")).to_contain_text("for harm to failed", timeout=PATIENCE)
    trial.analyse()
    expect(page.locator(".metric.significant")).to_contain_text("worse", timeout=PATIENCE)
    tab.check()

    page.get_by_role("link", name="Timeline").click()
    page.get_by_label("Do not ship it").check()
    tab.fill(learned=MARKUP)
    tab.press("Record the decision")
    expect(page.locator(".experiment-story li").first).to_contain_text(MARKUP)
    tab.check()
    assert "Need a person (0)" in tab.open("experiments").inner_text("main")


def test_a_metric_opens_on_a_phone_and_stays_open_when_the_scorecard_is_renewed(site, browse):
    name = "a/b & 100%"
    trial = Trial(site, metrics={name: METRICS["revenue"]}, diagnostics=[name, "journey"], segments=["country"])
    trial.start().days(3, 600).analyse()  # enough buyers for the first day to have an estimate
    tab = browse(site, "viewer", viewport=PHONE, color_scheme="dark")
    page = tab.open("experiments/checkout")
    assert not page.locator(".detail").count() and page.locator(".funnels .bar").count() == 4
    metric = page.locator(".metric", has_text=name)
    metric.locator("summary").first.click()
    expect(metric.locator(".experiment-histogram .marked")).to_contain_text("Over", timeout=PATIENCE)
    expect(metric.locator(".forest")).to_contain_text("DE")
    metric.get_by_text("Standard error").click()
    expect(page.locator("#ui-tip")).to_have_text(page.locator('[data-meaning="se"]').text_content())
    metric.get_by_text("SQL (").click()
    expect(metric.locator("pre")).to_contain_text("SELECT")
    tab.check()

    trial.days(1, 200).analyse()
    expect(metric.locator(".course circle")).to_have_count(4, timeout=PATIENCE)
    page.get_by_label("Search metrics").fill("journey")
    expect(metric).to_be_hidden()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert name in download.value.path().read_text()
