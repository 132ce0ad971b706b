"""Exclusions: what they take out, how the report lists them, and what they do to a win."""

from dataclasses import asdict

import pytest

from analysis.support import at
from checks.shoppers import analyze, result, shopping, visits
from twyman.errors import InputError


def by_arm(rows):
    return rows.groupby("variant")["user_id"].nunique().to_dict()


def test_a_segment_is_excluded_by_its_value_at_first_exposure():
    rows = visits().sort_values("timestamp")
    rows.loc[rows.duplicated("user_id"), "browser"] = "edge"
    firsts = rows.drop_duplicates("user_id")
    report = analyze(rows, shopping(rows), exclude={"segment": {"Browser": "EDGE "}, "reason": "crashes"})
    assert report.units == by_arm(firsts[firsts["browser"] != "edge"])
    [listed] = report.exclusions
    assert listed.units == by_arm(firsts[firsts["browser"] == "edge"]) and listed.reason == "crashes"


def test_a_time_range_gives_what_logs_without_it_would():
    rows = visits()
    events = shopping(rows)
    report = analyze(rows, events, exclude=[{"start": at(days=3), "end": at(days=5), "reason": "outage"}])

    def outside(log):
        return log[~log["timestamp"].between(at(days=3), at(days=5), "left")]

    assert asdict(result(report).raw) == pytest.approx(asdict(result(analyze(outside(rows), outside(events))).raw))
    [listed] = report.exclusions
    assert listed.units == by_arm(rows[~rows["user_id"].isin(outside(rows)["user_id"])])
    assert listed.events == events["user_id"].isin(outside(rows)["user_id"]).sum() - (
        outside(events)["user_id"].isin(outside(rows)["user_id"]).sum()
    )


def test_listed_units_match_integer_ids():
    rows = visits(units=500).assign(user_id=lambda log: log["user_id"].str[1:].astype(int))
    report = analyze(rows, shopping(rows), exclude=[{"units": [7, "8", 8, "nobody"], "reason": "staff"}])
    assert sum(report.units.values()) == 498 and sum(report.exclusions[0].units.values()) == 2


def test_a_win_that_needs_its_exclusion_is_replicated_and_one_that_does_not_ships():
    rows = visits(units=12000)
    exclude = [{"segment": {"browser": "safari"}, "reason": "a redirect loses users"}]
    assert analyze(rows, shopping(rows, 0.2), exclude=exclude).verdicts["B"].verdict == "ship"
    seen = rows[~((rows["browser"] == "safari") & (rows["variant"] == "B"))]
    verdict = analyze(seen, shopping(rows, 0.2), exclude=exclude).verdicts["B"]
    assert verdict.verdict == "replicate" and "needs its exclusions" in verdict.reason


@pytest.mark.parametrize(
    ("exclusion", "message"),
    [
        ({"units": ["u1"]}, "reason"),
        ({"reason": "x"}, "exactly one of"),
        ({"reason": "x", "start": "2026-03-03"}, "both `start` and `end`"),
        ({"reason": "x", "segment": {"brwser": "edge"}}, "Did you mean 'browser'"),
    ],
)
def test_a_faulty_exclusion_is_refused(exclusion, message):
    rows = visits(units=50)
    with pytest.raises(InputError, match=message):
        analyze(rows, shopping(rows), exclude=[exclusion])


def test_where_picks_the_rows_that_are_exposures():
    rows = visits(units=500)
    report = analyze(rows, shopping(rows), top={"exposures": {"where": "browser <> 'edge'"}})
    assert report.units == by_arm(rows[rows["browser"] != "edge"])
    assert report.inputs[0].left_out == {"not picked by `where`": (rows["browser"] == "edge").sum()}


def test_testers_are_never_analysed():
    rows = visits(units=500)
    assert sum(analyze(rows, shopping(rows), overrides={"u1": "B", "u2": "A"}).units.values()) == 498
