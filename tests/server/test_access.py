"""Every route against every scope, and the limits."""

import gzip
import re

import pytest
from prometheus_client.parser import text_string_to_metric_families
from starlette.routing import Mount

from server.running import bearer, twyman
from server.support import spec
from twyman.server import app, rest
from twyman.server.metrics import Metrics
from twyman.service.installation import opened

ADMIN, READERS = {"admin"}, {"admin", "sdk", "browser"}
WRITERS = READERS | {"ingest"}
ANYONE = WRITERS | {"none", "wrong", "revoked"}

SEGMENT_CALLS = ["track", "identify", "alias", "page", "screen", "group", "batch"]
WHO_MAY = {
    "GET /health": ANYONE,
    "GET /docs": ANYONE,
    "GET /static": ANYONE,
    "GET /static/twyman.js": ANYONE,
    "GET /metrics": {"admin", "sdk"},
    "GET /v1/config": READERS,
    "POST /ofrep/v1/evaluate/flags": READERS,
    "POST /ofrep/v1/evaluate/flags/{flag}": READERS,
    "POST /v1/events": WRITERS,
    **dict.fromkeys(("POST /v1/import", "POST /v1/import/"), WRITERS),
    "GET /v1/projects/{key}/settings": WRITERS,
    **{f"POST /v1/{path}": WRITERS for call in SEGMENT_CALLS for path in (call, call[0])},
    "GET /openapi.json": ADMIN,
    "POST /v1/apply": ADMIN,
    "GET /v1/definitions/{section}/{name}": ADMIN,
    "GET /v1/experiments": ADMIN,
    "GET /v1/experiments/{key}": ADMIN,
    "GET /v1/experiments/{key}/report": ADMIN,
    **{f"POST /v1/experiments/{{key}}/{action}": ADMIN for action in ("start", "share", "stop", "restart", "ship")},
    **{f"POST /v1/experiments/{{key}}/{action}": ADMIN for action in ("pause", "resume", "refresh", "notes")},
    "POST /v1/experiments/{key}/decide": ADMIN,
    **{f"POST /v1/experiments/{{key}}/{action}": ADMIN for action in ("replicate", "gates", "approve", "cancel")},
    **{f"GET /v1/experiments/{{key}}/{record}": ADMIN for record in ("looks", "timeline", "launches")},
    "POST /v1/correct": ADMIN,
    "GET /v1/templates": ADMIN,
    **{f"GET /v1/{path}": ADMIN for path in ("alerts", "health", "health/aa")},
    **{f"POST /v1/{path}": ADMIN for path in ("alerts/test", "alerts/retry", "health/aa")},
    "GET /v1/flags": ADMIN,
    "POST /v1/flags/{key}/switch": ADMIN,
    "POST /v1/explain": ADMIN,
    "POST /v1/erase": ADMIN,
    "GET /v1/events/recent": ADMIN,
    "GET /v1/events/rejected": ADMIN,
    "GET /v1/keys": ADMIN,
    "POST /v1/keys": ADMIN,
    "POST /v1/keys/{id}/revoke": ADMIN,
    "GET /v1/audit": ADMIN,
}


def declared_routes(installation):
    for route in app.routes(installation, Metrics(installation)):
        if isinstance(route.app, rest.ForAdmins):
            api = route.app.api
            assert all(each.include_in_schema for each in rest.rest_routes.router.routes)
            yield from (f"GET {each.path}" for each in api.routes if not getattr(each, "include_in_schema", True))
            yield from (f"{method.upper()} {path}" for path, ways in api.openapi()["paths"].items() for method in ways)
        else:
            methods = {"GET"} if isinstance(route, Mount) else route.methods - {"HEAD", "OPTIONS"}
            yield from (f"{method} {route.path}" for method in methods)


def test_every_route_admits_only_its_scopes(server, tmp_path):
    with opened(tmp_path) as installation:
        assert set(declared_routes(installation)) == set(WHO_MAY)
    keys = {scope: server.key(scope) for scope in WRITERS} | {"wrong": "tw_admin_0_0", "none": ""}
    revoked = server.post("/v1/keys", scope="admin").json()
    keys["revoked"] = revoked["key"]
    server.post(f"/v1/keys/{revoked['id']}/revoke").raise_for_status()
    for route, allowed in WHO_MAY.items():
        method, pattern = route.split()
        for scope, key in keys.items():
            path = re.sub(r"{\w+}", (key or "x") if "projects" in pattern else "x", pattern)
            path += "/api.js" if path == "/static" else ""
            body = {} if method == "POST" else None
            status = server.http.request(method, path, json=body, headers=bearer(key) if key else {}).status_code
            refusal = None if scope in allowed else 403 if scope in WRITERS else 401
            assert status < 500 and (status if status in (401, 403) else None) == refusal, (route, scope)


def test_keys_made_and_revoked_by_another_process_count_at_once(server):
    key = twyman("keys", "create", "--dir", server.folder, "--scope", "sdk").stdout.removesuffix("\n")
    assert server.get("/v1/config", key).json()["environment"] == "production"
    assert twyman("keys", "revoke", key, "--dir", server.folder).returncode == 0
    assert server.get("/v1/config", key).status_code == 401
    assert all(server.get("/v1/config", server.key("sdk")).status_code == 200 for _ in range(10))


def test_an_admin_reaches_no_other_environment(server):
    server.apply(spec())
    [own] = server.get("/v1/keys").json()
    staging = server.key("admin", "staging")
    assert server.post("/v1/experiments/checkout/start", staging).status_code == 404
    assert server.post(f"/v1/keys/{own['id']}/revoke", staging).status_code == 404
    assert server.post("/v1/keys", staging, scope="admin", environment=server.environment).status_code == 400
    assert {each["environment"] for each in server.get("/v1/keys", staging).json()} == {"staging"}
    assert "checkout" not in server.get("/v1/audit", staging).text


def test_the_configuration_has_a_tag_and_a_browser_sees_less(server):
    server.apply(spec(overrides={"tester-7": "green"}))
    sdk, browser = server.key("sdk"), server.key("browser")
    assert "checkout" not in server.get("/v1/config", browser).text
    held = bearer(sdk) | {"If-None-Match": "W/" + server.get("/v1/config", sdk).headers["ETag"]}
    assert server.http.get("/v1/config", headers=held).status_code == 304
    server.post("/v1/experiments/checkout/start")
    assert "tester-7" in server.http.get("/v1/config", headers=held).text
    assert "tester-7" not in server.get("/v1/config", browser).text


@pytest.mark.parametrize(
    ("path", "body", "headers", "status"),
    [
        ("/v1/apply", b" " * (rest.MOST_BODY_BYTES + 1), {}, 413),
        ("/v1/apply", gzip.compress(b" " * (rest.MOST_BODY_BYTES + 1), mtime=0), {"Content-Encoding": "gzip"}, 413),
        ("/v1/explain", b"[" * 100_000, {}, 400),
        ("/v1/explain", b"{", {}, 400),
        ("/v1/explain", b"\xff", {}, 400),
        ("/v1/explain", b'{"unit": "\\ud800"}', {}, 400),
        ("/v1/explain", gzip.compress(b'{"unit": 7}', mtime=0), {"Content-Encoding": "gzip"}, 200),
        ("/v1/apply", b'{"text": "a: \\ud800"}', {}, 400),
        ("/v1/keys", b'{"scope": "sdk", "name": "\\u0000"}', {}, 400),
        ("/v1/experiments/x/share", b'{"share": "150%"}', {}, 400),
        ("/v1/experiments/x/start", b'{"share": 0}', {}, 400),
        ("/ofrep/v1/evaluate/flags", b" " * 70_000, {}, 413),
    ],
    ids=lambda value: str(value)[:24],
)
def test_odd_bodies_get_a_plain_answer(server, path, body, headers, status):
    response = server.http.post(path, content=body, headers=bearer(server.admin) | headers)
    assert response.status_code == status and response.json() is not None


def test_metrics_count_requests_by_their_routes_pattern(server):
    server.get("/v1/experiments/invented-by-a-caller")
    server.get("/v1/config")
    text = server.get("/metrics").text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    counted = [sample.labels for sample in samples if sample.name == "twyman_requests_total"]
    assert {"route": "/v1/experiments/{key}", "status": "404"} in counted and "invented" not in text
    assert {"route": "/v1/config", "status": "200"} in counted
