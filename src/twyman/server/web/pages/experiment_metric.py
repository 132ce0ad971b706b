"""What a metric opens to. Its figures and segments come at once, and a worker draws the rest."""

from contextlib import suppress
from functools import partial

from starlette.responses import Response

from twyman.render import display
from twyman.server.web.pages.experiment_common import PATH, chosen, pages, scorecard_of
from twyman.server.web.visit import Visit
from twyman.service import close_ups
from twyman.service.refusals import BusyError, NotFoundError


@pages.get(f"{PATH}/metric", role="viewer")
def show_metric(visit: Visit, key: str) -> Response:
    name, shown = visit.query("name"), scorecard_of(visit, key)
    card = shown.of_metric(name) if shown else None
    if not (shown and card and card.results):
        raise NotFoundError(f"The scorecard of {key} shows no result for '{name}'.")
    work = partial(close_ups.compute, visit.here, visit.environment, shown.run, card, name)
    identity, job = ("metric", key, name, shown.run, shown.computed_at, shown.is_revealed), None
    with suppress(BusyError):  # the page asks again
        job = visit.start(f"Drawing {name}", work, identity=identity)
    [view] = display.metric_views(card)
    return visit.render("experiment_metric.html", key=key, card=card, view=view, job=job, chosen=chosen(visit))


@pages.get(f"{PATH}/drawings/{{job_id}}", role="viewer")
def show_drawings(visit: Visit, key: str, job_id: str) -> Response:
    job = visit.job(job_id)
    if not (isinstance(job.identity, tuple) and job.identity[:2] == ("metric", key)):
        raise NotFoundError("This work is not a metric's. Open the metric again.")
    return visit.render("experiment_drawings.html", key=key, name=job.identity[2], job=job)
