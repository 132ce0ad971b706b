"""Results in a Spark table, in which each report is one partition."""

import uuid
from contextlib import closing
from typing import Any

from sqlglot import exp

from twyman.engines import adbc
from twyman.engines.base import EngineError
from twyman.engines.remote.engine import brief
from twyman.engines.results import KEY, require_same_columns
from twyman.engines.spark.session import Session
from twyman.errors import InputError

_TRANSACTIONAL = ("delta", "iceberg", "hudi")  # their overwrite is atomic, and they rename no partition


def write(rows: Any, table: str, to: object, failure: str) -> None:
    name = adbc.table_sql(table, "spark")
    with closing(Session(to)) as session:
        try:
            session.run(lambda: _replace(session.spark, rows, table, name))
            return
        except InputError:
            raise
        except Exception as error:  # Py4J's, gRPC's and Spark's own have nothing in common
            cause = brief(session.cause(error))
    raise EngineError(f"{failure}: {cause}. Check the table's name, and try again.")


def _replace(session: Any, rows: Any, table: str, name: str) -> None:
    frame, view = session.createDataFrame(rows).coalesce(1), f"twyman_{uuid.uuid4().hex}"
    frame.limit(0).write.partitionBy(KEY).mode("ignore").saveAsTable(name)
    require_same_columns(table, session.table(name).columns, rows.schema.names)
    key = rows[KEY][0].as_py()
    frame.drop(KEY).createTempView(view)
    try:
        if _has_transactions(session, name):
            _fill(session, name, key, view)
        else:
            _swap(session, name, key, view)
    finally:
        session.catalog.dropTempView(view)


def _swap(session: Any, name: str, key: str, view: str) -> None:
    """An overwrite would delete the old files first. Here they go last, so a whole copy outlives any failure."""
    listed = (row[0].partition("=")[2] for row in session.sql(f"SHOW PARTITIONS {name}").collect())
    earlier = [each for each in listed if each.partition("-")[0] == key]
    if not earlier:
        _fill(session, name, key, view)
        return
    new, old = (f"{key}-{age}-{uuid.uuid4().hex[:8]}" for age in ("new", "old"))
    _fill(session, name, new, view)
    for source, target in [*[(key, old)] * (key in earlier), (new, key)]:
        session.sql(f"ALTER TABLE {name} {_partition(source)} RENAME TO {_partition(target)}")
    spare = ", ".join(_partition(old if each == key else each) for each in earlier)
    session.sql(f"ALTER TABLE {name} DROP IF EXISTS {spare}")


def _fill(session: Any, name: str, key: str, view: str) -> None:
    """Unlike a dynamic overwrite, this is refused by a table without such partitions."""
    session.sql(f"INSERT OVERWRITE TABLE {name} {_partition(key)} SELECT * FROM {view}")


def _has_transactions(session: Any, name: str) -> bool:
    described = session.sql(f"DESCRIBE TABLE EXTENDED {name}").collect()
    return any(row[0] == "Provider" and row[1].lower() in _TRANSACTIONAL for row in described)


def _partition(key: str) -> str:
    return f"PARTITION ({exp.column(KEY).eq(key).sql('spark')})"
