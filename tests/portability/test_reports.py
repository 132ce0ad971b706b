"""The same spec gives the same report on every engine."""

import json

import pandas as pd
import pytest

import twyman
from analysis import shop
from analysis import test_sequences as sequences
from analysis.support import at, finding, spec
from portability.support import assert_alike, on
from twyman.api.salt import salt
from twyman.simulate import Scenario, designs, write
from twyman.spec.document import parse

EVEN = {"A": 1, "B": 1}
SPLITS = {0: {"A": 2, "B": 1}, 3: EVEN}
SOURCES = {"events": {"id": "event_id"}, "calls": {}}
EVERY_KIND = ("order_value", "came_back", "pages", "typical_order", "basket", "worth", "large", "median_order")


def without_calls(seed, size):
    return {name: rows for name, rows in shop.logs(seed, size, {0: EVEN}).items() if name != "calls"}


@on("analyst", "reader", slowly=["spark"])
def test_every_kind_of_metric(place):
    frames = shop.logs(1, 1200, SPLITS)
    frames["events"].loc[3::500, "user_id"] = "U7"
    frames["events"].loc[4::500, "user_id"] = None
    frames["exposures"].loc[:2, "variant"] = "Z"
    frames["exposures"]["device"] = frames["exposures"].device.replace({"desktop": "Côte d'Ivoire \\ 100%"})
    plan = spec(
        shop.with_parts(*EVERY_KIND),
        sources=SOURCES,
        variants=SPLITS[0],
        phases=[{"start": at(days=3), "weights": SPLITS[3]}],
        segments=["device"],
        covariates=["age", "plan"],
        oec=["revenue"],
        diagnostics=EVERY_KIND,
    )
    report = place.alike(plan, frames)
    assert all(row.estimate for row in report.results if row.segment is None)
    assert {finding(report, check).status for check in ("unmatched_ids", "bad_rows", "unknown_variant")} == {"warn"}


@on("analyst", slowly=["spark"])
def test_windows_that_share_a_history_and_looks_at_a_ratio_of_them(place):
    kinds = {"sum": {"value": "amount"}, "mean": {"value": "amount"}, "count": {}}
    metrics = {kind: {"kind": kind, "window": f"{n}d", **keys} for n, (kind, keys) in enumerate(kinds.items(), 1)}
    metrics["rate"] = {"kind": "ratio", "numerator": "sum", "denominator": "count"}
    plan = spec(metrics, oec=["rate"], diagnostics=list(kinds), duration="14d")
    report = place.alike(plan, without_calls(4, 600), as_of=at(days=8.5))
    assert len(report.trails[0].points) > 1


@on("analyst", "standby", slowly=["spark"])
def test_earlier_looks_at_metrics_over_sequences(place):
    names = ("narrow", "visits", "wait", "unsold")
    metrics = shop.with_parts("revenue") | {name: sequences.METRICS[name] for name in names}
    plan = spec(metrics, oec=["revenue"], diagnostics=names, duration="14d")
    report = place.alike(plan, without_calls(3, 600), as_of=at(days=8.5))
    assert len(report.trails[0].points) > 1
    assert report.result("visits").raw.control > 0


@on("analyst", "reader", "connect", slowly=["spark"])
def test_a_clustered_table_in_a_text_file(place):
    shop.rows(2, 2000, groups=300, weights=EVEN).to_csv(path := place.folder / "rows.csv", index=False)
    options = {"cluster": "group", "oec": "spend", "metrics": ["paid", "rating", "clicks/views"], "empty": "skip"}
    options |= {"segments": "device", "covariates": "age"}
    report = twyman.analyze(path, engine=place.engine, **options)
    assert_alike(report, twyman.analyze(path, **options))
    assert all(row.estimate for row in report.results if row.segment is None)


@on("analyst", slowly=["spark"])
def test_a_summary(place):
    rows = pd.DataFrame({"metric": "spend", "variant": ["A", "B"], "units": 900, "mean": [2, 2.4], "variance": 4})
    assert_alike(twyman.analyze(rows, summary=True, engine=place.engine), twyman.analyze(rows, summary=True))


@on("analyst", slowly=["reader", "spark"])
@pytest.mark.parametrize("fault", ["twyman", "trigger", "identity", "telemetry_loss", "reconciliation"])
def test_the_queries_of_the_checks(place, fault):
    path = write(Scenario(units=1500, lift=0.5, fault=fault, concurrent=True), place.folder)
    document = parse(path.read_bytes(), path.name) | {"bots": {"rate": {"events": 8}}}
    document["experiments"]["new-cart"]["exclude"] = [
        {"start": "2025-03-05", "end": "2025-03-06", "reason": "outage"},
        {"segment": {"country": "JP"}, "reason": "holiday"},
        {"units": ["7"], "reason": "staff"},
    ]
    path.write_text(json.dumps(document, default=str))
    report = twyman.analyze(path, experiment="new-cart", reveal=True, engine=place.engine)
    assert_alike(report, twyman.analyze(path, experiment="new-cart", reveal=True))
    assert finding(report, "bots").count


@on("analyst", slowly=["spark"])
@pytest.mark.parametrize("design", designs.DESIGNS)
def test_a_design(place, design):
    path = designs.write(designs.Wish(design, units=2000, days=7), place.folder)
    assert_alike(twyman.analyze(path, reveal=True, engine=place.engine), twyman.analyze(path, reveal=True))


@on("analyst", slowly=["reader", "spark"])
def test_the_aa_harness(place):
    plan = spec(shop.with_parts("order_value", "median_order"), oec=["revenue"], diagnostics=["median_order"])
    assert place.alike(plan, without_calls(1, 600), twyman.aa, runs=100).to_dict()["metrics"]


@on("analyst", slowly=["reader", "spark"])
def test_a_plan(place):
    plan = spec(shop.with_parts("revenue"), oec=["revenue"])
    assert place.alike(plan, without_calls(1, 1500), twyman.plan, mde="20%").to_dict()["units"]


@on("analyst", slowly=["reader", "spark"])
def test_a_search_for_a_salt(place):
    plan = spec(shop.with_parts("revenue"), oec=["revenue"])
    assert place.alike(plan, without_calls(1, 600), salt, salts=20, seed=1).salt
