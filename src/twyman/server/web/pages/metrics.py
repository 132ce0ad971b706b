"""The catalogue of metrics, and the form that builds one."""

from contextlib import suppress
from functools import partial
from typing import Literal

from starlette.responses import Response

from twyman import wording
from twyman.scorecard import Chart, Line
from twyman.server.web import filters, metric_form, saving
from twyman.server.web.forms import Form
from twyman.server.web.routing import Nav, Pages
from twyman.server.web.visit import Visit
from twyman.service import catalogue, editing, health, permissions, preview, vocabulary
from twyman.service.catalogue import SECTION, Listed
from twyman.service.documents import Document
from twyman.service.editing import StaleError
from twyman.service.jobs import Job
from twyman.service.mistakes import FieldError
from twyman.service.preview import Preview
from twyman.service.refusals import BusyError, NotFoundError
from twyman.service.vocabulary import Vocabulary
from twyman.spec.metrics import ADDITIVE

_SURVEY_SECONDS = 120  # for which the events that were seen are not surveyed again
_LONGEST_NAME = 200

pages = Pages("metrics", Nav("Learn", "Metrics", "chart", "/{environment}/metrics"))


@pages.get("/{environment}/metrics", role="viewer")
def show_all(visit: Visit) -> Response:
    everything, words = catalogue.listing(visit.workspace), visit.query("q").lower().split()
    tested = health.of_metrics(visit.platform, visit.environment)
    views = {
        "": list(everything.values()),
        "mine": [each for each in everything.values() if visit.person.email in map(str.lower, each.metric.owners)],
        "failing": [each for name, each in everything.items() if name in tested and tested[name].status == "unhealthy"],
        "unused": [each for each in everything.values() if not (each.experiments or each.part_of)],
    }
    view = visit.query("view") if visit.query("view") in views else ""
    found = [each for each in views[view] if all(word in _searched(visit, each) for word in words)]
    paging = visit.paging(len(found))
    return visit.render(
        "metrics.html",
        rows=paging.of(found),
        paging=paging,
        views=views,
        view=view,
        tested=tested,
        kinds=metric_form.KINDS,
    )


@pages.get("/{environment}/metrics/{name:path}", role="viewer")
def show(visit: Visit, name: str) -> Response:
    body = editing.body_of(visit.workspace, SECTION, name)
    listed = catalogue.listing(visit.workspace)[name]
    return visit.render(
        "metric.html",
        listed=listed,
        body={key: value for key, value in body.items() if key not in ("kind", "goal", "description", "owners")},
        kind=metric_form.KINDS[listed.metric.kind],
        tested=health.of_metrics(visit.platform, visit.environment).get(name),
        history=editing.history(visit.platform, visit.environment, (SECTION, name)),
        may_change=permissions.may_change(visit.person, listed.metric),
    )


@pages.get("/{environment}/new-metric", role="experimenter")
def show_new(visit: Visit) -> Response:
    like = editing.body_of(visit.workspace, SECTION, name) if (name := visit.query("like")) else {"kind": "conversion"}
    return _form_page(visit, None, Form.of(metric_form.fields(like | {"owners": [visit.person.email]})))


@pages.post("/{environment}/new-metric", role="experimenter")
def create(visit: Visit) -> Response:
    return _submit(visit, None, {})


@pages.get("/{environment}/edit-metric/{name:path}", role="experimenter")
def show_form(visit: Visit, name: str) -> Response:
    catalogue.require_owner(visit.person, visit.workspace, name)
    return _form_page(visit, name, Form.of(metric_form.fields(editing.body_of(visit.workspace, SECTION, name))))


@pages.post("/{environment}/edit-metric/{name:path}", role="experimenter")
def edit(visit: Visit, name: str) -> Response:
    catalogue.require_owner(visit.person, visit.workspace, name)
    return _submit(visit, name, editing.body_of(visit.workspace, SECTION, name))


@pages.get("/{environment}/metric-work/{job_id}", role="experimenter")
def show_work(visit: Visit, job_id: str) -> Response:
    """The fragments of the form that wait for a worker."""
    job = visit.job(job_id)
    if job.state == "done" and not isinstance(job.result, Preview | Vocabulary):
        raise NotFoundError("This work was not for a metric.")
    is_survey = isinstance(job.identity, tuple)
    return visit.render("metric_work.html", job=job, is_survey=is_survey, chart_of=_chart)


def _submit(visit: Visit, name: str | None, before: Document) -> Response:
    form, job = visit.form, None
    with form.checking():
        body = metric_form.body(form, before)
        if form["intent"] == "preview":
            job = visit.start("Trying the metric", preview.prepare(visit.here, visit.person, visit.workspace, body))
        else:
            revision = None if name is None else form.revision or 0
            return saving.save(visit, (SECTION, name or _new_name(form)), body, revision)
    return _form_page(visit, name, form, job)


def _new_name(form: Form) -> str:
    name = form["key"]
    if len(name) > _LONGEST_NAME or "," in name or not name.isprintable() or {".", ".."} & {*name.split("/")}:
        raise FieldError({"key": f"Use up to {_LONGEST_NAME} characters and no comma, like orders_per_user."})
    return name


def _form_page(visit: Visit, name: str | None, form: Form, job: Job | None = None) -> Response:
    workspace = visit.workspace
    everything = catalogue.listing(workspace)
    listed = everything[name] if name else None
    revision, theirs = workspace.changed_at(SECTION, name) if name else None, None
    if name and isinstance(form.refusal, StaleError):
        history = editing.history(visit.platform, visit.environment, (SECTION, name))
        theirs = saving.changes_since(form, history)
    elif name and form is visit.form:  # after a preview or any other mistake, it still rests on what it first saw
        revision = form.revision
    shown_at = {"not_followed_by": "followed_by"}
    if not form["where"]:
        shown_at["where"] = "tests" if form["kind"] == "funnel" else "event"
    form.errors = {shown_at.get(key, key): _for_a_form(text, listed) for key, text in form.errors.items()}
    others = {key: each.metric for key, each in everything.items() if key != name}
    return visit.render(
        "metric_form.html",
        form=form,
        listed=listed,
        revision=revision,
        theirs=theirs,
        others=list(others),
        parts=[key for key, metric in others.items() if isinstance(metric, ADDITIVE)],
        sources=list(workspace.project.sources),
        trial=job,
        survey=_survey(visit),
        chart_of=_chart,
        shape=metric_form,
        operators=filters.CHOICES,
    )


def _for_a_form(message: str, listed: Listed | None) -> str:
    """These two otherwise speak of commands and of a file's keys."""
    if message.startswith("This key is missing."):
        return "This kind of metric needs this."
    if listed and listed.frozen_by and "so it is frozen" in message:
        return (
            f"This is frozen while it decides {wording.listed(listed.frozen_by, most=3)}. "
            "Undo the change, or make a copy under another name."
        )
    return message


def _survey(visit: Visit) -> Job | None:
    work = partial(vocabulary.seen, visit.here, visit.environment)
    with suppress(BusyError):  # the form works without suggestions
        return visit.start("Looking at the events", work, identity=("seen", visit.now.timestamp() // _SURVEY_SECONDS))
    return None


def _searched(visit: Visit, listed: Listed) -> str:
    body = visit.workspace.bodies[SECTION, listed.name]
    return f"{listed.name} {' '.join(map(str, body.values()))}".lower()


def _chart(found: Preview) -> Chart:
    scale: Literal["share", "number"] = "share" if found.metric.is_rate or found.metric.kind == "share" else "number"
    line = Line("Value", tuple(point.baseline for point in found.path.values()))
    return Chart("Its value, by days since the start", "path", scale, tuple(map(str, found.path)), (line,))
