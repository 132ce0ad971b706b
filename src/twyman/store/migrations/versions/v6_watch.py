"""The watch's alarms."""

from alembic import op
from sqlalchemy import Column, Double, ForeignKey, Integer, Text

revision = "6"
down_revision = "5"


def upgrade() -> None:
    op.create_table(
        "alarms",
        Column("id", Integer, primary_key=True),
        Column("environment", Text, ForeignKey("environments.name"), nullable=False),
        Column("experiment", Text, nullable=False),
        Column("version", Integer, nullable=False),
        Column("variant", Text),
        Column("metric", Text),
        Column("evidence", Text, nullable=False),
        Column("p_value", Double, nullable=False),
    )
