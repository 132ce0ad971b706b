"""Jobs that are larger than the memory that they may take."""

from contextlib import closing

import pyarrow as pa
import pyarrow.dataset
import pytest
import sqlglot

import twyman
from databases.support import assert_same
from twyman.engines import database, open_engine
from twyman.engines.limits import ExhaustedError, limited, parse_size
from twyman.errors import InputError

UNITS = pa.table({"variant": ["control", "green"] * 200, "spend": [n % 7 + n % 2 for n in range(400)]})
SPEC = {
    "exposures": {
        "query": "SELECT i user_id, TIMESTAMP '2026-03-02' AS timestamp, if(i % 2, 'green', 'control') variant "
        "FROM range(20000) n(i)"
    },
    "sources": {
        "events": {
            "query": "SELECT hash(i) % 20000 user_id, TIMESTAMP '2026-03-03' + to_microseconds(i) AS timestamp, "
            "hash(i + 1) % 100 / 3 amount, repeat('x', 100) || i pad FROM range(1000000) n(i)"
        }
    },
    "metrics": {"revenue": {"kind": "sum", "value": "amount"}},
    "experiments": {"a": {"variants": {"control": 1, "green": 1}, "control": "control", "oec": ["revenue"]}},
}


def setting(engine, name):
    return engine.fetch(sqlglot.parse_one(f"SELECT current_setting('{name}') AS v"))["v"][0]


def test_a_job_spills_and_gives_the_same_report(tmp_path):
    spilled = set()
    report = twyman.analyze(
        SPEC, memory_limit="100MB", spill_folder=tmp_path, progress=lambda _: spilled.update(tmp_path.glob("*/spill/*"))
    )
    assert spilled and not list(tmp_path.iterdir())
    assert_same(report, twyman.analyze(SPEC))


def test_the_environment_sets_the_limit_and_a_caller_overrides_it(monkeypatch):
    monkeypatch.setenv("TWYMAN_MEMORY_LIMIT", "1GiB")
    with closing(open_engine()) as engine, limited("0.5 GiB"), closing(open_engine()) as inner:
        assert [setting(each, "memory_limit") for each in (engine, inner)] == ["1.0 GiB", "512.0 MiB"]
    monkeypatch.setenv("TWYMAN_MEMORY_LIMIT", "lots")
    with pytest.raises(InputError, match="TWYMAN_MEMORY_LIMIT: 'lots' is not a size"):
        open_engine()


@pytest.mark.parametrize(("limit", "recycles"), [("1GB", False), ("8GB", True)])
def test_freed_memory_is_kept_only_under_a_large_limit(monkeypatch, tmp_path, limit, recycles):
    monkeypatch.setattr(database, "_LARGE_JOB_BYTES", -1)
    with limited(limit), closing(open_engine()) as engine:
        engine._database.will_read(tmp_path)
        assert (setting(engine, "block_allocator_memory") != "0 bytes") == recycles


def test_running_out_says_the_cure(tmp_path):
    rows = "SELECT repeat('x', 200) || i AS v FROM range(1000000) AS n(i)"
    with limited("64MB", tmp_path), closing(open_engine()) as engine:
        with pytest.raises(ExhaustedError, match=r"limit of 64MB.*--memory-limit"):
            engine.fetch(sqlglot.parse_one(f"SELECT len(list(v)) FROM ({rows})", read="duckdb"))
        engine._database._connection.execute("SET max_temp_directory_size = '1MB'")
        with pytest.raises(ExhaustedError, match=r"is full.*--spill-folder"):
            engine.stage("rows", sqlglot.parse_one(rows, read="duckdb"))
    with pytest.raises(InputError, match="Name a folder that exists"):
        twyman.analyze(UNITS, spill_folder=tmp_path / "missing")


@pytest.mark.parametrize("size", ["2", "10MB", "-1GB", "2 GBs", "1e9", True])
def test_a_size_that_is_unclear_is_refused(size):
    with pytest.raises(ValueError, match=r"size|range"):
        parse_size(size)


def test_datasets_and_readers_are_taken_a_batch_at_a_time():
    expected = twyman.analyze(UNITS)
    for frame in (UNITS.to_reader(max_chunksize=90), pyarrow.dataset.dataset(UNITS.to_batches(90))):
        assert_same(twyman.analyze(frame), expected)
