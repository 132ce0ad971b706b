"""The log's tables in PostgreSQL, and the one row that says which log they are."""

import secrets
from typing import NamedTuple

from twyman.errors import InputError
from twyman.store.events.shared.session import Session

VERSION = 1

# These tables are emptied as fast as they fill, so they are vacuumed by a count of rows, not by a share.
_BUSY = "WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 500, vacuum_truncate = false)"
_NUMBER = "number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY"
_TABLES = {
    "identity": "(version int, name text, origin oid, location text, adopted text, erasures bigint DEFAULT 0)",
    "requests": f"({_NUMBER}, environment text, batch bytea) {_BUSY}",
    "rejects": f"({_NUMBER}, environment text, received_at float8, reason text, event text)",
    "files": '(name text COLLATE "C" PRIMARY KEY, environment text, kind text, day text, rows bigint, bytes bigint,'
    " first float8, last float8)",
    "columns": "(environment text, kind text, state bytea, PRIMARY KEY (environment, kind))",
    "progress": "(queue text PRIMARY KEY, compacted bigint)",
    "uploads": f"(path text PRIMARY KEY) {_BUSY}",  # begun, and not yet committed
    "retired": f"(path text, due timestamptz DEFAULT now(), PRIMARY KEY (path, due)) {_BUSY}",
    "followers": "(name text PRIMARY KEY, position bigint, until timestamptz)",
    "unread": "(follower text REFERENCES @followers ON DELETE CASCADE, position bigint, path text, file bytea,"
    f" PRIMARY KEY (path, follower)) {_BUSY}",
}
_FINISH = (
    "ALTER TABLE @requests ALTER batch SET STORAGE EXTERNAL",  # compressing would cost more than it saves
    "CREATE INDEX ON @rejects (environment, number)",
    "CREATE INDEX ON @files (environment, kind, day)",
)


class Identity(NamedTuple):
    name: str
    location: str | None  # as the last server to start named it. None until the marker is there
    adopted: str | None  # the name of the SQLite queue that it took over
    is_restored: bool  # from a dump, which gives tables new numbers


def identity(session: Session) -> Identity:
    """Makes the tables where there are none. It needs the turn."""
    if not session.execute("SELECT to_regclass('@identity') IS NOT NULL").fetchone()[0]:
        renew(session)
    if session.execute("SELECT version FROM @identity").fetchone()[0] > VERSION:
        raise InputError("The database's event log is from a later Twyman than this one. Upgrade Twyman.")
    query = "SELECT name, location, adopted, origin <> '@identity'::regclass FROM @identity"
    return Identity(*session.execute(query).fetchone())


def renew(session: Session) -> None:
    with session.transaction():
        session.execute(f"DROP TABLE IF EXISTS {', '.join(f'@{name}' for name in _TABLES)}")
        for statement in [*(f"CREATE TABLE @{name} {body}" for name, body in _TABLES.items()), *_FINISH]:
            session.execute(statement)
        session.execute("INSERT INTO @identity VALUES (?, ?, '@identity'::regclass)", [VERSION, secrets.token_hex(16)])


def place(session: Session, location: str) -> None:
    session.execute("UPDATE @identity SET location = ?, origin = '@identity'::regclass", [location])
