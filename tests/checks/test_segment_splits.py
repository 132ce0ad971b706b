"""`srm_segment` and `segment_shift`, which share a signature."""

import numpy as np
import pandas as pd
import pytest

from analysis.support import at, finding
from checks.groups import HOUR, of_logs, of_table, statuses, users
from twyman.checks import mixes, splits
from twyman.checks.census import Census
from twyman.checks.evidence import Evidence
from twyman.scorecard import Segment

BOTH = "srm_segment", "segment_shift"


def again(frame, rng, chance, **changes):
    """The log with a later exposure for some users."""
    back = frame[rng.random(len(frame)) < chance]
    return pd.concat([frame, back.assign(timestamp=back["timestamp"] + 5 * HOUR, **changes)], ignore_index=True)


def shown(report):
    return {row.segment.name for row in report.results if row.segment}


def test_a_healthy_split_passes_and_says_what_was_tested():
    report = of_logs(users(1)[0], segments=["device", "country"])
    assert statuses(report, *BOTH) == ["pass", "pass"]
    assert "each value of device and country, and each of 7 days" in finding(report, "srm_segment").message


def test_a_table_without_segments_has_nothing_to_test():
    frame, rng = users(1, 500)
    assert statuses(of_table(frame, rng.random(500)), *BOTH) == ["skipped", "skipped"]


@pytest.mark.parametrize("plan", [{}, {"duration": "14d"}])
def test_units_lost_from_one_small_segment_are_a_faulty_split(plan):
    frame, rng = users(2)
    frame.loc[rng.random(len(frame)) < 0.04, "device"] = "tv"
    lost = (frame["device"] == "tv") & (frame["variant"] == "B") & (rng.random(len(frame)) < 0.8)
    report = of_logs(frame[~lost], segments=["device"], **plan)
    found = finding(report, "srm_segment")
    assert statuses(report, "srm", *BOTH) == ["pass", "warn", "pass"]
    assert "where device = tv" in found.message and found.spoils == ("spend",)
    assert found.chart.marked == ("tv",) and found.chart.reference == 0.5


def test_days_that_offset_each_other_are_found_without_segments():
    frame, rng = users(3)
    day = (frame["timestamp"] - at()).dt.days
    frame["variant"] = np.where(rng.random(len(frame)) < day.map({4: 0.58, 5: 0.42}).fillna(0.5), "B", "A")
    found = finding(of_logs(frame), "srm_segment")
    assert found.status == "warn" and found.chart.marked == ("day 5", "day 6")


def test_a_declared_ramp_is_no_fault_though_the_mix_changes_with_it():
    frame, rng = users(4)
    late = frame["timestamp"] >= at(days=3.5)
    frame["variant"] = np.where(rng.random(len(frame)) < np.where(late, 0.5, 0.1), "B", "A")
    frame.loc[late & (rng.random(len(frame)) < 0.5), "device"] = "phone"
    phases = [{"start": at(days=3.5), "weights": {"A": 1, "B": 1}}]
    report = of_logs(frame, segments=["device"], variants={"A": 9, "B": 1}, phases=phases)
    assert statuses(report, "srm", *BOTH) == ["pass"] * 3


def test_a_mismatch_in_total_is_left_to_srm():
    frame, _ = users(5)
    report = of_logs(frame[(frame["device"] != "phone") | (frame["variant"] == "A")], segments=["device"])
    assert statuses(report, "srm", *BOTH) == ["block", "skipped", "skipped"]


def test_a_table_cannot_tell_a_shift_from_a_faulty_split():
    frame, rng = users(6)
    frame["tier"] = np.where(rng.random(len(frame)) < np.where(frame["variant"] == "B", 0.45, 0.3), "heavy", "light")
    report = of_table(frame, rng.random(len(frame)), segments=["tier", "device"])
    assert all("cannot tell" in finding(report, check).message for check in BOTH)
    assert finding(report, "segment_shift").withholds == ("tier",) and shown(report) == {"device"}
    assert "differs by device." in finding(report, "heterogeneity").message


@pytest.mark.parametrize("name, values", [("when", ["2026-03-02", "2026-03-03"]), ("signup_week", ["9", "10"])])
def test_no_treatment_changes_the_calendar(name, values):
    frame, rng = users(7)
    frame[name] = np.where(rng.random(len(frame)) < np.where(frame["variant"] == "B", 0.6, 0.4), *values)
    assert statuses(of_table(frame, rng.random(len(frame)), segments=[name]), *BOTH) == ["warn", "pass"]


@pytest.mark.parametrize("others_return", [0, 0.5])
def test_units_seen_to_move_are_a_shift_alone(others_return):
    frame, rng = users(8)
    frame["tier"] = np.where(rng.random(len(frame)) < 0.2, "paid", "free")
    upgrades = again(frame, rng, np.where(frame["variant"] == "B", 0.15, 0), tier="paid")[len(frame) :]
    log = pd.concat([again(frame, rng, others_return), upgrades.assign(timestamp=upgrades["timestamp"] + HOUR)])
    report = of_logs(log, segments=["tier", "device"])
    found = finding(report, "segment_shift")
    assert statuses(report, *BOTH) == ["pass", "warn"] and shown(report) == {"device"}
    assert found.message.startswith("The treatment changes tier") and "tier = paid" in found.message
    paid = log[(log["tier"] == "paid") & (log["variant"] == "B")]["user_id"].nunique() / (frame["variant"] == "B").sum()
    assert found.chart.lines[1].values[found.chart.labels.index("paid")] == pytest.approx(paid)


def test_movement_explains_a_gap_that_was_there_at_the_first_exposure():
    frame, rng = users(9)
    treated = frame["variant"] == "B"
    frame["tier"] = np.where(rng.random(len(frame)) < np.where(treated, 0.35, 0.2), "paid", "free")
    report = of_logs(again(frame, rng, np.where(treated, 0.2, 0), tier="paid"), segments=["tier"])
    assert statuses(report, *BOTH) == ["pass", "warn"]
    assert "Left to segment_shift: tier" in finding(report, "srm_segment").message


def test_coming_back_more_often_on_a_phone_is_no_shift():
    frame, rng = users(10)
    log = again(frame, rng, np.where(frame["variant"] == "B", 0.7, 0.3))
    log.loc[(log.index >= len(frame)) & (rng.random(len(log)) < 0.6), "device"] = "phone"
    last = log.groupby("user_id").last()
    on_phone = (last["device"] == "phone").groupby(last["variant"]).mean()
    assert on_phone["B"] - on_phone["A"] > 0.1
    assert statuses(of_logs(log, segments=["device"]), *BOTH) == ["pass", "pass"]


def test_clusters_are_counted_once():
    frame, rng = users(11, 4000)
    frame["shop"] = rng.integers(0, 80, len(frame))
    frame["variant"] = np.where(frame["shop"] % 2, "B", "A")
    frame["region"] = frame["shop"].map(dict(enumerate(rng.choice(["north", "south"], 80))))
    report = of_table(frame, rng.random(len(frame)), segments=["region", "device"], cluster="shop", segment_pairs=True)
    assert statuses(report, *BOTH, "heterogeneity") == ["pass"] * 3


@pytest.mark.parametrize("treated, maturity", [(0.5, None), (0.05, None), (0.5, 2.0)])
def test_healthy_splits_stay_within_the_budgets(treated, maturity):
    rng, weights = np.random.default_rng(12), np.array([[1 - treated, treated]])
    chances = np.einsum("a,d,v->dav", weights[0], np.full(14, 1 / 14), rng.dirichlet(np.ones(20)))
    segments = tuple(Segment("city", f"c{n}") for n in range(20))
    alarms = 0
    for counts in rng.multinomial(20_000, chances.ravel(), 400).reshape(-1, *chances.shape).astype(float):
        census = Census(
            ("A", "B"), weights, counts.sum(2)[:, None], 0, 0, segments=segments, by_segment=counts.sum(0)[None]
        )
        evidence = Evidence(census, (), maturity=maturity)
        alarms += bool(splits.lopsided(evidence) or mixes.shifts(evidence))
    assert alarms <= 8
