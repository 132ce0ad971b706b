"""A person's own name, password and signed-in browsers."""

from starlette.responses import Response

from twyman.server.web.routing import Pages
from twyman.server.web.visit import Visit
from twyman.service import people, sessions, sign_in

# The first that matches: most browsers name the others too.
_BROWSERS = {"Edg": "Edge", "Firefox": "Firefox", "Chrome": "Chrome", "Safari": "Safari"}
_SYSTEMS = {"Android": "Android", "iPhone": "iOS", "iPad": "iOS", "Mac": "macOS", "Win": "Windows", "Linux": "Linux"}

pages = Pages("account")


@pages.get("/account", role="viewer")
def show(visit: Visit) -> Response:
    return visit.render("account.html", sessions=sessions.listing(visit.platform, visit.person), described=_described)


@pages.post("/account/name", role="viewer")
def rename(visit: Visit) -> Response:
    with visit.form.checking():
        people.rename(visit.platform, visit.person, visit.form["name"])
        return visit.redirect("/app/account", "Your name is saved.")
    return show(visit)


@pages.post("/account/password", role="viewer")
def change_password(visit: Visit) -> Response:
    form = visit.form
    with form.checking():
        given = form.exact("current"), form.exact("password")
        visit.begin_session(sign_in.change_password(visit.platform, visit.person, *given, visit.browser))
        return visit.redirect("/app/account", "Your password is changed, and your other browsers are signed out.")
    return show(visit)


@pages.post("/account/end-session", role="viewer")
def end_session(visit: Visit) -> Response:
    sessions.end(visit.platform, visit.person, visit.form["session"])
    return visit.redirect("/app/account", "That browser is signed out.")


@pages.post("/account/end-others", role="viewer")
def end_others(visit: Visit) -> Response:
    sessions.end_others(visit.platform, visit.person, visit.session)
    return visit.redirect("/app/account", "Your other browsers are signed out.")


def _described(agent: str) -> str:
    browser = next((name for mark, name in _BROWSERS.items() if mark in agent), "A browser")
    return next((f"{browser} on {name}" for mark, name in _SYSTEMS.items() if mark in agent), browser)
