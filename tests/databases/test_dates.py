"""A connection sends only the dates that are needed, and the report is that of the whole log in Parquet."""

from contextlib import closing
from datetime import UTC, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import twyman
from analysis.support import END, START, at, spec
from portability.postgres import Server
from portability.support import assert_alike
from twyman.engines import open_engine
from twyman.engines.database import Database
from twyman.engines.inputs import warehouses
from twyman.errors import InputError
from twyman.query import dates
from twyman.query.dates import Span
from twyman.query.relation import As, Field
from twyman.query.units import DAY
from twyman.spec.connections import Connection
from twyman.spec.location import Location

UNITS, EVENTS = 200, 6000
METRICS = {"spend": {"kind": "sum", "value": "amount"}, "refunds": {"kind": "count", "where": "event = 'refund'"}}
STORED = {
    "instant": lambda time: time,
    "clock": lambda time: time.replace(tzinfo=None),
    "date": lambda time: time.date(),
    "text": lambda time: time.isoformat(),
}
FIELDS = {"t": Field("t", As.INSTANT), "v": Field("v", As.NUMBER)}


@pytest.fixture
def fetched(monkeypatch):
    """The size of each batch."""
    sizes, append = [], Database.append
    monkeypatch.setattr(Database, "append", lambda *given: sizes.append(len(given[2])) or append(*given))
    return sizes


def a_year(stored):
    random = np.random.default_rng(1)
    times = [stored(START.astimezone(UTC) + timedelta(days=day)) for day in random.uniform(-300, 65, EVENTS)]
    columns = {"user_id": random.integers(0, UNITS + 9, EVENTS), "timestamp": [*times[:-7], *[None] * 7]}
    columns |= {"event_id": random.integers(0, 3 * EVENTS, EVENTS), "amount": random.gamma(2, 9, EVENTS)}
    return pa.table(columns | {"event": ["buy"] * EVENTS})


@pytest.mark.parametrize(
    ("stored", "zone", "variation"),
    [
        ("instant", "UTC", "engine"),
        ("instant", "Pacific/Kiritimati", "unknown driver"),
        ("clock", "Pacific/Kiritimati", None),
        ("date", "Pacific/Pago_Pago", None),
        ("text", "UTC", None),
    ],
)
def test_a_year_costs_the_rows_of_the_experiment(
    postgres, postgres_server, tmp_path, fetched, monkeypatch, stored, zone, variation
):
    Server(postgres_server.folder).store("events", rows := a_year(STORED[stored]))
    pq.write_table(rows, file := tmp_path / "events.parquet")
    seen = pa.table({"user_id": range(UNITS), "variant": ["A", "B"] * (UNITS // 2), "timestamp": [at(20)] * UNITS})
    connections = {"shop": f"{postgres.url}&options=-c%20timezone%3DPacific/Pago_Pago"}
    if variation == "unknown driver":
        monkeypatch.delitem(warehouses.KNOWN, "postgresql")

    def analyze(events, engine="duckdb"):
        plan = spec(METRICS, sources={"events": events | {"id": "event_id"}})
        document = plan | {"timezone": zone, "connections": connections}
        return twyman.analyze(document, frames={"exposures": seen}, engine=engine, reveal=True)

    report = analyze({"connection": "shop", "table": "events"}, postgres.url if variation == "engine" else "duckdb")
    needed = ((END - START).days + 14 + 7) / 365 * EVENTS  # with the history, and the week of first copies
    assert sum(fetched) == EVENTS if stored == "text" else needed < sum(fetched) < needed * 1.25
    assert_alike(report, analyze({"path": str(file)}), {"events": str(file)})


def test_no_row_is_fetched_twice_and_every_row_is_counted(postgres, fetched):
    days = """SELECT timestamptz '1970-01-01 00:00+00' + n * interval '24 hours' AS "T", n AS v, '{0} %s ?' AS note
        FROM generate_series(0, 99) n UNION ALL VALUES (NULL::timestamptz, 100, ''), ('infinity', 101, ''),
        ('-infinity', 102, '') -- the end"""
    fields = FIELDS | {"t": Field("T", As.INSTANT)}
    with closing(open_engine()) as engine:
        relation = engine.attach(Location("rows", query=days, connection=Connection(url=postgres.url)))
        for start, end in [(40, 50), (45, 47), (70, 80), (None, 5), (90, None)]:
            span = Span(start and start * DAY, end and end * DAY)
            assert sorted(engine.fetch(dates.during(relation, fields, span))["v"]) == [*range(100)][start:end]
            assert relation.tally(fields, 48 * DAY) == {"total": 103, "untimed": 3, "late": 52}
        assert sum(fetched) == 100
        assert sorted(engine.fetch(relation.read(fields))["v"]) == [*range(103)]
        assert relation.tally(fields, 48 * DAY) == {"total": 103, "untimed": 3, "late": 52}
    assert sum(fetched) == 103


def test_a_stream_that_broke_leaves_none_of_its_rows(postgres):
    postgres.run("CREATE TABLE log AS SELECT date '1970-01-01' + n AS t, n FROM generate_series(0, 99) n")
    location = Location(
        "rows", query="SELECT t, n + 0 / (n - 60) AS v FROM log", connection=Connection(url=postgres.url)
    )
    with closing(open_engine()) as engine:
        relation = engine.attach(location)
        dates.during(relation, FIELDS, Span(0, 9 * DAY))
        with pytest.raises(InputError, match="rows cannot be read"):
            relation.read(FIELDS)
        postgres.run("DELETE FROM log WHERE n = 60")
        assert len(engine.fetch(relation.read(FIELDS))["v"]) == 99


@pytest.mark.parametrize("declared", ["numeric(30, 2)", "numeric"])
def test_a_decimal_has_the_text_that_it_has_in_parquet(postgres, tmp_path, declared):
    values = ["1.5", "1.50", "-0.05", "7.00", "70", "1234567890123456789012.25", "1234567890123456789012"]
    postgres.run(f"CREATE TABLE t AS SELECT CAST(unnest(ARRAY[{', '.join(values)}, 'NaN', NULL]) AS {declared}) v")
    column = pa.array([*map(Decimal, values), None, None], pa.decimal128(30, 2))
    pq.write_table(pa.table({"v": column}), tmp_path / "t.parquet")

    def read(engine, **where):
        with closing(open_engine(engine)) as opened:
            relation = opened.attach(Location("t", **where))
            return relation.columns, opened.fetch(relation.read({"v": Field("v", As.TEXT)}))["v"].tolist()

    expected = read("duckdb", path=str(tmp_path / "t.parquet"))
    assert expected[1][:4] == ["1.50", "1.50", "-0.05", "7"]
    assert read("duckdb", table="t", connection=Connection(url=postgres.url)) == expected
    assert read(postgres.url, table="t") == read(postgres.url, query="SELECT v FROM t") == expected
