"""What the watch must know of each run."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from zoneinfo import ZoneInfo

from pydantic import TypeAdapter

from twyman.lifecycle.run import Run
from twyman.query.relation import plain_name
from twyman.service import documents
from twyman.service.uses import uses_of
from twyman.service.workspace import Workspace
from twyman.spec.designs.groups import Clusters, Grouped
from twyman.spec.experiment import Experiment
from twyman.spec.logs import Exposures, Source
from twyman.spec.metrics import Composite, Conversion, Count, EventMetric, Mean, Metric, Ratio, Sum
from twyman.spec.project import Project
from twyman.spec.values import Timezone, in_zone
from twyman.store.events.columns import Use

_FOLLOWED = (Count, Sum, Mean, Conversion, Ratio, Composite)  # these can be kept as running totals
_ZONE = TypeAdapter(Timezone)


@dataclass(frozen=True)
class Definition:
    """A metric with all that it needs. Runs whose definitions have one identity share the work."""

    name: str
    metrics: Mapping[str, Metric]  # it and its parts
    sources: Mapping[str, Source]  # each with the column of its unit
    timezone: str

    @cached_property
    def identity(self) -> str:
        return repr(self)

    @cached_property
    def project(self) -> Project:
        return Project.model_construct(metrics=self.metrics, sources=self.sources, experiments={})

    @cached_property
    def uses(self) -> dict[str, dict[str, Use]]:
        """The columns that it reads, by source."""
        return {
            name: {each.time: "any", **uses_of(self.project, name)["events"]} for name, each in self.sources.items()
        }


@dataclass(frozen=True)
class Plan:
    version: int
    started_at: datetime
    experiment: Experiment
    exposures: Exposures
    drops_crawlers: bool
    timezone: str
    weights: tuple[float, ...]  # by arm. An arm without weight is counted, and never tested
    aborted: tuple[str, ...]
    watched: tuple[Definition, ...]
    unwatched: tuple[str, ...]

    @cached_property
    def gaps(self) -> list[tuple[float, float]]:
        """The excluded time ranges, in seconds since 1970."""
        ranges = [(each.start, each.end) for each in self.experiment.exclude if each.start and each.end]
        return [(in_zone(a, self.timezone).timestamp(), in_zone(b, self.timezone).timestamp()) for a, b in ranges]

    @property
    def cluster(self) -> str | None:
        return self.experiment.design.by if isinstance(self.experiment.design, Clusters) else None


def plans(workspace: Workspace) -> dict[str, Plan]:
    return {key: _plan(workspace, key, run) for key, run in workspace.runs.items() if run.is_running}


def _plan(workspace: Workspace, key: str, run: Run) -> Plan:
    project, experiment = workspace.project, workspace.experiment(key)
    exposures = Exposures.model_validate(run.definition.get("exposures", {}))
    timezone = ZoneInfo(_ZONE.validate_python(run.definition.get("timezone", "UTC"))).key
    # Pairs, blocks of time and a network's halves are tested as they were drawn, which only a scorecard does.
    is_grouped = isinstance(experiment.design, Grouped) and not isinstance(experiment.design, Clusters)
    watched, unwatched = [], []
    for name in dict.fromkeys([*experiment.oec, *experiment.guardrails]):
        metrics = {each: project.metrics[each] for each in documents.with_parts(project, [name])}
        read = [str(each.source) for each in metrics.values() if isinstance(each, EventMetric)]
        sources = {each: _with_unit(project.sources[each], experiment) for each in read}
        is_outside = any(log.is_located for log in (exposures, *sources.values()))
        if (
            is_outside
            or is_grouped
            or _counts_repeats(metrics, sources)
            or not all(isinstance(each, _FOLLOWED) for each in metrics.values())
        ):
            unwatched.append(name)
        else:
            watched.append(Definition(name, metrics, sources, timezone))
    weights = tuple((run.served.weights or experiment.variants).get(arm, 0.0) for arm in experiment.arms)
    return Plan(
        run.served.version,
        run.started_at,
        experiment,
        exposures,
        project.bots.user_agents,
        timezone,
        (0.0,) * len(weights) if is_grouped else weights,
        run.served.aborted,
        tuple(watched),
        tuple(unwatched),
    )


def _counts_repeats(metrics: Mapping[str, Metric], sources: Mapping[str, Source]) -> bool:
    """The collector drops repeats of its own id, and a conversion is deaf to them. The watch keeps no other ids."""
    ids = [
        sources[str(each.source)].id
        for each in metrics.values()
        if isinstance(each, EventMetric) and not isinstance(each, Conversion)
    ]
    return any(each and plain_name(each) != "event_id" for each in ids)


def _with_unit(source: Source, experiment: Experiment) -> Source:
    return (
        source if "unit" in source.model_fields_set else source.model_copy(update={"unit": experiment.unit_attribute})
    )
