"""Signed-in browsers, of whose cookies only a digest is kept, and recent attempts to sign in."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import Column, Connection, Index, Integer, Table, Text, delete, func, insert, select, update

from twyman.store.schema import Instant, metadata

table = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("email", Text, nullable=False),
    Column("address", Text, nullable=False),
    Column("user_agent", Text, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("seen_at", Instant, nullable=False),
    Column("expires_at", Instant, nullable=False),
)

known_browsers = Table(
    "known_browsers",
    metadata,
    Column("email", Text, primary_key=True),
    Column("digest", Text, primary_key=True),
)

attempts = Table(
    "sign_in_attempts",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("counter", Text, nullable=False),
    Column("time", Instant, nullable=False),
    Index("ix_sign_in_attempts_counter", "counter"),
)


@dataclass(frozen=True)
class Session:
    digest: str
    email: str
    address: str
    user_agent: str
    created_at: datetime
    seen_at: datetime
    expires_at: datetime


def add(connection: Connection, session: Session) -> None:
    connection.execute(delete(table).where(table.c.expires_at <= session.created_at))
    connection.execute(insert(table).values(**asdict(session)))


def current(connection: Connection, now: datetime, **matching: str) -> list[Session]:
    rows = select(table).filter_by(**matching).where(table.c.expires_at > now).order_by(table.c.seen_at.desc())
    return [Session(*row) for row in connection.execute(rows)]


def touch(connection: Connection, digest: str, now: datetime) -> None:
    connection.execute(update(table).where(table.c.digest == digest).values(seen_at=now))


def end(connection: Connection, email: str, digest: str) -> bool:
    return connection.execute(delete(table).filter_by(email=email, digest=digest)).rowcount > 0


def end_all(connection: Connection, email: str, *, besides: str = "") -> None:
    connection.execute(delete(table).where(table.c.email == email, table.c.digest != besides))


def is_known(connection: Connection, email: str, browser: str) -> bool:
    return connection.execute(select(known_browsers).filter_by(email=email, digest=browser)).first() is not None


def remember(connection: Connection, email: str, browser: str) -> None:
    if not is_known(connection, email, browser):
        connection.execute(insert(known_browsers).values(email=email, digest=browser))


def forget_browsers(connection: Connection, email: str) -> None:
    connection.execute(delete(known_browsers).filter_by(email=email))


def count_attempts(connection: Connection, counter: str, since: datetime) -> int:
    return connection.scalar(select(func.count()).where(attempts.c.counter == counter, attempts.c.time > since)) or 0


def add_attempt(connection: Connection, counters: Iterable[str], now: datetime, since: datetime) -> list[int]:
    connection.execute(delete(attempts).where(attempts.c.time <= since))
    # One at a time, since SQLite has RETURNING only from 3.35.
    added = [connection.execute(insert(attempts).values(counter=counter, time=now)) for counter in counters]
    return [id for each in added for id in each.inserted_primary_key or ()]


def drop_attempts(connection: Connection, ids: Iterable[int]) -> None:
    connection.execute(delete(attempts).where(attempts.c.id.in_(ids)))
