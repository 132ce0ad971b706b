import numpy as np
import pytest

from analysis.support import SPEND, at, finding
from checks.groups import findings, of_logs, of_table, spending, users
from twyman.scorecard import Segment

NAME = "heterogeneity"
BASES = {"desktop": 20, "phone": 5, "tablet": 10}


def outcome(frame, rng, lift=0.0, gain=0.0):
    treated = frame["variant"] == "B"
    return spending(frame, rng, frame["device"].map(BASES) * (1 + treated * lift) + treated * gain)


@pytest.mark.parametrize("effect", [{}, {"lift": 0.3}, {"gain": 3.0}])
def test_an_equal_lift_and_an_equal_difference_are_both_even(effect):
    frame, rng = users(1)
    report = of_logs(frame, outcome(frame, rng, **effect), segments=["device", "country"], segment_pairs=True)
    found = finding(report, NAME)
    assert found.status == "pass" and "A search of 1 pair of segments confirmed nothing" in found.message


def test_a_segment_that_gains_more_is_named_with_its_chart():
    frame, rng = users(2)
    lift = np.where(frame["device"] == "desktop", 0.3, 0.05)
    report = of_logs(frame, outcome(frame, rng, lift), segments=["country", "device"])
    found = finding(report, NAME)
    assert (found.status, found.metric, found.variant, found.harmed) == ("warn", "spend", "B", ())
    assert "differs by device" in found.message and found.chart.form == "intervals"
    [row] = [each for each in report.results if each.segment == Segment("device", "desktop")]
    place, [line] = found.chart.labels.index("desktop"), found.chart.lines
    assert (line.values[place], *line.intervals[place]) == pytest.approx(
        (row.estimate.lift, *row.estimate.lift_interval)
    )


@pytest.mark.parametrize("goal, sign", [("increase", 1), ("decrease", -1)])
def test_a_segment_hurt_inside_a_win(goal, sign):
    frame, rng = users(3)
    happened = outcome(frame, rng, sign * np.where(frame["device"] == "tablet", -0.2, 0.15))
    metrics = {"spend": SPEND["spend"] | {"goal": goal}}
    found = finding(of_logs(frame, happened, metrics, segments=["device"]), NAME)
    assert found.harmed == (Segment("device", "tablet"),) and found.message.startswith("B wins overall, but it hurts")


def test_harm_is_named_when_many_quiet_groups_dilute_q():
    rng = np.random.default_rng(4)
    frame, _ = users(4, 30_000)
    frame["variant"], frame["city"] = np.tile(["A", "B"], 15_000), np.repeat([f"c{n}" for n in range(30)], 1000)
    noise = rng.normal(size=len(frame))
    noise -= frame.assign(noise=noise).groupby(["city", "variant"])["noise"].transform("mean")
    values = 10 + noise + (frame["variant"] == "B") * np.where(frame["city"] == "c7", -0.25, 0.07)
    assert finding(of_table(frame, values, segments=["city"]), NAME).harmed == (Segment("city", "c7"),)
    assert finding(of_table(frame, values - 0.06 * (frame["variant"] == "B"), segments=["city"]), NAME).status == "pass"


def test_harm_to_everyone_is_not_a_segments_story():
    frame, rng = users(5)
    assert finding(of_logs(frame, outcome(frame, rng, -0.2), segments=["device"]), NAME).status == "pass"


def test_negative_values_are_compared_as_differences():
    frame, rng = users(6)
    values = rng.normal(size=len(frame)) - 0.1 + (frame["variant"] == "B") * (frame["device"] == "phone") * 0.6
    found = finding(of_table(frame, values, segments=["device"]), NAME)
    assert found.status == "warn" and found.chart.scale == "number" and "nan" not in found.message


def test_small_groups_are_merged_and_listed_as_not_assessed():
    frame, rng = users(7)
    rare = np.arange(len(frame)) < 300
    frame.loc[rare, "device"] = [f"rare{n % 12}" for n in range(300)]
    even = spending(frame, rng, 10)["amount"]
    quiet = finding(of_table(frame, even, segments=["device"]), NAME)
    raised = finding(of_table(frame, even * (1 + (rare & (frame["variant"] == "B"))), segments=["device"]), NAME)
    assert (quiet.status, raised.status) == ("pass", "warn") and "device = (small groups)" in raised.message
    assert all("too small to show harm to spend: device = rare" in each.message for each in (quiet, raised))


def test_it_waits_for_the_verdict():
    frame, rng = users(8)
    happened = outcome(frame, rng, np.where(frame["device"] == "tablet", -0.3, 0.15))
    plan = {"segments": ["device"], "duration": "14d"}
    assert finding(of_logs(frame, happened, as_of=at(days=3), **plan), NAME).status == "skipped"
    assert finding(of_logs(frame, happened, **plan), NAME).harmed == (Segment("device", "tablet"),)


def test_quantiles_and_ratios_are_examined():
    frame, rng = users(9)
    happened = outcome(frame, rng, np.where(frame["device"] == "desktop", 0.4, 0))
    metrics = {f"spend{n}": SPEND["spend"] for n in range(6)} | {
        "orders": {"kind": "count"},
        "median": {"kind": "quantile", "value": "amount", "q": 0.5},
        "basket": {"kind": "ratio", "numerator": "spend0", "denominator": "orders"},
    }
    found = findings(of_logs(frame, happened, metrics, segments=["device"], oec=list(metrics)), NAME)
    assert len(found) == 8
    assert all((name in " ".join(each.message for each in found)) == (name != "orders") for name in metrics)


def test_a_pair_that_neither_dimension_shows_alone():
    frame, rng = users(10, 12_000)
    frame["device"], frame["country"] = (rng.choice(two, len(frame)) for two in (["phone", "desktop"], ["US", "DE"]))
    crossed = (frame["device"] == "phone") == (frame["country"] == "US")
    values = spending(frame, rng, 10 + (frame["variant"] == "B") * np.where(crossed, -1.5, 1.5))["amount"]
    options = {"segments": ["device", "country"]}
    assert finding(of_table(frame, values, **options), NAME).status == "pass"
    first, second = (finding(of_table(frame, values, segment_pairs=True, **options), NAME) for _ in range(2))
    assert first.status == "warn" and "found on one half" in first.message and first.message == second.message


def test_one_broken_pair_among_many_values_is_named_as_harmed():
    frame, rng = users(11, 20_000)
    frame["city"] = rng.choice([f"c{n}" for n in range(12)], len(frame))
    broken = (frame["device"] == "phone") & (frame["country"] == "FR")
    happened = outcome(frame, rng, np.where(broken, -0.35, 0.1))
    report = of_logs(frame, happened, segments=["city", "device", "country"], segment_pairs=True)
    assert Segment("device × country", "phone × FR") in [s for each in findings(report, NAME) for s in each.harmed]


def test_one_dimensions_effect_is_not_passed_off_as_a_pair():
    frame, rng = users(12)
    happened = outcome(frame, rng, np.where(frame["device"] == "phone", 0.6, 0))
    report = of_logs(frame, happened, segments=["device", "country"], segment_pairs=True)
    assert "differs by device" in finding(report, NAME).message
