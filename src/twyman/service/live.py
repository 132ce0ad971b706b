"""What a server answers from memory: the keys, and each environment's configuration."""

import gzip
import json
import logging
import threading
from dataclasses import dataclass, field
from hashlib import sha256
from time import monotonic

from sqlalchemy.exc import SQLAlchemyError

from twyman.service.keys import digest, lease_seconds
from twyman.service.platform import Platform
from twyman.service.workspace import Workspace
from twyman.store import environments, keys
from twyman.store.database import cause
from twyman.store.keys import Key
from twyman_sdk.assignment import Assignment
from twyman_sdk.rules import Rules

_RETRY_SECONDS = 1

logger = logging.getLogger(__name__)


def etag(body: bytes) -> str:
    return f'"{sha256(body).hexdigest()[:32]}"'


@dataclass(frozen=True)
class Compiled:
    body: bytes
    gzipped: bytes
    etag: str
    rules: Rules
    answers: dict[Assignment, bytes] = field(default_factory=dict)  # the few that the rules give, as they are sent

    @classmethod
    def of(cls, workspace: Workspace, *, public: bool) -> "Compiled":
        config = workspace.configuration(public=public)
        body = json.dumps(config, separators=(",", ":")).encode()
        return cls(body, gzip.compress(body, 6, mtime=0), etag(body), Rules(config))


@dataclass(frozen=True)
class Edition:
    """One environment at one revision."""

    workspace: Workspace
    full: Compiled
    public: Compiled


class Live:
    """A change made here shows at once. For another process's, the revisions are read again once a lease is over."""

    def __init__(self, platform: Platform) -> None:
        self.editions: dict[str, Edition] = {}
        self._database, self._lease = platform.database, lease_seconds(platform)
        self._keys: dict[str, Key] = {}
        self._lock = threading.Lock()
        self._fresh_until = 0.0
        self._is_failing = False
        self._load()
        platform.listeners.append(self.refresh)

    def key(self, text: str) -> Key | None:
        if monotonic() > self._fresh_until:
            self._renew()
        return self._keys.get(digest(text))

    def compiled(self, key: Key) -> Compiled:
        edition = self.editions[key.environment]
        return edition.public if key.scope == "browser" else edition.full

    def refresh(self) -> None:
        with self._lock:
            try:
                self._load()
            except Exception as error:
                if not self._is_failing:
                    told = "The configuration cannot be read, so the last one is served. %s"
                    logger.error(told, cause(error), exc_info=not isinstance(error, SQLAlchemyError))
                self._is_failing, self._fresh_until = True, monotonic() + _RETRY_SECONDS
            else:
                self._is_failing = False

    def close(self) -> None:
        pass

    def _renew(self) -> None:
        if not self._lock.locked():  # a request never waits for a compilation
            self.refresh()

    def _load(self) -> None:
        began = monotonic()
        with self._database.reading() as connection:
            held = {name: edition.workspace.revision for name, edition in self.editions.items()}
            stale = [
                name for name, revision in environments.revisions(connection).items() if held.get(name) != revision
            ]
            if stale:
                valid = {hashed: key for hashed, key in keys.by_digest(connection).items() if key.revoked_at is None}
                # Keys first, since compiling takes seconds when there are many experiments.
                self._keys = {hashed: key for hashed, key in valid.items() if key.environment in held}
                if held.keys() >= {*stale}:
                    self._vouch(began, compiles_next=True)
                loaded = [Workspace.load(connection, name) for name in stale]
        if stale:
            self.editions = self.editions | {each.environment: _edition(each) for each in loaded}
            self._keys = valid
        self._vouch(began)

    def _vouch(self, read_at: float, *, compiles_next: bool = False) -> None:
        self._fresh_until = read_at + self._lease


class PolledLive(Live):
    """A thread asks PostgreSQL, so a database that is down or slow holds up no assignment."""

    def __init__(self, platform: Platform) -> None:
        self._news, self._stopping = threading.Condition(), threading.Event()
        self._is_patient = True
        super().__init__(platform)
        threading.Thread(target=self._poll, name="configuration", daemon=True).start()

    def close(self) -> None:
        self._stopping.set()

    def _poll(self) -> None:
        while not self._stopping.wait(_RETRY_SECONDS if self._is_failing else self._lease / 2):
            self.refresh()

    def _renew(self) -> None:
        """The thread is late, as on a busy machine. Requests wait for it briefly, and only once until it is back."""
        if self._is_patient and not self._is_failing:
            with self._news:
                if not self._news.wait_for(lambda: monotonic() <= self._fresh_until, self._lease):
                    self._is_patient = False

    def _vouch(self, read_at: float, *, compiles_next: bool = False) -> None:
        with self._news:
            super()._vouch(read_at)
            self._is_patient = not compiles_next
            self._news.notify_all()


def _edition(workspace: Workspace) -> Edition:
    return Edition(workspace, Compiled.of(workspace, public=False), Compiled.of(workspace, public=True))
