"""Parquet files and frames."""

from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from engines.reading import (
    BOOLEAN,
    CLOCK,
    INSTANT,
    INTEGER,
    NUMBER,
    TEXT,
    attached,
    holds,
    instant,
    read,
    refusal,
    saved,
)
from twyman.query.relation import Field

NOON, ELEVEN = instant(2026, 3, 2, 12), instant(2026, 3, 2, 11)
CASES = [
    (pa.array([" a "]), TEXT, " a "),
    (pa.array(["a"]).dictionary_encode(), TEXT, "a"),
    (pa.array([7.0]), TEXT, "7"),
    (pa.array([7.5]), TEXT, "7.5"),
    (pa.array([Decimal("7.00")]), TEXT, "7"),
    (pa.array([2**63 + 1], pa.uint64()), TEXT, str(2**63 + 1)),
    (pa.array([True]), TEXT, "true"),
    (pa.array([7], pa.int8()), INTEGER, 7),
    (pa.array([True]), NUMBER, 1),
    (pa.array([Decimal("9.99")]), NUMBER, 9.99),
    (pa.array(np.array([1.5], np.float16)), NUMBER, 1.5),
    (pa.array(["$1,234.50"]), NUMBER, 1234.5),
    (pa.array([None]), NUMBER, None),
    (pa.array([None]), INSTANT, None),
    (pa.array([1]), BOOLEAN, True),
    (pa.array([datetime(2026, 3, 2, 12, tzinfo=UTC)], pa.timestamp("ns", "Asia/Tokyo")), INSTANT, NOON),
    (pa.array([datetime(2026, 3, 2, 12, tzinfo=UTC)]), CLOCK, datetime(2026, 3, 2, 13)),
    (pa.array([datetime(2026, 3, 2, 12)], pa.timestamp("ns")), INSTANT, ELEVEN),
    (pa.array([datetime(2026, 3, 2, 12)], pa.timestamp("s")), CLOCK, datetime(2026, 3, 2, 12)),
    (pa.array([date(2026, 3, 2)]), INSTANT, instant(2026, 3, 1, 23)),
    (pa.array([20260302]), INSTANT, instant(2026, 3, 1, 23)),
    (pa.array(["2 March 2026 12:00"]), INSTANT, ELEVEN),
    (pa.array([NOON // 10**6], pa.int32()), INSTANT, NOON),
    (pa.array([NOON // 10**3]), INSTANT, NOON),
    (pa.array([NOON]), CLOCK, datetime(2026, 3, 2, 13)),
    (pa.array([NOON * 10**3 + 999]), INSTANT, NOON),
    (pa.array([NOON / 10**6 + 0.5]), INSTANT, NOON + 500_000),
]


@pytest.fixture(params=["parquet", "arrow"])
def stored(request, tmp_path):
    def store(**columns):
        pq.write_table(pa.table(columns), tmp_path / "t.parquet")
        return tmp_path / "t.parquet" if request.param == "parquet" else pa.table(columns)

    return store


@pytest.mark.parametrize(("values", "reading", "expected"), CASES, ids=[f"{c[0].type} as {c[1].name}" for c in CASES])
def test_stored_types(stored, values, reading, expected):
    assert read(stored(x=values), {"x": reading}, timezone="Europe/Paris") == [(expected,)]


def test_columns_hold_their_stored_types(stored):
    source = stored(a=["1"], b=[1], c=[1.5], d=[True], e=[date(2026, 3, 2)], f=[[1]], g=[{"h": {"i": 2}}])
    kinds = ["TEXT", "INTEGER", "NUMBER", "BOOLEAN", "TIME", "OTHER", "INTEGER"]
    assert holds(source) == dict(zip([*"abcdef", "g.h.i"], kinds, strict=True))
    assert read(source, {"g.h.i": NUMBER}) == [(2,)]
    assert "column 'f'" in refusal(source, {"f": NUMBER})


def test_epochs_in_two_units(stored):
    assert read(stored(t=[NOON // 10**6, NOON // 10**3, 0]), {"t": INSTANT}) == [(NOON,), (NOON,), (None,)]


def test_unreadable_text_is_refused_by_row(stored):
    assert "row 3, column 'y': 'oops'" in refusal(stored(y=["1", "2", "oops"]), {"y": NUMBER})


def test_reading_is_a_bare_projection(stored):
    with attached(stored(id=["a"], n=[1], y=[1.5])) as (engine, relation):
        relation.read({"id": Field("id", TEXT), "n": Field("n", INTEGER), "y": Field("y", NUMBER)})
        assert not any(word in "".join(engine.statements) for word in ("TABLE", "CAST", "MACRO"))


def test_files_whose_types_differ_lose_nothing(tmp_path):
    pq.write_table(pa.table({"id": [7], "y": [1]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"id": ["007"], "y": [9.99]}), tmp_path / "b.parquet")
    pq.write_table(pa.table({"y": [2], "id": [8]}), tmp_path / "c.parquet")
    assert holds(tmp_path) == {"id": "TEXT", "y": "NUMBER"}
    assert read(tmp_path, {"id": TEXT, "y": NUMBER}) == [("007", 9.99), ("7", 1), ("8", 2)]


def test_sparks_timestamps_are_in_utc(tmp_path):
    table = pa.table({"t": [datetime(2026, 3, 2, 12, tzinfo=UTC)]})
    pq.write_table(table, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True)
    assert read(tmp_path / "t.parquet", {"t": INSTANT}, timezone="Asia/Tokyo") == [(NOON,)]


def test_a_damaged_parquet_file_is_refused(tmp_path):
    assert refusal(saved(tmp_path / "t.parquet", "PAR1 and then nothing")).startswith("t.parquet cannot be read")


def test_pandas():
    frame = pd.DataFrame(
        {"arm": pd.Categorical(["A", "B"]), "y": [1.5, np.nan], "mixed": [7.0, "x"], 0: pd.cut([1, 9], [0, 5, 10])},
        index=pd.Index([7, 8], name="id"),
    )
    rows = read(frame, {"id": TEXT, "arm": TEXT, "y": NUMBER, "mixed": TEXT, "0": TEXT})
    assert rows == [("7", "A", 1.5, "7", "(0, 5]"), ("8", "B", None, "x", "(5, 10]")]
    assert "id" not in holds(frame.reset_index(drop=True))
    with attached(frame) as (engine, relation):
        assert len(engine.fetch(relation.read({"y": Field("y", NUMBER)}).where("y is null"))["y"]) == 1


@pytest.mark.parametrize("form", [lambda f: f, pl.DataFrame.lazy, lambda f: f.to_arrow().to_reader()])
def test_polars_and_streams_can_be_filtered_and_scanned_twice(form):
    frame = pl.DataFrame({"id": ["a", "b"], "arm": pl.Series(["A", "B"], dtype=pl.Categorical), "y": [1, 2]})
    with attached(form(frame)) as (engine, relation):
        rows = relation.read({"id": Field("id", TEXT), "arm": Field("arm", TEXT), "y": Field("y", NUMBER)})
        assert engine.fetch(rows.where("id = 'a'"))["y"] == [1]
        assert engine.fetch(rows.where("arm = 'B'"))["y"] == [2]


def test_something_else_is_refused():
    assert "is a list" in refusal([1, 2])
