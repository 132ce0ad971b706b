"""What a cluster's owner expects of us."""

import json
import os
import signal
import subprocess
import sys
import traceback
import uuid
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import twyman
from analysis import shop
from analysis.support import SPEND, at, spec
from portability.support import ON_SPARK, assert_alike, closed_port, ctrl_c_once, on
from server.running import eventually
from twyman.engines import open_engine
from twyman.engines.spark import engine as spark_engine
from twyman.errors import InputError
from twyman.query import sql
from twyman.query.relation import As, Field, Holds
from twyman.spec.location import Location

pytestmark = ON_SPARK
SIZE = 3000


def executors():
    """The executor processes that descend from this one."""
    listing = subprocess.check_output(["ps", "-eww", "-o", "pid=,ppid=,args="], text=True)
    processes = [line.split(None, 2) for line in listing.splitlines()]
    ours = {str(os.getpid())}
    for _ in range(2):  # the driver, then what it started
        ours |= {pid for pid, parent, _ in processes if parent in ours}
    return [int(pid) for pid, _, command in processes if pid in ours and "CoarseGrainedExecutorBackend" in command]


def read(engine, location, **fields):
    with closing(open_engine(engine)) as opened:
        rows = opened.attach(location).read({key: Field(*field) for key, field in fields.items()})
        numbered = sql.select(sql.cols(fields) | {"n": sql.over(sql.exp.RowNumber())}, sql.subquery(rows, "log"))
        found = opened.fetch(sql.select(sql.cols([*fields, "n"]), numbered).order_by(sql.col("n")))
    return {key: values.tolist() for key, values in found.items()}


def test_a_dataframe_and_a_table_outlive_lost_executors_and_leave_the_session_as_it_was(cluster, monkeypatch):
    session, ids = cluster.session, list(range(SIZE))
    seen = pa.table({"user_id": ids, "variant": ["A", "B"] * (SIZE // 2), "timestamp": [at(1)] * SIZE})
    happened = pa.table({"user_id": ids, "timestamp": [at(2)] * SIZE, "amount": [n % 7 + n % 2 for n in ids]})
    session.createDataFrame(happened).write.saveAsTable("events")
    frames = {"exposures": session.createDataFrame(seen).repartition(3)}

    def state():
        return session.conf.getAll, session.sql("SHOW TABLES").collect(), session.getTags()

    def stored():
        return set(session.sparkContext._jsc.getPersistentRDDs())

    eventually(lambda: len(executors()) == 2)  # one is enough for a job, and the other may start late
    before, stored_before = state(), stored()
    sizes, killed, result = [], [], spark_engine.SparkEngine._result

    def after_a_loss(engine, text):
        if "events0" in text and not killed:  # the units have their numbers, and the events carry them
            killed.extend(executors())
            for each in killed:
                os.kill(each, signal.SIGKILL)
        sizes.append(len(found := result(engine, text)))
        return found

    monkeypatch.setattr(spark_engine.SparkEngine, "_result", after_a_loss)
    monkeypatch.setattr(spark_engine, "ROWS_FOR_ONE_TASK", 0)
    report = twyman.analyze(spec(SPEND, sources={"events": {"table": "events"}}), frames=frames)
    expected = twyman.analyze(spec(SPEND), frames={"exposures": seen, "events": happened})
    assert_alike(report, expected)
    assert len(killed) == 2
    assert 0 < max(sizes) < 100
    assert state() == before
    assert stored() <= stored_before  # Spark frees what other tests left whenever it likes


def test_a_folder_of_parquet_files_that_differ(cluster, tmp_path):
    nested = pa.array([{"kind": "a", "at": at(1)}], pa.struct({"kind": pa.string(), "at": pa.timestamp("ns", "UTC")}))
    files = {
        "shop=007/a.parquet": {
            "id": [7],
            "amount": [10],
            "page": nested,
            "key": pa.array([uuid.uuid4().bytes], pa.uuid()),
        },
        "shop=a%2Fb+c [1]/b.parquet": {"ID": ["007"], "amount": [9.99], "page": nested, "key": pa.nulls(1)},
    }
    for name, columns in files.items():
        (tmp_path / name).parent.mkdir()
        pq.write_table(pa.table(columns), tmp_path / name, use_deprecated_int96_timestamps="007" in name)
    location = Location("log", str(tmp_path), timezone="Asia/Tokyo")
    fields = {name: (name, As.TEXT) for name in ("id", "shop", "key")}
    fields |= {"amount": ("amount", As.NUMBER), "t": ("page.at", As.INSTANT), "kind": ("page.kind", As.TEXT)}
    found = read(cluster.session, location, **fields)
    assert found == read("duckdb", location, **fields)
    assert (found["id"], found["amount"], found["shop"]) == (["7", "007"], [10, 9.99], ["007", "a/b+c [1]"])


def test_a_file_of_nulls_leaves_a_column_its_type(cluster, tmp_path):
    pq.write_table(pa.table({"id": [7]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"id": pa.nulls(1)}), tmp_path / "b.parquet")
    with closing(open_engine(cluster.session)) as engine:
        relation = engine.attach(Location("log", str(tmp_path)))
        assert [each.holds for each in relation.columns] == [Holds.INTEGER]
        assert np.nansum(engine.fetch(relation.read({"v": Field("id", As.INTEGER)}))["v"]) == 7


def test_urls_and_queries_through_connect(cluster, tmp_path):
    (tmp_path / "log/shop=007").mkdir(parents=True)
    pq.write_table(pa.table({"amount": [9.99]}), tmp_path / "log/shop=007/a.parquet")
    (tmp_path / "log.csv").write_text("shop;amount\n007;9,99\n")
    for location in (
        Location("log", (tmp_path / "log").as_uri()),
        Location("log", (tmp_path / "log.csv").as_uri()),
        Location("log", query="SELECT '007' AS shop, 9.99 AS amount; -- the end"),
    ):
        found = read(cluster.connect_url, location, shop=("shop", As.TEXT), amount=("amount", As.NUMBER))
        assert found == {"shop": ["007"], "amount": [9.99], "n": [1]}
    (tmp_path / "log/_delta_log").mkdir()
    (tmp_path / "log/_delta_log/0.json").write_text("{}")
    with pytest.raises(InputError, match="is a Delta table"):
        read(cluster.connect_url, Location("log", (tmp_path / "log").as_uri()))


@on("spark", "connect")
def test_what_cannot_be_read_is_named(place):
    for location, problem in [
        (Location("orders", table="cancelled"), r"^orders cannot be read on Spark: .*`cancelled` cannot be found"),
        (Location("it", query="CREATE TABLE orders (id INT) USING parquet"), "^it cannot be read on Spark"),
        (Location(url := "nonesuch://kim:hunter2@log/a", url), "^nonesuch://log/a cannot be read on Spark"),
    ]:
        with pytest.raises(InputError, match=problem) as caught:
            read(place.engine, location)
        assert "hunter2" not in "".join(traceback.format_exception(caught.value)[-1:])
    with pytest.raises(InputError, match=r"^it, column 'v': 'cancelled' is not a plain number"):
        read(place.engine, Location("it", query="SELECT 'cancelled' AS v FROM range(1)"), v=("v", As.NUMBER))


@on("spark", "connect")
def test_ctrl_c_cancels_the_job(place, cluster):
    jobs = cluster.session.sparkContext.statusTracker().getActiveJobsIds
    eventually(lambda: not jobs())  # the tracker hears late that those of other tests are over
    location = Location("it", query="SELECT max(hash(id)) v FROM range(30000000000)")
    with pytest.raises(KeyboardInterrupt), ctrl_c_once(jobs):
        read(place.engine, location, v=("v", As.NUMBER))
    eventually(lambda: not jobs())


def test_a_connect_server_out_of_reach(monkeypatch):
    monkeypatch.setattr("twyman.engines.spark.session._CONNECT_TRIES", 1)
    with closed_port() as port, pytest.raises(InputError, match=r"^Spark cannot be reached: .*[Cc]onnect") as caught:
        open_engine(f"sc://127.0.0.1:{port}/;token=hunter2")
    assert "hunter2" not in str(caught.value)


def test_a_master_is_not_swapped_for_the_running_one(cluster):
    with pytest.raises(InputError, match="another master"):
        open_engine("spark:local[1]")


@pytest.mark.parametrize(
    "master", ["local[2]", "local-cluster[2,1,1024]"] if os.environ.get("TWYMAN_SLOW_ENGINES") else ["local[1]"]
)
def test_the_command_starts_a_session_and_leaves_nothing_behind(cluster, master, tmp_path):
    shop.rows(1, 400, groups=400, weights={"A": 1, "B": 1})[["variant", "spend"]].to_parquet(tmp_path / "t.parquet")
    command = [Path(sys.executable).with_name("twyman"), "analyze", "t.parquet", "--json"]
    found, expected = (
        json.loads(subprocess.check_output([*command, "--engine", engine], cwd=tmp_path))
        for engine in (f"spark:{master}", "duckdb")
    )
    assert found["results"][0]["raw"] == pytest.approx(expected["results"][0]["raw"])
    assert [each.name for each in tmp_path.iterdir()] == ["t.parquet"]
