"""The event log: a durable queue in SQLite or PostgreSQL, compacted to Parquet."""

from twyman.store.events.disk import Unavailable
from twyman.store.events.log import EventLog
from twyman.store.events.opening import open_log
from twyman.store.events.snapshots import Snapshot
from twyman.store.events.writer import Overloaded

__all__ = ["EventLog", "Overloaded", "Snapshot", "Unavailable", "open_log"]
