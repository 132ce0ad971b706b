"""Designing and editing an experiment."""

from starlette.responses import Response

from twyman.server.web.routing import Pages
from twyman.server.web.visit import Visit

pages = Pages("editor", under="experiments")


@pages.get("/{environment}/new", role="experimenter")
def show(visit: Visit) -> Response:
    return visit.render("editor.html")
