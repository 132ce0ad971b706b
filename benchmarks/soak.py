"""Soaks servers with traffic, reports, pages and restarts: memory must stay flat, and each event count once."""

import argparse
import json
import signal
import statistics
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow.parquet as pq
from scipy.stats import theilslopes

from benchmarks.abort_server import Server
from benchmarks.soak_server import WORKER, Restartable, processes
from benchmarks.soak_traffic import EVENTS_A_USER, EXPERIMENT, REMOTE, SPEC, Traffic
from twyman.service import sessions
from twyman.service.platform import system_clock
from twyman.store import people
from twyman.store.folder import DataFolder

# Each life's share of the time, and what ends it. Two are long, so that growth can show.
LIVES = (
    (0.05, signal.SIGKILL),
    (0.45, signal.SIGKILL),
    (0.05, signal.SIGTERM),
    (0.05, signal.SIGKILL),
    (0.40, signal.SIGTERM),
)
_ARMS = ("control", "treatment")
_SAMPLE_SECONDS = 5
_AGE = "seconds"  # of a life, at a sample
_UNSAFE_SECONDS = 2  # before a kill, in which OFREP's exposures may still be in memory on a busy machine
_WARM_SECONDS = 300  # by then a server has shown every page and made two reports
# A process may keep this much: OFREP remembers whom it has logged, and the watch holds units and the latest events.
_BYTES_A_ROW, _NOISE_MIB = 100, 4


@dataclass
class Life:
    """A stretch of time, which ends with a signal to the leader."""

    end: signal.Signals
    seconds: float
    pid: int = 0
    ended: float = 0
    held: defaultdict[str, list[dict[str, float]]] = field(default_factory=lambda: defaultdict(list))  # by part


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, help="of serving, without the restarts")
    parser.add_argument("--rate", type=float, default=100, help="events and exposures a second")
    parser.add_argument("--database", metavar="URL", help="an empty PostgreSQL database (default: SQLite)")
    parser.add_argument("--servers", type=int, default=1, help="that share the database")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="an empty folder for the data and the server's log")
    options = parser.parse_args()
    if options.servers < 1 or (options.servers > 1 and not options.database):
        parser.error("--servers must be 1, or more with --database.")
    with TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        faults = soak(folder, options.database, options.minutes * 60, options.rate, options.servers)
    sys.exit("\n".join(faults) if faults else print("Every acknowledged event is counted once."))


def soak(folder: Path, database: str | None, seconds: float, rate: float, count: int = 1) -> list[str]:
    """Prints the figures, and returns the faults."""
    server, *_ = servers = [Restartable(folder, database) for _ in range(count)]
    api = Server(server.url, server.command("keys", "create", "--scope", "admin"))
    cookie, lives = _sign_in(server.data, database), []
    with ExitStack() as stack:
        for each in servers:
            each.start()
            stack.callback(each.stop, signal.SIGTERM)
        api.post("/v1/apply", text=json.dumps(SPEC))
        for key in (EXPERIMENT, REMOTE):
            api.post(f"/v1/experiments/{key}/start")
        traffic = Traffic([each.url for each in servers], api.key, cookie, rate)
        with ThreadPoolExecutor(len(clients := traffic.clients())) as pool:
            running = [pool.submit(client) for client in clients]
            try:
                for share, end in LIVES:
                    lives.append(_live(servers, Life(end, share * seconds)))
            finally:
                traffic.stopping.set()
        for client in running:
            client.result()
        traffic.close()
        (folder / "report.json").write_bytes(report := traffic.report().raise_for_status().content)
    server.command("backup", folder / "backup")
    print("Replies:", ", ".join(f"{name} {status}: {n:,}" for (name, status), n in sorted(traffic.replies.items())))
    return [
        *_miscounts(traffic, folder / "backup", lives),
        *_misreports(traffic, json.loads(report)),
        *(fault for life in lives for fault in _leaks(life, rate)),
        *(f"{name} got status {status}." for name, status in traffic.replies if status not in (200, 429, 503)),
        *(f"A {name} outlived its server." for life in lives for name, _ in processes(life.pid)),
        *(["The server's log has a traceback."] if "Traceback" in server.log.read_text() else []),
    ]


def _sign_in(data: Path, url: str | None) -> str:
    with closing(DataFolder(data).open_database(url)) as database, database.writing() as connection:
        people.add(connection, email := "admin@example.org", "Admin", "admin")
        return sessions.begin(connection, email, sessions.Browser("", "127.0.0.1", ""), system_clock(), "password")


def _live(servers: list[Restartable], life: Life) -> Life:
    until = time.monotonic() + life.seconds
    while (left := until - time.monotonic()) > 0:
        time.sleep(min(left, _SAMPLE_SECONDS))
        age = life.seconds + time.monotonic() - until
        for number, server in enumerate(servers, 1):
            for name, held in processes(server.pid):
                life.held[f"{name} {number}" if servers[1:] and name != WORKER else name].append(held | {_AGE: age})
        life.held["folders, MiB"].append(servers[0].folders())
    leader = next((each for each in servers if each.leads), servers[0])
    life.pid, life.ended = leader.pid, time.monotonic()
    leader.stop(life.end)
    print(_described(life), flush=True)
    leader.start()
    return life


def _described(life: Life) -> str:
    lines = [f"{life.seconds / 60:.1f} minutes, then {life.end.name} to the leader. The median of each quarter:"]
    for name, samples in life.held.items():
        if name == WORKER:  # they come and go
            figures = f"at most {max(each['MiB'] for each in samples):.0f} MiB"
        else:
            figures = "   ".join(_trend(samples, measure) for measure in samples[0] if measure != _AGE)
        lines.append(f"  {name:14}{figures}")
    for name, (warming, growth) in _gains(life).items():
        lines.append(f"  {name:14}{warming:+.1f} MiB in the first {_WARM_SECONDS / 60:g} minutes, then {growth:+.1f}")
    return "\n".join(lines)


def _gains(life: Life) -> dict[str, tuple[float, float]]:
    """Each lasting process's MiB of warm-up and of growth, if the life was long enough to tell them apart.

    Growth is the median slope over the rest of the life, which a report or a merge in progress does not sway.
    """
    found = {}
    for name, samples in life.held.items() if life.seconds >= 2 * _WARM_SECONDS else ():
        warm = [each for each in samples if each.get(_AGE, 0) >= _WARM_SECONDS]
        if name != WORKER and len(warm) > 1:
            line = theilslopes([each["MiB"] for each in warm], [each[_AGE] - _WARM_SECONDS for each in warm])
            found[name] = line.intercept - samples[0]["MiB"], line.slope * (life.seconds - _WARM_SECONDS)
    return found


def _leaks(life: Life, rate: float) -> list[str]:
    allowed = _NOISE_MIB + _BYTES_A_ROW * rate * (life.seconds - _WARM_SECONDS) / 2**20
    return [
        f"Once warm, the {name} grew by {growth:.1f} MiB. The rows that it may keep and noise explain {allowed:.1f}."
        for name, (_, growth) in _gains(life).items()
        if growth > allowed
    ]


def _trend(samples: list[dict[str, float]], measure: str) -> str:
    values = [each[measure] for each in samples]
    quarters = [values[len(values) * n // 4 : len(values) * (n + 1) // 4] for n in range(4)]
    return f"{measure} " + " ".join(f"{round(statistics.median(each), 1):g}" for each in quarters if each)


def _miscounts(traffic: Traffic, backup: Path, lives: list[Life]) -> list[str]:
    def stored(kind: str, column: str) -> Counter[Any]:
        files = backup.glob(f"**/production/{kind}/*/*.parquet")
        return Counter(value for path in files for value in pq.ParquetFile(path).read([column])[column].to_pylist())

    kills = [life.ended for life in lives if life.end == signal.SIGKILL]
    unsafe = {unit for unit, at in traffic.remote.items() if any(abs(at - kill) < _UNSAFE_SECONDS for kill in kills)}
    events, units = stored("events", "value"), stored("exposures", "user_id")
    print(
        f"Acknowledged: {len(traffic.events):,} events, {len(traffic.units):,} exposures of SDKs and "
        f"{len(traffic.remote):,} of OFREP, of which {len(unsafe - units.keys())} were in memory at a kill."
    )
    wrong = {
        "events are lost": traffic.events - events.keys(),
        "events were never sent": events.keys() - traffic.events,
        "events are doubled": {serial for serial, times in events.items() if times > 1},
        "exposures are lost": (traffic.units | traffic.remote.keys()) - unsafe - units.keys(),
        "exposures are doubled": {unit for unit in traffic.units if units[unit] > 1},
    }
    return [f"{len(found):,} {what}." for what, found in wrong.items() if found]


def _misreports(traffic: Traffic, report: dict[str, Any]) -> list[str]:
    row = next(each for each in report["results"] if each["metric"] == "actions" and not each["segment"])
    units = sum(row["units"][arm] for arm in _ARMS)
    events = round(sum(row["units"][arm] * row["raw"][arm] for arm in _ARMS))
    if (units, events) == (len(traffic.units), len(traffic.units) * EVENTS_A_USER):
        return []
    return [f"The last report has {units:,} units and {events:,} events."]


if __name__ == "__main__":
    main()
