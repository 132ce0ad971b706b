"""Inviting people, changing their roles and removing them. `by` is whoever acts, for the audit log."""

import re
import secrets
from datetime import datetime, timedelta

from sqlalchemy import Connection

from twyman.service.keys import digest
from twyman.service.mistakes import FieldError
from twyman.service.permissions import ROLES
from twyman.service.platform import Platform
from twyman.service.refusals import ConflictError, NotFoundError
from twyman.store import audit_search, people, sessions
from twyman.store.audit import Entry
from twyman.store.people import Person, Role

LINK_LIFETIME = timedelta(days=7)
LONGEST_NAME = 100

# ASCII only: in lower case, some other letters turn into those of another person's address.
_EMAIL = re.compile(r"[A-Za-z0-9.!#$%&'*+/=?^_`{|}~-]{1,64}@[A-Za-z0-9][A-Za-z0-9.-]{0,188}")


def address(text: str) -> str:
    """The one spelling of an e-mail address."""
    if not _EMAIL.fullmatch(text := text.strip()):
        raise FieldError({"email": "This is not an e-mail address. Write one like kim@example.org."})
    return text.lower()


def checked_name(text: str) -> str:
    if len(name := " ".join(text.split())) > LONGEST_NAME:
        raise FieldError({"name": f"Use at most {LONGEST_NAME} characters."})
    return name


def listing(platform: Platform) -> list[Person]:
    with platform.database.reading() as connection:
        return people.everyone(connection)


def invite(platform: Platform, by: str, email: str, role: str) -> str:
    """The token of a one-time link, which is never shown again."""
    email, now = address(email), platform.clock()
    with platform.database.writing() as connection:
        if people.find(connection, email):
            raise FieldError({"email": f"{email} is here already. You can change their role, or make a new link."})
        people.add(connection, email, "", _role(role))
        record(connection, now, by, "invite", email, role=role)
        return issue_link(connection, email, by, now)


def new_link(platform: Platform, by: str, email: str, reason: str = "") -> str:
    """For a lost invitation or password. The old password works until the link is used."""
    with platform.database.writing() as connection:
        person, now = _present(connection, email), platform.clock()
        record(connection, now, by, "link", person.email, reason)
        return issue_link(connection, person.email, by, now)


def set_role(platform: Platform, by: str, email: str, role: str, reason: str = "") -> None:
    with platform.database.writing() as connection:
        person = _present(connection, email)
        if person.role != _role(role):
            _step_down(connection, person)
            people.change(connection, person.email, role=role)
            record(connection, platform.clock(), by, "role", person.email, reason, was=person.role, role=role)


def remove(platform: Platform, by: str, email: str, reason: str = "") -> None:
    with platform.database.writing() as connection:
        person, now = _present(connection, email), platform.clock()
        _step_down(connection, person)
        people.change(connection, person.email, removed_at=now, password=None)
        people.drop_links(connection, email=person.email)
        sessions.end_all(connection, person.email)
        sessions.forget_browsers(connection, person.email)
        record(connection, now, by, "remove", person.email, reason)


def rename(platform: Platform, person: Person, name: str) -> None:
    with platform.database.writing() as connection:
        people.change(connection, person.email, name=(name := checked_name(name)))
        record(connection, platform.clock(), person.email, "rename", person.email, name=name)


def issue_link(connection: Connection, email: str, by: str, now: datetime, *, replacing: bool = True) -> str:
    """As a rule it replaces the person's earlier ones."""
    token = secrets.token_hex(20)
    if replacing:
        people.drop_links(connection, email=email)
    people.add_link(connection, digest(token), email, by, now + LINK_LIFETIME)
    return token


def link_to(origin: str, token: str) -> str:
    return f"{origin}/app/invitation?token={token}"


def record(
    connection: Connection, now: datetime, by: str, action: str, email: str, reason: str = "", **detail: object
) -> None:
    audit_search.add_about_people(connection, Entry(now, by, action, f"people.{email}", reason, detail))


def _present(connection: Connection, email: str) -> Person:
    if person := people.find(connection, address(email)):
        return person
    raise NotFoundError(f"Nobody here has the address {email}.")


def _role(text: str) -> Role:
    for role in ROLES:
        if role == text:
            return role
    raise FieldError({"role": f"Choose one of {', '.join(ROLES)}."})


def _step_down(connection: Connection, person: Person) -> None:
    if people.admins(connection, lock=True) == [person.email]:
        raise ConflictError(f"{person.email} is the only admin who has joined. Make someone else an admin first.")
    people.drop_links(connection, made_by=person.email)  # a link that they kept would open another's account
