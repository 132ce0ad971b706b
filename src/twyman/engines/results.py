"""Writes one report's rows to a table, in place of those that the same report left there before."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sqlglot import exp

from twyman.engines import POSTGRES_URLS, SPARK_URLS, adbc, is_spark, open_engine
from twyman.engines.base import EngineError
from twyman.engines.postgres.texts import storable
from twyman.errors import InputError, not_installed
from twyman.spec.connections import Address, Connection
from twyman.spec.location import refuse_url_as_table

KEY = "report_id"  # the last column. Its one value is ours, and holds no user's text

_Columns = dict[str, list[Any]]
_TYPES = {"string": "TEXT", "int64": "BIGINT", "double": "DOUBLE", "bool": "BOOLEAN"}


def write(rows: Any, table: str, to: object, folder: Path = Path()) -> None:
    """`rows` is an Arrow table. `to` is a `Connection`, or else an engine: a URL or a SparkSession."""
    failure = _failure(table)
    if address := _address(to, failure):
        _through_adbc(rows, table, address, folder, failure)
    elif _is_on_spark(to):
        from twyman.engines import results_spark

        results_spark.write(rows, table, to, failure)
    else:
        _through_psycopg(rows, table, str(to), failure)


def require_reachable(table: str, to: object, folder: Path = Path()) -> None:
    """Refuses a name or a database that `write` could not use, and changes nothing."""
    failure = _failure(table)
    if (address := _address(to, failure)) is None:
        adbc.table_named(table, "spark" if _is_on_spark(to) else "postgres")
        try:
            open_engine(to).close()
        except EngineError as error:
            raise EngineError(f"{failure}. {error}") from None
        return
    adbc.table_named(table, adbc.dialect_of(address.driver))
    file = adbc.sqlite_file(address, folder)
    if not (file and file.parent.is_dir() and not file.exists()):  # to connect would create it
        with adbc.connected(address, folder, failure, writes=True):
            pass


def _failure(table: str) -> str:
    refuse_url_as_table(table)
    return f"The results cannot be written to {table}"


def _is_on_spark(to: object) -> bool:
    return is_spark(to, "SparkSession") or str(to).startswith(SPARK_URLS)


def _address(to: object, failure: str) -> Address | None:
    """None for an engine, which is written to through its own driver."""
    if _is_on_spark(to):
        if not find_spec("pyspark"):
            raise not_installed(f"{failure}: Spark", "spark")
        return None
    if str(to).startswith(POSTGRES_URLS) and find_spec("psycopg"):
        return None
    if not (to and isinstance(to, Connection | str)):
        raise InputError(f"{failure}. Give a connection's name, a URL or a SparkSession as its database.")
    try:
        return (to if isinstance(to, Connection) else Connection(url=to)).resolved()
    except InputError as error:
        raise InputError(f"{failure}. {error}") from None


def require_same_columns(table: str, found: Sequence[str], ours: Sequence[str]) -> None:
    if [name.lower() for name in found] != list(ours):
        raise InputError(
            f"{table} exists, and its columns are not those of Twyman's results. It was left as it is. "
            "Name a table that does not exist yet."
        )


def _through_adbc(rows: Any, table: str, address: Address, folder: Path, failure: str) -> None:
    dialect = adbc.dialect_of(address.driver)
    name = adbc.table_named(table, dialect)
    rows = storable(rows) if dialect == "postgres" else rows
    with adbc.connected(address, folder, failure, writes=True) as connection, connection.cursor() as cursor:
        connection.adbc_connection.set_autocommit(False)  # which fails if the driver has no transactions

        def run(sql: str) -> None:
            cursor.adbc_statement.set_sql_query(sql)
            cursor.adbc_statement.execute_update()

        def fetch(sql: str) -> _Columns:
            with connection.cursor() as reading:
                reading.execute(sql)
                return dict(reading.fetch_arrow_table().to_pydict())

        _make_room(rows, table, dialect, run, fetch)
        within = {"db_schema_name": name.db, "catalog_name": name.catalog}
        cursor.adbc_ingest(name.name, rows, "append", **{key: part for key, part in within.items() if part})
        connection.commit()


def _through_psycopg(rows: Any, table: str, url: str, failure: str) -> None:
    import psycopg

    from twyman.engines.postgres.session import Session

    session = Session(url)
    try:
        with session.connection as connection, connection.cursor() as cursor:

            def fetch(sql: str) -> _Columns:
                found = cursor.execute(sql).fetchall()
                return {each.name: [row[n] for row in found] for n, each in enumerate(cursor.description or ())}

            # The session's snapshot is older than the lock, and would miss the rows of the writer before.
            connection.rollback()
            connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
            _make_room(rows, table, "postgres", cursor.execute, fetch)
            with cursor.copy(f"COPY {adbc.table_sql(table, 'postgres')} FROM STDIN") as copy:
                for row in storable(rows).to_pylist():
                    copy.write_row(list(row.values()))
        return
    except psycopg.Error as error:
        message = adbc.explained(failure, session.address, error)
    raise EngineError(message)


def _make_room(
    rows: Any, table: str, dialect: str | None, run: Callable[[str], object], fetch: Callable[[str], _Columns]
) -> None:
    """Within the caller's transaction: the table exists, is one of ours, and lacks this report."""
    name, identify = adbc.table_named(table, dialect), dialect is not None
    may_be_missing = True
    if dialect == "postgres":
        run("SELECT pg_advisory_xact_lock(hashtext('twyman results'))")  # or two writers would each add their rows
        # IF NOT EXISTS needs the right to create, even where the table exists.
        missing = exp.func("to_regclass", exp.convert(adbc.table_sql(table, dialect))).is_(exp.null())
        [may_be_missing] = fetch(exp.select(missing.as_("missing")).sql(dialect))["missing"]
    declared = [
        exp.ColumnDef(this=exp.to_identifier(each.name), kind=exp.DataType.build(_type_of(each, dialect)))
        for each in rows.schema
    ]
    create = exp.Create(this=exp.Schema(this=name, expressions=declared), kind="TABLE", exists=True)
    if may_be_missing:
        run(create.sql(dialect, identify=identify))
    nothing = exp.select("*").from_(name).where(exp.convert(1).eq(0))
    require_same_columns(table, list(fetch(nothing.sql(dialect, identify=identify))), rows.schema.names)
    run(exp.delete(name, where=exp.column(KEY).eq(rows[KEY][0].as_py())).sql(dialect, identify=identify))


def _type_of(field: Any, dialect: str | None) -> str:
    return _TYPES.get(str(field.type), "TEXT" if dialect == "sqlite" else "TIMESTAMPTZ")
