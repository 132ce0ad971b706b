"""One experiment."""

from starlette.responses import Response

from twyman.server.web.routing import Pages
from twyman.server.web.visit import Visit

pages = Pages("experiment", under="experiments")


@pages.get("/{environment}/experiments/{key}", role="viewer")
def show(visit: Visit, key: str) -> Response:
    return visit.render("experiment.html")
