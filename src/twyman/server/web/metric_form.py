"""A metric's definition as the fields of its form, and back."""

import json
from collections import Counter
from typing import Any, NamedTuple

from twyman.errors import InputError
from twyman.server.web import conditions
from twyman.server.web.filters import Filter
from twyman.server.web.forms import Form
from twyman.service.documents import Document
from twyman.service.mistakes import FieldError
from twyman.spec import explain
from twyman.spec.document import parse
from twyman.spec.literals import typed
from twyman.spec.load import EXTENSION_PREFIX


class Kind(NamedTuple):
    label: str
    meaning: str


KINDS = {
    "conversion": Kind("Conversion", "The share of users with any such event. With a delay and a window, retention."),
    "count": Kind("Count", "How many such events a user has."),
    "sum": Kind("Sum", "A user's total of a property, such as revenue."),
    "mean": Kind("Mean", "Each user's average of a property, over the users who have one."),
    "quantile": Kind("Quantile", "A percentile of a property over all events, such as the slowest page loads."),
    "distinct": Kind("Distinct values", "How many different values of a property a user has."),
    "funnel": Kind("Funnel", "The share of users who take every step, in order."),
    "visits": Kind("Visits", "How many visits a user makes. A silence ends one."),
    "time_to": Kind("Time to an event", "The time from a user's first exposure to their first such event."),
    "share": Kind("Share of keys", "The share of some key's values, such as searches, that an event follows or not."),
    "ratio": Kind("Ratio", "One metric divided by another, such as revenue per order."),
    "composite": Kind("Weighted sum", "Several metrics, each with a weight."),
}
MODELS, kinds_with = explain.kinds(), explain.kinds_with
FOLLOWING = {"followed_by": "followed by", "not_followed_by": "not followed by"}

_TEXTS = (
    "description", "source", "value", "per", "numerator", "denominator", "delay", "window", "gap", "plausible",
    "parent", "twin", "average", "time_unit",
)  # fmt: skip
_FIGURES = ("q", "cap")
_PRESELECTED = {"average": "sums", "time_unit": "hours"}


def fields(body: Document) -> dict[str, Any]:
    where = Filter.of(body.get("where"), with_tests=True, with_event=body["kind"] != "funnel")
    following = _following(body)
    after = Filter.of(body.get(following))
    steps = {name: Filter.of(text) for name, text in body.get("steps", {}).items()}
    owners = body.get("owners") or ()
    return {
        **{name: body.get(name) for name in (*_TEXTS, *_FIGURES)},
        **{name: str(body.get(name, usual)).lower() for name, usual in _PRESELECTED.items()},
        **({"cap": "none"} if body.get("cap", True) in (None, False) else {}),
        "kind": body["kind"],
        "goal": str(body.get("goal", _usual_goal(body["kind"]))).lower(),
        "owners": owners if isinstance(owners, str) else ", ".join(owners),
        "record": json.dumps(body["record"], ensure_ascii=False) if body.get("record") else None,
        "event": where.event,
        "where": where.sql,
        **conditions.to_fields(where.tests, "tests"),
        "following": following,
        "after": after.event,
        "followed_by": after.sql,
        "steps.name": list(steps),
        "steps.event": [each.event for each in steps.values()],
        "steps.sql": [each.sql for each in steps.values()],
        "weights.metric": list(body.get("weights", {})),
        "weights.weight": list(body.get("weights", {}).values()),
    }


def body(form: Form, before: Document) -> Document:
    """Only the fields that were edited change, so the rest stay as their file has them, and a frozen one is safe."""
    if (kind := form["kind"]) not in MODELS:
        raise FieldError({"kind": "Choose what it measures."})
    keys, shown = MODELS[kind].model_fields, Form.of(fields(before or {"kind": kind}))

    def is_edited(*names: str) -> bool:
        own = {key for each in (form, shown) for key in each.data if key.partition(".")[0] in names}
        return any(_values(form, key) != _values(shown, key) for key in own)

    edits: Document = {name: form[name] or None for name in _TEXTS if is_edited(name)}
    edits |= {name: typed(form[name]) if form[name] else None for name in _FIGURES if is_edited(name)}
    if form["goal"] and (is_edited("goal") or (is_edited("kind") and form["goal"] != _usual_goal(kind))):
        edits["goal"] = form["goal"]
    if is_edited("owners"):
        edits["owners"] = _owners(form["owners"])
    if is_edited("record"):
        edits["record"] = _record(form["record"]) if kind in ("count", "sum") else None
    has_other_tests = conditions.rows_in(form, "tests") != conditions.rows_in(shown, "tests")
    event = "" if kind == "funnel" else form["event"]  # its steps name the events
    if "where" in keys and (event != shown["event"] or is_edited("where") or has_other_tests):
        tests = conditions.from_form(form, {}, "tests")
        Filter(tests=tests).text("tests")  # so that a mistake in a row marks the rows
        edits["where"] = Filter(event, form["where"], tests).text("where")
    if "steps" in keys and (is_edited("steps") or "steps" not in before):
        edits["steps"] = _steps(form)
    if "weights" in keys and is_edited("weights"):
        pairs = [(name, typed(weight or "1")) for name, weight in form.rows("weights", "metric", "weight") if name]
        edits["weights"] = _distinct(pairs, "weights")
    if "followed_by" in keys and (is_edited("following", "after", "followed_by", "kind") or not before):
        if not (text := Filter(form["after"], form["followed_by"]).text("followed_by")):
            raise FieldError({"after": "Name the event that follows, or does not."})
        edits |= {name: text if name == form["following"] else None for name in FOLLOWING}
    merged = {"kind": kind} | before | {"kind": kind} | edits
    own = {name: value for name, value in merged.items() if name in keys or name.startswith(EXTENSION_PREFIX)}
    return {name: value for name, value in own.items() if value is not None or name not in edits}


def _values(form: Form, key: str) -> list[str]:
    values = [each.replace("\r\n", "\n") for each in form.all(key)]
    return values if any(values) else []


def _usual_goal(kind: str) -> str:
    return str(MODELS[kind].model_fields["goal"].default)


def _following(body: Document) -> str:
    return "not_followed_by" if body.get("not_followed_by") else "followed_by"


def _owners(text: str) -> list[str] | None:
    owners = list(dict.fromkeys(text.replace(",", " ").split()))
    for each in owners:
        if "@" not in each:
            raise FieldError({"owners": f"'{each}' is not an e-mail address. Give the one that they sign in with."})
    return owners or None


def _record(text: str) -> object:
    try:
        return parse(text.encode(), "The record") if text else None
    except InputError as error:
        raise FieldError({"record": str(error)}) from None


def _steps(form: Form) -> dict[str, object]:
    given = form.rows("steps", "name", "event", "sql")
    steps = [(name or event, Filter(event, sql).text("steps")) for name, event, sql in given]
    if len(steps) < 2 or not all(name and text for name, text in steps):
        raise FieldError({"steps": "Give two steps or more. Each needs an event, or else a name and its SQL."})
    return _distinct([*steps], "steps")


def _distinct(pairs: list[tuple[str, object]], field: str) -> dict[str, object]:
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise FieldError({field: f"'{name}' is there twice. Give each row a name of its own."})
    return dict(pairs)
