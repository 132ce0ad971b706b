"""Logs that are tables or queries."""

import pickle
import traceback
from contextlib import closing

import pyarrow.csv
import pyarrow.parquet
import pytest
from ruamel.yaml import YAML

import twyman
from databases.support import PLAN, assert_same, counting
from services.postgres import PASSWORD
from twyman.engines import adbc, open_engine
from twyman.engines.inputs import warehouses
from twyman.errors import InputError
from twyman.query.relation import As, Field, Holds
from twyman.simulate import Scenario, write
from twyman.spec.connections import Connection
from twyman.spec.load import from_mapping
from twyman.spec.location import Location


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    path = write(Scenario(units=600), tmp_path_factory.mktemp("shop"))
    return path, twyman.analyze(path)


@pytest.fixture
def streams(monkeypatch):
    """The columns of each stream."""
    asked = []
    for kind in warehouses.KNOWN.values():
        monkeypatch.setattr(kind, "some", lambda *given, real=kind.some: asked.append(given[1]) or real(*given))
    return asked


def moved(path, place):
    """The shop's spec, with `place(file)` for each log."""
    spec = YAML(typ="safe").load(path)
    for log in (spec["exposures"], spec["sources"]["events"], spec["identities"], spec["metrics"]["revenue"]["record"]):
        log |= place(path.with_name(log.pop("path")))
    return spec


def test_a_database_gives_the_report_of_the_files(shop, store, monkeypatch, streams):
    def place(file):
        rows = (pyarrow.csv.read_csv if file.suffix == ".csv" else pyarrow.parquet.read_table)(file)
        rows = rows.append_column("payload", pyarrow.array(["x"] * rows.num_rows))
        address = Connection(url=store.url).resolved()
        with adbc.connected(address, file.parent, "", writes=True) as connection, connection.cursor() as cursor:
            cursor.adbc_ingest(file.stem, rows)
            connection.commit()
        where = {"query": "SELECT * FROM events -- all\n;"} if file.stem == "events" else {"table": file.stem}
        return where | {"connection": "shop"}

    monkeypatch.setenv("SHOP_URL", store.url)
    report = twyman.analyze(moved(shop[0], place) | {"connections": {"shop": "${SHOP_URL}"}}, sql=True)
    assert_same(report, shop[1])
    assert len({tuple(names) for names in streams}) == 4
    assert sum("payload" in names for names in streams) == 1  # the identities
    assert PASSWORD not in report.to_json() + report.to_html() + "".join(report.sql)


def test_a_query_runs_on_duckdb(shop):
    assert_same(twyman.analyze(moved(shop[0], lambda file: {"query": f"FROM '{file}'"})), shop[1])


def test_a_column_that_was_not_foreseen_is_fetched_after_all(store, streams):
    store.units()
    assert sum(store.read(As.NUMBER, "spend", table="units", mentioned="variant")) == 1398
    assert streams == [["variant"], ["user_id", "variant", "spend"]]


def test_a_driver_that_is_not_known_streams_the_query_as_it_is(sqlite):
    sqlite.units()
    connection = Connection(driver=adbc._library("sqlite"), url=sqlite.url.removeprefix("sqlite:"))
    with closing(open_engine()) as engine:
        for where in ({"table": "units"}, {"query": "SELECT spend FROM units"}):
            relation = engine.attach(Location("rows", connection=connection, **where))
            assert engine.fetch(relation.read({"v": Field("spend", As.NUMBER)}))["v"].sum() == 1398


@pytest.mark.parametrize(
    ("early", "late", "reading", "expected"),
    [
        ("1", "2.5", As.NUMBER, [1, 2.5]),
        ("NULL", "'x'", As.TEXT, [None, "x"]),
        ("9007199254740993", "'007'", As.TEXT, ["9007199254740993", "007"]),
        ("0.1234567890123456", "'2'", As.NUMBER, [0.1234567890123456, 2]),
        ("1", "x'00ff'", As.TEXT, ["1", "00ff"]),
    ],
)
def test_sqlite_values_do_not_take_the_type_of_the_first_batch(sqlite, monkeypatch, early, late, reading, expected):
    monkeypatch.setattr(warehouses, "BATCH_ROWS", 100)
    sqlite.run("CREATE TABLE t (v)", f"{counting(300)} INSERT INTO t SELECT iif(i < 300, {early}, {late}) FROM n")
    values = sqlite.read(reading, table="t")
    assert (len(values), [values[0], values[-1]]) == (300, expected)


@pytest.mark.parametrize(
    ("value", "reading", "expected"),
    [
        ("'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid", As.TEXT, "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        ("12345678901234567890123::numeric", As.TEXT, "12345678901234567890123"),
        ("1.234::numeric", As.NUMBER, 1.234),
        ("12.5::money", As.NUMBER, 12.5),
        ("'ab'::char(5)", As.TEXT, "ab"),
        ("'1970-01-01 02:00:01+02'::timestamptz", As.INSTANT, 10**6),
    ],
)
def test_postgres_types_keep_their_values(postgres, value, reading, expected):
    assert postgres.read(reading, query=f"SELECT {value} AS v") == [expected]


def test_a_domain_is_read_as_its_own_type_and_infinity_is_no_time(postgres):
    postgres.run(
        "CREATE DOMAIN moment AS timestamptz",
        "CREATE TABLE log (v moment)",
        "INSERT INTO log VALUES ('1970-01-02 00:00+00'), ('infinity')",
    )
    postgres.url += "&options=-c%20datestyle%3DSQL"
    assert postgres.read(As.INSTANT, table="log") == pytest.approx([86_400e6, float("nan")], nan_ok=True)


def test_an_empty_table_has_its_columns(store):
    store.run("CREATE TABLE t (v text)")
    assert store.read(As.TEXT, table="t") == []


def test_text_is_read_as_carefully_as_a_frame(store):
    store.run("CREATE TABLE t (v text)", "INSERT INTO t VALUES ('1'), ('NA'), ('oops')")
    with pytest.raises(InputError, match=r"row 3.*oops"):
        store.read(As.NUMBER, table="t")


@pytest.mark.parametrize("fault", ["1 / (i - i)", "pg_terminate_backend(pg_backend_pid())::int"])
def test_a_stream_that_breaks_is_an_error(postgres, fault):
    late = f"CASE WHEN i = 39000 THEN {fault} ELSE 1 END"
    with pytest.raises(InputError, match="rows cannot be read"):
        postgres.read(As.NUMBER, query=f"SELECT {late} v, repeat('x', 500) pad FROM generate_series(1, 40000) i")


def test_a_late_failure_in_sqlite_or_duckdb_is_an_error(sqlite, monkeypatch):
    monkeypatch.setattr(warehouses, "BATCH_ROWS", 100)
    sqlite.units()
    with pytest.raises(InputError, match="malformed JSON"):
        sqlite.read(As.TEXT, query="SELECT json(iif(user_id = 399, '{', '1')) v FROM units")
    with closing(open_engine()) as engine, pytest.raises(InputError, match=r"rows cannot be read.*too late"):
        engine.attach(Location("rows", query="SELECT if(i = 2900000, error('too late'), i) FROM range(3000000) n(i)"))


@pytest.mark.parametrize(
    "where",
    [
        {"query": "DELETE FROM units RETURNING spend AS v"},
        {"query": "SELECT 1 AS v; DELETE FROM units"},
        {"query": "SELECT 1 AS v) a, (SELECT 2"},
        {"table": "units; DELETE FROM units"},
        {"table": "missing"},
    ],
)
def test_only_one_select_is_read(store, where):
    store.units()
    with pytest.raises(InputError):
        store.read(As.TEXT, **where)
    assert store.run("SELECT count(*) FROM units") == [(400,)]


def test_a_query_cannot_write(postgres):
    postgres.run("CREATE SEQUENCE s")
    with pytest.raises(InputError, match="read-only"):
        postgres.read(As.NUMBER, query="SELECT nextval('s') AS v")


def test_a_missing_sqlite_file_is_not_created(sqlite, tmp_path):
    with pytest.raises(InputError, match="no SQLite file"):
        sqlite.read(As.TEXT, table="t")
    assert not list(tmp_path.iterdir())


def test_a_table_of_units(store):
    store.units()
    report = twyman.analyze(table="units", connection=store.url, oec="spend")
    assert report.result("spend").raw.difference == pytest.approx(1, abs=0.05)
    assert PASSWORD.encode() not in pickle.dumps(report)
    with closing(open_engine()) as engine:
        relation = engine.attach(Location("units", table="units", connection=Connection(url=store.url)))
    assert [each.holds for each in relation.columns] == [Holds.INTEGER, Holds.TEXT, Holds.INTEGER]
    with pytest.raises(InputError, match="DuckDB, the default engine, holds none"):
        twyman.analyze(table="units")


@pytest.mark.parametrize(
    "connection",
    [
        "postgresql://kim:hunter2@/db?host=FOLDER",
        "postgresql://kim:hunter2%zz@/db?host=FOLDER",
        "postgresql://kim:hunter2@[/db?host=FOLDER",
        {"driver": "postgresql", "url": "host=FOLDER password=hunter2 oops"},
        {"driver": "postgresql", "url": "postgresql:///db?host=FOLDER", "options": {"password": "hunter2"}},
        {"driver": "nothing", "url": "x://kim:hunter2@h"},
        {"driver": "postgresql", "options": "password=hunter2"},
        "kim:hunter2@h",
    ],
)
def test_no_error_holds_a_password(connection, tmp_path):
    connection = YAML(typ="safe").load(repr(connection).replace("FOLDER", str(tmp_path)))
    with pytest.raises(InputError) as caught:
        twyman.analyze(PLAN | {"exposures": {"table": "t", "connection": "a"}, "connections": {"a": connection}})
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"exposures": {"path": "a", "table": "b"}}, "Keep one"),
        ({"drops": {"path": "a", "connection": "b"}}, "goes with a `table`"),
        ({"exposures": {"table": "a", "connection": "x://kim:hunter2@h"}}, "takes the name"),
        ({"connections": "x://kim:hunter2@h"}, "needs a name"),
        ({"exposures": {"table": "a", "connection": "shp"}, "connections": {"shop": "x://"}}, "Did you mean 'shop'"),
        ({"exposures": {"table": "a", "connection": "b"}, "connections": {"b": "${NOT_SET_9}"}}, "NOT_SET_9 is empty"),
        ({"exposures": {"query": "SELECT 1; SELECT 2"}}, "one SELECT"),
    ],
)
def test_mistakes_have_their_cure(keys, message):
    with pytest.raises(InputError, match=message) as caught:
        twyman.analyze(PLAN | keys)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "options"),
    [
        ("kim:hunter2@account/db", {}),
        ("x://kim:p@hunter2@h", {}),
        ("host=h password='a&hunter2'", {}),
        ("Server=h;Pwd=hunter2", {}),
        (None, {"adbc.flight.sql.authorization_header": "hunter2"}),
    ],
)
def test_secrets_are_blanked_in_whatever_a_driver_says(url, options):
    said = adbc.explained("No", Connection(driver="x", url=url, options=options).resolved(), OSError("bad hunter2"))
    assert said.startswith("No: bad ***")


def test_a_spec_loads_without_its_secrets_and_never_prints_them():
    spec = from_mapping(PLAN | {"connections": {"a": "${NOT_SET_9}", "b": "x://kim:hunter2@h"}})
    assert "hunter2" not in repr(spec)


def test_a_url_in_place_of_a_table_is_not_repeated():
    with pytest.raises(twyman.InputError, match="A URL was given as a table") as refusal:
        twyman.analyze(table="postgresql://kim:hunter2@db/shop")
    assert "hunter2" not in str(refusal.value)
