"""A spec's event logs without its exposures, and the days that they cover."""

import statistics
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise

from sqlglot import exp

from twyman.analysis.job import Job
from twyman.analysis.logs import Logs
from twyman.analysis.randomised import clustered_by
from twyman.errors import InputError, suggest
from twyman.query import pretend
from twyman.query.relation import As, Column, Field, Relation, lookup
from twyman.spec.load import Spec
from twyman.spec.logs import Stored

WEEK = 7


class PastLogs(Logs):
    """Only the decision metrics are compiled. An event in any source enrols its unit, unless one source is named."""

    def __init__(self, job: Job, spec: Spec, key: str, frames: Mapping[str, object], source: str | None) -> None:
        sources = spec.project.sources
        if source is not None and source not in sources:
            raise InputError(f"--source: {spec.label} has no source '{source}'. {suggest(source, sources)}")
        self.enrolling = list(sources) if source is None else [source]
        self.clusters: dict[str, Field] = {}  # by enrolling source
        self._attached: dict[tuple[str, ...], Relation] = {}
        plan = spec.project.experiments[key].model_copy(update={"diagnostics": (), "quality": ()})
        project = spec.project.model_copy(update={"experiments": {key: plan}})
        super().__init__(job, replace(spec, project=project), key, frames)

    def read_clusters(self) -> None:
        """Where the design randomises clusters, the events must say which a unit is in."""
        by = clustered_by(self.plan)
        for name in self.enrolling if by else ():
            log = self._source(name)[0]
            if (column := lookup(log, str(by))) is None:
                raise self.spec.error(
                    ("experiments", self.key, "design", "by"),
                    f"{log.label} has no column '{by}', so the clusters cannot be replayed. Pick a source that has it "
                    "with --source, or describe them with --cluster-size and --icc.",
                )
            self.clusters[name] = Field(column.name, As.TEXT)

    def visits(self, names: Iterable[str], *, clustered: bool = False) -> exp.Query:
        logs = []
        for name in names:
            log, unit, time = self._source(name)
            keys = {"id": Field(unit.name, self.ids), "t": Field(time.name, As.INSTANT)}
            logs.append((log, keys | ({"cluster": self.clusters[name]} if clustered else {})))
        return pretend.visits(logs)

    def covered_days(self, midnight: int, before: int) -> range:
        """The latest stretch of whole days that the logs cover, numbered from `midnight`. Empty if under a week."""
        counts: dict[int, int] = {}
        edges = []
        for name in dict.fromkeys([*self.enrolling, *self.scans]):
            found = self.job.engine.fetch(pretend.by_day(self.visits([name]), midnight))
            pairs = zip(found["day_number"].tolist(), found["n"].tolist(), strict=True)
            own = {day: count for day, count in pairs if day < before}
            if name in self.enrolling:
                counts |= {day: counts.get(day, 0) + count for day, count in own.items()}
            if name in self.scans and own:  # beyond a metric's own log, its zeros are not real
                edges.append((min(own), max(own)))
        return _latest_stretch({day: n for day, n in counts.items() if all(a <= day <= b for a, b in edges)})

    def _open_exposures(self) -> list[Column]:
        return [self._source(name)[1] for name in self.enrolling]

    def _source(self, name: str) -> tuple[Relation, Column, Column]:
        source, path = self.spec.project.sources[name], ("sources", name)
        log = self.attach(path, source)
        return log, self.column(log, path, "unit", source.unit), self.column(log, path, "time", source.time)

    def attach(self, path: tuple[str, ...], log: Stored) -> Relation:
        if path not in self._attached:
            self._attached[path] = super().attach(path, log)
        return self._attached[path]


def _latest_stretch(counts: Mapping[int, int]) -> range:
    """A silent week ends a stretch, so that a stray date does not pass for history."""
    days = sorted(counts)
    breaks = [place for place, (day, following) in enumerate(pairwise(days), 1) if following - day > WEEK]
    for low, high in reversed(list(pairwise([0, *breaks, len(days)]))):
        if stretch := days[low:high]:
            first, last = stretch[0], stretch[-1]
            covered = range(first + _is_partial(first, counts), last + 1 - _is_partial(last, counts))
            if len(covered) >= WEEK:
                return covered
    return range(0)


def _is_partial(day: int, counts: Mapping[int, int]) -> bool:
    """An export often starts or stops in the middle of a day, which then falls short of the same weekday."""
    alike = [count for other, count in counts.items() if other != day and (other - day) % WEEK == 0]
    return bool(alike) and counts[day] < statistics.median(alike) / 2
