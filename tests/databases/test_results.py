"""Results that are written back to a table."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from typer.testing import CliRunner

import twyman
from databases.support import PLAN, Store
from twyman.api import publishing
from twyman.cli import app
from twyman.errors import InputError
from twyman.scorecard import Period
from twyman.spec.connections import Connection

UNITS = pa.table({"variant": ["control", "o'neil"] * 200, "spend": [n % 7 + n % 2 for n in range(400)]})


def on_day(report, day):
    return replace(report, period=Period(datetime(2026, 3, 1, tzinfo=UTC), datetime(2026, 3, day, tzinfo=UTC)))


@pytest.fixture(scope="module")
def report():
    return twyman.analyze(UNITS, oec="spend")


@pytest.fixture(params=["sqlite", "adbc", "engine"])
def target(request):
    store: Store = request.getfixturevalue("sqlite" if request.param == "sqlite" else "postgres")
    return store, store.url if request.param == "engine" else Connection(url=store.url)


def test_a_report_replaces_only_its_own_rows(report, target):
    store, to = target
    name = '"Our ""results""; x"'
    for each in (on_day(report, 2), on_day(report, 3), on_day(report, 2), replace(report, experiment="b"), report):
        publishing.publish(each, name, to)
    rows = store.run(f"SELECT variant, difference, cutoff FROM {name}")
    assert [row[:2] for row in rows] == [("o'neil", report.result("spend").estimate.difference)] * 4
    assert {str(row[2])[:10] for row in rows} == {"2026-03-02", "2026-03-03", "None"}


def test_a_nul_in_a_name_stops_no_write(report, target):
    store, to = target
    publishing.publish(replace(report, experiment="a\0b"), "results", to)
    assert store.run("SELECT experiment FROM results") == [("a\0b" if store.driver == "sqlite" else "a␀b",)]


def test_a_table_of_another_shape_is_left_alone(report, target):
    store, to = target
    store.run("CREATE TABLE results (report_id text)", "INSERT INTO results VALUES ('mine')")
    with pytest.raises(InputError, match="left as it is"):
        publishing.publish(report, "results", to)
    assert store.run("SELECT * FROM results") == [("mine",)]


def test_a_write_that_fails_keeps_the_old_rows(report, target):
    store, to = target
    publishing.publish(report, "results", to)
    store.run(
        "CREATE TRIGGER no BEFORE INSERT ON results BEGIN SELECT raise(ABORT, 'refused'); END"
        if store.driver == "sqlite"
        else "ALTER TABLE results ADD CONSTRAINT refused CHECK (false) NOT VALID"
    )
    with pytest.raises(InputError, match="cannot be written"):
        publishing.publish(report, "results", to)
    assert store.run("SELECT count(*) FROM results") == [(1,)]


def test_writers_at_once_leave_one_copy(report, postgres):
    postgres.run("CREATE SCHEMA bi")
    with ThreadPoolExecutor(4) as threads:
        list(
            threads.map(
                lambda to: report.write_table("BI.Results", to), [postgres.url, Connection(url=postgres.url)] * 3
            )
        )
    assert postgres.run("SELECT count(*) FROM bi.results") == [(1,)]


def test_a_role_that_cannot_create_tables_fills_one_that_exists(report, postgres):
    report.write_table('"it\'s 100%"', postgres.url)
    postgres.run(
        "CREATE ROLE filler LOGIN",
        "GRANT USAGE ON SCHEMA public TO filler",
        "GRANT SELECT, INSERT, DELETE ON ALL TABLES IN SCHEMA public TO filler",
    )
    url = postgres.url.replace("twyman:", "filler:")
    for day, to in enumerate([url, Connection(url=url)], 2):
        publishing.publish(on_day(report, day), '"it\'s 100%"', to)
    assert postgres.run('SELECT count(*) FROM "it\'s 100%"') == [(3,)]


def test_withheld_results_stay_withheld(report, sqlite):
    report.write_table("results", sqlite.url)
    twyman.analyze(UNITS, oec="spend", weights="control=9,o'neil=1").write_table("results", sqlite.url)
    [(verdict, difference, why)] = sqlite.run("SELECT verdict, raw_difference, unavailable FROM results")
    assert (verdict, difference, why) == ("invalid", None, "A trust check withholds the results.")
    with pytest.raises(InputError, match="Revealed results are not written"):
        twyman.analyze(UNITS, oec="spend", reveal=True).write_table("results", sqlite.url)


def test_the_command_reads_a_table_and_writes_one(sqlite):
    sqlite.units()
    given = ["analyze", "--table", "units", "--connection", sqlite.url, "--oec", "spend", "--results-table", "out"]
    assert "--results-to" in str(CliRunner().invoke(app, given).exception)
    assert CliRunner().invoke(app, [*given, "--results-to", sqlite.url]).exit_code == 0
    assert sqlite.run("SELECT experiment, metric, variant FROM out") == [("units", "spend", "green")]
    refused = CliRunner().invoke(app, [*given[:-1], "units", "--results-to", sqlite.url, "--json"])
    assert "left as it is" in str(refused.exception) and json.loads(refused.stdout)["results"]


@pytest.mark.parametrize(
    ("table", "to", "message"),
    [
        ("out", "shp", "Did you mean 'shop'"),
        ("out", "unset", "NOT_SET_9 is empty"),
        ("out", "kim:hunter2@db/shop", "names no driver"),
        ("out", "nothing://kim:hunter2@db/shop", "no ADBC driver 'nothing'"),
        ("out", "postgresql://kim:hunter2@[/shop", "cannot be written to out. PostgreSQL cannot be reached"),
        ("out", "sqlite:missing/shop.db", "no SQLite file"),
        ("out", "", "Give a connection's name"),
        ("out; DROP TABLE units", "shop", "not a table's name"),
        ("postgresql://kim:hunter2@db/shop", "shop", "A URL was given as a table"),
        ("out", "shop", "analysed"),
    ],
)
def test_a_mistake_in_the_destination_comes_before_the_analysis(tmp_path, monkeypatch, table, to, message):
    def analyze(*_, **__):
        raise InputError("analysed")

    monkeypatch.setattr("twyman.api.analyze", analyze)
    monkeypatch.chdir(tmp_path)
    known = {"shop": "sqlite:shop.db", "unset": "${NOT_SET_9}"}
    (tmp_path / "twyman.yaml").write_text(json.dumps(PLAN | {"connections": known}))
    said = str(CliRunner().invoke(app, ["analyze", "--results-table", table, "--results-to", to]).exception)
    assert message in said
    assert "hunter2" not in said
    assert [each.name for each in tmp_path.iterdir()] == ["twyman.yaml"]
