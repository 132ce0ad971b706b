"""The state of runs, and their stored scorecards."""

revision = "3"
down_revision = "2"


def upgrade() -> None:
    pass
