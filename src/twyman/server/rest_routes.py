"""The REST API. Each route is one call of the service, and its docstring is its entry in the OpenAPI page."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Query

from twyman.server import bodies
from twyman.server.bodies import Reasoned, Text
from twyman.server.routing import Here, Limit, Skip, Who, new_router
from twyman.service import apply, erasure, explain, flags, keys
from twyman.store.audit import Entry
from twyman.store.definitions import Definition
from twyman.store.events.inbox import Reject
from twyman.store.keys import Key

router = new_router()


@dataclass(frozen=True)
class MadeKey(Key):
    key: str = ""


@router.post("/apply", tags=["Definitions"])
def apply_spec(here: Here, who: Who, body: bodies.Apply) -> apply.Applied:
    """Make a spec's experiments, flags, metrics and sources the environment's."""
    return apply.apply(here.platform, who, **dict(body))


@router.get("/definitions/{section}/{name:path}", tags=["Definitions"])
def list_versions(here: Here, who: Who, section: Text, name: Text) -> list[Definition]:
    """Every version of one of the experiments, flags, metrics or sources."""
    return apply.versions(here.platform, who.environment, section, name)


@router.get("/flags", tags=["Flags"])
def list_flags(here: Here, who: Who) -> list[flags.FlagStatus]:
    """Every flag, with its switch."""
    workspace = here.platform.workspace(who.environment)
    return [flags.status(workspace, key) for key in workspace.project.flags]


@router.post("/flags/{key}/switch", tags=["Flags"])
def switch_flag(here: Here, who: Who, key: Text, body: bodies.Switch) -> flags.FlagStatus:
    """Switch a flag off, or back on. Applying a spec leaves the switch as it is."""
    flags.switch(here.platform, who, key, **dict(body))
    return flags.status(here.platform.workspace(who.environment), key)


@router.post("/explain", tags=["Units"])
def explain_unit(here: Here, who: Who, body: bodies.Explain) -> list[explain.Explanation]:
    """What a unit gets, and why. No exposure is logged."""
    edition = here.live.editions[who.environment]
    return explain.explain(
        (edition.public if body.public else edition.full).rules, body.unit, body.attributes, body.key
    )


@router.post("/erase", tags=["Units"])
def erase_unit(here: Here, who: Who, body: bodies.Erase) -> dict[str, int]:
    """Remove a unit's exposures and events for good. Gives the number of rows of each kind."""
    return erasure.erase(here.platform, here.log, here.exposures, who, **dict(body))


@router.get("/events/recent", tags=["Events"])
def list_recent_events(here: Here, who: Who) -> list[dict[str, object]]:
    """The latest events that were accepted, the newest first."""
    return here.log.recent(who.environment)


@router.get("/events/rejected", tags=["Events"], response_model=None)
def list_rejected_events(here: Here, who: Who) -> list[Reject]:
    """The latest events that were rejected, each with its reason."""
    return here.log.rejected(who.environment)


@router.get("/keys", tags=["Keys"])
def list_keys(here: Here, who: Who) -> list[Key]:
    """This environment's keys, without their text."""
    return keys.listing(here.platform, who.environment)


@router.post("/keys", tags=["Keys"])
def create_key(here: Here, who: Who, body: bodies.NewKey) -> MadeKey:
    """A new key of this environment. Its text is shown only here."""
    text, key = keys.create(here.platform, who, **dict(body))
    return MadeKey(**vars(key), key=text)


@router.post("/keys/{id}/revoke", tags=["Keys"])
def revoke_key(here: Here, who: Who, id: Text, body: Reasoned | None = None) -> Key:
    """The key stops working at once."""
    return keys.revoke(here.platform, who, id, **dict(body or {}))


@router.get("/audit", tags=["Audit"])
def list_changes(
    here: Here,
    who: Who,
    subject: Annotated[Text | None, Query(description="Such as experiments.new-checkout.")] = None,
    limit: Limit = 100,
    skip: Skip = 0,
) -> list[Entry]:
    """Who changed what, when and why, the newest first."""
    return here.platform.audit_log(who.environment, subject, limit, skip)
