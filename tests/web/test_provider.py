"""OpenID Connect, against a small provider on loopback."""

import json
import threading
import time
from base64 import b64decode, urlsafe_b64encode
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from joserfc import jwt
from joserfc.jwk import RSAKey

from twyman.service import people, sign_in
from twyman.service.oidc_settings import Oidc
from twyman.service.operator import Operator
from twyman.service.permissions import ForbiddenError
from twyman.service.sessions import Browser
from web.hosting import text_of

KEY, OTHER_KEY = (RSAKey.generate_key(2048, {"kid": "one"}) for _ in range(2))


class Provider(BaseHTTPRequestHandler):
    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        if address.path == "/authorize":
            server.asked = asked = dict(parse_qsl(address.query))
            self.answer(
                {}, 302, Location=f"{asked['redirect_uri']}?{urlencode({'code': 'c', 'state': asked['state']})}"
            )
        elif address.path == "/keys":
            self.answer({"keys": [KEY.as_dict(private=False)]})
        elif address.path == "/userinfo":
            self.answer(server.userinfo)
        else:
            paths = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "keys"}
            ends = {name: f"{server.url}/{path}" for name, path in (paths | {"userinfo_endpoint": "userinfo"}).items()}
            self.answer({"issuer": server.url, "id_token_signing_alg_values_supported": ["RS256"], **ends})

    def do_POST(self):
        server, sent = self.server, dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        challenge = urlsafe_b64encode(sha256(sent["code_verifier"].encode()).digest()).rstrip(b"=").decode()
        if challenge != server.asked["code_challenge"] or b64decode(self.headers["Authorization"][6:]) != b"app:secret":
            return self.answer({"error": "invalid_grant"}, 400)
        now = int(time.time())
        claims = {"iss": server.url, "aud": "app", "iat": now, "exp": now + 60, "nonce": server.asked["nonce"]}
        claims = {name: value for name, value in (claims | server.claims).items() if value is not None}
        token = jwt.encode({"alg": "RS256", "kid": "one"}, claims, server.key)
        return self.answer({"access_token": "a", "token_type": "Bearer", "id_token": token})

    def answer(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def provider(site, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.url, server.key = f"http://127.0.0.1:{server.server_port}", KEY
        server.userinfo = {"sub": "sound@acme.test", "email": "sound@acme.test"}
        oidc = Oidc(issuer=server.url, client_id="app", client_secret="secret", name="Acme", domains=["Acme.test"])
        monkeypatch.setattr(site.platform, "operator", Operator(oidc=oidc))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()

        def signs_in(email, /, **claims):
            server.claims = {"sub": email.lower(), "email": email, "email_verified": True, "name": "Lee"} | claims
            client = site.client()
            client.last = client.open("/app/sign-in/provider", next=site.path("flags"))
            return client

        server.signs_in = signs_in
        yield server
        server.shutdown()


def test_someone_of_an_allowed_domain_joins_with_the_default_role(site, provider):
    assert "Continue with Acme" in site.client().open("/app/sign-in").text
    client = provider.signs_in("Lee@ACME.test")
    assert client.last.url.path == site.path("flags") and provider.asked["code_challenge_method"] == "S256"
    assert "lee@acme.test · Viewer" in text_of(client.open("/app/account"))
    assert "is wrong" in text_of(site.client().sign_in("lee@acme.test", ""))
    assert not provider.signs_in("lee@acme.test", sub="another").is_signed_in
    people.remove(site.platform, "test", "lee@acme.test")
    assert not provider.signs_in("lee@acme.test").is_signed_in


def test_someone_of_another_domain_needs_an_invitation(site, provider):
    assert "no account here" in text_of(provider.signs_in("guest@notacme.test").last)
    people.invite(site.platform, "test", "guest@notacme.test", "experimenter")
    assert provider.signs_in("guest@notacme.test").open("new-flag").status_code == 200


@pytest.mark.parametrize(
    "claims",
    [
        {"email_verified": False},
        {"email_verified": "false"},
        {"email_verified": None},
        {"nonce": "another"},
        {"nonce": None},
        {"aud": "another"},
        {"iss": "https://another.test"},
        {"exp": 1},
    ],
    ids=str,
)
def test_a_faulty_token_signs_nobody_in(provider, claims):
    assert not provider.signs_in("sound@acme.test", **claims).is_signed_in


def test_a_token_needs_the_providers_signature(provider):
    provider.key = OTHER_KEY
    assert "did not work" in text_of(provider.signs_in("sound@acme.test").last)


def test_an_address_may_come_from_userinfo_of_the_same_subject(provider):
    provider.userinfo = {"sub": "thin@acme.test", "email": "thin@acme.test", "email_verified": True}
    assert provider.signs_in("thin@acme.test", email=None).is_signed_in
    assert provider.signs_in("thin@acme.test", email_verified=None).is_signed_in
    assert not provider.signs_in("other@acme.test", email=None).is_signed_in


def test_a_private_google_account_does_not_join_by_its_address(site):
    oidc = Oidc(issuer="https://accounts.google.com", client_id="app", client_secret="secret", domains=["acme.test"])
    claims, browser = {"sub": "1", "email": "left@acme.test", "email_verified": True}, Browser("b", "a", "")
    with pytest.raises(ForbiddenError, match="no account here"):
        sign_in.with_provider(site.platform, oidc, claims, browser)
    assert sign_in.with_provider(site.platform, oidc, claims | {"hd": "acme.test"}, browser)


def test_the_way_back_works_only_in_the_browser_that_set_out(site, provider):
    first, second = site.client(), site.client()
    there = [each.get("/app/sign-in/provider", follow_redirects=False).headers["location"] for each in (first, second)]
    back = first.get(there[0], follow_redirects=False).headers["location"]
    assert second.get(back).status_code == site.client().get(back).status_code == 403
