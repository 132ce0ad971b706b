"""A whole installation on a simulated clock, with visitors whose behaviour is exact."""

import asyncio
import json
from collections import Counter, defaultdict
from contextlib import ExitStack
from itertools import count

from server.support import KIM
from twyman.service import apply, launch, status
from twyman.service.installation import opened
from twyman.store import alerts
from twyman.store.events.wire import sort_events

KEY, HERE = "checkout", "production"
METRICS = {
    "bought": {"kind": "conversion", "where": "event = 'purchase'"},
    "failed": {"kind": "conversion", "where": "event = 'error'", "goal": "decrease"},
    "views": {"kind": "count", "where": "event = 'view'"},
}
PLAN = {"variants": {"control": 1, "green": 1}, "control": "control", "oec": ["bought"], "guardrails": ["failed"]}
USUAL = {"purchase": 0.2, "error": 0.02}


def spec(metrics=None, more=None, **keys):
    return json.dumps({"metrics": METRICS | (metrics or {}), "experiments": {KEY: PLAN | keys}} | (more or {}))


class Shop:
    def __init__(self, folder, clock):
        self.folder, self.clock = folder, clock
        self.enrolled = defaultdict(list)  # by variant
        self._numbers, self._owed, self._stack = count(), Counter(), ExitStack()
        folder.mkdir()
        self.reopen()

    def reopen(self, **operator):
        self.close()
        settings = {"aa": {"enabled": False}, "digest": {"enabled": False}} | operator
        (self.folder / "operator.yaml").write_text(json.dumps(settings))
        self.installation = self._stack.enter_context(opened(self.folder, clock=self.clock))
        self.platform, self.scheduler = self.installation.platform, self.installation.scheduler

    def close(self):
        self._stack.close()

    def apply(self, **keys):
        apply.apply(self.platform, KIM, spec(**keys))

    def start(self, **keys):
        self.apply(**keys)
        launch.start(self.platform, KIM, KEY)
        self.tick()

    def tick(self, **amount):
        self.clock.advance(**amount)
        self.scheduler.tick()

    def assign(self, unit, key=KEY, attributes=None):
        return self.installation.live.editions[HERE].full.rules.evaluate(key, unit, attributes)

    def visit(self, enrolling, key=KEY, attributes=None, **rates):
        """New units come until so many are enrolled. `green={"error": 0.2}` gives exactly that share an error."""
        events = []
        while enrolling:
            unit = f"u{next(self._numbers)}"
            if not (got := self.assign(unit, key, attributes)).enrolled:
                continue
            enrolling -= 1
            self.enrolled[got.variant].append(unit)
            shown = {"variant": got.variant, "version": got.version, "warm_up": got.warm_up}
            events.append({"type": "exposure", "experiment": key, "unit": unit} | shown)
            for event, rate in (USUAL | rates.get(got.variant, {})).items():
                self._owed[got.variant, event] += rate
                if self._owed[got.variant, event] >= 1:
                    self._owed[got.variant, event] -= 1
                    events.append({"type": "track", "event": event, "unit": unit})
        self.send(events)

    def track(self, event, units, time=None):
        self.send([{"type": "track", "event": event, "unit": unit} for unit in units], time)

    def send(self, events, time=None):
        texts = [json.dumps({"time": (time or self.clock.now).timestamp()} | each).encode() for each in events]
        asyncio.run(self.installation.log.append(HERE, sort_events(texts)))

    def week(self, daily, key=KEY, **rates):
        """Up to just after the first official look."""
        for _ in range(7):
            self.clock.advance(hours=1)
            self.visit(daily, key, **rates)
            self.clock.advance(hours=23)
        self.tick(minutes=10)

    def status(self, key=KEY):
        return status.status(self.platform, HERE, key, self.scheduler.autopilot)

    def verdicts(self, key=KEY):
        return {name: each.verdict for name, each in self.status(key).scorecard.verdicts.items()}

    def report(self, key=KEY, **options):
        return json.loads(self.installation.reports.report(KIM, key, **options))

    def alerts(self):
        with self.platform.database.reading() as connection:
            return alerts.newest(connection, HERE, None, only_failed=False, limit=100, skip=0)[::-1]

    def kinds(self):
        return [each.kind for each in self.alerts()]

    def actions(self, key=KEY):
        return [each.action for each in reversed(self.platform.audit_log(HERE, f"experiments.{key}"))]


def total(report, metric, variant="green"):
    wanted = metric, variant, None
    return next(row for row in report["results"] if (row["metric"], row["variant"], row["segment"]) == wanted)
