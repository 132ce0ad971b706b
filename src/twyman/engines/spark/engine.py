"""Stages are checkpoints on the executors, which are never computed again in part."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
from py4j.protocol import Py4JError  # type: ignore[import-untyped]
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql.pandas.types import from_arrow_schema
from sqlglot import exp

from twyman.engines import is_spark
from twyman.engines.base import EngineError, OutageError
from twyman.engines.inputs.files import Format, find_files
from twyman.engines.inputs.parts import naming
from twyman.engines.remote.copies import Copy
from twyman.engines.remote.engine import RemoteEngine, brief
from twyman.engines.remote.native import Native, Rows, refused_cell
from twyman.engines.spark.columns import leaves
from twyman.engines.spark.dialect import SPARK
from twyman.engines.spark.parquet import Scanner
from twyman.engines.spark.session import Session
from twyman.query import sql
from twyman.query.relation import Relation
from twyman.spec.location import Location

_Result = TypeVar("_Result")

ROWS_FOR_ONE_TASK = 200_000  # queries over a stage in one partition need no shuffle
_CELLS_A_BATCH = 2_500_000  # well under the 128 MB of a message to a Connect server or an executor
_REBUILDS = 2
_LOST_STAGE = re.compile(r"CHECKPOINT_RDD_BLOCK_ID_NOT_FOUND|Checkpoint block \S+ not found")
_LOST_CLUSTER = re.compile("ExecutorLostFailure|FetchFailed|cancelled|stopped|shut down|UNAVAILABLE|RETRIES_EXCEEDED")
_TEXT_FILE = re.compile(r"\.(csv|tsv|txt|jsonl?|ndjson|xls[xmb]?|ods)(\.gz)?$", re.IGNORECASE)
_FAILURES = (PySparkException, Py4JError, ConnectionError)


class SparkEngine(RemoteEngine):
    is_distributed = True

    def __init__(self, engine: object) -> None:
        self._session = Session(engine)
        self._spark = self._session.spark
        super().__init__(SPARK)
        self._scanner = Scanner(self._spark, self._register)
        self._inputs: list[str] = []  # temporary views
        self._checkpoints: dict[str, Any] = {}
        self._sizes: dict[str, int] = {}

    def close(self) -> None:
        with suppress(*_FAILURES):  # a session that is gone holds nothing
            self._session.run(self._clean)
        self._session.close()
        super().close()

    def _clean(self) -> None:
        for name in list(self._checkpoints):
            self._forget(name)
        for name in self._inputs:
            self._spark.catalog.dropTempView(name)

    def _in_place(self, location: Location) -> Relation | None:
        if location.path and "://" in location.path:
            self._session.hide(location.path)
            location = replace(location, label=re.sub(r"(?<=://)[^/:]*:.*@|\?.*=.*", "", location.label))
            return self._run(partial(self._of_url, location), location.label)
        if location.path:
            with naming(location.label):
                files = find_files(location)
            if {file.format for file in files} != {Format.PARQUET}:
                return None
            self._local.files.update(file.path.absolute() for file in files)
            return Native(SPARK, location, self._run(lambda: list(self._scanner.of_files(files)), location.label))
        if location.table or location.query or is_spark(location.frame, "DataFrame"):
            return Native(SPARK, location, [self._run(partial(self._of_frame, location), location.label)])
        return None

    def _of_frame(self, location: Location) -> Rows:
        frame: Any = location.frame
        if location.table:
            frame = self._spark.table(location.table)
        elif location.query:
            frame = self._spark.sql(f"SELECT * FROM {self._users_query(location).name}")
        view = self._register(frame.selectExpr("*"))
        order = exp.Anonymous(this="monotonically_increasing_id")
        return Rows(location.label, view, list(leaves(frame.schema)), [order])

    def _of_url(self, location: Location) -> Relation:
        url = location.path or ""
        reader = self._spark.read.format("binaryFile").option("recursiveFileLookup", "true")
        with suppress(AnalysisException):
            reader.load(f"{url.rstrip('/')}/_delta_log/*.json").inputFiles()
            raise EngineError(f"{location.label} is a Delta table, whose files include deleted rows. Use `table`.")
        files = reader.load(url)
        names = files.inputFiles()
        if not any(_TEXT_FILE.search(name) for name in names):
            return Native(SPARK, location, [self._scanner.of_url(location.label, url, names)])
        # Spark's own readers of text turn what they cannot parse into NULL.
        folder = self._local.new_file()
        for name, content in files.select("path", "content").toLocalIterator():
            parts = [part for part in PurePosixPath(unquote(urlsplit(name).path)).parts[1:] if part != ".."]
            copy = folder.joinpath(*(part.lstrip("._") or "folder" for part in parts))
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
        return Copy(self._local, replace(location, path=".", folder=folder), self._load)

    def _register(self, frame: Any) -> exp.Expr:
        frame.createTempView(name := self._new_name("input"))
        self._inputs.append(name)
        return sql.table(name)

    def _load(self, label: str, file: Path) -> exp.Expr:
        def frame() -> Any:
            with pq.ParquetFile(file) as rows:
                schema = from_arrow_schema(rows.schema_arrow, prefer_timestamp_ntz=True)
                batches = rows.iter_batches(_CELLS_A_BATCH // len(schema))
                tables = map(pa.table, batches) if rows.metadata.num_rows else [rows.read()]
                frames = [self._spark.createDataFrame(each, schema) for each in tables]
            return reduce(lambda first, second: first.union(second), frames)

        name = self._new_name("input")
        self._definitions[name] = f"SELECT * FROM {self._run(lambda: self._register(frame()), label).name}"
        self._keep(name, self._definitions[name])  # or every plan would hold the rows
        return sql.table(name)

    def _keep(self, name: str, text: str) -> None:
        self._run(partial(self._checkpoint, name))

    def _release(self, name: str) -> None:
        self._run(partial(self._forget, name))

    def _result(self, text: str) -> pa.Table:
        return self._run(lambda: self._spark.sql(text).toArrow())

    def _checkpoint(self, name: str) -> None:
        rows = self._checkpoints[name] = self._spark.sql(self._definitions[name]).localCheckpoint(eager=False)
        size = rows.count()
        if self._sizes.setdefault(name, size) != size:
            raise EngineError(
                "Spark lost an executor, and the inputs have changed since the analysis began. Run it again."
            )
        (rows.coalesce(1) if size <= ROWS_FOR_ONE_TASK else rows).createOrReplaceTempView(name)

    def _forget(self, name: str) -> None:
        rows = self._checkpoints.pop(name)
        self._spark.catalog.dropTempView(name)
        if not self._session.is_connect:  # whose client frees it with the DataFrame
            rows._jdf.logicalPlan().rdd().unpersist(False)

    def _rebuild(self, live: Iterable[str]) -> None:
        """Every stage anew from the inputs, so that none is of another generation."""
        for name in list(self._checkpoints):
            self._forget(name)
        steps = self._lineage(live)
        for place, name in enumerate(steps):
            self._checkpoint(name)
            needed = {
                *live,
                *(each for later in steps[place + 1 :] for each in self._names_in(self._definitions[later])),
            }
            for done in self._checkpoints.keys() - needed:
                self._forget(done)

    def _run(self, work: Callable[[], _Result], label: str | None = None) -> _Result:
        live = list(self._checkpoints)
        for attempt in range(_REBUILDS + 1):
            try:
                if attempt:
                    self._session.run(partial(self._rebuild, live))
                return self._session.run(work)
            except AnalysisException as error:  # the rest of its message quotes the query
                raise self._failure(brief(self._session.cause(error)), label) from None
            except _FAILURES as error:
                cause = self._session.cause(error)
                is_gone = not isinstance(error, PySparkException) and not hasattr(error, "java_exception")
            if not _LOST_STAGE.search(cause):
                break
        is_lost = is_gone or _LOST_STAGE.search(cause) or _LOST_CLUSTER.search(brief(cause))
        if is_lost and not refused_cell(cause):  # a cell may say "cancelled" too
            raise OutageError(f"Spark broke off the analysis: {brief(cause)}. Nothing was reported. Run it again.")
        raise self._failure(cause, label)
