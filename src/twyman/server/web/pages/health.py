"""The platform's health, and its alerts."""

from starlette.responses import Response

from twyman.server.web.routing import Nav, Pages
from twyman.server.web.visit import Visit

pages = Pages("health", Nav("Operate", "Health and alerts", "pulse", "/{environment}/health"))


@pages.get("/{environment}/health", role="viewer")
def show(visit: Visit) -> Response:
    return visit.render("health.html")
