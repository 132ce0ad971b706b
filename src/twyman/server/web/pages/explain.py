"""What does this user see? The question is posted, so that no address or log holds a user's attributes."""

from typing import Any

from starlette.responses import Response

from twyman.server.web.routing import Nav, Pages
from twyman.server.web.visit import Visit
from twyman.service import explain
from twyman.service.mistakes import FieldError
from twyman.spec.literals import typed

pages = Pages("explain", Nav("Operate", "Look up a user", "search", "/{environment}/explain"))


@pages.get("/{environment}/explain", role="viewer")
def show(visit: Visit) -> Response:
    return visit.render("explain.html", found=None)


@pages.post("/{environment}/explain", role="viewer")
def answer(visit: Visit) -> Response:
    form = visit.form
    with form.checking():
        if not (unit := form.short("unit")):
            raise FieldError({"unit": "Give the id that your code passes to the SDK."})
        edition = visit.here.live.editions[visit.workspace.environment]
        rules = (edition.public if form["public"] else edition.full).rules
        found = explain.explain(rules, unit, _attributes(form.short("attributes")))
        return visit.render("explain.html", found=sorted(found, key=lambda each: not each.enrolled))
    return show(visit)


def _attributes(text: str) -> dict[str, Any]:
    attributes = {}
    for line in filter(str.strip, text.splitlines()):
        name, equals, value = (part.strip() for part in line.partition("="))
        if not (name and equals):
            raise FieldError({"attributes": f"'{line}' is not an attribute. Write one a line, like country = US."})
        attributes[name] = typed(value)
    return attributes
