"""The routes that take events: our own, and Segment's."""

import base64
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from twyman.server import cors, segment
from twyman.server.collect_body import MOST_BODY_BYTES, Body, plausible
from twyman.server.grant import Grant
from twyman.server.limits import read_body
from twyman.store.events import EventLog, Overloaded, Unavailable
from twyman.store.events.wire import Sorted, sort_events

Authorise = Callable[[str], Grant | None]
Handler = Callable[[Request], Awaitable[object]]

_CALLS: tuple[segment.Call | None, ...] = ("track", "identify", "alias", "page", "screen", "group", None)
_OTHER_BATCHES = ("/v1/import", "/v1/import/")  # where the clients for Ruby, Android and Java post
_LONGEST_USER_AGENT = 512


def routes(log: EventLog, authorise: Authorise) -> list[Route]:
    collector = _Collector(log, authorise)
    found = [_route("/v1/events", "POST", collector.events)]
    for call in _CALLS:
        name = call or "batch"
        found += [_route(f"/v1/{path}", "POST", partial(collector.messages, call)) for path in (name, name[0])]
    found += [_route(path, "POST", partial(collector.messages, None)) for path in _OTHER_BATCHES]
    return [*found, _route("/v1/projects/{key}/settings", "GET", collector.settings)]


def _route(path: str, method: str, handler: Handler) -> Route:
    async def endpoint(request: Request) -> Response:
        if request.method == "OPTIONS":
            return cors.preflight()
        try:
            return _reply(200, await handler(request))
        except HTTPException as error:
            return _reply(error.status_code, {"detail": error.detail})
        except Overloaded as error:
            return _reply(429, {"detail": str(error)}, retry_after=1)
        except Unavailable as error:
            return _reply(503, {"detail": str(error)}, retry_after=5)

    return Route(path, endpoint, methods=[method, "OPTIONS"], name=path)


def _reply(status: int, content: object, retry_after: int | None = None) -> Response:
    headers = cors.HEADERS | ({"Retry-After": str(retry_after)} if retry_after else {})
    return Response(msgspec.json.encode(content), status, headers, "application/json")


class _Collector:
    def __init__(self, log: EventLog, authorise: Authorise) -> None:
        self._log = log
        self._authorise = authorise

    async def events(self, request: Request) -> object:
        grant, body = await self._opened(request, "key")
        events = sort_events(body.events("events"))
        await self._store(request, grant, events, body.get("sent_at", float))
        return {"accepted": len(events.events), "rejected": len(events.rejects)}

    async def messages(self, call: segment.Call | None, request: Request) -> object:
        grant, body = await self._opened(request, "writeKey")
        texts = [body.text] if call else body.events("batch")
        events = segment.sort_messages(texts, call, self._log.clock())
        sent_at = None
        with suppress(ValueError):
            sent_at = segment.seconds(body.get("sentAt", str))
        await self._store(request, grant, events, sent_at)
        return {"success": True, "accepted": len(texts) - len(events.rejects), "rejected": len(events.rejects)}

    async def settings(self, request: Request) -> object:
        """Points Segment's browser client here, for its events and for its own metrics."""
        key, host = request.path_params["key"], request.base_url.netloc + request.base_url.path + "v1"
        if not self._authorise(key):
            raise _unauthorised()
        # Even an unknown proxy is believed: a page on https cannot post to http, and only the caller is told.
        protocol = "https" if request.headers.get("x-forwarded-proto") == "https" else request.url.scheme
        return {
            "integrations": {"Segment.io": {"apiKey": key, "apiHost": host, "protocol": protocol}},
            "metrics": {"sampleRate": 0, "host": host},
        }

    async def _opened(self, request: Request, key_field: str) -> tuple[Grant, Body]:
        key = _header_key(request)
        grant = self._authorise(key) if key else None
        try:
            body = Body(await read_body(request, MOST_BODY_BYTES))
        except HTTPException as error:
            if grant or error.status_code != 400:
                raise
            raise _unauthorised() from None
        if not grant and (key := body.get(key_field, str)):
            grant = self._authorise(key)
        if not grant:
            raise _unauthorised()
        return grant, body

    async def _store(self, request: Request, grant: Grant, events: Sorted, sent_at: float | None) -> None:
        public = grant.scope == "browser"
        agent = request.headers.get("user-agent", "")[:_LONGEST_USER_AGENT] if public else None
        await self._log.append(grant.environment, events, sent_at=plausible(sent_at), public=public, user_agent=agent)


def _unauthorised() -> HTTPException:
    return HTTPException(
        401,
        "The key is missing, unknown or revoked. Make one with `twyman keys create`, and send it as "
        "`Authorization: Bearer KEY` or in a body of valid JSON.",
    )


def _header_key(request: Request) -> str | None:
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(credentials).decode().partition(":")[0]
    return credentials.strip() if scheme.lower() == "bearer" else None
