"""What has come in since the server started: counts, and the latest events."""

import threading
from collections import Counter, defaultdict, deque
from collections.abc import Collection
from typing import Any

import msgspec

from twyman.store.events.mentions import blanked
from twyman.store.events.wire import Batch, Event

KEPT_RECENT = 100
OUTCOMES = ("accepted", "rejected", "stored", "duplicates", "overloaded", "failed")


class Activity:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._recent: dict[str, deque[tuple[float, Event]]] = defaultdict(lambda: deque(maxlen=KEPT_RECENT))

    def count(self, environment: str, **outcomes: int) -> None:
        with self._lock:
            self._counts[environment].update(outcomes)

    def counts(self) -> dict[str, dict[str, int]]:
        with self._lock:
            return {name: {each: counts[each] for each in OUTCOMES} for name, counts in self._counts.items()}

    def remember(self, environment: str, batch: Batch) -> None:
        with self._lock:
            self._recent[environment].extend([(batch.received_at, event) for event in batch.events[-KEPT_RECENT:]])

    def recent(self, environment: str) -> list[dict[str, Any]]:
        with self._lock:
            latest = list(self._recent.get(environment, ()))
        return [msgspec.to_builtins(event) | {"received_at": received} for received, event in reversed(latest)]

    def forget(self, environment: str, ids: Collection[str]) -> None:
        with self._lock:
            kept = [(received, event) for received, event in self._recent[environment] if not _is_about(event, ids)]
            self._recent[environment] = deque(kept, KEPT_RECENT)

    def forget_all(self) -> None:
        with self._lock:
            self._recent.clear()


def _is_about(event: Event, ids: Collection[str]) -> bool:
    bags = [getattr(event, name, None) for name in ("properties", "attributes")]
    is_theirs = any(getattr(event, name, None) in ids for name in ("unit", "alias", "anonymous_id"))
    return is_theirs or blanked(bags, ids) != bags
