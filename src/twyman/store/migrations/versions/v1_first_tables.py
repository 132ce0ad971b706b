"""Environments, keys, definitions, runs, switches and the audit log."""

from alembic import op
from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    DateTime,
    ForeignKey,
    Integer,
    PrimaryKeyConstraint,
    Text,
    UniqueConstraint,
)
from sqlalchemy.schema import SchemaItem

revision = "1"
down_revision = None


def _in_environment(table: str, key: list[str], *items: SchemaItem) -> None:
    link = ForeignKey("environments.name", name=f"fk_{table}_environment")
    environment = Column("environment", Text, link, nullable=False)
    op.create_table(table, environment, *items, PrimaryKeyConstraint(*key, name=f"pk_{table}"))


def upgrade() -> None:
    op.create_table(
        "environments",
        Column("name", Text),
        Column("revision", Integer, nullable=False),
        Column("kept_from", DateTime),
        PrimaryKeyConstraint("name", name="pk_environments"),
    )
    _in_environment(
        "api_keys",
        ["id"],
        Column("id", Text),
        Column("scope", Text, nullable=False),
        Column("name", Text, nullable=False),
        Column("digest", Text, nullable=False),
        Column("created_at", DateTime, nullable=False),
        Column("revoked_at", DateTime),
        UniqueConstraint("digest", name="uq_api_keys_digest"),
    )
    _in_environment(
        "definitions",
        ["environment", "section", "name", "version"],
        Column("section", Text),
        Column("name", Text),
        Column("version", Integer, autoincrement=False),
        Column("body", JSON),
        Column("position", Integer, nullable=False),
        Column("revision", Integer, nullable=False),
        Column("created_at", DateTime, nullable=False),
    )
    _in_environment(
        "runs",
        ["environment", "experiment", "version"],
        Column("experiment", Text),
        Column("version", Integer, autoincrement=False),
        Column("state", Text, nullable=False),
        Column("salt", Text, nullable=False),
        Column("serving", JSON, nullable=False),
        Column("definition", JSON, nullable=False),
        Column("started_at", DateTime, nullable=False),
        Column("ended_at", DateTime),
        Column("revision", Integer, nullable=False),
    )
    _in_environment(
        "switches",
        ["environment", "flag"],
        Column("flag", Text),
        Column("off", Boolean, nullable=False),
        Column("revision", Integer, nullable=False),
    )
    _in_environment(
        "audit",
        ["id"],
        Column("id", Integer),
        Column("time", DateTime, nullable=False),
        Column("actor", Text, nullable=False),
        Column("action", Text, nullable=False),
        Column("subject", Text, nullable=False),
        Column("reason", Text, nullable=False),
        Column("detail", JSON, nullable=False),
    )
    op.create_index("ix_audit_subject", "audit", ["environment", "subject"])
