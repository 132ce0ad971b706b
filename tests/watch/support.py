"""An environment with a real log and a real watch, on a clock that is turned by hand."""

import asyncio
import json
from dataclasses import replace
from datetime import timedelta

import numpy as np

from twyman.lifecycle.served import Served
from twyman.service import apply, frozen
from twyman.service.platform import Actor
from twyman.store import runs
from twyman.store.events.wire import as_json, sort_events

FAILED = "event = 'request' and status >= 500"
METRICS = {
    "had_error": {"kind": "conversion", "where": FAILED, "goal": "decrease"},
    "errors": {"kind": "count", "where": FAILED, "goal": "decrease"},
    "error_sum": {"kind": "sum", "value": "failed", "goal": "decrease"},
    "error_mean": {"kind": "mean", "value": "failed", "where": "event = 'request'", "goal": "decrease"},
    "early_errors": {"kind": "count", "where": "outcome.text like 'fail%'", "window": "1h", "goal": "decrease"},
    "requests": {"kind": "count", "where": "event = 'request'"},
    "error_rate": {"kind": "ratio", "numerator": "errors", "denominator": "requests", "goal": "decrease"},
    "own_rate": {
        "kind": "ratio",
        "numerator": "errors",
        "denominator": "requests",
        "average": "units",
        "goal": "decrease",
    },
    "score": {"kind": "composite", "weights": {"requests": 1, "errors": -2}},
    "succeeded": {"kind": "conversion", "where": "not failed"},
    "slowest": {"kind": "quantile", "value": "value", "q": 0.9, "goal": "decrease"},
}


class Site:
    def __init__(self, platform, log, watch, environment):
        self.platform, self.log, self.watch, self.clock = platform, log, watch, platform.clock
        self.actor = Actor("kim", environment)
        self.random = np.random.default_rng(7)
        self.weights, self._entered = {}, 0

    def apply(self, key="test", top=None, **keys):
        plan = {"variants": {"control": 50, "new": 50}, "control": "control", "guardrails": ["errors"]} | keys
        self.weights = plan["variants"]
        apply.apply(
            self.platform, self.actor, json.dumps({"metrics": METRICS, "experiments": {key: plan}} | (top or {}))
        )

    def start(self, key="test", version=1, top=None, **keys):
        self.apply(key, top, **keys)
        with self.platform.change(self.actor, "") as change:
            definition = frozen.freeze(change.workspace.bodies, change.workspace.project, key)
            run = runs.Run(key, Served("running", version, "salt"), definition, change.now, None, change.revision)
            runs.add(change.connection, change.environment, run)
            change.record("start", key)

    def serve(self, key="test", ended_at=None, **served):
        with self.platform.change(self.actor, "") as change:
            run = change.workspace.runs[key]
            runs.save(
                change.connection,
                change.environment,
                replace(run, served=replace(run.served, **served), ended_at=ended_at),
            )
            change.record("serve", key)

    def end(self):
        for key in self.platform.workspace(self.actor.environment).runs:
            self.serve(key, self.clock(), state="stopped")

    def newcomers(self, count):
        """Each with its arm."""
        shares = np.array(list(self.weights.values()))
        arms = self.random.choice(list(self.weights), count, p=shares / shares.sum()).tolist()
        self._entered += count
        return {f"u{self._entered - n}": arm for n, arm in enumerate(arms)}

    def exposures(self, units, key="test", **fields):
        common = {"type": "exposure", "experiment": key, "version": 1, "time": self.clock().timestamp()}
        return [common | {"unit": unit, "variant": arm} | fields for unit, arm in units.items()]

    def requests(self, units, **rates):
        """One from each unit, which fails at its arm's rate, or else at 2%."""
        return [self.request(unit, self.random.random() < rates.get(arm, 0.02)) for unit, arm in units.items()]

    def request(self, unit, failed):
        failed = bool(failed)
        properties = {
            "failed": failed,
            "status": 500 if failed else 200,
            "outcome": {"text": "failure" if failed else "ok"},
        }
        return {
            "type": "track",
            "unit": unit,
            "event": "request",
            "time": self.clock().timestamp(),
            "properties": properties,
        }

    def send(self, events):
        asyncio.run(self.log.append(self.actor.environment, sort_events(map(as_json, events))))

    def visit(self, count, **rates):
        units = self.newcomers(count)
        self.send(self.exposures(units) + self.requests(units, **rates))
        return units

    def look(self, key="test", **later):
        self.clock.now += timedelta(**later)
        self.watch.catch_up()
        vitals = self.watch.vitals(self.actor.environment)[key]
        assert vitals.failure is None
        return vitals

    def harmed(self, key="test", **later):
        return {(each.variant, each.metric) for each in self.look(key, **later).harms}
