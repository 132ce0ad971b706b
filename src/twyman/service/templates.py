"""Templates on a server. An experiment keeps what its template brought from its start until a restart."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from twyman.service import documents
from twyman.service.documents import BROUGHT, FILE, Item
from twyman.service.workspace import Workspace
from twyman.spec import filling
from twyman.spec.templates import BUILT_IN, Settings


@dataclass(frozen=True)
class Offer:
    name: str
    description: str | None
    is_built_in: bool  # and not added to by the team
    settings: Settings  # all that it brings, as in a spec


def offers(templates: Mapping[str, Any]) -> list[Offer]:
    """`templates` is a spec's section of that name."""
    return [
        Offer(
            name,
            (BUILT_IN.get(name, {}) | templates.get(name, {})).get("description"),
            name not in templates,
            documents.copied(filling.settings(templates, name)),
        )
        for name in filling.names(templates)
    ]


def of_workspace(workspace: Workspace) -> list[Offer]:
    return offers(documents.templates_in(workspace.bodies))


def attached(before: Workspace, given: Mapping[Item, Any]) -> dict[Item, Any]:
    """The bodies that an apply is to store: those given, and the drafts that its templates reach. None removes."""
    bodies = {item: body for item, body in {**before.bodies, **given}.items() if body is not None}
    templates = documents.templates_in(bodies)
    found, is_edited = dict(given), templates != documents.templates_in(before.bodies)
    for item, body in bodies.items():
        if item[0] != "experiments":
            continue
        old = before.bodies.get(item)
        if item[1] in before.runs and old and old.get("template") == body.get("template"):
            if item in given:
                found[item] = documents.bringing(body, old[FILE].get(BROUGHT, {}))
        elif item in given or is_edited:
            found[item] = documents.bringing(body, filling.settings(templates, body.get("template")))
    return found


def as_of_today(workspace: Workspace, key: str) -> Workspace:
    """As a start would leave it: the experiment has what its template brings now."""
    workspace.require("experiments", key)
    old = workspace.definitions["experiments", key]
    brought = filling.settings(documents.templates_in(workspace.bodies), old.body.get("template"))
    if repr(body := documents.bringing(old.body, brought)) == repr(old.body):
        return workspace
    new = replace(old, body=body, version=old.version + 1)
    return replace(workspace, definitions={**workspace.definitions, ("experiments", key): new})
