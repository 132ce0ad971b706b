"""Real Chromium on a site. Any console error, dialog or request to another origin is trouble."""

import shutil
from contextlib import contextmanager

import pytest

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 780}


@contextmanager
def launched():
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if not (path := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=QUIET)


class Tab:
    """`page` is Playwright's."""

    def __init__(self, browser, site, role=None, email=None, **options):
        self.site, self.trouble = site, []
        self.context = browser.new_context(base_url=site.url, **{"viewport": DESKTOP} | options)
        if role:
            self.context.add_cookies([{"name": "twyman_session", "value": site.session(role, email), "url": site.url}])
        self.page = page = self.context.new_page()
        page.on("pageerror", lambda error: self.trouble.append(str(error)))
        page.on("console", lambda message: message.type == "error" and self.trouble.append(message.text))
        page.on("dialog", lambda dialog: (self.trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith(site.url) or self.trouble.append(sent.url))

    def open(self, path):
        self.page.goto(self.site.path(path))
        return self.page

    def fill(self, **fields):
        for name, value in fields.items():
            self.page.locator(f'[name="{name}"]:visible').fill(value)

    def press(self, name):
        """The button of this name, in the open dialog if there is one."""
        dialog = self.page.locator("dialog[open]")
        (dialog if dialog.count() else self.page).get_by_role("button", name=name, exact=True).first.click()
        self.page.wait_for_load_state()

    def check(self):
        """The page as it stands has no serious finding from axe-core, and nothing sticks out sideways."""
        from axe_playwright_python.sync_playwright import Axe

        found = Axe().run(self.page).response["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert not [(each["id"], node["html"], node["failureSummary"]) for each in serious for node in each["nodes"]]
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), self.page.url
