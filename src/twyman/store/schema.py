"""The tables. A change here needs a migration in `migrations/versions`.

Every change counts its environment's `revision` up, and stamps the rows that it touches with the new number. One
counter thus orders the changes, tells a server that its memory is stale, and shows whether an edit is.
"""

from dataclasses import fields
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    ColumnElement,
    DateTime,
    Dialect,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)


class Instant(TypeDecorator[datetime]):
    """Kept as UTC without a zone, which every database stores alike."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


# SQLite can alter only the constraints that have names.
metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
    }
)


def columns_for(record: type, table: Table) -> list[ColumnElement[Any]]:
    """Those named as a dataclass's fields, in its order, so that `record(*row)` builds one."""
    return [table.c[each.name] for each in fields(record)]


def environment_column(*, primary_key: bool = False) -> Column[str]:
    return Column("environment", Text, ForeignKey("environments.name"), primary_key=primary_key, nullable=False)


environments = Table(
    "environments",
    metadata,
    Column("name", Text, primary_key=True),
    Column("revision", Integer, nullable=False),
    Column("kept_from", Instant),  # retention has removed the events before this
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Text, primary_key=True),
    environment_column(),
    Column("scope", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("digest", Text, nullable=False, unique=True),
    Column("created_at", Instant, nullable=False),
    Column("revoked_at", Instant),
)

definitions = Table(
    "definitions",
    metadata,
    environment_column(primary_key=True),
    Column("section", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("body", JSON(none_as_null=True)),  # not JSONB, which would reorder the variants
    Column("position", Integer, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("created_at", Instant, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    environment_column(primary_key=True),
    Column("experiment", Text, primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("state", Text, nullable=False),
    Column("salt", Text, nullable=False),
    Column("serving", JSON, nullable=False),
    Column("course", JSON),
    Column("definition", JSON, nullable=False),
    Column("started_at", Instant, nullable=False),
    Column("ended_at", Instant),
    Column("revision", Integer, nullable=False),
)

switches = Table(
    "switches",
    metadata,
    environment_column(primary_key=True),
    Column("flag", Text, primary_key=True),
    Column("off", Boolean, nullable=False),
    Column("revision", Integer, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("id", Integer, primary_key=True),
    environment_column(),
    Column("time", Instant, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("detail", JSON, nullable=False),
    Index("ix_audit_subject", "environment", "subject"),
)
