"""The key `design` as fields of the editor, and back. A draw that `twyman design` made has no field, and is kept."""

from collections.abc import Mapping
from typing import Any

from twyman.server.web.forms import Form
from twyman.service.documents import Document

_KINDS = {
    "": "Each user, or as in the template",
    "factorial": "Each user, into combinations of parameters (factorial)",
    "surface": "Each user, into settings of numbers (response surface)",
    "bandit": "Each user, favouring the variants that lead (bandit)",
    "clusters": "Whole groups, such as companies (clusters)",
    "switchback": "Blocks of time (switchback)",
}
_DRAWN = {"network": "Half of the groups whole (network test)", "pairs": "Regions in matched pairs"}
_KEYS = {
    "factorial": ("factors",),
    "surface": ("factors",),
    "bandit": ("batch",),
    "switchback": ("by", "block", "washout"),
    **dict.fromkeys(("clusters", *_DRAWN), ("by",)),
}


def kinds(form: Form) -> dict[str, str]:
    return _KINDS | {kind: label for kind, label in _DRAWN.items() if kind == form["design.kind"]}


def to_fields(design: Mapping[str, Any]) -> dict[str, Any]:
    fields = {key: design.get(key) for key in ("kind", *_KEYS.get(design.get("kind", ""), ()))}
    if isinstance(factors := fields.get("factors"), Mapping | list):
        fields["factors"] = ", ".join(map(str, factors))
    return {f"design.{key}": value for key, value in fields.items()}


def from_form(form: Form, stored: Mapping[str, Any]) -> Document | None:
    if not (kind := form["design.kind"]):
        return None
    kept = stored if stored.get("kind") == kind else {}
    shown = Form.of(to_fields(kept))
    typed = {key: form[name] for key in _KEYS.get(kind, ()) if form[name := f"design.{key}"] != shown[name]}
    return {key: value for key, value in {"kind": kind, **kept, **typed}.items() if value != ""}
