"""POST /v1/events: keys, limits, bad events and clocks."""

import gzip
import json
import random
import threading

import pytest
from prometheus_client import CollectorRegistry, generate_latest

from collector.support import NOON, SECRET, append, column, exposure, link, stored, track, wait_until
from twyman.server import limits
from twyman.server.collect_metrics import IntakeMetrics
from twyman.store.events import inbox, writer
from twyman.store.events import log as log_module

GZIP = SECRET | {"Content-Encoding": "gzip"}


def seconds(log, name="timestamp", kind="events"):
    return [time and time.timestamp() for time in column(log, name, kind)]


def test_each_type_of_event_reaches_its_table(post, log):
    events = [
        exposure(attributes={"country": "US"}, warm_up=True),
        track(value=12.5, properties={"plan": "pro"}, stream="s", sequence=1),
        link("account", "u1"),
        {"type": "dropped", "unit": None, "count": 15},
    ]
    assert post("/v1/events", {"events": events}).json() == {"accepted": 4, "rejected": 0}
    expected = {
        "exposures": {"user_id": "u1", "variant": "a", "version": 1, "warm_up": True, "country": "US"},
        "events": {"event": "purchase", "value": 12.5, "plan": "pro", "stream": "s", "sequence": 1},
        "identities": {"user_id": "account", "alias": "u1"},
        "drops": {"user_id": None, "count": 15},
    }
    for kind, fields in expected.items():
        [row] = stored(log, kind)
        assert fields.items() <= row.items()
    assert [event["type"] for event in log.recent("production")] == ["dropped", "link", "track", "exposure"]


def test_a_key_is_needed_and_picks_the_environment(post, log):
    body = {"events": [track()]}
    assert post("/v1/events", body, headers={}).status_code == 401
    assert post("/v1/events", headers={}).status_code == 401
    assert post("/v1/events", body, headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert post("/v1/events", body, headers={"Authorization": "Basic !"}).status_code == 401
    assert post("/v1/events", body | {"key": 7}, headers={}).status_code == 401
    assert post("/v1/events", body | {"key": "staging"}, headers={"Content-Type": "text/plain"}).status_code == 200
    assert (len(stored(log, environment="staging")), stored(log)) == (1, [])


def test_only_a_browser_key_stores_the_user_agent(post, log):
    for key in ("public", "secret"):
        post("/v1/events", {"key": key, "events": [exposure(key)]}, headers={"User-Agent": "Mozilla/5.0"})
    agents = {row["user_id"]: row["user_agent"] for row in stored(log, "exposures")}
    assert agents == {"public": "Mozilla/5.0", "secret": None}


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (json.dumps(track(value=float("nan"))), "NaN"),
        (json.dumps(track(properties={"x": [float("inf")]})), "infinity"),
        (json.dumps(track(properties={"x": "\ud83d"})), "Unicode"),
        (json.dumps(track("?")).encode().replace(b"?", b"\xff"), "Unicode"),
        (json.dumps(track(properties={"x": "?"})).replace('"?"', "1e999"), "out of range"),
        (json.dumps(track(properties={"x": "y" * 33_000})), "limit is 32,768"),
        (json.dumps(track(time=NOON * 1000)), "not milliseconds"),
        (json.dumps(track(time="noon")), "`time`"),
        (json.dumps(track(7.5)), "`unit`"),
        (json.dumps(track("")), "`unit`"),
        (json.dumps(track(None)), "`unit`"),
        (json.dumps(track("a\0")), "NUL"),
        (json.dumps(track(id="i" * 101)), "`id`"),
        (json.dumps(track(sequence=2**64)), "`sequence`"),
        (json.dumps(track(type="click")), "`type`"),
        ("7", "Expected `object`"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_event_is_set_aside_with_its_reason(post, log, bad, reason):
    first, last = (json.dumps(track(unit)).encode() for unit in ("first", "łast 😀"))
    reply = post(
        "/v1/events", content=b'{"events": [%s,%s,%s]}' % (first, bad.encode() if isinstance(bad, str) else bad, last)
    )
    assert reply.json() == {"accepted": 2, "rejected": 1}
    assert column(log, "user_id") == ["first", "łast 😀"]
    [reject] = log.rejected("production")
    assert reason in reject["reason"]
    assert reject["received_at"] == NOON


def test_ids_that_are_numbers_are_their_text(post, log):
    post("/v1/events", {"events": [track(42, id=7), track("42", id="7"), track(0), track(2**70), link(1, 2)]})
    assert column(log, "user_id") == ["42", "0", str(2**70)]
    assert column(log, "alias", "identities") == ["2"]


def test_rejects_are_bounded_and_all_counted(post, log):
    for number in range(12):
        post("/v1/events", {"events": [number] * 150})
    kept = log.rejected("production")
    assert (len(kept), kept[0]["event"], kept[-1]["event"]) == (inbox.KEPT_REJECTS, "11", "2")
    registry = CollectorRegistry()
    registry.register(IntakeMetrics(log))
    assert b'twyman_events_total{environment="production",outcome="rejected"} 1800.0' in generate_latest(registry)


@pytest.mark.parametrize(
    ("content", "headers", "status"),
    [
        (b"{", SECRET, 400),
        (b"[]", SECRET, 400),
        (b'{"events": {}}', SECRET, 400),
        (b'{"events": [' + b"[" * 100_000 + b"]" * 100_000 + b"]}", SECRET, 400),
        (b'{"events": [' + b"1," * 2500 + b"1]}", SECRET, 413),
        (b" " * (2**20 + 1), SECRET, 413),
        (gzip.compress(b" " * 2**24), GZIP, 413),
        (gzip.compress(b'{"events": []}')[:-4], GZIP, 400),
        (b'{"events": []}', GZIP, 400),
        (b'{"events": []}', SECRET | {"Content-Encoding": "br"}, 415),
        (gzip.compress(b'{"events": []}'), GZIP, 200),
        (b'\xef\xbb\xbf{"events": [], "sent_at": "soon"}', SECRET, 200),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_bodies_at_and_past_the_limits(post, content, headers, status):
    reply = post("/v1/events", content=content, headers=headers)
    assert reply.status_code == status
    assert reply.headers["Access-Control-Allow-Origin"] == "*"


def test_depth_ignores_brackets_in_text():
    draw = random.Random(1)

    def nested(depth):
        text = "".join(draw.choices('[]{}"\\a', k=draw.randrange(5)))
        return text if depth == 0 else draw.choice([lambda x: [text, x, ""], lambda x: {text: x}])(nested(depth - 1))

    for depth in list(range(12)) * 50:
        assert limits._depth(json.dumps(nested(depth)).encode()) == depth


def test_an_overweight_batch_is_stored_once_it_is_split(post, log):
    events = [track(properties={"text": "x" * 20_000}) for _ in range(100)]
    assert post("/v1/events", {"events": events}).status_code == 413
    assert [post("/v1/events", {"events": half}).status_code for half in (events[:50], events[50:])] == [200, 200]
    assert len(stored(log)) == 100


def test_a_slow_phone_buys_after_its_exposure(post, log):
    post("/v1/events", {"sent_at": NOON, "events": [exposure(time=NOON - 600)]})
    post("/v1/events", {"sent_at": NOON - 7200, "events": [track(time=NOON - 7200 - 300)]})
    assert seconds(log)[0] - seconds(log, kind="exposures")[0] == 300
    originals = [seconds(log, name)[0] for name in ("original_timestamp", "sent_at", "received_at")]
    assert originals == [NOON - 7500, NOON - 7200, NOON]


@pytest.mark.parametrize(
    ("time", "sent_at", "corrected", "future"),
    [
        (NOON - 10.25, NOON - 3, NOON - 10.25, False),  # may be the network's delay
        (NOON + 2, NOON + 3, NOON + 2, False),
        (NOON + 3590, NOON + 3600, NOON - 10, False),
        (100, 130, NOON - 30, False),  # a clock that was reset to 1970
        (NOON - 9000, None, NOON - 9000, False),
        (NOON - 9000, NOON * 1000, NOON - 9000, False),
        (None, NOON - 9000, NOON, False),
        (NOON + 9000, None, NOON, True),
        (NOON + 9000, NOON, NOON, True),
    ],
)
def test_times(post, log, time, sent_at, corrected, future):
    post("/v1/events", {"sent_at": sent_at, "events": [track(time=time)]})
    assert (seconds(log), column(log, "future_time")) == ([corrected], [future])
    assert seconds(log, "original_timestamp") == [time]


def test_a_backlog_of_compaction_gets_429_until_it_clears(post, log, monkeypatch):
    monkeypatch.setattr(log_module, "MOST_QUEUED_BYTES", 1000)
    with log.compactor._turn:
        assert post("/v1/events", {"events": [track() for _ in range(50)]}).status_code == 200
        refused = post("/v1/events", {"events": [track()]})
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
    wait_until(lambda: post("/v1/events", {"events": [track()]}).status_code == 200)
    assert len(stored(log)) == 51


def test_a_slow_disk_holds_the_answer_then_gets_429_and_shares_the_next_commit(post, log, monkeypatch):
    groups, add, freed = [], inbox.Inbox.add, threading.Event()
    monkeypatch.setattr(inbox.Inbox, "add", lambda *each: (groups.append(len(each[1])), freed.wait(), add(*each)))
    monkeypatch.setattr(writer, "MOST_WAITING_BYTES", 2500)
    senders = [threading.Thread(target=append, args=[log, track(properties={"x": "y" * 1000})]) for _ in range(4)]
    senders[0].start()
    wait_until(lambda: groups)
    for sender in senders[1:]:
        sender.start()
    wait_until(lambda: len(log._running.writer._waiting) == 3)
    assert post("/v1/events", {"events": [track()]}).status_code == 429
    assert all(sender.is_alive() for sender in senders)
    freed.set()
    for sender in senders:
        sender.join()
    assert (groups, len(stored(log)), log.counts()["production"]["overloaded"]) == ([1, 3], 4, 1)
