"""Real servers on one database, and traffic that keeps coming at them."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count

import httpx
import pyarrow.dataset as ds

from pilot.shop import HERE, METRICS, PLAN
from server.running import bearer, eventually, running
from services.postgres import PASSWORD
from twyman.store.events import open_log
from twyman_sdk.rules import Rules

STEPS = [f"{share}%" for share in range(20, 101, 10)]
RAMPED = PLAN | {"ramp": [{"share": share, "hold": "1s", "units": 10} for share in STEPS]}
_QUIET = json.dumps({"aa": {"enabled": False}, "digest": {"enabled": False}})


class Crowd:
    def __init__(self, folder, database, log, stack):
        self._folder, self._database, self._log, self._stack = folder, database, log, stack
        self._numbers = count()
        self.started, self.acknowledged = [], set()

    @property
    def alive(self):
        return [each for each in self.started if each.process.poll() is None]

    def start(self, name):
        (folder := self._folder / name).mkdir(exist_ok=True)
        (folder / "operator.yaml").write_text(_QUIET)
        options = ["--log", self._log] if self._log else []
        self.started.append(self._stack.enter_context(running(folder, *options, database=self._database)))
        eventually(lambda: self.started[-1].get("/v1/config").is_success)  # it has heard of its key
        return self.started[-1]

    def pair(self, *names):
        """The leader and a follower."""
        both = [self.start(name) for name in names]
        both.remove(leader := self.leader())
        return leader, both[0]

    def leader(self, *among):
        """Once it is the only one."""

        def only():
            found = [each for each in among or self.alive if each.http.get("/health").json()["scheduler"]]
            return len(found) == 1 and found[0]

        return eventually(only)

    def run(self, server, key, plan=PLAN):
        server.apply(json.dumps({"metrics": METRICS, "experiments": {key: plan}}))
        assert server.post(f"/v1/experiments/{key}/start").status_code == 200
        eventually(lambda: all(key in self._rules(each).running for each in self.alive))

    def _rules(self, server):
        return Rules(server.get("/v1/config").json())

    def exposures(self, server, key, each_arm):
        """Of new units, as many in each arm, so that no salt can raise an alarm."""
        rules, arms = self._rules(server), {"control": [], "green": []}
        while key in rules.running and min(map(len, arms.values())) < each_arm:
            if (got := rules.evaluate(key, unit := f"u{next(self._numbers)}", None)).enrolled:
                shown = {"experiment": key, "variant": got.variant, "version": got.version}
                arms[got.variant].append({"type": "exposure", "unit": unit} | shown)
        return [event for events in arms.values() for event in events[:each_arm]]

    def send(self, server, events):
        """Whether they were acknowledged."""
        for event in events:
            event.setdefault("id", f"e{next(self._numbers)}")
        with suppress(httpx.TransportError):
            answer = server.http.post("/v1/events", json={"events": events}, headers=bearer(server.admin), timeout=3)
            assert answer.is_success or answer.status_code == 503, answer.text
            if answer.is_success:
                self.acknowledged.update(event["id"] for event in events)
                return True
        return False

    def deliver(self, server, events):
        eventually(lambda: self.send(server, events))

    @contextmanager
    def load(self, key):
        """As from behind a balancer: what one server does not take goes to the next."""
        stopping, turns = threading.Event(), count()

        def visit():
            events = []
            while not stopping.wait(0.03):
                alive = self.alive
                server = alive[next(turns) % len(alive)]
                with suppress(httpx.TransportError):
                    if not events:
                        events = self.exposures(server, key, 2)
                        events += tracks("purchase", events)
                    events = [] if self.send(server, events) else events

        with ThreadPoolExecutor(2) as pool:
            visitors = [pool.submit(visit) for _ in range(2)]
            try:
                yield
            finally:
                stopping.set()
        for each in visitors:
            each.result()

    def actions(self, server, key):
        """The server's own, the oldest first."""
        entries = server.get("/v1/audit", subject=f"experiments.{key}").json()
        return [each for each in reversed(entries) if each["actor"] == "twyman"]

    def stored(self, name):
        """A column of every kind of event."""
        folder = self.started[0].folder / "collected"
        with closing(open_log(folder, database=self._database, location=self._log)) as log, log.snapshot(HERE) as logs:
            columns = [ds.dataset(path).to_table([name])[name] for path in logs.paths.values()]
        return [each for column in columns for each in column.to_pylist()]

    def require_every_event_once(self):
        stored = self.stored("event_id")
        assert len(stored) == len(set(stored)) and self.acknowledged <= set(stored) and self.acknowledged


def tracks(name, exposures, variant=None):
    chosen = [each for each in exposures if variant in (None, each["variant"])]
    return [{"type": "track", "event": name, "unit": each["unit"]} for each in chosen]


@contextmanager
def crowd_on(folder, database, log=None):
    with ExitStack() as stack:
        crowd = Crowd(folder, database, log, stack)
        try:
            yield crowd
        finally:
            print(*(each.log for each in crowd.started), sep="\n")  # which pytest shows with a failure
        assert not any(PASSWORD in each.log for each in crowd.started)
