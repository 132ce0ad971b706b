"""One environment's new rows, between the compactor, which must not wait, and the watch."""

import threading

import pyarrow as pa

from twyman.store.events.compaction import Round

MOST_BYTES = 128 * 2**20  # past this, reading the files again is no slower

Tables = list[tuple[str, pa.Table]]  # each with its kind


class Feed:
    def __init__(self, environment: str) -> None:
        self.position: int | None = None  # the last request that the watch has. None until it has read the files
        self._environment = environment
        self._lock = threading.Lock()
        self._rounds: list[tuple[int, int, Tables]] = []
        self._size = 0

    def put(self, done: Round) -> None:
        own = [(kind, table) for environment, kind, table in done.tables if environment == self._environment]
        with self._lock:
            if self._size > MOST_BYTES:
                self._rounds, self._size = [], 0
            self._rounds.append((done.after, done.compacted, own))
            self._size += 200 + sum(table.get_total_buffer_size() for _, table in own)

    def take(self) -> Tables | None:
        """The rows past the position, each once. None if some were missed."""
        with self._lock:
            rounds, self._rounds, self._size = self._rounds, [], 0
        tables = []
        for after, last, own in rounds:
            if self.position is None or after > self.position:
                self.position = None
            elif last > self.position:
                tables += own
                self.position = last
        return None if self.position is None else tables
