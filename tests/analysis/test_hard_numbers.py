"""Values on which a careless formula gives a confident wrong answer."""

import json

import numpy as np
import pyarrow as pa
import pytest

import twyman
from analysis.support import SPEND, START, analyze_logs, at, bell, crowd, events, exposures, finding, table

ORDERS = SPEND | {
    "orders": {"kind": "count"},
    "per_order": {"kind": "ratio", "numerator": "spend", "denominator": "orders"},
}


def compared(control, treatment, **options):
    weights = {"A": len(control), "B": len(treatment)}
    return twyman.analyze(table(A={"x": control}, B={"x": treatment}), weights=weights, **options).result("x")


@pytest.mark.parametrize(
    ("control", "treatment", "reason"),
    [
        ([1.0, 2.0, 4.0], [3.0], "only one unit"),
        ([0.1] * 50, [0.3] * 50, "do not vary"),
        ([0.0] * 50, [0.0] * 50, "zero for every unit"),
        ([0] * 95 + [1] * 5, [0] * 90 + [1] * 10, "Too few units"),
        ([1.0] * 970 + [100.0] * 30, [1.0] * 44 + [100.0], "too skewed"),
    ],
)
def test_a_degenerate_cell_has_a_reason_and_no_estimate(control, treatment, reason):
    result = compared(control, treatment)
    assert result.estimate is None
    assert reason in result.unavailable
    assert result.raw.difference == pytest.approx(np.mean(treatment) - np.mean(control))
    assert result.raw.p_value != 1


def test_an_arm_without_values_leaves_the_other_rows_standing():
    rows = table(A={"x": bell(50, 5), "y": bell(50, 5)}, B={"x": bell(50, 6), "y": np.nan})
    report = twyman.analyze(rows, metrics="x,y", empty="skip")
    assert report.result("x").estimate
    empty = report.result("y")
    assert (empty.raw.control, empty.raw.treatment, empty.raw.p_value) == (pytest.approx(5), None, None)
    assert "no unit" in empty.unavailable


def test_a_denominator_of_zero_is_no_ratio():
    rows = table(A={"x": bell(50, 5), "y": 0}, B={"x": bell(50, 6), "y": 2})
    result = twyman.analyze(rows, metrics="x/y").result("x/y")
    assert (result.raw.control, result.raw.treatment, result.estimate) == (None, pytest.approx(3), None)
    assert "denominator" in result.unavailable


@pytest.mark.parametrize(
    ("control", "treatment", "difference"),
    [([0.0] * 100, [0.0, 1.0] * 50, 0.5), ([-9.0, -7.0] * 50, [-7.0, -5.0] * 50, 2)],
    ids=["zero", "negative"],
)
def test_a_control_that_is_not_positive_has_a_difference_and_no_lift(control, treatment, difference):
    report = twyman.analyze(table(A={"x": control}, B={"x": treatment}), oec="x")
    estimate = report.result("x").estimate
    assert estimate.difference == pytest.approx(difference)
    assert estimate.lift is estimate.lift_interval is None
    assert report.verdicts["B"].verdict == "ship"


@pytest.mark.parametrize("seed", range(4))
def test_rounding_does_not_make_a_lift_out_of_a_control_of_zero(seed):
    result = compared([0.0] * 300, np.random.default_rng(seed).exponential(3, 300))
    assert (result.raw.control, result.estimate.lift) == (0, None)


def test_large_values_that_differ_little_keep_their_variance():
    values = [1e9 + 1, 1e9 + 2, 1e9 + 3]
    assert compared(values, values).raw.se ** 2 == pytest.approx(2 / 3, rel=1e-9)
    happened = events(*[(f"{arm}{n}", at(1), value) for arm in "ab" for n, value in enumerate(values)])
    assert analyze_logs(exposures(*crowd(3)), happened).result("spend").raw.se ** 2 == pytest.approx(2 / 3, rel=1e-9)


def test_small_integers_do_not_overflow():
    values = np.array([0, 50_000] * 50, dtype=np.int32)
    result = compared(values, values)
    assert result.raw.se == result.estimate.se == pytest.approx(values.astype(float).std(ddof=1) / 50**0.5)


@pytest.mark.parametrize("odd", [np.nan, np.inf, -np.inf])
def test_a_value_that_is_not_finite_is_a_bad_row_and_spreads_nowhere(odd):
    ids, amounts = [row[0] for row in crowd(25)], [odd, *[2.0] * 49]
    from_logs = analyze_logs(
        exposures(*crowd(25)), pa.table({"user_id": ids, "timestamp": [at(1)] * 50, "amount": amounts})
    )
    from_table = twyman.analyze(pa.table({"variant": ["A"] * 25 + ["B"] * 25, "spend": amounts}))
    for report, mean in [(from_logs, 48 / 25), (from_table, 2)]:
        assert (finding(report, "bad_rows").status, finding(report, "bad_rows").count) == ("warn", 1)
        assert report.result("spend").raw.control == pytest.approx(mean)
        json.loads(report.to_json(), parse_constant=pytest.fail)


def test_rare_spending_is_not_capped_to_zero():
    values = ([40.0] * 5 + [0.0] * 995) * 6
    estimate = compared(values, values).estimate
    assert (estimate.control, estimate.cap) == (pytest.approx(0.2), 40)


def test_a_capped_unit_keeps_its_own_ratio():
    # B's orders vary in value, or there would be no variance and so no estimate.
    orders = [(f"a{n}", at(1), 8) for n in range(40)] + [("a0", at(2), 8)] * 49
    orders += [(f"b{n}", at(1), 3 + n % 5) for n in range(40)]
    estimate = analyze_logs(exposures(*crowd(40)), events(*orders), ORDERS).result("per_order").estimate
    assert estimate.control == pytest.approx(8)
    assert (estimate.capped.control, estimate.capped.treatment) == (1, 0)


def test_a_ratio_has_the_error_of_its_units_and_not_of_its_events():
    arm = {"clicks": [1, 0, 8, 1], "views": [1, 1, 8, 10]}
    report = twyman.analyze(table(A=arm, B=arm), oec="clicks/views")
    raw = report.result("clicks/views").raw
    assert (raw.control, raw.se / 2**0.5) == (pytest.approx(0.5), pytest.approx(0.329, abs=5e-4))
    assert [row.metric for row in report.results] == ["clicks/views", "clicks", "views"]


def test_when_every_unit_is_new_the_result_is_the_unadjusted_one():
    spent = [(f"{arm}{n}", at(1), 1 + n % 4) for arm in "ab" for n in range(30)]
    happened = events(*spent, ("gone", at(days=-3), 9))
    result = analyze_logs(exposures(*crowd(50)).assign(age=None), happened, covariates=["age"]).result("spend")
    assert (result.units.control, result.units.treatment) == (50, 50)
    assert (result.estimate.control, result.estimate.se) == pytest.approx((result.raw.control, result.raw.se))
    assert result.estimate.variance_reduction == pytest.approx(0)


def test_changed_weights_do_not_reverse_the_winner():
    cells = [(START, "A", 180, 900), (START, "B", 22, 100), (at(days=7), "A", 10, 500), (at(days=7), "B", 15, 500)]
    seen, happened = [], []
    for place, (when, arm, buyers, size) in enumerate(cells):
        seen += [(f"{place}-{n}", arm, when) for n in range(size)]
        happened += [(f"{place}-{n}", when, 1) for n in range(buyers)]
    phases = [{"start": at(days=7), "weights": {"A": 50, "B": 50}}]
    report = analyze_logs(
        exposures(*seen),
        events(*happened),
        {"bought": {"kind": "conversion"}},
        variants={"A": 90, "B": 10},
        phases=phases,
    )
    result = report.result("bought")
    assert finding(report, "srm").status == "pass"
    assert result.raw.difference == result.estimate.difference == pytest.approx((90 * 0.02 + 250 * 0.01) / 340)


@pytest.mark.parametrize(("amounts", "level"), [([5.0] * 60, 0.5), (range(1, 61), 0.99)], ids=["ties", "thin tail"])
def test_a_quantile_without_an_error_has_no_estimate(amounts, level):
    happened = events(*[(f"{arm}{n}", at(1), amount) for arm in "ab" for n, amount in enumerate(amounts)])
    metrics = {"high": {"kind": "quantile", "value": "amount", "q": level}}
    result = analyze_logs(exposures(*crowd(60)), happened, metrics).result("high")
    assert result.raw.control == pytest.approx(np.quantile(amounts, level))
    assert "quantile" in result.unavailable


def test_a_filter_that_nothing_meets_gives_reasons_for_every_kind():
    nothing = {"where": "amount > 100"}
    metrics = {name: metric | nothing for name, metric in ORDERS.items() if name != "per_order"} | {
        "per_order": ORDERS["per_order"],
        "typical": {"kind": "mean", "value": "amount"} | nothing,
        "high": {"kind": "quantile", "value": "amount", "q": 0.9} | nothing,
    }
    report = analyze_logs(exposures(*crowd(30)), events(("a0", at(1), 1)), metrics)
    assert [row.metric for row in report.results if row.unavailable and not row.estimate] == list(metrics)
