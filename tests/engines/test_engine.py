import os
import signal
import subprocess
import sys
import threading
from contextlib import closing

import numpy as np
import pytest
import sqlglot

from engines.reading import NUMBER, TEXT, attached, saved
from twyman.engines import open_engine
from twyman.errors import InputError
from twyman.query.relation import Field


def sql(text):
    return sqlglot.parse_one(text, dialect="duckdb")


@pytest.fixture
def engine():
    with closing(open_engine()) as engine:
        yield engine


def test_another_engine_is_refused_without_its_password():
    with pytest.raises(InputError, match="That is not an engine") as caught:
        open_engine("oracle://kim:hunter2@example.invalid/logs")
    assert "hunter2" not in str(caught.value)


def test_null_is_nan_among_numbers_and_none_elsewhere(engine):
    columns = engine.fetch(
        sql("select * from (values (1, 1, 'a', true), (2, null, null, null)) t(k, n, s, b) order by k")
    )
    assert all(type(values) is np.ndarray for values in columns.values())
    assert columns["k"].dtype.kind == "i"
    np.testing.assert_array_equal(columns["n"], [1, np.nan])
    assert columns["s"].tolist() == ["a", None] and columns["b"].tolist() == [True, None]


def test_a_stage_read_often_keeps_its_rows(engine):
    engine.stage("draws", sql("select random() as x"))
    assert engine.fetch(sql("select x from draws"))["x"] == engine.fetch(sql("select x from draws"))["x"]


def test_a_vast_stage_gives_its_disk_back(engine):
    folder = engine._database.new_file().parent
    engine.stage("big", sql("SELECT * FROM range(5) AS t(n)"), "vast")
    engine.stage("big", sql("SELECT n + 1 AS n FROM big"), "vast")
    assert engine.fetch(sql("SELECT max(n) AS n FROM big"))["n"][0] == 5
    assert len({path.stem for path in folder.iterdir()}) == 1
    engine.drop("big")
    assert not list(folder.iterdir())


def test_a_stage_can_be_replaced_and_dropped(engine):
    engine.stage('it\'s "s"', sql("select 1 as x"))
    engine.stage('it\'s "s"', sql("select 2 as x"), reads="once")
    assert engine.fetch(sql('select x from "it\'s ""s"""'))["x"] == [2]
    engine.drop('it\'s "s"')
    assert engine.fetch(sql("select count(*) as n from information_schema.tables"))["n"] == [0]


@pytest.mark.parametrize("expression", ["cast('abc' as int)", "no_such_function(1)", "'a' + true"])
def test_an_expression_that_fails_is_bad_input_in_one_line(engine, expression):
    with pytest.raises(InputError) as caught:
        engine.fetch(sql(f"select {expression}"))
    assert "\n" not in str(caught.value)


def test_the_statements_reproduce_the_result(tmp_path):
    import duckdb

    with attached(saved(tmp_path / "t.csv", "v,y\nA,$1.50\nB,2\n")) as (engine, relation):
        engine.stage("units", relation.read({"y": Field("y", NUMBER), "v": Field("v", TEXT)}))
        engine.fetch(sql("select sum(y) from units"))
        assert duckdb.connect().execute(";\n".join(engine.statements)).fetchall() == [(3.5,)]


def test_fields_that_were_read_are_not_loaded_again(tmp_path):
    with attached(saved(tmp_path / "t.csv", "v,y\nA,1\n")) as (engine, relation):
        relation.read({"y": Field("y", NUMBER), "v": Field("v", TEXT)})
        (tmp_path / "t.csv").unlink()
        assert engine.fetch(relation.read({"other": Field("y", NUMBER)}))["other"] == [1]


def test_ctrl_c_stops_a_long_query(engine):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.2, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
            engine.fetch(sql("select sum(hash(range)) from range(100000000000)"))
    finally:
        signal.signal(signal.SIGINT, previous)
    assert engine.fetch(sql("select 1 as x"))["x"] == [1]


def test_a_job_ignores_the_machines_zone_stays_light_and_leaves_no_files(tmp_path):
    saved(tmp_path / "t.csv", "Title\nv,t\nA,1971-01-01 00:00\n")
    script = """
import sys
from twyman.engines import open_engine
from twyman.query.relation import As, Field
from twyman.spec.location import Location
engine = open_engine()
rows = engine.attach(Location("t.csv", "t.csv")).read({"t": Field("t", As.INSTANT), "v": Field("v", As.TEXT)})
assert engine.fetch(rows)["t"] == [365 * 86400 * 10**6]
assert not {"pandas", "pyarrow"} & set(sys.modules)
engine.close()
"""
    environment = os.environ | {"TZ": "Asia/Tokyo", "TMPDIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]
