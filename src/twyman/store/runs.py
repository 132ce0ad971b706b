"""Runs: one for each start or restart of an experiment."""

from dataclasses import asdict
from typing import Any

import msgspec
from pydantic import TypeAdapter
from sqlalchemy import Connection, Row, func, insert, select, tuple_, update

from twyman.lifecycle.course import Course
from twyman.lifecycle.run import Run as Run
from twyman.lifecycle.served import Served
from twyman.store.schema import runs as table

_SERVED = TypeAdapter(Served)
_OWN_COLUMNS = ("state", "version", "salt")


def latest(connection: Connection, environment: str) -> dict[str, Run]:
    here = table.c.environment == environment
    newest = select(table.c.experiment, func.max(table.c.version)).where(here).group_by(table.c.experiment)
    rows = select(table).where(here, tuple_(table.c.experiment, table.c.version).in_(newest.correlate(None)))
    return {row.experiment: _run(row) for row in connection.execute(rows)}


def of(connection: Connection, environment: str, experiment: str) -> list[Run]:
    rows = select(table).where(table.c.environment == environment, table.c.experiment == experiment)
    return [_run(row) for row in connection.execute(rows.order_by(table.c.version))]


def last(connection: Connection, environment: str, experiment: str) -> Run | None:
    rows = select(table).where(table.c.environment == environment, table.c.experiment == experiment)
    return next(map(_run, connection.execute(rows.order_by(table.c.version.desc()).limit(1)).all()), None)


def add(connection: Connection, environment: str, run: Run) -> None:
    fixed = {"experiment": run.experiment, "started_at": run.started_at}
    connection.execute(insert(table).values(environment=environment, **fixed, **_state(run)))


def save(connection: Connection, environment: str, run: Run) -> None:
    row = table.c.environment == environment, table.c.experiment == run.experiment
    connection.execute(update(table).where(*row, table.c.version == run.served.version).values(_state(run)))


def _state(run: Run) -> dict[str, Any]:
    serving = asdict(run.served)
    own = {name: serving.pop(name) for name in _OWN_COLUMNS}
    course = msgspec.to_builtins(run.course)
    own |= {"serving": serving, "course": course, "definition": run.definition}
    return own | {"ended_at": run.ended_at, "revision": run.revision}


def _run(row: Row[Any]) -> Run:
    served = _SERVED.validate_python(row.serving | {name: getattr(row, name) for name in _OWN_COLUMNS})
    course = msgspec.convert(row.course or {}, Course)
    return Run(row.experiment, served, row.definition, row.started_at, row.ended_at, row.revision, course)
