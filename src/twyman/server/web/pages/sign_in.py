"""The pages that a stranger may open."""

import hmac
from datetime import timedelta
from urllib.parse import parse_qsl, quote, unquote, urlencode

from starlette.responses import RedirectResponse, Response

from twyman.server.web import provider
from twyman.server.web.forms import Form
from twyman.server.web.routing import Pages
from twyman.server.web.visit import Visit
from twyman.service import environments, sessions, sign_in
from twyman.service.oidc_settings import Oidc
from twyman.service.permissions import ForbiddenError
from twyman.service.platform import SERVER, Actor
from twyman.service.refusals import BusyError, NotFoundError

_PROVIDER_TIME = timedelta(minutes=10)
_LONGEST_NEXT = 600

pages = Pages("sign_in")


@pages.get("/sign-in", role="anyone")
def show(visit: Visit) -> Response:
    if visit.signed_in:
        return visit.redirect(visit.query("next"))
    if not sign_in.has_admin(visit.platform):
        return visit.redirect("/app/first-admin")
    return visit.render("sign_in.html", form=Form.of({"next": visit.query("next")}))


@pages.post("/sign-in", role="anyone")
def with_password(visit: Visit) -> Response:
    form = visit.form
    with form.checking():
        visit.begin_session(sign_in.with_password(visit.platform, form["email"], form.exact("password"), visit.browser))
        return visit.redirect(form["next"])
    return visit.render("sign_in.html", status=429 if isinstance(form.refusal, BusyError) else 200)


@pages.post("/sign-out", role="viewer")
def sign_out(visit: Visit) -> Response:
    sessions.end(visit.platform, visit.person, visit.session)
    visit.cookies.clear("session")
    return visit.redirect("/app/sign-in", "You are signed out.")


@pages.get("/first-admin", role="anyone")
def show_first_admin(visit: Visit) -> Response:
    return visit.redirect("/app/sign-in") if sign_in.has_admin(visit.platform) else visit.render("first_admin.html")


@pages.post("/first-admin", role="anyone")
def make_first_admin(visit: Visit) -> Response:
    form, platform = visit.form, visit.platform
    with form.checking():
        given = form["token"], form["email"], form["name"], form.exact("password")
        visit.begin_session(sign_in.as_first_admin(platform, *given, visit.browser))
        return _welcome(visit, "You are the admin. Invite your team under People.")
    return show_first_admin(visit)


@pages.get("/invitation", role="anyone")
def show_invitation(visit: Visit) -> Response:
    """Opening the link does not spend it: mail scanners open links too."""
    person = sign_in.invited(visit.platform, token := visit.query("token"))
    return visit.render("invitation.html", invited=person, form=Form.of({"token": token, "name": person.name}))


@pages.post("/invitation", role="anyone")
def take_invitation(visit: Visit) -> Response:
    form, platform = visit.form, visit.platform
    with form.checking():
        session = sign_in.with_link(platform, form["token"], form["name"], form.exact("password"), visit.browser)
        visit.begin_session(session)
        return _welcome(visit, "Your password is set, and you are signed in.")
    return visit.render("invitation.html", invited=sign_in.invited(platform, form["token"]))


@pages.get("/sign-in/provider", role="anyone")
def go_to_provider(visit: Visit) -> Response:
    begun = provider.begin(_oidc(visit), _callback(visit))
    address, back = begun.pop("url"), visit.query("next")
    kept = urlencode(begun | {"next": back if len(back) <= _LONGEST_NEXT else ""})
    visit.cookies.set("provider", quote(kept, safe=""), _PROVIDER_TIME)
    return RedirectResponse(address, 303)


@pages.get("/sign-in/callback", role="anyone")
def come_from_provider(visit: Visit) -> Response:
    oidc, begun = _oidc(visit), dict(parse_qsl(unquote(visit.cookies["provider"])))
    visit.cookies.clear("provider")
    if not (
        begun.get("nonce") and hmac.compare_digest(begun.get("state", "?").encode(), visit.query("state").encode())
    ):
        raise ForbiddenError("This sign-in took too long, or began in another browser. Start again.")
    if not visit.query("code"):
        raise ForbiddenError(f"{oidc.name} did not sign you in. Start again, or ask whoever looks after it.")
    claims = provider.claims(oidc, _callback(visit), visit.query("code"), begun)
    visit.begin_session(sign_in.with_provider(visit.platform, oidc, claims, visit.browser))
    return visit.redirect(begun.get("next", ""))


def _welcome(visit: Visit, message: str) -> Response:
    if not visit.environments:
        environments.create(visit.platform, Actor(SERVER, environments.FIRST))
    return visit.redirect(visit.url("experiments"), message)


def _oidc(visit: Visit) -> Oidc:
    if (oidc := visit.platform.operator.oidc) and sign_in.has_admin(visit.platform):
        return oidc
    raise NotFoundError("This server has no single sign-on. Sign in with a password.")


def _callback(visit: Visit) -> str:
    return f"{visit.origin}/app/sign-in/callback"
