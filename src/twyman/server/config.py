"""The route that SDKs poll."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from twyman.server import access, caching, cors
from twyman.service.live import Live
from twyman.store.keys import Scope

READERS: tuple[Scope, ...] = ("sdk", "browser", "admin")

# The answer depends on the key, so no shared cache may keep it.
_HEADERS = cors.HEADERS | {"Cache-Control": "private, no-cache", "Vary": "Authorization, X-API-Key, Accept-Encoding"}


def routes(live: Live) -> list[Route]:
    async def config(request: Request) -> Response:
        if request.method == "OPTIONS":
            return cors.preflight()
        try:
            compiled = live.compiled(access.require(live, dict(request.scope["headers"]), READERS))
        except HTTPException as error:
            return JSONResponse({"detail": error.detail}, error.status_code, {**cors.HEADERS, **(error.headers or {})})
        return caching.answer(
            request, compiled.body, compiled.gzipped, compiled.etag, headers=_HEADERS, media_type="application/json"
        )

    return [Route("/v1/config", config, methods=["GET", "OPTIONS"])]
