"""An experiment's timeline, and what people add to it."""

from starlette.responses import Response

from twyman.server.web import experiment_words
from twyman.server.web.pages.experiment_common import PATH, pages, render, standing
from twyman.server.web.visit import Visit
from twyman.service import decisions, timeline
from twyman.service.mistakes import FieldError


@pages.get(f"{PATH}/timeline", role="viewer")
def show_timeline(visit: Visit, key: str) -> Response:
    now, events = standing(visit, key), timeline.timeline(visit.platform, visit.environment, key)
    story = [experiment_words.told(each) for each in reversed(events)]
    return render(visit, key, "experiment_timeline.html", now=now, story=story, choices=decisions.CHOICES)


@pages.post(f"{PATH}/note", role="experimenter")
def note(visit: Visit, key: str) -> Response:
    with visit.form.checking():
        if not (text := visit.form.short("note")):
            raise FieldError({"note": "Write the note first."})
        timeline.note(visit.platform, visit.actor, key, text)
        return visit.redirect(visit.url("experiments", key, "timeline"), "The note is added.")
    return show_timeline(visit, key)


@pages.post(f"{PATH}/decide", role="experimenter")
def decide(visit: Visit, key: str) -> Response:
    visit.require_owner(key)
    form = visit.form
    with form.checking():
        decisions.record(visit.platform, visit.actor, key, form["choice"], form["learned"], revision=form.revision or 0)
        return visit.redirect(visit.url("experiments", key, "timeline"), "The decision is recorded.")
    return show_timeline(visit, key)
