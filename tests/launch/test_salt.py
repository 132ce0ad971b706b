"""The balance that is reported, against the SDK's real assignments and figures worked out by hand."""

import json
import math
from collections import defaultdict
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import twyman
from launch.support import PLAN, document, shop
from server.running import twyman as command
from twyman.analysis.job import Job, silent
from twyman.analysis.salt import search, table
from twyman.api.inputs import locate
from twyman.api.salt import salt
from twyman.api.sdk_config import sdk_config
from twyman.engines import open_engine
from twyman.errors import InputError
from twyman.query.salts import Split
from twyman.spec.load import load
from twyman_sdk.hashing import choose
from twyman_sdk.rules import Rules

START = datetime(2025, 3, 3, tzinfo=UTC)
EVENTS = shop(START + timedelta(days=7), 21)


def spec(top=None, **keys):
    return document({"sources": {"events": {}}} | (top or {}), start="2025-03-03", **keys)


def searched(top=None, salts=50, **keys):
    return salt(spec(top, **keys), experiment="checkout", frames={"events": EVENTS}, salts=salts, seed=1)


def last_week():
    """Each active unit's views and its capped revenue."""
    views, revenue = defaultdict(float), defaultdict(float)
    for row in EVENTS.to_pylist():
        if START - timedelta(days=7) <= row["timestamp"] < START:
            views[row["user_id"]] += row["event"] == "view"
            revenue[row["user_id"]] += row["value"]
    return {"views": capped(views), "revenue": capped(revenue)}


def capped(values):
    sizes = sorted(filter(None, values.values()), reverse=True)
    cap = sizes[max(5, math.ceil(len(sizes) / 100))]
    return {unit: min(value, cap) for unit, value in values.items()}


YEAR = {"experiments": {"year": PLAN | {"variants": {"green": 70, "control": 30}, "traffic": "50%"}}}


@pytest.mark.parametrize(
    ("top", "keys"),
    [
        (None, {}),
        (None, {"variants": {"a": 15, "control": 60, "unused": 0, "b": 25}, "traffic": "70%"}),
        (YEAR, {"layer": "home", "traffic": "60%", "holdout": "year"}),
    ],
)
def test_the_sdk_gives_the_balance_that_is_reported(tmp_path, top, keys):
    keys = keys | {"oec": ["views", "revenue"]}
    found, values = searched(top, **keys), last_week()
    for draw, given in [(found.before, {}), (found.after, {"salt": found.salt})]:
        (path := tmp_path / "twyman.yaml").write_text(json.dumps(spec(top, **keys | given)))
        rules, arms = Rules(sdk_config(load(path), public=False)[0]), defaultdict(list)
        for unit in values["views"]:
            if (answer := rules.evaluate("checkout", unit)).enrolled:
                arms[answer.variant].append(unit)
        assert {name: len(units) for name, units in arms.items()} == {name: n for name, n in draw.units.items() if n}
        searched_units = [unit for units in arms.values() for unit in units] if top else list(values["views"])
        for gap in draw.gaps:
            own = values[gap.metric]
            treated, control = (np.array([own[unit] for unit in arms[name]]) for name in (gap.variant, "control"))
            error = np.std([own[unit] for unit in searched_units]) * math.sqrt(1 / len(treated) + 1 / len(control))
            assert gap.z == pytest.approx((treated.mean() - control.mean()) / error, abs=1e-9)
        assert draw.worst_z == max(abs(gap.z) for gap in draw.gaps)
    assert found.after.worst_z < found.before.worst_z
    assert f"from 2025-02-24 to 2025-03-03 is {found.salt}" in found.to_text()


def test_five_metrics_choose_the_salt_and_the_analysis_adjusts_each():
    keys = {
        "oec": ["median", "errors", "bought"],
        "guardrails": ["order_value", "basket", "views", "orders", "revenue"],
    }
    found = searched(**keys)
    assert found.metrics == ["bought", "order_value", "basket", "views", "orders"]
    assert "median, errors and revenue" in found.notes[0]

    units = sorted(set(EVENTS["user_id"].to_pylist()))
    variants = [choose(found.salt, unit, PLAN["variants"]) for unit in units]
    exposures = pa.table({"user_id": units, "timestamp": [START] * len(units), "variant": variants})
    report = twyman.analyze(spec(**keys), frames={"events": EVENTS, "exposures": exposures}, reveal=True).to_dict()
    rows = {each["metric"]: each for each in report["results"]}
    assert all(rows[name]["estimate"]["difference"] != rows[name]["raw"]["difference"] for name in found.metrics)
    assert rows["views"]["estimate"]["se"] < 0.8 * rows["views"]["raw"]["se"]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"pre_period": "3d"}, "could not adjust"),
        ({"aa": True}, "unselected"),
        ({"oec": ["median"]}, "quantile"),
        ({"oec": ["errors"]}, "nothing to balance"),
        ({"traffic": "0.5%"}, "too few"),
    ],
)
def test_what_cannot_be_balanced_is_refused(keys, expected):
    with pytest.raises(InputError, match=expected):
        searched(**keys)


def past_values(units):
    rng = np.random.default_rng(0)
    orders = 1 + rng.poisson(2, units)
    return pa.table({"id": np.arange(units), "orders": orders, "spend": orders * rng.lognormal(0, 0.5, units)})


def test_an_unselected_salts_z_is_standard_normal_and_time_is_bounded_by_fewer_salts():
    job = Job(open_engine("duckdb"), silent)
    pool = table.pool(job, locate(past_values(1000), "table"), "id", ["spend/orders"])
    split, tried = Split({"a": 7000, "b": 10_000}, "a"), search.candidates(300, seed=0)
    z = [search.search(job, pool, split, [each]).after.gaps[0].z for each in tried]
    assert abs(np.mean(z)) < 0.15 and 0.88 < np.std(z) < 1.12
    assert search.search(job, pool, split, tried).salt == tried[np.abs(z).argmin()]
    bounded = search.search(job, pool, split, tried, most_hashes=20_000)
    assert (bounded.tried, sum(bounded.after.units.values())) == (20, 1000) and "20 salts" in bounded.notes[0]
    job.engine.close()


def test_the_command_reads_a_table(tmp_path):
    pq.write_table(past_values(2000), path := tmp_path / "week.parquet")
    found = json.loads(command("salt", path, "--unit", "id", "--weights", "old=80,new=20", "--json").stdout)
    assert (found["tried"], found["metrics"]) == (1000, ["orders", "spend"]) and found["after"]["worst_z"] < 0.2
    new = sum(choose(found["salt"], unit, {"old": 80, "new": 20}) == "new" for unit in range(2000))
    assert found["after"]["units"] == {"old": 2000 - new, "new": new}
