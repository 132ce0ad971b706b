"""Work that is shared between windows, looks and levels gives what each would get alone."""

import numpy as np
import pyarrow as pa
import pytest

import twyman
from twyman.analysis import look_metrics

START, DAY, UNITS, EVENTS = np.datetime64("2026-03-02", "us"), 86_400_000_000, 1500, 20_000
METRICS = {
    "clicks": {"kind": "count", "where": "event = 'click'"},
    "views": {"kind": "count", "where": "event = 'view'", "window": "2d"},
    "rate": {"kind": "ratio", "numerator": "clicks", "denominator": "views"},
    "spend": {"kind": "sum", "value": "value", "window": "1d"},
    "typical": {"kind": "mean", "value": "value", "window": "3d"},
    "back": {"kind": "conversion", "delay": "2d", "window": "1d"},
    "kinds": {"kind": "distinct", "value": "event", "window": "4d"},
    "wait": {"kind": "time_to", "window": "5d"},
    **{f"p{q}": {"kind": "quantile", "value": "value", "q": q / 100} for q in (5, 30, 55, 99)},
}


@pytest.fixture(scope="module")
def frames():
    rng = np.random.default_rng(4)
    exposures = {
        "user_id": np.arange(UNITS),
        "timestamp": START + rng.integers(0, 8 * DAY, UNITS).astype("m8[us]"),
        "variant": np.resize(["control", "treatment"], UNITS),
    }
    sizes = rng.choice([-1, 0, 1e-300, 1, 1, 1e9], EVENTS) * rng.lognormal(0, 1, EVENTS)
    events = {
        "user_id": rng.integers(0, UNITS, EVENTS),
        "timestamp": START + rng.integers(-10 * DAY, 10 * DAY, EVENTS).astype("m8[us]"),
        "event": rng.choice(["click", "view", "scroll"], EVENTS),
        "value": sizes,
    }
    return {"exposures": pa.table(exposures), "events": pa.table(events)}


def analysed(frames, **plan):
    plan = {"variants": {"control": 1, "treatment": 1}, "control": "control"} | plan
    plan |= {"start": "2026-03-02", "end": "2026-03-12"}
    spec = {"exposures": {}, "sources": {"events": {}}, "metrics": METRICS, "experiments": {"test": plan}}
    return twyman.analyze(spec, frames=frames, reveal=True, sql=True)


def test_windows_that_share_a_history(frames, monkeypatch):
    names = ["spend", "typical", "back", "kinds", "wait"]
    shared = analysed(frames, diagnostics=names)
    monkeypatch.setattr("twyman.query.totals._FEWEST_TO_SHARE", 99)
    apart = analysed(frames, diagnostics=names)
    assert "FULL JOIN" in "".join(shared.sql)
    assert "FULL JOIN" not in "".join(apart.sql)
    for name in names:
        ours, theirs = shared.result(name), apart.result(name)
        assert ours.units == theirs.units
        assert ours.estimate.interval == pytest.approx(theirs.estimate.interval, rel=1e-9)


def test_looks_that_share_their_queries(frames, monkeypatch):
    plan = {"duration": "10d", "oec": ["rate"], "guardrails": {"back": "0.1%", "kinds": "0.1%"}}

    def points():
        return [(point.units, point.z) for trail in analysed(frames, **plan).trails for point in trail.points]

    together = points()
    monkeypatch.setattr(look_metrics, "LOOKS_A_PASS", 1)
    assert len(together) > 15
    assert np.array(together) == pytest.approx(np.array(points()), rel=1e-9)


def test_quantiles_of_values_of_any_sign_and_size(frames):
    exposures, events = (frames[name].to_pydict() for name in ("exposures", "events"))
    rows = zip(events["user_id"], events["timestamp"], events["value"], strict=True)
    values = [value for unit, time, value in rows if unit % 2 == 0 and time >= exposures["timestamp"][unit]]
    report = analysed(frames, diagnostics=["p5", "p30", "p55", "p99"])
    for q in (5, 30, 55, 99):
        assert report.result(f"p{q}").raw.control == pytest.approx(np.quantile(values, q / 100), rel=1e-9, abs=0)


def test_a_total_that_ties_with_the_cap_is_not_counted_as_capped():
    amounts = {"a": [0.1, 0.2], "b": [0.3]}  # as doubles, the first adds up to a little more
    spends = [amounts["a"]] * 3 + [amounts["b"]] * 7 + [[0.01 * (n % 20 + 1)] for n in range(190)]
    rows = [{"user_id": n, "variant": "AB"[n % 2], "spend": each} for n, own in enumerate(spends) for each in own]
    table = pa.Table.from_pylist(rows)
    estimate = twyman.analyze(table, unit="user_id", control="A", oec="spend").result("spend").estimate
    assert estimate.cap == 0.3
    assert (estimate.capped.control, estimate.capped.treatment) == (0, 0)
