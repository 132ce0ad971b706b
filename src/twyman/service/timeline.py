"""An experiment's story: its gates, steps, alerts, notes and decisions, in order."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from twyman.errors import InputError
from twyman.service import scorecards
from twyman.service.platform import SERVER, Actor, Platform
from twyman.store import alerts, audit, launches

Kind = Literal["definition", "gate", "step", "alert", "note", "decision"]

MOST_NOTE = 2000

_ACTIONS: dict[Kind, tuple[str, ...]] = {
    "definition": ("add", "change", "remove", "correct"),
    "gate": ("request", "approve", "override", "refuse", "cancel", "drop"),
    "step": ("step", "share", "widen", "stall", "reweigh"),
    "alert": ("alert", "failure"),
    "note": ("note",),
}
_WITH_FIGURES = ("verdict", "revise", "reweigh")
_KINDS = {action: kind for kind, actions in _ACTIONS.items() for action in actions}


@dataclass(frozen=True)
class Event:
    time: datetime
    kind: Kind
    action: str  # as in the audit log; for an alert, its kind; for a gate, its status
    actor: str | None  # None for those two
    text: str
    detail: dict[str, Any]


def note(platform: Platform, actor: Actor, key: str, text: str) -> Event:
    """It changes nothing, so it makes nobody's revision stale."""
    platform.workspace(actor.environment).require("experiments", key)
    if not 0 < len(text.strip()) <= MOST_NOTE:
        raise InputError(f"A note holds from 1 to {MOST_NOTE:,} characters. Write it so.")
    entry = audit.Entry(platform.clock(), actor.name, "note", f"experiments.{key}", text.strip(), {})
    with platform.database.writing() as connection:
        audit.add(connection, actor.environment, [entry])
    return _event(entry)


def timeline(platform: Platform, environment: str, key: str, limit: int = 200) -> list[Event]:
    """The latest events of all its runs, the oldest first."""
    with platform.database.reading() as connection:
        entries = audit.newest(connection, environment, f"experiments.{key}", limit=limit)
        sent = alerts.newest(connection, environment, key, only_failed=False, limit=limit, skip=0)
        asked = [each for each in launches.of(connection, environment, key) if not each.is_check]
        is_blocked = scorecards.is_blocked(connection, environment, key)
    if not entries:
        platform.workspace(environment).require("experiments", key)
    events = [
        Event(launch.ended_at or launch.requested_at, "gate", each.status, None, f"{each.name}: {each.message}", {})
        for launch in asked
        for each in launch.gates
    ]
    events += [_event(_without_figures(each) if is_blocked else each) for each in reversed(entries)]
    events += [Event(each.created_at, "alert", each.kind, None, each.title, {"id": each.id}) for each in reversed(sent)]
    return sorted(events, key=lambda each: each.time)[-limit:]


def _without_figures(entry: audit.Entry) -> audit.Entry:
    """Of what the server wrote from earlier scorecards. The reason for an abort is always told."""
    has_figures = entry.action in _WITH_FIGURES or entry.detail.get("trigger") in scorecards.WITH_FIGURES
    is_hidden = entry.actor == SERVER and has_figures and entry.action != "abort"
    return replace(entry, reason=scorecards.HIDDEN) if is_hidden else entry


def _event(entry: audit.Entry) -> Event:
    return Event(
        entry.time, _KINDS.get(entry.action, "decision"), entry.action, entry.actor, entry.reason, entry.detail
    )
