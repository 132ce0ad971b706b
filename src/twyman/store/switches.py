"""Flags' off switches. They are kept apart from the definitions, so that applying a file never undoes one."""

from dataclasses import asdict, dataclass

from sqlalchemy import Connection, delete, insert, select

from twyman.store.schema import switches as table


@dataclass(frozen=True)
class Switch:
    flag: str
    off: bool
    revision: int


def by_flag(connection: Connection, environment: str) -> dict[str, Switch]:
    rows = select(table.c.flag, table.c.off, table.c.revision).where(table.c.environment == environment)
    return {row.flag: Switch(*row) for row in connection.execute(rows)}


def save(connection: Connection, environment: str, switch: Switch) -> None:
    connection.execute(delete(table).where(table.c.environment == environment, table.c.flag == switch.flag))
    connection.execute(insert(table).values(environment=environment, **asdict(switch)))
