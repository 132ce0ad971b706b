"""Runs: one for each start or restart of an experiment."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Connection, Row, func, insert, select, tuple_, update

from twyman.lifecycle.served import Served
from twyman.store.schema import runs as table

_SERVED = TypeAdapter(Served)
_OWN_COLUMNS = ("state", "version", "salt")


@dataclass(frozen=True)
class Run:
    experiment: str
    served: Served
    definition: dict[str, Any]  # a spec of this experiment and its decision metrics, as they were at the start
    started_at: datetime
    ended_at: datetime | None
    revision: int

    @property
    def is_running(self) -> bool:
        return self.served.state == "running"

    @property
    def is_warming_up(self) -> bool:
        return self.is_running and (self.served.requests < 1 or bool(self.served.audience))


def latest(connection: Connection, environment: str) -> dict[str, Run]:
    here = table.c.environment == environment
    newest = select(table.c.experiment, func.max(table.c.version)).where(here).group_by(table.c.experiment)
    rows = select(table).where(here, tuple_(table.c.experiment, table.c.version).in_(newest.correlate(None)))
    return {row.experiment: _run(row) for row in connection.execute(rows)}


def of(connection: Connection, environment: str, experiment: str) -> list[Run]:
    rows = select(table).where(table.c.environment == environment, table.c.experiment == experiment)
    return [_run(row) for row in connection.execute(rows.order_by(table.c.version))]


def add(connection: Connection, environment: str, run: Run) -> None:
    fixed = {"experiment": run.experiment, "definition": run.definition, "started_at": run.started_at}
    connection.execute(insert(table).values(environment=environment, **fixed, **_state(run)))


def save(connection: Connection, environment: str, run: Run) -> None:
    """Its start and its definition never change."""
    row = table.c.environment == environment, table.c.experiment == run.experiment
    connection.execute(update(table).where(*row, table.c.version == run.served.version).values(_state(run)))


def _state(run: Run) -> dict[str, Any]:
    serving = asdict(run.served)
    own = {name: serving.pop(name) for name in _OWN_COLUMNS}
    return own | {"serving": serving, "ended_at": run.ended_at, "revision": run.revision}


def _run(row: Row[Any]) -> Run:
    served = _SERVED.validate_python(row.serving | {name: getattr(row, name) for name in _OWN_COLUMNS})
    return Run(row.experiment, served, row.definition, row.started_at, row.ended_at, row.revision)
