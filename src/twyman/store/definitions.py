"""The versions of each experiment, flag, metric and source. A row is never changed or removed."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, func, insert, select, tuple_

from twyman.store.schema import columns_for
from twyman.store.schema import definitions as table


@dataclass(frozen=True)
class Definition:
    section: str  # a top-level key of the spec
    name: str
    version: int
    body: Any  # as the user wrote it; None once it is removed
    position: int  # in its file
    revision: int
    created_at: datetime


_ROWS = select(*columns_for(Definition, table))


def latest(connection: Connection, environment: str) -> list[Definition]:
    here, identity = table.c.environment == environment, (table.c.section, table.c.name)
    newest = select(*identity, func.max(table.c.version)).where(here).group_by(*identity).correlate(None)
    rows = _ROWS.where(here, tuple_(*identity, table.c.version).in_(newest)).order_by(table.c.position, table.c.name)
    return [Definition(*row) for row in connection.execute(rows)]


def versions(connection: Connection, environment: str, section: str, name: str) -> list[Definition]:
    rows = _ROWS.where(table.c.environment == environment, table.c.section == section, table.c.name == name)
    return [Definition(*row) for row in connection.execute(rows.order_by(table.c.version))]


def add(connection: Connection, environment: str, added: Sequence[Definition]) -> None:
    connection.execute(insert(table), [vars(each) | {"environment": environment} for each in added])
