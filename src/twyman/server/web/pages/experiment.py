"""One experiment: its results, its plan and its exports."""

from starlette.responses import Response

from twyman.lifecycle import ramp
from twyman.server.web.forms import whole_number
from twyman.server.web.pages import experiment_actions, experiment_metric, experiment_timeline
from twyman.server.web.pages.experiment_common import PATH, pages, render, scorecard_of, standing
from twyman.server.web.visit import Visit
from twyman.service import exports, scorecards
from twyman.service.refusals import NotFoundError

__all__ = ["experiment_actions", "experiment_metric", "experiment_timeline", "pages"]  # each adds its routes


@pages.get(PATH, role="viewer")
def show(visit: Visit, key: str) -> Response:
    now, shown = standing(visit, key), scorecard_of(visit, key)
    run = whole_number(visit.query("run"))
    is_apart = bool(visit.query("job") or (run and run != now.status.run))
    template = "experiment_apart.html" if is_apart else "experiment.html"
    return render(visit, key, template, now=now, shown=shown, card=shown and shown.totals(), run=run)


@pages.get(f"{PATH}/standing", role="viewer")
def show_standing(visit: Visit, key: str) -> Response:
    return render(visit, key, "experiment_standing.html")


@pages.get(f"{PATH}/results", role="viewer")
def show_results(visit: Visit, key: str) -> Response:
    """A page asks every few seconds, and gets nothing while it has the latest."""
    now = standing(visit, key)
    if visit.query("seen") == now.stamp:
        return Response(status_code=204)
    shown = scorecard_of(visit, key)
    return render(visit, key, "experiment_results.html", now=now, shown=shown, card=shown and shown.totals())


@pages.get(f"{PATH}/plan", role="viewer")
def show_plan(visit: Visit, key: str) -> Response:
    now = standing(visit, key)
    steps = [ramp.described(each) for each in now.glance.plan.ramp]
    revisions = scorecards.looks(visit.platform, visit.environment, key).revisions
    return render(visit, key, "experiment_plan.html", now=now, revisions=revisions, ramp=steps)


@pages.get(f"{PATH}/export", role="viewer")
def export(visit: Visit, key: str) -> Response:
    if (shown := scorecard_of(visit, key)) is None:
        raise NotFoundError(f"{key} has no scorecard yet, so there is nothing to export.")
    format = visit.query("format") or "html"
    content = exports.export(visit.here.workers, shown, format)
    return visit.download(content, f"{key}-{shown.computed_at:%Y-%m-%d}.{format}", exports.MEDIA_TYPES[format])
