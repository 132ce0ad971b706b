"""The ramp, holds and pauses, with the real watch and real analyses."""

import pytest

from pilot.shop import HERE, KEY, total
from server.support import KIM
from twyman.service import experiments, scorecards
from twyman.service.refusals import ConflictError

RAMP = [{"share": "10%", "hold": "15m", "units": 200}, {"share": "50%", "hold": "1h"}, {"share": "100%"}]


def test_a_step_waits_for_its_time_and_its_units_and_is_taken_once(shop):
    shop.start(ramp=RAMP)
    shop.visit(100)
    shop.tick(minutes=1)
    assert [each.split()[0] for each in shop.status().ramp.waits_for] == ["its", "200"]
    shop.clock.advance(minutes=14)
    shop.visit(50)
    shop.tick()
    assert shop.status().ramp.waits_for == ["200 units, of which 150 have arrived"]
    shop.visit(50)
    shop.reopen()
    shop.tick()
    shop.reopen()
    shop.tick()
    found = shop.status()
    assert (found.share, found.ramp.step, found.ramp.next, shop.actions().count("step")) == (0.5, 2, "100%", 1)
    assert all(shop.assign(unit).variant == name for name, units in shop.enrolled.items() for unit in units)
    assert shop.kinds() == []


def test_silence_holds_the_ramp_and_alerts_once(shop):
    shop.start(ramp=RAMP)
    shop.visit(300)
    for _ in range(3):
        shop.tick(minutes=16)
    assert (shop.status().share, shop.status().ramp.is_stalled, shop.kinds()) == (0.1, True, ["hold"])
    silent = {"purchase": 0, "error": 0}
    shop.visit(20, control=silent, green=silent)
    shop.tick()
    assert [each[:8] for each in shop.status().ramp.waits_for] == ["an event"]
    shop.visit(20)
    shop.tick()
    assert (shop.status().share, shop.kinds()) == (0.5, ["hold"])


def test_a_manual_share_moves_the_ramp_on(shop):
    shop.start(ramp=RAMP)
    experiments.set_share(shop.platform, KIM, KEY, 0.6)
    shop.clock.advance(minutes=59)
    shop.visit(200)
    shop.tick()
    assert (shop.status().share, shop.status().ramp.step) == (0.6, 2)
    shop.tick(minutes=1)
    assert shop.status().share == 1


def test_a_warm_up_stays_out_of_the_estimate_and_the_plan_starts_after_it(shop):
    shop.start(ramp=[{"targeting": {"staff": True}, "hold": "2d"}, {"share": "100%"}])
    shop.clock.advance(days=2)
    shop.visit(150, attributes={"staff": True})
    shop.tick(minutes=1)
    assert (shop.status().warm_up, shop.status().plan_start) == (False, shop.clock.now)
    shop.visit(400)
    shop.clock.advance(hours=12)
    report = shop.report()
    assert sum(report["units"].values()) == 400
    assert report["progress"]["day"] == pytest.approx(0.5, abs=0.001)


def test_a_metric_that_the_watch_cannot_follow_needs_a_scorecard_even_in_a_warm_up(shop):
    slow = {"slow": {"kind": "quantile", "value": "value", "q": 0.5, "where": "event = 'load'", "goal": "decrease"}}
    ramp = [{"targeting": {"staff": True}, "hold": "15m"}, {"share": "100%"}]
    shop.start(ramp=ramp, metrics=slow, guardrails=["slow"])
    shop.clock.advance(minutes=15)
    shop.visit(1000, attributes={"staff": True})
    for name, least in [("control", 100), ("green", 300)]:
        loads = enumerate(shop.enrolled[name])
        shop.send([{"type": "track", "event": "load", "unit": unit, "value": least + n % 97} for n, unit in loads])
    shop.installation.watch.catch_up()
    shop.scheduler.autopilot.steer()
    assert "a fresh scorecard" in shop.status().ramp.waits_for[0]
    shop.tick(seconds=30)
    assert (shop.status().state, shop.status().aborts[0].metric) == ("aborted", "slow")
    assert "step" not in shop.actions() and scorecards.latest(shop.platform, HERE, KEY) is None


def test_a_guardrail_that_never_fires_does_not_stall_the_ramp(shop):
    crashed = {"crashed": {"kind": "conversion", "where": "event = 'crash'", "goal": "decrease"}}
    shop.start(ramp=RAMP, metrics=crashed, oec=[], guardrails={"crashed": "5%"}, rollout=True)
    shop.clock.advance(minutes=15)
    shop.visit(200)
    shop.tick(seconds=5)
    assert shop.status().share == 0.5


def test_a_hold_lasts_until_a_person_resumes_and_does_not_come_back(shop):
    shop.start(ramp=RAMP, responses={"harm": "hold"})
    shop.clock.advance(minutes=15)
    shop.visit(1500, green={"error": 0.2})
    shop.tick(seconds=10)
    shop.tick(seconds=5)
    found = shop.status()
    assert (found.state, found.share, [each.metric for each in found.holds]) == ("running", 0.1, ["failed"])
    experiments.resume(shop.platform, KIM, KEY)
    shop.tick(seconds=5)
    assert (shop.status().share, shop.status().holds, shop.kinds()) == (0.5, [], ["hold"])


def test_a_gain_too_large_to_believe_holds(shop):
    shop.start(plausible="20%")
    shop.visit(2000, green={"purchase": 0.5})
    shop.tick(minutes=10)
    assert [(each.trigger, each.metric) for each in shop.status().holds] == [("too_large", "bought")]


@pytest.mark.parametrize(("rate", "is_held"), [(0.42, False), (0.8, True)])
def test_without_a_declared_bound_an_oec_must_clearly_double(shop, rate, is_held):
    shop.start()
    shop.visit(2000, green={"purchase": rate})
    shop.tick(minutes=10)
    assert shop.status().is_held == is_held


def test_harm_that_only_a_scorecards_exact_test_sees_aborts(shop):
    pages = {"kind": "distinct", "value": "event", "where": "event = 'crash'", "goal": "decrease"}
    shop.start(metrics={"crashed": pages}, guardrails=["crashed"])
    shop.visit(80, green={"crash": 0.7})
    shop.tick(minutes=10)
    [abort] = shop.status().aborts
    assert (abort.trigger, abort.metric, shop.kinds()) == ("harm", "crashed", ["abort"])
    assert "by an exact test" in abort.evidence


def test_a_blocked_scorecard_holds_and_shows_no_figures(shop):
    shop.start()
    shop.visit(600)
    shop.send([{"type": "exposure", "experiment": KEY, "unit": f"x{n}", "variant": "blue"} for n in range(200)])
    shop.tick(minutes=10)
    assert (shop.status().is_held, shop.verdicts(), shop.kinds()) == (True, {"green": "invalid"}, ["block"])
    assert scorecards.latest(shop.platform, HERE, KEY).scorecard.results == ()


def test_a_pause_serves_the_control_and_is_left_out_of_the_estimate(shop):
    shop.start(ramp=[{"share": "50%", "hold": "3h"}, {"share": "100%"}])
    shop.visit(1000, green={"purchase": 0.25})
    shop.clock.advance(hours=1)
    before = total(shop.report(), "bought")["raw"]
    experiments.pause(shop.platform, KIM, KEY)
    assert {(got.variant, got.enrolled) for got in map(shop.assign, shop.enrolled["green"])} == {("control", False)}
    with pytest.raises(ConflictError, match="paused"):
        experiments.set_share(shop.platform, KIM, KEY, 1)
    shop.clock.advance(hours=1)
    shop.track("purchase", [*shop.enrolled["green"], *shop.enrolled["control"]])
    shop.tick(hours=5)
    assert (shop.status().state, total(shop.report(), "bought")["raw"]) == ("paused", before)
    experiments.resume(shop.platform, KIM, KEY)
    assert all(shop.assign(unit).variant == "green" for unit in shop.enrolled["green"])
    shop.tick(hours=1)
    assert total(shop.report(), "bought")["raw"] == before
    assert shop.status().ramp.waits_for[0].startswith("its hold")
