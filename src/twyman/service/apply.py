"""`twyman apply`: a spec's definitions become the environment's."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from twyman.service import databases, diffs, documents, experiments, expressions, protection, room, settling, templates
from twyman.service.documents import BROUGHT, FILE, Item
from twyman.service.platform import Actor, Change, Platform
from twyman.service.refusals import ConflictError, require_fresh
from twyman.service.workspace import Workspace
from twyman.spec.load import Spec, located
from twyman.spec.problem import SpecError
from twyman.store import definitions
from twyman.store.definitions import Definition
from twyman_sdk.public import secrets


class ProtectedError(ConflictError, SpecError):
    """The spec is sound, but would corrupt what is being served or measured."""


@dataclass(frozen=True)
class Difference:
    subject: str  # such as `metrics.revenue`
    action: Literal["add", "change", "remove"]
    version: int
    lines: list[str]


@dataclass(frozen=True)
class Applied:
    environment: str
    revision: int
    dry_run: bool
    changes: list[Difference]
    kept: list[str]  # on the server and not in the file
    notes: list[str]


def apply(
    platform: Platform,
    actor: Actor,
    text: str,
    *,
    label: str = "twyman.yaml",
    folder: str | None = None,
    prune: bool = False,
    dry_run: bool = False,
    revision: int | None = None,
    reason: str = "",
) -> Applied:
    """What the file leaves out stays, unless `prune` is given. `folder` is what its paths are relative to."""
    spec, given = admitted(platform, text, label, folder)
    with platform.change(actor, reason) as change:
        before = change.workspace
        absent = [item for item in before.bodies if item not in given]
        edits = _edits(change, templates.attached(before, given | dict.fromkeys(absent if prune else ())))
        for item in edits:
            require_fresh(".".join(item), before.changed_at(*item), revision)
        after = replace(before, definitions={**before.definitions, **edits})
        if problems := list(protection.objections(before, after)):
            refused = located(label, spec.document, problems)
            raise ProtectedError(str(refused), refused.problems)
        widened = room.widened(before, after)
        changes = [_difference(each, before.bodies.get(item)) for item, each in edits.items()]
        notes = list(_notes(spec, after, edits))
        if changes and not dry_run:
            definitions.add(change.connection, actor.environment, list(edits.values()))
            for each in changes:
                change.record(each.action, each.subject, version=each.version, lines=each.lines)
            for run in widened:
                experiments.save(change, run, "widen", layer_ranges=run.served.layer_ranges)
            dropped = settling.drop_stale(change, after)
            notes += [f"The pending start of {key} is dropped, since this changes it. Ask again." for key in dropped]
    reached = change.revision if change.recorded else change.revision - 1
    return Applied(actor.environment, reached, dry_run, changes, [] if prune else [*map(".".join, absent)], notes)


def admitted(platform: Platform, text: str, label: str, folder: str | None) -> tuple[Spec, dict[Item, Any]]:
    """A spec and its definitions, unless its SQL is wrong or it names data that the operator does not allow."""
    spec = documents.read_text(text, label)
    if problems := list(expressions.faults(spec.project)):
        raise located(label, spec.document, problems)
    databases.require_allowed(spec, platform.operator)
    return spec, documents.take_apart(spec, folder, platform.allowed)


def versions(platform: Platform, environment: str, section: str, name: str) -> list[Definition]:
    with platform.database.reading() as connection:
        return definitions.versions(connection, environment, section, name)


def _edits(change: Change, bodies: Mapping[Item, Any]) -> dict[Item, Definition]:
    edits = {}
    for position, (item, body) in enumerate(bodies.items()):
        old = change.workspace.definitions.get(item)
        if not old or old.body is None or body is None or any(diffs.lines(old.body, body)):
            version = old.version + 1 if old else 1
            edits[item] = Definition(*item, version, body, position, change.revision, change.now)
    return edits


def _difference(new: Definition, old: Any) -> Difference:
    action: Any = "add" if old is None else "remove" if new.body is None else "change"
    lines = list(diffs.lines(_shown(new, old), _shown(new, new.body)))
    return Difference(f"{new.section}.{new.name}", action, new.version, lines)


def _shown(definition: Definition, body: Any) -> Any:
    """What a template brings is shown as the experiment's own keys."""
    if definition.section != "experiments" or body is None:
        return body or {}
    filled = documents.meant(("experiments", definition.name), body) | {"template": body.get("template")}
    return filled | {FILE: documents.without(body[FILE], BROUGHT)}


def _notes(spec: Spec, after: Workspace, edits: Mapping[Item, Definition]) -> Iterator[str]:
    if spec.project.connections:
        yield "The file's `connections` are not stored. The server uses its operator's, of the same names."
    for key in spec.project.experiments if edits else ():
        if (run := after.runs.get(key)) and not run.is_running and any(protection.departures(after, run)):
            yield f"The report of {key} keeps the definitions that it ran with. The new ones hold from a restart."
    if any(section == "templates" for section, _ in edits):
        for key, run in after.runs.items():
            if run.is_running and templates.as_of_today(after, key) is not after:
                yield f"{key} keeps the template that it started with. The new one holds from a restart."
    for key in spec.project.flags:
        if after.is_off(key):
            yield f"The flag {key} stays switched off. `twyman flag {key} on` lifts that."
    for key, cause in secrets(after.configuration(public=False)).items():
        if ("experiments", key) in edits or ("flags", key) in edits:
            yield f"Browser keys get the default of {key}, since {cause}. Assign it on a server."
