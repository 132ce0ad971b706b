"""The foundation in real Chromium."""

from server.support import spec
from twyman.service import editing
from web.chromium import PHONE
from web.hosting import PASSWORD


def test_the_first_sign_in(new_site, browse):
    tab = browse(new_site, permissions=["clipboard-read", "clipboard-write"])
    page = tab.open("/")
    tab.fill(token="a guess", name="Kim", email="kim@example.org", password=PASSWORD)
    tab.press("Make the admin")
    page.locator("[name=token][aria-invalid]:focus").wait_for()
    tab.check()
    tab.fill(token=new_site.printed.split()[-1], password=PASSWORD)
    tab.press("Make the admin")
    page.get_by_role("link", name="People").click()
    tab.fill(email="sam@example.org")
    tab.press("Make an invitation")
    tab.press("Copy the link")
    page.get_by_text("Copied").wait_for()
    assert "/app/invitation?token=" in page.evaluate("navigator.clipboard.readText()")
    tab.check()
    tab.press("Sign out")
    tab.check()
    tab.fill(email="kim@example.org", password=PASSWORD)
    tab.press("Sign in")
    page.wait_for_url("**/app/production/experiments")


def test_a_flag_on_a_phone_in_the_dark(site, browse):
    tab = browse(site, "experimenter", viewport=PHONE, color_scheme="dark")
    page = tab.open("layers")
    tab.press("Menu")
    page.get_by_role("link", name="Feature flags").click()
    page.get_by_role("link", name="New flag").click()
    tab.press("Add a condition")
    tab.fill(key="dark", share="10%", **{"targeting.attribute": "plan", "targeting.values": "pro"})
    tab.press("Make the flag")
    tab.press("Save the flag")
    page.get_by_text("Nothing had changed.").wait_for()
    tab.press("Switch off")
    tab.check()
    tab.press("Switch off")
    page.get_by_text("dark is switched off.").wait_for()
    workspace = site.platform.workspace(site.environment)
    assert editing.body_of(workspace, "flags", "dark") == {"share": "10%", "targeting": {"plan": {"in": ["pro"]}}}


def test_events_appear_by_themselves_and_the_browser_sample_works(site, browse):
    site.apply(spec())
    tab = browse(site, "experimenter")
    sample = tab.open("events?view=set-up").locator("pre", has_text="<script").inner_text()
    page = tab.open("events")
    product = tab.context.new_page()
    html = sample.replace("YOUR_BROWSER_KEY", site.key("browser"))
    product.route("**/shop", lambda route: route.fulfill(body=html, content_type="text/html"))
    product.goto("/shop")
    page.bring_to_front()
    page.get_by_role("rowheader", name="purchase").wait_for()


def test_a_term_explains_itself(site, browse):
    site.key("ingest")
    page = browse(site, "admin").open("keys")
    page.get_by_role("button", name="Ingest").focus()
    assert page.locator("#ui-tip:visible").inner_text() == "Only sends events."
