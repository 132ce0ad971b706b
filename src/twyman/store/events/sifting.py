"""Finds the events that make a round fail, and moves them from the queue to the rejected."""

import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

import msgspec

from twyman.store.events.disk import Unavailable
from twyman.store.events.inbox import Queue, Queued, Request
from twyman.store.events.wire import Batch, Dropped, Event, Exposure, Link, Track, completed

NOT_THE_EVENTS = (OSError, sqlite3.Error, MemoryError, Unavailable)

Rehearsal = Callable[[Sequence[Queued]], None]  # raises what a round of these requests would, and stores nothing


class _Unread(msgspec.Struct):
    """A batch whose events are still text."""

    events: list[msgspec.Raw]
    received_at: float
    sent_at: float | None = None
    public: bool = False
    user_agent: str | None = None


class _Piece(NamedTuple):
    request: int
    place: int


def set_aside(inbox: Queue, requests: Sequence[Queued], rehearse: Rehearsal) -> Counter[str]:
    """Returns how many, by environment. If plain events fail too, the fault is the log's: it is raised."""
    environments = {number: environment for number, environment, _ in requests}
    batches = {number: _opened(text) for number, _, text in requests}

    def packed(pieces: Sequence[_Piece]) -> list[Queued]:
        return [
            (number, environments[number], _with(batches[number], [batches[number].events[p.place] for p in own]))
            for number, own in groupby(pieces, lambda piece: piece.request)
        ]

    def offenders(pieces: list[_Piece], beside: list[_Piece]) -> dict[_Piece, Exception]:
        try:
            rehearse(packed(beside + pieces))
        except NOT_THE_EVENTS:
            raise
        except Exception as error:
            if len(pieces) < 2:
                return dict.fromkeys(pieces, error.with_traceback(None))
            first, second = pieces[: len(pieces) // 2], pieces[len(pieces) // 2 :]
            # Two events may fail only together, and then the later one goes.
            return offenders(first, beside) | offenders(second, beside) or offenders(second, beside + first)
        return {}

    plain = [(0, each, _plain_batch()) for each in set(environments.values())]
    rehearse(plain)
    found = offenders([_Piece(number, n) for number, each in batches.items() for n in range(len(each.events))], [])
    rehearse(plain)  # again, in case the log broke meanwhile

    rejects = defaultdict(list)
    for (number, place), error in found.items():
        reason = f"The event was accepted, but could not be stored. {type(error).__name__}: {error}"
        rejects[number].append((reason[:200], bytes(batches[number].events[place]).decode(errors="replace")))
    amended = {}
    for number, own in rejects.items():
        batch = batches[number]
        kept = [each for place, each in enumerate(batch.events) if (number, place) not in found]
        text = _with(batch if kept else _Unread([], 0), kept)  # its own fields may be the fault
        amended[number] = Request(environments[number], batch.received_at, text, own)
    inbox.amend(amended)
    return Counter(environments[piece.request] for piece in found)


def _opened(text: bytes) -> _Unread:
    try:
        return msgspec.json.decode(text, type=_Unread)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return _Unread([msgspec.Raw(text)], time.time())  # it stands for one event, which cannot be read


def _with(batch: _Unread, events: list[msgspec.Raw]) -> bytes:
    return msgspec.json.encode(msgspec.structs.replace(batch, events=events))


def _plain_batch() -> bytes:
    bag = {"text": "a", "number": 1.5}
    events: list[Event] = [Exposure("u", "e", "v", attributes=bag), Track("u", "e", properties=bag)]
    events += [Link("u", "v"), Dropped(1)]
    return msgspec.json.encode(Batch(list(map(completed, events)), time.time()))
