"""PostgreSQL's own limits, and one transaction that serves several analyses."""

import re
from contextlib import closing

import pyarrow as pa
import pytest

import twyman
from analysis.support import SPEND, at, spec
from portability.support import assert_alike
from twyman.engines import open_engine
from twyman.engines.base import EngineError
from twyman.engines.postgres.engine import PostgresEngine
from twyman.query import sql
from twyman.query.relation import As, Field
from twyman.spec.location import Location

LOCKS = "SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid()"


@pytest.fixture
def document(server):
    """Its experiments are alike, and run at once."""
    ids = list(range(200))
    server.store("shown", pa.table({"user_id": ids, "variant": ["A", "B"] * 100, "timestamp": [at(1)] * 200}))
    events = {"user_id": ids, "timestamp": [at(2)] * 200, "amount": [n % 7 for n in ids], "note": ["a>>b"] * 200}
    server.store("orders_placed", pa.table(events))
    metrics = SPEND | {"noted": {"kind": "sum", "value": "note"}}
    found = spec(SPEND, sources={"events": {"table": "orders_placed"}}) | {"exposures": {"table": "shown"}}
    [plan] = found["experiments"].values()
    return found | {"metrics": metrics, "experiments": dict.fromkeys("abcd", plan | {"oec": ["spend"]})}


@pytest.mark.parametrize("role", ["analyst", "standby"])
def test_a_broken_experiment_spares_the_others(server, document, role):
    document["experiments"]["a"] = document["experiments"]["a"] | {"diagnostics": ["noted"]}
    found = twyman.analyze_all(document, ["a", "b"], engine=server.url(role))
    assert list(found.errors) == ["a"]
    assert re.search("column 'note': 'a>>b' is not a plain number.*`query`", found.errors["a"])
    assert_alike(found["b"], twyman.analyze(document, experiment="b", engine=server.url(role)))


def test_more_experiments_take_no_more_locks(server, document, monkeypatch):
    held, close = [], PostgresEngine.close

    def counting(engine):
        held.extend(engine._session.run(LOCKS).fetchone())
        close(engine)

    monkeypatch.setattr(PostgresEngine, "close", counting)
    for keys in ("ab", "abcd"):
        assert not twyman.analyze_all(document, list(keys), engine=server.url("analyst")).errors
    assert held[1] <= held[0] * 1.1


def test_a_row_that_is_too_wide_has_its_cure(server):
    wide = sql.select({f"m{n}": sql.cast(sql.lit(n), "double") for n in range(1100)}, "pg_am")
    with closing(open_engine(server.url("analyst"))) as engine, pytest.raises(EngineError, match="fewer metrics"):
        engine.stage("wide", wide)


def test_a_whole_number_is_not_taken_for_a_time(server):
    with closing(open_engine(server.url("reader"))) as engine:
        relation = engine.attach(Location("it", query="SELECT 1772445600.0 AS v"))
        assert engine.fetch(relation.read({"v": Field("v", As.INTEGER)}))["v"].tolist() == [1772445600]
