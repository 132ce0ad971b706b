"""Results in a Spark table, in which each report is one partition."""

import uuid
from typing import Any

from sqlglot import exp

from twyman.engines import adbc
from twyman.engines.results import KEY, require_same_columns
from twyman.errors import InputError
from twyman.spec.connections import Address


def write(rows: Any, table: str, to: object, failure: str) -> None:
    name, url = adbc.table_sql(table, "spark"), to if isinstance(to, str) else None
    try:
        from pyspark.errors import PySparkException
        from pyspark.sql import SparkSession
    except ImportError:
        raise InputError(f"{failure}: Spark is not installed. Run `pip install 'twyman[spark]'`.") from None
    try:
        if url is None:
            _replace(to, rows, table, name)
        else:
            builder = SparkSession.Builder()
            builder = builder.remote(url) if url.startswith("sc://") else builder.master(url.removeprefix("spark:"))
            _replace(builder.getOrCreate(), rows, table, name)
        return
    except PySparkException as error:
        message = adbc.explained(failure, Address("spark", url, {}), error)
    raise InputError(message)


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
