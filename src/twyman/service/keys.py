"""Making and revoking keys."""

import re
import secrets
import time
from dataclasses import replace
from hashlib import sha256

from twyman.errors import InputError
from twyman.service.platform import Actor, Platform
from twyman.service.refusals import NotFoundError
from twyman.store import keys
from twyman.store.keys import Key, Scope

# A server trusts its memory of the keys for this long. A change waits as long, so it holds everywhere on return.
LEASE_SECONDS, SHARED_LEASE_SECONDS = 0.05, 0.25

ENVIRONMENT_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")


def digest(text: str) -> str:
    """A key is random and long, so a slow hash would add nothing."""
    return sha256(text.encode(errors="replace")).hexdigest()


def lease_seconds(platform: Platform) -> float:
    return SHARED_LEASE_SECONDS if platform.database.is_shared else LEASE_SECONDS


def create(platform: Platform, actor: Actor, scope: Scope, name: str = "", reason: str = "") -> tuple[str, Key]:
    """The key's text, which is never shown again, and its record. An environment begins with its first key."""
    if not ENVIRONMENT_NAME.fullmatch(actor.environment):
        raise InputError("--environment takes up to 40 lower-case letters, digits, - and _, such as staging.")
    with platform.change(actor, reason) as change:
        key = Key(secrets.token_hex(5), actor.environment, scope, name, change.now)
        text = f"tw_{scope}_{key.id}_{secrets.token_hex(20)}"
        keys.add(change.connection, key, digest(text))
        change.record("create", f"keys.{key.id}", scope=scope, name=name)
    time.sleep(lease_seconds(platform))
    return text, key


def listing(platform: Platform, environment: str | None) -> list[Key]:
    with platform.database.reading() as connection:
        return [key for key in keys.by_digest(connection).values() if environment in (None, key.environment)]


def find(platform: Platform, environment: str | None, key_id: str) -> Key:
    for key in listing(platform, environment):
        if key.id == key_id:
            return key
    raise NotFoundError("No key has this id. `twyman keys list` shows the ids; a key holds its own after the scope.")


def revoke(platform: Platform, actor: Actor, key_id: str, reason: str = "") -> Key:
    with platform.change(actor, reason) as change:
        key = find(platform, actor.environment, key_id)
        if key.revoked_at is None:
            keys.revoke(change.connection, key, change.now)
            change.record("revoke", f"keys.{key.id}")
            key = replace(key, revoked_at=change.now)
    time.sleep(lease_seconds(platform))
    return key
