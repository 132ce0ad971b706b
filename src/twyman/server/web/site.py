"""What every request for a page goes through: who is asking, whether they may, and whether the form is ours."""

import hmac
import logging
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from anyio import CapacityLimiter, to_thread
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from twyman.errors import InputError
from twyman.server import rest
from twyman.server.web import assets, forms
from twyman.server.web.cookies import YEAR
from twyman.server.web.forms import Form
from twyman.server.web.pages import MODULES
from twyman.server.web.routing import MOST_FORM_BYTES, Page
from twyman.server.web.visit import Site, Visit, with_query
from twyman.service import permissions, sessions, sign_in
from twyman.service.installation import Installation
from twyman.service.jobs import Jobs
from twyman.service.permissions import ForbiddenError
from twyman.service.refusals import NotFoundError
from twyman.store.database import OUTAGES

HEADERS = {
    # The report places its bars with style attributes. They can load nothing, since every source is closed.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "style-src-attr 'unsafe-inline'; img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "camera=(), geolocation=(), microphone=()",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_STATUSES = {ForbiddenError: 403, **rest.STATUSES}
_NOT_OURS = "This form is out of date, or came from another site. Go back, reload the page and send it again."

logger = logging.getLogger(__name__)


def routes(installation: Installation) -> Iterator[Route]:
    site = Site(installation, Jobs(installation.platform, installation.fleet), {pages.name: pages for pages in MODULES})
    # Apart from the API's threads and from each other, so that a crowd at the door keeps nobody from an off switch.
    outside, inside = CapacityLimiter(8), CapacityLimiter(24)

    def route(path: str, page: Page) -> Route:
        threads = outside if page.role == "anyone" else inside
        return Route(path, partial(_answer, site, threads, page), methods=[page.method])

    home = Page("", "GET", "", "viewer", lambda visit: visit.redirect(visit.url("experiments")))
    yield Route("/assets/{name}", assets.serve)
    for path in ("/", "/app", "/app/"):
        yield route(path, home)
    for pages in MODULES:
        for page in pages.declared:
            yield route(f"/app{page.path}", page)
    for lost in (Page("", "GET", "", "viewer", _lost), Page("", "POST", "", "viewer", _lost, MOST_FORM_BYTES)):
        yield route("/app/{rest:path}", lost)


def announce_first_admin(installation: Installation) -> None:
    if token := sign_in.first_token(installation.platform):
        message = f"Nobody can sign in yet. Open the server in a browser, and give it this one-time token: {token}"
        print(message, file=sys.stderr, flush=True)


async def _answer(site: Site, threads: CapacityLimiter, page: Page, request: Request) -> Response:
    """Handlers run on threads, so none holds up assignment or intake. No body is read from those who are refused."""
    visit = Visit(site, request, page.module)
    try:
        site.here.fleet.require_database()
        response = await to_thread.run_sync(_admit, visit, page, limiter=threads)
        if response is None:
            if page.method == "POST":
                visit.form = Form(await forms.read(request, page.most_bytes, page.files))
            response = await to_thread.run_sync(_handle, visit, page, limiter=threads)
    except Exception as error:
        # Requests that hang with the database may hold all of these threads.
        response = await to_thread.run_sync(
            _explain, visit, error, limiter=None if isinstance(error, OUTAGES) else threads
        )
    finally:
        await visit.form.data.close()
    response.headers.update(HEADERS)
    if visit.cookies.is_secure:
        response.headers["Strict-Transport-Security"] = "max-age=31536000"
    visit.cookies.write(response)
    return response


def _admit(visit: Visit, page: Page) -> Response | None:
    request = visit.request
    if token := visit.cookies["session"]:
        visit.signed_in = sessions.person_of(visit.platform, token)
    if page.method == "POST" and request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        raise ForbiddenError(_NOT_OURS)
    if page.role == "anyone":
        return None
    if visit.signed_in is None:
        if visit.is_fragment:
            return Response(status_code=204, headers={"X-Reload": "1"})
        back = visit.this_url() if request.method == "GET" and page.path else None
        return visit.redirect(with_query("/app/sign-in", {"next": back}))
    permissions.require(visit.signed_in, page.role)
    if named := request.path_params.get("environment"):
        if named not in visit.environments:
            raise NotFoundError(f"There is no environment '{named}'.")
        if named != visit.cookies["environment"] and not visit.is_fragment:
            visit.cookies.set("environment", named, YEAR)
    return None


def _handle(visit: Visit, page: Page) -> Response:
    request = visit.request
    if page.method == "POST" and not hmac.compare_digest(visit.form["csrf"].encode(), visit.csrf.encode()):
        raise ForbiddenError(_NOT_OURS)
    given = [*request.path_params.items(), *request.query_params.multi_items(), *visit.form.data.multi_items()]
    if any("\0" in value for _, value in given if isinstance(value, str)):
        raise InputError("This holds a null character, which cannot be stored. Remove it.")
    return page.handler(visit, **{name: value for name, value in request.path_params.items() if name != "environment"})


def _lost(visit: Visit, rest: str) -> Response:
    if rest.rstrip("/") in visit.environments:
        return visit.redirect(f"/app/{rest.rstrip('/')}/experiments")
    raise NotFoundError("There is no page at this address.")


def _explain(visit: Visit, error: Exception) -> Response:
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), None)
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif status:
        message = str(error)
    elif isinstance(error, OUTAGES):
        status, message = 503, rest.outage(error)
    else:
        logger.error("A page failed.", exc_info=error)
        status, message = 500, "The server could not do this. Its log says why."
    explanation = partial(visit.render, "error.html", status=status, code=status, message=message)
    if not isinstance(error, OUTAGES):
        with suppress(*OUTAGES):
            return explanation()
    visit.signed_in = None  # the navigation would need the database too
    return explanation()
