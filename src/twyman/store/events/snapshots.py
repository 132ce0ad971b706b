"""An unchanging view of the log, made of hard links to its files."""

import math
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow.parquet as pq

from twyman.store.events import parquet, rows
from twyman.store.events.catalog import Catalog, File
from twyman.store.events.columns import Use
from twyman.store.events.disk import locked, make_folder

Uses = Mapping[str, Mapping[str, Use]]  # for `events` and `exposures`, the properties that an analysis reads


@dataclass(frozen=True)
class Snapshot:
    paths: dict[str, str]  # a folder for each of exposures, events, identities and drops that has rows
    unseen: dict[str, list[str]] = field(default_factory=dict)  # of the properties in `uses`, those with no value
    latest: float = 0  # the time of its last event


@dataclass(frozen=True)
class Selection:
    environment: str
    uses: Uses
    since: float = -math.inf
    until: float = math.inf

    def files(self, catalog: Catalog, kind: str) -> list[File]:
        files = catalog.files(environment=self.environment, kind=kind)
        # A link holds for events on either side of it.
        return [f for f in files if kind == "identities" or (f.last >= self.since and f.first < self.until)]

    def every_file(self, catalog: Catalog) -> list[File]:
        return [file for kind in rows.KINDS.values() for file in self.files(catalog, kind)]


@contextmanager
def scratch(folder: Path) -> Iterator[Path]:
    """A folder for links. It is locked while in use, so that `sweep` can tell what a crash left."""
    make_folder(folder / "snapshots")
    with tempfile.TemporaryDirectory(dir=folder / "snapshots") as path, locked(Path(path)):
        yield Path(path)


def sweep(folder: Path) -> None:
    for path in folder.glob("snapshots/*"):
        with suppress(BlockingIOError, FileNotFoundError), locked(path, wait=False):
            shutil.rmtree(path)


def outdated(catalog: Catalog, selection: Selection) -> list[File]:
    """The files that have a column of another type than today's, or lack one that the analysis names."""
    found = []
    for kind in rows.BAGS:
        columns = catalog.columns(selection.environment, kind)
        before = repr(columns)
        named = columns.require(selection.uses.get(kind, {}))
        if repr(columns) != before:
            catalog.commit(columns={(selection.environment, kind): columns})
        schema = columns.schema
        for file in selection.files(catalog, kind):
            own = pq.read_schema(catalog.local(file))
            if not {*named} <= {*own.names} or any(field.type != schema.field(field.name).type for field in own):
                found.append(file)
    return found


def take(catalog: Catalog, selection: Selection, target: Path) -> Snapshot:
    for file in outdated(catalog, selection):
        parquet.rewrite(catalog, [file])
    latest = max((file.last for file in selection.every_file(catalog)), default=0)
    snapshot = Snapshot(as_stored(catalog, selection, target), latest=latest)
    for kind in snapshot.paths:
        files = selection.files(catalog, kind)
        read = catalog.columns(selection.environment, kind).require(selection.uses.get(kind, {}))
        if unseen := [name for name in read if not _has_values(catalog, files, name)]:
            snapshot.unseen[kind] = unseen
    return snapshot


def as_stored(catalog: Catalog, selection: Selection, target: Path) -> dict[str, str]:
    """A folder for each kind that has rows. Its files may differ in their properties' columns."""
    paths = {}
    for kind in rows.KINDS.values():
        if files := selection.files(catalog, kind):
            link(catalog, {target / kind / file.name: file for file in files})
            paths[kind] = str(target / kind)
    return paths


def link(catalog: Catalog, files: Mapping[Path, File]) -> None:
    for path, file in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.hardlink_to(catalog.local(file))


def _has_values(catalog: Catalog, files: Iterable[File], name: str) -> bool:
    return any(table[name].null_count < len(table) for file in files for table in parquet.read(catalog, file, [name]))
