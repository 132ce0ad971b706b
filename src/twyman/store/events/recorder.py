"""Gathers the server's own events into batches, since a commit for each would slow the routes that make them."""

import threading
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from twyman.store.events.wire import Sorted, as_json, sort_events

MOST_HELD_BYTES = 16 * 2**20
_PAUSE = 0.05


class Recorder:
    def __init__(self, store: Callable[[str, Sorted], None]) -> None:
        self._store = store
        self._held: dict[str, list[bytes]] = defaultdict(list)
        self._bytes = 0
        self._holding, self._flushing = threading.Lock(), threading.Lock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="event recorder", daemon=True)
        self._thread.start()

    def add(self, environment: str, event: Mapping[str, Any]) -> bool:
        """False if there is no room."""
        try:
            text = msgspec.json.encode(event, enc_hook=str)
        except UnicodeError:
            text = as_json(event)  # to be rejected, with its reason
        with self._holding:
            if fits := self._bytes < MOST_HELD_BYTES:
                self._held[environment].append(text)
                self._bytes += len(text)
        return fits

    def flush(self) -> None:
        with self._flushing:
            with self._holding:
                held, self._held, self._bytes = self._held, defaultdict(list), 0
            for environment, texts in held.items():
                self._store(environment, sort_events(texts))

    def close(self) -> None:
        self._stopping.set()
        self._thread.join()
        self.flush()

    def _run(self) -> None:
        while not self._stopping.wait(_PAUSE):
            self.flush()
