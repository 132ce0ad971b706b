"""The first admin, invitations, passwords, sessions and roles."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

import pytest

from cli.support import run
from portability import postgres
from server.running import running
from twyman.errors import InputError
from twyman.service import attempts, audit_log, people, sessions, sign_in
from twyman.service.platform import Platform
from twyman.service.sessions import Browser
from twyman.store.database import Database
from web.hosting import PASSWORD, copyable, marked, text_of

_numbers = count()


def joined(site, role="viewer"):
    """A new person's address, and the browser in which they chose their password."""
    email, client = f"person{next(_numbers)}@example.org", site.client()
    token = people.invite(site.platform, "test", email, role)
    client.submit("/app/invitation", token=token, name="Kim", password=PASSWORD)
    return email, client


def test_the_first_admin_needs_the_token_and_it_works_once(new_site):
    client, token = new_site.client(), new_site.printed.split()[-1]
    fields = {"email": "Kim@Example.org", "name": "Kim", "password": PASSWORD}
    assert token not in client.open("/").text
    assert marked(client.submit("/app/first-admin", fields, token="")) == ["token"]
    assert client.open("/app/invitation", token=token).status_code == 404
    short = client.submit("/app/first-admin", fields, token=token, password="short")
    assert marked(short) == ["password"] and "Kim@Example.org" in short.text
    assert client.submit("/app/first-admin", fields, token=token).url.path == "/app/production/experiments"

    second = new_site.client()
    second.submit("/app/first-admin", fields, token=token, email="other@example.org")
    assert not second.is_signed_in and sign_in.first_token(new_site.platform) is None
    assert [(each.email, each.role) for each in people.listing(new_site.platform)] == [("kim@example.org", "admin")]
    for action in ({"role": "viewer"}, {}):
        refused = client.submit(f"/app/people/{'role' if action else 'remove'}", action, email="kim@example.org")
        assert refused.status_code == 409 and "only admin" in refused.text


def test_a_real_server_prints_the_token_and_its_folder_recovers_an_admin(tmp_path):
    with running(tmp_path / "data") as server:
        assert "one-time token: " in server.log
        assert run("people", "recover", "kim@example.org", "--dir", server.folder).returncode == 2
        link = run("people", "recover", "Kim@example.org", "--admin", "--dir", server.folder).stdout.strip()
        page = server.http.get(link[link.index("/app/") :])
        assert "kim@example.org, with the role admin" in page.text


def test_an_invitation_works_once_whatever_the_case(site, admin):
    link = copyable(admin.submit("/app/people", email="Ana@Example.org", role="experimenter"))
    assert marked(admin.submit("/app/people", email="ana@example.ORG", role="viewer")) == ["email"]
    ana = site.client()
    assert ana.get(link).status_code == ana.get(link).status_code == 200
    ana.submit("/app/invitation", token=link.partition("=")[2], name="Ana", password=PASSWORD)
    assert ana.is_signed_in and ana.get(link).status_code == 404
    other = site.client()
    other.sign_in(" ANA@example.org ")
    assert other.is_signed_in


def test_links_expire_and_die_with_their_maker(site):
    site.session("admin", "leaver@example.org")
    kept = people.invite(site.platform, "leaver@example.org", "alias@example.org", "admin")
    old = people.invite(site.platform, "test", "late@example.org", "viewer")
    people.remove(site.platform, "test", "leaver@example.org")
    assert site.client().open("/app/invitation", token=kept).status_code == 404
    site.clock.advance(days=7)
    assert site.client().open("/app/invitation", token=old).status_code == 404


def test_no_secret_is_stored_and_cookies_are_guarded(site):
    email, client = joined(site)
    stored = b"".join(path.read_bytes() for path in site.here.folder.path.glob("twyman.db*"))
    assert b"$argon2id$" in stored and PASSWORD.encode() not in stored
    assert client.cookies["twyman_session"].encode() not in stored
    cookie = site.client().sign_in(email).history[0].headers["set-cookie"].lower()
    assert "httponly" in cookie and "samesite=lax" in cookie and "secure" not in cookie
    proxied = site.client().get("/app/sign-in", headers={"X-Forwarded-Proto": "https"}).headers
    assert proxied["set-cookie"].startswith("__Host-") and "Secure" in proxied["set-cookie"]
    assert "script-src 'self';" in proxied["content-security-policy"] and proxied["cache-control"] == "no-store"


def test_a_password_change_signs_the_other_browsers_out(site):
    email, first = joined(site)
    second, new = site.client(), "another long password"
    second.sign_in(email)
    assert marked(first.submit("/app/account/password", current="wrong", password=new)) == ["current"]
    assert second.is_signed_in
    first.submit("/app/account/password", current=PASSWORD, password=new)
    assert first.is_signed_in and not second.is_signed_in
    assert "is wrong" in text_of(second.sign_in(email))
    actions = [each.action for each in audit_log.search(site.platform, None, email, limit=3)]
    assert actions == ["wrong password", "sign in", "change password"]


def test_sessions_are_revoked_and_expire(site):
    first, second, third = (site.client("viewer", "many@example.org") for _ in range(3))
    copy = site.client(cookies={"twyman_session": second.cookies["twyman_session"]})
    assert copy.is_signed_in and "signed out" in text_of(second.submit("/app/sign-out"))
    assert not copy.is_signed_in and third.is_signed_in
    first.submit("/app/account/end-others")
    assert first.is_signed_in and not third.is_signed_in
    site.clock.advance(days=14)
    assert not first.is_signed_in


def test_a_new_role_and_a_removal_hold_at_once(site, admin):
    sam = site.client("experimenter", "sam@example.org")
    assert sam.open("new-flag").status_code == 200
    admin.submit("/app/people/role", email="sam@example.org", role="viewer", reason="Moved teams")
    assert sam.open("new-flag").status_code == 403
    admin.submit("/app/people/remove", email="sam@example.org")
    assert not sam.is_signed_in and "Moved teams" in admin.open("audit", log="people", q="sam@").text


def test_guessing_is_limited_but_the_owner_gets_in(site):
    email, own = joined(site)
    own.submit("/app/sign-out")
    guesser = site.client()
    statuses = [guesser.sign_in(email, "a wrong password").status_code for _ in range(6)]
    assert statuses == [200] * 5 + [429] and guesser.sign_in(email).status_code == 429
    own.sign_in(email)
    assert own.is_signed_in
    site.clock.advance(minutes=15)
    guesser.sign_in(email)
    assert guesser.is_signed_in


def test_attempts_at_once_and_from_many_places_are_all_counted(site, monkeypatch):
    checked = []
    monkeypatch.setattr(attempts.passwords, "matches", lambda *_: checked.append(1))

    def guess(number):
        with pytest.raises(InputError):
            sign_in.with_password(site.platform, "nobody@example.org", "x", Browser("b", f"place {number}", ""))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(guess, range(40)))
    assert len(checked) == attempts.MOST_FOR_AN_ACCOUNT


@pytest.mark.parametrize("to", ["//example.org", "https://example.org/app/", "/\\example.org", "/app/\r\nX: y", "/v1"])
def test_sign_in_leads_only_into_the_app(viewer, to):
    assert viewer.get("/app/sign-in", params={"next": to}, follow_redirects=False).headers["location"] == "/"


def test_sign_in_leads_back_to_the_page_that_was_asked_for(site):
    email, _ = joined(site)
    client = site.client()
    back = client.open("flags", q="a b").url.params["next"]
    assert client.sign_in(email, next=back).url == f"{site.url}{site.path('flags')}?q=a+b"


def test_people_work_on_postgresql():
    browser, kim = Browser("b", "here", ""), "kim@example.org"
    with postgres.running() as server, closing(Database.at(server.url())) as database:
        platform = Platform(database)
        sign_in.as_first_admin(platform, sign_in.first_token(platform), kim, "Kim", PASSWORD, browser)
        assert sessions.person_of(platform, sign_in.with_password(platform, kim, PASSWORD, browser)).has_password
        with pytest.raises(InputError, match="only admin"):
            people.remove(platform, kim, kim)
        assert audit_log.count(platform, None, "SIGN kim") == 2
