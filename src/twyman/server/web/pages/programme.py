"""What all the experiments add up to."""

from starlette.responses import Response

from twyman.server.web.routing import Nav, Pages
from twyman.server.web.visit import Visit

pages = Pages("programme", Nav("Learn", "Programme", "trend", "/{environment}/programme"))


@pages.get("/{environment}/programme", role="viewer")
def show(visit: Visit) -> Response:
    return visit.render("programme.html")
