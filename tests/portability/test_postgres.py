"""What a database's owner expects of us."""

import traceback
from contextlib import closing
from datetime import UTC, datetime

import pyarrow as pa
import pytest

import twyman
from analysis.support import SPEND, at, spec
from portability.support import assert_alike, closed_port, ctrl_c_once, once
from server.running import eventually
from twyman.engines import open_engine
from twyman.engines.postgres import engine as postgres_engine
from twyman.errors import InputError
from twyman.query import sql
from twyman.query.relation import As, Field, Holds
from twyman.spec.location import Location

SLEEPING = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'twyman' AND wait_event = 'PgSleep'"


@pytest.fixture
def shop(server):
    """Tables with the names of our own stages."""
    ids = list(range(3000))
    server.store("seen", pa.table({"user_id": ids, "variant": ["A", "B"] * 1500, "timestamp": [at(1)] * 3000}))
    server.store("units", pa.table({"user_id": ids, "timestamp": [at(2)] * 3000, "amount": [n % 7 for n in ids]}))
    return server


def analyze(url, events=None, **options):
    document = spec(SPEND, sources={"events": events or {"table": "units"}}) | {"exposures": {"table": "public.seen"}}
    return twyman.analyze(document, engine=url, **options)


def over_units(extra):
    return {"query": f"SELECT * FROM units WHERE ({extra}) IS NOT NULL; -- the end"}


@pytest.mark.parametrize("role", ["analyst", "standby"])
def test_one_snapshot_while_rows_keep_arriving_and_only_summaries_leave(shop, role, monkeypatch):
    expected, sizes, result = analyze(shop.url(role)), [], postgres_engine.PostgresEngine._result

    def after_more_rows(engine, text):
        shop.run("INSERT INTO units SELECT * FROM units LIMIT 9", "UPDATE seen SET variant = 'B' WHERE user_id < 99")
        sizes.append(len(found := result(engine, text)))
        return found

    monkeypatch.setattr(postgres_engine.PostgresEngine, "_result", after_more_rows)
    assert_alike(analyze(shop.url(role)), expected)
    assert 0 < max(sizes) < 100


def test_a_query_reads_and_cannot_write(shop):
    shop.run(
        "CREATE SEQUENCE tickets",
        "CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM seen RETURNING 1' LANGUAGE sql",
    )
    found, expected = (analyze(shop.url(), each).result("spend").raw for each in (over_units("'100%'"), None))
    assert (found.difference, found.se) == pytest.approx((expected.difference, expected.se))
    for events, problem in [
        (over_units("nextval('tickets')"), "may only read"),
        (over_units("wipe()"), "may only read"),
        ({"query": "WITH gone AS (DELETE FROM units RETURNING *) SELECT * FROM gone"}, "cannot be read"),
        ({"query": "SELECT 1) q; COMMIT; DELETE FROM seen; SELECT * FROM (SELECT 1"}, "not one SELECT"),
        ({"table": "units; DELETE FROM seen"}, "not a table's name"),
    ]:
        with pytest.raises(InputError, match=problem):
            analyze(shop.url(), events)
    left = "SELECT (SELECT count(*) FROM seen), (SELECT count(*) FROM units), is_called FROM tickets"
    assert shop.run(left) == [(3000, 3000, False)]


def test_statements_have_a_time_limit(shop):
    shop.run("CREATE ROLE hurried LOGIN IN ROLE analyst", "ALTER ROLE hurried SET statement_timeout = '1min'")

    def limit(role, asked=""):
        with closing(open_engine(shop.url(role) + asked)) as engine:
            relation = engine.attach(Location("it", query="SELECT current_setting('statement_timeout') AS v"))
            return engine.fetch(relation.read({"v": Field("v", As.TEXT)}))["v"][0]

    assert [limit("analyst", asked) for asked in ("", "&statement_timeout=2h")] == ["30min", "2h"]
    asked = ["", "&statement_timeout=2h", "&statement_timeout=0", "&statement_timeout=30s"]
    assert [limit("hurried", each) for each in asked] == ["1min", "1min", "1min", "30s"]
    with pytest.raises(InputError, match=r"^PostgreSQL stopped a query.* 1 s\. .*statement_timeout=2h to the URL\.$"):
        analyze(shop.url("analyst") + "&statement_timeout=1s", over_units("pg_sleep(60)"))
    with pytest.raises(InputError, match="takes a time such as"):
        limit("analyst", "&statement_timeout=soon")


@pytest.mark.parametrize("is_ctrl_c", [True, False])
def test_an_analysis_that_is_cut_short(shop, is_ctrl_c):
    def is_sleeping():
        return shop.run(SLEEPING) == [(1,)]

    def terminate():
        shop.run(SLEEPING.replace("count(*)", "pg_terminate_backend(pid)"))

    outcome = pytest.raises(KeyboardInterrupt) if is_ctrl_c else pytest.raises(InputError, match="broke off")
    with outcome, ctrl_c_once(is_sleeping) if is_ctrl_c else once(is_sleeping, terminate):
        analyze(shop.url("analyst"), over_units("pg_sleep(60)"))
    eventually(lambda: not is_sleeping())


@pytest.mark.parametrize("role", ["analyst", "reader"])
def test_a_nul_in_a_copied_text_stops_nothing(server, role):
    with closing(open_engine(server.url(role))) as engine:
        relation = engine.attach(Location("it", frame=pa.table({"id": ["a\0b", "ab"]})))
        assert set(engine.fetch(relation.read({"v": Field("id", As.TEXT)}))["v"]) == {"a␀b", "ab"}


def test_a_missing_table_is_named(shop):
    with pytest.raises(InputError, match=r'^orders cannot be read on PostgreSQL: relation "orders" does not exist'):
        analyze(shop.url("reader"), {"table": "orders"})


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://kim:hunter2@127.0.0.1:{port}/logs",
        "postgresql://kim:hunter2%zz@127.0.0.1:{port}/logs",
        "postgresql://127.0.0.1:{port}/logs?password=hunter2&colour=red",
        "postgresql://127.0.0.1:{port}/logs?password=my hunter2&user=kim",
        "postgresql://127.0.0.1:{port}/logs?password=my&hunter2",
        "postgresql://kim:hunter2@[::1/logs",
    ],
)
def test_no_error_holds_the_password(url):
    with closed_port() as port, pytest.raises(InputError, match="PostgreSQL cannot be reached") as caught:
        open_engine(url.format(port=port))
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_no_report_holds_the_password(shop):
    report = analyze(shop.url("analyst:hunter2"), sql=True)
    assert any('FROM "public"."seen"' in each for each in report.sql)
    assert "hunter2" not in repr([report.sql, report.to_json(), report.to_html()])


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr("twyman.engines.find_spec", lambda _: None)
    for url, package in [("postgresql:///logs", "psycopg"), ("spark:local", "pyspark")]:
        with pytest.raises(InputError, match=rf'`pip install "{package}\[\w+\]>=[\d.]+"`'):
            open_engine(url)


def test_its_own_types_and_a_grant_of_some_columns(server):
    server.run(
        "CREATE TYPE mood AS ENUM ('glad')",
        "CREATE DOMAIN price AS numeric",
        "CREATE TYPE visit AS (began timestamptz, paid price)",
        "CREATE TABLE typed (id uuid, mood mood, visit visit, properties jsonb, ends timestamp, email text)",
        "ALTER TABLE typed ADD fee money DEFAULT 1.25",
        """INSERT INTO typed VALUES (CAST(repeat('a', 32) AS uuid), 'glad', ('2026-03-02 10:00+02', 9.5),
            '{"plan": "pro", "cart": {"items": 3}}', 'infinity', 'kim@example.org')""",
        "CREATE ROLE narrow LOGIN",
        "GRANT SELECT (id, mood, visit, properties, ends, fee) ON typed TO narrow",
    )
    expected = {
        Field("id", As.TEXT): "aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa",
        Field("mood", As.TEXT): "glad",
        Field("visit.began", As.INSTANT): datetime(2026, 3, 2, 8, tzinfo=UTC).timestamp() * 10**6,
        Field("visit.paid", As.NUMBER): 9.5,
        Field("fee", As.NUMBER): 1.25,
        Field("properties.plan", As.TEXT): "pro",
        Field("properties.cart.items", As.NUMBER): 3,
    }
    with closing(open_engine(server.url("narrow"))) as engine:
        relation = engine.attach(Location("typed", table="typed"))
        found = engine.fetch(relation.read({f"v{n}": field for n, field in enumerate(expected)}))
        endless = sql.select({"n": sql.count(sql.col("t"))}, relation.read({"t": Field("ends", As.INSTANT)}))
        assert engine.fetch(endless)["n"] == [0]
    holds = {column.name: column.holds for column in relation.columns}
    assert [values[0] for values in found.values()] == list(expected.values())
    assert ("email" in holds, holds["properties.cart.items"]) == (False, Holds.NUMBER)
