"""What a scorecard says about the limits of its data."""

import pytest

from analysis.support import SPEND, analyze_logs, at, bell, crowd, events, exposures, finding

WEEKLY = {"spend": SPEND["spend"] | {"window": "7d"}}


def notes(last_event, metrics, **plan):
    happened = events(("a0", at(1), 5.0), ("b0", last_event, 7.0))
    return " ".join(analyze_logs(exposures(*crowd(3)), happened, metrics, **plan).notes)


def test_logs_that_stop_inside_a_window_are_pointed_out():
    assert "The logs stop at 2026-03-04 00:00 UTC" in notes(at(days=2), WEEKLY)
    assert "logs stop" not in notes(at(days=8), WEEKLY)
    assert "logs stop" not in notes(at(days=2), SPEND)


def test_one_look_at_a_running_test_asks_for_a_plan():
    assert "has not ended" in notes(at(days=2), SPEND, as_of=at(days=3))
    assert "has not ended" not in notes(at(days=2), SPEND)


@pytest.mark.parametrize(
    ("z", "early", "at_the_end"), [(6, "continue", "ship"), (-3, "continue", "abort"), (-6, "abort", "abort")]
)
def test_before_its_end_one_look_answers_only_the_harm_alarm(z, early, at_the_end):
    amounts = [*bell(200, 10), *bell(200, 10 + z / 10)]
    seen = crowd(200)
    logs = exposures(*seen), events(*((row[0], at(1), amount) for row, amount in zip(seen, amounts, strict=True)))
    sooner, later = (analyze_logs(*logs, oec=["spend"], as_of=at(days=day)) for day in (8, 14))
    assert (sooner.verdicts["B"].verdict, later.verdicts["B"].verdict) == (early, at_the_end)
    assert sooner.results[0].estimate.interval == pytest.approx(later.results[0].estimate.interval)
    assert ("behind on spend" in sooner.verdicts["B"].reason) == (z == -3)


def test_events_that_lack_their_value_are_counted():
    rows = [("a0", at(1), 5.0, "buy"), ("b0", at(1), None, "buy"), ("b1", at(1), None, "view")]
    metrics = {"spend": SPEND["spend"] | {"where": "event = 'buy'"}}
    report = analyze_logs(exposures(*crowd(3)), events(*rows, extra=["event"]), metrics)
    assert "`amount` is empty on 1 event that" in " ".join(report.notes)


def test_dates_without_times_cannot_be_placed_against_an_exposure_on_the_same_day():
    dated = events(("a0", at(days=0), 5.0), ("b0", at(days=0), 5.0), ("b1", at(days=2), 7.0))
    found = finding(analyze_logs(exposures(*crowd(3, when=at(12))), dated), "bad_rows")
    assert (found.status, found.count) == ("block", 2) and "only a date" in found.message
    assert finding(analyze_logs(exposures(*crowd(3)), dated), "bad_rows").status == "pass"
    timed = events(("a0", at(days=0), 5.0), ("b1", at(9, days=2), 7.0))
    assert finding(analyze_logs(exposures(*crowd(3, when=at(12))), timed), "bad_rows").status == "pass"
