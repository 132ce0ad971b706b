"""The ways to sign in. Each gives the text for a session's cookie."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection

from twyman.service import attempts, passwords, sessions
from twyman.service.keys import digest
from twyman.service.mistakes import WHOLE, FieldError
from twyman.service.oidc_settings import Oidc
from twyman.service.people import LONGEST_NAME, address, checked_name, issue_link, record
from twyman.service.permissions import ForbiddenError
from twyman.service.platform import SERVER, Platform
from twyman.service.refusals import NotFoundError
from twyman.service.sessions import Browser
from twyman.store import people
from twyman.store import sessions as stored_sessions
from twyman.store.people import Person

_GOOGLE = "https://accounts.google.com"
_NOBODY = ""  # whose link the first admin's token is
_WRONG_TOKEN = {"token": "This is not the token. Copy the one that the server printed when it last started."}
_SPENT_LINK = "This link has been used, replaced or has expired. Ask an admin for a new one."


def has_admin(platform: Platform) -> bool:
    with platform.database.reading() as connection:
        return bool(people.admins(connection))


def first_token(platform: Platform) -> str | None:
    """A new token for making the first admin, while there is none. Of several servers, each one's works."""
    with platform.database.writing() as connection:
        if people.admins(connection):
            return None
        return issue_link(connection, _NOBODY, SERVER, platform.clock(), replacing=not platform.database.is_shared)


def as_first_admin(platform: Platform, token: str, email: str, name: str, password: str, browser: Browser) -> str:
    with platform.database.reading() as connection:
        if people.linked(connection, digest(token), platform.clock()) != _NOBODY:
            raise FieldError(_WRONG_TOKEN)
    email, name, now = address(email), checked_name(name), platform.clock()
    hashed = passwords.hashed(password, email)
    with platform.database.writing() as connection:
        if people.admins(connection) or not people.drop_links(connection, digest=digest(token)):
            raise FieldError(_WRONG_TOKEN)
        people.add(connection, email, name, "admin")
        _set_password(connection, email, hashed)
        record(connection, now, email, "first admin", email)
        return sessions.begin(connection, email, browser, now, "token")


def invited(platform: Platform, token: str) -> Person:
    with platform.database.reading() as connection:
        email = people.linked(connection, digest(token), platform.clock())
        if email and (person := people.find(connection, email)):
            return person
    raise NotFoundError(_SPENT_LINK)


def with_link(platform: Platform, token: str, name: str, password: str, browser: Browser) -> str:
    email, name, now = invited(platform, token).email, checked_name(name), platform.clock()
    hashed = passwords.hashed(password, email)
    with platform.database.writing() as connection:
        if not people.drop_links(connection, digest=digest(token)):
            raise NotFoundError(_SPENT_LINK)
        people.change(connection, email, name=name)
        _set_password(connection, email, hashed)
        record(connection, now, email, "set password", email)
        return sessions.begin(connection, email, browser, now, "link")


def with_password(platform: Platform, email: str, password: str, browser: Browser) -> str:
    email = address(email)
    proven = attempts.proven(platform, email, password, browser)
    with platform.database.writing() as connection:
        if not _still_holds(connection, email, proven):
            raise FieldError({WHOLE: "The address or the password is wrong."})
        return sessions.begin(connection, email, browser, platform.clock(), "password")


def change_password(platform: Platform, person: Person, current: str, password: str, browser: Browser) -> str:
    """Every session ends, and this browser gets a new one: a copy of its cookie is then worthless too."""
    proven = attempts.proven(platform, person.email, current, browser)
    hashed = passwords.hashed(password, person.email) if proven else ""
    with platform.database.writing() as connection:
        if not _still_holds(connection, person.email, proven):
            raise FieldError({"current": "This is not your password."})
        _set_password(connection, person.email, hashed)
        record(connection, platform.clock(), person.email, "change password", person.email)
        return sessions.begin(connection, person.email, browser, platform.clock(), "password")


def with_provider(platform: Platform, oidc: Oidc, claims: Mapping[str, Any], browser: Browser) -> str:
    """`claims` are from an ID token that has been validated."""
    if not claims.get("email") or claims.get("email_verified", not oidc.require_verified) not in (True, "true"):
        raise ForbiddenError(f"{oidc.name} did not give a verified e-mail address. Verify yours there, and try again.")
    email, subject, now = address(str(claims["email"])), str(claims["sub"]), platform.clock()
    name = " ".join(str(claims.get("name") or "").split())[:LONGEST_NAME]
    with platform.database.writing() as connection:
        if not (refusal := _objection(connection, oidc, email, subject, _may_join(oidc, email, claims))):
            if not (person := people.find(connection, email)):
                people.add(connection, email, name, oidc.default_role)
                record(connection, now, email, "join", email, role=oidc.default_role)
            elif not person.signed_in_at:
                people.change(connection, email, name=name)
                people.drop_links(connection, email=email)
            people.change(connection, email, issuer=oidc.issuer, subject=subject)
            return sessions.begin(connection, email, browser, now, "provider")
        record(connection, now, email, "refuse", email, refusal, address=browser.address)
    raise ForbiddenError(refusal)


def _may_join(oidc: Oidc, email: str, claims: Mapping[str, Any]) -> bool:
    domain = email.rpartition("@")[2]
    # A private Google account may have any address that its owner could once read. Only a firm's own have `hd`.
    if oidc.issuer == _GOOGLE and domain != "gmail.com" and not claims.get("hd"):
        return False
    return domain in (each.lower().removeprefix("@") for each in oidc.domains)


def _objection(connection: Connection, oidc: Oidc, email: str, subject: str, may_join: bool) -> str | None:
    known = people.credentials(connection, email)
    if known.removed_at if known else not may_join:
        return f"{email} has no account here. Ask an admin for an invitation."
    if known and known.issuer == oidc.issuer and known.subject != subject:
        return f"{email} belongs to another account at {oidc.name}. Ask an admin to remove it and invite you anew."
    return None


def _still_holds(connection: Connection, email: str, proven: str | None) -> bool:
    """The password may have been changed, or the person removed, while it was being checked."""
    known = people.credentials(connection, email)
    return bool(proven and known and known.password == proven)


def _set_password(connection: Connection, email: str, hashed: str) -> None:
    people.change(connection, email, password=hashed)
    people.drop_links(connection, email=email)
    stored_sessions.end_all(connection, email)
    stored_sessions.forget_browsers(connection, email)
