"""A source that stops before the other logs do."""

import numpy as np
import pandas as pd
import pytest

import twyman

START, UNITS = pd.Timestamp("2025-03-03"), 1000  # a Monday


def log(days, rng):
    return pd.DataFrame(
        {"user_id": rng.integers(0, UNITS, len(days)), "timestamp": START + pd.to_timedelta(np.array(days), "D")}
    )


def analysed(order_days, *, enrolling=14, source=None, metric=None, as_of=None, **keys):
    rng = np.random.default_rng(0)
    exposures = log(rng.uniform(0, enrolling, UNITS), rng).assign(user_id=range(UNITS), variant=["a", "b"] * 500)
    frames = {"exposures": exposures, "views": log(rng.uniform(0, 14, 5000), rng), "orders": log(order_days, rng)}
    plan = {"variants": {"a": 1, "b": 1}, "control": "a", "start": "2025-03-03", "end": "2025-03-17"}
    spec = {
        "sources": {"views": {}, "orders": source or {}},
        "metrics": {
            "seen": {"kind": "count", "source": "views"},
            "bought": {"kind": "count", "source": "orders"} | (metric or {}),
        },
        "experiments": {"test": plan | {"oec": "bought", "diagnostics": ["seen"]} | keys},
    }
    report = twyman.analyze(spec, frames=frames, as_of=as_of)
    return report, next(each for each in report.findings if each.check == "telemetry_loss")


def until(day, count=2000):
    return np.linspace(0, day, count)


@pytest.mark.parametrize("keys", [{}, {"duration": "14d"}, {"end": None}, {"enrolling": 3}, {"diagnostics": []}])
def test_a_stale_export_is_named_and_spoils_only_its_own_metrics(keys):
    report, found = analysed(until(9), **keys)
    assert (found.status, found.spoils) == ("warn", ("bought",))
    assert "orders stops at 2025-03-12 00:00 UTC, and the other logs go on for 5.0 more days" in found.message
    assert "--as-of" in found.remedy
    assert "telemetry_loss" in report.verdicts["b"].reason


@pytest.mark.parametrize(
    ("days", "keys"),
    [
        pytest.param(until(13), {}, id="a nightly export"),
        pytest.param(until(9, count=12), {}, id="rare purchases"),
        pytest.param([day for day in until(14) if day % 7 < 4.7], {}, id="closed at weekends"),
        pytest.param(until(4.7), {"end": "2025-03-10"}, id="closed at its first weekend"),
        pytest.param([*until(1), *(1 + until(2, 40)), 4.5, 5.5], {}, id="a burst that dies down"),
        pytest.param(until(9), {"enrolling": 3, "metric": {"window": "5d"}}, id="every window had closed"),
        pytest.param(until(9), {"as_of": "2025-03-12"}, id="the cure"),
        pytest.param(until(9), {"exclude": [{"start": "2025-03-12", "end": "2025-03-17", "reason": "down"}]}, id="out"),
    ],
)
def test_a_silence_that_is_usual_or_harmless_raises_nothing(days, keys):
    assert not analysed(days, **keys)[1].is_raised


def test_a_lag_excuses_only_rows_that_are_not_yet_due():
    assert analysed(until(9), source={"lag": "6d"})[1].is_raised
    assert not analysed(until(9), source={"lag": f"{(pd.Timestamp.now() - START).days - 8}d"})[1].is_raised
