"""What a metric opens to: its path, its distribution and its SQL."""

import numpy as np
import pyarrow as pa
import pytest
from sqlglot import parse_one

from twyman.analysis.close_up import CloseUp
from twyman.analysis.job import Job, silent
from twyman.analysis.logs import Logs
from twyman.engines import open_engine
from twyman.query.units import DAY
from twyman.service import close_ups
from twyman.spec.load import from_mapping
from web.experimenting import METRICS, Trial, in_process

__all__ = ["in_process"]

START = 20_000 * DAY


def drawn(site, card, name):
    return close_ups.compute(site.here, site.environment, 1, card, name, silent)


def of_values(values, entry_days, **metric):
    """Units alternate between the arms, and each has one event."""
    ids, times = np.arange(len(values)), (START + np.asarray(entry_days) * DAY).astype("int64")
    frames = {
        "exposures": pa.table(
            {"user_id": ids, "variant": np.where(ids % 2, "b", "a"), "timestamp": times.astype("M8[us]")}
        ),
        "events": pa.table({"user_id": ids, "value": values, "timestamp": (times + 1).astype("M8[us]")}),
    }
    spec = {
        "sources": {"events": {}},
        "metrics": {"m": {"kind": "sum", "value": "value"} | metric},
        "experiments": {"e": {"variants": {"a": 1, "b": 1}, "control": "a", "duration": "7d"}},
    }
    return CloseUp(Logs(Job(open_engine("duckdb"), silent), from_mapping(spec), "e", frames), "m", START + 7 * DAY)


def test_every_kind_of_metric_opens_and_ends_where_the_scorecard_does(site):
    trial = Trial(site, diagnostics=list(METRICS)[2:]).start().days(3, 250, green={"purchase": 0.3}).analyse()
    card = trial.card
    assert len(card.metrics) > len(METRICS)  # with the funnel's steps
    for row in card.results:
        found = drawn(site, card, row.metric)
        [each] = found.treatments
        assert each.path.labels == ("1", "2", "3") and all(parse_one(text, "duckdb") for text in found.sql)
        assert [sum(line.values) for line in each.distribution.lines] == pytest.approx([1, 1])
        if row.estimate:
            assert each.path.lines[0].values[-1] == pytest.approx(row.estimate.lift)
        if row.estimate and row.role == "diagnostic":
            assert each.path.lines[0].intervals[-1] == pytest.approx(row.estimate.lift_interval)

    chart = drawn(site, card, "revenue").treatments[0].distribution
    [cap] = [row.estimate.cap for row in card.results if row.metric == "revenue"]
    assert chart.marked == (f"Over {cap:g}",) == chart.labels[-1:]
    for line in chart.lines:
        own = np.array([total for variant, total in trial.sent if variant == line.name])
        edges = [-1, *(float(label.split()[-1]) for label in chart.labels[:-2]), cap, np.inf]
        assert line.values == pytest.approx(np.diff([np.mean(own <= edge) for edge in edges]))


def test_an_aborted_arm_ends_at_its_abort_and_a_blind_one_is_left_out(site):
    trial = Trial(site, variants={"control": 1, "green": 1, "blue": 1}, blind=True).start()
    site.clock.advance(hours=3)
    trial.visit(1200, green={"error": 0.4}).watch().days(1, 200).analyse()
    found = drawn(site, trial.card, "failed")
    [each] = found.treatments
    assert (each.variant, found.sql) == ("green", ()) and float(each.path.labels[-1]) == pytest.approx(3, abs=0.1)
    assert [line.name for line in each.distribution.lines] == ["control", "green"]


def test_a_point_is_the_lift_of_the_units_before_it_with_an_interval_wider_than_one_looks():
    draw = np.random.default_rng(0)
    values, days = draw.normal(10, 2, 2000), np.arange(2000) // 2 * 6.9 / 1000
    line = of_values(values, days, cap="none").paths()["b"].lines[0]
    for day, (lift, (low, high)) in enumerate(zip(line.values, line.intervals, strict=True), 1):
        control, treatment = (values[arm::2][days[arm::2] < day] for arm in (0, 1))
        se = np.hypot(*(each.std(ddof=1) / each.mean() / len(each) ** 0.5 for each in (control, treatment)))
        assert lift == pytest.approx(treatment.mean() / control.mean() - 1)
        assert 2.8 < (high - low) / 2 / se < 4.5  # where one look has 1.96


@pytest.mark.parametrize(
    ("values", "cap", "expected"),
    [
        ([0, 0, 0], "none", {"0": 1}),
        ([-2, 0, 1, 1], 5, {"-2": 0.25, "-1": 0, "0": 0.25, "1": 0.5}),
        ([0.5, 0.5], "none", {"0.45 to 0.5": 1}),
        ([-90, 3, 30, 31], 30, {"Under -30": 0.25, "1 to 10": 0.25, "21 to 30": 0.25, "Over 30": 0.25}),
    ],
)
def test_every_unit_is_in_the_bin_that_names_its_value(values, cap, expected):
    doubled = np.repeat(np.array(values, float), 2)
    chart = of_values(doubled, np.zeros(len(doubled)), cap=cap).distribution().chart("b")
    shares = dict(zip(chart.labels, chart.lines[1].values, strict=True))
    assert {label: share for label, share in shares.items() if share or label in expected} == expected


def test_real_workers_draw_a_metric_and_write_an_export(site, viewer, monkeypatch):
    card = Trial(site).start().visit(300).analyse().card
    monkeypatch.undo()
    assert drawn(site, card, "bought").treatments[0].distribution.labels == ("0", "1")
    assert "bought" in viewer.open("experiments/checkout/export", format="csv").text
