"""A Spark cluster of two executor processes and a Connect server, on loopback, set up as a user's might be."""

import os
import shutil
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

_JAVA = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC -Duser.timezone=Asia/Kathmandu"
_SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": _JAVA,
    "spark.executor.extraJavaOptions": _JAVA,
    "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
    "spark.connect.grpc.binding.address": "127.0.0.1",
    "spark.connect.grpc.binding.port": "0",
    "spark.sql.session.timeZone": "America/Sao_Paulo",
    "spark.sql.ansi.enabled": "false",
    "spark.sql.shuffle.partitions": "2",
    # On so few rows, planning and compiling cost more than they save.
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
}


@dataclass
class Cluster:
    session: object
    connect_url: str


@contextmanager
def running():
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Spark needs Java 17 or later, and there is no java")
    import pyspark
    from pyspark.sql import SparkSession

    with TemporaryDirectory(prefix="twyman-spark-") as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
        own = {"spark.local.dir": folder, "spark.sql.warehouse.dir": f"{folder}/warehouse"}
        session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=_SETTINGS | own).getOrCreate()
        try:
            service = getattr(session._jvm, "org.apache.spark.sql.connect.service.SparkConnectService$")
            port = getattr(service, "MODULE$").localPort()
            yield Cluster(session, f"sc://127.0.0.1:{port}")
        finally:
            logs = Path(pyspark.__path__[0], "work", session.sparkContext.applicationId)  # the executors'
            session.stop()
            shutil.rmtree(logs, ignore_errors=True)
