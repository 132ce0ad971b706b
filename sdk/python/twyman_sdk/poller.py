"""The last good configuration, and the thread that keeps it fresh."""

import time
from collections.abc import Callable, Mapping
from random import SystemRandom
from threading import Event, Thread
from typing import Any

from twyman_sdk.complaints import Complaints
from twyman_sdk.connection import Connection
from twyman_sdk.rules import Rules

_FIRST_RETRY = 0.25


class Poller:
    def __init__(self, complain: Complaints, clock: Callable[[], float]) -> None:
        self._complain, self._clock = complain, clock
        self._etag: str | None = None
        self._confirmed: float | None = None
        self.rules: Rules | None = None
        self.reset()

    def reset(self) -> None:
        """Fresh signals: after a fork, a thread that no longer exists may hold the old ones."""
        self.ready, self.tried, self.stopped = Event(), Event(), Event()
        if self.rules:
            self.ready.set()

    @property
    def age(self) -> float | None:
        """Seconds since the configuration was last known to be current."""
        return None if self._confirmed is None else max(0.0, time.time() - self._confirmed)

    def adopt(self, config: Mapping[str, Any]) -> None:
        rules = Rules(config, clock=self._clock)
        if rules.problems:
            self._complain("these entries cannot be read, and give their defaults: %s", rules.problems)
        self.rules, self._confirmed = rules, time.time()
        self.ready.set()

    def start(self, connection: Connection, interval: float) -> None:
        Thread(target=self._run, args=(connection, interval), name="twyman-config", daemon=True).start()

    def _run(self, connection: Connection, interval: float) -> None:
        retry = _FIRST_RETRY
        while not self.stopped.is_set():
            try:
                self._poll(connection)
            except Exception as error:
                self._complain("the configuration could not be fetched (%s)", error)
            self.tried.set()
            pause = interval if self.rules else min(retry, interval)
            retry = 2 * pause
            self.stopped.wait(pause * SystemRandom().uniform(0.8, 1))  # processes that started together drift apart

    def _poll(self, connection: Connection) -> None:
        if changed := connection.configuration(self._etag):
            self.adopt(changed[0])
            self._etag = changed[1]
        self._confirmed = time.time()
