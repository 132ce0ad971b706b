"""Limits on a request's head. uvicorn's fast parser keeps headers of any size, and waits for them for ever."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from twyman.server.limits import MOST_SECONDS

MOST_HEAD_BYTES = 2**18


class Limited(HttpToolsProtocol):
    """The head lasts until the body starts. One that arrives whole, as nearly all do, costs no timer."""

    _head_bytes = 0
    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_waiting()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > MOST_HEAD_BYTES:
            self.send_400_response(f"The address and the headers are over {MOST_HEAD_BYTES:,} bytes. Send fewer.")
        elif self._head_bytes:
            self._start_waiting()

    def on_body(self, body: bytes) -> None:
        self._stop_waiting()
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._stop_waiting()
        super().on_message_complete()

    def _start_waiting(self) -> None:
        self._deadline = self._deadline or self.loop.call_later(MOST_SECONDS, self.transport.close)

    def _stop_waiting(self) -> None:
        self._head_bytes = 0
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None
