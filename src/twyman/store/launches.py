"""Requests to start, with their gates and their salts; and approvals."""

from dataclasses import asdict, dataclass
from datetime import datetime

import msgspec
from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Index,
    Integer,
    Table,
    Text,
    delete,
    insert,
    select,
    update,
)

from twyman.lifecycle.launch import OPEN, Launch
from twyman.store.schema import Instant, columns_for, environment_column, metadata

launches = Table(
    "launches",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    environment_column(),
    Column("experiment", Text, nullable=False),
    Column("is_check", Boolean, nullable=False),
    Column("state", Text, nullable=False),
    Column("progress", Text, nullable=False),
    Column("body", JSON, nullable=False),
    Index("ix_launches_experiment", "environment", "experiment"),
    Index("ix_launches_state", "state"),
)

approvals = Table(
    "approvals",
    metadata,
    Column("number", Integer, primary_key=True),
    environment_column(),
    Column("experiment", Text, nullable=False),
    Column("plan", Text, nullable=False),
    Column("approver", Text, nullable=False),
    Column("time", Instant, nullable=False),
    Index("ix_approvals_experiment", "environment", "experiment"),
)

_OWN_COLUMNS = ("id", "experiment", "is_check", "state", "progress")


@dataclass(frozen=True)
class Approval:
    experiment: str
    plan: str
    approver: str
    time: datetime


def get(connection: Connection, environment: str, id: str) -> Launch | None:
    return next(iter(_where(connection, environment, launches.c.id == id)), None)


def of(connection: Connection, environment: str, experiment: str) -> list[Launch]:
    """The oldest first."""
    return _where(connection, environment, launches.c.experiment == experiment)


def unfinished(connection: Connection, environment: str) -> list[Launch]:
    return _where(connection, environment, launches.c.state.in_(OPEN))


def working(connection: Connection) -> list[tuple[str, str]]:
    """The environment and the id of each."""
    rows = select(launches.c.environment, launches.c.id).where(launches.c.state == "working")
    return [(row.environment, row.id) for row in connection.execute(rows.order_by(launches.c.number))]


def add(connection: Connection, environment: str, launch: Launch) -> None:
    """A check is kept only until the next request."""
    same = launches.c.environment == environment, launches.c.experiment == launch.experiment
    connection.execute(delete(launches).where(*same, launches.c.is_check))
    connection.execute(insert(launches).values(environment=environment, **_row(launch)))


def save(connection: Connection, launch: Launch) -> None:
    """One that has ended stays as it is."""
    own = launches.c.id == launch.id, launches.c.state.in_(OPEN)
    connection.execute(update(launches).where(*own).values(_row(launch)))


def set_progress(connection: Connection, id: str, progress: str) -> bool:
    """False once the work is no longer wanted."""
    wanted = launches.c.id == id, launches.c.state == "working"
    return connection.execute(update(launches).where(*wanted).values(progress=progress)).rowcount > 0


def approve(connection: Connection, environment: str, approval: Approval) -> None:
    connection.execute(insert(approvals).values(environment=environment, **asdict(approval)))


def approvals_of(connection: Connection, environment: str, experiment: str, plan: str) -> list[Approval]:
    own = approvals.c.environment == environment, approvals.c.experiment == experiment, approvals.c.plan == plan
    rows = select(*columns_for(Approval, approvals)).where(*own).order_by(approvals.c.number)
    return [Approval(*row) for row in connection.execute(rows)]


def _row(launch: Launch) -> dict[str, object]:
    body = msgspec.to_builtins(launch)
    return {name: body.pop(name) for name in _OWN_COLUMNS} | {"body": body}


def _where(connection: Connection, environment: str, test: ColumnElement[bool]) -> list[Launch]:
    rows = connection.execute(select(launches).where(launches.c.environment == environment, test).order_by("number"))
    return [msgspec.convert(row.body | {name: getattr(row, name) for name in _OWN_COLUMNS}, Launch) for row in rows]
