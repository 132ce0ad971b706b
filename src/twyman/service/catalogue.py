"""The metrics of an environment: who answers for each, and what rests on it."""

from dataclasses import dataclass, field

from twyman.service import documents, permissions
from twyman.service.workspace import Workspace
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


def require_owner(person: Person, workspace: Workspace, name: str) -> None:
    workspace.require(SECTION, name)
    permissions.require_owner(person, workspace.project.metrics[name])
