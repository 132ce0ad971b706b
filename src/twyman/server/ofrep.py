"""OpenFeature's remote evaluation protocol, 0.3.0."""

from collections.abc import Callable
from typing import Any

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from twyman.server import access, cors
from twyman.server.config import READERS, is_held
from twyman.server.limits import read_body
from twyman.service.exposures import Exposures
from twyman.service.live import Live, etag
from twyman.store.keys import Key
from twyman_sdk.assignment import REASONS, Assignment
from twyman_sdk.hashing import unit_text

MOST_BODY_BYTES = 2**16
OPT_OUT = "logExposure"

Context = dict[str, Any]


class _Body(msgspec.Struct, gc=False):
    context: Context = {}


class _RefusalError(Exception):
    def __init__(self, status: int, code: str, details: str) -> None:
        self.status, self.code, self.details = status, code, details


_decode = msgspec.json.Decoder(_Body).decode
_encode = msgspec.json.Encoder().encode


def routes(live: Live, exposures: Exposures) -> list[Route]:
    def single(request: Request, key: Key, unit: str, attributes: Context) -> Response:
        flag, rules = request.path_params["flag"], live.compiled(key).rules
        if flag not in rules.entries:
            raise _RefusalError(404, "FLAG_NOT_FOUND", "There is no experiment or flag with this key.")
        expose = None if attributes.pop(OPT_OUT, True) in (False, "false") else exposures.exposer(key)
        return _reply(200, _encode(_evaluation(rules.evaluate(flag, unit, attributes, expose=expose))))

    def bulk(request: Request, key: Key, unit: str, attributes: Context) -> Response:
        """Fetching every flag is not seeing any, so nothing is logged."""
        rules = live.compiled(key).rules
        body = _encode({"flags": [_evaluation(rules.evaluate(flag, unit, attributes)) for flag in rules.keys]})
        headers = cors.HEADERS | {"ETag": etag(body)}  # of the answer, since a client keeps it when attributes change
        return Response(None, 304, headers) if is_held(request, headers["ETag"]) else _reply(200, body, headers)

    def route(path: str, answer: Callable[[Request, Key, str, Context], Response]) -> Route:
        async def endpoint(request: Request) -> Response:
            if request.method == "OPTIONS":
                return cors.preflight()
            try:
                key = access.require(live, request, READERS)
                return answer(request, key, *_context(await read_body(request, MOST_BODY_BYTES)))
            except HTTPException as error:
                return _failure(request, _RefusalError(error.status_code, "GENERAL", error.detail))
            except _RefusalError as refusal:
                return _failure(request, refusal)

        return Route(path, endpoint, methods=["POST", "OPTIONS"], name=path)

    return [route("/ofrep/v1/evaluate/flags/{flag}", single), route("/ofrep/v1/evaluate/flags", bulk)]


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


def _failure(request: Request, refusal: _RefusalError) -> Response:
    named = {"key": flag} if (flag := request.path_params.get("flag")) else {}
    return _reply(refusal.status, _encode(named | {"errorCode": refusal.code, "errorDetails": refusal.details}))


def _reply(status: int, body: bytes, headers: dict[str, str] = cors.HEADERS) -> Response:
    return Response(body, status, headers, "application/json")
