"""Environments, each with the counter of its changes."""

from datetime import datetime

from sqlalchemy import Connection, insert, or_, select, update

from twyman.store.schema import environments as table

_REVISIONS = select(table.c.name, table.c.revision)


def revisions(connection: Connection) -> dict[str, int]:
    return {name: revision for name, revision in connection.execute(_REVISIONS)}  # noqa: C416, rows are not pairs


def advance(connection: Connection, name: str) -> int:
    """The next revision. Writers go one at a time, so no other can take it."""
    revision: int = (connection.scalar(select(table.c.revision).filter_by(name=name)) or 0) + 1
    row = update(table).filter_by(name=name) if revision > 1 else insert(table).values(name=name)
    connection.execute(row.values(revision=revision))
    return revision


def kept_from(connection: Connection, name: str) -> datetime | None:
    found: datetime | None = connection.scalar(select(table.c.kept_from).where(table.c.name == name))
    return found


def keep_from(connection: Connection, moment: datetime) -> None:
    earlier = or_(table.c.kept_from.is_(None), table.c.kept_from < moment)
    connection.execute(update(table).where(earlier).values(kept_from=moment))
