"""The routes of an experiment that has started."""

from typing import Annotated, Literal

from fastapi import Query, Response
from pydantic import Field

from twyman.lifecycle.looks import Ledger
from twyman.server import bodies
from twyman.server.bodies import Action, Reasoned, Text
from twyman.server.routing import Here, Limit, Who, new_router
from twyman.service import correction, decisions, experiments, launch, scorecards, status, timeline
from twyman.service.analyst import Format
from twyman.spec.values import Moment

_MEDIA_TYPES = {"json": "application/json", "html": "text/html", "text": "text/plain", "msgpack": "application/msgpack"}

router = new_router()


class Ship(bodies.Ship):
    override: bool = Field(False, description="Ship what was aborted, or is not certified. It needs a reason.")


class Note(Reasoned):
    reason: Text = Field(alias="text", description="What to record.")


class Decide(Action):
    choice: Literal["ship", "drop", "iterate", "continue"] = Field(description="What was decided.")
    reason: Text = Field(alias="learned", description="What was learned.")


class Correction(Action):
    name: Text = Field(description="The metric or the source.")
    text: str = Field(description="A spec with its right definition, as YAML or JSON.")
    label: Text = Field("twyman.yaml", description="What messages call it.")
    folder: Text | None = Field(None, description="What its paths are relative to.")
    ended: list[Text] = Field([], description="Experiments that have ended, and whose reports it corrects too.")


@router.get("/experiments", tags=["Experiments"])
def list_experiments(here: Here, who: Who) -> list[status.Listed]:
    """Every experiment, with its state and its latest verdict."""
    return status.listing(here.platform, who.environment)


@router.get("/experiments/{key}", tags=["Experiments"])
def get_status(here: Here, who: Who, key: Text) -> status.Status:
    """One experiment's state, ramp, verdict and runs."""
    return status.status(here.platform, who.environment, key, here.scheduler.autopilot)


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
def ship(here: Here, who: Who, key: Text, body: Ship | None = None) -> status.Status:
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


@router.post("/experiments/{key}/pause", tags=["Experiments"])
def pause(here: Here, who: Who, key: Text, body: Action | None = None) -> status.Status:
    """Give everyone the control for now. The run keeps its split."""
    experiments.pause(here.platform, who, key, **dict(body or {}))
    return get_status(here, who, key)


@router.post("/experiments/{key}/resume", tags=["Experiments"])
def resume(here: Here, who: Who, key: Text, body: Action | None = None) -> status.Status:
    """End a pause, and lift every hold."""
    experiments.resume(here.platform, who, key, **dict(body or {}))
    return get_status(here, who, key)


@router.post("/experiments/{key}/replicate", tags=["Experiments"])
def replicate(here: Here, who: Who, key: Text, body: Action | None = None) -> status.Status:
    """End the run, and begin an independent rerun with the same plan and a new split."""
    return get_status(here, who, launch.replicate(here.platform, who, key, **dict(body or {})))


@router.post("/experiments/{key}/refresh", tags=["Experiments"])
def refresh(here: Here, who: Who, key: Text) -> status.Status:
    """Have a full scorecard computed and stored next. This does not wait for it."""
    scorecards.request_refresh(here.platform, who.environment, key)
    return get_status(here, who, key)


@router.get("/experiments/{key}/looks", tags=["Experiments"])
def list_looks(here: Here, who: Who, key: Text) -> Ledger:
    """The stored official looks, and their revisions."""
    return scorecards.looks(here.platform, who.environment, key)


@router.get("/experiments/{key}/timeline", tags=["Experiments"])
def get_timeline(here: Here, who: Who, key: Text, limit: Limit = 200) -> list[timeline.Event]:
    """Its latest gates, steps, alerts, notes and decisions, the oldest first."""
    return timeline.timeline(here.platform, who.environment, key, limit)


@router.post("/experiments/{key}/notes", tags=["Experiments"])
def add_note(here: Here, who: Who, key: Text, body: Note) -> timeline.Event:
    """Add a note to its timeline."""
    return timeline.note(here.platform, who, key, body.reason)


@router.post("/experiments/{key}/decide", tags=["Experiments"])
def decide(here: Here, who: Who, key: Text, body: Decide) -> status.Status:
    """Record what was decided and learned, in place of any earlier decision. Nothing that is served changes."""
    decisions.record(here.platform, who, key, body.choice, body.reason, revision=body.revision)
    return get_status(here, who, key)


@router.post("/correct", tags=["Definitions"])
def correct(here: Here, who: Who, body: Correction) -> correction.Corrected:
    """Correct a frozen metric or source. Official looks that it changes get a new revision."""
    return correction.correct(here.platform, who, **dict(body))
