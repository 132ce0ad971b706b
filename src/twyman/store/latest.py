"""The last of something for every experiment at once, for lists."""

from sqlalchemy import Connection, func, select

from twyman.lifecycle.launch import Launch
from twyman.store import launches
from twyman.store.audit import Entry
from twyman.store.schema import audit, columns_for


def entries(connection: Connection, environment: str, action: str, subject: str | None = None) -> list[Entry]:
    """Each subject's last audit entry of this action."""
    last = select(func.max(audit.c.id)).where(audit.c.environment == environment, audit.c.action == action)
    last = last.where(audit.c.subject == subject) if subject else last
    rows = select(*columns_for(Entry, audit))
    rows = rows.where(audit.c.id.in_(last.group_by(audit.c.subject).correlate(None)))
    return [Entry(*row) for row in connection.execute(rows)]


def unmet_requests(connection: Connection, environment: str, key: str | None = None) -> dict[str, Launch]:
    """By experiment, the last request to start, where it has neither started nor been cancelled."""
    table = launches.launches
    last = select(func.max(table.c.number)).where(table.c.environment == environment, ~table.c.is_check)
    last = last.where(table.c.experiment == key) if key else last
    unmet = select(table.c.id).where(
        table.c.number.in_(last.group_by(table.c.experiment).correlate(None)),
        table.c.state.not_in(("started", "cancelled")),
    )
    found = (launches.get(connection, environment, each) for each in connection.scalars(unmet).all())
    return {each.experiment: each for each in found if each}
