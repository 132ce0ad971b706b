"""The catalogue of metrics."""

from starlette.responses import Response

from twyman.server.web.routing import Nav, Pages
from twyman.server.web.visit import Visit

pages = Pages("metrics", Nav("Learn", "Metrics", "chart", "/{environment}/metrics"))


@pages.get("/{environment}/metrics", role="viewer")
def show(visit: Visit) -> Response:
    return visit.render("metrics.html")
