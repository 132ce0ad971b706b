"""Group commit: requests that arrive during one sync to disk share the next."""

import threading
from collections import deque
from concurrent.futures import Future

from twyman.store.events.disk import Unavailable
from twyman.store.events.inbox import Queue, Request

MOST_WAITING_BYTES = 64 * 2**20
_MOST_IN_A_GROUP = 256


class Overloaded(Exception):
    """More is waiting to be written or compacted than is allowed. The sender should try again shortly."""


class Writer:
    def __init__(self, inbox: Queue) -> None:
        self._inbox = inbox
        self._waiting: deque[tuple[Request, Future[None]]] = deque()
        self._bytes = 0
        self._latest: Future[None] | None = None
        self._open = True
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="event writer", daemon=True)
        self._thread.start()

    def submit(self, request: Request) -> Future[None]:
        """The future is done once the request is on disk."""
        with self._changed:
            if not self._open:
                raise Unavailable("The server is stopping.")
            if self._bytes >= MOST_WAITING_BYTES:
                raise Overloaded("Events arrive faster than the disk takes them.")
            future = self._latest = Future()
            future.set_running_or_notify_cancel()  # so that a sender who hangs up cannot cancel it
            self._bytes += _size(request)
            self._waiting.append((request, future))
            self._changed.notify()
        return future

    def flush(self) -> None:
        if latest := self._latest:
            latest.exception()

    def close(self) -> None:
        with self._changed:
            self._open = False
            self._changed.notify()
        self._thread.join()

    def _run(self) -> None:
        while group := self._next_group():
            try:
                self._inbox.add([request for request, _ in group])
            except Exception as error:  # every sender must get an answer
                for _, future in group:
                    future.set_exception(Unavailable(f"Events cannot be stored: {str(error).rstrip('.')}."))
            else:
                for _, future in group:
                    future.set_result(None)

    def _next_group(self) -> list[tuple[Request, Future[None]]]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or not self._open)
            group = [self._waiting.popleft() for _ in range(min(len(self._waiting), _MOST_IN_A_GROUP))]
            self._bytes -= sum(_size(request) for request, _ in group)
        return group


def _size(request: Request) -> int:
    return len(request.batch) + sum(len(reason) + len(text) for reason, text in request.rejects)
