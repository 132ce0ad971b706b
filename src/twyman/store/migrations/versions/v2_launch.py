"""What leads up to a start."""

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

revision = "2"
down_revision = "1"


def _environment(table: str) -> Column[str]:
    return Column("environment", Text, ForeignKey("environments.name", name=f"fk_{table}_environment"), nullable=False)


def upgrade() -> None:
    op.create_table(
        "launches",
        Column("number", Integer),
        Column("id", Text, nullable=False),
        _environment("launches"),
        Column("experiment", Text, nullable=False),
        Column("is_check", Boolean, nullable=False),
        Column("state", Text, nullable=False),
        Column("progress", Text, nullable=False),
        Column("body", JSON, nullable=False),
        PrimaryKeyConstraint("number", name="pk_launches"),
        UniqueConstraint("id", name="uq_launches_id"),
    )
    op.create_index("ix_launches_experiment", "launches", ["environment", "experiment"])
    op.create_index("ix_launches_state", "launches", ["state"])
    op.create_table(
        "approvals",
        Column("number", Integer),
        _environment("approvals"),
        Column("experiment", Text, nullable=False),
        Column("plan", Text, nullable=False),
        Column("approver", Text, nullable=False),
        Column("time", DateTime, nullable=False),
        PrimaryKeyConstraint("number", name="pk_approvals"),
    )
    op.create_index("ix_approvals_experiment", "approvals", ["environment", "experiment"])
