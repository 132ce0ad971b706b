"""Layers, and their free traffic."""

from starlette.responses import Response

from twyman.server.web.routing import Nav, Pages
from twyman.server.web.visit import Visit
from twyman.service import layer_use

pages = Pages("layers", Nav("Operate", "Layers", "layers", "/{environment}/layers"))


@pages.get("/{environment}/layers", role="viewer")
def show(visit: Visit) -> Response:
    return visit.render("layers.html", layers=layer_use.layers(visit.workspace))
