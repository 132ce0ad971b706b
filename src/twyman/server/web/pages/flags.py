"""Feature flags: the list, the off switch, and the form."""

import json
from typing import Any

from starlette.responses import Response

from twyman import wording
from twyman.errors import InputError
from twyman.server.web import conditions, saving
from twyman.server.web.forms import Form, untyped
from twyman.server.web.routing import Nav, Pages
from twyman.server.web.visit import Visit
from twyman.service import editing, flags
from twyman.service.documents import Document
from twyman.service.editing import StaleError
from twyman.service.mistakes import FieldError
from twyman.spec.document import parse
from twyman.spec.literals import typed
from twyman.spec.serving import Flag

_TEXTS = ("description", "share", "unit", "holdout", "salt")
_VALUES = ("value", "default")

pages = Pages("flags", Nav("Operate", "Feature flags", "flag", "/{environment}/flags"))


@pages.get("/{environment}/flags", role="viewer")
def show_all(visit: Visit) -> Response:
    workspace, words = visit.workspace, visit.query("q").lower()
    defined = workspace.project.flags
    keys = sorted(key for key, flag in defined.items() if words in f"{key} {flag.description or ''}".lower())
    paging = visit.paging(len(keys))
    rows = [(flags.status(workspace, key), defined[key]) for key in paging.of(keys)]
    return visit.render("flags.html", rows=rows, paging=paging, reach=_reach)


@pages.get("/{environment}/new-flag", role="experimenter")
def show_new(visit: Visit) -> Response:
    return _page(visit, None, Form.of(_fields({"share": "0%"})))


@pages.post("/{environment}/new-flag", role="experimenter")
def create(visit: Visit) -> Response:
    form = visit.form
    with form.checking():
        return saving.save(visit, ("flags", form["key"]), _body(form, {}), None)
    return _page(visit, None, form)


@pages.get("/{environment}/flags/{key}", role="viewer")
def show(visit: Visit, key: str) -> Response:
    return _page(visit, key, Form.of(_fields(editing.body_of(visit.workspace, "flags", key))))


@pages.post("/{environment}/flags/{key}", role="experimenter")
def edit(visit: Visit, key: str) -> Response:
    form = visit.form
    with form.checking():
        body = _body(form, editing.body_of(visit.workspace, "flags", key))
        return saving.save(visit, ("flags", key), body, form.revision or 0)
    return _page(visit, key, form)


@pages.post("/{environment}/flags/{key}/switch", role="experimenter")
def switch(visit: Visit, key: str) -> Response:
    form, on = visit.form, visit.form["to"] == "on"
    # Off is the safe way, so it works whatever has changed meanwhile.
    flags.switch(visit.platform, visit.actor, key, on=on, revision=form.revision if on else None, reason=form.reason)
    return visit.redirect(form["back"] or visit.url("flags"), f"{key} is switched {'on' if on else 'off'}.")


def _page(visit: Visit, key: str | None, form: Form) -> Response:
    if key is None:
        return visit.render("flag.html", form=form, flag=None)
    workspace = visit.workspace
    flag, defined = flags.status(workspace, key), workspace.project.flags[key]
    history = editing.history(visit.platform, visit.environment, ("flags", key))
    is_stale = isinstance(form.refusal, StaleError)
    # After any other mistake the form still rests on what it first saw.
    revision = form.revision if form.errors and not is_stale else flag.revision
    return visit.render(
        "flag.html",
        form=form,
        flag=flag,
        defined=defined,
        reach=_reach(defined),
        revision=revision,
        history=history,
        theirs=saving.changes_since(form, history) if is_stale else None,
    )


def _fields(body: Document) -> dict[str, Any]:
    rules = "\n".join(f"- {json.dumps(rule, ensure_ascii=False)}" for rule in body.get("rules") or ())
    return {
        **{name: body.get(name) for name in _TEXTS},
        **{name: untyped(body.get(name, Flag.model_fields[name].default)) for name in _VALUES},
        **conditions.to_fields(body.get("targeting") or {}),
        "rules": rules,
        "disabled": not Flag.model_validate(body).enabled,
    }


def _body(form: Form, before: Document) -> Document:
    """Only the fields that were edited change, so the rest stay as their file has them."""
    shown = Form.of(_fields(before))
    edits: Document = {name: form[name] or None for name in _TEXTS}
    edits |= {name: typed(form[name]) if form[name] else None for name in _VALUES}
    edits["rules"] = _rules(form["rules"])
    body = before | {name: value for name, value in edits.items() if form[name] != shown[name]}
    if bool(form["disabled"]) != bool(shown["disabled"]):
        body["enabled"] = False if form["disabled"] else None
    body["targeting"] = conditions.from_form(form, before.get("targeting") or {}) or None
    return {name: value for name, value in body.items() if value is not None}


def _rules(text: str) -> object:
    try:
        return parse(text.encode(), "The rules")
    except InputError as error:
        raise FieldError({"rules": str(error)}) from None


def _reach(flag: Flag) -> list[str]:
    """A sentence for each rule."""
    sentences = []
    for rule in flag.all_rules:
        who = f"{flag.unit}s whose {conditions.sentence(rule.targeting)}" if rule.targeting else f"{flag.unit}s"
        share = "All" if rule.share == 1 else f"{wording.setting(rule.share)} of"
        sentences.append(f"{share} {who} get {untyped(rule.value)}.")
    if not any(rule.share == 1 and not rule.targeting for rule in flag.all_rules):
        sentences.append(f"{'The rest get' if sentences else 'Everyone gets'} {untyped(flag.default)}.")
    return sentences
