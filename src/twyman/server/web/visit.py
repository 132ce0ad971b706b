"""One request for a page: who is asking, in which environment, what they sent, and the ways to answer."""

import hmac
import re
import secrets
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any, Literal
from urllib.parse import quote, unquote, urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from twyman.render.display import printable
from twyman.server.web import templating
from twyman.server.web.cookies import YEAR, Cookies
from twyman.server.web.forms import Form, whole_number
from twyman.server.web.paging import Paging
from twyman.server.web.routing import Nav, Needed, Pages
from twyman.service import environments, permissions, sessions
from twyman.service.installation import Installation
from twyman.service.jobs import Identity, Job, Jobs
from twyman.service.keys import digest
from twyman.service.permissions import ForbiddenError
from twyman.service.platform import Actor
from twyman.service.sessions import Browser
from twyman.service.workers import Progress
from twyman.service.workspace import Workspace
from twyman.store.people import Person

Tone = Literal["good", "bad", "warn", "info"]

_LONGEST_FLASH = 300  # so that the cookie is within what a browser keeps
_OWN_PATH = re.compile(r"/app/[!-\[\]-~]*")  # printable ASCII, with no backslash


@dataclass(frozen=True)
class Site:
    here: Installation
    jobs: Jobs
    modules: Mapping[str, Pages]


class Visit:
    def __init__(self, site: Site, request: Request, module: str) -> None:
        self.site, self.request, self.module = site, request, module
        self.here, self.platform = site.here, site.here.platform
        self.now = self.platform.clock()
        self.form = Form()
        self.signed_in: Person | None = None
        self.is_fragment = "x-fragment" in request.headers  # asked for by the page's script
        self.cookies = Cookies(request, self.platform.operator.url)

    # Who and where

    @property
    def person(self) -> Person:
        if self.signed_in is None:
            raise ForbiddenError("Sign in first.")
        return self.signed_in

    @property
    def actor(self) -> Actor:
        return Actor(self.person.email, self.environment)

    def holds(self, role: Needed) -> bool:
        return role == "anyone" or (self.signed_in is not None and permissions.holds(self.signed_in, role))

    @cached_property
    def environments(self) -> dict[str, int]:
        return environments.revisions(self.platform)

    @cached_property
    def environment(self) -> str:
        """The path's. On a page that has none, the last that this browser opened."""
        wanted = (self.request.path_params.get("environment"), self.cookies["environment"], *self.environments)
        return next((name for name in wanted if name in self.environments), environments.FIRST)

    @cached_property
    def workspace(self) -> Workspace:
        """The server's own copy, which is validated already. It does not show a change made after the first use."""
        held = self.here.live.editions.get(self.environment)
        if held is None or held.workspace.revision < self.environments[self.environment]:
            self.here.live.refresh()
        return self.here.live.editions[self.environment].workspace

    def may_change(self, key: str) -> bool:
        return permissions.may_change(self.person, self.workspace.experiment(key))

    def require_owner(self, key: str) -> None:
        permissions.require_owner(self.person, self.workspace.experiment(key))

    # What was asked

    def query(self, name: str) -> str:
        return self.request.query_params.get(name, "").strip()

    def paging(self, total: int, size: int = 50) -> Paging:
        return Paging(total, size, whole_number(self.query("page")) or 1)

    # Addresses

    def url(self, *parts: object, **query: object) -> str:
        """In this environment: `url("flags", key)`."""
        path = "/".join(quote(str(part), safe="") for part in (self.environment, *parts))
        return with_query(f"/app/{path}", query)

    @property
    def path(self) -> str:
        return quote(self.request.scope["path"])

    def this_url(self, **changed: object) -> str:
        return with_query(self.path, {**self.request.query_params, **changed})

    @property
    def origin(self) -> str:
        """Where others reach this server."""
        scheme = "https" if self.cookies.is_secure else "http"
        return self.platform.operator.url or f"{scheme}://{self.request.url.netloc}"

    def navigation(self) -> Iterator[tuple[Nav, bool]]:
        """Each entry that this person may open, and whether the page is under it."""
        current = self.site.modules.get(self.module)
        for pages in self.site.modules.values():
            if pages.nav and self.holds(pages.role_of(pages.nav.path)):
                yield pages.nav, current is not None and pages.name == (current.under or current.name)

    # Answers

    def render(self, template: str, /, *, status: int = 200, **context: Any) -> Response:
        page = templating.environment().get_template(f"web/{template}")
        return HTMLResponse(printable(page.render({"visit": self, "form": self.form, **context})), status)

    def redirect(self, to: str, message: str = "", tone: Tone = "good") -> Response:
        """Only within the app, whatever `to` is. The next page shows the message."""
        if message:
            self.cookies.set("flash", quote(f"{tone} {printable(message)[:_LONGEST_FLASH]}"), timedelta(minutes=1))
        return RedirectResponse(to if _OWN_PATH.fullmatch(to) else "/", 303)

    def download(self, content: str | bytes, name: str, media_type: str) -> Response:
        disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
        return Response(content, headers={"Content-Disposition": disposition}, media_type=media_type)

    def take_flash(self) -> tuple[str, str] | None:
        if self.is_fragment or not (text := self.cookies["flash"]):
            return None
        self.cookies.clear("flash")
        tone, _, message = unquote(text).partition(" ")
        return tone if tone in ("good", "bad", "warn") else "info", message

    # Long work

    def start(self, title: str, work: Callable[[Progress], Any], *, then: str = "", identity: Identity = None) -> Job:
        return self.site.jobs.start(self.actor, title, work, then=then, identity=identity)

    def job(self, job_id: str) -> Job:
        return self.site.jobs.get(self.actor, job_id)

    # The session

    @cached_property
    def browser(self) -> Browser:
        token = self.cookies["browser"] or secrets.token_urlsafe(32)
        self.cookies.set("browser", token, YEAR)
        client = self.request.client
        return Browser(token, client.host if client else "", self.request.headers.get("user-agent", ""))

    @property
    def session(self) -> str:
        return digest(self.cookies["session"])

    @property
    def csrf(self) -> str:
        """What a form must send back. Only a page of ours, in this browser, can know it."""
        secret = self.cookies["session"] if self.signed_in else self.browser.token
        return hmac.new(secret.encode(), b"form", "sha256").hexdigest()

    def begin_session(self, token: str) -> None:
        if self.signed_in:
            sessions.end(self.platform, self.signed_in, self.session)
        self.cookies.set("session", token, sessions.LIFETIME)


def with_query(path: str, query: Mapping[str, object]) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path
