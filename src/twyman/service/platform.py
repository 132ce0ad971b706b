"""What every use case is handed: the store, the clock, and the one way to change anything."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property, partial

from sqlalchemy import Connection

from twyman.service.operator import Operator
from twyman.service.outside import AllowedFolders
from twyman.service.workspace import Workspace
from twyman.store import audit, environments
from twyman.store.database import Database

SERVER = "twyman"  # the actor of all that the platform does by itself

Clock = Callable[[], datetime]

system_clock = partial(datetime.now, UTC)


@dataclass(frozen=True)
class Actor:
    """Whoever acts, and the one environment that they act in."""

    name: str
    environment: str


@dataclass
class Change:
    connection: Connection
    environment: str
    revision: int
    now: datetime
    recorded: list[tuple[str, str, dict[str, object]]] = field(default_factory=list)

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace.load(self.connection, self.environment)

    def record(self, action: str, subject: str, **detail: object) -> None:
        self.recorded.append((action, subject, detail))


@dataclass
class Platform:
    database: Database
    allowed: AllowedFolders = field(default_factory=AllowedFolders)
    clock: Clock = system_clock
    listeners: list[Callable[[], None]] = field(default_factory=list)  # called after each change that is made here
    operator: Operator = field(default_factory=Operator)

    @contextmanager
    def change(self, actor: Actor, reason: str) -> Iterator[Change]:
        """One transaction, with its audit entries. One that records nothing is rolled back, so none goes unrecorded."""
        with self.database.writing() as connection:
            revision = environments.advance(connection, actor.environment)
            change = Change(connection, actor.environment, revision, self.clock())
            yield change
            if not change.recorded:
                connection.rollback()
                return
            entries = [
                audit.Entry(change.now, actor.name, action, subject, reason, detail)
                for action, subject, detail in change.recorded
            ]
            audit.add(connection, actor.environment, entries)
        for listener in self.listeners:
            listener()

    def workspace(self, environment: str) -> Workspace:
        with self.database.reading() as connection:
            return Workspace.load(connection, environment)

    def audit_log(
        self, environment: str, subject: str | None = None, limit: int = 100, skip: int = 0
    ) -> list[audit.Entry]:
        with self.database.reading() as connection:
            return audit.newest(connection, environment, subject, limit=limit, skip=skip)
