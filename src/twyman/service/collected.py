"""Fills a spec's gaps with the collector's logs: whatever has no `path` is theirs."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from twyman.errors import InputError
from twyman.service import documents
from twyman.service.documents import Document
from twyman.service.expressions import written_in
from twyman.spec.project import Project
from twyman.store.events import Snapshot
from twyman.store.events.columns import Columns, Use
from twyman.store.events.properties import column_name
from twyman.wording import listed


@dataclass(frozen=True)
class Wiring:
    document: Document
    project: Project
    key: str

    @property
    def reads_exposures(self) -> bool:
        return self.project.exposures.path is None

    @property
    def sources(self) -> list[str]:
        return [name for name, source in self.project.sources.items() if source.path is None]

    def uses(self) -> dict[str, dict[str, Use]]:
        """The properties that must have a column, even if no event has had them."""
        uses: dict[str, dict[str, Use]] = {"exposures": dict.fromkeys(self._attributes(), "any"), "events": {}}
        for name in self.sources:
            uses["events"][self._unit_of(name)] = "text"
        for each in written_in(self.project):
            if each.source in self.sources or (each.source is None and self.reads_exposures):
                known = uses["events" if each.source else "exposures"]
                with suppress(InputError):  # the analysis says what is wrong, with its place
                    known |= {
                        name: use for name, use in each.uses().items() if known.get(name, "any") in ("any", "text")
                    }
        return uses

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
            if not document.get(kind, {}).get("path"):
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
        unseen = set(logs.unseen.get("events", ()))
        if self.sources and "events" not in logs.paths:
            yield "No event has been tracked yet, so every metric over the collector's events is empty."
        for name, metrics in self._readers().items():
            if column_name("events", name) in unseen:
                yield f"No event has had the property `{name}`, so it is empty in {listed(metrics)}. Check the name."
        for unit in {self._unit_of(name) for name in self.sources} & unseen:
            yield f"No event has had the property `{unit}`, so events are matched by the id given to `track`."
        for name in self._attributes():
            if column_name("exposures", name) in logs.unseen.get("exposures", ()):
                yield f"No exposure has had the attribute `{name}`, so it is empty. Pass it to `assign`."

    def _readers(self) -> dict[str, list[str]]:
        """Each property, with those of this experiment's metrics that read it."""
        metrics = documents.with_parts(self.project, self.project.experiments[self.key].roles or self.project.metrics)
        readers: dict[str, dict[str, None]] = {}
        for each in written_in(self.project):
            if each.source in self.sources and each.at[1] in (metrics if each.at[0] == "metrics" else [self.key]):
                with suppress(InputError):
                    for name in each.uses():
                        readers.setdefault(name, {})[str(each.at[1 if each.at[0] == "metrics" else 2])] = None
        return {name: list(found) for name, found in readers.items()}

    def _attributes(self) -> list[str]:
        plan = self.project.experiments[self.key]
        excluded = [name for exclusion in plan.exclude for name in exclusion.segment]
        return list(dict.fromkeys([*plan.segments, *plan.covariates, *excluded])) if self.reads_exposures else []

    def _unit_of(self, source: str) -> str:
        declared = self.project.sources[source]
        return (
            declared.unit if "unit" in declared.model_fields_set else self.project.experiments[self.key].unit_attribute
        )
