"""What a scorecard says about the limits of its data."""

from analysis.support import SPEND, analyze_logs, at, crowd, events, exposures, finding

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
