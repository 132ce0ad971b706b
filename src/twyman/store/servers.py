"""The servers on one PostgreSQL, and which of them leads. Every time here is by the database's clock."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    DateTime,
    LargeBinary,
    Table,
    Text,
    delete,
    func,
    select,
    text,
    update,
)
from sqlalchemy.dialects.postgresql import insert

from twyman.store.schema import metadata

LEASE = timedelta(seconds=5)  # a server that is silent for longer counts as down
_REMEMBERED = timedelta(hours=1)

table = Table(
    "servers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("settings", Text, nullable=False),  # a digest of those that every server must share
    Column("seen_at", DateTime(timezone=True), nullable=False),
    Column("leads", Boolean, nullable=False),
    Column("bulletin", LargeBinary),  # what the leader tells the others
)

_SILENCE = func.clock_timestamp() - table.c.seen_at
_IS_UP = _SILENCE < LEASE
_EVICT = text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
    "WHERE application_name = ANY(:ids) AND usename = current_user AND xact_start IS NOT NULL"
)


@dataclass(frozen=True)
class Server:
    id: str
    name: str
    settings: str
    is_up: bool
    leads: bool


def everyone(connection: Connection) -> list[Server]:
    rows = select(table.c.id, table.c.name, table.c.settings, _IS_UP, table.c.leads).order_by(table.c.name)
    return [Server(*row) for row in connection.execute(rows)]


def beat(connection: Connection, id: str, name: str, settings: str, bulletin: bytes | None) -> None:
    news = {"seen_at": func.clock_timestamp(), "bulletin": bulletin}
    row = insert(table).values(id=id, name=name, settings=settings, leads=False, **news)
    connection.execute(row.on_conflict_do_update(index_elements=[table.c.id], set_=news))


def leads(connection: Connection, id: str) -> bool:
    return bool(connection.scalar(select(table.c.leads).where(table.c.id == id)))


def take_over(connection: Connection, id: str) -> None:
    """Unless a leader is up. The caller holds the writers' lock, so no write of the old leader's is under way."""
    if not connection.scalar(select(table.c.id).where(table.c.leads, _IS_UP)):
        _appoint(connection, id)


def hand_over(connection: Connection, id: str) -> None:
    """To the next server that is up, in a ring, so that each has its turn. The caller holds the writers' lock."""
    others = select(table.c.id).where(_IS_UP, table.c.id != id).order_by(table.c.id < id, table.c.id)
    if leads(connection, id) and (successor := connection.scalar(others)):
        _appoint(connection, successor)


def _appoint(connection: Connection, id: str) -> None:
    connection.execute(update(table).where(table.c.leads | (table.c.id == id)).values(leads=table.c.id == id))


def bulletin(connection: Connection) -> bytes | None:
    found: bytes | None = connection.scalar(select(table.c.bulletin).where(table.c.leads))
    return found


def evict(connection: Connection, ids: Collection[str]) -> None:
    """Ends their transactions: one that hangs would keep its locks for ever. In time they are forgotten."""
    connection.execute(_EVICT, {"ids": list(ids)})
    connection.execute(delete(table).where(_SILENCE > _REMEMBERED, ~table.c.leads))


def leave(connection: Connection, id: str) -> None:
    connection.execute(delete(table).where(table.c.id == id))
