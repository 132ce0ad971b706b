"""Saving one definition from a form. It is applied as a spec, so it is validated, versioned and audited like one."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from twyman.errors import InputError
from twyman.service import apply, diffs, documents, permissions
from twyman.service.apply import Applied
from twyman.service.documents import FILE, Document, Item
from twyman.service.mistakes import WHOLE, FieldError
from twyman.service.platform import Actor, Platform
from twyman.service.refusals import ConflictError
from twyman.service.workspace import Workspace
from twyman.spec.experiment import Experiment
from twyman.spec.load import Spec
from twyman.spec.logs import PLACES, Stored
from twyman.spec.problem import KeyPath, SpecError, dotted
from twyman.store.people import Person

KEY = "key"  # the field that holds a definition's name
_ASSIGNED = ("experiments", "flags")  # the sections whose entries take their file's settings along


class StaleError(ConflictError):
    """Someone changed the definition after the form was opened."""


@dataclass(frozen=True)
class Version:
    version: int
    revision: int
    created_at: datetime
    lines: list[str]  # how it differs from the one before


def history(platform: Platform, environment: str, item: Item) -> list[Version]:
    """The newest first."""
    found = apply.versions(platform, environment, *item)
    earlier = [None, *(each.body for each in found)]
    return [
        Version(new.version, new.revision, new.created_at, list(diffs.lines(old or {}, new.body or {})))
        for old, new in zip(earlier, found, strict=False)
    ][::-1]


def body_of(workspace: Workspace, section: str, name: str) -> Document:
    """As it was written, to fill a form."""
    workspace.require(section, name)
    return documents.copied(documents.without(workspace.bodies[section, name], FILE))


def save(
    platform: Platform,
    person: Person,
    environment: str,
    item: Item,
    body: Mapping[str, Any],
    *,
    revision: int | None,
    reason: str = "",
    dry_run: bool = False,
) -> Applied:
    """`revision` is `workspace.changed_at(*item)` as the form saw it, and None for a new definition.

    A `FieldError` names each field by its path within the body, such as `share` or `rules[0].value`.
    """
    workspace = platform.workspace(environment)
    _require_allowed(workspace, person, item, revision)
    text = json.dumps(spec_of(workspace, item, body), ensure_ascii=False)
    # What the spec repeats is as of this revision, so a later change to any of it is a conflict, and is not undone.
    applying = partial(apply.apply, platform, Actor(person.email, environment), text, revision=workspace.revision)
    try:
        if item[0] not in _ASSIGNED and not permissions.holds(person, "admin"):  # the others have no key for a log
            require_no_new_logs(documents.read_text(text), workspace)
        trial = applying(dry_run=True)
        if others := [
            each.subject for each in trial.changes if each.action != "add" and each.subject != ".".join(item)
        ]:
            raise InputError(f"Saving this would change {others[0]} too, which came from a file with other settings.")
        return trial if dry_run else applying(reason=reason)
    except InputError as error:
        raise FieldError(_by_field(error, item)) from None


def spec_of(workspace: Workspace, item: Item, body: Mapping[str, Any]) -> Document:
    """A whole spec of this definition and those that it may refer to, with the settings of the file it came from."""
    bodies = {**workspace.bodies, item: body}
    holdout = ("experiments", str(body.get("holdout")))
    chosen = [item, holdout] if holdout in bodies else [item]
    files = [workspace.bodies[each].get(FILE, {}) for each in reversed(chosen) if each in workspace.bodies]
    document: Document = {key: value for file in files for key, value in file.items() if key in documents.SETTINGS}
    shared = [each for each in bodies if each[0] not in _ASSIGNED]
    if item[0] == "flags" and len(chosen) == 1:
        shared = [each for each in shared if each[0] == "sources"]
    for each in [*shared, *chosen]:
        document.setdefault(each[0], {})[each[1]] = documents.without(bodies[each], FILE)
    return document


def experiment_of(workspace: Workspace, body: Mapping[str, Any]) -> Experiment:
    """A draft as its template fills it in. A `FieldError` is as from `save`."""
    item = "experiments", "(draft)"
    text = json.dumps(spec_of(workspace, item, body), ensure_ascii=False)
    try:
        return documents.read_text(text).project.experiments[item[1]]
    except InputError as error:
        raise FieldError(_by_field(error, item)) from None


def require_no_new_logs(spec: Spec, workspace: Workspace) -> None:
    """A table, a query or a file on the server may only stay where an admin has put it."""
    logs = [
        (at, each) for at, each in documents.models_in(spec.project) if isinstance(each, Stored) and each.is_located
    ]
    named = [((*at, key), getattr(log, key)) for at, log in logs for key in (*PLACES, "connection")]
    for at, written in dict([*documents.paths_in(spec.project), *named]).items():
        places: list[tuple[Item, KeyPath]] = [(("experiments", key), (FILE, *at)) for key in spec.project.experiments]
        if at[0] in documents.SECTIONS:
            places = [((str(at[0]), str(at[1])), at[2:])]
        if any(_found_at(workspace.bodies.get(item), within) != written for item, within in places):
            cure = "Leave it out to use the collector's events, or send the file with `twyman apply` and an admin key."
            raise spec.error(at, f"logs outside the collector cannot be named here. {cure}")


def _found_at(node: Any, at: KeyPath) -> object:
    for key in at:
        node = node.get(key) if isinstance(node, Mapping) else None
    return node


def _require_allowed(workspace: Workspace, person: Person, item: Item, revision: int | None) -> None:
    section, name = item
    permissions.require(person, "experimenter")
    if revision is None:
        if not name or item in workspace.bodies:
            raise FieldError({KEY: f"{name} exists already. Choose another." if name else "This is needed."})
        return
    workspace.require(section, name)
    if section == "experiments":
        permissions.require_owner(person, workspace.experiment(name))
    if section == "metrics":
        permissions.require_owner(person, workspace.project.metrics[name])
    if workspace.changed_at(section, name) != revision:
        raise StaleError(f"{name} was changed while you were editing it, so nothing was saved.")


def _by_field(refusal: InputError, item: Item) -> dict[str, str]:
    if not isinstance(refusal, SpecError):
        return {WHOLE: str(refusal)}
    fields: dict[str, str] = {}
    for problem in refusal.problems:
        path, message = problem.key_path, problem.message
        if tuple(path[:2]) == item:
            field, message = dotted(path[2:]) or KEY, message[:1].upper() + message[1:]
        else:
            field, message = WHOLE, ": ".join(filter(None, [dotted(path), message]))
        fields[field] = f"{fields.get(field, '')} {message}".strip()
    return fields
