import copy
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twyman
from twyman.simulate import Scenario, generate
from twyman.simulate.shop import START

GUARDRAILS = {"load_time": "3%", "load_p95": "5%", "came_back": "5%", "order_value": "10%"}


def day(number):
    return datetime(START.year, START.month, START.day, tzinfo=UTC) + timedelta(days=number)


def between(table, first, end):
    return table.filter((pc.field("timestamp") >= day(first)) & (pc.field("timestamp") < day(end)))


@pytest.fixture(scope="module")
def shop():
    """Six steady weeks. The experiment is the last two."""
    return generate(Scenario(units=12_000, days=42, seed=1))


def spec_of(shop, **changes):
    spec = copy.deepcopy(shop.spec)
    spec["experiments"]["new-cart"] = {
        "variants": {"control": 50, "treatment": 50},
        "control": "control",
        "start": day(28),
        "oec": ["orders"],
        "mde": "15%",
    } | changes
    return spec


def planned(shop, first=0, events=None, options=None, **changes):
    frames = {"events": between(shop.events, first, 42) if events is None else events}
    return twyman.plan(spec_of(shop, **changes), frames=frames, **options or {})


@pytest.fixture(scope="module")
def plan_and_report(shop):
    questions = {"oec": ["orders", "revenue", "bought"], "guardrails": GUARDRAILS, "end": day(42)}
    frames = {"events": shop.events, "exposures": between(shop.exposures, 28, 42)}
    return planned(shop, options={"weeks": 2}, **questions), twyman.analyze(spec_of(shop, **questions), frames=frames)


@pytest.mark.parametrize("name", ["orders", "revenue", "bought", *GUARDRAILS])
def test_the_planned_error_is_the_one_that_the_analysis_gets(plan_and_report, name):
    plan, report = plan_and_report
    [point] = [each.planned for each in plan.metrics if each.name == name]
    estimate = report.result(name).estimate
    assert point.units == pytest.approx(sum(report.units.values()), rel=0.02)
    # A quantile's error, and that of a ratio among buyers, is itself estimated from few units.
    assert point.se == pytest.approx(estimate.se, rel=0.2 if name in ("load_p95", "order_value") else 0.06)
    assert point.variance_reduction == pytest.approx(estimate.variance_reduction, abs=0.05)


def test_returning_units_grow_slower_than_time_and_later_weeks_are_marked(plan_and_report):
    plan = plan_and_report[0]
    curve = {point.weeks: point for point in plan.metrics[0].curve}
    assert curve[1].units < curve[2].units < 1.5 * curve[1].units
    assert [weeks for weeks, point in curve.items() if not point.extrapolated] == [1, 2, 3, 4]
    assert (plan.history.start, plan.history.cutoff) == (day(0), day(28))
    assert "~ Extrapolated" in plan.to_text()
    assert max(map(len, plan.to_text().splitlines())) <= 100
    assert plan.to_html().count("<svg") == len(plan.metrics)


def test_a_guardrail_clears_its_tolerance_without_a_correction(plan_and_report):
    plan = plan_and_report[0]
    orders, load_time = (each.planned for each in plan.metrics if each.name in ("orders", "load_time"))
    reach = [each.detectable_effect * each.baseline / each.se / 1.1**0.5 for each in (orders, load_time)]
    assert reach == pytest.approx([2.394 + 0.842, 1.960 + 0.842], abs=0.005)


def test_the_length_is_the_least_at_which_every_metric_has_power(shop):
    plan = planned(shop, guardrails={"load_time": "3%"}, mde="12%", duration="7d")
    orders = {point.weeks: point.power for point in plan.metrics[0].curve}
    assert orders[plan.weeks - 1] < 0.8 <= orders[plan.weeks] == plan.power
    assert plan.metrics[1].needed.weeks < plan.weeks
    assert any("In the planned 1 week, orders" in each for each in plan.warnings)


def test_a_short_history_counts_no_adjustment_and_extrapolates_closely(shop, plan_and_report):
    plan = planned(shop, first=14, options={"weeks": 4})
    assert any("Adjustment was not counted" in each for each in plan.notes)
    assert plan.extrapolated
    assert not any(point.variance_reduction for point in plan.metrics[0].curve)
    assert plan.detectable_effect == pytest.approx(
        planned(shop, pre_period=0, options={"weeks": 4}).detectable_effect, rel=0.15
    )


def test_the_skew_guard_is_foreseen(shop):
    questions = {"oec": ["revenue"], "variants": {"control": 97, "treatment": 3}}
    assert "skewness" in planned(shop, first=14, options={"weeks": 1}, **questions).metrics[0].planned.withheld
    assert not planned(shop, first=14, options={"weeks": 1}, oec=["revenue"]).metrics[0].planned.withheld


def test_without_a_start_the_latest_whole_days_serve_whatever_strays_there_are(shop):
    events = between(shop.events, 20, 35.4)
    strays = events.slice(0, 2).set_column(1, "timestamp", pa.array([day(-900), day(200)], events["timestamp"].type))
    plan = planned(shop, events=pa.concat_tables([events, strays]), start=None, mde=None)
    assert (plan.history.start, plan.history.cutoff, plan.solved_for) == (day(20), day(35), "effect")


def test_any_source_enrols_and_a_log_of_buyers_alone_is_named(shop):
    spec = spec_of(shop, oec=["bought"])
    spec["sources"] = {"sales": {"path": "sales"}, "views": {"path": "views"}}
    spec["metrics"] = {"bought": {"kind": "conversion", "source": "sales"}}
    events = between(shop.events, 14, 28)
    frames = {"sales": events.filter(pc.field("event") == "purchase"), "views": events}
    assert 0.1 < twyman.plan(spec, frames=frames, weeks=2).metrics[0].planned.baseline < 0.3
    buyers = twyman.plan(spec, frames=frames, source="sales")
    assert buyers.units is None
    assert "those who do not convert" in buyers.warnings[0]
    assert "bought" in buyers.to_text()
    assert "bought" in buyers.to_html()


def test_names_stay_text(shop):
    spec = spec_of(shop, oec=["<b>[red]x"])
    spec["metrics"]["<b>[red]x"] = spec["metrics"]["orders"]
    plan = twyman.plan(spec, frames={"events": between(shop.events, 21, 28)})
    assert "<b>[red]x" in plan.to_text()
    assert "<b>[red]x" not in plan.to_html()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"first": 38}, "a whole week of events"),
        ({"oec": []}, "no metric to plan for"),
        ({"options": {"baseline": 0.1}}, "--baseline is measured"),
        ({"options": {"units": 1000}}, "--weeks"),
        ({"options": {"source": "evnts"}}, "Did you mean 'events'"),
    ],
)
def test_refusals(shop, arguments, words):
    with pytest.raises(twyman.InputError, match=words):
        planned(shop, **arguments)
