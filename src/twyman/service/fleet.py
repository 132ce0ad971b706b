"""The servers on one database. One of them leads: it alone runs the scheduler and the watch."""

import logging
import math
import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from time import monotonic

from sqlalchemy import Connection, exc

from twyman.service.platform import Platform
from twyman.store import servers
from twyman.store.database import OUTAGES, Database, cause, take_turn
from twyman.store.servers import Server

BEAT_SECONDS = 1.0
_LEASE_SECONDS = servers.LEASE.total_seconds()
_SILENT_SECONDS = 15
_PATIENCE_SECONDS = 2  # for a writer, which must be well within the lease
# A leader whose watch fails for this long hands over. The time doubles, since the fault may be every server's.
_FAILING_SECONDS, _MOST_FAILING_SECONDS = 10, 600
_FORGIVEN_SECONDS = 3600  # without a failure, after which the time is short again

logger = logging.getLogger(__name__)


class Deposed(BaseException):
    """Another server leads now. Like a cancellation it is no failure of the work, so no handler of those takes it."""


class Fleet:
    """A server on SQLite, which is alone and so always leads."""

    def __init__(self, database: Database, settings: str = "") -> None:
        self.me = Server(database.client, f"{socket.gethostname()}, process {os.getpid()}", settings, True, True)

    @property
    def is_connected(self) -> bool:
        return True

    @property
    def leads(self) -> bool:
        return True

    @property
    def follows(self) -> bool:
        """Without the database, a server neither leads nor follows."""
        return self.is_connected and not self.leads

    def require_database(self) -> None:
        """For a request: one that waited for a database which has long been silent would hang with it."""

    def servers(self, connection: Connection) -> list[Server]:
        return [self.me]

    def fence(self, platform: Platform) -> Platform:
        """The platform for what only the leader may do. On any other server, its writes raise `Deposed`."""
        return platform

    def heed(self, last_failure: Callable[[], float | None]) -> None:
        """A leader that goes on failing hands over, if another is up. The time is monotonic, or None if all is well."""

    def stand(self, tell: Callable[[], bytes], hear: Callable[[bytes], None], begin: Callable[[], None]) -> None:
        """From now on it may lead. The others `hear` what the leader will `tell`; `begin` precedes each spell."""

    def close(self) -> None:
        pass


class SharedFleet(Fleet):
    """Each server beats in PostgreSQL. When the leader falls silent, the first to notice takes over.

    A leader that beats, and cannot watch, hands over by itself.
    """

    def __init__(self, database: Database, settings: str = "") -> None:
        super().__init__(database, settings)
        self._database = database
        self._tell: Callable[[], bytes] | None = None
        self._hear: Callable[[bytes], None] = lambda bulletin: None
        self._begin: Callable[[], None] = lambda: None
        self._last_failure: Callable[[], float | None] = lambda: None
        self._fit_at = self._unfit_at = -math.inf
        self._grace: float = _FAILING_SECONDS
        self._leads = self._has_company = self._is_failing = self._has_garbled = False
        self._sure_until = self._answered_at = self._failed_at = -math.inf
        self._warned_of: set[str] = set()
        self._beating, self._stopping = threading.Lock(), threading.Event()
        self._beat()
        self._thread = threading.Thread(target=self._run, name="fleet", daemon=True)
        self._thread.start()

    @property
    def is_connected(self) -> bool:
        return monotonic() < self._sure_until

    @property
    def leads(self) -> bool:
        """As far as it knows, which saves work. What keeps two from acting is the fence."""
        return self._leads and self.is_connected

    def require_database(self) -> None:
        if monotonic() - self._answered_at > _SILENT_SECONDS:
            raise exc.TimeoutError(f"It has not answered for over {_SILENT_SECONDS} seconds.")

    def servers(self, connection: Connection) -> list[Server]:
        return servers.everyone(connection)

    def fence(self, platform: Platform) -> Platform:
        return replace(platform, database=platform.database.fenced(self._require_lead))

    def heed(self, last_failure: Callable[[], float | None]) -> None:
        self._last_failure = last_failure

    def stand(self, tell: Callable[[], bytes], hear: Callable[[bytes], None], begin: Callable[[], None]) -> None:
        self._hear, self._begin, self._tell = hear, begin, tell
        self._try_beat()

    def close(self) -> None:
        """Another server takes over at its next beat."""
        self._stopping.set()
        self._thread.join(_LEASE_SECONDS)
        self._sure_until = -math.inf
        with suppress(*OUTAGES), self._database.urgently() as connection:
            servers.leave(connection, self.me.id)

    def _require_lead(self, connection: Connection) -> None:
        if not servers.leads(connection, self.me.id):
            raise Deposed

    def _run(self) -> None:
        while not self._stopping.wait(BEAT_SECONDS):
            self._try_beat()

    def _try_beat(self) -> None:
        try:
            with self._beating:
                self._beat()
        except Exception as error:
            if not self._is_failing:
                told = "The database cannot be used. Assignment goes on as it was, and the rest waits. %s"
                logger.error(told, cause(error), exc_info=not isinstance(error, OUTAGES))
            self._is_failing, self._failed_at, self._sure_until = True, monotonic(), -math.inf
        else:
            if self._is_failing:
                logger.info("The database can be used again.")
            self._is_failing = False

    def _beat(self) -> None:
        began, me = monotonic(), self.me
        # After an outage everyone looks silent. The leader has a lease to come back in, and so keeps its watch.
        may_judge = began - self._failed_at > _LEASE_SECONDS
        with self._database.urgently() as connection:  # first, since whoever hangs may hold this server's own row
            others = [each for each in servers.everyone(connection) if each.id != me.id]
            if may_judge and (silent := [each.id for each in others if not each.is_up]):
                servers.evict(connection, silent)
        self._notice([each for each in others if each.is_up])
        bulletin = None
        if self._tell and self._leads and self._has_company:
            with self._dispensable():
                bulletin = self._tell()
        with self._database.urgently() as connection:
            servers.beat(connection, me.id, me.name, me.settings, bulletin)
            leads = servers.leads(connection, me.id)
            heard = None if leads else servers.bulletin(connection)
        if heard:
            with self._dispensable():
                self._hear(heard)
        if self._tell and not leads and not any(each.leads and (each.is_up or not may_judge) for each in others):
            leads = bool(self._settle(servers.take_over))
        if self._must_hand_over(began, has_led=leads and self.leads):
            leads = self._hand_over(began)
        if leads and not self.leads:
            self._begin()
        if leads != self._leads:
            logger.info("This server runs the scheduler." if leads else "Another server has taken the scheduler over.")
        self._leads, self._sure_until, self._answered_at = leads, began + _LEASE_SECONDS, monotonic()

    @contextmanager
    def _dispensable(self) -> Iterator[None]:
        """A bulletin that cannot be passed on, as one that a killed server of another release left, costs no lead."""
        try:
            yield
        except Exception as error:
            if not self._has_garbled:
                logger.warning("What the leader has found cannot be shown on the other servers: %r", error)
            self._has_garbled = True

    def _settle(self, change: Callable[[Connection, str], None]) -> bool | None:
        """Whether it leads after the change. None if a slow writer has put that off to the next beat."""
        with suppress(*OUTAGES), self._database.urgently() as connection:
            take_turn(connection, _PATIENCE_SECONDS)
            change(connection, self.me.id)
            return servers.leads(connection, self.me.id)
        return None

    def _must_hand_over(self, now: float, *, has_led: bool) -> bool:
        """The time is counted afresh in each spell, and after an outage of the database."""
        if has_led and (failed_at := self._last_failure()) is not None:
            self._unfit_at = failed_at
        else:
            self._fit_at = now
        if now - self._unfit_at > _FORGIVEN_SECONDS:
            self._grace = _FAILING_SECONDS
        return self._has_company and self._unfit_at - self._fit_at > self._grace

    def _hand_over(self, now: float) -> bool:
        """Whether it still leads."""
        if self._settle(servers.hand_over) is not False:
            return True
        logger.warning("The watch has failed for %.0f seconds, so another server gets the lead.", now - self._fit_at)
        self._grace = min(2 * self._grace, _MOST_FAILING_SECONDS)
        return False

    def _notice(self, company: list[Server]) -> None:
        self._has_company = bool(company)
        for other in company:
            if other.settings != self.me.settings and other.id not in self._warned_of:
                self._warned_of.add(other.id)
                logger.warning(
                    "The server on %s has another operator.yaml or --retention, so alerts, gates and signing in "
                    "depend on which server acts. Give every server the same.",
                    other.name,
                )


def joined(database: Database, settings: str) -> Fleet:
    return (SharedFleet if database.is_shared else Fleet)(database, settings)
