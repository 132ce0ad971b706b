"""People and their sessions."""

import sqlalchemy as sa
from alembic import op

revision = "5"
down_revision = "4"


def upgrade() -> None:
    op.create_table(
        "people",
        sa.Column("email", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("password", sa.Text),
        sa.Column("issuer", sa.Text),
        sa.Column("subject", sa.Text),
        sa.Column("signed_in_at", sa.DateTime),
        sa.Column("removed_at", sa.DateTime),
        sa.PrimaryKeyConstraint("email", name="pk_people"),
    )
    op.create_table(
        "sign_in_links",
        *(sa.Column(name, sa.Text, nullable=False) for name in ("digest", "email", "made_by")),
        sa.Column("expires_at", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_sign_in_links"),
    )
    op.create_table(
        "sessions",
        *(sa.Column(name, sa.Text, nullable=False) for name in ("digest", "email", "address", "user_agent")),
        *(sa.Column(name, sa.DateTime, nullable=False) for name in ("created_at", "seen_at", "expires_at")),
        sa.PrimaryKeyConstraint("digest", name="pk_sessions"),
    )
    op.create_table(
        "known_browsers",
        sa.Column("email", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("email", "digest", name="pk_known_browsers"),
    )
    op.create_table(
        "sign_in_attempts",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("counter", sa.Text, nullable=False),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_sign_in_attempts"),
    )
    op.create_index("ix_sign_in_attempts_counter", "sign_in_attempts", ["counter"])
    op.create_table(
        "people_audit",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("time", sa.DateTime, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("actor", "action", "subject", "reason")),
        sa.Column("detail", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_people_audit"),
    )
