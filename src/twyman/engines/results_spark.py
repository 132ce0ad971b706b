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
    frame.drop(KEY).createTempView(view)
    try:
        # Unlike a dynamic overwrite, this is refused by a table without such partitions.
        own = exp.column(KEY).eq(rows[KEY][0].as_py()).sql("spark")
        session.sql(f"INSERT OVERWRITE TABLE {name} PARTITION ({own}) SELECT * FROM {view}")
    finally:
        session.catalog.dropTempView(view)
