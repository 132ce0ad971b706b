"""The gates before a start, approvals, and the start itself."""

from starlette.responses import Response

from twyman.lifecycle.gates import BY_A_PERSON, ON_HISTORY
from twyman.lifecycle.launch import OPEN, Launch
from twyman.server.web.pages.editor_common import pages
from twyman.server.web.pages.experiment_common import is_by_a_gate
from twyman.server.web.visit import Visit
from twyman.service import launch, settling
from twyman.service.mistakes import FieldError
from twyman.service.permissions import ForbiddenError
from twyman.service.refusals import ConflictError
from twyman.wording import listed

_OWNERS_MAY_OVERRIDE = ("oec", *ON_HISTORY)  # the others are there so that someone else has a say


@pages.get("/{environment}/experiments/{key}/start", role="viewer")
def show(visit: Visit, key: str) -> Response:
    asked = _current(visit, key)  # first, since a start that it tells of must be in the workspace
    workspace = visit.workspace
    plan, run = workspace.experiment(key), workspace.runs.get(key)
    if asked and asked.state == "started":
        asked = asked if run and run.is_running else None
    elif asked and settling.staleness(workspace, asked):
        asked = None
    gates = [each.name for each in asked.gates if each.name not in ("layer", *BY_A_PERSON)] if asked else []
    return visit.render(
        "editor_start.html",
        key=key,
        plan=plan,
        run=run,
        asked=asked,
        revision=workspace.changed_at("experiments", key),
        overridable=[name for name in gates if visit.holds("admin") or name in _OWNERS_MAY_OVERRIDE],
    )


@pages.post("/{environment}/experiments/{key}/start/check", role="experimenter")
def check(visit: Visit, key: str) -> Response:
    visit.require_owner(key)
    launch.check(visit.here, visit.actor, key)
    return _back(visit, key)


@pages.post("/{environment}/experiments/{key}/start", role="experimenter")
def start(visit: Visit, key: str) -> Response:
    visit.require_owner(key)
    form, run = visit.form, visit.workspace.runs.get(key)
    override = form.all("override")
    if not (visit.holds("admin") or set(override) <= set(_OWNERS_MAY_OVERRIDE)):
        own = listed(_OWNERS_MAY_OVERRIDE)
        raise ForbiddenError(f"An owner can override only {own}. Other gates take an admin, and none an approval.")
    begin = launch.restart if run and (form["again"] or not run.is_running) else launch.start
    with form.checking():
        if override and not form.reason:
            raise FieldError({"reason": "Say why it may start all the same. This goes in the audit log."})
        try:
            begin(visit.here, visit.actor, key, override=override, revision=form.revision or 0, reason=form.reason)
        except ConflictError as error:
            if not is_by_a_gate(visit, key, error):
                raise
        return _back(visit, key)
    return show(visit, key)


@pages.post("/{environment}/experiments/{key}/start/approve", role="experimenter")
def approve(visit: Visit, key: str) -> Response:
    form, asked = visit.form, _current(visit, key)
    if not (asked and asked.state == "waiting" and asked.id == form["request"]):
        raise ConflictError(f"This request to start {key} no longer waits for an approval. Look at it again.")
    launch.approve(visit.platform, visit.actor, key, revision=form.revision or 0, reason=form.reason)
    return _back(visit, key, "You have approved it.")


@pages.post("/{environment}/experiments/{key}/start/cancel", role="experimenter")
def cancel(visit: Visit, key: str) -> Response:
    visit.require_owner(key)
    launch.cancel(visit.platform, visit.actor, key, reason=visit.form.reason)
    return _back(visit, key, "The start is cancelled.")


def _current(visit: Visit, key: str) -> Launch | None:
    """The start that is pending, or else the latest request or check."""
    found = launch.requests(visit.platform, visit.environment, key)
    pending = [each for each in found if each.state in OPEN and not each.is_check]
    ended = sorted(found, key=lambda each: (each.ended_at or visit.now, not each.is_check))
    return (pending or ended)[-1] if found else None


def _back(visit: Visit, key: str, message: str = "") -> Response:
    return visit.redirect(visit.url("experiments", key, "start"), message)
