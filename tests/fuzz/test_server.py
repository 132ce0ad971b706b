"""Malformed requests to our own server, on loopback. None may get a 5xx, or leave a traceback in the log."""

import re
from html import unescape
from itertools import count
from urllib.parse import quote, urlencode

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode

from fuzz.damage import TEXTS, TIMES, as_bytes, as_json, cases, damaged, scrambled, survives
from fuzz.samples import ATTRIBUTES, EVENTS, EXPERIMENTS, MESSAGES, SERVED, spec_of
from server.running import bearer
from twyman.server.rest import ForAdmins
from twyman.server.web.pages import MODULES
from twyman.service import launch

_numbers = count()
_WHY = {"reason": "Because"}
_ON = "/v1/experiments/checkout"
BODIES = {
    "/v1/explain": {"unit": "u1", "attributes": ATTRIBUTES, "key": "checkout"},
    "/v1/keys": _WHY | {"scope": "sdk", "name": "shop"},
    "/v1/flags/dark/switch": _WHY | {"on": True, "revision": None},
    "/v1/apply": _WHY | {"text": "flags: {light: {}}", "label": "a.yaml", "dry_run": False},
    f"{_ON}/share": _WHY | {"share": "50%", "revision": None},
    f"{_ON}/notes": {"text": "A note"},
    f"{_ON}/pause": _WHY,
    f"{_ON}/resume": _WHY,
}
WIRE = {
    "/v1/events": {"sent_at": 1_740_992_400.0, "events": EVENTS},
    "/v1/batch": {"sentAt": "2025-03-03T09:00:00Z", "batch": MESSAGES},
    "/v1/track": MESSAGES[0],
    "/ofrep/v1/evaluate/flags": {"context": {"targetingKey": "u1"} | ATTRIBUTES},
    "/ofrep/v1/evaluate/flags/checkout": {"context": {"targetingKey": "u1"} | ATTRIBUTES},
}
HEADERS = [
    "Authorization", "Content-Encoding", "Content-Type", "Cookie", "If-None-Match", "Accept-Encoding", "User-Agent",
    "Origin", "Range", "Host",
]  # fmt: skip
HEADER_VALUES = [
    b"", b"\xff", b"gzip", b"Basic \xff", b"Basic AA==", b"Bearer \xe9", b"[", b"a:b:c", b"x" * 3000, b"bytes=9-1",
    b"multipart/form-data", b"multipart/form-data; boundary=x; charset=rot13", b"twyman_session=\xff; twyman_flash=%",
    b"twyman_browser=\xff; twyman_environment=%00",
]  # fmt: skip
# These start a worker process, hash a password or end the session, whatever else is sent.
SLOW = re.compile(r"health/(aa|test)|/(erase|sign-out|end-session|password|sign-in|check|start|refresh|report)$")


@pytest.fixture
def admin(site, caplog):
    """Signed in and with an admin key, in a new environment that has a running experiment and a draft."""
    site.enter(f"fuzz-{next(_numbers)}")
    site.apply(as_json(spec_of(SERVED) | {"experiments": {"checkout": SERVED, "draft": SERVED}}).decode())
    launch.start(site.platform, site.actor, "checkout")
    client = site.client("admin", headers=bearer(site.key("admin")))
    client.follow_redirects = False

    yield client
    assert not [record.exc_text or record.message for record in caplog.get_records("call") if record.exc_info]


def answered(send, given):
    def checked(given):
        response = send(given)
        assert response.status_code < 500, f"{response.request.method} {response.request.url.path}"
        return response

    return survives(checked, given)


def test_the_openapi_document(site, admin):
    schema = schemathesis.openapi.from_dict(ForAdmins(site.here).api.openapi())
    operations = [each.ok() for each in schema.get_all_operations()]
    # Without a real experiment's key the slow routes are quick. A revocation could hit the test's own key.
    wanted = [each for each in operations if not SLOW.search(each.path) or "{key}" in each.path]
    strategies = [each.as_strategy(mode) for each in wanted if "revoke" not in each.path for mode in GenerationMode]
    assert len(strategies) > 50
    key, session = site.key("admin"), requests.Session()
    session.trust_env = False

    for strategy in strategies if TIMES else strategies[1::10]:

        @settings(
            max_examples=3 * (TIMES or 1),
            derandomize=not TIMES,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(case=strategy)
        def answers(case):
            def send(case):
                return case.call(base_url=site.url, session=session, headers=bearer(key))

            answered(send, case)

        answers()


@pytest.mark.parametrize("path", [*BODIES, *WIRE])
def test_damaged_bodies(site, admin, path):
    good, headers = (BODIES | WIRE)[path], bearer(site.key("sdk")) if path in WIRE else {}

    def send(raw):
        return admin.post(path, content=raw, headers=headers)

    assert send(as_json(good)).status_code in (200, 409)
    for random in cases(10 if path in WIRE else 2):
        answered(send, as_json(damaged(random, good)))
        answered(send, scrambled(random, as_json(good)))
    for listing in ("events/recent", "events/rejected", "audit", "keys", "experiments/checkout/timeline"):
        assert admin.get(f"/v1/{listing}").status_code == 200
    assert admin.open("events").status_code == 200


def test_damaged_specs(site, admin):
    for random in cases(4):
        key = f"e{next(_numbers)}"
        good = {"experiments": {key: random.choice(EXPERIMENTS)}, "flags": {key: {"value": "a", "default": "b"}}}
        if answered(lambda spec: admin.post("/v1/apply", json={"text": as_json(spec).decode()}), damaged(random, good)):
            for page in ("", "/plan", "/edit", "/twyman.yaml"):
                answered(admin.open, f"experiments/{key}{page}")
            answered(admin.open, f"flags/{key}")
            answered(admin.get, f"/v1/experiments/{key}")


def test_odd_headers(site, admin):
    paths, key = (
        [*WIRE, "/v1/config", "/v1/flags", "/v1/projects/x/settings", "/app/account", "/app/sign-in"],
        site.key("sdk"),
    )
    paths += ["/static/api.js", "/metrics", "/docs", site.path("import"), f"/v1/projects/{key}/settings"]
    for random in cases(30):
        headers = bearer(key) | {random.choice(HEADERS): random.choice(HEADER_VALUES)}
        request = {"method": random.choice(["GET", "POST"]), "url": random.choice(paths), "headers": headers}
        answered(lambda request: admin.request(**request, content=b"--x\r\n"), request)


def test_odd_addresses(site, admin):
    paths = [f"/app{page.path}" for pages in MODULES for page in pages.declared if page.method == "GET"]
    paths += [path for path, methods in ForAdmins(site.here).api.openapi()["paths"].items() if "get" in methods]
    paths = [path.replace("{environment}", site.environment) for path in paths if not SLOW.search(path)]
    names = ["page", "q", "limit", "before", "state", "name", "failed", "health", "job", "log", "newest", "outcome"]
    names += ["run", "seen", "verdict", "view", "token", "next", "version", "format", "like", "template", "revision"]
    for random in cases(25):
        text = as_bytes(random.choice(TEXTS))
        path = re.sub(r"{[\w:]+}", random.choice(["checkout", quote(text, safe="") or "x"]), random.choice(paths))
        answered(admin.get, f"{path}?{urlencode(dict.fromkeys(random.sample(names, 4), text))}")


def forms_on(page):
    """Each form's address, and its fields as they are first shown."""
    for opening, inner in re.findall(r'(<form[^>]*method="post"[^>]*>)(.*?)</form>', page.text, re.DOTALL):
        fields = {}
        for tag, rest in re.findall(r"(<(?:input|textarea|select)[^>]* name=[^>]*>)(?=(.{0,400}))", inner, re.DOTALL):
            if not re.search(r'type="(checkbox|radio|file)"', tag) or " checked" in tag:
                value = re.search(r' value="([^"]*)"', rest if tag.startswith("<select") else tag)
                fields[unescape(re.search(r' name="([^"]*)"', tag)[1])] = unescape(value[1]) if value else ""
        action = re.search(r' action="([^"]*)"', opening)
        yield unescape(action[1]) if action else page.url.path, fields


FORM_PAGES = [
    "new?template=ab", "experiments/draft/edit", "experiments/checkout", "experiments/checkout/timeline", "new-flag",
    "flags/dark", "new-metric", "edit-metric/slowest", "explain", "import", "keys", "/app/people", "/app/account",
    "/app/environments",
]  # fmt: skip


@pytest.mark.parametrize("page", FORM_PAGES)
def test_damaged_forms(site, admin, page):
    def shown():
        found = forms_on(admin.get(site.path(page)).raise_for_status())
        return [(action, fields) for action, fields in found if not SLOW.search(action) and "revoke" not in action]

    def send(form):
        body = urlencode({name: as_bytes(value) for name, value in form[1].items()})
        return admin.post(form[0], content=body, headers={"Content-Type": "application/x-www-form-urlencoded"})

    assert shown()
    for random in cases(2):
        action, fields = random.choice(shown())
        fields |= {name: f"n{next(_numbers)}" for name in ("key", "name", "reason") if fields.get(name) == ""}
        for name in random.choices([name for name in fields if name != "csrf"] or ["x"], k=random.choice([1, 1, 3])):
            fields[name] = random.choice(TEXTS)
        answered(send, (action, fields))
