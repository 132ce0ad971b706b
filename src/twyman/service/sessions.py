"""Who a browser is signed in as. Each request asks the database, so a revocation or a new role holds at once."""

import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection

from twyman.service.keys import digest
from twyman.service.people import record
from twyman.service.platform import Platform
from twyman.store import people, sessions
from twyman.store.people import Person
from twyman.store.sessions import Session

LIFETIME = timedelta(days=14)
_SEEN_EVERY = timedelta(minutes=10)
_LONGEST_AGENT = 300


@dataclass(frozen=True)
class Browser:
    token: str  # random, in a cookie that outlasts its sessions
    address: str
    user_agent: str


def begin(connection: Connection, email: str, browser: Browser, now: datetime, way: str) -> str:
    """The text for the browser's cookie."""
    token, agent = secrets.token_urlsafe(32), browser.user_agent[:_LONGEST_AGENT]
    sessions.add(connection, Session(digest(token), email, browser.address, agent, now, now, now + LIFETIME))
    sessions.remember(connection, email, digest(browser.token))
    people.change(connection, email, signed_in_at=now)
    record(connection, now, email, "sign in", email, way=way, address=browser.address)
    return token


def person_of(platform: Platform, token: str) -> Person | None:
    now = platform.clock()
    with platform.database.reading() as connection:
        if not (found := sessions.current(connection, now, digest=digest(token))):
            return None
        person = people.find(connection, found[0].email)
    if now - found[0].seen_at > _SEEN_EVERY:
        with platform.database.writing() as connection:
            sessions.touch(connection, found[0].digest, now)
    return person


def listing(platform: Platform, person: Person) -> list[Session]:
    with platform.database.reading() as connection:
        return sessions.current(connection, platform.clock(), email=person.email)


def end(platform: Platform, person: Person, session: str) -> None:
    """`session` is the digest of one of the person's own."""
    with platform.database.writing() as connection:
        if sessions.end(connection, person.email, session):
            record(connection, platform.clock(), person.email, "sign out", person.email)


def end_others(platform: Platform, person: Person, session: str) -> None:
    with platform.database.writing() as connection:
        sessions.end_all(connection, person.email, besides=session)
        record(connection, platform.clock(), person.email, "sign out others", person.email)
