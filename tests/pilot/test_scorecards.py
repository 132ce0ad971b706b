"""Stored scorecards, official looks and their revisions."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest.mock import Mock

import pytest

from pilot.shop import HERE, KEY, PLAN, spec
from server.running import eventually
from server.support import KIM
from twyman.errors import InputError
from twyman.service import correction, experiments, launch, scorecards, timeline
from twyman.service.refusals import ConflictError, FailedError
from twyman.service.workers import Workers
from twyman.store import scorecards as store

WIN = {"purchase": 0.27}


def latest(shop, **options):
    return scorecards.latest(shop.platform, HERE, KEY, **options)


def test_hourly_scorecards_are_brief_and_skipped_without_new_data(shop):
    shop.start(diagnostics=["views"])
    shop.visit(300)
    shop.tick(minutes=10)
    first = latest(shop)
    shop.tick(hours=2)
    assert first.is_full and latest(shop).computed_at == first.computed_at
    shop.visit(100)
    shop.tick(hours=1)
    assert [each.name for each in latest(shop).scorecard.metrics] == ["bought", "failed"]
    assert latest(shop, full=True).computed_at == first.computed_at
    shop.tick(hours=21)
    listed = scorecards.verdicts(shop.platform, HERE)[KEY]
    assert latest(shop).is_full and sum(listed.units.values()) == 400 and listed.complete == pytest.approx(1 / 14)


def test_history_is_bounded(shop, monkeypatch):
    monkeypatch.setitem(store.KEPT, True, 2)
    shop.start()
    shop.visit(100)
    for _ in range(3):
        shop.tick(days=1)
    monkeypatch.setitem(store.KEPT, True, 14)
    assert [shop.clock.now - each.computed_at for each in scorecards.history(shop.platform, HERE, KEY)] == [
        timedelta(0),
        timedelta(days=1),
    ]


def test_late_data_make_a_visible_revision_and_nothing_else_does(shop):
    shop.start(responses={"harm": "alert"})  # the watch takes a backfill of one arm for harm
    shop.week(400, green=WIN)
    looked = scorecards.looks(shop.platform, HERE, KEY)
    shop.visit(300, green=WIN)
    shop.tick(hours=2)
    shop.tick(days=1)
    assert scorecards.looks(shop.platform, HERE, KEY) == looked and shop.verdicts() == {"green": "ship"}

    shop.track("purchase", shop.enrolled["control"][:120], shop.clock.now - timedelta(days=3))
    report = shop.report()
    assert report["verdicts"]["green"]["verdict"] == shop.verdicts()["green"] == "continue"
    assert "from ship to continue" in report["notes"][0] and "At day 7, bought" in report["notes"][0]
    assert (shop.status().scorecard.revision, shop.actions()[-1]) == (2, "revise")
    shop.tick(days=1)
    assert shop.status().scorecard.revision == 2 and shop.kinds().count("verdict") == 2


def test_a_frozen_metric_is_corrected_only_openly(shop):
    shop.start()
    shop.week(400, green=WIN | {"paid": 0.1}, control={"paid": 0.1})
    right = {"bought": {"kind": "conversion", "where": "event = 'paid'"}}
    with pytest.raises(ConflictError):
        shop.apply(metrics=right)
    with pytest.raises(InputError, match="needs a reason"):
        correction.correct(shop.platform, KIM, "bought", spec(right))
    done = correction.correct(shop.platform, KIM, "bought", spec(right), reason="It counted refused cards")
    assert done.experiments == [KEY] and shop.status().scorecard.is_stale
    shop.apply(metrics=right)
    shop.tick(minutes=2)
    [revision] = scorecards.looks(shop.platform, HERE, KEY).revisions
    assert (revision.cause, shop.verdicts()) == ("a change to metrics.bought", {"green": "continue"})
    timeline.note(shop.platform, KIM, KEY, "Told the team")
    story = [(each.kind, each.action, each.actor) for each in timeline.timeline(shop.platform, HERE, KEY)]
    assert {("definition", "correct", "kim"), ("decision", "revise", "twyman"), ("note", "note", "kim")} <= set(story)


def test_the_watch_follows_a_corrected_guardrail_and_a_broken_correction_is_refused(shop):
    shop.start()
    broken = {"views": {"kind": "ratio", "numerator": "new", "denominator": "bought"}, "new": {"kind": "count"}}
    with pytest.raises(InputError, match="'new'"):
        correction.correct(shop.platform, KIM, "views", spec(broken), reason="It is a ratio")
    right = {"failed": {"kind": "conversion", "where": "event = 'crash'", "goal": "decrease"}}
    correction.correct(shop.platform, KIM, "failed", spec(right), reason="The event was renamed")
    shop.tick(seconds=5)
    shop.visit(800, control={"crash": 0.02}, green={"crash": 0.3})
    shop.tick(seconds=10)
    assert shop.status().state == "aborted"


def test_after_the_control_is_changed_figures_stay_under_their_own_arms_and_are_marked(shop):
    shop.start()
    shop.visit(400, green=WIN)
    shop.clock.advance(hours=1)
    experiments.stop(shop.platform, KIM, KEY)
    shop.tick(minutes=10)
    before = latest(shop)
    shop.apply(control="green")
    assert not before.is_stale and latest(shop).is_stale and scorecards.verdicts(shop.platform, HERE)[KEY].is_stale
    assert latest(shop).scorecard.control == "control"
    assert latest(shop).scorecard.results[0].raw.treatment == pytest.approx(0.27, abs=0.01)


def test_a_blind_run_gives_nothing_away(shop):
    shop.start(blind=True, duration="14d")
    shop.week(200, green={"purchase": 0.22})
    assert scorecards.looks(shop.platform, HERE, KEY).looks == () == latest(shop).scorecard.results


def test_a_dead_worker_is_retried_and_the_last_good_scorecard_stays(real_shop):
    shop = real_shop
    shop.start(ramp=[{"share": "50%", "hold": "20m"}, {"share": "100%"}])
    shop.visit(200)
    shop.tick(minutes=10)
    good = latest(shop).computed_at
    shop.clock.advance(minutes=10)
    shop.visit(50)
    scorecards.request_refresh(shop.platform, HERE, KEY)
    with ThreadPoolExecutor(1) as pool:
        ticking = pool.submit(shop.tick)
        eventually(lambda: list(shop.installation.workers.processes))[0].kill()
        ticking.result()
    shop.tick(seconds=30)
    assert (latest(shop).computed_at, shop.kinds()) == (good, ["failure"]) and "failed" in latest(shop).error
    assert shop.status().ramp.waits_for == ["its analysis to succeed"]
    shop.tick(seconds=30)
    assert (latest(shop).computed_at, latest(shop).error, shop.status().share) == (shop.clock.now, None, 1)


def test_a_broken_experiment_backs_off_alerts_once_and_stalls_no_other(shop, monkeypatch):
    shop.start(more={"experiments": {KEY: PLAN, "other": PLAN}})
    launch.start(shop.platform, KIM, "other")
    shop.tick()
    shop.visit(100, "other")
    tries, run = [], Workers.run

    def breaking(workers, work, *rest, **options):
        if work.args[1].key != KEY:
            return run(workers, work, *rest, **options)
        tries.append(shop.clock.now)
        raise FailedError("It broke.")

    monkeypatch.setattr(Workers, "run", breaking)
    monkeypatch.setattr(Workers, "run_each", Mock(side_effect=FailedError("The shared worker broke.")))
    for _ in range(21):
        shop.tick(minutes=1)
    assert [(each - tries[0]).seconds // 60 for each in tries] == [0, 1, 3, 7, 15]
    assert shop.kinds() == ["failure"] and shop.verdicts("other") == {"green": "continue"}


def test_a_scorecard_in_progress_delays_neither_an_abort_nor_a_report(shop, monkeypatch):
    shop.start()
    entered, release, run = threading.Event(), threading.Event(), Workers.run

    def slow(workers, work, *rest, **options):
        if threading.current_thread().name != "daily":
            return run(workers, work, *rest, **options)
        entered.set()
        release.wait()
        raise FailedError("It was let go.")

    monkeypatch.setattr(Workers, "run", slow)
    scorecards.request_refresh(shop.platform, HERE, KEY)
    shop.scheduler.start()
    try:
        assert entered.wait(60)
        shop.visit(800, green={"error": 0.3})
        shop.clock.advance(seconds=30)
        eventually(lambda: shop.status().state == "aborted")
        assert shop.report()["verdicts"]["green"]["verdict"] == "abort"
    finally:
        release.set()
