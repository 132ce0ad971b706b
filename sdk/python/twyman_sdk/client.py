"""What an application calls. No method raises: a problem is logged, and the answer is the default."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from time import time
from typing import Any, SupportsFloat

from twyman_sdk.assignment import Assignment, Attributes
from twyman_sdk.complaints import Complaints
from twyman_sdk.conditions import as_number
from twyman_sdk.connection import Connection
from twyman_sdk.events import Event, sealed
from twyman_sdk.hashing import unit_text
from twyman_sdk.outbox import Deliver, Outbox, Refused
from twyman_sdk.poller import Poller
from twyman_sdk.process import residents
from twyman_sdk.public import Script, as_script
from twyman_sdk.recorder import Recorder
from twyman_sdk.rules import Rules
from twyman_sdk.sticky import StickyStore

Sink = Callable[[list[Event]], object]


@dataclass(frozen=True)
class Status:
    config_age: float | None  # seconds since it was last known to be current; None before the first
    queued: int
    sent: int
    dropped: int
    last_problem: str | None


class Client:
    """Make one for the process, with `url` and `key`, or offline with `config` and `sink`."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        config: Mapping[str, Any] | None = None,
        sink: Sink | None = None,
        sticky: StickyStore | None = None,
        start_wait: float = 0.5,
        poll_interval: float = 3.0,
        flush_interval: float = 1.0,
        close_timeout: float = 3.0,
        queue_size: int = 100_000,
        filter_size: int = 300_000,
        clock: Callable[[], float] = time,
    ) -> None:
        self._sticky, self._queue_size, self._close_timeout = sticky, queue_size, close_timeout
        self._poll_interval, self._flush_interval = max(poll_interval, 0.01), max(flush_interval, 0.01)
        self._complain, self._clock = Complaints(), clock
        self._recorder = Recorder(filter_size, clock)
        self._expose = self._recorder.expose
        self._poller = Poller(self._complain, clock)
        self._connection = None
        try:
            if config is not None:
                self._poller.adopt(config)
        except Exception as error:
            self._complain("`config` cannot be used: %s", error)
        try:
            if url is not None or config is None:
                self._connection = Connection(url or "", key, clock)
        except Exception as error:
            self._complain("the client cannot reach a server: %s", error)
        self._deliver = self._delivery(sink)
        self._start()
        residents.add(self)
        if self._connection and not self._poller.rules:
            self._poller.tried.wait(start_wait)

    def _delivery(self, sink: Sink | None) -> Deliver:
        if sink is None and self._connection:
            return self._connection.upload

        def deliver(events: list[Event]) -> int:
            if sink is None:
                raise Refused("there is no server and no `sink`", len(events))
            sink(events.copy())
            return len(events)

        return deliver

    def _start(self) -> None:
        self._outbox = self._recorder.outbox = Outbox(
            self._deliver, self._recorder.forget, self._queue_size, self._flush_interval, self._complain, self._clock
        )
        if self._connection:
            self._poller.start(self._connection, self._poll_interval)

    def _after_fork(self) -> None:
        """What was queued is the parent's to send."""
        self._poller.reset()
        self._start()

    def assign(
        self,
        key: str,
        unit: object,
        attributes: Attributes | None = None,
        *,
        default: str | None = None,
        sticky: StickyStore | None = None,
        expose: bool = True,
    ) -> Assignment:
        """The unit's variant of an experiment or a flag. Call it where the variants begin to differ.

        `default` is the variant when the key is unknown. With `expose=False` no exposure is logged.
        """
        rules, entry = self._poller.rules, None
        try:
            if rules is None:
                return Assignment(key, default, "no_config", _value=default)
            if (entry := rules.entries.get(key)) is None:
                self._complain("there is no experiment or flag %r, so it gives its default", key)
                return Assignment(key, default, "unknown_key", _value=default)
            store = self._sticky if sticky is None else sticky
            return entry.evaluate(unit, attributes or {}, store, self._expose if expose else None)
        except Exception as error:
            self._complain("%r could not be assigned, so it gives its default (%r)", key, error)
            return entry.fallback("error") if entry else Assignment(key, default, "error", _value=default)

    def track(
        self, event: str, unit: object, value: SupportsFloat | None = None, properties: Attributes | None = None
    ) -> None:
        """Records something that the unit did."""

        def fields() -> Event:
            if not isinstance(event, str) or not event:
                raise ValueError("the event has no name")
            if value is not None and as_number(value) is None:
                raise ValueError(f"the value {value!r} is not a finite number")
            optional = {"value": as_number(value), "properties": dict(properties) if properties else None}
            return {"event": event} | {name: given for name, given in optional.items() if given is not None}

        self._record("track", unit, fields)

    def link(self, anonymous: object, account: object, *, sticky: StickyStore | None = None) -> None:
        """At sign-in: the two ids are one unit. With a sticky store, the account keeps the visitor's variants."""
        self._record("link", account, lambda: {"alias": unit_text(anonymous)})
        rules, store = self._poller.rules, self._sticky if sticky is None else sticky
        try:
            if rules and store is not None:
                for experiment in rules.running.values():
                    experiment.carry(unit_text(anonymous), unit_text(account), store)
        except Exception as error:
            self._complain("variants could not be carried across a sign-in (%r)", error)

    def _record(self, kind: str, unit: object, fields: Callable[[], Event]) -> None:
        outbox, name = self._outbox, None
        try:
            name = unit_text(unit)
            event, size = sealed({"type": kind, "id": outbox.new_id(), "time": self._clock(), "unit": name} | fields())
        except Exception as error:
            outbox.drop(name)
            self._complain("a %s event was dropped: %s", kind, error)
        else:
            outbox.put_sized(event, size)

    def wait_until_ready(self, timeout: float = 5.0) -> bool:
        """Whether a configuration arrived in time."""
        return self._poller.ready.wait(timeout if self._connection else 0)

    @property
    def rules(self) -> Rules | None:
        """The last good configuration."""
        return self._poller.rules

    def config_script(self) -> Script:
        """A `<script>` element that holds the public configuration, so that a browser assigns before it paints."""
        try:
            if rules := self._poller.rules:
                return rules.script
        except Exception as error:
            self._complain("the configuration could not be written for a page (%r)", error)
        return as_script(None)

    def status(self) -> Status:
        outbox = self._outbox
        with outbox.lock:
            return Status(self._poller.age, outbox.queued, outbox.sent, outbox.dropped, self._complain.latest)

    def flush(self, timeout: float = 10.0) -> bool:
        """Whether everything that was queued was delivered in time. What was not is still tried."""
        return self._outbox.flush(timeout)

    def close(self) -> None:
        """Delivers what it can within `close_timeout`, and stops the threads. It is called at exit."""
        residents.discard(self)
        self._poller.stopped.set()
        self._outbox.close(self._close_timeout)

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
