"""The REST API. Each route is one call of the service, and its docstring is its entry in the OpenAPI page."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Query, Response

from twyman.server import bodies
from twyman.server.bodies import Action, Reasoned, Text
from twyman.server.routing import Here, Who, new_router
from twyman.service import apply, erasure, experiments, explain, flags, keys, status
from twyman.service.analyst import Format
from twyman.spec.values import Moment
from twyman.store.audit import Entry
from twyman.store.definitions import Definition
from twyman.store.events.inbox import Reject
from twyman.store.keys import Key

_MEDIA_TYPES = {"json": "application/json", "html": "text/html", "text": "text/plain", "msgpack": "application/msgpack"}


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


@router.get("/experiments", tags=["Experiments"])
def list_experiments(here: Here, who: Who) -> list[status.Summary]:
    """Every experiment, with its state."""
    workspace = here.platform.workspace(who.environment)
    return [status.summary(workspace, key) for key in workspace.project.experiments]


@router.get("/experiments/{key}", tags=["Experiments"])
def get_status(here: Here, who: Who, key: Text) -> status.Status:
    """One experiment's state and runs."""
    return status.status(here.platform, who.environment, key)


@router.post("/experiments/{key}/share", tags=["Experiments"])
def set_share(here: Here, who: Who, key: Text, body: bodies.Share) -> status.Status:
    """Enrol more of the traffic. No enrolled unit moves."""
    experiments.set_share(here.platform, who, key, **dict(body))
    return get_status(here, who, key)


@router.post("/experiments/{key}/stop", tags=["Experiments"])
def stop(here: Here, who: Who, key: Text, body: Action | None = None) -> status.Status:
    """Give everyone the control."""
    experiments.stop(here.platform, who, key, **dict(body or {}))
    return get_status(here, who, key)


@router.post("/experiments/{key}/ship", tags=["Experiments"])
def ship(here: Here, who: Who, key: Text, body: bodies.Ship | None = None) -> status.Status:
    """End the run, and give every targeted unit one variant."""
    experiments.ship(here.platform, who, key, **dict(body or {}))
    return get_status(here, who, key)


@router.get("/experiments/{key}/report", tags=["Experiments"])
def get_report(
    here: Here,
    who: Who,
    key: Text,
    format: Format = "json",
    run: Annotated[int | None, Query(description="Without it, the latest.")] = None,
    as_of: Annotated[Moment | None, Query(description="Use only data from before this time.")] = None,
    reveal: Annotated[bool, Query(description="Show blocked or blind results. The audit log records it.")] = False,
    reason: Annotated[Text, Query(description="Why they are revealed.")] = "",
) -> Response:
    """The scorecard, over every event acknowledged so far."""
    report = here.reports.report(who, key, format=format, run=run, as_of=as_of, reveal=reveal, reason=reason)
    return Response(report, headers={"Cache-Control": "no-store"}, media_type=_MEDIA_TYPES[format])


@router.get("/flags", tags=["Flags"])
def list_flags(here: Here, who: Who) -> list[status.FlagStatus]:
    """Every flag, with its switch."""
    workspace = here.platform.workspace(who.environment)
    return [status.flag_status(workspace, key) for key in workspace.project.flags]


@router.post("/flags/{key}/switch", tags=["Flags"])
def switch_flag(here: Here, who: Who, key: Text, body: bodies.Switch) -> status.FlagStatus:
    """Switch a flag off, or back on. Applying a spec leaves the switch as it is."""
    flags.switch(here.platform, who, key, **dict(body))
    return status.flag_status(here.platform.workspace(who.environment), key)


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
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    skip: Annotated[int, Query(ge=0, lt=2**31)] = 0,
) -> list[Entry]:
    """Who changed what, when and why, the newest first."""
    return here.platform.audit_log(who.environment, subject, limit, skip)
