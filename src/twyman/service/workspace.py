"""One environment at one revision: its definitions, the latest run of each experiment, and the flags' switches."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlalchemy import Connection

from twyman.errors import suggest
from twyman.lifecycle.configuration import configuration
from twyman.lifecycle.served import Ranges
from twyman.service import documents
from twyman.service.documents import Item
from twyman.service.refusals import NotFoundError
from twyman.spec.designs.bandit import Bandit
from twyman.spec.experiment import Experiment, Phase
from twyman.spec.project import Project
from twyman.store import definitions, environments, runs, switches
from twyman.store.definitions import Definition
from twyman.store.runs import Run
from twyman.store.switches import Switch


@dataclass(frozen=True)
class Workspace:
    environment: str
    revision: int
    definitions: Mapping[Item, Definition]  # those that were removed too
    runs: Mapping[str, Run]
    switches: Mapping[str, Switch]

    @classmethod
    def load(cls, connection: Connection, environment: str) -> "Workspace":
        return cls(
            environment,
            environments.revisions(connection).get(environment, 0),
            {(each.section, each.name): each for each in definitions.latest(connection, environment)},
            runs.latest(connection, environment),
            switches.by_flag(connection, environment),
        )

    @cached_property
    def bodies(self) -> dict[Item, Any]:
        return {item: each.body for item, each in self.definitions.items() if each.body is not None}

    @cached_property
    def project(self) -> Project:
        if not self.bodies:
            return Project.model_construct(experiments={})
        return documents.validated(documents.put_together(self.bodies)).project

    def experiment(self, key: str) -> Experiment:
        """While a bandit runs, its phases are those that it has served."""
        self.require("experiments", key)
        return self._bandits.get(key) or self.project.experiments[key]

    @cached_property
    def _bandits(self) -> dict[str, Experiment]:
        return {
            key: plan.model_copy(update={"phases": _phases(run)})
            for key, plan in self.project.experiments.items()
            if isinstance(plan.design, Bandit) and (run := self.runs.get(key)) and run.is_running
        }

    def require(self, section: str, name: str) -> None:
        if (section, name) not in self.bodies:
            others = [other for kind, other in self.bodies if kind == section]
            cure = suggest(name, others) if others else "Define it with `twyman apply`."
            raise NotFoundError(f"There is no {section.removesuffix('s')} '{name}' in {self.environment}. {cure}")

    def taken(self, layer: str, *, besides: str) -> dict[str, Ranges]:
        """What the other running experiments hold of a layer."""
        running = {key: run for key, run in self.runs.items() if run.is_running and key != besides}
        return {key: run.served.layer_ranges for key, run in running.items() if self.experiment(key).layer == layer}

    def is_off(self, flag: str) -> bool:
        return flag in self.switches and self.switches[flag].off

    def configuration(self, *, public: bool) -> dict[str, Any]:
        """What SDKs hold. A run has its own weights, so a definition's `phases` are not served."""
        project = self.project
        experiments = {key: each.model_copy(update={"phases": ()}) for key, each in project.experiments.items()}
        off = {
            key: each.model_copy(update={"enabled": False}) for key, each in project.flags.items() if self.is_off(key)
        }
        project = project.model_copy(update={"experiments": experiments, "flags": project.flags | off})
        served = {key: run.adapted if key in self._bandits else run.served for key, run in self.runs.items()}
        return configuration(project, served, public=public, environment=self.environment)

    def changed_at(self, section: str, name: str) -> int:
        """The last revision that touched its definition or its state."""
        state = (
            self.runs.get(name) if section == "experiments" else self.switches.get(name) if section == "flags" else None
        )
        return max((each.revision for each in (self.definitions.get((section, name)), state) if each), default=0)


def _phases(run: Run) -> tuple[Phase, ...]:
    return tuple(Phase(start=each, weights=run.weights_at(each)) for each in run.changes)
