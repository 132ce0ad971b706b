"""Several servers: who is up, and the work and uploads that any of them may be asked for."""

from alembic import op
from sqlalchemy import Boolean, Column, DateTime, ForeignKey, Integer, LargeBinary, Text, UniqueConstraint

revision = "7"
down_revision = "6"


def upgrade() -> None:
    op.create_table(
        "servers",
        Column("id", Text, primary_key=True),
        *(Column(name, Text, nullable=False) for name in ("name", "settings")),
        Column("seen_at", DateTime(timezone=True), nullable=False),
        Column("leads", Boolean, nullable=False),
        Column("bulletin", LargeBinary),
    )
    op.create_table(
        "jobs",
        Column("number", Integer, primary_key=True),
        Column("id", Text, nullable=False),
        *(Column(name, Text, nullable=False) for name in ("environment", "owner", "server", "title", "next_page")),
        Column("identity", Text),
        *(Column(name, Text, nullable=False) for name in ("state", "progress", "error")),
        Column("changed_at", DateTime, nullable=False),
        Column("result", LargeBinary),
        UniqueConstraint("id", name="uq_jobs_id"),
    )
    op.create_table(
        "uploads",
        Column("id", Text, primary_key=True),
        *(Column(name, Text, nullable=False) for name in ("environment", "owner", "name", "ending", "job")),
        Column("size", Integer, nullable=False),
        Column("uploaded_at", DateTime, nullable=False),
        Column("expires_at", DateTime, nullable=False),
    )
    op.create_table(
        "upload_parts",
        Column("upload", Text, ForeignKey("uploads.id", ondelete="CASCADE"), primary_key=True),
        Column("number", Integer, primary_key=True, autoincrement=False),
        Column("content", LargeBinary, nullable=False),
    )
