"""In a process of its own, since a process holds one Spark session."""

import os
import shutil
import subprocess
import sys

import pytest

SCRIPT = """
from dataclasses import replace
import pyarrow as pa, pytest, twyman
from pyspark.sql import SparkSession
from twyman.errors import InputError

settings = {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1", "spark.sql.codegen.wholeStage": "false"}
settings["spark.driver.extraJavaOptions"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
report = twyman.analyze(pa.table({"variant": ["control", "green"] * 200, "spend": [n % 7 for n in range(400)]}))
for each, to in [(report, spark), (replace(report, experiment="b"), spark), (report, "spark:local[1]")]:
    each.write_table("results", to)
rows = spark.table("results").select("experiment", "raw_control").collect()
assert sorted(map(tuple, rows)) == [(name, report.result("spend").raw.control) for name in ("b", report.experiment)]

spark.range(3).write.saveAsTable("mine")
with pytest.raises(InputError, match="left as it is"):
    report.write_table("mine", spark)
assert spark.table("mine").count() == 3
with pytest.raises(InputError, match="cannot be written"):
    report.write_table("nowhere.results", spark)
"""


def test_each_report_is_one_partition(tmp_path):
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Spark needs Java 17 or later, and there is no java")
    variables = os.environ | {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_DIRS": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
