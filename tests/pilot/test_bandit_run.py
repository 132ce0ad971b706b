"""A bandit on the real scheduler, with the simulated clock."""

from datetime import timedelta

import pytest
from pydantic import TypeAdapter

from pilot.shop import HERE, KEY, total
from server.support import KIM
from twyman.cli.status import show
from twyman.service import experiments, launch, timeline
from twyman.service.autopilot import Autopilot
from twyman.service.status import Status
from twyman_sdk import CacheStore

ARMS = {"control": 1, "green": 1, "blue": 1}
BANDIT = {"variants": ARMS, "design": {"kind": "bandit"}, "duration": "7d"}
BETTER = {"blue": {"purchase": 0.3}}


@pytest.fixture
def store(shop):
    store = CacheStore({})
    shop.assign = lambda unit, key=KEY, attributes=None: rules(shop).evaluate(key, unit, attributes, store)
    return store


def rules(shop):
    return shop.installation.live.editions[HERE].full.rules


def day(shop, units=1500, **rates):
    shop.clock.advance(hours=1)
    shop.visit(units, **rates)
    shop.tick(hours=23)


def test_the_weights_follow_the_rewards_to_a_verdict(shop, store, capsys):
    shop.start(**BANDIT, ramp=[{"share": "50%"}, {"share": "100%"}])
    assert rules(shop).evaluate(KEY, "u").reason == "no_sticky_store"
    assert "sticky store" in shop.status().notes[0] and "sticky store" in shop.report()["verdicts"]["blue"]["reason"]
    shop.visit(300, **BETTER)
    shop.tick()
    day(shop, **BETTER)
    first = {arm: list(units) for arm, units in shop.enrolled.items()}
    now = shop.status().bandit
    assert (now.batch, now.batches) == (2, 7) and now.weights["blue"] > 0.75 and min(now.weights.values()) >= 0.1
    assert all(shop.assign(unit).variant == arm for arm, units in first.items() for unit in units)
    show(TypeAdapter(Status).dump_python(shop.status(), mode="json"), json=False)
    assert "2 of 7" in (shown := capsys.readouterr().out) and "Weights now" in shown

    for _ in range(6):
        day(shop, **BETTER)
    shop.tick(minutes=10)
    assert shop.actions().count("reweigh") == 6 and shop.status().bandit.next_at is None
    assert shop.status().share == 1 and shop.verdicts()["blue"] == "ship"
    told = [each for each in timeline.timeline(shop.platform, HERE, KEY) if each.action == "reweigh"]
    assert [each.detail["batch"] for each in told] == [2, 3, 4, 5, 6, 7] and "Batch 2 of 7 serves" in told[0].text
    report = shop.report()
    assert [each["weights"] for each in report["bandit"]["batches"][1:]] == [
        pytest.approx(each.detail["weights"], abs=1e-3) for each in told
    ]
    assert report["bandit"]["best"] == "blue" and report["bandit"]["gain"]["interval"][0] > 0
    assert total(report, "bought", "blue")["estimate"]["lift"] == pytest.approx(0.5, abs=0.05)


def test_a_change_is_made_once_whoever_tries_and_however_long_the_outage(shop, store):
    shop.start(**BANDIT)
    shop.visit(900, **BETTER)
    shop.clock.advance(days=3, hours=1)
    shop.reopen()
    shop.installation.watch.catch_up()
    shop.scheduler.chores["daily"].work()
    stale = dict(shop.installation.live.editions)
    shop.scheduler.autopilot.steer()
    Autopilot(shop.platform, type("Live", (), {"editions": stale}), shop.installation.watch).steer()
    shop.reopen()
    shop.tick(minutes=1)
    assert shop.actions().count("reweigh") == 1
    assert shop.status().bandit.batch == 4 and shop.status().bandit.next_at == shop.status().start + timedelta(days=4)


def test_open_windows_move_nothing_and_a_pause_holds_the_batch(shop, store):
    shop.start(**BANDIT, metrics={"bought": {"kind": "conversion", "where": "event = 'purchase'", "window": "36h"}})
    day(shop, **BETTER)
    assert shop.status().bandit.batch == 2 and shop.status().bandit.weights == dict.fromkeys(ARMS, pytest.approx(1 / 3))
    experiments.pause(shop.platform, KIM, KEY)
    shop.tick(hours=25)
    assert shop.status().bandit.batch == 2 and shop.status().bandit.is_late
    shop.clock.advance(minutes=1)
    experiments.resume(shop.platform, KIM, KEY)
    shop.clock.advance(minutes=2)
    shop.visit(30)
    shop.tick()
    assert shop.status().bandit.batch == 3 and shop.status().bandit.weights["blue"] > 0.75


def test_a_guardrail_aborts_the_leader_which_then_turns_nobody_away(shop, store):
    shop.start(**BANDIT)
    day(shop, **BETTER)
    shop.clock.advance(hours=1)
    shop.visit(4000, blue={"purchase": 0.3, "error": 0.3})
    shop.tick(seconds=5)
    shop.tick(seconds=20)
    assert shop.status().aborted == ["blue"]
    assert shop.assign(shop.enrolled["blue"][0]).reason == "aborted"
    assert all(shop.assign(f"new{n}").enrolled for n in range(100))
    day(shop)
    assert shop.status().bandit.batch == 3 and set(shop.status().bandit.weights) == {"control", "green"}
    report = shop.report()
    assert report["verdicts"]["blue"]["verdict"] == "abort" and report["verdicts"]["green"]["verdict"] == "continue"
    assert set(report["bandit"]["chances"]) == {"control", "green"}

    launch.replicate(shop.platform, KIM, KEY)
    assert shop.status().bandit.weights == {"control": 0.5, "green": 0.5}
    assert all(shop.assign(f"next{n}").enrolled for n in range(100))
