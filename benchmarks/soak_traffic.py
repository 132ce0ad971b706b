"""A server's clients, which keep a ledger of what it has acknowledged. Every event's value is its serial number."""

import itertools
import random
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import Any

import httpx

from twyman_sdk import Client

EXPERIMENT, REMOTE = "checkout", "remote"
EVENTS_A_USER = 4

_PLAN = {"variants": {"control": 1, "treatment": 1}, "control": "control", "oec": ["actions"], "segments": ["country"]}
SPEC = {
    "metrics": {
        "actions": {"kind": "count"},
        "errors": {"kind": "count", "where": "failed", "goal": "decrease"},
    },
    "experiments": {EXPERIMENT: _PLAN | {"guardrails": ["errors"]}, REMOTE: _PLAN},
}
_PAGES = (
    *("experiments", "flags", "metrics", "health", "scheduler", "alerts", "audit", "events", "programme"),
    *(f"experiments/{EXPERIMENT}{tab}" for tab in ("", "/results", "/plan", "/timeline")),
)
_SDKS = 3


class Traffic:
    def __init__(self, urls: Sequence[str], key: str, cookie: str, rate: float) -> None:
        self.events: set[int] = set()
        self.units: set[str] = set()  # that an SDK enrolled
        self.remote: dict[str, float] = {}  # those that OFREP enrolled, and when
        self.replies: Counter[tuple[str, int]] = Counter()  # by client and status
        headers = {"Authorization": f"Bearer {key}", "Cookie": f"twyman_session={cookie}"}
        self._http = httpx.Client(headers=headers, timeout=600, trust_env=False)
        self._sdks = [Client(url=urls[n % len(urls)], key=key) for n in range(_SDKS)]
        self._urls = itertools.cycle(urls)  # as behind a balancer
        self._serials, self._draw, self._rate = itertools.count(1), random.Random(0), rate
        self._batches: deque[dict[str, Any]] = deque(maxlen=1000)
        self._pages = itertools.cycle(_PAGES)
        self.stopping = threading.Event()

    def clients(self) -> list[Callable[[], None]]:
        """Each runs until `stopping`. Half of the rows come from SDKs, 40% from Segment's API and 10% from OFREP."""
        seconds = {
            self._visit: (EVENTS_A_USER + 1) / (0.5 * self._rate),
            self._batch: 1,
            self._evaluate: 1 / (0.1 * self._rate),
            self._retry: 3,
            self._load_page: 3,
            self.report: 120,
        }
        return [self._repeater(work, every) for work, every in seconds.items()]

    def close(self) -> None:
        for sdk in self._sdks:
            if not sdk.flush(600) or sdk.status().dropped:
                raise SystemExit(f"An SDK could not deliver: {sdk.status()}")
            sdk.close()

    def report(self) -> httpx.Response:
        return self._request("reports", f"/v1/experiments/{EXPERIMENT}/report")

    def _repeater(self, work: Callable[[], object], seconds: float) -> Callable[[], None]:
        def repeat() -> None:
            due = time.monotonic() + seconds
            while not self.stopping.wait(due - time.monotonic()):
                work()
                due = max(due + seconds, time.monotonic() - 1)

        return repeat

    def _request(self, client: str, path: str, body: object = None) -> httpx.Response:
        """Tries again, as a client does, until a server has answered for good."""
        while True:
            try:
                reply = self._http.request("POST" if body else "GET", next(self._urls) + path, json=body)
            except httpx.TransportError:
                pass
            else:
                self.replies[client, reply.status_code] += 1
                if reply.status_code not in (408, 429, 503):
                    return reply
            time.sleep(1)

    def _properties(self) -> dict[str, Any]:
        return {"failed": self._draw.random() < 0.02, "sku": f"sku-{self._draw.randrange(10**6)}"}

    def _visit(self) -> None:
        sdk, unit = self._draw.choice(self._sdks), f"user-{next(self._serials)}"
        if sdk.assign(EXPERIMENT, unit, {"country": self._draw.choice(["US", "FR", "JP"])}).enrolled:
            self.units.add(unit)
            for serial in itertools.islice(self._serials, EVENTS_A_USER):
                sdk.track("action", unit, serial, self._properties())
                self.events.add(serial)  # `close` holds the SDK to delivering it

    def _batch(self) -> None:
        serials = list(itertools.islice(self._serials, max(round(0.4 * self._rate), 1)))
        common = {"type": "track", "event": "action", "userId": f"visitor-{serials[0]}"}
        messages = [common | {"messageId": f"m{n}", "properties": self._properties() | {"value": n}} for n in serials]
        if self._request("Segment", "/v1/batch", batch := {"batch": messages}).is_success:
            self.events.update(serials)
            self._batches.append(batch)

    def _retry(self) -> None:
        """A batch that was acknowledged, perhaps before a restart, whose reply is as good as lost."""
        if self._batches:
            self._request("retries", "/v1/batch", self._draw.choice(self._batches))

    def _evaluate(self) -> None:
        context = {"targetingKey": (unit := f"remote-{next(self._serials)}"), "country": "US"}
        reply = self._request("OFREP", f"/ofrep/v1/evaluate/flags/{REMOTE}", {"context": context})
        if reply.is_success and reply.json()["metadata"]["enrolled"]:
            self.remote[unit] = time.monotonic()

    def _load_page(self) -> None:
        self._request("pages", f"/app/production/{next(self._pages)}")
