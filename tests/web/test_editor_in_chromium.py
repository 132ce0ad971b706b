"""A product manager's way from an idea to an abort, in a real browser."""

import json
import random
from datetime import timedelta

import pytest

from server.running import bearer
from twyman.service import launch

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect

SLOW = 120_000  # milliseconds, for a worker on a busy machine
METRICS = {
    "bought": {"kind": "conversion", "where": "event = 'purchase'"},
    "failed": {"kind": "conversion", "where": "event = 'error'", "goal": "decrease"},
}


def send(site, events):
    batch = [{"type": "track", "time": site.clock().timestamp()} | each for each in events]
    client = site.client(headers=bearer(site.key("sdk")))
    for first in range(0, len(batch), 500):
        client.post("/v1/events", json={"events": batch[first : first + 500]}).raise_for_status()


def eight_days_of_traffic(site):
    draw, now = random.Random(1), site.clock()
    times = [(now - timedelta(days=8 * draw.random())).timestamp() for _ in range(4000)]
    chances = {"view": 1, "purchase": 0.3, "error": 0.05}
    send(
        site,
        [
            {"unit": f"past-{number}", "event": event, "time": time}
            for number, time in enumerate(times)
            for event, chance in chances.items()
            if draw.random() < chance
        ],
    )


def harmful_traffic(site, key):
    rules, events = site.here.live.editions[site.environment].full.rules, []
    draw = random.Random(2)
    for unit in (f"u{number}" for number in range(4000)):
        if (got := rules.evaluate(key, unit, {"country": "US"})).enrolled:
            events.append({"type": "exposure", "experiment": key, "unit": unit, "variant": got.variant, "version": 1})
            if draw.random() < (0.5 if got.variant == "one-page" else 0.05):
                events.append({"unit": unit, "event": "error"})
    send(site, events)


def test_create_start_and_watch_an_abort(new_site, browse):
    site = new_site
    site.enter("production")
    site.apply(json.dumps({"metrics": METRICS, "templates": {"all": {"guardrails": ["failed"]}}, "flags": {"a": {}}}))
    eight_days_of_traffic(site)
    tab = browse(site, "experimenter")
    page = tab.open("new")

    page.get_by_label("Long-term holdout").check()
    expect(page.get_by_label("Weight").last).to_have_value("90")
    page.get_by_label("One treatment against").check()
    tab.fill(key="checkout", hypothesis="Fewer pages lose fewer people.", mde="5")
    page.get_by_label("Variant's name").last.fill("one-page")
    page.get_by_label("Deciding metric", exact=True).select_option("bought")
    page.get_by_label("Ramp", exact=True).select_option("own")
    page.get_by_label("Share, in per cent").fill("20")
    tab.press("Add a step")
    page.get_by_label("Share, in per cent").last.fill("100")
    calculator = page.get_by_role("complementary", name="Calculator")
    expect(calculator).to_contain_text("The planned 2 weeks will not do", timeout=SLOW)
    tab.fill(mde="20")
    expect(calculator).to_contain_text("The planned 2 weeks will do")
    tab.fill(mde="5")
    tab.check()
    tab.press("Save and check the gates")

    expect(page.get_by_role("heading", name="Checking the gates")).to_be_visible()
    launch.proceed(site.here)
    page.get_by_label("Override “Enough users”").check()
    tab.fill(reason="We only want to see that it works")
    tab.check()
    tab.press("Start")
    launch.proceed(site.here)
    expect(page.get_by_role("heading", name="An even split")).to_be_visible(timeout=SLOW)
    tab.check()

    page.get_by_role("link", name="Watch it").click()
    expect(page.get_by_text("Ramping", exact=True).first).to_be_visible()
    site.clock.advance(seconds=30)
    harmful_traffic(site, "checkout")
    site.clock.advance(seconds=60)
    site.here.watch.catch_up()
    site.here.scheduler.autopilot.guard()
    expect(page.get_by_text("Aborted", exact=True).first).to_be_visible(timeout=SLOW)
