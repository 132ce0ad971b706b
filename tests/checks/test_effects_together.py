"""The checks on effects, all at once: on healthy experiments, and on awkward ones."""

import re

import numpy as np
import pandas as pd
import pytest

import twyman
from analysis.support import at
from checks.effects import METRICS, Store, store

CHECKS = (
    "metric_srm", "ratio_denominator", "data_quality", "outliers", "twyman", "pre_period", "cannibalisation",
    "slowdown", "underpowered",
)  # fmt: skip
PLAN = {"oec": "revenue", "guardrails": {"load_time": "20%"}, "quality": "errors", "diagnostics": list(METRICS)[:-4]}

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def assert_readable(report):
    assert {each.check for each in report.findings} >= set(CHECKS)
    for each in report.findings:
        if each.check in CHECKS:
            assert not re.search(r"\b(nan|inf|None)\b", f"{each.message} {each.remedy or ''}"), each
    assert "NaN" not in report.to_json()


@pytest.mark.parametrize(("seed", "order"), [(0, 1), (1, 1.1), (2, 1.3), (3, 0.7)])
def test_a_true_effect_raises_nothing(seed, order):
    report = store(seed, order=order).analyze(**PLAN)
    assert [each for each in report.findings if each.check in CHECKS and each.is_raised] == []


@pytest.mark.parametrize("units", [3, 40])
def test_tiny_logs(units):
    assert_readable(store(1, units).analyze(oec=list(METRICS), mde="2%", latency="load_p75", reveal=True))


def test_three_arms_one_of_them_empty_with_negative_values_windows_and_segments():
    shop = store(units=3000, order=2, view=1.5, banner=2, link=0.6)
    shop = Store(shop.seen.assign(land=shop.seen.user_id % 3), shop.scaled(shop.events.event == "order", -1).events)
    late = {"late": METRICS["order_size"] | {"window": "30d"}, "revenue": METRICS["revenue"] | {"cap": "none"}}
    plan = {"variants": {"A": 1, "B": 1, "C": 0.0001}, "segments": "land", "duration": "14d", "end": None}
    report = shop.analyze(late, oec=[*METRICS, "late"], mde="2%", as_of=at(days=4), reveal=True, **plan)
    assert_readable(report)


@pytest.mark.parametrize("cluster", [None, "town"])
def test_a_table_of_awkward_columns(cluster):
    rng, treated = np.random.default_rng(0), np.arange(2000) % 2
    columns = {
        "zero": 0.0,
        "same": 7.0,
        "arm": treated * 1.0,
        "only": treated * rng.random(2000),
        "half": np.where(treated, rng.random(2000), np.nan),
        "signed": rng.standard_cauchy(2000),
        "whale": np.where(np.arange(2000) == 1, 1e12, rng.random(2000)),
    }
    rows = pd.DataFrame(columns).assign(variant=np.where(treated, "B", "A"), town=np.arange(2000) % 200, age=30)
    names = [*columns, "whale/only", "same/zero", "same/whale"]
    for roles in ({"oec": names, "mde": "1%"}, {"quality": names}, {"guardrails": names, "latency": names[:6]}):
        assert_readable(twyman.analyze(rows, empty="skip", cluster=cluster, covariates="age", **roles))
