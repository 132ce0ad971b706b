"""What a person does to an experiment. A refusal shows the form again, with where the experiment stands now."""

from collections.abc import Callable
from typing import Any

from starlette.responses import Response

from twyman.server.web.experiment_words import plain
from twyman.server.web.forms import whole_number
from twyman.server.web.pages.experiment_common import PATH, is_by_a_gate, pages, render
from twyman.server.web.visit import Visit
from twyman.service import experiments, launch, scorecards, showing
from twyman.service.mistakes import FieldError
from twyman.service.refusals import ConflictError
from twyman.spec.values import parse_share
from twyman.wording import setting

Act = Callable[..., Response]  # takes the visit and the key, and then `revision` and `reason`


def _action(act: Act) -> Act:
    name = act.__name__

    @pages.post(f"{PATH}/{name}", role="experimenter")
    def handle(visit: Visit, key: str) -> Response:
        visit.require_owner(key)
        form = visit.form
        with form.checking():
            if not form.reason:
                raise FieldError({"reason": "Say why, for the timeline and the audit log."})
            return act(visit, key, revision=form.revision or 0, reason=form.reason)
        return _again(visit, key, name)

    return act


@_action
def pause(visit: Visit, key: str, **terms: Any) -> Response:
    experiments.pause(visit.platform, visit.actor, key, **terms)
    return _back(visit, key, "It is paused. Everyone gets the control.")


@_action
def resume(visit: Visit, key: str, **terms: Any) -> Response:
    experiments.resume(visit.platform, visit.actor, key, **terms)
    return _back(visit, key, "It goes on.")


@_action
def share(visit: Visit, key: str, **terms: Any) -> Response:
    try:
        wanted = parse_share(visit.form["share"].removesuffix("%").strip() + "%")
    except ValueError:
        wanted = 0
    if not 0 < wanted <= 1:
        raise FieldError({"share": "Give a percentage above 0 and up to 100, such as 50%."})
    experiments.set_share(visit.platform, visit.actor, key, wanted, **terms)
    return _back(visit, key, f"It enrols {setting(wanted)} of its traffic.")


@_action
def stop(visit: Visit, key: str, **terms: Any) -> Response:
    experiments.stop(visit.platform, visit.actor, key, **terms)
    return _back(visit, key, "It is stopped. Everyone gets the control.")


@_action
def restart(visit: Visit, key: str, **terms: Any) -> Response:
    try:
        asked = launch.restart(visit.here, visit.actor, key, **terms)
    except ConflictError as error:
        if not is_by_a_gate(visit, key, error):
            raise
        return visit.redirect(visit.url("experiments", key, "start"))
    return _back(visit, key, "A new run has begun." if asked.state == "started" else "A new run is asked for.")


@_action
def ship(visit: Visit, key: str, **terms: Any) -> Response:
    variant, override = visit.form["variant"] or None, bool(visit.form["override"])
    experiments.ship(visit.platform, visit.actor, key, variant=variant, override=override, **terms)
    return _back(visit, key, "It is shipped. Record what was learned, under Timeline.")


@_action
def replicate(visit: Visit, key: str, **terms: Any) -> Response:
    launch.replicate(visit.platform, visit.actor, key, **terms)
    return _back(visit, key, "The rerun has begun.")


@pages.post(f"{PATH}/reveal", role="experimenter")
def reveal(visit: Visit, key: str) -> Response:
    visit.require_owner(key)
    with visit.form.checking():
        work = showing.revealing(visit.here, visit.actor, key, whole_number(visit.form["run"]), visit.form.reason)
        job = visit.start(f"Revealing the results of {key}", work, then=visit.url("experiments", key))
        return visit.redirect(visit.url("jobs", job.id))
    return _again(visit, key, "reveal")


@pages.post(f"{PATH}/refresh", role="experimenter")
def refresh(visit: Visit, key: str) -> Response:
    scorecards.request_refresh(visit.platform, visit.environment, key)
    return _back(visit, key, "")


def _back(visit: Visit, key: str, message: str) -> Response:
    return visit.redirect(visit.url("experiments", key), message)


def _again(visit: Visit, key: str, action: str) -> Response:
    visit.form.errors = {name: plain(text) for name, text in visit.form.errors.items()}
    return render(visit, key, "experiment_again.html", action=action)
