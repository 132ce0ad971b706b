"""People, and the one-time links by which they choose a password."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy import Column, Connection, Table, Text, delete, insert, select, update

from twyman.store.schema import Instant, columns_for, metadata

Role = Literal["viewer", "experimenter", "admin"]

table = Table(
    "people",
    metadata,
    Column("email", Text, primary_key=True),  # in lower case
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("password", Text),  # argon2's hash
    Column("issuer", Text),
    Column("subject", Text),  # what that OpenID provider calls the person
    Column("signed_in_at", Instant),
    Column("removed_at", Instant),  # the row stays, so that an allowed domain does not let the person back in
)

links = Table(
    "sign_in_links",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("email", Text, nullable=False),
    Column("made_by", Text, nullable=False),
    Column("expires_at", Instant, nullable=False),
)


@dataclass(frozen=True)
class Person:
    email: str
    name: str
    role: Role
    has_password: bool
    signed_in_at: datetime | None  # None until the invitation is taken up


@dataclass(frozen=True)
class Credentials:
    password: str | None
    issuer: str | None
    subject: str | None
    removed_at: datetime | None


_PRESENT = select(table.c.email, table.c.name, table.c.role, table.c.password.is_not(None), table.c.signed_in_at).where(
    table.c.removed_at.is_(None)
)


def everyone(connection: Connection) -> list[Person]:
    return [Person(*row) for row in connection.execute(_PRESENT.order_by(table.c.email))]


def find(connection: Connection, email: str) -> Person | None:
    row = connection.execute(_PRESENT.where(table.c.email == email)).first()
    return Person(*row) if row else None


def admins(connection: Connection, *, lock: bool = False) -> list[str]:
    """Those who have joined. With `lock`, two admins cannot remove each other at once."""
    rows = _PRESENT.where(table.c.role == "admin", table.c.signed_in_at.is_not(None)).order_by(table.c.email)
    return list(connection.scalars(rows.with_for_update() if lock else rows))


def credentials(connection: Connection, email: str) -> Credentials | None:
    """Of the removed too."""
    columns = columns_for(Credentials, table)
    row = connection.execute(select(*columns).where(table.c.email == email)).first()
    return Credentials(*row) if row else None


def add(connection: Connection, email: str, name: str, role: Role) -> None:
    """In place of a removed person, if there is one."""
    connection.execute(delete(table).where(table.c.email == email))
    connection.execute(insert(table).values(email=email, name=name, role=role))


def change(connection: Connection, email: str, **values: object) -> None:
    connection.execute(update(table).where(table.c.email == email).values(**values))


def add_link(connection: Connection, digest: str, email: str, made_by: str, expires_at: datetime) -> None:
    connection.execute(insert(links).values(digest=digest, email=email, made_by=made_by, expires_at=expires_at))


def linked(connection: Connection, digest: str, now: datetime) -> str | None:
    """Whose link this is, while it lasts."""
    email: str | None = connection.scalar(
        select(links.c.email).where(links.c.digest == digest, links.c.expires_at > now)
    )
    return email


def drop_links(connection: Connection, **matching: str) -> int:
    return connection.execute(delete(links).filter_by(**matching)).rowcount
