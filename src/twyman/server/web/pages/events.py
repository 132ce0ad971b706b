"""Events as they arrive, and how to send the first."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from starlette.responses import Response

from twyman.server.web.routing import Nav, Pages
from twyman.server.web.visit import Visit

_SHOWN = 50
_LONGEST_DETAIL = 300
_COLUMNS = {"type", "id", "time", "unit", "event", "experiment", "received_at"}

pages = Pages("events", Nav("Operate", "Events", "bolt", "/{environment}/events"))


@dataclass(frozen=True)
class Arrival:
    time: datetime
    kind: str
    name: str
    unit: str
    detail: str


@pages.get("/{environment}/events", role="experimenter")
def show(visit: Visit) -> Response:
    log, words = visit.here.log, visit.query("q").lower()
    accepted = [_arrival(each) for each in log.recent(visit.environment)]
    rejected = [
        Arrival(_moment(each["received_at"]), "rejected", each["reason"], "", each["event"])
        for each in log.rejected(visit.environment)
    ]
    view = visit.query("view") if visit.query("view") in ("rejected", "set-up") else "incoming"
    rows = rejected if view == "rejected" else accepted
    rows = [row for row in rows if words in f"{row.kind} {row.name} {row.unit} {row.detail}".lower()]
    counts = log.counts().get(visit.environment, {})
    return visit.render("events.html", view=view, rows=rows[:_SHOWN], counts=counts)


def _arrival(event: dict[str, Any]) -> Arrival:
    rest = {name: value for name, value in event.items() if name not in _COLUMNS and value not in (None, {})}
    rest = {name: value for name, value in rest.items() if value is not False}
    detail = ", ".join(f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in rest.items())
    detail = detail if len(detail) <= _LONGEST_DETAIL else f"{detail[:_LONGEST_DETAIL]}…"
    name, unit = event.get("event") or event.get("experiment") or "", event.get("unit")
    return Arrival(_moment(event["received_at"]), event["type"], name, "" if unit is None else str(unit), detail)


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
