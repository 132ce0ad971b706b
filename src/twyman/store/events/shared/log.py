"""The event log as one of several servers sees it."""

import asyncio
import time
import weakref
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import cast

from twyman.store.events import snapshots
from twyman.store.events.archive import Archive, storage_errors
from twyman.store.events.compaction import Round
from twyman.store.events.disk import Unavailable, make_folder
from twyman.store.events.inbox import Queue
from twyman.store.events.log import Choice, EventLog
from twyman.store.events.shared import workspace
from twyman.store.events.shared.archive import Address, SharedArchive
from twyman.store.events.shared.catalog import SharedCatalog
from twyman.store.events.shared.joining import join
from twyman.store.events.shared.queue import SharedQueue
from twyman.store.events.shared.session import Session, parameters_of
from twyman.store.events.shared.stores import located, store_at, together

ANSWER_SECONDS = 5.0  # for the database to take a request
_FOLLOWER_SECONDS = 3  # for followers to read the files that an erasure has retired
_PASSES = 3  # over the files to fetch, since more come meanwhile

_PURGE = cast(Callable[[Archive, bool], bool], SharedArchive.purge)


class SharedLog(EventLog):
    def __init__(self, folder: Path, clock: Callable[[], float], url: str, location: str) -> None:
        database, location = parameters_of(url), located(location)
        make_folder(folder)
        stack = ExitStack()
        own = stack.enter_context(workspace.workspace(folder))
        weakref.finalize(self, stack.close)  # not at `close`, after which a log can still be read
        self._address = Address(database, join(database, folder, location, own), location, own)
        super().__init__(folder, clock)
        self._workspace = own
        self._own_erasures = self._others_erasures = 0

    def _archive_maker(self) -> Callable[[], Archive]:
        return partial(SharedArchive, self._address)

    def _open_queue(self) -> Queue:
        return SharedQueue(Session(self._address.database), self._address.name, alone=True)

    def _sweep(self) -> None:
        workspace.sweep(self.folder)

    def close(self) -> None:
        super().close()
        for path in self._workspace.glob("cache/*"):  # which no erasure would reach from now on
            path.unlink(missing_ok=True)

    async def _stored(self, future: Future[None]) -> None:
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                await super()._stored(future)
        except (TimeoutError, Unavailable):  # a sender is not told where the database is, which the compactor logs
            raise Unavailable("Events cannot be stored just now, since the database does not take them.") from None

    @contextmanager
    def _at_hand(self, choice: Choice) -> Iterator[None]:
        with snapshots.scratch(self._workspace) as held:
            with storage_errors(), closing(Session(self._address.database)) as session:
                session.revive()
                catalog = SharedCatalog(session, store_at(self._address.location), self._workspace)
                for _ in range(_PASSES):
                    missing = [file for file in choice(catalog) if not (held / file.name).exists()]
                    together(partial(catalog.cache.hold, folder=held), missing)
                    if not missing:
                        break
            yield

    def _after_erasure(self, environment: str, ids: Collection[str]) -> None:
        super()._after_erasure(environment, ids)
        self._own_erasures += 1
        deadline = time.monotonic() + _FOLLOWER_SECONDS
        try:
            while not self.compactor.call(_PURGE, time.monotonic() < deadline):
                time.sleep(0.1)
        except Exception:
            self._own_erasures -= 1
            raise

    def _publish(self, done: Round) -> None:
        # Whom another server erased is written nowhere, so all the recent events go.
        if (others := done.erasures - self._own_erasures) > self._others_erasures:
            self._others_erasures = others
            self._activity.forget_all()
        super()._publish(done)
