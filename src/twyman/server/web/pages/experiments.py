"""The list of experiments."""

from starlette.responses import Response

from twyman.server.web.routing import Nav, Pages
from twyman.server.web.visit import Visit

pages = Pages("experiments", Nav("Learn", "Experiments", "flask", "/{environment}/experiments"))


@pages.get("/{environment}/experiments", role="viewer")
def show(visit: Visit) -> Response:
    return visit.render("experiments.html")
