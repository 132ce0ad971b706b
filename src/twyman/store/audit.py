"""Who changed what, when and why."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, insert, select

from twyman.store.schema import audit as table
from twyman.store.schema import columns_for


@dataclass(frozen=True)
class Entry:
    time: datetime
    actor: str
    action: str
    subject: str  # such as `experiments.new-checkout` or `keys.1a2b3c4d`
    reason: str
    detail: dict[str, Any]


def add(connection: Connection, environment: str, entries: Sequence[Entry]) -> None:
    connection.execute(insert(table), [vars(each) | {"environment": environment} for each in entries])


def newest(connection: Connection, environment: str, subject: str | None, *, limit: int, skip: int = 0) -> list[Entry]:
    rows = select(*columns_for(Entry, table)).where(table.c.environment == environment)
    if subject is not None:
        rows = rows.where(table.c.subject == subject)
    return [Entry(*row) for row in connection.execute(rows.order_by(table.c.id.desc()).limit(limit).offset(skip))]
