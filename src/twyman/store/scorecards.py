"""Stored scorecards: one small row for each run, and the packed reports apart from it."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import msgspec
from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Integer,
    LargeBinary,
    Table,
    Text,
    and_,
    delete,
    func,
    insert,
    select,
    update,
)

from twyman.lifecycle.cadence import Attempts
from twyman.lifecycle.headline import Headline
from twyman.lifecycle.looks import Ledger
from twyman.store.schema import Instant, columns_for, definitions, metadata, runs

KEPT = {True: 14, False: 1}  # full reports, and hourly ones


def _run_columns() -> list[Column[Any]]:
    return [
        Column("environment", Text, primary_key=True),
        Column("experiment", Text, primary_key=True),
        Column("run", Integer, primary_key=True, autoincrement=False),  # 0 for an experiment that was never started
    ]


standings = Table(
    "standings",
    metadata,
    *_run_columns(),
    Column("standing", JSON, nullable=False),
    Column("ledger", JSON, nullable=False),
    Column("is_requested", Boolean, nullable=False),
)

scorecards = Table(
    "scorecards",
    metadata,
    *_run_columns(),
    Column("computed_at", Instant, primary_key=True),
    Column("is_full", Boolean, primary_key=True),
    Column("basis", Integer, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("packed", LargeBinary, nullable=False),
)


@dataclass(frozen=True)
class Place:
    environment: str
    experiment: str
    run: int


@dataclass(frozen=True)
class Standing:
    headline: Headline | None = None
    revision: int = 1  # of its official looks
    basis: int = 0  # the environment's revision when it was computed
    reads: tuple[tuple[str, str], ...] = ()  # the definitions that it depends on
    attempts: Attempts = field(default_factory=Attempts)


@dataclass(frozen=True)
class Packed:
    computed_at: datetime
    is_full: bool
    basis: int
    revision: int
    packed: bytes


def standing(connection: Connection, place: Place) -> Standing:
    return msgspec.convert(connection.scalar(select(standings.c.standing).where(_at(standings, place))) or {}, Standing)


def ledger(connection: Connection, place: Place) -> Ledger:
    return msgspec.convert(connection.scalar(select(standings.c.ledger).where(_at(standings, place))) or {}, Ledger)


def of_latest_runs(
    connection: Connection, environment: str, keys: Collection[str] | None = None
) -> dict[Place, Standing]:
    """With `keys`, only those and any whose refresh was asked for."""
    own = runs.c.environment == environment, runs.c.experiment == standings.c.experiment
    latest = select(func.coalesce(func.max(runs.c.version), 0)).where(*own).scalar_subquery()
    rows = select(standings.c.experiment, standings.c.run, standings.c.standing)
    rows = rows.where(standings.c.environment == environment, standings.c.run == latest)
    if keys is not None:
        rows = rows.where(standings.c.experiment.in_(keys) | standings.c.is_requested)
    return {
        Place(environment, key, run): msgspec.convert(body, Standing) for key, run, body in connection.execute(rows)
    }


def edited_since(connection: Connection, environment: str, revision: int) -> dict[tuple[str, str], int]:
    """Each definition's last revision, if that is later."""
    item = definitions.c.section, definitions.c.name
    rows = select(*item, func.max(definitions.c.revision)).group_by(*item)
    rows = rows.where(definitions.c.environment == environment, definitions.c.revision > revision)
    return {(section, name): last for section, name, last in connection.execute(rows)}


def save(connection: Connection, place: Place, new: Standing, looks: Ledger | None = None) -> None:
    values = {"standing": msgspec.to_builtins(new), "is_requested": new.attempts.requested_at is not None}
    values |= {"ledger": msgspec.to_builtins(looks)} if looks else {}
    if not connection.execute(update(standings).where(_at(standings, place)).values(values)).rowcount:
        connection.execute(insert(standings).values(vars(place) | {"ledger": {}} | values))


def add(connection: Connection, place: Place, report: Packed) -> None:
    """It takes the place of the last of its day, so that the few which are kept cover many days."""
    alike, time = _at(scorecards, place) & (scorecards.c.is_full == report.is_full), scorecards.c.computed_at
    midnight = report.computed_at.replace(hour=0, minute=0, second=0, microsecond=0)
    connection.execute(delete(scorecards).where(alike, time >= midnight))
    connection.execute(insert(scorecards).values(vars(place) | vars(report)))
    kept = select(time).where(alike).order_by(time.desc()).limit(KEPT[report.is_full])
    connection.execute(delete(scorecards).where(alike, time.not_in(kept.correlate(None))))


def newest(connection: Connection, place: Place, *, full: bool, limit: int = 1) -> list[Packed]:
    rows = select(*columns_for(Packed, scorecards)).where(_at(scorecards, place))
    rows = rows.where(scorecards.c.is_full) if full else rows
    rows = rows.order_by(scorecards.c.computed_at.desc(), scorecards.c.is_full.desc()).limit(limit)
    return [Packed(*row) for row in connection.execute(rows)]


def _at(table: Table, place: Place) -> ColumnElement[bool]:
    return and_(*(table.c[name] == value for name, value in vars(place).items()))
