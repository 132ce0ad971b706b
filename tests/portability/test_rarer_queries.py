"""Queries that only some plans or some data bring about."""

import numpy as np
import pandas as pd
import pytest

import twyman
from analysis import shop
from analysis.support import at, finding, spec
from portability.support import assert_alike, on
from portability.test_reports import without_calls
from replay.test_pair_logs import regional
from twyman.analysis import probes
from twyman.api.designs.clusters import clusters
from twyman.api.salt import salt


@pytest.fixture
def asked(monkeypatch):
    """The names of the probes that the checks ask for."""
    names, probed = set(), probes._probed
    monkeypatch.setattr(probes, "_probed", lambda lab, it: names.add(type(it).__name__) or probed(lab, it))
    return names


def shifted():
    """B turns views into carts, and its units move to a watch."""
    frames = without_calls(5, 600)
    seen, happened = frames["exposures"], frames["events"]
    treated = seen.user_id[seen.variant == "B"]
    is_shifted = happened.user_id.isin(treated) & (happened.timestamp > at()) & (happened.event == "view")
    happened.loc[is_shifted, "event"] = "cart"
    seen["side"] = np.where(seen.user_id.str[-1] < "5", "east", "west")
    frames["exposures"] = seen[(seen.device != "watch") | (seen.variant == "B")]
    return frames


@on("analyst", slowly=["spark"])
def test_checks_that_follow_up_a_sign(place, asked):
    metrics = shop.with_parts("uncapped", "median_order") | {"all": {"kind": "count"}}
    metrics["uncapped"] = metrics["uncapped"] | {"record": {"total": 9000}}
    metrics |= {"carts": {"kind": "count", "where": "event = 'cart'", "parent": "all"}}
    metrics |= {"misspelt": {"kind": "count", "where": "event = 'veiw'"}}
    keys = {"oec": ["uncapped"], "diagnostics": ["median_order", "carts", "misspelt"], "permutations": 100}
    plan = spec(
        metrics, segments=["device", "plan", "side"], segment_pairs=True, permute=["uncapped", "median_order"], **keys
    )
    report = place.alike(plan, shifted(), reveal=True)
    assert asked >= {"Capped", "Crossings", "Moves", "Rest", "Totals"}
    assert any("Did you mean 'view'" in each for each in report.notes)


@on("analyst", slowly=["spark"])
def test_looks_at_a_mean_among_bots_and_lost_events(place, asked):
    plan = spec(shop.with_parts("typical_order"), oec=["typical_order"], duration="14d")
    plan |= {"bots": {"rate": {"events": 3, "per": "1d"}}, "drops": {}}
    drops = pd.DataFrame({"user_id": ["u1", None], "timestamp": at(days=7), "count": [3, 2]})
    report = place.alike(plan, without_calls(6, 400) | {"drops": drops}, as_of=at(days=8.5), reveal=True)
    assert asked >= {"Everyone", "Loss"}
    assert finding(report, "bots").count


@on("analyst", slowly=["spark"])
def test_a_table_of_factors_in_blocks(place):
    runs = pd.MultiIndex.from_product([["low", "high"], ["a", "b"], ["mon", "tue"]], names=["price", "page", "day"])
    rows = runs.to_frame(index=False).assign(shown=900, bought=np.random.default_rng(1).binomial(900, 0.2, 8))
    options = {"factors": "price,page", "blocks": "day", "trials": "shown", "oec": "bought"}
    assert_alike(twyman.analyze(rows, engine=place.engine, **options), twyman.analyze(rows, **options))


@on("analyst", slowly=["spark"])
def test_a_salt_for_a_table_and_clusters_for_a_graph(place):
    rows = shop.rows(1, 300, groups=300, weights={"A": 1})[["group", "spend"]]
    assert_alike(
        *(salt(rows, unit="group", oec="spend", salts=9, seed=1, engine=each) for each in (place.engine, "duckdb"))
    )
    pd.DataFrame({"a": range(400), "b": [(n + 1) % 400 for n in range(400)]}).to_parquet(place.folder / "ring.parquet")
    options = {"graph": str(place.folder / "ring.parquet"), "parts": 20, "seed": 1}
    assert_alike(clusters(None, engine=place.engine, **options), clusters(None, **options))


@on("analyst", slowly=["spark"])
def test_a_plan_for_clusters(place):
    frames = without_calls(1, 900)
    frames["events"]["town"] = frames["events"].user_id.str[-2:]
    plan = spec(shop.with_parts("revenue"), oec=["revenue"], design={"kind": "clusters", "by": "town"})
    assert place.alike(plan, frames, twyman.plan, mde="50%").to_dict()["units"]


@on("analyst", slowly=["spark"])
def test_a_plan_for_pairs(place):
    spec, frames = regional(duration="7d", pre_period="7d")
    assert place.alike(spec, frames, twyman.plan, weeks=1).detectable_effect < 0.1


@on("analyst", slowly=["spark"])
def test_levels_with_decimal_commas_in_clusters_that_are_spelt_two_ways(place):
    town = np.arange(480) % 48
    rows = pd.DataFrame(
        {"price": np.where(town % 2, "9,5", "1.200,5"), "y": np.random.default_rng(1).normal(9, 1, 480)}
    )
    rows["town"] = [f"{'Tt'[n // 240]}own {each}" for n, each in enumerate(town)]
    options = {"factors": "price", "cluster": "town", "oec": "y"}
    report = twyman.analyze(rows, engine=place.engine, **options)
    assert_alike(report, twyman.analyze(rows, **options))
    assert report.units == {"price=9.5": 24, "price=1200.5": 24}
