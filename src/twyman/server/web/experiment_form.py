"""An experiment's definition as the fields of a form, and back. Only what was edited is written."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from pydantic import TypeAdapter
from starlette.datastructures import FormData

from twyman.server.web import conditions, design_form
from twyman.server.web.forms import Form, untyped, whole_number
from twyman.service import documents, frozen
from twyman.service.documents import FILE, Document
from twyman.service.mistakes import FieldError
from twyman.spec.experiment import Guardrails
from twyman.spec.literals import typed
from twyman.spec.values import Names, parse_lift

Row = tuple[str, ...]

_TEXTS = ("template", "description", "hypothesis", "unit", "layer", "replicates", "holdout_of")
_SHARES = ("prediction", "mde", "traffic")
_LISTS = ("owners", "oec", "diagnostics", "segments", "gates")
_SWITCHES = ("open_ended", "blind", "certify", "approval", "interference", "vulnerable")
_COLUMNS = {
    "variants": ("name", "weight"),
    "params": ("variant", "name", "value"),
    "guardrails": ("metric", "tolerance"),
    "ramp": ("share", "hold", "units", "place"),  # its place in the ramp as it was written
}
_BARE_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?[\d.,]+")
_NAMES: TypeAdapter[tuple[str, ...]] = TypeAdapter(Names)
_GUARDRAILS: TypeAdapter[dict[str, float | None]] = TypeAdapter(Guardrails)
_SWITCH = TypeAdapter(bool)


def fields(stored: Mapping[str, Any]) -> dict[str, Any]:
    """For `Form.of`. Of what its template brings, only the variants are there to edit."""
    body, whole = documents.without(stored, FILE), documents.meant(("experiments", ""), stored)
    control, ramp = str(whole.get("control")), body.get("ramp")
    tables = {
        "variants": sorted((whole.get("variants") or {}).items(), key=lambda each: each[0] != control),
        "params": [
            (variant, name, untyped(value))
            for variant, own in (body.get("params") or {}).items()
            for name, value in own.items()
        ],
        "guardrails": list(guardrails_in(body).items()),
        "ramp": [
            (percentage(step.get("share", "100%")), step.get("hold", ""), step.get("units", ""), place)
            for place, step in enumerate(ramp or ())
        ],
    }
    return {
        **{name: body.get(name) for name in (*_TEXTS, "duration")},
        **{name: percentage(body.get(name)) for name in _SHARES},
        **{name: names_in(body, name) for name in _LISTS},
        **{name: _SWITCH.validate_python(body.get(name, False)) and "on" for name in _SWITCHES},
        **design_form.to_fields((whole if "factors" in body else body).get("design") or {}),
        **conditions.to_fields(body.get("targeting") or {}),
        **{
            f"{name}.{part}": [row[n] for row in tables[name]]
            for name in tables
            for n, part in enumerate(_COLUMNS[name])
        },
        "ramp.kind": "own" if ramp else "template" if ramp is None else "none",
    }


def names_in(body: Mapping[str, Any], key: str) -> list[str]:
    return list(_NAMES.validate_python(body.get(key)))


def guardrails_in(body: Mapping[str, Any]) -> dict[str, str]:
    return {name: percentage(share) for name, share in _GUARDRAILS.validate_python(body.get("guardrails")).items()}


def percentage(written: object) -> str:
    if written is None or str(written).endswith("%"):
        return str(written or "")
    return f"{100 * parse_lift(written):.12g}%"


def rows(form: Form, name: str) -> list[Row]:
    """Without the blank ones."""
    found = zip(*(form.all(f"{name}.{part}") for part in _COLUMNS[name]), strict=False)
    return [row for row in found if any(row[:3])]


def with_frozen(form: Form, stored: Mapping[str, Any]) -> Form:
    """A browser does not send the fields that were shown as frozen, so they are put back."""
    if not form["frozen"]:
        return form
    kept = Form.of({name: value for name, value in fields(stored).items() if is_frozen(name)})
    sent = [(name, value) for name, value in form.data.multi_items() if name not in kept.data]
    return Form(FormData([*sent, *kept.data.multi_items()]))


def is_frozen(field: str) -> bool:
    return field.partition(".")[0] not in frozen.FREE["experiments"]


def edits(form: Form, stored: Mapping[str, Any]) -> Document:
    """The keys that differ from what the form showed of `stored`. None removes one."""
    shown, found = Form.of(fields(stored)), {}
    mistakes: dict[str, str] = {}
    for name, read in _readers(stored):
        try:
            if repr(value := read(form)) != repr(read(shown)):  # unlike ==, this sees the order of the variants
                found[name] = value
        except FieldError as error:
            mistakes |= error.fields
    if len(rows(form, "variants")) < 2:
        mistakes["variants"] = "An experiment needs the control and at least one treatment. Add a variant."
    if mistakes:
        raise FieldError(mistakes)
    if "variants" in found or ("template" in found and not stored.keys() >= {"variants", "control"}):
        found |= {"variants": (own := _variants(form)), "control": next(iter(own))}
    return found


def edited(body: Mapping[str, Any], changes: Mapping[str, Any]) -> Document:
    return {name: value for name, value in {**body, **changes}.items() if value is not None or name not in changes}


def _readers(stored: Mapping[str, Any]) -> Iterator[tuple[str, Callable[[Form], Any]]]:
    """In the order that an export has them."""

    def each(names: tuple[str, ...], read: Callable[[Form, str], Any]) -> Iterator[tuple[str, Callable[[Form], Any]]]:
        return ((name, lambda form, name=name: read(form, name) or None) for name in names)

    yield from each(_TEXTS, Form.__getitem__)
    yield "variants", _variants
    yield "params", _params
    yield "design", lambda form: design_form.from_form(form, stored.get("design") or {})
    yield "targeting", lambda form: conditions.from_form(form, stored.get("targeting") or {}) or None
    yield from each(_LISTS, lambda form, name: list(dict.fromkeys(filter(None, form.all(name)))))
    yield "guardrails", _guardrails
    yield from each(_SHARES, lambda form, name: _in_units(form[name], "%"))
    yield "duration", lambda form: _in_units(form["duration"], "d") or None
    yield "ramp", lambda form: _ramp(form, stored.get("ramp") or [])
    yield from each(_SWITCHES, lambda form, name: bool(form[name]))


def _in_units(text: str, unit: str) -> str:
    """A spec reads a bare 0.5 as 50%. Beside a label that says per cent, it is half of one."""
    return text + unit if _BARE_NUMBER.fullmatch(text) else text


def _keyed(field: str, pairs: list[tuple[str, Any]], nameless: str) -> Document:
    found: Document = {}
    for name, value in pairs:
        if not name or name in found:
            raise FieldError({field: f"{name} is there twice. Remove one." if name else nameless})
        found[name] = value
    return found


def _variants(form: Form) -> Document:
    pairs = [(name, typed(weight)) for name, weight in rows(form, "variants")]
    return _keyed("variants", pairs, "Each variant needs a name.")


def _params(form: Form) -> Document | None:
    given = rows(form, "params")
    if not all(map(all, given)):
        raise FieldError({"params": "Each parameter needs a variant, a name and a value."})
    return {
        variant: _keyed("params", [(name, typed(value)) for own, name, value in given if own == variant], "")
        for variant in dict.fromkeys(row[0] for row in given)
    } or None


def _guardrails(form: Form) -> object:
    pairs = [(name, _in_units(tolerance, "%") or None) for name, tolerance in rows(form, "guardrails")]
    found = _keyed("guardrails", pairs, "Choose the metric that this tolerance is for.")
    return (found if any(found.values()) else list(found)) or None


def _ramp(form: Form, before: list[Document]) -> list[Document] | None:
    """A step keeps the keys that have no field, such as a warm-up's targeting."""
    if form["ramp.kind"] != "own":
        return [] if form["ramp.kind"] == "none" else None
    old, steps = dict(enumerate(before)), []
    for share, hold, units, place in rows(form, "ramp"):
        own = {"share": _in_units(share, "%") or None, "hold": hold or None, "units": typed(units) if units else None}
        steps.append(edited(old.get(whole_number(place), {}), own))  # type: ignore[arg-type]
    if not steps:
        raise FieldError({"ramp": "Add a step, or choose another kind of ramp."})
    return steps
