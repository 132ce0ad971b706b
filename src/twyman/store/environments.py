"""Environments, each with the counter of its changes."""

from datetime import datetime

from sqlalchemy import Connection, insert, or_, select, update

from twyman.store.schema import environments as table

_REVISIONS = select(table.c.name, table.c.revision)


def revisions(connection: Connection) -> dict[str, int]:
    return {name: revision for name, revision in connection.execute(_REVISIONS)}  # noqa: C416, rows are not pairs


def advance(connection: Connection, name: str) -> int:
    """The next revision. Its row stays locked until the transaction ends, so changes happen one at a time."""
    counted = update(table).where(table.c.name == name).values(revision=table.c.revision + 1)
    revision: int | None = connection.scalar(counted.returning(table.c.revision))
    if revision is None:
        connection.execute(insert(table).values(name=name, revision=1))
    return revision or 1


def kept_from(connection: Connection, name: str) -> datetime | None:
    found: datetime | None = connection.scalar(select(table.c.kept_from).where(table.c.name == name))
    return found


def keep_from(connection: Connection, moment: datetime) -> None:
    earlier = or_(table.c.kept_from.is_(None), table.c.kept_from < moment)
    connection.execute(update(table).where(earlier).values(kept_from=moment))
