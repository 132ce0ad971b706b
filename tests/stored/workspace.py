"""A made-up shop's data, as the releases with schemas 6 and 7 wrote it. The archives are never written again.

`data` is a folder whose server was killed, with a row in every lasting table and requests still in the queue. `backup`
is what `twyman backup` made of it. `expected.json` is what that release read from them.

Schema 7 adds a bandit and other designs. Its `dump.sql` and `log` are the same shop on PostgreSQL, whose server was
killed with an upload, jobs, queued requests and a watch that had files yet to read.
"""

import asyncio
import hashlib
import json
import sqlite3
import tarfile
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import msgspec
import pyarrow.dataset as ds
from sqlalchemy import JSON, MetaData, Text, cast, select

from twyman.render import document
from twyman.service import scorecards, sessions, sign_in, status
from twyman.store.events import rows
from twyman.store.events.wire import sort_events

SCHEMAS = (6, 7)
HERE = "production"
_PASSING = ("alembic_version", "servers", "jobs", "uploads", "upload_parts")  # which opening may change


class Stored:
    def __init__(self, folder, schema=6):
        with tarfile.open(Path(__file__).with_name(f"schema-{schema}.tar.xz")) as archive:
            archive.extractall(folder, filter="data")
        self.data, self.backup = folder / "data", folder / "backup"
        self.expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
        with closing(sqlite3.connect(f"file:{self.backup / 'twyman.db'}?immutable=1", uri=True)) as database:
            database.row_factory = sqlite3.Row
            names = [row["name"] for row in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
            names = [name for name in names if name not in _PASSING]
            self.tables = {name: list(map(dict, database.execute(f"SELECT * FROM {name}"))) for name in names}

    def clock(self):
        return datetime.fromisoformat(self.expected["now"])

    def require_whole(self, here):
        self._require_rows(here.platform.database)
        self._require_events(here.log)
        self._require_access(here)
        self._require_experiments(here)

    def _require_rows(self, database):
        with database.reading() as connection:
            (today := MetaData()).reflect(connection)
            for name, old in self.tables.items():
                assert old, name
                columns = [today.tables[name].c[each] for each in old[0]]
                as_stored = [cast(each, Text) if isinstance(each.type, JSON) else each for each in columns]
                found = [tuple(map(_as_in_sqlite, row)) for row in connection.execute(select(*as_stored))]
                assert sorted(found, key=repr) == sorted((tuple(row.values()) for row in old), key=repr), name

    def _require_events(self, log):
        assert log.rejected(HERE) == self.expected["rejected"] != []
        again = {"type": "track", "unit": "u300", "event": "purchase", "id": "order-1"}
        asyncio.run(log.append(HERE, sort_events([json.dumps(again).encode()])))  # its id has been seen
        for environment, kinds in self.expected["events"].items():
            with log.snapshot(environment) as logs:
                assert logs.paths.keys() == kinds.keys()
                for kind, old in kinds.items():
                    found = ds.dataset(logs.paths[kind], rows.schema(kind)).to_table(old["columns"]).to_pylist()
                    assert (len(found), _digest(found)) == (old["rows"], old["digest"]), kind

    def _require_access(self, here):
        keys = {name: here.live.key(text) for name, text in self.expected["keys"].items()}
        assert keys.pop("revoked") is None and keys.pop("staging").environment == "staging"
        assert all((key.scope, key.environment) == (scope, HERE) for scope, key in keys.items())
        platform, browser = here.platform, sessions.Browser("new", "192.0.2.9", "")
        assert sessions.person_of(platform, self.expected["session"]).name == "Kim Åberg"
        yesterday = replace(platform, clock=lambda: self.clock() - timedelta(days=1))
        assert sign_in.invited(yesterday, self.expected["invitation"]).email == "lee@example.org"
        assert sign_in.with_password(platform, "kim@example.org", self.expected["password"], browser)

    def _require_experiments(self, here):
        platform, expected = here.platform, self.expected
        assert {each.key: each.state for each in status.listing(platform, HERE)} == expected["states"]
        _require_within(expected["configuration"], json.loads(here.live.editions[HERE].full.body))
        for key, old in expected["scorecards"].items():
            card = scorecards.latest(platform, HERE, key, full=True).scorecard
            _require_within(old, json.loads(document.to_json(card)))
        for key, old in expected.get("bandits", {}).items():
            _require_within(old, json.loads(msgspec.json.encode(status.status(platform, HERE, key).bandit)))
        for key, old in expected["looks"].items():
            assert old["looks"]
            _require_within(old, json.loads(msgspec.json.encode(scorecards.looks(platform, HERE, key))))


def _as_in_sqlite(value):
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S.%f}"
    return int(value) if isinstance(value, bool) else value


def _digest(found):
    texts = sorted(json.dumps(row, sort_keys=True, default=str) for row in found)
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()


def _require_within(old, new):
    """A later release may add keys, and change nothing else."""
    if isinstance(old, dict):
        for key, value in old.items():
            _require_within(value, new[key])
    elif isinstance(old, list):
        for before, after in zip(old, new, strict=True):
            _require_within(before, after)
    else:
        assert new == old
