"""Searching the audit log. People belong to no environment, so their entries have a table of their own."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import JSON, Column, Connection, Integer, Select, Table, Text, func, insert, or_, select

from twyman.store.audit import Entry
from twyman.store.schema import Instant, audit, columns_for, metadata

_SEARCHED = ("actor", "action", "subject", "reason")
_MOST_WORDS = 20

people_audit = Table(
    "people_audit",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("time", Instant, nullable=False),
    *(Column(name, Text, nullable=False) for name in _SEARCHED),
    Column("detail", JSON, nullable=False),
)


def add_about_people(connection: Connection, entry: Entry) -> None:
    connection.execute(insert(people_audit).values(**vars(entry)))


def count(connection: Connection, environment: str | None, words: str) -> int:
    return connection.scalar(select(func.count()).select_from(_matching(environment, words).subquery())) or 0


def newest(
    connection: Connection, environment: str | None, words: str, *, limit: int | None = None, skip: int = 0
) -> Iterator[Entry]:
    """Without an environment, the entries about people."""
    return (Entry(*row) for row in connection.execute(_matching(environment, words).limit(limit).offset(skip)))


def _matching(environment: str | None, words: str) -> Select[*tuple[Any, ...]]:
    table = audit if environment else people_audit
    rows = select(*columns_for(Entry, table)).order_by(table.c.id.desc())
    for word in words.split()[:_MOST_WORDS]:
        rows = rows.where(or_(*(table.c[name].icontains(word, autoescape=True) for name in _SEARCHED)))
    return rows.where(table.c.environment == environment) if environment else rows
