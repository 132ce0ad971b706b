"""Event logs with no exposures yet: a unit enters at its first event from the start on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from twyman.analysis.job import Job
from twyman.analysis.logs import Logs
from twyman.analysis.randomised import clustered_by
from twyman.analysis.timeline import instant
from twyman.query import sql
from twyman.query.relation import As, Column, Field, Holds, Relation, require
from twyman.spec.load import Spec
from twyman.spec.logs import Stored
from twyman.wording import listed


@dataclass(frozen=True)
class _Visits:
    """Every event, as an exposure to one variant."""

    label: str
    columns: Sequence[Column]
    sources: Sequence[tuple[Relation, Column, Column]]  # each with its unit and its time
    variant: str
    start: int | None

    def read(self, fields: Mapping[str, Field]) -> exp.Query:
        # Earlier events are history, which a stray exposure before the start would cut short.
        since = [] if self.start is None else [sql.col("t") >= self.start]
        parts: list[exp.Query] = []
        for relation, unit, time in self.sources:
            own = {"id": Field(unit.name, fields["id"].reading), "t": Field(time.name, As.INSTANT)}
            if "cluster" in fields:
                own["cluster"] = Field(require(relation, fields["cluster"].column, "the design's `by`").name, As.TEXT)
            rows = relation.read(own)
            columns = sql.cols(own) | {"variant": sql.lit(self.variant)}
            parts.append(sql.select(columns, sql.subquery(rows, "visit"), where=since))
        return sql.union_all(parts)


class Visitors(Logs):
    def __init__(self, job: Job, spec: Spec, key: str | None, frames: Mapping[str, object]) -> None:
        self._sources: dict[str, Relation] = {}
        super().__init__(job, spec, key, frames)
        self.plan = self.plan.model_copy(update={"covariates": (), "exclude": ()})  # they read the exposures

    def exposure_fields(self) -> dict[str, Field]:
        return {"id": Field("id", self.ids), "t": Field("t", As.INSTANT), "variant": Field("variant", As.TEXT)}

    def attach(self, path: tuple[str, ...], log: Stored) -> Relation:
        if path != ("exposures",):
            return self._sources[path[-1]]
        sources = []
        for name, source in self.spec.project.sources.items():
            place = "sources", name
            relation = self._sources[name] = super().attach(place, source)
            unit, time = (self.column(relation, place, key, getattr(source, key)) for key in ("unit", "time"))
            sources.append((relation, unit, time))
        holds = Holds.INTEGER if all(unit.holds is Holds.INTEGER for _, unit, _ in sources) else Holds.TEXT
        start = instant(self.plan.start, self.spec.project.timezone) if self.plan.start else None
        label = listed(each.label for each in self._sources.values())
        by = clustered_by(self.plan)
        columns = [Column(self.spec.project.exposures.unit, holds), *([Column(by, Holds.TEXT)] if by else [])]
        return _Visits(label, columns, sources, self.plan.control, start)
