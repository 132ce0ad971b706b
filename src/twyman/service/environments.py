"""Listing and making environments."""

from twyman.service.keys import ENVIRONMENT_NAME
from twyman.service.mistakes import FieldError
from twyman.service.platform import Actor, Platform
from twyman.store import environments

FIRST = "production"


def revisions(platform: Platform) -> dict[str, int]:
    """By name, with production first."""
    with platform.database.reading() as connection:
        return dict(sorted(environments.revisions(connection).items(), key=lambda each: (each[0] != FIRST, each[0])))


def create(platform: Platform, actor: Actor, reason: str = "") -> None:
    if not ENVIRONMENT_NAME.fullmatch(actor.environment):
        raise FieldError({"name": "Use up to 40 lower-case letters, digits, - and _, such as staging."})
    with platform.change(actor, reason) as change:
        if change.revision > 1:
            raise FieldError({"name": f"{actor.environment} exists already. Choose another name."})
        change.record("create", f"environments.{actor.environment}")
