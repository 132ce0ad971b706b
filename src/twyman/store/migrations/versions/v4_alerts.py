"""Alerts, and the platform's health."""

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

revision = "4"
down_revision = "3"


def _environment(table: str) -> Column[str]:
    return Column("environment", Text, ForeignKey("environments.name", name=f"fk_{table}_environment"), nullable=False)


def upgrade() -> None:
    op.create_table(
        "alerts",
        Column("id", Integer),
        _environment("alerts"),
        Column("kind", Text, nullable=False),
        Column("identity", Text, nullable=False),
        Column("experiment", Text),
        Column("title", Text, nullable=False),
        Column("body", Text, nullable=False),
        Column("path", Text, nullable=False),
        Column("created_at", DateTime, nullable=False),
        Column("is_routed", Boolean, nullable=False),
        PrimaryKeyConstraint("id", name="pk_alerts"),
        UniqueConstraint("environment", "identity", name="uq_alerts_environment"),
    )
    op.create_index("ix_alerts_is_routed", "alerts", ["is_routed"])
    op.create_table(
        "deliveries",
        Column("alert", Integer, ForeignKey("alerts.id", name="fk_deliveries_alert"), autoincrement=False),
        Column("destination", Text),
        Column("state", Text, nullable=False),
        Column("attempts", Integer, nullable=False),
        Column("time", DateTime, nullable=False),
        Column("error", Text),
        PrimaryKeyConstraint("alert", "destination", name="pk_deliveries"),
    )
    op.create_index("ix_deliveries_state", "deliveries", ["state"])
    op.create_table(
        "memos",
        _environment("memos"),
        Column("topic", Text),
        Column("name", Text),
        Column("body", JSON, nullable=False),
        PrimaryKeyConstraint("environment", "topic", "name", name="pk_memos"),
    )
