"""A connection to any database that has an ADBC driver. No error that leaves here holds a secret."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError

from twyman.engines.base import EngineError
from twyman.errors import InputError, not_installed
from twyman.spec.connections import Address
from twyman.spec.location import refuse_url_as_table

_DIALECTS = {"postgresql": "postgres", "mssql": "tsql"}  # where sqlglot's name is not the driver's
_LONGEST_MESSAGE = 500


@contextmanager
def connected(address: Address, folder: Path, failure: str, *, writes: bool = False) -> Iterator[Any]:
    """A DB-API connection, in a transaction that is rolled back unless it is committed. `failure` opens an error."""
    try:
        import adbc_driver_manager as manager
        from adbc_driver_manager import dbapi
    except ImportError:
        raise not_installed(f"{failure}: a connection", "adbc") from None
    import pyarrow as pa

    url = address.url
    if file := sqlite_file(address, folder):
        if not (file.parent.is_dir() if writes else file.is_file()):
            raise EngineError(f"{failure}: there is no SQLite file {file}. Check the connection's path.")
        url = f"{file.as_uri()}?mode={'rwc' if writes else 'ro'}"
    try:
        with dbapi.connect(_library(address.driver), url, db_kwargs=address.options) as connection:
            if not writes and address.driver == "postgresql":
                with connection.cursor() as cursor:
                    cursor.adbc_statement.set_sql_query("SET TRANSACTION READ ONLY")
                    cursor.adbc_statement.execute_update()
            elif not writes:
                with suppress(manager.Error):  # not every driver has this
                    connection.adbc_connection.set_options(**{"adbc.connection.readonly": "true"})
            yield connection
        return
    except (manager.Error, pa.ArrowException, OSError) as error:
        message = explained(failure, address, error)
    raise EngineError(message)  # outside the handler, so that the driver's own error is not chained to it


def explained(failure: str, address: Address, error: Exception) -> str:
    if "[Driver Manager] Could not load" in str(error):
        cure = f"Install it, as with `pip install adbc-driver-{address.driver}`, or correct `driver`"
        return f"{failure}: there is no ADBC driver '{address.driver}'. {cure}."
    said = re.split(r"\s(?:LINE \d+:|Query was:)", address.censored(str(error)))[0]
    cause = " ".join(said.split())[:_LONGEST_MESSAGE].rstrip(".")
    return f"{failure}: {cause}. Check the connection and the names, and try again."


def sqlite_file(address: Address, folder: Path) -> Path | None:
    if address.driver != "sqlite":
        return None
    path = (address.url or "").removeprefix("sqlite:").removeprefix("file:").removeprefix("//")
    return (folder / Path(path).expanduser()).absolute()


def dialect_of(driver: str) -> str | None:
    name = _DIALECTS.get(driver, driver)
    return name if Dialect.get(name) else None


def table_sql(name: str, dialect: str | None) -> str:
    """The name as the database would read it in a query, in a form that can be nothing but a name."""
    return table_named(name, dialect).sql(dialect, identify=dialect is not None)


def table_named(name: str, dialect: str | None) -> exp.Table:
    refuse_url_as_table(name)
    try:
        found = exp.maybe_parse(name, into=exp.Table, dialect=dialect)
    except SqlglotError:
        found = None
    parts = found.parts if isinstance(found, exp.Table) else []
    keys = {key for key, value in found.args.items() if value} if found else set()
    if not (parts and all(isinstance(part, exp.Identifier) for part in parts) and keys <= {"this", "db", "catalog"}):
        raise InputError(
            f"'{name}' is not a table's name. Write it like schema.name, and quote a part as the database does."
        )
    assert isinstance(found, exp.Table)
    for part in parts if dialect else ():
        part.comments = None
        Dialect.get_or_raise(dialect).normalize_identifier(part)
    return found


def _library(driver: str) -> str:
    """A driver from PyPI keeps its library in its package. The manager finds any other by its manifest or its path."""
    package = f"adbc_driver_{driver}"
    locate = getattr(import_module(package), "_driver_path", None) if driver.isalnum() and find_spec(package) else None
    return str(locate()) if locate else driver
