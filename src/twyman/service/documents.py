"""A spec taken apart into definitions, and put together again.

Experiments, flags, metrics and sources are shared by name across an environment, so that several files can be applied
to it. Each must keep the meaning that it had in its own file: an experiment takes that file's settings along, and
nothing relies on there being only one source. It also keeps what its template brought, so that no edit of the template
reaches an experiment that has started.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, get_origin

from pydantic import BaseModel

from twyman.errors import InputError
from twyman.service.outside import AllowedFolders
from twyman.spec import filling, load
from twyman.spec.document import parse
from twyman.spec.load import Spec
from twyman.spec.metrics import EventMetric
from twyman.spec.population import Events
from twyman.spec.problem import KeyPath
from twyman.spec.project import Project

Document = dict[str, Any]
Item = tuple[str, str]  # a section and a name

EVENTS = "events"  # the source that a spec with none has
FILE = "file"  # where a stored experiment or flag keeps its file's settings
BROUGHT = f"{load.EXTENSION_PREFIX}template"  # among those, what its template brought
_PRIVATE = "private_attributes"
PATH_KEYS = ("path", "history")
CONNECTIONS = "connections"  # a file's are never stored or used: the operator's stand in for them
_KEPT = {name: field for name, field in Project.model_fields.items() if name != CONNECTIONS}
SECTIONS = tuple(name for name, field in _KEPT.items() if get_origin(field.annotation) is dict)
SETTINGS = tuple(name for name in _KEPT if name not in SECTIONS)


def validated(document: object, label: str = "The server's definitions") -> Spec:
    return load.validated(document, Path(), label)


def read(raw: bytes, label: str) -> Spec:
    document = parse(raw, label)
    if isinstance(document, dict) and not document.get("sources"):
        document["sources"] = {EVENTS: {}}
    return validated(document, label)


def read_text(text: str, label: str = "twyman.yaml") -> Spec:
    """A request's JSON can hold a lone surrogate, which is then refused like any other bad byte."""
    return read(text.encode(errors="surrogatepass"), label)


def take_apart(spec: Spec, folder: str | None, allowed: AllowedFolders) -> dict[Item, Any]:
    document = copied(spec.document)
    for at, written in paths_in(spec.project):
        try:
            set_at(document, at, allowed.absolute(written, folder))
        except InputError as error:
            raise spec.error(at, str(error)) from None
    for at, model in models_in(spec.project):
        if isinstance(model, EventMetric | Events) and model.source is None:
            set_at(document, (*at, "source"), next(iter(spec.project.sources)))
    settings = {name: document[name] for name in SETTINGS if document.get(name) is not None}
    private = {_PRIVATE: list(spec.project.private_attributes)} if spec.project.private_attributes else {}
    for key in spec.project.experiments:
        if filling.is_filled(document["experiments"][key]):
            raise spec.error(("experiments", key, "template"), "this takes a template's name. Write it like `ab`.")
        document["experiments"][key][FILE] = without(settings, _PRIVATE) | private
    for key in spec.project.flags:
        document["flags"][key] = (document["flags"][key] or {}) | {FILE: private}
    return {(section, name): body for section in SECTIONS for name, body in (document.get(section) or {}).items()}


def put_together(bodies: Mapping[Item, Any], settings_of: str | None = None) -> Document:
    document: Document = without(bodies["experiments", settings_of][FILE], BROUGHT) if settings_of else {}
    for (section, name), body in bodies.items():
        document.setdefault(section, {})[name] = meant((section, name), body)
    # What one file keeps private is private to all.
    private = {name for body in bodies.values() for name in body.get(FILE, {}).get(_PRIVATE, ())}
    return document | {_PRIVATE: sorted(private)}


def meant(item: Item, body: Mapping[str, Any]) -> Document:
    """A stored definition as a spec has it. An experiment is filled in."""
    written = without(body, FILE)
    if item[0] != "experiments" or filling.is_filled(written):
        return written
    return filling.filled(written, body.get(FILE, {}).get(BROUGHT, {}))


def templates_in(bodies: Mapping[Item, Any]) -> Document:
    return {name: body for (section, name), body in bodies.items() if section == "templates"}


def bringing(body: Mapping[str, Any], brought: Mapping[str, Any]) -> Document:
    """A stored experiment, with these settings from its template."""
    return {**body, FILE: without(body[FILE], BROUGHT) | ({BROUGHT: copied(brought)} if brought else {})}


def models_in(node: object, at: KeyPath = ()) -> Iterator[tuple[KeyPath, BaseModel]]:
    """Each part of a validated spec, with its key."""
    if isinstance(node, BaseModel):
        yield at, node
        node = dict(node)
    if isinstance(node, dict | tuple):
        for key, value in node.items() if isinstance(node, dict) else enumerate(node):
            yield from models_in(value, (*at, key))


def paths_in(project: Project) -> Iterator[tuple[KeyPath, str]]:
    for at, model in models_in(project):
        yield from (((*at, key), path) for key in PATH_KEYS if isinstance(path := getattr(model, key, None), str))


def with_parts(project: Project, metrics: Iterable[str]) -> list[str]:
    found = list(metrics)
    for name in found:  # which grows meanwhile
        found += [part for part in project.metrics[name].parts if part not in found]
    return found


def copied(document: object) -> Document:
    """With each alias written out, so that a change in one place stays there."""
    copy: Document = json.loads(json.dumps(document))
    return copy


def set_at(document: Document, at: KeyPath, value: object) -> None:
    parent: Any = reduce(getitem, at[:-1], document)  # type: ignore[arg-type]
    parent[at[-1]] = value


def without(body: Mapping[str, Any], *keys: str) -> Document:
    return {key: value for key, value in body.items() if key not in keys}
