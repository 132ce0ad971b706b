from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from analysis.support import at
from checks.habits import analyze, found, lifted, shop, status

AT_WEEKENDS = lifted(lambda v: 0.8 * (v.day % 7 >= 5))


@pytest.mark.parametrize(
    ("days", "words"),
    [(10, "Monday, Tuesday and Wednesday count for more"), (8, "Monday counts"), (5, "from Saturday and Sunday")],
)
def test_a_run_that_is_not_whole_weeks(days, words):
    [warning] = found(analyze(shop(1, units=300, days=days, entry=days), end=at(days=days)), "weekday")
    assert (warning.status, warning.variant, warning.spoils) == ("warn", None, ())
    assert words in warning.message


@pytest.mark.parametrize("days", [7, 14, 22, 27])
def test_whole_weeks_and_long_runs_a_day_off(days):
    assert status(analyze(shop(2, units=300, days=days), end=at(days=days)), "weekday") == "pass"


@pytest.mark.parametrize(("days", "expected"), [(14, "pass"), (11, "warn")])
def test_dates_that_are_inferred(days, expected):
    report = analyze(shop(3, units=40, days=days, entry=days), start=None, end=None)
    assert status(report, "weekday") == expected


def test_a_change_of_the_clocks():
    start = datetime(2026, 3, 2, tzinfo=ZoneInfo("America/New_York"))
    frames = shop(4, units=300, start=start.astimezone(UTC))
    for plan in ({"end": start + timedelta(days=14)}, {"end": None, "duration": "14d"}):
        assert status(analyze(frames, top={"timezone": "America/New_York"}, start=start, **plan), "weekday") == "pass"


def test_a_sequential_plan_is_judged_only_when_it_runs_out():
    plan = {"duration": "10d", "end": None}
    assert status(analyze(shop(5, units=600, days=10), as_of=at(days=9), **plan), "weekday") == "skipped"
    assert status(analyze(shop(5, units=600, days=10), **plan), "weekday") == "warn"
    won = analyze(shop(5, lifted(lambda v: 0.3), units=3000, days=10), **plan)
    assert status(won, "weekday") == "pass"


def test_weekends_that_respond_differently_are_not_novelty():
    report = analyze(shop(6, AT_WEEKENDS, entry=1))
    [warning] = found(report, "weekday")
    assert (warning.status, warning.metric, warning.variant, warning.spoils) == ("warn", "orders", "B", ())
    assert warning.chart.lines[0].values == pytest.approx((0, 0.8), abs=0.15)
    assert status(report, "novelty") == "pass"


def test_the_weekend_is_that_of_the_spec_s_zone():
    start = datetime(2026, 3, 30, tzinfo=ZoneInfo("Pacific/Auckland"))
    frames = shop(7, AT_WEEKENDS, start=start.astimezone(UTC))
    report = analyze(frames, top={"timezone": "Pacific/Auckland"}, start=start, end=start + timedelta(days=14))
    assert found(report, "weekday")[0].chart.lines[0].values == pytest.approx((0, 0.8), abs=0.12)


def test_novelty_after_a_monday_start_is_not_a_weekend_effect():
    report = analyze(shop(8, lifted(lambda v: np.exp(-v.age / 3)), entry=1))
    assert (status(report, "novelty"), status(report, "weekday")) == ("warn", "pass")


def test_busy_weekends_with_a_constant_lift():
    frames = shop(9, lambda v: np.where(v.day % 7 >= 5, 0.5, 0.1) * (1 + 0.4 * v.treated))
    assert status(analyze(frames), "weekday") == "pass"
