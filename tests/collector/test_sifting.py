"""An event that nobody foresaw is set aside. A fault of the disk, the process or the log never is."""

import errno
import json
import sqlite3
from contextlib import closing

import pytest

from collector.support import NOON, append, column, track
from twyman.store.events import Unavailable, merging, rows
from twyman.store.events.inbox import Inbox, Request


def break_on(monkeypatch, is_bad, error):
    table = rows.table

    def broken(kind, events, *others):
        if is_bad({event.unit for event in events}):
            raise error
        return table(kind, events, *others)

    monkeypatch.setattr(rows, "table", broken)


def test_bad_events_are_rejected_with_their_reason_and_the_rest_is_stored(log, monkeypatch):
    break_on(monkeypatch, lambda units: "bad" in units or {"this", "that"} <= units, OverflowError("too odd"))
    with log.compactor._turn:  # one round
        append(log, track("a"), track("bad", value=7), track("this"), track("b"))
        append(log, track("bad"), environment="staging")
        append(log, track("that"), track("c"))
    assert sorted(column(log, "user_id")) == ["a", "b", "c", "this"]
    kept = {json.loads(each["event"])["unit"]: each for each in log.rejected("production")}
    assert kept.keys() == {"bad", "that"} and json.loads(kept["bad"]["event"])["value"] == 7
    assert "OverflowError: too odd" in kept["bad"]["reason"] and kept["bad"]["received_at"] == NOON
    counts = log.counts()
    assert [counts["production"][each] for each in ("accepted", "stored", "rejected")] == [6, 4, 2]
    assert len(log.rejected("staging")) == counts["staging"]["rejected"] == 1


def test_a_request_that_cannot_be_read_is_rejected_and_ids_are_still_remembered(log):
    event = track("a")
    with log.compactor._turn, closing(Inbox(log.folder)) as inbox:
        append(log, event)
        inbox.add([Request("production", NOON, b'{"events": [\xff', [])])
    log.drain()
    append(log, event, track("b"))
    assert sorted(column(log, "user_id")) == ["a", "b"]
    assert [each["event"][:9] for each in log.rejected("production")] == ['{"events"']


@pytest.mark.parametrize(
    ("is_bad", "error", "raised"),
    [
        (lambda units: "a" in units, OSError(errno.ENOSPC, "No space left on device"), Unavailable),
        (lambda units: "a" in units, sqlite3.OperationalError("database or disk is full"), Unavailable),
        (lambda units: "a" in units, MemoryError(), MemoryError),
        (lambda units: True, ValueError("whatever the event"), ValueError),
    ],
)
def test_other_faults_blame_no_event(log, monkeypatch, is_bad, error, raised):
    with monkeypatch.context() as patch:
        break_on(patch, is_bad, error)
        append(log, track("a"), track("b"))
        with pytest.raises(raised):
            log.drain()
    assert (sorted(column(log, "user_id")), log.rejected("production")) == (["a", "b"], [])


def test_files_that_cannot_be_merged_hold_up_no_report(log, monkeypatch):
    monkeypatch.setattr(merging, "merge", lambda *_: 1 / 0)
    with log.compactor._turn:
        append(log, track("a"))
        assert column(log, "user_id") == ["a"]
    assert log.compactor.failures
