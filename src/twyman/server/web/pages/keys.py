"""An environment's keys."""

from typing import cast

from starlette.responses import Response

from twyman.server.web.forms import Form
from twyman.server.web.routing import Nav, Pages
from twyman.server.web.visit import Visit
from twyman.service import keys
from twyman.service.mistakes import FieldError
from twyman.store.keys import Scope

SCOPES = {
    "sdk": ("SDK", "For your servers: reads every rule, and sends events."),
    "browser": ("Browser", "For web pages and apps: reads the public rules, and sends events."),
    "ingest": ("Ingest", "Only sends events."),
    "admin": ("Admin", "For commands and the REST API: may do everything in this environment."),
}

pages = Pages("keys", Nav("Manage", "Keys", "key", "/{environment}/keys"))


@pages.get("/{environment}/keys", role="admin")
def show(visit: Visit) -> Response:
    return _page(visit, Form.of({"scope": "sdk"}))


@pages.post("/{environment}/keys", role="admin")
def create(visit: Visit) -> Response:
    form = visit.form
    with form.checking():
        if form["scope"] not in SCOPES:
            raise FieldError({"scope": "Choose what the key may do."})
        text, _ = keys.create(visit.platform, visit.actor, cast(Scope, form["scope"]), form.short("name"))
        return _page(visit, Form.of({"scope": form["scope"]}), text)
    return _page(visit, form)


@pages.post("/{environment}/keys/{key_id}/revoke", role="admin")
def revoke(visit: Visit, key_id: str) -> Response:
    key = keys.revoke(visit.platform, visit.actor, key_id, visit.form.reason)
    return visit.redirect(visit.url("keys"), f"The key {key.name or key.id} is revoked.")


def _page(visit: Visit, form: Form, made: str | None = None) -> Response:
    found = sorted(
        keys.listing(visit.platform, visit.environment), key=lambda key: (not key.revoked_at, key.created_at)
    )
    found.reverse()
    return visit.render("keys.html", form=form, keys=found, paging=visit.paging(len(found)), made=made, scopes=SCOPES)
