"""The steps of a log that several servers change in turn, and how each learns of the others' rounds."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa

from twyman.store.events import compaction, parquet, rows
from twyman.store.events.archive import Archive, storage_errors
from twyman.store.events.catalog import IDS, File
from twyman.store.events.compaction import Round
from twyman.store.events.shared.catalog import SharedCatalog
from twyman.store.events.shared.queue import SharedQueue
from twyman.store.events.shared.session import Session
from twyman.store.events.shared.stores import store_at, together

_MOST_UNREAD_BYTES = 64 * 2**20  # past this, a follower had better start again from the history

_FOLLOW = """
INSERT INTO @followers VALUES (?, ?, now() + interval '2 minutes')
ON CONFLICT (name) DO UPDATE SET until = excluded.until RETURNING position
"""


@dataclass(frozen=True)
class Address:
    """All that a process needs to reach the log."""

    database: Mapping[str, Any] = field(repr=False)
    name: str
    location: str
    workspace: Path  # this server's own


class SharedArchive(Archive):
    def __init__(self, address: Address) -> None:
        self._session = session = Session(address.database)
        self._shared = SharedCatalog(session, store_at(address.location), address.workspace)
        self._server = address.workspace.name
        super().__init__(self._shared, SharedQueue(session, address.name), session.turn)

    def _compact(self, with_tables: bool) -> Round:
        """A server that wants tables is a follower: the files of every round are kept until it has read them."""
        self._prepare()
        with self._step() as catalog:
            if not with_tables:
                self._session.execute("DELETE FROM @followers WHERE name = ?", [self._server])
                done = compaction.compact(catalog, self._inbox, with_tables=False)
            else:
                [(told,)] = self._session.execute(_FOLLOW, [self._server, catalog.compacted(self._inbox.name)])
                done = self._with_unread(compaction.compact(catalog, self._inbox, with_tables=False), told)
            [(done.erasures,)] = self._session.execute("SELECT erasures FROM @identity")
            return done

    def _prepare(self) -> None:
        """Outside the turn, so that a server with an empty cache holds up no other."""
        self._session.revive()
        with storage_errors():
            self._shared.prune_cache()
            cached = set(self._shared.cache.names())
            with suppress(FileNotFoundError):  # merged meanwhile
                together(self._shared.cache.path, [f for f in self._shared.files(kind=IDS) if f.name not in cached])

    def _with_unread(self, done: Round, told: int) -> Round:
        """Each round begins where the last one ended, unless some were lost."""
        query = "SELECT position, file FROM @unread WHERE follower = ? ORDER BY position"
        found = self._session.execute(query, [self._server])
        unread = [(position, msgspec.json.decode(text, type=File)) for position, text in found]
        if sum(file.size for _, file in unread) > _MOST_UNREAD_BYTES:
            unread, told = [], done.compacted
        together(self._shared.local, [file for _, file in unread])
        for position, own in groupby(unread, lambda each: each[0]):
            done.earlier.append(Round(told, position, tables=[table for _, file in own for table in self._rows(file)]))
            told = position
        self._session.execute(
            "WITH read AS (DELETE FROM @unread WHERE follower = ?) UPDATE @followers SET position = ? WHERE name = ?",
            [self._server, done.compacted, self._server],
        )
        return replace(done, after=told)

    def _rows(self, file: File) -> list[tuple[str, str, pa.Table]]:
        environment, kind, _ = file.shelf
        return [(environment, kind, table) for table in parquet.read(self._shared, file, rows.schema(kind).names)]

    def purge(self, patient: bool) -> bool:
        """Ends an erasure: no retired file stays. False if it is `patient` and a follower has yet to read one."""
        with self._step():
            late = "SELECT follower FROM @unread JOIN @retired USING (path)"
            if patient and self._session.execute(late).fetchone():
                return False
            self._session.execute(f"DELETE FROM @followers WHERE name IN ({late})")
            self._shared.settle(early=True)
            self._shared.prune_cache()
            self._session.execute("UPDATE @identity SET erasures = erasures + 1")
            return True
