"""A local Spark, and the least engine that runs the stages on it."""

import os
import shutil
from contextlib import contextmanager
from functools import partial
from tempfile import TemporaryDirectory

import pytest
from sqlglot import exp

from portability.typed import TypedEngine
from twyman.query import sql

_SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": "2",
    # On so few rows, planning and compiling cost more than they save.
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC",
}


@contextmanager
def running():
    """Gives a maker of engines."""
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Spark needs Java 17 or later, and there is no java")
    from pyspark.sql import SparkSession

    with TemporaryDirectory(prefix="twyman-spark-") as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        folders = {"spark.local.dir": folder, "spark.sql.warehouse.dir": f"{folder}/warehouse"}
        spark = SparkSession.builder.master("local[2]").config(map=_SETTINGS | folders).getOrCreate()
        try:
            yield partial(SparkEngine, spark)
        finally:
            spark.stop()


class SparkEngine(TypedEngine):
    dialect = "spark"

    def __init__(self, spark):
        super().__init__()
        self._spark = spark

    def load(self, name, table, columns):
        self._keep(name, self._spark.createDataFrame(table))

    def microseconds(self, time):
        return exp.Anonymous(this="unix_micros", expressions=[time])

    def text(self, query):
        return super().text(query.transform(_in_stored_order))

    def stage(self, name, query, reads="often"):
        self._keep(name, self._spark.sql(self.text(query)))

    def drop(self, name):
        self._spark.catalog.dropTempView(name)
        self.names.discard(name)

    def rows(self, text):
        frame = self._spark.sql(text)
        return frame.columns, frame.collect()

    def _keep(self, name, frame):
        # A cache could be recomputed, and would then number the units differently.
        frame.coalesce(2).localCheckpoint().createOrReplaceTempView(name)
        self.names.add(name)


def _in_stored_order(node):
    """A bare ROW_NUMBER() OVER () means a row's place in its input, which Spark needs spelt out."""
    if isinstance(node, exp.Window) and isinstance(node.this, exp.RowNumber) and not node.args.get("order"):
        return sql.over(exp.RowNumber(), order=[exp.Anonymous(this="monotonically_increasing_id")])
    return node
