"""Who holds how much of each layer."""

from dataclasses import dataclass

from twyman.service.workspace import Workspace
from twyman_sdk.hashing import BUCKETS, buckets_in


@dataclass(frozen=True)
class Tenant:
    key: str
    state: str
    traffic: float  # what it holds if it runs, and else what it would take
    fits: bool


@dataclass(frozen=True)
class Layer:
    name: str
    free: float
    running: list[Tenant]
    others: list[Tenant]


def layers(workspace: Workspace) -> list[Layer]:
    members: dict[str, list[str]] = {}
    for key, experiment in workspace.project.experiments.items():
        if experiment.layer:
            members.setdefault(experiment.layer, []).append(key)
    return [_layer(workspace, name, keys) for name, keys in sorted(members.items())]


def _layer(workspace: Workspace, name: str, keys: list[str]) -> Layer:
    taken = workspace.taken(name, besides="")
    held = {key: sum(end - first for first, end in ranges) for key, ranges in taken.items()}
    free, others = BUCKETS - sum(held.values()), []
    for key in keys:
        if key not in held:
            run, traffic = workspace.runs.get(key), workspace.experiment(key).traffic
            others.append(Tenant(key, run.served.state if run else "draft", traffic, buckets_in(traffic) <= free))
    running = [Tenant(key, "running", buckets / BUCKETS, True) for key, buckets in held.items()]
    return Layer(name, free / BUCKETS, running, others)
