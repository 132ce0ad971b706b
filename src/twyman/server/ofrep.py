"""OpenFeature's remote evaluation protocol, 0.3.0."""

from typing import Any

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from twyman.server import access, cors
from twyman.server.caching import is_held
from twyman.server.config import READERS
from twyman.server.limits import MOST_DEPTH, read_body
from twyman.service.exposures import Exposures
from twyman.service.live import Compiled, Live, etag
from twyman.store.keys import Key
from twyman_sdk.assignment import REASONS, Assignment
from twyman_sdk.hashing import unit_text

MOST_BODY_BYTES = 2**16
OPT_OUT = "logExposure"

Context = dict[str, Any]


class _Body(msgspec.Struct, gc=False):
    context: Context = {}


class _RefusalError(HTTPException):
    def __init__(self, status: int, code: str, details: str) -> None:
        super().__init__(status, details)
        self.code = code


_HEADERS = [
    (name.encode(), value.encode()) for name, value in {**cors.HEADERS, "Content-Type": "application/json"}.items()
]
_decode = msgspec.json.Decoder(_Body).decode
_encode = msgspec.json.Encoder().encode


def routes(live: Live, exposures: Exposures) -> list[Route]:
    endpoint, paths = _Endpoint(live, exposures), ("/ofrep/v1/evaluate/flags/{flag}", "/ofrep/v1/evaluate/flags")
    return [Route(path, endpoint, methods=["POST", "OPTIONS"], name=path) for path in paths]


class _Endpoint:
    """Bare ASGI: Starlette's requests and responses would cost more than the evaluation does."""

    def __init__(self, live: Live, exposures: Exposures) -> None:
        self._live, self._exposures = live, exposures

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] == "OPTIONS":
            await cors.preflight()(scope, receive, send)
            return
        flag, given, status, headers = scope["path_params"].get("flag"), dict(scope["headers"]), 200, _HEADERS
        try:
            key = access.require(self._live, given, READERS)
            unit, attributes = _context(await _body(scope, receive, given))
            if flag:
                body = self._single(key, flag, unit, attributes)
            else:
                body = self._bulk(key, unit, attributes)
                tag = etag(body)  # of the answer, since a client keeps its tag when attributes change
                headers = [*headers, (b"etag", tag.encode())]
                if is_held(given, tag):
                    status, body = 304, b""
        except HTTPException as error:
            status, body = error.status_code, _failure(flag, getattr(error, "code", "GENERAL"), error.detail)
        if body:
            headers = [*headers, (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    def _single(self, key: Key, flag: str, unit: str, attributes: Context) -> bytes:
        compiled = self._live.compiled(key)
        if flag not in compiled.rules.entries:
            raise _RefusalError(404, "FLAG_NOT_FOUND", "There is no experiment or flag with this key.")
        expose = None if attributes.pop(OPT_OUT, True) in (False, "false") else self._exposures.exposer(key)
        return _answer(compiled, compiled.rules.evaluate(flag, unit, attributes, None, expose))

    def _bulk(self, key: Key, unit: str, attributes: Context) -> bytes:
        """Fetching every flag is not seeing any, so nothing is logged."""
        compiled = self._live.compiled(key)
        answers = [_answer(compiled, compiled.rules.evaluate(flag, unit, attributes)) for flag in compiled.rules.keys]
        return b'{"flags":[%b]}' % b",".join(answers)


async def _body(scope: Scope, receive: Receive, headers: access.Headers) -> bytes:
    """A short, plain body that comes in one piece is within every limit as it is."""
    message = await receive()
    body: bytes = message.get("body", b"")
    is_whole = message["type"] == "http.request" and not message.get("more_body") and len(body) <= MOST_BODY_BYTES
    if is_whole and b"content-encoding" not in headers and body.count(b"{") + body.count(b"[") <= MOST_DEPTH:
        return body
    return await read_body(Request(scope, access.replaying(message, receive)), MOST_BODY_BYTES)


def _answer(compiled: Compiled, assignment: Assignment) -> bytes:
    if assignment.until:  # it holds for one block, so it is not kept
        return _encode(_evaluation(assignment))
    if (answer := compiled.answers.get(assignment)) is None:
        answer = compiled.answers[assignment] = _encode(_evaluation(assignment))
    return answer


def _context(body: bytes) -> tuple[str, Context]:
    try:
        attributes = _decode(body or b"{}").context
    except msgspec.ValidationError as error:
        raise _RefusalError(400, "INVALID_CONTEXT", f"{error}.") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise _RefusalError(400, "PARSE_ERROR", f"The body is not JSON: {error}.") from None
    if (unit := attributes.pop("targetingKey", None)) in (None, ""):
        raise _RefusalError(400, "TARGETING_KEY_MISSING", "The context needs `targetingKey`, the user's id.")
    try:
        return unit_text(unit), attributes
    except (TypeError, ValueError):
        raise _RefusalError(400, "INVALID_CONTEXT", "`targetingKey` must be text without NUL, or an integer.") from None


def _evaluation(assignment: Assignment) -> dict[str, Any]:
    """Every field is always there, and the reason is a standard one: some provider fails on any other form."""
    metadata: dict[str, Any] = {"reason": assignment.reason}
    if assignment.version:  # a flag has none
        metadata |= {"experiment": assignment.key, "version": assignment.version, "enrolled": assignment.enrolled}
        if assignment.warm_up:
            metadata["warm_up"] = True
        if assignment.until:
            metadata["until"] = assignment.until
        for name, value in assignment.params.items():
            metadata[f"params.{name}"] = value if isinstance(value, str | int | float) else _encode(value).decode()
    reason = REASONS[assignment.reason].openfeature
    return {
        "key": assignment.key,
        "value": assignment.value,
        "variant": assignment.variant,
        "reason": "UNKNOWN" if reason == "ERROR" else reason,
        "metadata": metadata,
    }


def _failure(flag: str | None, code: str, details: str) -> bytes:
    return _encode(({"key": flag} if flag else {}) | {"errorCode": code, "errorDetails": details})
