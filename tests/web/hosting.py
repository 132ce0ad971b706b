"""The whole app on a loopback port, in this process, with a clock to turn by hand. Nothing is scheduled."""

import io
import re
import threading
from contextlib import ExitStack, closing, contextmanager, redirect_stderr
from html import unescape

import httpx
import uvicorn

from server.running import PATIENCE, eventually
from server.support import Clock
from twyman.server.app import create_app
from twyman.server.run import bound
from twyman.service import apply, environments, keys, sessions
from twyman.service.installation import opened
from twyman.service.platform import Actor
from twyman.service.sessions import Browser
from twyman.store import people

PASSWORD = "correct horse battery"
MARKUP = """<img src=x onerror=alert(1)>"'</textarea><i id=planted>"""


class Client(httpx.Client):
    """A browser without a screen. A path with no leading slash is in the site's environment."""

    def __init__(self, site, **options):
        super().__init__(base_url=site.url, timeout=PATIENCE, trust_env=False, follow_redirects=True, **options)
        self.site = site

    def open(self, path, **query):
        return self.get(self.site.path(path), params=query or None)

    def submit(self, path, fields=None, files=None, **more):
        """Posts a form with this browser's token, and follows the redirect."""
        data = {"csrf": self.csrf(), **(fields or {}), **more}
        return self.post(self.site.path(path), data=data, files=files)

    def csrf(self):
        return value_of(self.get("/app/account"), "csrf")

    def sign_in(self, email, password=PASSWORD, **more):
        return self.submit("/app/sign-in", email=email, password=password, **more)

    @property
    def is_signed_in(self):
        return self.get("/app/account").url.path == "/app/account"


class Site:
    def __init__(self, here, clock, url, printed, stack):
        self.here, self.platform, self.clock, self.url, self.printed = here, here.platform, clock, url, printed
        self.environment, self._stack = "production", stack

    @property
    def actor(self):
        return Actor("test", self.environment)

    def enter(self, environment):
        self.environment = environment
        environments.create(self.platform, self.actor)

    def path(self, path):
        return path if path.startswith("/") else f"/app/{self.environment}/{path}"

    def apply(self, text):
        return apply.apply(self.platform, self.actor, text)

    def key(self, scope):
        return keys.create(self.platform, self.actor, scope)[0]

    def session(self, role, email=None):
        """The cookie of ROLE@example.org, who is made if need be. It skips the slow password."""
        email = email or f"{role}@example.org"
        with self.platform.database.writing() as connection:
            if not people.find(connection, email):
                people.add(connection, email, email.partition("@")[0].title(), role)
            return sessions.begin(connection, email, Browser("test", "127.0.0.1", ""), self.clock(), "password")

    def client(self, role=None, email=None, **options):
        """Without a role, a stranger."""
        client = self._stack.enter_context(closing(Client(self, **options)))
        if role:
            client.cookies.set("twyman_session", self.session(role, email), domain="127.0.0.1")
        return client


@contextmanager
def hosted(folder, **options):
    clock = Clock()
    with opened(folder, clock=clock, **options) as here, bound("127.0.0.1", 0) as listener, ExitStack() as stack:
        with redirect_stderr(io.StringIO()) as printed:
            app = create_app(here)
        server = uvicorn.Server(uvicorn.Config(app, lifespan="off", ws="none", log_config=None, access_log=False))
        thread = threading.Thread(target=server.run, args=([listener],))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            eventually(lambda: server.started)
            yield Site(here, clock, url, printed.getvalue(), stack)
        finally:
            server.should_exit = True
            thread.join()


def text_of(response):
    """What the page's main part says."""
    main = response.text.partition("<main")[2].partition(">")[2]
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", main)).split())


def value_of(response, name):
    """Of the last input with this name."""
    return unescape(re.findall(rf'<input[^>]* name="{re.escape(name)}"[^>]* value="([^"]*)"', response.text)[-1])


def marked(response):
    """The names of the fields that show a mistake."""
    return re.findall(r'id="field-([^"]*)-help" class="ui-remarks">\s*<p class="ui-mistake"', response.text)


def copyable(response):
    return unescape(re.search(r'<div class="ui-copy"><pre>(.*?)</pre>', response.text, re.DOTALL)[1])


def assert_stays_text(response):
    """For a page that shows MARKUP."""
    assert "planted" in response.text and "<img src=x" not in response.text and "<i id=planted" not in response.text
