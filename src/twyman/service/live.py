"""What a server answers from memory: the keys, and each environment's configuration."""

import gzip
import json
import logging
import threading
from dataclasses import dataclass, field
from hashlib import sha256
from time import monotonic

from sqlalchemy.exc import SQLAlchemyError

from twyman.service.keys import LEASE_SECONDS, digest
from twyman.service.platform import Platform
from twyman.service.workspace import Workspace
from twyman.store import environments, keys
from twyman.store.keys import Key
from twyman_sdk.assignment import Assignment
from twyman_sdk.rules import Rules

_RETRY_SECONDS = 5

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
        self._database = platform.database
        self._keys: dict[str, Key] = {}
        self._lock = threading.Lock()
        self._fresh_until = 0.0
        self._load()
        platform.listeners.append(self.refresh)

    def key(self, text: str) -> Key | None:
        if monotonic() > self._fresh_until and not self._lock.locked():  # a request never waits for a compilation
            self.refresh()
        return self._keys.get(digest(text))

    def compiled(self, key: Key) -> Compiled:
        edition = self.editions[key.environment]
        return edition.public if key.scope == "browser" else edition.full

    def refresh(self) -> None:
        with self._lock:
            try:
                self._load()
            except SQLAlchemyError as error:
                logger.error("The database cannot be read, so the last configuration is served: %s", error)
                self._fresh_until = monotonic() + _RETRY_SECONDS

    def _load(self) -> None:
        began = monotonic()
        with self._database.reading() as connection:
            held = {name: edition.workspace.revision for name, edition in self.editions.items()}
            stale = [
                name for name, revision in environments.revisions(connection).items() if held.get(name) != revision
            ]
            if stale:
                loaded = [Workspace.load(connection, name) for name in stale]
                found = keys.by_digest(connection)
                self.editions = self.editions | {each.environment: _edition(each) for each in loaded}
                self._keys = {hashed: key for hashed, key in found.items() if key.revoked_at is None}
        self._fresh_until = began + LEASE_SECONDS


def _edition(workspace: Workspace) -> Edition:
    return Edition(workspace, Compiled.of(workspace, public=False), Compiled.of(workspace, public=True))
