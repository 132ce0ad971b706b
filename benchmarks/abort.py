"""Seconds from a harmful treatment's first exposure until the Python SDK stops serving it, with nobody acting."""

import argparse
import itertools
import json
import os
import platform
import random
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from benchmarks.abort_server import Server, serving
from twyman_sdk import Client

TARGET = 60
USERS_A_SECOND = 100
ERRORS = {"control": 0.02, "treatment": 0.2}
HARMFUL, HEAVY = "harmful", "heavy"

_ACTIONS = 40  # each is a metric of the heavy scorecard, and of some other experiments
_EVENTS_A_USER = 10


@dataclass(frozen=True)
class Outcome:
    seconds: float
    treated: int
    scorecards: int  # that were in progress meanwhile
    also_stopped: list[str]  # healthy experiments


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.abort", description=__doc__)
    parser.add_argument("--experiments", type=int, default=50, help="running in the second scene")
    parser.add_argument("--history", type=int, default=200_000, help="users in its scorecard, with ten events each")
    options = parser.parse_args()
    print(
        f"Errors rise from 2% to 20%, at {USERS_A_SECOND} users a second. {os.cpu_count()} {platform.machine()} cores"
    )
    slowest = 0.0
    for label, others, history in [
        ("Alone", 0, 0),
        (f"{options.experiments} experiments and a scorecard", options.experiments - 1, options.history),
    ]:
        found = measure(others, history)
        slowest = max(slowest, found.seconds)
        print(
            f"{label}: not served after {found.seconds:.1f} s and {found.treated:,} treated users. "
            f"Scorecards in progress: {found.scorecards}. Healthy experiments stopped: {len(found.also_stopped)}."
        )
    print(f"The target of {TARGET} s is {'met' if slowest <= TARGET else 'missed'}.")


def measure(others: int, history: int, patience: float = 300) -> Outcome:
    """With `others` healthy experiments, of which the first has a scorecard over `history` users."""
    healthy = [HEAVY, *(f"other-{n}" for n in range(1, others))][:others]
    with serving() as server, ExitStack() as stack:
        server.post("/v1/apply", text=json.dumps(_spec(healthy)))
        for key in [*healthy, HARMFUL]:
            server.post(f"/v1/experiments/{key}/start")
        begun: list[float] = []
        if history:
            _fill(server, history)
            stack.enter_context(_scorecards(server, begun))
        client = stack.enter_context(Client(url=server.url, key=server.key))
        if not client.wait_until_ready(patience):
            sys.exit("The SDK got no configuration.")
        seconds, treated = _serve(client, healthy, patience)
        stopped = [key for key in healthy if not client.assign(key, "anyone", expose=False).enrolled]
        return Outcome(seconds, treated, len(begun), stopped)


def _serve(client: Client, healthy: list[str], patience: float) -> tuple[float, int]:
    """Every user enters every experiment."""
    draw, began, treated = random.Random(0), time.monotonic(), 0
    for number in itertools.count():
        time.sleep(max(began + number / USERS_A_SECOND - time.monotonic(), 0))
        user = f"user-{number}"
        assignment = client.assign(HARMFUL, user)
        if not assignment.enrolled:
            break
        if time.monotonic() - began > patience:
            sys.exit(f"The treatment is still served after {patience:g} s.")
        treated += assignment.variant == "treatment"
        for key in healthy:
            client.assign(key, user)
        client.track("request", user, properties={"failed": draw.random() < ERRORS[str(assignment.variant)]})
        client.track(f"action{draw.randrange(_ACTIONS)}", user, draw.lognormvariate(0, 1))
    return time.monotonic() - began, treated


def _spec(healthy: list[str]) -> dict[str, Any]:
    metrics: dict[str, Any] = {
        "errors": {"kind": "count", "where": "event = 'request' and failed", "goal": "decrease"},
        "requests": {"kind": "count", "where": "event = 'request'"},
        "error_rate": {"kind": "ratio", "numerator": "errors", "denominator": "requests", "goal": "decrease"},
    }
    for n in range(_ACTIONS):
        metrics[f"did{n}"] = {"kind": "conversion", "where": f"event = 'action{n}'"}
        metrics[f"spent{n}"] = {"kind": "sum", "value": "value", "where": f"event = 'action{n}'"}
    plan = {"variants": dict.fromkeys(ERRORS, 50), "control": "control", "guardrails": ["error_rate"]}
    experiments = {key: plan | {"oec": [f"did{n % _ACTIONS}"]} for n, key in enumerate([HARMFUL, *healthy])}
    if healthy:
        experiments[HEAVY] |= {
            "diagnostics": [f"spent{n}" for n in range(_ACTIONS)],
            "segments": ["country", "browser"],
        }
    return {"metrics": metrics, "experiments": experiments}


def _fill(server: Server, users: int) -> None:
    draw = random.Random(1)
    for first in range(0, users, 200):
        events: list[dict[str, Any]] = []
        for number in range(first, min(first + 200, users)):
            unit, attributes = (
                f"earlier-{number}",
                {"country": f"c{draw.randrange(12)}", "browser": draw.choice("abcde")},
            )
            seen = {"experiment": HEAVY, "variant": draw.choice(list(ERRORS)), "attributes": attributes}
            events.append({"type": "exposure", "unit": unit} | seen)
            events += [
                {"type": "track", "unit": unit, "event": f"action{draw.randrange(_ACTIONS)}", "value": draw.random()}
                for _ in range(_EVENTS_A_USER)
            ]
        server.post("/v1/events", events=events)


@contextmanager
def _scorecards(server: Server, begun: list[float]) -> Iterator[None]:
    """One full scorecard after another."""
    stopping = threading.Event()

    def repeat() -> None:
        while not stopping.is_set():
            begun.append(time.monotonic())
            server.get(f"/v1/experiments/{HEAVY}/report")

    with ThreadPoolExecutor(1) as pool:
        repeating = pool.submit(repeat)
        try:
            yield
        finally:
            stopping.set()
        repeating.result()


if __name__ == "__main__":
    main()
