import json

import pytest

from pilot.conftest import real_shop, shop  # noqa: F401
from pilot.shop import HERE, METRICS, PLAN
from server.support import KIM
from twyman.service import apply, launch, scorecards
from twyman.service.refusals import FailedError
from twyman.service.workers import Workers

KEYS = ["one", "two", "three"]


@pytest.fixture
def due(shop):  # noqa: F811
    """Three running experiments, whose daily scorecards are all due."""
    apply.apply(shop.platform, KIM, json.dumps({"metrics": METRICS, "experiments": dict.fromkeys(KEYS, PLAN)}))
    for key in KEYS:
        launch.start(shop.platform, KIM, key)
    shop.tick(minutes=1)
    for size, key in enumerate(KEYS, 1):
        shop.visit(100 * size, key)
    shop.clock.advance(days=1, hours=1)
    return shop


def stored(site):
    found = {key: scorecards.latest(site.platform, HERE, key) for key in KEYS}
    return {key: each.scorecard for key, each in found.items() if each and each.computed_at == site.clock.now}


def test_those_due_together_share_a_worker_and_match_a_report_of_their_own(due):
    due.scheduler.refresher.refresh_next("daily")
    cards = stored(due)
    assert [sum(each.units.values()) for each in cards.values()] == [100, 200, 300]
    alone = due.report("two")["results"]
    assert [each.raw.difference for each in cards["two"].results] == pytest.approx(
        [each["raw"]["difference"] for each in alone]
    )


def test_a_request_ends_the_shared_worker_after_the_scorecard_in_hand(due, monkeypatch):
    run_each = Workers.run_each

    def asked_meanwhile(*arguments):
        scorecards.request_refresh(due.platform, HERE, "two")
        run_each(*arguments)

    monkeypatch.setattr(Workers, "run_each", asked_meanwhile)
    due.scheduler.refresher.refresh_next("daily")
    assert len(stored(due)) == 1
    assert due.scheduler.refresher.refresh_next("daily").place.experiment == "two"


def test_after_a_shared_worker_dies_each_is_tried_alone(due, monkeypatch):
    deaths = []

    def dying(*_):
        deaths.append(1)
        raise FailedError("The analysis failed.")

    monkeypatch.setattr(Workers, "run_each", dying)
    due.tick()
    assert (list(stored(due)), len(deaths)) == (KEYS, 1)
    assert "failure" not in due.kinds()
