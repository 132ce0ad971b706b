"""Compaction, snapshots and backups."""

import itertools
import os
import pickle
import random
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from collector.support import DAY, NOON, append, column, exposure, stored, track, wait_until
from twyman.errors import InputError
from twyman.store.events import EventLog, Unavailable, catalog, compactor, seen


def files(log):
    return sorted(log.folder.glob("parquet/**/*.parquet"))


def test_a_retry_counts_once_whenever_it_comes(log, clock):
    event = track()
    append(log, event, event)
    append(log, event)
    assert len(stored(log)) == 1
    log.close()
    log.start()
    clock.now += 3 * DAY
    append(log, event, sent_at=NOON)  # which the correction moves to another day
    append(log, event | {"time": None})
    append(log, event, environment="staging")
    assert (len(stored(log)), len(stored(log, environment="staging"))) == (1, 1)
    assert log.counts()["production"].items() >= {"accepted": 5, "stored": 1, "duplicates": 4}.items()


def test_ids_are_forgotten_after_their_days(log, clock):
    append(log, track())
    assert len(stored(log)) == len(list(log.folder.glob("ids/**/*.bin"))) == 1
    clock.now += (seen.REMEMBERED_DAYS + 1) * DAY
    wait_until(lambda: not (log.folder / "ids/production/ids/received=2026-03-02").exists())
    assert len(stored(log)) == 1


def test_runs_of_ids_agree_with_a_set(tmp_path, monkeypatch):
    monkeypatch.setattr(seen, "_MERGED_AT_ONCE", 100)
    draw, known, runs = random.Random(2), set(), []
    for number in range(30):
        ids = [str(draw.randrange(5000)) for _ in range(200)]
        places, digests = seen.unseen(ids, runs)
        assert [ids[place] for place in places] == [each for each in dict.fromkeys(ids) if each not in known]
        known.update(ids)
        runs.append(tmp_path / str(number))
        runs[-1].write_bytes(digests.tobytes())
        if len(runs) == 4:
            seen.merge(runs, merged := tmp_path / f"merged{number}")
            runs = [merged]
    assert sum(len(np.fromfile(run, "<u8")) for run in runs) == 2 * len(known)


def test_frequent_snapshots_leave_few_files_and_a_past_day_one(log, clock):
    for number in range(70):
        append(log, track(value=number, properties={f"p{number % 9}": number}))
        with log.snapshot("production"):
            assert len(files(log)) <= 15
    clock.now += DAY
    wait_until(lambda: len(files(log)) == 1)
    log.close()  # which waits for the merge to end
    assert files(log)[0].parent == log.folder / "parquet/production/events/received=2026-03-02"
    assert sorted(pq.read_table(files(log)[0])["value"].to_pylist()) == list(range(70))


def test_a_snapshot_is_unchanged_by_what_follows_and_is_read_by_another_process(log):
    append(log, track("u1"), track("u2"))
    with log.snapshot("production") as logs:
        append(log, track("u3", properties={"new": 1}))
        log.erase("production", "u1")
        assert sorted(column(log, "user_id")) == ["u2", "u3"]
        program = (
            "import pickle, sys, pyarrow.parquet as pq;"
            "print(*pq.read_table(pickle.load(sys.stdin.buffer).paths['events'])['user_id'])"
        )
        assert subprocess.check_output([sys.executable, "-c", program], input=pickle.dumps(logs)) == b"u1 u2\n"
    assert list(logs.paths) == ["events"]
    assert not Path(logs.paths["events"]).exists()


def test_an_event_from_a_clock_that_is_a_little_fast_is_past_when_it_is_read(log, clock):
    clock.now = time.time()
    append(log, track(time=clock.now + 1.5), sent_at=clock.now + 1.5)
    [moment] = column(log, "timestamp")
    assert clock.now + 1 < moment.timestamp() <= time.time()


def test_a_snapshot_can_leave_out_other_dates(log, clock):
    for day in range(4):
        clock.now = NOON + day * DAY
        append(log, track(value=day, time=clock.now))
    assert sorted(column(log, "value", since=NOON + DAY, until=NOON + 3 * DAY)) == [1, 2]


def test_subscribers_get_each_new_row_once_with_nobody_asking(log):
    told = []
    log.subscribe(lambda *_: 1 / 0)
    log.subscribe(lambda done: told.extend((environment, kind, len(table)) for environment, kind, table in done.tables))
    event = track()
    append(log, event, event, exposure(), environment="staging")
    wait_until(lambda: len(told) == 2)
    assert sorted(told) == [("staging", "events", 1), ("staging", "exposures", 1)]


def test_history_ends_where_the_next_round_begins(log):
    append(log, track())
    log.drain()
    rounds = []
    log.subscribe(rounds.append)
    with log.history("production", 0) as (paths, position):
        append(log, track(), track())
        log.drain()
        assert len(pq.read_table(paths["events"])) == 1
    assert [(each.after, len(each.tables[0][2])) for each in rounds if each.tables] == [(position, 2)]


def test_events_are_in_the_next_snapshot_and_survive_a_stop(log):
    append(log, {"type": "track", "unit": "u1", "event": "e"}, track("\ud800"))
    assert (column(log, "user_id"), len(log.rejected("production"))) == (["u1"], 1)
    append(log, track("u2"))
    log.close()
    assert sum(pq.read_metadata(path).num_rows for path in files(log)) == 2
    with pytest.raises(Unavailable):
        append(log, track())


def test_an_environment_cannot_name_another_folder(log):
    append(log, track(), environment="../..")
    assert len(stored(log, environment="../..")) == len(files(log)) == 1


def test_a_replaced_queue_loses_nothing_new(log):
    append(log, track())
    log.close()
    (log.folder / "queue.sqlite").unlink()
    log.start()
    append(log, track())
    assert len(stored(log)) == 2


@pytest.mark.parametrize("running", [True, False])
def test_a_backup_holds_the_files_the_queue_and_the_ids(log, tmp_path, running):
    old, queued = track("old"), track("queued")
    append(log, old)
    assert len(stored(log)) == 1
    append(log, queued, 7)
    if not running:
        log.close()
    EventLog(log.folder).backup(tmp_path / "copy")
    with pytest.raises(InputError, match="not empty"):
        log.backup(tmp_path / "copy")
    copy = EventLog(tmp_path / "copy", log.clock)
    copy.start()
    append(copy, old, track("new"))
    copy.close()
    assert (sorted(column(copy, "user_id")), len(copy.rejected("production"))) == (["new", "old", "queued"], 1)


class Crash(BaseException):
    """Passes every handler of errors, as a kill would."""


def test_a_crash_at_any_step_of_a_compaction_and_merge_keeps_each_event_once(log, monkeypatch):
    monkeypatch.setattr(compactor, "PAUSE", 3600)
    monkeypatch.setattr("twyman.store.events.merging.FAN_IN", 2)
    log.close()
    log.start()
    left = [-1]

    def fragile(function):
        def call(*arguments, **named):
            left[0] -= 1
            if left[0] == 0:
                raise Crash
            return function(*arguments, **named)

        return call

    monkeypatch.setattr(catalog, "sync", fragile(catalog.sync))
    monkeypatch.setattr(os, "rename", fragile(os.rename))
    monkeypatch.setattr(Path, "unlink", fragile(Path.unlink))
    for step in itertools.count(1):
        name, first, second = f"step{step}", track("first"), track("second")
        append(log, first, environment=name)
        stored(log, environment=name)
        append(log, second, environment=name)
        left[0] = step
        try:
            stored(log, environment=name)
            break
        except Crash:
            visible = [pq.read_metadata(path).num_rows for path in log.folder.glob(f"parquet/{name}/**/*.parquet")]
            assert sum(visible) <= 2
        append(log, first, second, environment=name)
        assert sorted(column(log, "user_id", environment=name)) == ["first", "second"]
        assert not list(log.folder.glob("staging/*"))
    left[0] = -1
    assert step > 15
