"""Keys, of which only a digest is kept."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy import Connection, insert, select, update

from twyman.store.schema import api_keys as table
from twyman.store.schema import columns_for

Scope = Literal["admin", "sdk", "browser", "ingest"]


@dataclass(frozen=True)
class Key:
    id: str
    environment: str
    scope: Scope
    name: str
    created_at: datetime
    revoked_at: datetime | None = None


def by_digest(connection: Connection) -> dict[str, Key]:
    """Every key, the oldest first."""
    columns = columns_for(Key, table)
    rows = connection.execute(select(table.c.digest, *columns).order_by(table.c.created_at, table.c.id))
    return {digest: Key(*values) for digest, *values in rows}


def add(connection: Connection, key: Key, digest: str) -> None:
    connection.execute(insert(table).values(**asdict(key), digest=digest))


def revoke(connection: Connection, key: Key, now: datetime) -> None:
    connection.execute(update(table).where(table.c.id == key.id).values(revoked_at=now))
