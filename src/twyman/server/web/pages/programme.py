"""What all the experiments add up to."""

from collections.abc import Sequence
from functools import partial

from starlette.responses import Response

from twyman.analysis.history.past import MOVED_P
from twyman.analysis.history.review import Entry
from twyman.render import history
from twyman.scorecard import Chart, Line
from twyman.server.web.routing import Nav, Pages
from twyman.server.web.visit import Visit
from twyman.service import decisions, programme
from twyman.stats.shrinkage import FEWEST_EXPERIMENTS

_CHARTED_PREDICTIONS = 12
_LESSONS_A_PAGE = 20

pages = Pages("programme", Nav("Learn", "Programme", "trend", "/{environment}/programme"))


@pages.get("/{environment}/programme", role="viewer")
def show(visit: Visit) -> Response:
    basis = programme.basis(visit.platform, visit.environment)
    if (review := programme.known(visit.platform, basis)) is None:
        work = partial(programme.compute, visit.here, basis)
        # A finished job whose review has since been replaced must not be handed back, or the two pages would loop.
        identity = None if visit.query("job") else basis.identity
        job = visit.start("Adding up the experiments", work, then=visit.this_url(job=None), identity=identity)
        return visit.redirect(visit.url("jobs", job.id))
    lessons = programme.lessons(visit.platform, visit.workspace, basis, review)
    view = visit.query("view") if visit.query("view") in ("learned", "metrics") else ""
    words, outcome = visit.query("q").lower().split(), visit.query("outcome")
    predicted = [each for lesson in lessons for each in lesson.results if each.lift and each.prediction is not None]
    found = [each for each in lessons if all(word in each.text for word in words)]
    found = [each for each in found if not outcome or any(result.outcome == outcome for result in each.results)]
    paging = visit.paging(len(review.metrics)) if view == "metrics" else visit.paging(len(found), _LESSONS_A_PAGE)
    return visit.render(
        "programme.html",
        view=view,
        review=review,
        lessons=found,
        paging=paging,
        predictions=predicted and (history.predictions_sentence(predicted), _chart(predicted[:_CHARTED_PREDICTIONS])),
        choices=decisions.CHOICES,
        moved_p=MOVED_P,
        fewest=FEWEST_EXPERIMENTS,
    )


def _chart(entries: Sequence[Entry]) -> Chart:
    lifts = [each.lift for each in entries if each.lift]
    return Chart(
        "The latest predictions, each on its experiment's first OEC",
        "intervals",
        "lift",
        tuple(f"{each.experiment}: {each.variant}" for each in entries),
        (
            Line("Observed", tuple(each.observed for each in lifts), tuple(each.interval for each in lifts)),
            Line("Predicted", tuple(each.prediction for each in entries)),
        ),
    )
