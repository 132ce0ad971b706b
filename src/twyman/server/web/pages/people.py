"""Who may sign in, and as what."""

from starlette.responses import Response

from twyman.server.web.forms import Form
from twyman.server.web.routing import Nav, Pages
from twyman.server.web.visit import Visit
from twyman.service import people

ROLES = {
    "viewer": ("Viewer", "Reads experiments, results and metrics."),
    "experimenter": ("Experimenter", "Also makes experiments, metrics and flags, and runs the experiments they own."),
    "admin": ("Admin", "Also changes any experiment, and manages people and keys."),
}

pages = Pages("people", Nav("Manage", "People", "person", "/people"))


@pages.get("/people", role="admin")
def show(visit: Visit) -> Response:
    return _page(visit, Form.of({"role": "viewer"}))


@pages.post("/people", role="admin")
def invite(visit: Visit) -> Response:
    form = visit.form
    with form.checking():
        return _with_link(visit, people.invite(visit.platform, visit.person.email, form["email"], form["role"]))
    return _page(visit, form)


@pages.post("/people/link", role="admin")
def new_link(visit: Visit) -> Response:
    form = visit.form
    return _with_link(visit, people.new_link(visit.platform, visit.person.email, form["email"], form.reason))


@pages.post("/people/role", role="admin")
def set_role(visit: Visit) -> Response:
    form = visit.form
    people.set_role(visit.platform, visit.person.email, form["email"], form["role"], form.reason)
    to = "/app/account" if form["email"] == visit.person.email else "/app/people"
    return visit.redirect(to, f"{form['email']} now has the role {form['role']}.")


@pages.post("/people/remove", role="admin")
def remove(visit: Visit) -> Response:
    people.remove(visit.platform, visit.person.email, visit.form["email"], visit.form.reason)
    return visit.redirect("/app/people", f"{visit.form['email']} is removed, and signed out everywhere.")


def _with_link(visit: Visit, token: str) -> Response:
    link = people.address(visit.form["email"]), people.link_to(visit.origin, token)
    return _page(visit, Form.of({"role": "viewer"}), link)


def _page(visit: Visit, form: Form, link: tuple[str, str] | None = None) -> Response:
    words = visit.query("q").lower()
    found = [each for each in people.listing(visit.platform) if words in f"{each.email} {each.name.lower()}"]
    return visit.render(
        "people.html",
        form=form,
        people=found,
        paging=visit.paging(len(found)),
        link=link,
        days=people.LINK_LIFETIME.days,
        roles=ROLES,
        role_names={role: label for role, (label, _) in ROLES.items()},
    )
