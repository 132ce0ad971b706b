"""Automatic aborts, and the reports that follow them."""

from dataclasses import replace

import pytest

from pilot.shop import HERE, KEY, spec, total
from server.support import KIM
from twyman.lifecycle import pilot
from twyman.service import apply, experiments, launch, scorecards
from twyman.service.refusals import ConflictError
from twyman.store.scorecards import Standing

HARM = {"error": 0.3}
RAMP = [{"share": "50%", "hold": "3h"}, {"share": "100%"}]


def verdicts(report):
    return {name: each["verdict"] for name, each in report["verdicts"].items()}


def test_a_step_due_at_noon_stays_aborted_after_an_abort_at_11_59(shop):
    shop.start(ramp=RAMP)
    shop.clock.advance(hours=2, minutes=58)
    shop.visit(800, green=HARM)
    shop.clock.advance(minutes=1)
    shop.installation.watch.catch_up()
    workspace, autopilot = shop.platform.workspace(HERE), shop.scheduler.autopilot
    seen = autopilot.evidence(workspace, workspace.runs[KEY], Standing())
    autopilot.guard()
    shop.clock.advance(minutes=1)

    # A slow pass that read the run, and healthy vitals, before the abort.
    healthy = replace(seen, vitals=replace(seen.vitals, harms=()))
    assert pilot.decide(workspace.experiment(KEY), workspace.runs[KEY], healthy, shop.clock.now).action == "step"
    autopilot._fly(workspace, workspace.runs[KEY], pilot.decide, healthy)
    shop.tick()
    assert (shop.status().state, shop.actions()[-1], shop.kinds()) == ("aborted", "abort", ["abort"])
    assert not any(shop.assign(unit).enrolled for unit in shop.enrolled["green"])


def test_an_edit_from_before_an_abort_is_a_conflict_and_the_abort_stands(shop):
    shop.start()
    seen = shop.status().revision
    shop.visit(800, green=HARM)
    shop.tick(seconds=10)
    with pytest.raises(ConflictError):
        apply.apply(shop.platform, KIM, spec(description="Greener"), revision=seen)
    shop.apply(description="Greener")
    assert shop.status().state == "aborted"
    with pytest.raises(ConflictError, match="aborted for harm to failed"):
        experiments.ship(shop.platform, KIM, KEY, override=True)
    launch.restart(shop.platform, KIM, KEY)
    shop.tick(seconds=10)
    assert (shop.status().state, shop.status().aborts) == ("running", [])


def test_the_other_arms_go_on_and_the_aborted_one_is_judged_up_to_its_abort(shop):
    shop.start(variants={"control": 1, "green": 1, "red": 1})
    shop.visit(1500, red=HARM)
    shop.tick(minutes=2)
    red = list(shop.enrolled["red"])
    assert (shop.status().state, shop.status().aborted) == ("running", ["red"])
    assert {(got.variant, got.enrolled) for got in map(shop.assign, red)} == {("control", False)}
    assert all(shop.assign(unit).variant == "green" for unit in shop.enrolled["green"])

    shop.clock.advance(seconds=5)  # an SDK that has not polled yet
    shop.send([{"type": "exposure", "experiment": KEY, "unit": f"x{n}", "variant": "red"} for n in range(30)])
    shop.track("purchase", red)
    shop.week(500, green={"purchase": 0.3})
    report = shop.report()
    assert verdicts(report) == shop.verdicts() == {"green": "ship", "red": "abort"}
    assert {each["check"] for each in report["findings"] if each["status"] in ("warn", "block")} == {"early_stop"}
    assert total(report, "bought", "red")["raw"]["treatment"] == pytest.approx(0.2, abs=0.005)
    assert total(report, "failed", "red")["units"]["treatment"] == len(red)
    assert shop.kinds() == ["abort", "verdict"]


@pytest.mark.parametrize("others", [{}, {"blue": 1}])
def test_a_report_agrees_with_an_abort_in_the_warm_up(shop, others):
    ramp = [{"targeting": {"staff": True}, "hold": "1m"}, {"share": "100%"}]
    shop.start(ramp=ramp, variants={"control": 1, "green": 1} | others)
    shop.visit(900, attributes={"staff": True}, green=HARM)
    shop.tick(seconds=10)
    if others:
        shop.tick(minutes=1)
        shop.visit(600)
    shop.tick(minutes=10)
    report = shop.report()
    assert verdicts(report) == shop.verdicts() == {"green": "abort"} | dict.fromkeys(others, "continue")
    assert "failed" in report["verdicts"]["green"]["reason"]
    for format in ("text", "html"):
        assert b"The server aborted it" in shop.installation.reports.report(KIM, KEY, format=format)


def test_a_mismatch_aborts_every_treatment_and_withholds_the_results(shop):
    shop.start()
    for minute in range(30):
        units = [(f"m{minute}-{n}", "control" if n % 4 else "green") for n in range(100)]
        shop.send([{"type": "exposure", "experiment": KEY, "unit": unit, "variant": arm} for unit, arm in units])
        shop.clock.advance(minutes=2)
        shop.installation.watch.catch_up()
        shop.scheduler.autopilot.guard()
    assert (shop.status().state, shop.status().aborts[0].trigger) == ("aborted", "mismatch")
    assert shop.verdicts() == verdicts(report := shop.report()) == {"green": "invalid"}
    assert report["results"] == []


def test_a_loss_at_an_official_look_only_alerts(shop):
    shop.start()
    shop.week(400, green={"purchase": 0.15})
    assert (shop.status().state, shop.verdicts(), shop.kinds()) == ("running", {"green": "abort"}, ["loss"])
    assert {each.day for each in scorecards.looks(shop.platform, HERE, KEY).looks} == {7}


@pytest.mark.parametrize(("tolerance", "state"), [(None, "aborted"), ("200%", "running")])
def test_harm_after_a_win_aborts_though_the_watch_cannot_follow_it(shop, tolerance, state):
    def load(times, **least):
        for name, units in shop.enrolled.items():
            loads = [{"unit": unit, "value": least[name] + n % 97} for n, unit in enumerate(units)]
            shop.send([{"type": "track", "event": "load"} | each for each in loads * times])

    slow = {"slow": {"kind": "quantile", "value": "value", "q": 0.5, "where": "event = 'load'", "goal": "decrease"}}
    shop.start(metrics=slow, guardrails={"slow": tolerance})
    shop.clock.advance(hours=1)
    shop.visit(3000, green={"purchase": 0.3})
    load(1, control=100, green=100)
    shop.week(20)
    assert (shop.status().state, shop.verdicts()) == ("running", {"green": "ship"})
    load(2, control=100, green=150)
    shop.tick(hours=2)
    assert shop.status().state == state
    if state == "aborted":
        assert "since its verdict, slow rose" in shop.status().aborts[0].evidence
        assert shop.verdicts() == verdicts(shop.report()) == {"green": "abort"}
