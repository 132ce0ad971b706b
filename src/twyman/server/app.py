"""The whole server as one ASGI application. The hot routes come first, and never reach FastAPI."""

from functools import partial

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route, Router
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from twyman.server import browser_sdk, collect, config, ofrep, rest
from twyman.server.grant import Grant
from twyman.server.metrics import Metrics
from twyman.server.web import site
from twyman.service.fleet import Fleet
from twyman.service.installation import Installation
from twyman.store.database import OUTAGES


def create_app(installation: Installation) -> ASGIApp:
    metrics = Metrics(installation)
    *fast, rest_api = routes(installation, metrics)
    router = Router([*fast, *site.routes(installation), rest_api])
    site.announce_first_admin(installation)

    async def application(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await router.app(scope, receive, send)
        except (HTTPException, *OUTAGES) as error:
            await (await rest.refusal(Request(scope), error))(scope, receive, send)

    return metrics.around(application)


def routes(installation: Installation, metrics: Metrics) -> list[BaseRoute]:
    """All but the web app's. The last takes whatever is left."""
    live = installation.live

    def authorise(text: str) -> Grant | None:
        return Grant(key.environment, key.scope) if (key := live.key(text)) else None

    return [
        *ofrep.routes(live, installation.exposures),
        *config.routes(live),
        *collect.routes(installation.log, authorise),
        Route("/health", partial(_health, installation.fleet)),
        metrics.route(),
        Route("/docs", _docs),
        browser_sdk.route(),
        Mount("/static", StaticFiles(packages=[("twyman.server", "static")])),
        Mount("", rest.ForAdmins(installation)),
    ]


async def _health(fleet: Fleet, request: Request) -> Response:
    """A server without its database still assigns, and a balancer that dropped every such one would end that too."""
    if fleet.is_connected:
        return JSONResponse({"status": "ok", "scheduler": fleet.leads})
    return JSONResponse({"status": "no database", "scheduler": False}, 503 if "strict" in request.query_params else 200)


async def _docs(_: Request) -> Response:
    return RedirectResponse("static/api.html")
