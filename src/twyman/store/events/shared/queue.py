"""The queue in PostgreSQL."""

import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from twyman.store.events.inbox import Queue, Queued
from twyman.store.events.shared.session import Session

_MOST_IN_A_ROUND = 50_000
_NEXT = """
SELECT number, environment, batch FROM (
  SELECT *, sum(length(batch)) OVER (ORDER BY number) - length(batch) AS before
  FROM (SELECT * FROM @requests WHERE number > ? ORDER BY number LIMIT ?) AS oldest) AS measured
WHERE before < ? ORDER BY number
"""


class SharedQueue(Queue):
    """Numbers commit out of order, so none can say how far compaction has come.

    A round's commit deletes exactly the requests that it took, and the log's position counts the rounds.
    """

    is_shared = True
    _unless_busy = " FOR UPDATE SKIP LOCKED"

    def __init__(self, session: Session, name: str, *, alone: bool = False) -> None:
        """It connects as needed if it is `alone` on its session. Otherwise it is used in the session's turns."""
        turn: AbstractContextManager[object] = _Connected(session) if alone else nullcontext()
        super().__init__(session, name, turn)

    def close(self) -> None:
        self._tables.close()  # without a turn, which would connect

    def done_through(self, position: int) -> int:
        return 0

    def position_after(self, position: int, requests: Sequence[Queued]) -> int:
        return position + 1

    def after(self, number: int, most_bytes: int) -> list[Queued]:
        with self._turn:
            return self._tables.execute(_NEXT, [number, _MOST_IN_A_ROUND, most_bytes]).fetchall()

    def trim(self, position: int) -> None:
        pass

    def scrub(self) -> None:
        with self._turn:
            self._tables.execute("VACUUM (SKIP_LOCKED) @requests, @rejects")


class _Connected:
    """Gives the session to one thread at a time, with a new connection if the last was lost."""

    def __init__(self, session: Session) -> None:
        self._session, self._lock = session, threading.Lock()

    def __enter__(self) -> None:
        self._lock.acquire()
        try:
            self._session.revive()
        except BaseException:
            self._lock.release()
            raise

    def __exit__(self, *_: object) -> None:
        self._lock.release()
