"""Starts a session or joins one, and runs work on it that Ctrl-C can cancel."""

import logging
import os
import re
import secrets
import shutil
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

from pyspark.logger import PySparkLogger
from pyspark.sql import SparkSession

from twyman.engines.base import EngineError, OutageError
from twyman.engines.remote.engine import brief
from twyman.spec.connections import Address

_Result = TypeVar("_Result")

TUNING = {
    "spark.sql.constraintPropagation.enabled": "false",  # it takes longer than most of our queries
    "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold": "64m",  # events meet their units without a sort
}
_QUIET = {"spark.log.level": "OFF", "spark.ui.showConsoleProgress": "false"}
_ON_THIS_MACHINE = {
    "spark.ui.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
}
# These change how SQL is parsed or which files are read, and are as Spark ships them.
_REQUIRED = {
    "spark.sql.groupByOrdinal": "true",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
}
_CONNECT_TRIES = 5  # about ten seconds, where Spark's own policy waits for ten minutes


class Session:
    def __init__(self, engine: object) -> None:
        """`engine` is `spark:MASTER`, a Connect URL, or a session, which is then neither changed nor stopped."""
        self._addresses: list[Address] = []
        self._tag = f"twyman-{secrets.token_hex(6)}"
        self._is_ours = False
        self.spark: Any = self._opened(engine) if isinstance(engine, str) else engine
        self.is_connect = type(self.spark).__module__.startswith("pyspark.sql.connect")
        self._worker = ThreadPoolExecutor(max_workers=1)
        try:
            self.run(self._prepare)
        except BaseException as error:
            self.close()
            if isinstance(error, Exception) and not isinstance(error, EngineError):
                raise self._unreachable(error) from None
            raise

    def run(self, work: Callable[[], _Result]) -> _Result:
        """On a thread whose jobs carry our tag, so that cancelling them spares the user's own."""
        running = self._worker.submit(work)
        try:
            return running.result()
        finally:
            while not running.done():
                (self.spark.interruptTag if self.is_connect else self.spark.sparkContext.cancelJobsWithTag)(self._tag)
                wait([running], timeout=0.2)

    def hide(self, url: str) -> None:
        self._addresses.append(Address("spark", url, {}))

    def cause(self, error: Exception) -> str:
        """The error without its secrets, and without Py4J's opening line."""
        text = re.sub(r"^An error occurred while calling \S+\s*: ([\w.]+: )?", "", str(error))
        for address in self._addresses:
            text = address.censored(text)
        return text

    def close(self) -> None:
        self._worker.shutdown()
        if self._is_ours:
            self.spark.stop()

    def _opened(self, url: str) -> Any:
        self.hide(url)
        try:
            with warnings.catch_warnings(action="ignore", category=FutureWarning):  # about versions of pandas
                return self._connected(url) if url.startswith("sc://") else self._started(url.removeprefix("spark:"))
        except EngineError:
            raise
        except Exception as error:
            raise self._unreachable(error) from None

    def _connected(self, url: str) -> Any:
        from pyspark.sql.connect.client.retries import DefaultPolicy
        from pyspark.sql.connect.session import SparkSession as ConnectSession

        spark = ConnectSession(url)
        spark.client.set_retry_policies([DefaultPolicy(max_retries=_CONNECT_TRIES, backoff_multiplier=3)])
        self._is_ours = "session_id=" not in url
        return spark

    def _started(self, master: str) -> Any:
        master = f"spark:{master}" if master.startswith("//") else master
        if running := SparkSession.getActiveSession() or SparkSession._instantiatedSession:
            if running.conf.get("spark.master") != master:
                raise EngineError("This process has a Spark session with another master. Pass that as the engine.")
            return running
        if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
            raise EngineError("Spark needs Java 17 or later, and there is no `java`. Install it, or set JAVA_HOME.")
        settings: dict[str, Any] = _QUIET | (_ON_THIS_MACHINE if master.startswith("local") else {})
        spark = SparkSession.builder.master(master).appName("twyman").config(map=settings).getOrCreate()
        self._is_ours = True
        return spark

    def _prepare(self) -> None:
        if self.is_connect:
            self.spark.addTag(self._tag)
            type(self.spark)._active_session.session = self.spark  # the client gives checkpoints to this thread's
        else:
            self.spark.sparkContext.addJobTag(self._tag)
        if self._is_ours:
            PySparkLogger.getLogger("SQLQueryContextLogger").setLevel(logging.CRITICAL)  # it logs stack traces
            for key, value in TUNING.items():
                self.spark.conf.set(key, value)
        for key, value in _REQUIRED.items():
            if self.spark.conf.get(key).lower() == value:
                continue  # to set a deprecated key prints a warning
            if not self._is_ours:
                raise EngineError(f"The report would be wrong under this session's {key}. Set it to {value}.")
            self.spark.conf.set(key, value)

    def _unreachable(self, error: Exception) -> EngineError:
        cause = self.cause(error.__cause__ if isinstance(error.__cause__, Exception) else error)
        detail = re.search(r'details = "(.*)"', cause)  # of gRPC
        cure = "Check the engine's URL, and that the cluster runs."
        return OutageError(f"Spark cannot be reached: {brief(detail[1] if detail else cause)}. {cure}")
