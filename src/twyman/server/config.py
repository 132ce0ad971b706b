"""The route that SDKs poll."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from twyman.server import access, cors
from twyman.service.live import Live
from twyman.store.keys import Scope

READERS: tuple[Scope, ...] = ("sdk", "browser", "admin")

# The answer depends on the key, so no shared cache may keep it.
_HEADERS = cors.HEADERS | {"Cache-Control": "private, no-cache", "Vary": "Authorization, X-API-Key, Accept-Encoding"}


def routes(live: Live) -> list[Route]:
    async def config(request: Request) -> Response:
        if request.method == "OPTIONS":
            return cors.preflight()
        given = dict(request.scope["headers"])
        try:
            compiled = live.compiled(access.require(live, given, READERS))
        except HTTPException as error:
            return JSONResponse({"detail": error.detail}, error.status_code, {**cors.HEADERS, **(error.headers or {})})
        headers = _HEADERS | {"ETag": compiled.etag}
        if is_held(given, compiled.etag):
            return Response(status_code=304, headers=headers)
        if "gzip" in request.headers.get("accept-encoding", ""):
            return Response(compiled.gzipped, 200, headers | {"Content-Encoding": "gzip"}, "application/json")
        return Response(compiled.body, 200, headers, "application/json")

    return [Route("/v1/config", config, methods=["GET", "OPTIONS"])]


def is_held(headers: access.Headers, etag: str) -> bool:
    """A proxy may have marked the tag as weak, or added to it."""
    return etag.strip('"').encode() in headers.get(b"if-none-match", b"")
