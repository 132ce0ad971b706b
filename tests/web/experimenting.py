"""Experiments with data, on a hosted site."""

import asyncio
import json
import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from html import unescape
from itertools import count, islice
from types import SimpleNamespace

import pytest

from collector.support import InProcess
from server.reporting import here
from server.running import eventually
from twyman.service import launch, scorecards, settling, watch
from twyman.service.workers import Workers
from twyman.store.events.wire import sort_events

OWNER = "owner@example.org"
METRICS = {
    "bought": {"kind": "conversion", "where": "event = 'purchase'"},
    "failed": {"kind": "conversion", "where": "event = 'error'", "goal": "decrease"},
    "revenue": {"kind": "sum", "where": "event = 'purchase'", "value": "value"},
    "views": {"kind": "count", "where": "event = 'view'"},
    "per_view": {"kind": "ratio", "numerator": "revenue", "denominator": "views"},
    "basket": {"kind": "mean", "where": "event = 'purchase'", "value": "value"},
    "slowest": {"kind": "quantile", "where": "event = 'view'", "value": "value", "q": 0.9, "goal": "decrease"},
    "journey": {"kind": "funnel", "steps": {"viewed": "event = 'view'", "paid": "event = 'purchase'"}},
}
PLAN = {
    "variants": {"control": 1, "green": 1},
    "control": "control",
    "oec": ["bought"],
    "guardrails": ["failed"],
    "owners": [OWNER],
    "duration": "14d",
    "plausible": "300%",
}
USUAL = {"purchase": 0.2, "error": 0.06}


@pytest.fixture(autouse=True)
def in_process(monkeypatch):
    """For the test files that import it. Work takes turns, since each piece changes the working folder."""
    turn = threading.Lock()

    def run(*arguments, **options):
        with turn:
            return here(*arguments, **options)

    monkeypatch.setattr(Workers, "run", run)
    monkeypatch.setattr(watch, "Worker", InProcess)
    draw = random.Random(0)  # of the salts
    monkeypatch.setattr(settling, "secrets", SimpleNamespace(token_hex=lambda size: draw.randbytes(size).hex()))


class Trial:
    """One experiment. `sent` has each enrolled unit's variant and its purchases' total."""

    def __init__(self, site, key="checkout", metrics=None, **plan):
        self.site, self.key, self.path = site, key, f"experiments/{key}"
        self.sent, self._draw, self._numbers = [], random.Random(key), count()
        site.apply(
            json.dumps({"metrics": METRICS | (metrics or {}), "experiments": {key: PLAN | {"salt": key} | plan}})
        )

    def start(self):
        launch.start(self.site.platform, self.site.actor, self.key)
        return self

    def visit(self, units, lose=0, country="US", **rates):
        """`green={"error": 0.3}` sets an arm's rates. `lose` drops that share of the treatments' exposures."""
        site, draw, events = self.site, self._draw, []
        rules = site.here.live.editions[site.environment].full.rules
        for number in islice(self._numbers, units):
            unit = f"{self.key}-{number}"
            got = rules.evaluate(self.key, unit, None)
            if not got.enrolled or (got.variant != "control" and draw.random() < lose):
                continue
            shown = {"variant": got.variant, "version": got.version, "warm_up": got.warm_up}
            shown["attributes"] = {"country": draw.choice([country, "DE"])}
            events.append({"type": "exposure", "experiment": self.key, "unit": unit} | shown)
            done = [name for name, rate in (USUAL | rates.get(got.variant, {})).items() if draw.random() < rate]
            own = [(name, round(draw.lognormvariate(3, 0.6), 2)) for name in ["view"] * draw.randint(1, 4) + done]
            for second, (name, value) in enumerate(own, 1):
                events.append({"type": "track", "event": name, "unit": unit, "value": value, "after": second})
            self.sent.append((got.variant, sum(value for name, value in own if name == "purchase")))
        now = site.clock().timestamp()
        texts = [json.dumps({"time": now + each.pop("after", 0) / 100} | each).encode() for each in events]
        with ThreadPoolExecutor() as apart:  # Playwright's loop may be running on this thread
            apart.submit(asyncio.run, site.here.log.append(site.environment, sort_events(texts))).result()
        site.clock.advance(seconds=1)
        return self

    def days(self, days, units, **options):
        for _ in range(days):
            self.site.clock.advance(hours=1)
            self.visit(units, **options)
            self.site.clock.advance(hours=23)
        return self

    def analyse(self):
        """Stores a full scorecard."""
        self.site.clock.advance(minutes=10)
        self.site.here.reports.report(self.site.actor, self.key)
        return self

    def watch(self):
        """The alarms look, wait for late events and look again, and the server answers them."""
        for seconds in (5, 15):
            self.site.clock.advance(seconds=seconds)
            self.site.here.watch.catch_up()
        self.site.here.scheduler.autopilot.guard()
        return self

    @property
    def card(self):
        return scorecards.latest(self.site.platform, self.site.environment, self.key).scorecard


def settled(client, response):
    """The page, or what its work in the background leaves in it."""

    def finished():
        nonlocal response
        if address := re.search(r'data-refresh="([^"]*/(?:drawings|jobs)/[^"]*)"', response.text):
            response = client.get(unescape(address[1]))
        return not address

    eventually(finished)
    return response
