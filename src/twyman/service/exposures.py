"""The exposures of units that the server itself assigns. They pass through the SDK's own filter and queue."""

import asyncio
from functools import partial

import msgspec

from twyman.store.events import EventLog
from twyman.store.events.wire import sort_events
from twyman.store.keys import Key
from twyman_sdk.complaints import Complaints
from twyman_sdk.events import Event, Expose
from twyman_sdk.outbox import Outbox
from twyman_sdk.recorder import Recorder

_REMEMBERED = 1_000_000
_ROOM = 200_000
_INTERVAL_SECONDS = 0.1
_PATIENCE_SECONDS = 5


class Exposures:
    def __init__(self, log: EventLog) -> None:
        self._log = log
        self._recorders: dict[tuple[str, bool], Recorder] = {}

    def exposer(self, key: Key) -> Expose:
        """For the event loop's thread alone."""
        place = key.environment, key.scope == "browser"
        if (recorder := self._recorders.get(place)) is None:
            recorder = Recorder(_REMEMBERED)
            deliver = partial(self._deliver, *place)
            recorder.outbox = Outbox(deliver, recorder.forget, _ROOM, _INTERVAL_SECONDS, Complaints())
            self._recorders[place] = recorder
        return recorder.expose

    def flush(self) -> None:
        for recorder in list(self._recorders.values()):
            recorder.outbox.flush(_PATIENCE_SECONDS)

    def close(self) -> None:
        for recorder in self._recorders.values():
            recorder.outbox.close(_PATIENCE_SECONDS)

    def _deliver(self, environment: str, public: bool, events: list[Event]) -> int:
        """Waits for the disk, so that the queue tries again after a failure."""
        asyncio.run(self._log.append(environment, sort_events(map(msgspec.json.encode, events)), public=public))
        return len(events)
