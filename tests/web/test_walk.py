"""Every route, of the pages and of the API, against every role, a stranger and every key scope.

Each file in access/ has NEEDS, the least role for each of some routes. A path's parameters are filled with `x`, or
with the environment. A route in a file's OWNED must also refuse an experimenter who does not own its `{key}`.
"""

import re
import runpy
from pathlib import Path

import pytest

from server.running import bearer
from server.support import spec
from server.test_access import WHO_MAY, WRITERS, declared_routes
from twyman.server.web import site as frame
from twyman.server.web.routing import Pages

ROLES = ["viewer", "experimenter", "admin"]
FILES = [runpy.run_path(str(path)) for path in sorted(Path(__file__).with_name("access").glob("*.py"))]
NEEDS = {route: role for file in FILES for route, role in file["NEEDS"].items()}
OWNED = [route for file in FILES for route in file.get("OWNED", ())]


def ask(client, route, csrf=None, key="x", **options):
    method, pattern = route.split()
    path = re.sub(r"{[\w:]+}", "x", pattern.replace("{environment}", client.site.environment).replace("{key}", key))
    path += "/api.js" if path == "/static" else ""
    data = {"csrf": csrf} if method == "POST" and csrf else None
    return client.request(method, path, data=data, follow_redirects=False, **options)


def outcome(response):
    assert response.status_code < 500, response.url
    if response.status_code == 403 and "This needs the role" in response.text:
        return "forbidden"
    assert "This form is out of date" not in response.text
    # Signing out leads there too, but with a word about it.
    is_sent_away = response.headers.get("location", "").startswith("/app/sign-in") and not response.cookies
    return "sign in" if is_sent_away else "admitted"


def test_every_page_is_known(site):
    pages = {f"{method} {route.path}" for route in frame.routes(site.here) for method in route.methods - {"HEAD"}}
    assert pages == set(NEEDS)


def test_every_route_of_the_api_is_known(site):
    assert set(declared_routes(site.here)) == set(WHO_MAY)


@pytest.mark.parametrize("role", ROLES)
def test_a_role_opens_its_pages_and_none_of_the_api(site, role):
    client = site.client(role)
    csrf = client.csrf()
    for route in WHO_MAY:
        is_open = "none" in WHO_MAY[route]
        assert (ask(client, route, csrf).status_code == 401) != is_open, route
    for route in sorted(NEEDS, key=lambda route: "sign-out" in route):
        if NEEDS[route] != "anyone":
            expected = "admitted" if ROLES.index(role) >= ROLES.index(NEEDS[route]) else "forbidden"
            assert outcome(ask(client, route, csrf)) == expected, route


@pytest.mark.parametrize("scope", [None, *sorted(WRITERS)])
def test_a_stranger_or_a_key_opens_no_page(site, scope):
    key = scope and site.key(scope)
    client = site.client(headers=bearer(key) | {"Cookie": f"twyman_session={key}; twyman_browser=b"} if key else {})
    csrf = client.csrf()
    for route, needed in NEEDS.items():
        response = ask(client, route, csrf)
        assert response.status_code < 500 and site.environment not in response.text
        assert needed == "anyone" or outcome(response) == "sign in", route
    for route, allowed in WHO_MAY.items():
        status = ask(client, route, key=key if key and "projects" in route else "x").status_code
        assert (status in (401, 403)) != ((scope or "none") in allowed), route


def test_every_change_needs_this_browsers_token(site, admin):
    csrf, anothers = admin.csrf(), site.client("admin").csrf()
    for route in NEEDS:
        if route.startswith("POST"):
            elsewhere = ask(admin, route, csrf, headers={"Sec-Fetch-Site": "cross-site"})
            for response in (ask(admin, route), ask(admin, route, anothers), elsewhere):
                assert response.status_code == 403 and "This form is out of date" in response.text, route


def test_only_owners_and_admins_change_an_experiment(site, experimenter):
    site.apply(spec(owners=["Owner@example.org"]))
    owner = site.client("experimenter", "owner@example.org")
    for route in OWNED:
        assert ask(experimenter, route, experimenter.csrf(), "checkout").status_code == 403, route
        assert ask(owner, route, owner.csrf(), "checkout").status_code != 403, route


def test_a_route_must_declare_its_role():
    with pytest.raises(TypeError, match="role"):
        Pages("test").get("/x")
    for role in (None, "anyone"):
        with pytest.raises(ValueError, match="must declare"):
            Pages("test").get("/{environment}/x", role=role)(print)
