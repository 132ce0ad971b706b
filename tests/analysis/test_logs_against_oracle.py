"""Every figure of a scorecard from random logs, against the same worked out with pandas."""

import pytest

import twyman
from analysis import oracle, shop
from analysis.oracle_logs import Oracle
from analysis.support import at, spec
from twyman.analysis import sources
from twyman.query import grouping

SOURCES = {"events": {"id": "event_id"}, "calls": {}}
UNEQUAL = {"A": 3, "B": 2, "C": 1}
FEW = ("revenue", "came_back", "typical_order", "minutes_an_order", "median_order")


def analyzed(frames, metrics, **plan):
    return twyman.analyze(spec(metrics, sources=SOURCES, **plan), frames=frames)


@pytest.fixture(scope="module")
def three_arms():
    frames = shop.logs(1, 3000, {0: UNEQUAL})
    return analyzed(frames, shop.METRICS, variants=UNEQUAL, segments=["device"]), Oracle(frames)


@pytest.mark.parametrize("metric", shop.METRICS)
def test_each_kind_in_total_and_by_segment(three_arms, metric):
    report, expected = three_arms
    for arm, segment in [("B", None), ("C", None), ("B", ("device", "(missing)")), ("C", ("device", "phone"))]:
        expected.check(report.result(metric, arm, segment))


def test_the_cap_and_the_units_that_it_touched(three_arms):
    report, expected = three_arms
    revenue = expected.observed(shop.METRICS["revenue"]).raw.iloc[:, 0]
    cap = oracle.cap_of(revenue)
    touched = (revenue > cap).groupby(expected.units.variant).sum()
    estimate = report.result("revenue", "C").estimate
    assert estimate.cap == oracle.close(cap)
    assert (estimate.capped.control, estimate.capped.treatment) == (touched["A"], touched["C"])
    assert [report.result(name, "B").estimate.cap for name in ("uncapped", "capped_at_50")] == [None, 50]


def test_phases_with_covariates_and_an_arm_that_joins_late():
    splits = {0: {"A": 4, "B": 1}, 3: {"A": 1, "B": 1, "C": 1}}
    frames, covariates = shop.logs(2, 4000, splits), ["age", "plan"]
    report = analyzed(
        frames,
        shop.with_parts(*FEW),
        variants=splits[0] | {"C": 0},
        phases=[{"start": at(days=3), "weights": splits[3]}],
        covariates=covariates,
    )
    expected = Oracle(frames, [3], covariates)
    for metric in FEW:
        for arm in "BC":
            expected.check(report.result(metric, arm))


def test_more_segment_values_than_one_query_can_cross():
    frames, names = shop.logs(3, 4000, {0: {"A": 1, "B": 1}}), ["town", "plan", "channel", "device"]
    report = analyzed(frames, shop.with_parts("revenue", "came_back", "median_order"), segments=names)
    expected = Oracle(frames)
    for name in names:
        rows = [row for row in report.results if row.metric == "revenue" and row.segment and row.segment.name == name]
        sizes = {row.segment.value: row.units.control + row.units.treatment for row in rows}
        assert sizes == dict(expected.labels(name).value_counts())
    for segment in [("town", "(other)"), ("plan", "pro"), ("channel", "channel 07"), ("device", "(missing)")]:
        for metric in ("revenue", "came_back", "median_order"):
            expected.check(report.result(metric, segment=segment))


def test_a_large_source_is_packed_and_summed_in_several_passes(monkeypatch):
    monkeypatch.setattr(sources, "VAST_ROWS", 1000)
    monkeypatch.setattr(grouping, "EVENTS_A_PASS", 1000)
    frames, names = shop.logs(4, 1000, {0: {"A": 1, "B": 1}}), ("orders_a_view", "intent", "views")
    report, expected = analyzed(frames, shop.with_parts(*names)), Oracle(frames)
    for metric in names:
        expected.check(report.result(metric))


def test_a_role_changes_neither_the_raw_figures_nor_the_units():
    frames = shop.logs(5, 1000, {0: {"A": 1, "B": 1}})
    report = analyzed(frames, shop.with_parts(*FEW), oec=FEW[:2], guardrails=FEW[2:])
    expected = Oracle(frames)
    for metric in FEW:
        expected.check(report.result(metric), raw_only=True)


def test_every_row_is_accounted_for():
    frames = shop.logs(6, 500, {0: {"A": 1, "B": 1}})
    report = analyzed(frames, shop.with_parts("minutes_an_order"))
    assert {each.name: each.rows for each in report.inputs} == {name: len(rows) for name, rows in frames.items()}
    assert all(each.used + sum(each.left_out.values()) == each.rows for each in report.inputs)
