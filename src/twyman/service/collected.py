"""Fills a spec's gaps with the collector's logs: whatever has no `path`, `table` or `query` is theirs."""

from collections.abc import Iterator
from dataclasses import dataclass

from twyman.service import documents
from twyman.service.documents import Document
from twyman.service.uses import uses_of
from twyman.spec.project import Project
from twyman.store.events import Snapshot
from twyman.store.events.columns import Columns, Use
from twyman.store.events.properties import column_name
from twyman.store.events.snapshots import Uses


@dataclass(frozen=True)
class Wiring:
    document: Document
    project: Project
    key: str

    @property
    def reads_exposures(self) -> bool:
        return not self.project.exposures.is_located

    @property
    def sources(self) -> list[str]:
        return [name for name, source in self.project.sources.items() if not source.is_located]

    def uses(self) -> Uses:
        """The properties that must have a column, even if no event has had them."""
        return self._uses_of(self.project)

    def completed(self, logs: Snapshot) -> Document:
        """Each log's path is its name: the analysis runs in a folder of links, and its report names no folder."""
        document = documents.copied(self.document)
        if self.reads_exposures:
            document["exposures"]["path"] = "exposures"
        for name in self.sources:
            own = {"path": "events", "sequence": "sequence", "stream": "stream"}
            unit = {} if self._unit_of(name) in logs.unseen.get("events", ()) else {"unit": self._unit_of(name)}
            document["sources"][name] = own | unit | documents.without(document["sources"][name], "path")
        # Links and drops name users, and say nothing about another kind of unit.
        by_user = self.project.experiments[self.key].unit == "user"
        for kind, keys, is_read in [
            ("identities", {"ids": ["user_id", "alias"]}, self.reads_exposures),
            ("drops", {}, self.sources),
        ]:
            if not ((declared := getattr(self.project, kind)) and declared.is_located):
                given = document.pop(kind, {})
                if is_read and by_user and kind in logs.paths:
                    document[kind] = keys | given | {"path": kind}
        return document

    def stand_ins(self, logs: Snapshot) -> dict[str, object]:
        """Until the first event, each of the collector's sources is an empty table."""
        columns = Columns("events")
        columns.require(self.uses()["events"])
        return {} if "events" in logs.paths else dict.fromkeys(self.sources, columns.schema.empty_table())

    def notes(self, logs: Snapshot) -> Iterator[str]:
        plan, metrics = self.project.experiments[self.key], self.project.metrics
        shown = {name: metrics[name] for name in documents.with_parts(self.project, plan.roles or metrics)}
        own = self._uses_of(self.project.model_copy(update={"metrics": shown, "experiments": {self.key: plan}}))
        unseen = {
            kind: [name for name in own[kind] if column_name(kind, name) in logs.unseen.get(kind, ())] for kind in own
        }
        if self.sources and "events" not in logs.paths:
            yield "No event has been tracked yet, so every metric over the collector's events is empty."
        for name in unseen["events"]:
            effect = "events are matched by the id given to `track`" if name == plan.unit_attribute else "it is empty"
            yield f"No event has had the property `{name}`, so {effect}. Check the name, and that it is tracked."
        for name in unseen["exposures"]:
            yield f"No exposure has had the attribute `{name}`, so it is empty. Pass it to `assign`."

    def _uses_of(self, project: Project) -> Uses:
        events: dict[str, Use] = {}
        for name in self.sources:
            events |= {**uses_of(project, name)["events"], self._unit_of(name): "text"}
        return {"events": events, "exposures": uses_of(project)["exposures"] if self.reads_exposures else {}}

    def _unit_of(self, source: str) -> str:
        declared = self.project.sources[source]
        return (
            declared.unit if "unit" in declared.model_fields_set else self.project.experiments[self.key].unit_attribute
        )
