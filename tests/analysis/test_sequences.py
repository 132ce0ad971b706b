"""Funnels, visits, times to an event and shares over a key, against plain loops over each unit's events."""

from itertools import pairwise

import pandas as pd
import pytest

import twyman
from analysis import oracle, shop
from analysis.support import END, START, analyze_logs, at, crowd, events, exposures, spec
from twyman.errors import InputError

VIEW, CART, BUY = (f"event = '{name}'" for name in ("view", "cart", "buy"))
STEPS = {"view": VIEW, "cart": CART, "paid": BUY}
METRICS = {
    "path": {"kind": "funnel", "steps": STEPS},
    "narrow": {"kind": "funnel", "steps": STEPS, "where": "page <> 1", "delay": "1d", "window": "8d"},
    "visits": {"kind": "visits", "gap": "20h"},
    "early_visits": {"kind": "visits", "gap": "6h", "where": VIEW, "delay": "1d", "window": "5d"},
    "orders": {"kind": "count", "where": BUY},
    "orders_a_visit": {"kind": "ratio", "numerator": "orders", "denominator": "visits"},
    "wait": {"kind": "time_to", "where": BUY, "window": "4d"},
    "late_wait": {"kind": "time_to", "where": BUY, "delay": "1d", "window": "3d", "time_unit": "days"},
    "sold": {"kind": "share", "per": "page", "where": VIEW, "followed_by": BUY},
    "unsold": {"kind": "share", "per": "page", "where": VIEW, "not_followed_by": BUY, "window": "6d"},
}
HOUR, DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)


def took(*steps, unless_page=None):
    def value(rows, _):
        time = pd.Timestamp.min.tz_localize("UTC")
        for step in steps:
            time = next(
                (r.timestamp for r in rows if r.event == step and r.timestamp >= time and r.page != unless_page), None
            )
            if time is None:
                return 0
        return 1

    return value


def visits(gap, only=None):
    def value(rows, _):
        times = [row.timestamp for row in rows if only in (None, row.event)]
        return bool(times) + sum(later - earlier > gap for earlier, later in pairwise(times))

    return value


def wait(unit):
    return lambda rows, span: (next((r.timestamp for r in rows if r.event == "buy"), span[1]) - span[0]) / unit


def pages(sold=None):
    def value(rows, span):
        fates = [
            took("view", "buy")([r for r in rows if r.page == page], span)
            for page in {r.page for r in rows if r.event == "view"}
        ]
        return sum(sold in (None, fate) for fate in fates)

    return value


def orders(rows, _):
    return sum(row.event == "buy" for row in rows)


# Each metric's parts, its delay and window in days, and its cap.
EXPECTED = {
    "path": ([took("view", "cart", "buy")], 0, None, "none"),
    "path: reached view": ([took("view")], 0, None, "none"),
    "path: reached cart": ([took("view", "cart")], 0, None, "none"),
    "path: view to cart": ([took("view", "cart"), took("view")], 0, None, "none"),
    "path: cart to paid": ([took("view", "cart", "buy"), took("view", "cart")], 0, None, "none"),
    "narrow": ([took("view", "cart", "buy", unless_page=1)], 1, 8, "none"),
    "visits": ([visits(20 * HOUR)], 0, None, "auto"),
    "early_visits": ([visits(6 * HOUR, "view")], 1, 5, "auto"),
    "orders_a_visit": ([orders, visits(20 * HOUR)], 0, None, "auto"),
    "wait": ([wait(HOUR)], 0, 4, "none"),
    "late_wait": ([wait(DAY)], 1, 3, "none"),
    "sold": ([pages(1), pages()], 0, None, "auto"),
    "unsold": ([pages(0), pages()], 0, 6, "auto"),
    "unsold: matching": ([pages(0)], 0, 6, "auto"),
    "unsold: all": ([pages()], 0, 6, "auto"),
}


@pytest.fixture(scope="module")
def frames():
    logs = shop.logs(1, 2500, {0: {"A": 1, "B": 1}})
    seen = logs["exposures"].sort_values("timestamp").drop_duplicates("user_id")
    coarse = logs["events"].assign(timestamp=lambda rows: rows.timestamp.dt.floor("2h"))  # for ties
    return {"exposures": seen, "events": coarse}


@pytest.fixture(scope="module")
def report(frames):
    return twyman.analyze(spec(METRICS, segments=["plan"]), frames=frames, reveal=True)


@pytest.fixture(scope="module")
def by_unit(frames):
    found = {unit: [] for unit in frames["exposures"].user_id}
    for row in frames["events"].sort_values("timestamp").itertuples():
        found.get(row.user_id, []).append(row)
    return found


@pytest.mark.parametrize("metric", EXPECTED)
def test_raw_and_adjusted_figures_in_total_and_in_a_segment(frames, report, by_unit, metric):
    parts, delay, window, cap = EXPECTED[metric]
    units = frames["exposures"].set_index("user_id").assign(phase=0)
    horizon = (delay + (window or 0)) * DAY
    entries = units.timestamp[units.timestamp + horizon <= END]

    def observed(span_of):
        values = {}
        for unit, entry in entries.items():
            opens, since, closes = span_of(entry)
            rows = [row for row in by_unit[unit] if since <= row.timestamp < closes]
            values[unit] = [part(rows, (opens, closes)) for part in parts]
        raw = pd.DataFrame.from_dict(values, orient="index", dtype=float)
        return raw, oracle.shrunk(raw, [cap] * len(parts))

    raw, capped = observed(lambda entry: (entry, entry + delay * DAY, entry + horizon if window else END))
    _, before = observed(lambda _: (at(days=-14), at(days=-14), START))
    expected = oracle.Observed(raw, capped, before)
    assert report.result(metric).units.pending == len(units) - len(entries)
    oracle.check(report.result(metric), expected, units)
    oracle.check(report.result(metric, segment=("plan", "pro")), expected, units[units.plan == "pro"], raw_only=True)


def test_an_earlier_look_is_what_an_analysis_on_that_day_saw(frames):
    plan = spec(METRICS, oec=["path", "visits", "wait", "unsold"], pre_period=0, duration="14d", end=None)
    early, late = (twyman.analyze(plan, frames=frames, as_of=at(days=day), reveal=True) for day in (7, 8))
    assert len(early.trails) == 4
    for then, now in zip(early.trails, late.trails, strict=True):
        assert {point.day: point.z for point in now.points}[7] == pytest.approx(then.points[-1].z)


def test_the_aa_harness_takes_them(frames):
    found = twyman.aa(spec(METRICS, oec=["path", "visits", "wait", "unsold"]), frames=frames, runs=400)
    assert all(0.02 < found.metrics[name].false_positive_rate < 0.09 for name in ("path", "visits", "wait", "unsold"))


def test_a_plan_can_be_made_for_them(frames):
    document = spec(METRICS, oec=["path", "visits", "wait", "unsold"], start=END, end=None, mde="30%")
    found = twyman.plan(document, frames={"events": frames["events"]}).to_dict()
    assert [each["name"] for each in found["metrics"] if each["needed"]] == ["path", "visits", "wait", "unsold"]


def test_what_the_scorecard_says_of_them(report):
    infos = {each.name: each for each in report.metrics}
    assert [(step.name, step.reached, step.continued) for step in infos["path"].steps] == [
        ("view", "path: reached view", None),
        ("cart", "path: reached cart", "path: view to cart"),
        ("paid", "path", "path: cart to paid"),
    ]
    assert infos["wait"].goal == "decrease" and infos["wait"].description.startswith("In hours from first exposure")
    assert infos["unsold"].parts == ("unsold: matching", "unsold: all")


def of_one_unit(metric, *happened):
    """Each event is (hours, event, query)."""
    rows = events(*(("a0", at(hours), 1.0, *rest) for hours, *rest in happened), extra=["event", "query"])
    return analyze_logs(exposures(*crowd(1)), rows, {"it": metric}, reveal=True).result("it").raw.control


@pytest.mark.parametrize(("cart", "finished"), [(1, 1), (2, 1), (3, 0), (-1, 0)])
def test_a_step_counts_at_or_after_the_one_before_and_after_exposure(cart, finished):
    funnel = {"kind": "funnel", "steps": {"cart": CART, "paid": BUY}}
    assert of_one_unit(funnel, (2, "buy", "q"), (cart, "cart", "q")) == finished


def test_one_event_can_meet_two_steps():
    assert of_one_unit({"kind": "funnel", "steps": {"any": "amount > 0", "paid": BUY}}, (1, "buy", "q")) == 1


def test_a_visit_ends_after_more_than_half_an_hour_of_silence():
    assert of_one_unit({"kind": "visits"}, *((hours, "view", "q") for hours in (1, 1, 1.5, 2, 2.51, 9))) == 3


def test_a_key_is_followed_only_by_its_own_later_events():
    share = {"kind": "share", "per": "query", "where": VIEW, "not_followed_by": BUY}
    opened = [(2, "view", query) for query in ("twice", "twice", "too early", "never", "at once", None)]
    followed = [
        (3, "buy", "twice"),
        (4, "buy", "twice"),
        (1, "buy", "too early"),
        (2, "buy", "at once"),
        (3, "buy", "x"),
    ]
    assert of_one_unit(share, *opened, *followed) == 0.5


def test_bringing_in_slow_buyers_does_not_look_like_a_delay():
    quick = [(f"{arm}{n}", at(1), 1.0) for arm in "ab" for n in range(20)]
    slow = [(f"b{n}", at(20), 1.0) for n in range(20, 40)]
    raw = (
        analyze_logs(exposures(*crowd(50)), events(*quick, *slow), {"wait": {"kind": "time_to", "window": "1d"}})
        .result("wait")
        .raw
    )
    assert (raw.control, raw.treatment) == pytest.approx(((20 + 30 * 24) / 50, (20 + 400 + 10 * 24) / 50))


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        ({"f": {"kind": "funnel", "steps": {"a": VIEW}}}, r"f\.steps.*at least 2"),
        ({"f": {"kind": "funnel", "steps": {"a": VIEW, "b": VIEW}}}, r"f\.steps\.b.*one event would meet both"),
        ({"f": {"kind": "funnel", "steps": {"a": VIEW, "b": "evnt = 'x'"}}}, r"f\.steps\.b.*no column 'evnt'"),
        ({"f": METRICS["path"], "f: reached view": {"kind": "count"}}, "that name is taken"),
        ({"t": {"kind": "time_to"}}, r"t\.window.*How long to wait"),
        ({"s": {"kind": "share", "per": "page"}}, "exactly one of `followed_by`"),
        ({"s": {"kind": "share", "per": "pag", "followed_by": BUY}}, r"s\.per.*no column 'pag'"),
        ({"s": {"kind": "share", "per": "page", "followed_by": "x = 1"}}, r"s\.followed_by.*no column 'x'"),
    ],
)
def test_mistakes_are_named_at_their_key(frames, metrics, message):
    with pytest.raises(InputError, match=message):
        twyman.analyze(spec(metrics), frames=frames)
