"""Two servers' logs on one PostgreSQL, with the files in a folder or in S3."""

import json
import os
import random
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import msgspec
import psycopg
import pyarrow.parquet as pq
import pytest

from collector.support import DAY, NOON, append, column, exposure, link, stored, track, wait_until
from services import postgres as postgres_service
from services import seaweed as seaweed_service
from shared_log.support import everywhere, follow, on_s3, values
from twyman.errors import InputError
from twyman.store.events import Unavailable, merging, rows
from twyman.store.events.shared import cache, session, stores
from twyman.store.events.shared import log as shared
from twyman.store.events.wire import Batch, Track


def quiet(site, *names):
    """Logs that compact only when they are asked."""
    return [start_quietly(site.open(name)) for name in names]


def start_quietly(log):
    log.start()
    log.compactor._stopping.set()
    log.compactor._thread.join()
    return log


@everywhere
def test_either_server_sees_every_event_once(site):
    one, other = site.start("one"), site.start("other")
    retried = track("a", properties={"size": 1})
    append(one, retried, exposure("a"), track("bad\0", value="x"))
    append(other, retried, track("b", properties={"size": 1.5, "plan": "pro"}))
    for log in (one, other, site.open("command")):
        found = stored(log, uses={"events": {"plan": "text"}})
        assert sorted((row["user_id"], row["size"], row["plan"]) for row in found) == [
            ("a", 1, None),
            ("b", 1.5, "pro"),
        ]
        assert (column(log, "user_id", "exposures"), len(log.rejected("production"))) == (["a"], 1)
    append(other, retried)
    assert len(stored(one)) == 2


def test_a_request_that_commits_after_a_later_one_is_stored_and_followed(site):
    [log] = quiet(site, "one")
    feed, _ = follow(log)
    batch = msgspec.json.encode(Batch([Track("u", "e", value=1, id="slow")], NOON))
    with psycopg.connect(site.database) as slow:
        slow.execute("INSERT INTO log_requests (environment, batch) VALUES ('production', %s)", [batch])
        append(log, track(value=2))
        assert column(log, "value") == [2]
    assert sorted(column(log, "value")) == sorted(values(feed.take())) == [1, 2]


@everywhere
def test_a_follower_gets_each_row_once_whoever_compacts_and_merges(site, monkeypatch):
    monkeypatch.setattr(merging, "FAN_IN", 2)
    logs, draw, sent = quiet(site, "one", "other"), random.Random(3), []
    for leader in (0, 1, 0):
        feed, seen = follow(logs[leader])
        for _ in range(3):
            for _ in range(draw.randint(1, 3)):
                sent.append(track(value=len(sent)))
                append(draw.choice(logs), sent[-1], draw.choice(sent))
                draw.choice(logs).drain()
            logs[leader].drain()
            seen += values(feed.take())
            assert sorted(seen) == list(range(len(sent)))
        logs[leader].unsubscribe(feed.put)
    for _ in range(2):  # the first lets go of the files, and the second deletes them
        logs[0].drain()
    assert site.objects().keys() == site.listed() and len(site.listed()) < len(sent)


def test_a_follower_that_lapsed_is_told_of_its_gap_and_keeps_no_file(site, monkeypatch):
    monkeypatch.setattr(merging, "FAN_IN", 2)
    one, other = quiet(site, "one", "other")
    feed, _ = follow(one)
    for _ in range(2):
        append(other, track())
        other.drain()
    assert site.objects().keys() > site.listed()
    site.sql("UPDATE log_followers SET until = now()")
    other.drain()
    assert site.objects().keys() == site.listed()
    one.drain()
    assert feed.take() is None


@everywhere
def test_an_erasure_reaches_the_store_and_every_server(site):
    one, other = site.start("one"), site.start("other")
    follow(other)
    append(other, track("kim-4711"), exposure("phone-0815"), link("kim-4711", "phone-0815"), track("kept"))
    append(other, track("kim-4711", value="bad"))
    with other.snapshot("production") as earlier:
        append(other, track("kim-4711"))
        erased = one.erase("production", "kim-4711")
        assert len(pq.read_table(earlier.paths["events"])) == 2
    assert erased == {"exposures": 1, "events": 2, "identities": 1, "drops": 0, "rejected": 1}
    other.drain()
    assert site.traces("kim-4711") == site.traces("phone-0815") == other.recent("production") == []
    assert column(other, "user_id") == ["kept"]


def test_an_erasure_does_not_wait_for_a_follower_that_has_gone(site, monkeypatch):
    monkeypatch.setattr(shared, "_FOLLOWER_SECONDS", 0)
    one, other = quiet(site, "one", "other")
    follow(other)
    append(one, track("kim-4711"), track("kept"))
    one.erase("production", "kim-4711")
    one.drain()
    assert (site.traces("kim-4711"), [event["unit"] for event in one.recent("production")]) == ([], ["kept"])


@on_s3
def test_a_snapshot_fetches_only_its_files_and_the_cache_stays_small(site, monkeypatch):
    one, other = quiet(site, "one", "other")
    for day in range(4):
        site.clock.now = NOON + day * DAY
        append(one, track(value=day, time=site.clock.now))
        one.drain()
    fetched, get = [], stores.Bucket.get
    monkeypatch.setattr(stores.Bucket, "get", lambda *each: (fetched.append(each[1].suffix), get(*each)))
    for _ in range(2):
        assert sorted(column(other, "value", since=NOON + 2 * DAY)) == [2, 3]
    assert fetched.count(".parquet") == 2
    monkeypatch.setattr(cache, "MOST_BYTES", 0)
    assert len(stored(other)) == 4
    other.drain()
    assert not list(other.folder.rglob("*.parquet"))
    assert other.expire(NOON + DAY)["events"] == 1
    assert (sorted(column(one, "value")), site.objects().keys()) == ([1, 2, 3], site.listed())


def test_an_event_that_cannot_be_stored_is_set_aside(site, monkeypatch):
    table = rows.table
    monkeypatch.setattr(rows, "table", lambda *each: 1 / all(e.unit != "bad" for e in each[1]) and table(*each))
    one, other = quiet(site, "one", "other")
    append(one, track("good"), track("bad"))
    assert column(other, "user_id") == ["good"]
    assert [json.loads(each["event"])["unit"] for each in one.rejected("production")] == ["bad"]


@everywhere
def test_a_server_that_hangs_in_mid_write_is_thrown_out_and_commits_nothing(site, monkeypatch):
    monkeypatch.setattr(session, "SILENCE_SECONDS", 0.5)
    monkeypatch.setattr(session, "_STUCK_SECONDS", 0)
    one, other = quiet(site, "one", "other")
    store = stores.Bucket if site.seaweed else stores.Folder
    put, hanging, woken = store.put, threading.Event(), threading.Event()

    def hang(self, source, path):
        if source.is_relative_to(one.folder):
            hanging.set()
            woken.wait()
        put(self, source, path)

    monkeypatch.setattr(store, "put", hang)
    append(one, track("a"))
    with ThreadPoolExecutor() as pool:
        hung = pool.submit(one.drain)
        try:
            assert hanging.wait(30) and column(other, "user_id") == ["a"]
        finally:
            woken.set()
    assert isinstance(hung.exception(), Unavailable) and column(one, "user_id") == ["a"]
    assert site.objects().keys() > site.listed()  # its late upload
    site.sql("UPDATE log_retired SET due = due - interval '61 seconds'")
    other.drain()
    assert site.objects().keys() == site.listed()


def test_a_slow_step_that_is_alive_keeps_its_turn(site, monkeypatch):
    monkeypatch.setattr(session, "SILENCE_SECONDS", 3.5)  # under two waits for the lock
    monkeypatch.setattr(session, "_BEAT_SECONDS", 0.05)
    other = site.open("other")
    holder, checked = session.Session({"conninfo": site.database}), []
    execute = session.Session.execute
    monkeypatch.setattr(
        session.Session, "execute", lambda *each: (execute(*each), "terminate" in each[1] and checked.append(1))[0]
    )
    with holder.turn():
        (thread := threading.Thread(target=other.drain)).start()
        wait_until(lambda: len(checked) >= 2)
        assert holder.execute("SELECT 1").fetchone() == (1,)
    thread.join()
    holder.close()


def test_intake_is_refused_while_the_database_is_down_and_recovers(site, postgres, caplog):
    log = site.start("one")
    append(log, track("before"))
    postgres.stop()
    try:
        for _ in range(2):
            with pytest.raises(Unavailable, match="cannot be stored just now"):
                append(log, track("refused"))
        wait_until(lambda: "database cannot be used" in caplog.text)
        with pytest.raises(InputError, match="cannot be opened") as refusal:
            site.open("other")
    finally:
        postgres.start()
    append(log, track("after"))
    assert sorted(column(log, "user_id")) == ["after", "before"]
    assert postgres_service.PASSWORD not in caplog.text + str(refusal.value)


def test_a_database_that_does_not_answer_holds_no_sender(site, monkeypatch):
    log = site.start("one")
    event = track()
    with psycopg.connect(site.database) as blocker, monkeypatch.context() as patch:
        patch.setattr(shared, "ANSWER_SECONDS", 0.1)
        blocker.execute("LOCK log_requests")
        with pytest.raises(Unavailable):
            append(log, event)
    append(log, event)
    assert len(stored(log)) == 1


@on_s3
def test_events_wait_in_the_queue_while_the_store_is_down(site, monkeypatch):
    log = site.open("one")  # with the usual patience
    monkeypatch.setitem(stores._PATIENCE, "read_timeout", 0.5)
    monkeypatch.setitem(stores._PATIENCE, "retries", {"total_max_attempts": 1})
    start_quietly(log)
    site.seaweed.process.send_signal(signal.SIGSTOP)
    try:
        os.waitpid(site.seaweed.process.pid, os.WUNTRACED)  # until it has stopped
        append(log, track("a"))
        with pytest.raises(Unavailable, match="cannot be used"):
            log.drain()
        append(log, track("b"))
    finally:
        site.seaweed.process.send_signal(signal.SIGCONT)

    def recovered():
        try:
            return sorted(column(log, "user_id")) == ["a", "b"]
        except Unavailable:  # a busy machine may miss so short a time limit
            return False

    wait_until(recovered)
    assert log.rejected("production") == []


def test_a_folder_that_is_no_longer_mounted_takes_no_file(site):
    [log] = quiet(site, "one")
    (site.root / "store").rename(site.root / "away")
    append(log, track())
    with pytest.raises(Unavailable, match="mounted"):
        log.drain()
    (site.root / "away").rename(site.root / "store")
    assert len(stored(log)) == 1


@on_s3
def test_errors_show_no_secret(site, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
    monkeypatch.setattr(type(site.seaweed.files), "cachable", False)
    for location in (site.location, "s3://name:wrong-secret@twyman/log"):
        with pytest.raises(InputError) as refusal:
            site.open("one", location=location)
        assert "wrong-secret" not in str(refusal.value) and seaweed_service.KEY not in str(refusal.value)
