"""The metrics of an environment: who answers for each, and what rests on it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from twyman.service import documents, editing, permissions
from twyman.service.apply import Applied
from twyman.service.permissions import ForbiddenError
from twyman.service.platform import Platform
from twyman.service.workspace import Workspace
from twyman.spec.conduct import Conduct
from twyman.spec.metrics import Metric
from twyman.store.people import Person

SECTION = "metrics"


@dataclass
class Listed:
    name: str
    metric: Metric
    version: int
    experiments: dict[str, str] = field(default_factory=dict)  # its role in each, or `part` of a metric that has one
    frozen_by: list[str] = field(default_factory=list)  # the running experiments that it decides
    part_of: list[str] = field(default_factory=list)


def listing(workspace: Workspace) -> dict[str, Listed]:
    project = workspace.project
    found = {
        name: Listed(name, metric, workspace.definitions[SECTION, name].version)
        for name, metric in sorted(project.metrics.items(), key=lambda pair: pair[0].casefold())
    }
    for name, metric in project.metrics.items():
        for part in metric.parts:
            found[part].part_of.append(name)
    for key, experiment in project.experiments.items():
        roles = experiment.roles
        for name in documents.with_parts(project, roles):
            found[name].experiments[key] = roles.get(name, "part")
    for key, run in workspace.runs.items():
        for name in run.definition.get(SECTION, ()) if run.is_running else ():
            found[name].frozen_by.append(key)
    return found


def may_change(person: Person, metric: Metric) -> bool:
    return permissions.may_change(person, Conduct.model_validate({"owners": metric.owners}))


def require_owner(person: Person, workspace: Workspace, name: str) -> None:
    workspace.require(SECTION, name)
    if not may_change(person, metric := workspace.project.metrics[name]):
        ask = " or ".join([*metric.owners[:3], "an admin"])
        raise ForbiddenError(f"Only a metric's owners and admins can change it. Ask {ask} to make you an owner.")


def save(
    platform: Platform,
    person: Person,
    workspace: Workspace,
    name: str,
    body: Mapping[str, Any],
    *,
    revision: int | None,
    reason: str = "",
) -> Applied:
    """`revision` is as for `editing.save`."""
    if revision is not None:
        require_owner(person, workspace, name)
        revision = min(revision, workspace.changed_at(SECTION, name))  # so the owners just checked are still its owners
    return editing.save(
        platform, person, workspace.environment, (SECTION, name), body, revision=revision, reason=reason
    )
