"""The two requests that the SDK makes."""

import encodings.idna  # noqa: F401  (sockets would import it on a thread, and a fork just then would hang the child)
import gzip
import json
import re
import ssl
from collections.abc import Callable
from http import HTTPStatus
from typing import Any
from urllib import request
from urllib.parse import urlsplit

from twyman_sdk.events import Event, encode
from twyman_sdk.outbox import BATCH_EVENTS, Busy, Refused

MOST_BODY_BYTES = 900_000  # the collector takes 1 MiB
_MOST_REPLY_BYTES = 64 * 2**20
_POLL_TIMEOUT, _UPLOAD_TIMEOUT = 3.0, 10.0
_LONGEST_PAUSE = 300
_UNREADABLE = (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)


class Connection:
    def __init__(self, url: str, key: str | None, clock: Callable[[], float]) -> None:
        place = urlsplit(url)
        if place.scheme not in ("http", "https") or not place.hostname or place.username:
            raise ValueError("`url` must look like https://twyman.example.org")
        if not isinstance(key, str) or not re.fullmatch(r"[!-~]+", key.strip()):
            raise ValueError("`key` is missing or malformed: make one with `twyman keys create --scope sdk`")
        self._fit = BATCH_EVENTS  # about how many of the latest events fit in a body
        self._clock = clock  # that of the events, whose times the collector corrects by its error
        self._url = url.rstrip("/")
        self._headers = {"Authorization": f"Bearer {key.strip()}", "User-Agent": "twyman-python"}
        # No handler for redirects, which would carry the key elsewhere.
        self._opener = request.OpenerDirector()
        self._opener.add_handler(request.ProxyHandler())
        self._opener.add_handler(request.HTTPHandler())
        if place.scheme == "https":
            self._opener.add_handler(request.HTTPSHandler(context=ssl.create_default_context()))

    def configuration(self, etag: str | None) -> tuple[Any, str | None] | None:
        """The configuration with its tag, or None if it is unchanged."""
        headers = self._headers | ({"If-None-Match": etag} if etag else {})
        with self._opener.open(request.Request(f"{self._url}/v1/config", None, headers), None, _POLL_TIMEOUT) as reply:
            if reply.status == HTTPStatus.NOT_MODIFIED and etag:
                return None
            if reply.status != HTTPStatus.OK:
                raise OSError(_failure(reply.status))
            return json.loads(reply.read(_MOST_REPLY_BYTES)), reply.headers["ETag"]

    def upload(self, events: list[Event]) -> int:
        """Sends as many of the first events as fit in one body, and says how many."""
        count, text = self._fitting(events)
        body = gzip.compress(f'{{"sent_at":{self._clock()},"events":{text}}}'.encode(), 1)
        headers = self._headers | {"Content-Type": "application/json", "Content-Encoding": "gzip"}
        with self._opener.open(
            request.Request(f"{self._url}/v1/events", body, headers), None, _UPLOAD_TIMEOUT
        ) as reply:
            reply.read(_MOST_REPLY_BYTES)
            if reply.status in _UNREADABLE:
                raise Refused(_failure(reply.status), count)
            if reply.status >= HTTPStatus.MULTIPLE_CHOICES:
                pause = reply.headers.get("Retry-After", "")
                raise Busy(_failure(reply.status), min(int(pause), _LONGEST_PAUSE) if pause.isdecimal() else 0)
        return count

    def _fitting(self, events: list[Event]) -> tuple[int, str]:
        """Encoding many at once, and fewer if that was too much, is several times cheaper than one by one."""
        while True:
            count = min(self._fit, len(events))
            text = encode(events[:count])
            self._fit = max(1, int(0.9 * count * MOST_BODY_BYTES / len(text)))
            if len(text) <= MOST_BODY_BYTES or count == 1:
                return count, text


def _failure(status: int) -> str:
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return f"HTTP {status}: check the key and its scope"
    if HTTPStatus.MULTIPLE_CHOICES <= status < HTTPStatus.BAD_REQUEST:
        return f"HTTP {status}: redirects are not followed, so give the final address as `url`"
    return f"HTTP {status}"
