"""Long work that people wait for, so that any server can show it."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from sqlalchemy import Column, Connection, Integer, LargeBinary, Row, Table, Text, delete, insert, select, update

from twyman.store.schema import Instant, metadata

table = Table(
    "jobs",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("environment", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("server", Text, nullable=False),  # which does the work
    Column("title", Text, nullable=False),
    Column("next_page", Text, nullable=False),
    Column("identity", Text),
    Column("state", Text, nullable=False),
    Column("progress", Text, nullable=False),
    Column("error", Text, nullable=False),
    Column("changed_at", Instant, nullable=False),
    Column("result", LargeBinary),
)

_ABOUT = select(*(each for each in table.c if each is not table.c.result)).order_by(table.c.number)


def matching(connection: Connection, **equal: str) -> list[Row[Any]]:
    """The oldest first, without their results."""
    return list(connection.execute(_ABOUT.filter_by(**equal)))


def unfinished(connection: Connection, servers: Collection[str]) -> list[str]:
    """The owner of each."""
    wanted = table.c.state.in_(("waiting", "running")), table.c.server.in_(servers)
    return list(connection.scalars(select(table.c.owner).where(*wanted)))


def result(connection: Connection, id: str) -> bytes | None:
    found: bytes | None = connection.scalar(select(table.c.result).where(table.c.id == id))
    return found


def add(connection: Connection, **values: object) -> None:
    connection.execute(insert(table).values(state="waiting", progress="", error="", **values))


def change(connection: Connection, id: str, **values: object) -> None:
    connection.execute(update(table).where(table.c.id == id).values(**values))


def drop(connection: Connection, ids: Collection[str]) -> None:
    connection.execute(delete(table).where(table.c.id.in_(ids)))


def expire(connection: Connection, before: datetime) -> None:
    connection.execute(delete(table).where(table.c.changed_at < before))
