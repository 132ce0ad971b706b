"""Designing and editing an experiment."""

from dataclasses import dataclass
from typing import Any

from starlette.datastructures import FormData
from starlette.responses import Response

from twyman.server.web import design_form, experiment_form, live_plan
from twyman.server.web.experiment_words import plain
from twyman.server.web.filters import Filter
from twyman.server.web.forms import Form, whole_number
from twyman.server.web.pages import editor_files, editor_start
from twyman.server.web.pages.editor_common import pages
from twyman.server.web.visit import Visit
from twyman.service import apply, documents, editing, launch, layer_use, people, permissions, templates
from twyman.service.documents import BROUGHT, FILE, Document
from twyman.service.editing import StaleError
from twyman.service.mistakes import FieldError
from twyman.spec import filling

_FIRST_TEMPLATE = "ab"
_QUICK_KINDS = {"conversion": "Users who do it", "count": "Times per user", "sum": "Its value per user"}

__all__ = ["editor_files", "editor_start", "pages"]  # each adds its routes


@dataclass(frozen=True)
class _Draft:
    """What was posted, beside the version that its form was filled from."""

    key: str | None  # None for a new one
    form: Form
    base: Document

    @classmethod
    def posted(cls, visit: Visit, key: str | None) -> "_Draft":
        if key is None:
            return cls(None, visit.form, {})
        visit.require_owner(key)
        versions = apply.versions(visit.platform, visit.environment, "experiments", key)
        found = [each.body for each in versions if each.version == whole_number(visit.form["version"]) and each.body]
        base = found[0] if found else visit.workspace.bodies["experiments", key]
        return cls(key, experiment_form.with_frozen(visit.form, base), base)

    def body(self, visit: Visit) -> Document:
        """The edits go on top of today's version, so what someone else changed meanwhile stays."""
        today = editing.body_of(visit.workspace, "experiments", self.key) if self.key else {}
        return experiment_form.edited(today, experiment_form.edits(self.form, self.base))


@pages.get("/{environment}/new", role="experimenter")
def show_new(visit: Visit) -> Response:
    brought = filling.settings(documents.templates_in(visit.workspace.bodies), _FIRST_TEMPLATE)
    first = {"template": _FIRST_TEMPLATE, "owners": [visit.person.email], FILE: {BROUGHT: brought}}
    return _page(visit, None, Form.of(experiment_form.fields(first)))


@pages.post("/{environment}/new", role="experimenter")
def create(visit: Visit) -> Response:
    return _submit(visit, _Draft.posted(visit, None))


@pages.get("/{environment}/experiments/{key}/edit", role="experimenter")
def show(visit: Visit, key: str) -> Response:
    visit.require_owner(key)
    workspace = visit.workspace
    stored = workspace.definitions["experiments", key]
    seen = {"version": stored.version, "frozen": key in workspace.runs and workspace.runs[key].is_running}
    return _page(visit, key, Form.of(experiment_form.fields(stored.body) | seen))


@pages.post("/{environment}/experiments/{key}/edit", role="experimenter")
def edit(visit: Visit, key: str) -> Response:
    return _submit(visit, _Draft.posted(visit, key))


@pages.post("/{environment}/calculator", role="experimenter")
def calculate(visit: Visit) -> Response:
    draft = _Draft.posted(visit, visit.form["editing"] or None)
    with draft.form.checking():
        return visit.render(
            "editor_plan.html", plan=live_plan.of(visit, draft.body(visit), draft.form), form=draft.form
        )
    return visit.render("editor_plan.html", plan=None, form=draft.form)


def _submit(visit: Visit, draft: _Draft) -> Response:
    with draft.form.checking():
        return _add_metric(visit, draft) if draft.form["add_metric"] else _save(visit, draft)
    return _page(visit, draft.key, draft.form)


def _save(visit: Visit, draft: _Draft) -> Response:
    form, body, me = draft.form, draft.body(visit), visit.person.email
    key, owners = draft.key or form["key"], experiment_form.names_in(body, "owners")
    for each in set(owners) - set(experiment_form.names_in(draft.base, "owners")):
        try:
            people.address(each)
        except FieldError as error:
            raise FieldError({"owners": f"{each}: {error}"}) from None
    if draft.key is None and me not in map(str.lower, owners):
        body["owners"] = [me, *owners]
    where = visit.platform, visit.person, visit.environment, ("experiments", key)
    applied = editing.save(*where, body, revision=form.revision or 0 if draft.key else None, reason=form.reason)
    said = " ".join([f"{key} is saved." if applied.changes else "Nothing had changed.", *applied.notes])
    if key in visit.workspace.runs:
        return visit.redirect(visit.url("experiments", key), said)
    launch.check(visit.here, visit.actor, key)
    return visit.redirect(visit.url("experiments", key, "start"), said)


def _add_metric(visit: Visit, draft: _Draft) -> Response:
    """It is saved at once, and the form comes back with it chosen: as a guardrail, if less of it is better."""
    form = draft.form
    name, event, kind = (form[f"metric.{part}"] for part in ("name", "event", "kind"))
    if not event:
        raise FieldError({"metric.event": "Name the event, as your app tracks it."})
    body: dict[str, Any] = {"kind": kind, "where": Filter(event).text("metric.event"), "owners": [visit.person.email]}
    body |= {"value": "value"} if kind == "sum" else {}
    body |= {"goal": "decrease"} if form["metric.bad"] else {}
    collected = [source for source, each in visit.workspace.project.sources.items() if not each.is_located]
    body |= {"source": collected[0]} if collected else {}
    name = name or event
    try:
        editing.save(visit.platform, visit.person, visit.environment, ("metrics", name), body, revision=None)
    except FieldError as error:
        raise FieldError({"metric.name": str(error)}) from None
    chosen = [("guardrails.metric", name), ("guardrails.tolerance", "")] if form["metric.bad"] else [("oec", name)]
    kept = [pair for pair in form.data.multi_items() if not pair[0].startswith("metric.")]
    visit.workspace = visit.platform.workspace(visit.environment)  # the one that it holds lacks the metric
    return _page(visit, draft.key, Form(FormData([*kept, *chosen])), added=name)


def _page(visit: Visit, key: str | None, form: Form, added: str | None = None) -> Response:
    workspace, item = visit.workspace, ("experiments", key or "")
    offers = {each.name: each for each in templates.of_workspace(workspace)}
    brought = {name: each.settings for name, each in offers.items()}
    brought[""] = filling.settings(documents.templates_in(workspace.bodies), None)
    if run := workspace.runs.get(key or ""):  # it keeps what its template brought at the start
        stored = workspace.bodies[item]
        brought[stored.get("template") or ""] = stored[FILE].get(BROUGHT, {})
    is_stale = isinstance(form.refusal, StaleError)
    history = editing.history(visit.platform, visit.environment, item) if is_stale else []
    form.errors = {name: plain(message) for name, message in form.errors.items()}
    recent = visit.here.log.recent(visit.environment)
    return visit.render(
        "editor.html",
        form=form,
        key=key,
        run=run,
        added=added,
        # Unless the conflict is being shown, the form still rests on what it first saw.
        revision=workspace.changed_at(*item) if is_stale or form.revision is None else form.revision,
        theirs=[line for each in history[::-1] if each.revision > (form.revision or 0) for line in each.lines],
        is_stale=is_stale,
        offers=offers,
        brought=brought,
        fields=experiment_form,
        design_form=design_form,
        metrics=workspace.project.metrics,
        quick_kinds=_QUICK_KINDS,
        others=sorted(each for each in workspace.project.experiments if each != key),
        layers=layer_use.layers(workspace),
        people=[each for each in people.listing(visit.platform) if permissions.holds(each, "experimenter")],
        events=sorted({each["event"] for each in recent if "event" in each}),
        attributes=sorted({name for each in recent for name in each.get("attributes") or ()}),
    )
