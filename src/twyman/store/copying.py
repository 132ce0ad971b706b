"""Copies every table from SQLite to PostgreSQL, and reads both again to compare them."""

from hashlib import blake2b
from typing import Any

from sqlalchemy import JSON, Connection, MetaData, Table, event, exc, func, insert, select

from twyman.errors import InputError
from twyman.store.database import cause

_ROWS_AT_ONCE = 100  # a scorecard may have megabytes
_OF_ONE_SERVER = {"alembic_version", "servers", "jobs", "uploads", "upload_parts"}  # the last three end when it stops


def _tables(connection: Connection, only: list[str] | None = None) -> dict[str, Table]:
    """As the database has them, so that none is missed. Each comes after those that it refers to."""
    found = MetaData()

    @event.listens_for(found, "column_reflect")
    def keep_nulls(_inspector: object, _table: object, column: dict[str, Any]) -> None:
        if isinstance(column["type"], JSON):
            column["type"] = JSON(none_as_null=column["nullable"])

    found.reflect(connection, only=only)
    return {table.name: table for table in found.sorted_tables if table.name not in _OF_ONE_SERVER}


def copy(source: Connection, target: Connection) -> dict[str, int]:
    """The rows of each table. Both must have today's schema."""
    ours = _tables(source)
    theirs, counts = _tables(target, list(ours)), {}
    for name, table in ours.items():
        if target.execute(select(theirs[name]).limit(1)).first():
            raise InputError(f"The database is in use: its table {name} has rows. Give --database a new, empty one.")
        try:
            for rows in source.execute(select(table)).mappings().partitions(_ROWS_AT_ONCE):
                target.execute(insert(theirs[name]), [dict(row) for row in rows])
        except exc.DataError as error:
            raise InputError(f"PostgreSQL refuses a row of the table {name}: {cause(error)}. Correct it.") from None
        if (numbered := theirs[name].autoincrement_column) is not None:
            target.execute(select(func.setval(func.pg_get_serial_sequence(name, numbered.name), func.max(numbered))))
        counts[name], _ = contents = _contents(source, table)
        if _contents(target, theirs[name]) != contents:
            raise InputError(f"The table {name} did not arrive as it was. Check that the database's encoding is UTF8.")
    return counts


def _contents(connection: Connection, table: Table) -> tuple[int, int]:
    """The number of rows, and a digest that their order does not change."""
    count = digest = 0
    for row in connection.execute(select(table).execution_options(yield_per=_ROWS_AT_ONCE)):
        count, digest = count + 1, digest + int.from_bytes(blake2b(repr(tuple(row)).encode(), digest_size=16).digest())
    return count, digest
