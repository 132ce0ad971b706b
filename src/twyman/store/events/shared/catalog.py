"""The catalogue in PostgreSQL. A file is in the store before the commit that lists it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from twyman.store.events.catalog import IDS, Catalog, File, Progress
from twyman.store.events.columns import Columns
from twyman.store.events.shared.cache import Cache
from twyman.store.events.shared.session import Session
from twyman.store.events.shared.stores import Store, together

# An upload whose server was killed or thrown out may land after it is first deleted, so it is deleted again.
_GIVE_UP = """
WITH lapsed AS (DELETE FROM @followers WHERE until < now()), abandoned AS (DELETE FROM @uploads RETURNING path)
INSERT INTO @retired SELECT path, now() + wait FROM abandoned, unnest('{0, 1 minute, 1 hour, 1 day}'::interval[]) wait
"""
_UNWANTED = "SELECT DISTINCT path FROM @retired WHERE (due <= now() OR ?) AND path NOT IN (SELECT path FROM @unread)"


class SharedCatalog(Catalog):
    def __init__(self, session: Session, store: Store, workspace: Path) -> None:
        super().__init__(session, workspace / "staging")
        self.cache = Cache(workspace, store)
        self._session, self._store = session, store

    def local(self, file: File) -> Path:
        self._session.advance()
        return self.cache.path(file)

    def _secure(self, added: Sequence[File]) -> None:
        self._tables.execute("INSERT INTO @uploads SELECT unnest(?::text[])", [[str(file.path) for file in added]])
        together(lambda file: self._store.put(self._staging / file.name, file.path), added)
        for file in added:
            self.cache.keep(self._staging / file.name)

    def _record(
        self,
        added: Sequence[File],
        retired: Sequence[File],
        columns: Mapping[tuple[str, str], Columns],
        progress: Progress | None,
    ) -> None:
        super()._record(added, retired, columns, progress)
        self._tables.execute("DELETE FROM @uploads WHERE path = ANY(?)", [[str(file.path) for file in added]])
        if progress:
            self._tables.execute("DELETE FROM @requests WHERE number = ANY(?)", [list(progress.requests)])
            self._tables.execute_each(
                "INSERT INTO @unread SELECT name, ?, ?, ? FROM @followers",
                [[progress.position, str(f.path), msgspec.json.encode(f)] for f in added if f.shelf.kind != IDS],
            )

    def skip(self, queue: str) -> None:
        """A jump in the position sends every follower back to the history."""
        self._tables.execute("DELETE FROM @followers")
        self._record((), (), {}, Progress(queue, self.compacted(queue) + 1))

    def settle(self, *, early: bool = False) -> None:
        """A retired file stays until every follower has read it. `early` also deletes what is not yet due."""
        for path in list(self._staging.iterdir()):
            path.unlink()
        self._tables.execute(_GIVE_UP)
        if paths := [path for (path,) in self._tables.execute(_UNWANTED, [early])]:
            together(self._store.remove, map(Path, paths))
            self._tables.execute("DELETE FROM @retired WHERE due <= now() AND path = ANY(?)", [paths])

    def prune_cache(self) -> None:
        query = "SELECT held FROM unnest(?::text[]) held WHERE NOT EXISTS (SELECT FROM @files WHERE name = held)"
        self.cache.drop([name for (name,) in self._tables.execute(query, [self.cache.names()])])
        self.cache.shrink()
