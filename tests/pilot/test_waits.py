"""A ramp takes no step on data that have stopped, or while harm is in doubt."""

from dataclasses import replace
from datetime import timedelta

from analysis.support import START
from twyman.lifecycle import pilot, ramp
from twyman.lifecycle.headline import Headline
from twyman.lifecycle.ramp import Evidence
from twyman.lifecycle.run import Run
from twyman.lifecycle.served import Served
from twyman.lifecycle.vitals import Vitals
from twyman.spec.experiment import Experiment

STEPS = [{"share": "1%", "hold": "1h"}, {"share": "10%", "hold": "1h"}, {"share": "100%"}]
KEYS = {"variants": {"A": 1, "B": 1}, "control": "A", "guardrails": ["errors"], "ramp": STEPS}
PLAN = Experiment.model_validate(KEYS)
RUN = Run("trial", Served("running", 1, "salt", share=0.01), {"experiments": {"trial": KEYS}}, START, None, 1)


def outside(hours, units, age=0):
    now = START + timedelta(hours=hours)
    headline = Headline(now - timedelta(hours=age), {}, "pass", {"A": units, "B": units}, None, False, (), False, {})
    return Evidence(START, headline=headline, is_outside=True), now


def test_an_outside_log_that_has_stopped_growing_holds_the_ramp():
    run = pilot.decide(PLAN, RUN, *outside(1, 500)).run
    assert run.served.share == 0.1
    assert pilot.decide(PLAN, run, *outside(3, 500)) is None
    assert ramp.wants_scorecard(PLAN, run, *outside(5, 500, age=2))
    assert pilot.decide(PLAN, run, *outside(40, 500)).action == "stall"
    assert pilot.decide(PLAN, run, *outside(41, 900)).run.served.share == 1


def test_harm_that_waits_for_late_events_holds_the_ramp():
    now = START + timedelta(hours=1)
    vitals = Vitals(1, now, {"A": 500, "B": 500}, last_exposure=now, last_event=now)
    assert pilot.decide(PLAN, RUN, Evidence(START, vitals), now).action == "step"
    assert pilot.decide(PLAN, RUN, Evidence(START, replace(vitals, is_suspect=True)), now) is None
