"""The list of 1,000 experiments, and a scorecard of 1,000 metrics, in Chromium: `python -m benchmarks.pages`."""

import json
import random
import shutil
import statistics
import subprocess
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from playwright.sync_api import Browser, sync_playwright

import twyman
from benchmarks.intake import TWYMAN, free_port, wait_for
from twyman.lifecycle.run import Run
from twyman.lifecycle.served import Served
from twyman.scorecard import Period, Scorecard, Verdict
from twyman.service import apply, environments, headlines, keeping, sessions
from twyman.service.analyst import Computed
from twyman.service.installation import opened
from twyman.service.packing import pack
from twyman.service.platform import Actor, Platform
from twyman.service.sessions import Browser as Device
from twyman.store import people, runs
from twyman.store.scorecards import Place

EXPERIMENTS = METRICS = 1000
SEGMENT_VALUES = 20
LOADS = 5
MOST_SECONDS = 1.0

_ACTOR = Actor("benchmark", environments.FIRST)
_LARGE = "experiment-0"


def large_scorecard() -> Scorecard:
    """A real analysis of 20 metrics, with its rows repeated under other names."""
    rng, units = np.random.default_rng(0), 8000
    columns = {f"metric{n}": rng.lognormal(0, 1, units) for n in range(20)}
    segments = {"country": [f"c{n}" for n in rng.integers(0, SEGMENT_VALUES, units)]}
    table = pa.table({"variant": rng.choice(["control", "treatment"], units), **segments, **columns})
    card = twyman.analyze(table, variant="variant", oec="metric0", metrics=list(columns)[1:], segments="country")
    copies = [f"_{n}" * bool(n) for n in range(METRICS // len(columns))]
    metrics = [
        replace(each, name=each.name + end, role="diagnostic" if end else each.role)
        for end in copies
        for each in card.metrics
    ]
    results = [replace(each, metric=each.metric + end) for end in copies for each in card.results]
    return replace(card, experiment=_LARGE, metrics=tuple(metrics), results=tuple(results))


def fill(platform: Platform) -> str:
    """Each experiment has ended and has a scorecard. Gives the cookie of an admin."""
    card, now, draw = large_scorecard(), platform.clock(), random.Random(0)
    began, ended = now - timedelta(days=30), now - timedelta(days=16)
    card = replace(card, period=Period(began, ended))
    metrics = {each.name: {"kind": "count", "where": f"event = '{each.name}'"} for each in card.metrics}
    plan = {"variants": {"control": 1, "treatment": 1}, "control": "control", "oec": ["metric0"], "duration": "14d"}
    plans = {f"experiment-{n}": plan | {"description": f"The idea numbered {n}"} for n in range(EXPERIMENTS)}
    plans[_LARGE] |= {"diagnostics": list(metrics)[1:]}
    environments.create(platform, _ACTOR)
    apply.apply(platform, _ACTOR, json.dumps({"metrics": metrics, "experiments": plans}))
    with platform.change(_ACTOR, "") as change:
        for key in plans:
            definition = {"metrics": {"metric0": metrics["metric0"]}, "experiments": {key: plans[key]}}
            run = Run(key, Served("stopped", version=1, salt=key), definition, began, ended, change.revision)
            runs.add(change.connection, change.environment, run)
            change.record("stop", f"experiments.{key}", run=1)
    for key in plans:
        verdict = Verdict(draw.choice(["ship", "flat", "inconclusive"]), "It has run its plan.")
        own = card if key == _LARGE else replace(card, metrics=(), results=(), verdicts={"treatment": verdict})
        found = Computed(b"", zlib.compress(pack(own)), headlines.headline(own, now, {}, is_warm_up=False), [], {})
        attempt = keeping.Attempt(Place(_ACTOR.environment, key, 1), now, change.revision, (), "", is_full=True)
        keeping.succeed(platform, attempt, found)
    with platform.database.writing() as connection:
        people.add(connection, "admin@example.org", "Admin", "admin")
        return sessions.begin(connection, "admin@example.org", Device("", "127.0.0.1", ""), now, "password")


@contextmanager
def serving(folder: Path) -> Iterator[tuple[str, int]]:
    port = free_port()
    with subprocess.Popen([TWYMAN, "serve", "--dir", folder, "--port", str(port)]) as process:
        try:
            wait_for(process, port)
            yield f"http://127.0.0.1:{port}", process.pid
        finally:
            process.terminate()


def cpu_seconds(pid: int) -> float:
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, ticks)) / 100


def load(browser: Browser, url: str, cookie: str, pid: int, usable: str) -> tuple[float, float, float]:
    """With an empty cache, until the scripts have run and a frame is drawn: in all, and the CPU time of each side."""
    with browser.new_context() as context:
        context.add_cookies([{"name": "twyman_session", "value": cookie, "url": url.partition("/app")[0]}])
        page = context.new_page()
        tools = context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        server, began = cpu_seconds(pid), time.perf_counter()
        page.goto(url)
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        elapsed, server = time.perf_counter() - began, cpu_seconds(pid) - server
        spent = {each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]}
        assert page.get_by_text(usable).is_visible(), f"{url} does not show '{usable}'."
        return elapsed, server, spent["TaskDuration"]


def main() -> None:
    pages = {
        f"The list of {EXPERIMENTS:,} experiments": ("experiments", f"All ({EXPERIMENTS:,})"),
        f"A scorecard of {METRICS:,} metrics": (f"experiments/{_LARGE}", f"{METRICS:,} metrics"),
    }
    with TemporaryDirectory() as scratch:
        with opened(folder := Path(scratch, "data")) as here:
            cookie = fill(here.platform)
        with serving(folder) as (url, pid), sync_playwright() as driver:
            browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
            print(f"Seconds until usable. The target is {MOST_SECONDS:g}. Each metric has {SEGMENT_VALUES} segments.")
            print(f"{'':32}{'first':>8}{'median':>8}{'server CPU':>12}{'browser CPU':>13}")
            for title, (path, usable) in pages.items():
                address = f"{url}/app/{_ACTOR.environment}/{path}"
                loads = [load(browser, address, cookie, pid, usable) for _ in range(LOADS)]
                elapsed, server, client = map(statistics.median, zip(*loads, strict=True))
                print(f"{title:32}{loads[0][0]:8.2f}{elapsed:8.2f}{server:12.2f}{client:13.2f}")


if __name__ == "__main__":
    main()
