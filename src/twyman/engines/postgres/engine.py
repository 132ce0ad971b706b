"""Stages are temporary tables. Where the role can make none, each query carries the stages that it needs."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import psycopg
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from sqlglot import exp

from twyman.engines import adbc
from twyman.engines.base import EngineError
from twyman.engines.postgres.columns import Columns
from twyman.engines.postgres.dialect import dialect
from twyman.engines.postgres.session import Session
from twyman.engines.postgres.texts import storable
from twyman.engines.remote.dialect import verbatim
from twyman.engines.remote.engine import RemoteEngine
from twyman.engines.remote.native import Native, Rows
from twyman.query import sql
from twyman.query.relation import Relation
from twyman.spec.location import Location

MOST_CARRIED_ROWS = 1_000_000  # of a file, without temporary tables

_DECLARED = {"string": "text", "int64": "bigint", "double": "float8", "bool": "boolean", "timestamp[us]": "timestamp"}
_FETCHED = {"int2": "int64", "int4": "int64", "int8": "int64", "float4": "double", "float8": "double", "bool": "bool"}
_SHAPE = """SELECT CAST(array_agg(ROW(attname, atttypid, atttypmod, attcollation) ORDER BY attnum) AS text)
    FROM pg_attribute WHERE attrelid = CAST(%s AS regclass) AND attnum > 0"""


class PostgresEngine(RemoteEngine):
    def __init__(self, url: str) -> None:
        self._session = Session(url)
        super().__init__(dialect(self._session.collation))
        self._sources: set[str] = set()  # the SQL of the user's tables, queries and copied inputs
        self._shapes: dict[str, str] = {}  # of each stage's columns
        self._emptied: dict[str, list[str]] = {}  # the tables of dropped stages, by their shape

    def close(self) -> None:
        self._session.connection.close()  # which rolls back, and so drops every stage
        super().close()

    def _in_place(self, location: Location) -> Relation | None:
        if not (location.table or location.query):
            return None
        table = location.table and adbc.table_sql(location.table, self.dialect.name)
        source = verbatim(table) if table else self._users_query(location)
        self._sources.add(source.name)
        columns = Columns(self._session, self.dialect, source)
        with self._explained(location.label), self._session.read_only():
            leaves = columns.of_table(table) if table else columns.of_query()
        return Native(self.dialect, location, [Rows(location.label, source, leaves)])

    def _load(self, label: str, file: Path) -> exp.Expr:
        name = self._new_name("input")
        with pq.ParquetFile(file) as rows, self._explained(label):
            types = {each.name: _DECLARED[str(each.type)] for each in rows.schema_arrow}
            if self._session.has_temporary_tables:
                self._copy(name, rows, types)
            else:
                self._carry(name, label, rows, types)
        self._sources.add(name)
        return sql.table(name)

    def _copy(self, name: str, rows: pq.ParquetFile, types: dict[str, str]) -> None:
        declared = ", ".join(f"{key} {kind}" + ' COLLATE "C"' * (kind == "text") for key, kind in types.items())
        self._session.run(f"CREATE TEMPORARY TABLE {name} ({declared})")
        with self._session.connection.cursor().copy(f"COPY {name} FROM STDIN (FORMAT csv)") as copy:
            for batch in rows.iter_batches():
                cells = storable(pa.table(batch))
                pyarrow.csv.write_csv(cells, text := io.BytesIO(), pyarrow.csv.WriteOptions(include_header=False))
                copy.write(text.getvalue())
        self._session.run(f"ANALYZE {name}")

    def _carry(self, name: str, label: str, rows: pq.ParquetFile, types: dict[str, str]) -> None:
        """A setting is the one thing that a read-only transaction can store."""
        if rows.metadata.num_rows > MOST_CARRIED_ROWS:
            raise EngineError(
                f"{label} has over {MOST_CARRIED_ROWS:,} rows, and this role cannot make a temporary table for them. "
                "Load it into a table, or use a role with the TEMP privilege on a server that is not read-only."
            )
        arrays = []
        for key, kind in types.items():
            cells = storable(rows.read([key]))[key].cast(pa.string()).to_pylist()
            stored = "SELECT set_config(%s, CAST(CAST(%s AS text[]) AS text), true) IS NULL"
            self._session.run(stored, [f"{name}.{key}", cells])
            arrays.append(f"CAST(current_setting('{name}.{key}') AS {kind}[])" + ' COLLATE "C"' * (kind == "text"))
        self._definitions[name] = f"SELECT * FROM unnest({', '.join(arrays)}) AS cells ({', '.join(types)})"

    def _keep(self, name: str, text: str) -> None:
        if not self._session.has_temporary_tables:
            return
        with self._explained():
            self._make_empty(name, text)
            # Only where it reaches an input, as many subtransactions that write slow a whole server.
            with self._session.read_only() if any(source in text for source in self._sources) else nullcontext():
                self._session.run(f"INSERT INTO {name} {text}")
            self._session.run(f"ANALYZE {name}")

    def _make_empty(self, name: str, text: str) -> None:
        """Even a dropped table stays locked, and a whole server has only some thousands of locks. So reuse them."""
        create = f"CREATE TEMPORARY TABLE {name} AS {text} WITH NO DATA"
        with self._session.connection.transaction(force_rollback=True):
            self._session.run(create)
            [(self._shapes[name],)] = self._session.run(_SHAPE, [name])
        spare = self._emptied.get(self._shapes[name])
        self._session.run(f"ALTER TABLE {spare.pop()} RENAME TO {name}" if spare else create)

    def _release(self, name: str) -> None:
        if name in self._shapes and self._session.is_usable:  # or a second error would hide the first
            with self._explained():
                self._session.run(f"TRUNCATE {name}")
            self._emptied.setdefault(self._shapes.pop(name), []).append(name)

    def _result(self, text: str) -> pa.Table:
        if not self._session.has_temporary_tables and (needed := self._lineage(self._names_in(text))):
            stages = ", ".join(f"{name} AS MATERIALIZED ({self._definitions[name]})" for name in needed)
            text = f"WITH {stages} {text}"
        with self._explained(), self._session.read_only():
            cursor = self._session.run(text)
            rows = cursor.fetchall()
        columns = {}
        for place, column in enumerate(cursor.description or ()):
            values, kind = [row[place] for row in rows], psycopg.postgres.types[column.type_code].name
            if kind == "numeric":
                values, kind = [None if each is None else float(each) for each in values], "float8"
            columns[column.name] = pa.array(values, _FETCHED.get(kind, "string" if kind == "text" else None))
        return pa.table(columns)

    @contextmanager
    def _explained(self, label: str | None = None) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            cause = self._session.address.censored(error.diag.message_primary or str(error))
            raise self._session.stopped(error) or self._failure(cause, label) from None
