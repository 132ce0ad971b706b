"""What is read across all of an environment's experiments at once."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import Connection, func, select

from twyman.store.audit import Entry
from twyman.store.schema import audit, columns_for
from twyman.store.scorecards import Place, scorecards


def last_full(connection: Connection, environment: str) -> dict[Place, datetime]:
    """When each run's latest full scorecard was computed."""
    run = scorecards.c.experiment, scorecards.c.run
    rows = select(*run, func.max(scorecards.c.computed_at)).group_by(*run)
    rows = rows.where(scorecards.c.environment == environment, scorecards.c.is_full)
    return {Place(environment, key, number): time for key, number, time in connection.execute(rows)}


def entries(connection: Connection, environment: str, actions: Collection[str]) -> list[Entry]:
    """Of the audit log, the oldest first."""
    rows = select(*columns_for(Entry, audit)).order_by(audit.c.id)
    rows = rows.where(audit.c.environment == environment, audit.c.action.in_(actions))
    return [Entry(*row) for row in connection.execute(rows)]
