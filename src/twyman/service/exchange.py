"""An experiment as a `twyman.yaml`, and such a file taken in with no more than its sender's rights."""

import io
import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ruamel.yaml import YAML

from twyman.errors import InputError
from twyman.service import apply, documents, editing, permissions
from twyman.service.apply import Applied, Difference
from twyman.service.documents import EVENTS, Document
from twyman.service.platform import Actor, Platform
from twyman.service.workspace import Workspace
from twyman.spec import filling
from twyman.spec.load import Spec
from twyman.spec.templates import ALL, BUILT_IN
from twyman.store.people import Person

_CURE = "Take that change out of the file."
_ORDER = ("experiments", "metrics", "templates", "sources")


def export(workspace: Workspace, key: str) -> str:
    """With what it refers to, and nothing else."""
    whole = editing.spec_of(workspace, ("experiments", key), editing.body_of(workspace, "experiments", key))
    project, templates = documents.validated(whole).project, whole.get("templates", {})
    chosen = [
        name for each in whole["experiments"].values() for name in filling.ancestry(templates, each.get("template"))
    ]
    needed = {
        "experiments": [*project.experiments],
        "templates": [name for name in templates if name in (ALL, *chosen)],
    }
    askers = [*project.experiments.values(), *(project.templates[name] for name in needed["templates"])]
    metrics = needed["metrics"] = [name for each in askers for name in (*each.roles, *each.latency)]
    for name in metrics:  # which grows meanwhile
        metric = project.metrics[name]
        metrics += [other for other in (*metric.parts, metric.parent, metric.twin) if other and other not in metrics]
    readers = [each for name in metrics for each in (project.metrics[name], project.metrics[name].record)]
    triggers = [each.trigger for each in project.experiments.values()]
    sources = [source for each in (*readers, *triggers, project.bots.rate) if (source := getattr(each, "source", None))]
    needed["sources"] = sources or [name for name in project.sources if name == EVENTS] or [*project.sources]
    sections = {section: {name: whole[section][name] for name in needed[section]} for section in _ORDER}
    parts = [documents.without(whole, *documents.SECTIONS), *({name: own} for name, own in sections.items() if own)]
    return "\n".join(_as_yaml(part) for part in parts if part)


def _as_yaml(document: Document) -> str:
    writer, text = YAML(), io.StringIO()
    writer.width = 2**16
    writer.indent(mapping=2, sequence=4, offset=2)
    writer.dump(documents.copied(document), text)
    return text.getvalue()


def take_in(
    platform: Platform, person: Person, environment: str, text: str, *, revision: int | None, reason: str = ""
) -> Applied:
    """Without a `revision` it only says what would change. Give the one that this answers with to make it so."""
    permissions.require(person, "experimenter")
    workspace = platform.workspace(environment)
    seen = workspace.revision if revision is None else min(revision, workspace.revision)
    applying = partial(apply.apply, platform, Actor(person.email, environment), revision=seen)
    spec = documents.read_text(text)
    editing.require_no_new_logs(spec, workspace)
    trial = applying(text, dry_run=True)  # on the file itself, so that a mistake has its line
    if (owned := _with_owner(spec, workspace, person)) is not None:
        trial = applying(text := json.dumps(owned, ensure_ascii=False), dry_run=True)
    if objections := list(_objections(trial.changes, workspace, person)):
        raise InputError("\n".join(objections))
    return replace(trial, revision=seen) if revision is None else applying(text, reason=reason)


def _with_owner(spec: Spec, workspace: Workspace, person: Person) -> Document | None:
    """As in the form, nobody makes an experiment that they then cannot change. None if the file will do as it is."""
    document = documents.copied(spec.document)
    new = {key: each for key, each in spec.project.experiments.items() if ("experiments", key) not in workspace.bodies}
    unowned = {key: each for key, each in new.items() if not permissions.may_change(person, each)}
    for key, each in unowned.items():
        document["experiments"][key]["owners"] = [*each.owners, person.email]
    return document if unowned else None


def _objections(changes: list[Difference], workspace: Workspace, person: Person) -> Iterator[str]:
    """A template holds the team's demands, such as an approval, and a source is under everyone's metrics."""
    if permissions.holds(person, "admin"):
        return
    for change in changes:
        section, _, name = change.subject.partition(".")
        is_new = change.action == "add" and not (section == "templates" and name in (ALL, *BUILT_IN))
        if is_new:
            continue
        if section == "experiments" and not permissions.may_change(person, workspace.experiment(name)):
            yield f"This would change {name}, which only its owners and admins can. {_CURE}"
        elif section == "metrics" and not permissions.may_change(person, workspace.project.metrics[name]):
            yield f"This would change the metric {name}, which only its owners and admins can. {_CURE}"
        elif section in ("templates", "sources"):
            noun = section.removesuffix("s")
            yield f"This would change the {noun} {name}, which only an admin can. {_CURE}"
