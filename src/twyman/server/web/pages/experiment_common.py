"""What the pages of one experiment share: where it stands, and which of its scorecards is meant."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from starlette.responses import Response

from twyman.lifecycle.vitals import Vitals
from twyman.server.web.forms import whole_number
from twyman.server.web.routing import Pages
from twyman.server.web.visit import Visit
from twyman.service import launch, overview, showing, status
from twyman.service.overview import Glance
from twyman.service.refusals import ConflictError, NotFoundError
from twyman.service.run_spec import outside_exposures
from twyman.service.showing import Shown
from twyman.service.status import Status

pages = Pages("experiment", under="experiments")

PATH = "/{environment}/experiments/{key}"
_CHOOSERS = ("run", "job", "newest")  # the query's parameters that choose a scorecard


@dataclass(frozen=True)
class Standing:
    status: Status
    glance: Glance
    vitals: Vitals | None
    is_outside: bool  # its exposures are in logs of its own, so it can be analysed without a start

    @property
    def computed_at(self) -> datetime | None:
        return self.status.scorecard.computed_at if self.status.scorecard else None

    @property
    def stamp(self) -> str:
        """It changes whenever the results that the page shows may have."""
        latest = self.computed_at.timestamp() if self.computed_at else self.glance.phase
        return f"{self.status.run}-{len(self.status.aborts)}-{latest}"


def render(visit: Visit, key: str, template: str, **context: Any) -> Response:
    """With what every template of an experiment needs."""
    context = {"now": context.get("now") or standing(visit, key), "chosen": chosen(visit)} | context
    return visit.render(template, key=key, **context)


def standing(visit: Visit, key: str) -> Standing:
    here, workspace = visit.here, visit.workspace
    found = status.within(visit.platform, workspace, key, here.scheduler.autopilot)
    vitals = here.watch.vitals(visit.environment).get(key)
    glance = overview.of(here, workspace, key, found.scorecard)
    current = vitals if vitals and vitals.version == found.run else None
    return Standing(found, glance, current, bool(outside_exposures(workspace, key)))


def is_by_a_gate(visit: Visit, key: str, refusal: ConflictError) -> bool:
    """The page of the gates explains such a refusal, and offers the override."""
    return any(each.outcome == str(refusal) for each in launch.requests(visit.platform, visit.environment, key))


def chosen(visit: Visit) -> dict[str, str]:
    return {name: visit.query(name) for name in _CHOOSERS if visit.query(name)}


def scorecard_of(visit: Visit, key: str) -> Shown | None:
    """A revealed one is kept with its job, which only whoever gave the reason can open."""
    visit.workspace.require("experiments", key)
    if not visit.query("job"):
        run, full = whole_number(visit.query("run")), not visit.query("newest")
        return showing.stored(visit.platform, visit.environment, key, run, full=full)
    visit.require_owner(key)
    found = visit.job(visit.query("job")).result
    if not isinstance(found, Shown) or found.key != key:
        raise NotFoundError("These are not this experiment's revealed results. Reveal them again.")
    return found
