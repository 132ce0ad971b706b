"""In a process of its own, since a process holds one Spark session."""

import os
import shutil
import subprocess
import sys

import pytest

SCRIPT = '''
from dataclasses import replace
import pyarrow as pa, pytest, twyman
from pyspark.sql import SparkSession
from twyman.api import publishing
from twyman.engines import results_spark
from twyman.errors import InputError

settings = {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1", "spark.sql.codegen.wholeStage": "false"}
settings["spark.driver.extraJavaOptions"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
report = twyman.analyze(pa.table({"variant": ["control", "green"] * 200, "spend": [n % 7 for n in range(400)]}))
for each, to in [(report, spark), (replace(report, experiment="b"), spark), (report, "spark:local[1]")]:
    each.write_table("results", to)
rows = spark.table("results").select("experiment", "raw_control").collect()
assert sorted(map(tuple, rows)) == [(name, report.result("spend").raw.control) for name in ("b", report.experiment)]

class Failing:
    """A session whose write fails in its task, or that is lost just before its nth change."""

    def __init__(self, step):
        self.steps = iter(range(step, -1, -1))

    def __getattr__(self, name):
        return getattr(spark, name)

    def sql(self, text):
        if text.startswith(("INSERT", "ALTER")) and not next(self.steps):
            return spark.sql(text + " WHERE raise_error(metric) IS NULL" if text.startswith("INSERT") else "lost")
        return spark.sql(text)

def copies():
    return spark.table("results").where("experiment <> 'b'").select("report_id").collect()

[own] = copies()
for step in (0, 1, 3, 2):
    with pytest.raises(Exception, match="USER_RAISED_EXCEPTION|lost"):
        results_spark._replace(Failing(step), publishing._rows(report, None, None), "results", "results")
    assert len(copies()) > 1 if step else copies() == [own]
report.write_table("results", spark)
assert (copies(), spark.table("results").count()) == ([own], 2)

spark.range(3).write.saveAsTable("mine")
with pytest.raises(InputError, match="left as it is"):
    report.write_table("mine", spark)
assert spark.table("mine").count() == 3
with pytest.raises(InputError, match="cannot be written"):
    report.write_table("nowhere.results", spark)
'''


def test_each_report_is_one_partition_and_outlives_a_failed_write(tmp_path):
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Spark needs Java 17 or later, and there is no java")
    variables = os.environ | {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_DIRS": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
