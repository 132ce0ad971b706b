import numpy as np
import pandas as pd
import pytest

import twyman
from analysis.support import at, bell, table
from checks.habits import METRICS, analyze, found, lifted, shop, stamps, status
from twyman.stats.moments import Moments
from twyman.stats.paired import Spanned

FADING = lifted(lambda v: 0.9 * np.exp(-v.age / 2))


def spanned(*arms):
    moments = Moments.concatenate([Moments.of(each, each.shape[1]).reshape(1, 1, 1, 1) for each in arms], axis=2)
    active = [np.reshape([(each[:, span] != 0).sum() for each in arms], (1, 1, -1, 1)) for span in (0, 1)]
    return Spanned(moments, tuple(active), np.minimum(*active))


def pairs(rng, size, lift=1.0):
    return rng.poisson(rng.gamma(1, lift, (size, 1)) * [1.0, 0.6]).astype(float)


def test_the_relative_test_is_the_paired_one_on_logs():
    rng = np.random.default_rng(0)
    arms = pairs(rng, 5000), pairs(rng, 5000) * [1.1, 1]
    logs = [np.log(each[:, 1].mean() / each[:, 0].mean()) for each in arms]
    variances = [
        np.var(each[:, 1] / each[:, 1].mean() - each[:, 0] / each[:, 0].mean(), ddof=1) / 5000 for each in arms
    ]
    assert spanned(*arms).relative_z() == pytest.approx((logs[1] - logs[0]) / np.sqrt(sum(variances)), rel=2e-3)


def test_the_error_rate_under_a_constant_lift_in_unequal_arms():
    rng = np.random.default_rng(1)
    z = [spanned(pairs(rng, 1800), pairs(rng, 200, 1.3)).relative_z()[0] for _ in range(500)]
    assert 0.025 < np.mean(np.abs(z) > 1.96) < 0.075


def test_a_fading_effect_is_shown_by_day_and_by_visit_and_cannot_ship():
    frames = shop(1, FADING)
    report = analyze(frames)
    [warning] = found(report, "novelty")
    assert (warning.status, warning.variant, warning.spoils) == ("warn", "B", ("orders",))
    assert "fades" in warning.message
    assert "in visit 2" in warning.message
    assert report.verdicts["B"].verdict != "ship"

    lifts, seen = warning.chart.lines[0].values, frames["exposures"]
    seen = seen[seen.timestamp <= at(days=14 - len(lifts))]
    orders = frames["events"].query("event == 'order'").merge(seen, on="user_id", suffixes=("", "_first"))
    days = (orders.timestamp - orders.timestamp_first).dt.days
    by_hand = pd.crosstab(days, orders.variant) / seen.variant.value_counts()
    assert lifts == pytest.approx((by_hand.B / by_hand.A - 1)[: len(lifts)].tolist(), abs=0.02)


def test_every_kind_that_builds_up_over_time_is_tested():
    frames = shop(2, FADING, price=lambda v: 1 + v.treated * (v.age < 3))
    metrics = METRICS | {"median": {"kind": "quantile", "value": "amount", "q": 0.5}}
    report = analyze(frames, metrics, guardrails=["revenue", "bought", "orders_a_view", "basket", "views", "median"])
    names = [each.metric for each in found(report, "novelty")]
    assert names[0] == "orders"
    assert set(names) == {"orders", "revenue", "bought", "orders_a_view", "basket"}


@pytest.mark.parametrize(
    ("lift", "word"),
    [(lambda v: 0.6 * (v.age > 3), "grows"), (lambda v: np.where(v.age < 7, 0.3, -0.3), "reverses")],
)
def test_other_courses(lift, word):
    assert word in found(analyze(shop(3, lifted(lift))), "novelty")[0].message


@pytest.mark.parametrize(
    "chance",
    [
        lifted(lambda v: 0.3),
        lifted(lambda v: v.entered / 4),
        lambda v: np.where(v.age == 0, 0.6, 0.05) + 0.1 * v.treated * (v.age > 0),
    ],
    ids=["constant lift", "late entrants respond more", "constant difference"],
)
def test_what_is_not_novelty(chance):
    report = analyze(shop(4, chance), guardrails=["revenue", "bought"])
    assert status(report, "novelty") == "pass"


def test_the_silence_after_the_logs_end_is_not_fading():
    frames = shop(10, lifted(lambda v: 3.0 * (v.entered > 10)), entry=14)
    assert status(analyze(frames, end=None), "novelty") == "pass"


def test_a_ramp_and_a_whale_are_not_novelty():
    early, late = (
        shop(5, units=3000, entry=2, share=0.1),
        shop(6, lambda v: 0.1 + 0.3 * (v.age < 3), entry=3, start=at(days=2)),
    )
    frames = {name: pd.concat([early[name], late[name].assign(user_id=late[name].user_id + 3000)]) for name in early}
    whale = frames["exposures"].query("variant == 'B'").iloc[[0]].drop(columns="variant")
    frames["events"] = pd.concat([frames["events"], whale.assign(event="order", amount=1e7)])
    phases = [{"start": at(days=2), "weights": {"A": 1, "B": 1}}]
    report = analyze(frames, variants={"A": 9, "B": 1}, phases=phases, guardrails=["revenue"])
    assert status(report, "novelty") == "pass"


def sign_ups(wait):
    rng, frames = np.random.default_rng(7), shop(7, units=20_000, entry=1, days=1)
    seen = frames["exposures"]
    delay = stamps(np.minimum(wait(rng, seen.variant.eq("B").to_numpy()), 99)) - stamps([0])[0]
    frames["events"] = seen[["user_id"]].assign(timestamp=seen.timestamp + delay, event="order", amount=1.0)
    return status(analyze(frames, {"bought": METRICS["bought"]}, oec=["bought"]), "novelty")


def test_a_one_off_conversion_is_novelty_only_if_it_is_paid_back():
    assert sign_ups(lambda rng, b: rng.exponential(8 / (1 + 0.5 * b))) == "pass"
    assert sign_ups(lambda rng, b: np.where(rng.random(len(b)) < 0.05 * b, 0, rng.exponential(40, len(b)))) == "pass"
    assert sign_ups(lambda rng, b: np.where(rng.random(len(b)) < 0.3, rng.exponential(4 - 3 * b), 99)) == "warn"


def test_it_is_skipped_without_its_input():
    frames = shop(8, units=600)
    assert "verdict is due" in found(analyze(frames, duration="14d", as_of=at(days=9)), "novelty")[0].message
    assert status(analyze(frames, end=at(days=5)), "novelty") == "skipped"
    assert status(analyze(frames, {"orders": METRICS["orders"] | {"window": "1d"}}), "novelty") == "skipped"
    rows = table(A={"x": bell(50, 1)}, B={"x": bell(50, 1)})
    assert status(twyman.analyze(rows, control="A", oec="x"), "novelty") == "skipped"


def test_metrics_over_two_sources_and_over_sequences():
    frames = shop(9, FADING)
    frames["sales"] = frames["events"].query("event == 'order'")
    metrics = {
        "orders": {"kind": "count", "source": "sales"},
        "visits": {"kind": "visits", "source": "events"},
        "rate": {"kind": "ratio", "numerator": "orders", "denominator": "visits"},
        "cost": {"kind": "composite", "weights": {"orders": -2}},
        "wait": {"kind": "time_to", "source": "sales", "window": "7d"},
    }
    report = analyze(frames, metrics, sources=("events", "sales"), guardrails=["visits", "rate", "cost", "wait"])
    assert {each.metric for each in found(report, "novelty")} == {"orders", "rate", "cost"}
    assert "visit 1" not in found(report, "novelty")[0].message


@pytest.mark.parametrize(
    ("chance", "expected"),
    [(FADING, "warn"), (lifted(lambda v: 0.3), "pass"), (lifted(lambda v: 0.9 * (v.day < 5)), "pass")],
    ids=["fading", "constant lift", "no effect at the weekend"],
)
def test_a_run_of_one_week(chance, expected):
    assert status(analyze(shop(11, chance, units=20_000, days=7), end=at(days=7)), "novelty") == expected


def test_what_spoils_a_funnel_spoils_its_steps():
    funnel = {"kind": "funnel", "steps": {"saw": "event = 'view'", "paid": "event = 'order'"}}
    paid_back = lambda v: np.where(v.treated, np.where(v.age < 3, 0.3, 0.02), 0.1)  # noqa: E731
    report = analyze(shop(12, paid_back), {"path": funnel}, oec=["path"])
    assert {row.metric: row.spoiled_by for row in report.results} == dict.fromkeys(
        ["path", "path: reached saw", "path: saw to paid"], ("novelty",)
    )
