"""The state of runs, and their stored scorecards."""

from typing import Any

from alembic import op
from sqlalchemy import JSON, Boolean, Column, DateTime, Integer, LargeBinary, Text

revision = "3"
down_revision = "2"


def _run_columns() -> list[Column[Any]]:
    return [
        Column("environment", Text, primary_key=True),
        Column("experiment", Text, primary_key=True),
        Column("run", Integer, primary_key=True, autoincrement=False),
    ]


def upgrade() -> None:
    op.add_column("runs", Column("course", JSON))
    op.create_table(
        "standings",
        *_run_columns(),
        Column("standing", JSON, nullable=False),
        Column("ledger", JSON, nullable=False),
        Column("is_requested", Boolean, nullable=False),
    )
    op.create_table(
        "scorecards",
        *_run_columns(),
        Column("computed_at", DateTime, primary_key=True),
        Column("is_full", Boolean, primary_key=True),
        Column("basis", Integer, nullable=False),
        Column("revision", Integer, nullable=False),
        Column("packed", LargeBinary, nullable=False),
    )
