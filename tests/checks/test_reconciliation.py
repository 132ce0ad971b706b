import numpy as np
import pandas as pd
import pytest

from analysis.support import at
from checks.habits import METRICS, analyze, found, in_treatment, shop
from twyman.errors import InputError


@pytest.fixture
def frames():
    return shop(1, units=1500)


def sales(frames):
    return frames["events"].query("event == 'order'").drop(columns="event")


def daily(rows, zone="UTC"):
    return rows.groupby(rows.timestamp.dt.tz_convert(zone).dt.date.rename("date")).amount.sum().reset_index()


@pytest.fixture
def reconcile(tmp_path):
    def run(frames, books, record=None, metric="revenue", **plan):
        books.to_csv(tmp_path / "books.csv", index=False)
        record = {"path": str(tmp_path / "books.csv"), "value": "amount"} | (record or {})
        metrics = METRICS | {metric: METRICS[metric] | {"record": record}}
        metrics["order_value"] = {"kind": "ratio", "numerator": "revenue", "denominator": "orders"}
        [only] = found(analyze(frames, metrics, diagnostics=[metric, "order_value"], **plan), "reconciliation")
        return only

    return run


def test_all_rows_count_uncapped_whether_or_not_they_are_a_unit_s(frames, reconcile):
    frames["exposures"] = frames["exposures"].iloc[:1000]
    only = reconcile(frames, daily(sales(frames)))
    assert only.status == "pass"
    assert f"{sales(frames).amount.sum():,.0f} in the log" in only.message
    assert "14 whole days" in only.message


def test_a_total_past_the_tolerance(frames, reconcile):
    books = daily(sales(frames)).assign(amount=lambda d: d.amount / 0.95)
    only = reconcile(frames, books)
    assert (only.status, only.metric, set(only.spoils)) == ("warn", "revenue", {"revenue", "order_value"})
    assert "(-5.0%)" in only.message
    assert only.chart.lines[1].values == pytest.approx(books.amount.tolist())
    assert reconcile(frames, books, {"tolerance": "6%"}).status == "pass"


def test_one_bad_day_and_its_exclusion(frames, reconcile):
    books = daily(sales(frames))
    books.loc[9, "amount"] *= 1.2
    assert reconcile(frames, books).chart.marked == ("2026-03-11",)
    exclusion = {"start": at(days=9.2), "end": at(days=9.5), "reason": "outage"}
    assert "13 whole days" in reconcile(frames, books, exclude=[exclusion]).message


def test_days_are_those_of_the_spec_s_zone(frames, reconcile):
    only = reconcile(frames, daily(sales(frames), "America/New_York"), top={"timezone": "America/New_York"})
    assert (only.status, "(0%)" in only.message, "13 whole days" in only.message) == ("pass", True, True)


def test_a_record_that_stops_midday_and_books_late(frames, reconcile):
    books = sales(frames).assign(timestamp=lambda d: d.timestamp + pd.Timedelta(minutes=5))
    only = reconcile(frames, books[books.timestamp < at(days=9.5)])
    assert (only.status, "to 2026-03-10" in only.message) == ("pass", True)
    assert reconcile(frames, books.assign(timestamp=at(days=-9))).status == "skipped"


def test_a_count_with_a_condition(frames, reconcile):
    books = pd.concat([sales(frames).assign(state="paid"), sales(frames).assign(state="test")])
    assert reconcile(frames, books, {"value": None, "where": "state = 'paid'"}, "orders").status == "pass"


def test_a_gap_in_one_arm_that_the_total_hides(reconcile):
    frames = shop(2, units=4000)
    books = sales(frames)
    assert (
        "not found to differ"
        in reconcile(frames, books.iloc[20:], {"unit": "user_id", "value": None}, "orders").message
    )
    lost = in_treatment(frames) & (np.random.default_rng(2).random(len(frames["events"])) < 0.03)
    frames["events"] = frames["events"][~lost]
    only = reconcile(frames, books, {"unit": "user_id", "value": None}, "orders")
    assert (only.status, "differs by arm: 0% in A" in only.message) == ("warn", True)


def test_a_declared_total_and_a_record_that_is_a_source(frames):
    def run(record, **plan):
        metrics = {"orders": METRICS["orders"] | {"source": "events", "record": record}}
        report = analyze(frames | {"record": sales(frames)}, metrics, sources=("events", "record"), **plan)
        return found(report, "reconciliation")[0].status

    total = len(sales(frames))
    assert [run({"total": total}), run({"total": total * 1.1}), run({"source": "record"})] == ["pass", "warn", "pass"]
    assert run({"total": total}, duration="14d", as_of=at(days=3)) == "skipped"


@pytest.mark.parametrize(
    ("metric", "record", "words"),
    [
        ("bought", {}, r"metrics\.bought\.record: a conversion metric has no total"),
        ("revenue", {"value": None}, "Give the record a `value`"),
        ("revenue", {"value": "amont"}, r"record\.value: .* no column 'amont'"),
        ("revenue", {"total": 5}, "exactly one of"),
        ("revenue", {"path": None, "source": "evnts"}, "no source 'evnts'"),
    ],
)
def test_a_record_that_cannot_be_compared(reconcile, metric, record, words):
    frames = shop(3, units=50)
    with pytest.raises(InputError, match=words):
        reconcile(frames, sales(frames), record, metric)


def test_a_part_that_the_experiment_does_not_name_is_reconciled_and_spoils_the_whole(frames):
    metrics = METRICS | {
        "revenue": METRICS["revenue"] | {"record": {"total": 5}},
        "profit": {"kind": "composite", "weights": {"revenue": 1, "orders": -2}},
        "margin": {"kind": "ratio", "numerator": "profit", "denominator": "views"},
    }
    [only] = found(analyze(frames, metrics, oec=["margin"]), "reconciliation")
    assert (only.status, set(only.spoils)) == ("warn", {"revenue", "profit", "margin"})
