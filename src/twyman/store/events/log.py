"""The server's log of events, for every environment."""

import asyncio
import math
import shutil
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from twyman.errors import InputError
from twyman.store.events import rows, snapshots
from twyman.store.events.activity import Activity
from twyman.store.events.archive import Archive, storage_errors
from twyman.store.events.catalog import Catalog, File
from twyman.store.events.compaction import Round
from twyman.store.events.compactor import Compactor, logger
from twyman.store.events.disk import Unavailable, sync_all
from twyman.store.events.inbox import Inbox, Queue, Reject, Request
from twyman.store.events.snapshots import Selection, Snapshot, Uses
from twyman.store.events.wire import Batch, Sorted
from twyman.store.events.writer import Overloaded, Writer

MOST_QUEUED_BYTES = 256 * 2**20  # a report waits until these are compacted

Subscriber = Callable[[Round], None]
Choice = Callable[[Catalog], list[File]]
Moment = datetime | float  # or seconds since 1970


class _Running(NamedTuple):
    inbox: Queue
    writer: Writer


class EventLog:
    """Only `append` and `subscribe` need `start`. The rest works with or without a server on the folder."""

    def __init__(self, folder: Path | str, clock: Callable[[], float] = time.time) -> None:
        self.folder = Path(folder).absolute()
        self.clock = clock
        self.compactor = Compactor(self._archive_maker(), clock, self._publish)
        self._workspace = self.folder  # where snapshots are made
        self._running: _Running | None = None
        self._subscribers: list[Subscriber] = []
        self._activity = Activity()

    def _archive_maker(self) -> Callable[[], Archive]:
        return partial(Archive.in_folder, self.folder)

    def _open_queue(self) -> Queue:
        return Inbox(self.folder)

    def _at_hand(self, choice: Choice) -> AbstractContextManager[None]:
        """Meanwhile these files are on this machine, so that no step has to wait for them."""
        return nullcontext()

    def _sweep(self) -> None:
        snapshots.sweep(self.folder)

    def _after_erasure(self, environment: str, ids: Collection[str]) -> None:
        self._activity.forget(environment, ids)
        self._sweep()

    def start(self) -> None:
        inbox = self._open_queue()
        self._sweep()
        self.compactor.start(inbox)
        self._running = _Running(inbox, Writer(inbox))

    def close(self) -> None:
        if running := self._running:
            self._running = None
            with closing(running.inbox):
                running.writer.close()
                self.compactor.stop(running.inbox)

    async def append(
        self,
        environment: str,
        events: Sorted,
        *,
        sent_at: float | None = None,
        public: bool = False,
        user_agent: str | None = None,
    ) -> None:
        """Returns once the events are on disk, or raises Overloaded or Unavailable."""
        batch = Batch(events.events, self.clock(), sent_at, public, user_agent)
        await self._stored(self._submit(environment, batch, events.rejects))

    async def _stored(self, future: Future[None]) -> None:
        await asyncio.wrap_future(future)

    def _submit(self, environment: str, batch: Batch, rejects: list[tuple[str, str]]) -> Future[None]:
        def account(error: BaseException | None) -> None:
            if isinstance(error, Overloaded):
                self._activity.count(environment, overloaded=len(batch.events))
            elif error:
                self._activity.count(environment, failed=len(batch.events))
            else:
                self._activity.count(environment, accepted=len(batch.events), rejected=len(rejects))
                self._activity.remember(environment, batch)
                self.compactor.queued_bytes += len(text)  # until the next round measures it

        text = msgspec.json.encode(batch)
        try:
            if not (running := self._running):
                raise Unavailable("The event log is not open.")
            if self.compactor.queued_bytes > MOST_QUEUED_BYTES:
                raise Overloaded("Events arrive faster than they are compacted.")
            future = running.writer.submit(Request(environment, batch.received_at, text, rejects))
        except (Overloaded, Unavailable) as error:
            account(error)
            raise
        future.add_done_callback(lambda done: account(done.exception()))
        return future

    @contextmanager
    def snapshot(
        self, environment: str, uses: Uses | None = None, since: Moment = -math.inf, until: Moment = math.inf
    ) -> Iterator[Snapshot]:
        """Every event acknowledged so far, once. Files wholly outside `since` and `until` are left out."""
        selection = Selection(environment, uses or {}, _seconds(since), _seconds(until))
        self.drain()
        with snapshots.scratch(self._workspace) as target:
            with self._at_hand(selection.every_file):
                for file in self.compactor.call(Archive.outdated, selection):
                    self.compactor.call(Archive.update, file)
                snapshot = self.compactor.call(Archive.snapshot, selection, target)
            # An analysis reads up to the present, and a clock that is a little fast is not corrected.
            if 0 < (ahead := snapshot.latest - time.time()) <= rows.TOLERATED_SKEW:
                time.sleep(ahead)
            yield snapshot

    @contextmanager
    def history(self, environment: str, since: Moment) -> Iterator[tuple[dict[str, str], int]]:
        """For a subscriber to start from: a folder of files for each kind, and the position that they reach."""
        selection = Selection(environment, {}, _seconds(since))
        with snapshots.scratch(self._workspace) as target:
            with self._at_hand(selection.every_file):
                stored = self.compactor.call(Archive.history, selection, target)
            yield stored

    def drain(self) -> None:
        """Returns once subscribers have been told of every event that is acknowledged."""
        with self._drained():
            pass

    def subscribe(self, callback: Subscriber) -> None:
        """It gets the rounds in order, on another thread, and compaction waits for it. A crash may skip one."""
        self._subscribers = [*self._subscribers, callback]
        self.compactor.wants_tables = True

    def unsubscribe(self, callback: Subscriber) -> None:
        self._subscribers = [each for each in self._subscribers if each != callback]
        self.compactor.wants_tables = bool(self._subscribers)

    def _publish(self, done: Round) -> None:
        for environment, counts in done.counts.items():
            self._activity.count(environment, **counts)
        for callback in self._subscribers:
            try:
                callback(done)
            except Exception:
                logger.exception("A subscriber to the event log failed.")

    def recent(self, environment: str) -> list[dict[str, Any]]:
        """The latest events since the start, newest first, in the wire format and with `received_at`."""
        return self._activity.recent(environment)

    def rejected(self, environment: str) -> list[Reject]:
        """Newest first."""
        with self._inbox() as inbox:
            return inbox.rejected(environment)

    def counts(self) -> dict[str, dict[str, int]]:
        """Events since the start, by environment and outcome."""
        return self._activity.counts()

    def erase(self, environment: str, unit: str) -> dict[str, int]:
        """Removes a unit and its anonymous ids from the disk. Returns the number of rows of each kind."""
        if not unit:
            raise InputError("Name the unit to erase.")
        with self._drained() as inbox:
            with self._at_hand(partial(Catalog.files, environment=environment, kind="identities")):
                ids = self.compactor.call(Archive.ids_of, environment, unit)
            erased = dict.fromkeys(rows.KINDS.values(), 0) | {"rejected": inbox.erase_rejects(environment, ids)}
            shelves = [shelf for shelf in self.compactor.call(Archive.shelves) if shelf.environment == environment]
            # Links go last, so that a second try after a failure still finds the anonymous ids.
            for shelf in sorted(shelves, key=lambda shelf: shelf.kind == "identities"):
                with self._at_hand(partial(Catalog.files, **shelf._asdict())):
                    erased[shelf.kind] += self.compactor.call(Archive.erase, shelf, ids)
            self._after_erasure(environment, ids)
            inbox.scrub()
        return erased

    def expire(self, before: Moment) -> dict[str, int]:
        """Removes the events of every environment whose time is earlier. Returns the number of rows of each kind."""
        expired, limit = dict.fromkeys(rows.KINDS.values(), 0), _seconds(before)

        def expire_files() -> None:
            for shelf in self.compactor.call(Archive.shelves):
                expired[shelf.kind] += self.compactor.call(Archive.expire, shelf, limit)

        expire_files()  # first, since on a full disk the queue cannot be compacted until there is room
        with self._drained() as inbox:
            expire_files()
            expired["rejected"] = inbox.expire_rejects(limit)
            inbox.scrub()
        return expired

    def backup(self, to_folder: Path | str) -> None:
        """Copies the log as it is at one moment. The copy is itself a log's folder."""
        target = Path(to_folder)
        if target.exists() and any(target.iterdir()):
            raise InputError(f"{target} is not empty. Name a new folder for the backup.")
        with storage_errors(), snapshots.scratch(self._workspace) as frozen:
            with self._at_hand(Catalog.files):
                self.compactor.call(Archive.freeze, frozen)
            shutil.copytree(frozen, target, dirs_exist_ok=True)
            sync_all(target)

    @contextmanager
    def _inbox(self) -> Iterator[Queue]:
        with storage_errors():
            if running := self._running:
                running.writer.flush()
                yield running.inbox
            else:
                with closing(self._open_queue()) as inbox:
                    yield inbox

    @contextmanager
    def _drained(self) -> Iterator[Queue]:
        with self._inbox() as inbox:
            self.compactor.drain(inbox)
            yield inbox


def _seconds(moment: Moment) -> float:
    return moment.timestamp() if isinstance(moment, datetime) else moment
