"""From an uploaded file to a scorecard."""

from starlette.responses import Response

from twyman.server.web.routing import Nav, Pages
from twyman.server.web.visit import Visit

pages = Pages("upload", Nav("Learn", "Upload a file", "upload", "/{environment}/upload"))


@pages.get("/{environment}/upload", role="experimenter")
def show(visit: Visit) -> Response:
    return visit.render("upload.html")
