"""Locations, the adoption of one server's log, backups and restores."""

import itertools
import re
import shutil
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec
import psycopg
import pytest

from collector.support import NOON, append, column, track
from shared_log.support import everywhere
from twyman.errors import InputError
from twyman.store.backup import back_up, restore
from twyman.store.events import EventLog, open_log
from twyman.store.events.inbox import Inbox, Request
from twyman.store.events.shared import catalog, joining, session, stores
from twyman.store.events.wire import Batch, Track
from twyman.store.folder import DataFolder

OLD = track("old", properties={"plan": "pro"})


def keep_alone(folder, clock):
    """One event in Parquet, one in the queue and one rejected."""
    with closing(EventLog(folder, clock)) as log:
        log.start()
        append(log, OLD, 7)
    with closing(Inbox(folder)) as inbox:
        inbox.add([Request("production", NOON, msgspec.json.encode(Batch([Track("queued", "e", id="q")], NOON)), [])])


def assert_whole(log):
    append(log, OLD, track("new", properties={"plan": 3}))
    found = dict(zip(column(log, "user_id"), column(log, "plan"), strict=True))
    assert (found, len(column(log, "user_id"))) == ({"old": "pro", "queued": None, "new": "3"}, 3)
    assert len(log.rejected("production")) == 1


@pytest.mark.parametrize("sessions", [1, 2])
def test_a_pooler_that_shares_sessions_is_refused(site, monkeypatch, sessions):
    with ExitStack() as stack:
        pool = [stack.enter_context(psycopg.connect(site.database, autocommit=True)) for _ in range(sessions)]
        turns = itertools.cycle(pool)
        monkeypatch.setattr(session.Session, "execute", lambda _, text: next(turns).execute(text))
        with pytest.raises(InputError, match="a pooler"):
            site.open("one")


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_reject_that_the_databases_encoding_lacks_fails_no_batch(site, encoding):
    site.sql(f"CREATE DATABASE {encoding} ENCODING {encoding} TEMPLATE template0")
    log = site.start("one", database=re.sub(r"/test\d+\?", f"/{encoding.lower()}?", site.database))
    append(log, OLD, {"type": "日本"})
    assert (column(log, "user_id"), len(log.rejected("production"))) == (["old"], 1)


@everywhere
def test_a_folder_s_log_is_adopted_whole_and_leaves_no_copy(site):
    keep_alone(site.root / "one", site.clock)
    site.open("one")
    assert sorted(path.name for path in (site.root / "one").iterdir()) == ["in-postgresql", "working"]
    assert_whole(site.start("other"))
    with pytest.raises(InputError, match="Give the server's --database"):
        open_log(site.root / "one")


def test_two_servers_share_the_folder_that_one_had(site):
    keep_alone(site.root / "one", site.clock)
    one, other = site.start("one", location=None), site.start("one", location=None)
    assert_whole(other)
    with other.snapshot("production") as logs:
        one.erase("production", "old")  # which sweeps what dead servers left
        assert list(Path(logs.paths["events"]).iterdir())


class Crash(BaseException):
    """Passes every handler of errors, as a kill would."""


@pytest.mark.parametrize("in_place", [True, False])
def test_a_crash_at_any_step_of_an_adoption_loses_and_doubles_nothing(site, monkeypatch, in_place):
    keep_alone(site.root / "original", site.clock)
    left = [-1]

    def fragile(function):
        def call(*arguments):
            left[0] -= 1
            if left[0] == 0:
                raise Crash
            return function(*arguments)

        return call

    for owner, name in [
        (joining, "sync"),
        (stores, "sync"),
        (catalog.SharedCatalog, "skip"),
        (joining._Joining, "_clear"),
    ]:
        monkeypatch.setattr(owner, name, fragile(getattr(owner, name)))
    for step in itertools.count(1):
        site.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        shutil.copytree(site.root / "original", site.root / f"try{step}")
        location, left[0] = None if in_place else site.new_location(f"store{step}"), step
        try:
            site.open(f"try{step}", location=location)
            break
        except Crash:
            with closing(site.start(f"try{step}", location=location)) as log:
                assert_whole(log)
    left[0] = -1
    assert step > 7


@everywhere
def test_another_location_or_database_is_refused(site, postgres):
    append(log := site.start("one"), track())
    log.drain()
    for location in (None, site.new_location("elsewhere")):
        with pytest.raises(InputError, match=f"It was last at {site.location}"):
            site.open("other", location=location)
    with pytest.raises(InputError, match="of another database"):
        site.open("other", database=postgres.database())
    assert len(column(site.open("other"), "user_id")) == 1


def test_a_log_that_was_copied_elsewhere_is_known_by_its_marker(site):
    append(log := site.start("one"), track())
    log.close()
    (site.root / "store").rename(site.root / "moved")
    assert len(column(site.open("one", location=str(site.root / "moved")), "user_id")) == 1


def test_two_logs_are_never_mixed(site, postgres):
    keep_alone(site.root / "alone", site.clock)
    append(log := site.start("one"), track())
    log.drain()
    with pytest.raises(InputError, match="cannot be joined"):
        site.open("alone")
    with pytest.raises(InputError, match="log of one server"):
        site.open("other", database=postgres.database(), location=str(site.root / "alone"))
    assert_whole(site.start("alone", database=None, location=None))


def test_a_later_version_s_tables_are_refused(site):
    site.open("one")
    site.sql("UPDATE log_identity SET version = version + 1")
    with pytest.raises(InputError, match="Upgrade Twyman"):
        site.open("one")


@everywhere
def test_a_backup_is_restored_alone_to_a_new_database_or_beside_a_dump(site, postgres):
    folder = DataFolder.made(site.root / "data")
    keep_alone(folder.events, site.clock)
    back_up(folder, site.root / "before", database=site.database, location=site.location)
    assert (folder.events / "queue.sqlite").exists()
    live = site.open("data/collected")
    back_up(folder, site.root / "backup", database=site.database, location=site.location)
    dump = subprocess.check_output([postgres.programs / "pg_dump", site.database])
    live.erase("production", "old")

    def dumped():
        url = postgres.database()
        postgres.load(url, dump)
        return url

    for name, database in {"alone": None, "new": postgres.database(), "dumped": dumped()}.items():
        restore(site.root / "backup", site.root / name)
        if database:
            with pytest.raises(InputError, match="cannot be joined"):
                site.open(f"{name}/collected")
            with pytest.raises(InputError, match="empty place"):
                site.open(f"{name}/collected", database=database)
        location = database and site.new_location(f"{name}-store")
        assert_whole(site.start(f"{name}/collected", database=database, location=location))
    with pytest.raises(InputError, match="lists files which are no longer"):
        site.open("other", database=dumped())
    assert column(live, "user_id") == ["queued"]
