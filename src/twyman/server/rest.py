"""The REST API's frame. A request reaches FastAPI only with an admin's key and a body within the limits."""

import logging
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from twyman.errors import InputError
from twyman.server import access, rest_health, rest_launch, rest_routes, rest_runs
from twyman.server.limits import read_body
from twyman.service.installation import Installation
from twyman.service.platform import Actor
from twyman.service.refusals import BusyError, ConflictError, FailedError, NotFoundError
from twyman.spec.document import MAX_BYTES
from twyman.spec.problem import dotted
from twyman.store.database import OUTAGES, cause
from twyman.store.events import Unavailable

MOST_BODY_BYTES = 2 * MAX_BYTES  # a spec of the largest size, with JSON's escapes

STATUSES = {
    NotFoundError: 404,
    ConflictError: 409,
    BusyError: 429,
    FailedError: 503,
    Unavailable: 503,
    InputError: 400,
}
_ABOUT = (
    "Every route needs an admin key, as `Authorization: Bearer KEY`, and acts in that key's environment. "
    'A refusal is `{"detail": "the cause and the cure"}`.'
)

logger = logging.getLogger(__name__)


class ForAdmins:
    def __init__(self, installation: Installation) -> None:
        self._live, self._fleet = installation.live, installation.fleet
        self.api = FastAPI(
            title="Twyman",
            description=_ABOUT,
            version=version("twyman"),
            docs_url=None,
            redoc_url=None,
            redirect_slashes=False,
        )
        self.api.state.installation = installation
        for routes in (rest_routes, rest_runs, rest_launch, rest_health):
            self.api.include_router(routes.router)
        for kind in (InputError, Unavailable, *OUTAGES, RequestValidationError):
            self.api.add_exception_handler(kind, refusal)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        key = access.require(self._live, dict(scope["headers"]), ["admin"])
        self._fleet.require_database()
        request.state.actor = Actor(f"{key.name} (key {key.id})" if key.name else f"key {key.id}", key.environment)
        message = {"type": "http.request", "body": await read_body(request, MOST_BODY_BYTES)}
        # Every body is JSON, whatever `curl -d` calls it.
        headers = [(b"content-type", b"application/json"), *(h for h in scope["headers"] if h[0] != b"content-type")]
        scope["headers"] = headers
        await self.api(scope, access.replaying(message, receive), send)


async def refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"detail": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        status, detail = 400, "\n".join(map(_problem, error.errors()[:20]))
    elif isinstance(error, OUTAGES):
        status, detail = 503, outage(error)
    else:
        status, detail = next(status for kind, status in STATUSES.items() if isinstance(error, kind)), str(error)
    headers = {"Retry-After": "5"} if status in (429, 503) else None
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status, headers)


def outage(error: Exception) -> str:
    logger.error("The database failed: %s", cause(error))
    return "The server's database cannot be used just now. The server's log says why."


def _problem(problem: dict[str, Any]) -> str:
    if problem["type"] == "json_invalid":
        return "The body is not JSON."
    where, *key_path = problem["loc"]
    return f"{dotted(key_path) or where}: {str(problem['msg']).removeprefix('Value error, ')}."
