"""The routes that lead up to a start."""

from dataclasses import dataclass

from fastapi import Response

from twyman.lifecycle.launch import OPEN, Launch
from twyman.server.bodies import Action, Reasoned, Start, Text
from twyman.server.routing import Here, Who, new_router
from twyman.service import launch, status, templates

router = new_router()

_PENDING: dict[int | str, dict[str, object]] = {202: {"description": "The start is pending. `launch` says on what."}}


@dataclass(frozen=True)
class Starting(status.Status):
    launch: Launch | None


def _starting(here: Here, who: Who, key: str, found: Launch | None, response: Response) -> Starting:
    if found and found.state in OPEN:
        response.status_code = 202
    return Starting(**vars(status.status(here.platform, who.environment, key, here.scheduler.autopilot)), launch=found)


@router.post("/experiments/{key}/start", tags=["Experiments"], responses=_PENDING)
def start(here: Here, who: Who, key: Text, response: Response, body: Start | None = None) -> Starting:
    """Pass the gates, find a balanced salt, freeze the plan and begin to enrol units."""
    return _starting(here, who, key, launch.start(here, who, key, **dict(body or {})), response)


@router.post("/experiments/{key}/restart", tags=["Experiments"], responses=_PENDING)
def restart(here: Here, who: Who, key: Text, response: Response, body: Start | None = None) -> Starting:
    """Begin a new run through the same gates, with a new salt and today's definitions."""
    return _starting(here, who, key, launch.restart(here, who, key, **dict(body or {})), response)


@router.post("/experiments/{key}/gates", tags=["Experiments"])
def check_gates(here: Here, who: Who, key: Text) -> Launch:
    """Judge the gates without starting. While its state is `working`, follow it under `launches`."""
    return launch.check(here, who, key)


@router.get("/experiments/{key}/launches", tags=["Experiments"])
def launches(here: Here, who: Who, key: Text) -> list[Launch]:
    """Each start that was asked for, with its gates, its progress and its balance. The oldest first."""
    return launch.requests(here.platform, who.environment, key)


@router.post("/experiments/{key}/approve", tags=["Experiments"], responses=_PENDING)
def approve(here: Here, who: Who, key: Text, response: Response, body: Action | None = None) -> Starting:
    """Approve the next start of the definition as it stands."""
    return _starting(here, who, key, launch.approve(here.platform, who, key, **dict(body or {})), response)


@router.post("/experiments/{key}/cancel", tags=["Experiments"])
def cancel(here: Here, who: Who, key: Text, body: Reasoned | None = None) -> Launch:
    """Withdraw a start that is pending."""
    return launch.cancel(here.platform, who, key, **dict(body or {}))


@router.get("/templates", tags=["Experiments"])
def list_templates(here: Here, who: Who) -> list[templates.Offer]:
    """The built-in templates and the team's, each with all that it brings."""
    return templates.of_workspace(here.platform.workspace(who.environment))
