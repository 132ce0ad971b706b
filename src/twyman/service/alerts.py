"""Alerts: queued inside the transaction that causes them, and delivered afterwards."""

from datetime import datetime

from sqlalchemy import Connection

from twyman.store import alerts as outbox
from twyman.store.alerts import Alert

__all__ = ["Alert", "send"]


def send(connection: Connection, environment: str, alert: Alert, now: datetime) -> None:
    """A repeated `identity` is ignored."""
    outbox.add(connection, environment, alert, now)
