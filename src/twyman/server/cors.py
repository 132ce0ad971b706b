"""Lets pages on any origin call a route. Keys travel in headers or bodies, never in cookies, so this grants nothing."""

from starlette.responses import Response

HEADERS = {"Access-Control-Allow-Origin": "*", "Access-Control-Expose-Headers": "ETag, Retry-After"}

_PREFLIGHT = HEADERS | {
    "Access-Control-Allow-Methods": "GET, POST",
    # The wildcard does not cover Authorization.
    "Access-Control-Allow-Headers": "Authorization, Content-Type, Content-Encoding, If-None-Match, X-API-Key, "
    "X-Retry-Count, *",
    "Access-Control-Max-Age": "86400",
}


def preflight() -> Response:
    return Response(status_code=204, headers=_PREFLIGHT)
