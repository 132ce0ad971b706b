"""The same stages give the same scorecard on PostgreSQL and Spark as on DuckDB.

sqlglot passes some functions through untranslated, so only a run on the real engine proves a query.
"""

from contextlib import closing

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import twyman
from analysis import expressions, shop
from analysis import test_sequences as sequences
from analysis.support import at, finding, spec
from portability import postgres, spark
from twyman.query import sql
from twyman.query.expression import Reader
from twyman.simulate import Scenario, generate
from twyman.spec.location import Location

SPLITS = {0: {"A": 2, "B": 1}, 3: {"A": 1, "B": 1}}
SOURCES = {"events": {"id": "event_id"}, "calls": {}}
EVERY_KIND = ("order_value", "came_back", "pages", "typical_order", "basket", "worth", "large", "median_order")

# What a user may write and sqlglot does not translate. A full engine must rewrite these.
UNTRANSLATED = {
    ("postgres", "items % 2 = 1"): "PostgreSQL has no remainder of doubles",
    ("postgres", "contains(url, 'hat')"): "PostgreSQL has no contains()",
    ("postgres", "bit / items"): "dividing by zero is an error, where DuckDB gives infinity",
    ("spark", "bit / items"): "dividing by zero is an error, where DuckDB gives infinity",
}


@pytest.fixture(scope="module", params=[postgres, spark], ids=["postgres", "spark"])
def new_engine(request):
    with request.param.running() as maker:
        yield maker


@pytest.fixture
def on_both(new_engine, monkeypatch):
    """Analyses on DuckDB and on the other engine, and checks that the reports agree."""

    def analyze(data, **options):
        expected, engine = twyman.analyze(data, **options), new_engine()
        monkeypatch.setattr("twyman.api.analysis.open_engine", lambda *_, **__: engine)
        report = twyman.analyze(data, **options)
        assert engine.statements
        assert dict(leaves(report.to_dict())) == {path: roughly(value) for path, value in leaves(expected.to_dict())}
        return report

    return analyze


def leaves(value, path=""):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, f"{path}/{key}")
    else:
        yield path, value


def roughly(value):
    return pytest.approx(value, rel=1e-6, abs=1e-9) if isinstance(value, float) else value


def typed(frames):
    return {name: pa.Table.from_pandas(frame, preserve_index=False) for name, frame in frames.items()}


def test_logs_with_every_kind_of_metric(on_both):
    frames = shop.logs(1, 1200, SPLITS)
    frames["events"].loc[3::500, "user_id"] = "U7"
    frames["events"].loc[4::500, "user_id"] = None
    frames["exposures"].loc[:2, "variant"] = "Z"
    frames["exposures"]["device"] = frames["exposures"].device.replace({"desktop": "Côte d'Ivoire \\ 100%"})
    frames = typed(frames)
    amounts = [float("nan") if n % 97 == 0 else each for n, each in enumerate(frames["events"]["amount"].to_pylist())]
    frames["events"] = frames["events"].drop_columns("amount").append_column("amount", pa.array(amounts))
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
    report = on_both(plan, frames=frames)
    assert all(row.estimate for row in report.results if row.segment is None)
    assert {finding(report, check).status for check in ("unmatched_ids", "bad_rows", "unknown_variant")} == {"warn"}


def test_the_stages_of_earlier_looks(on_both):
    frames = typed(shop.logs(3, 600, {0: SPLITS[3]}))
    plan = spec(shop.with_parts("revenue"), sources=SOURCES, oec=["revenue"], duration="14d")
    [trail] = on_both(plan, frames=frames, as_of=at(days=8.5)).trails
    assert len(trail.points) > 1


def test_integer_ids_that_match_nothing(on_both):
    seen = pd.DataFrame({"user_id": range(40), "variant": ["A", "B"] * 20, "timestamp": at(1)})
    happened = pd.DataFrame({"user_id": range(100, 140), "timestamp": at(2)})
    report = on_both(spec({"visits": {"kind": "count"}}), frames=typed({"exposures": seen, "events": happened}))
    assert "the events have '100' and the exposures have '0'" in finding(report, "unmatched_ids").message


def test_a_clustered_table(on_both):
    rows = pa.Table.from_pandas(shop.rows(2, 2000, groups=300, weights={"A": 1, "B": 1}))
    report = on_both(
        rows,
        cluster="group",
        oec="spend",
        metrics=["paid", "rating", "clicks/views"],
        segments="device",
        covariates="age",
        empty="skip",
    )
    assert all(row.estimate for row in report.results if row.segment is None)


@pytest.fixture(scope="module")
def sample_events(new_engine):
    with closing(new_engine()) as engine:
        yield engine, engine.attach(Location("sample", None, frame=expressions.frames()["events"]))


@pytest.mark.parametrize("text", [*expressions.CONDITIONS, *expressions.VALUES])
def test_an_expression_of_the_user(sample_events, request, text):
    engine, events = sample_events
    if reason := UNTRANSLATED.get((engine.dialect, text)):
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    reader = Reader(events)
    bit = reader.number("bit")
    value = sql.case((reader.condition(text), bit)) if text in expressions.CONDITIONS else reader.number(text)
    rows = events.read({name: field for field, name in reader.names.items()})
    values = engine.fetch(sql.select({"amount": sql.finite(value)}, rows))["amount"]
    assert np.nansum(values) == pytest.approx((expressions.CONDITIONS | expressions.VALUES)[text])


def test_the_buckets_of_the_aa_harness(new_engine, monkeypatch):
    plan = spec(shop.with_parts("order_value", "median_order"), oec=["revenue"], diagnostics=["median_order"])
    frames = typed({name: rows for name, rows in shop.logs(1, 600, {0: {"A": 1, "B": 1}}).items() if name != "calls"})
    expected = twyman.aa(plan, frames=frames, runs=100).to_dict()
    monkeypatch.setattr("twyman.api.resplit.open_engine", lambda *_, **__: new_engine())
    found = twyman.aa(plan, frames=frames, runs=100).to_dict()
    assert dict(leaves(found)) == {path: roughly(value) for path, value in leaves(expected)}


def test_metrics_over_sequences(on_both):
    frames = typed({name: rows for name, rows in shop.logs(1, 800, {0: SPLITS[3]}).items() if name != "calls"})
    names = ("narrow", "visits", "wait", "unsold")
    report = on_both(spec({name: sequences.METRICS[name] for name in names}), frames=frames)
    assert all(report.result(name).raw.control > 0 for name in names)


@pytest.mark.parametrize("fault", ["twyman", "trigger"])
def test_the_queries_of_the_checks(on_both, fault):
    logs = generate(Scenario(units=1500, lift=0.5, fault=fault, concurrent=True))
    document = logs.spec | {"bots": {"rate": {"events": 8}}}
    plan = document["experiments"]["new-cart"]
    plan["diagnostics"] = []
    plan["exclude"] = [
        {"start": "2025-03-05", "end": "2025-03-06", "reason": "outage"},
        {"segment": {"country": "JP"}, "reason": "holiday"},
        {"units": [logs.exposures["user_id"][0].as_py()], "reason": "staff"},
    ]
    report = on_both(document, frames={"exposures": logs.exposures, "events": logs.events}, experiment="new-cart")
    assert finding(report, "bots").count
