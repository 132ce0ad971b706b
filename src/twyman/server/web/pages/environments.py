"""The environments."""

from starlette.responses import Response

from twyman.server.web.routing import Nav, Pages
from twyman.server.web.visit import Visit
from twyman.service import environments
from twyman.service.platform import Actor

pages = Pages("environments", Nav("Manage", "Environments", "box", "/environments"))


@pages.get("/environments", role="viewer")
def show(visit: Visit) -> Response:
    editions = visit.here.live.editions
    held = {name: editions[name].workspace if name in editions else None for name in visit.environments}
    return visit.render("environments.html", workspaces=held)


@pages.post("/environments", role="admin")
def create(visit: Visit) -> Response:
    name = visit.form["name"]
    with visit.form.checking():
        environments.create(visit.platform, Actor(visit.person.email, name))
        return visit.redirect(f"/app/{name}/keys", f"{name} is ready. Make a key to connect your product to it.")
    return show(visit)
