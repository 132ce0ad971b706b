"""The outbox: every alert, and how far it has come towards each destination."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Literal

from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Connection,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
    func,
    insert,
    select,
    update,
)
from sqlalchemy.dialects import postgresql, sqlite

from twyman.store.schema import Instant, columns_for, environment_column, metadata

Kind = Literal["abort", "block", "hold", "loss", "verdict", "failure", "approval", "digest", "health", "test"]
State = Literal["waiting", "sent", "failed", "refused"]

alerts = Table(
    "alerts",
    metadata,
    Column("id", Integer, primary_key=True),
    environment_column(),
    Column("kind", Text, nullable=False),
    Column("identity", Text, nullable=False),
    Column("experiment", Text),
    Column("title", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("path", Text, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("is_routed", Boolean, nullable=False),
    UniqueConstraint("environment", "identity"),
    Index("ix_alerts_is_routed", "is_routed"),
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("alert", Integer, ForeignKey("alerts.id"), primary_key=True, autoincrement=False),
    Column("destination", Text, primary_key=True),
    Column("state", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("time", Instant, nullable=False),
    Column("error", Text),
    Index("ix_deliveries_state", "state"),
)


@dataclass(frozen=True)
class Alert:
    kind: Kind
    identity: str  # in one environment, an alert that repeats one is dropped
    experiment: str | None
    title: str
    body: str
    path: str  # of the page with the evidence


@dataclass(frozen=True)
class Queued(Alert):
    id: int
    environment: str
    created_at: datetime
    is_routed: bool  # its destinations have been chosen, if it has any


@dataclass(frozen=True)
class Delivery:
    alert: int
    destination: str  # a route's name or an owner's address, and never a URL
    state: State
    attempts: int
    time: datetime  # of the next attempt while it waits, and else of the outcome
    error: str | None = None


_QUEUED = select(*columns_for(Queued, alerts))


def add(connection: Connection, environment: str, alert: Alert, now: datetime) -> None:
    inserting = (sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert)(alerts)
    row = vars(alert) | {"environment": environment, "created_at": now, "is_routed": False}
    connection.execute(inserting.values(row).on_conflict_do_nothing())


def newest(
    connection: Connection, environment: str, experiment: str | None, *, only_failed: bool, limit: int, skip: int
) -> list[Queued]:
    rows = _QUEUED.where(alerts.c.environment == environment)
    if experiment is not None:
        rows = rows.where(alerts.c.experiment == experiment)
    if only_failed:
        rows = rows.where(alerts.c.id.in_(select(deliveries.c.alert).where(deliveries.c.state == "failed")))
    return [Queued(*row) for row in connection.execute(rows.order_by(alerts.c.id.desc()).limit(limit).offset(skip))]


def unrouted(connection: Connection) -> list[Queued]:
    return [Queued(*row) for row in connection.execute(_QUEUED.where(alerts.c.is_routed.is_(False)))]


def route(connection: Connection, alert: int, planned: Sequence[Delivery]) -> None:
    """Does nothing if another has routed the alert meanwhile."""
    marking = update(alerts).where(alerts.c.id == alert, alerts.c.is_routed.is_(False)).values(is_routed=True)
    if connection.execute(marking).rowcount and planned:
        connection.execute(insert(deliveries), [vars(each) for each in planned])


def deliveries_of(connection: Connection, ids: Sequence[int]) -> dict[int, list[Delivery]]:
    rows = select(deliveries).where(deliveries.c.alert.in_(ids)).order_by(deliveries.c.destination)
    found: dict[int, list[Delivery]] = {each: [] for each in ids}
    for row in connection.execute(rows):
        found[row.alert].append(Delivery(*row))
    return found


def due(connection: Connection, now: datetime) -> list[tuple[Queued, Delivery]]:
    waiting = deliveries.c.state == "waiting", deliveries.c.time <= now
    rows = connection.execute(_QUEUED.add_columns(deliveries).join_from(alerts, deliveries).where(*waiting))
    width = len(fields(Queued))
    return [(Queued(*row[:width]), Delivery(*row[width:])) for row in rows]


def advance(connection: Connection, before: Delivery, after: Delivery) -> bool:
    """False, with nothing changed, if another has got there first."""
    same = [deliveries.c[name] == getattr(before, name) for name in ("alert", "destination", "state", "attempts")]
    return bool(connection.execute(update(deliveries).where(*same).values(vars(after))).rowcount)


def count_failed(connection: Connection, environment: str) -> int:
    return connection.scalar(select(func.count()).select_from(deliveries).where(_failed_in(environment))) or 0


def revive(connection: Connection, environment: str, now: datetime) -> int:
    """Gives every failed delivery its attempts again, and counts them."""
    failed = update(deliveries).where(_failed_in(environment))
    return connection.execute(failed.values(state="waiting", attempts=0, time=now)).rowcount


def _failed_in(environment: str) -> ColumnElement[bool]:
    ours = select(alerts.c.id).where(alerts.c.environment == environment)
    return (deliveries.c.state == "failed") & deliveries.c.alert.in_(ours)
