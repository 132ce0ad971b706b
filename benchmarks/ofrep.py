"""OFREP beside an empty Starlette route, and its latency while a report is being computed. For Linux."""

import argparse
import itertools
import json
import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.intake import TWYMAN, free_port, wait_for
from benchmarks.ofrep_load import ask
from twyman.cli.remote import Remote

TARGET = 0.5
EXPERIMENT = {"variants": {"a": 50, "b": 50}, "control": "a", "targeting": {"country": ["US", "CA"]}}


@dataclass(frozen=True)
class Result:
    latencies: list[float]
    seconds: float
    cpu: float  # of the server's own process

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds

    @property
    def cost(self) -> float:
        return self.cpu / len(self.latencies)

    def line(self, name: str, empty: "Result") -> str:
        cuts = statistics.quantiles(self.latencies, n=100)
        speeds = f"{self.rate:12,.0f}{self.rate / empty.rate:8.2f}{self.cost * 1e6:9.1f}{empty.cost / self.cost:8.2f}"
        return f"{name:28}{speeds}{cuts[49] * 1e3:9.2f}{cuts[98] * 1e3:9.2f}"


@dataclass(frozen=True)
class Target:
    port: int
    pid: int
    key: str
    connections: int

    def measure(self, units: Iterator[int], goes_on: Callable[[], bool]) -> Result:
        began, cpu = time.perf_counter(), self._cpu()
        latencies = ask(self.port, self.key, units, self.connections, goes_on)
        return Result(latencies, time.perf_counter() - began, self._cpu() - cpu)

    def _cpu(self) -> float:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    options = _options()

    def timed(target: Target, units: Iterator[int]) -> Result:
        until = time.perf_counter() + options.seconds
        return target.measure(units, lambda: time.perf_counter() < until)

    with TemporaryDirectory() as folder:
        data, shop = Path(folder, "data"), Path(folder, "shop")
        subprocess.run([TWYMAN, "simulate", shop, "--units", str(options.units)], check=True, capture_output=True)
        key = subprocess.check_output([TWYMAN, "keys", "create", "--dir", data, "--scope", "admin"], text=True).strip()
        with _serving([sys.executable, Path(__file__).with_name("ofrep_empty.py")], key, options.connections) as target:
            empty = timed(target, itertools.count())
        with _serving(
            [TWYMAN, "serve", "--dir", data, "--allow-folder", shop, "--port"], key, options.connections
        ) as target:
            remote = Remote(f"http://127.0.0.1:{target.port}", key)
            remote.post("apply", text=json.dumps({"experiments": {"checkout": EXPERIMENT}}))
            remote.post("experiments", "checkout", "start")  # while there is no metric, so that it needs no OEC
            remote.post("apply", text=(shop / "twyman.yaml").read_text())
            [past] = [each["key"] for each in remote.get("experiments") if each["state"] == "draft"]
            first = timed(target, itertools.count())
            returning = timed(target, itertools.cycle(range(1000)))
            with ThreadPoolExecutor(1) as pool:
                report = pool.submit(remote.download, "experiments", past, "report")
                busy = target.measure(itertools.cycle(range(1000)), lambda: not report.done())
                report.result()

    print(f"{options.seconds:g} s each, {options.connections} connections, {os.cpu_count()} {platform.machine()} cores")
    print(f"{'':28}{'requests/s':>12}{'ratio':>8}{'CPU µs':>9}{'ratio':>8}{'p50 ms':>9}{'p99 ms':>9}")
    results = {
        "empty route": empty,
        "returning units": returning,
        "new units, each logged": first,
        "during a report": busy,
    }
    print(*(result.line(name, empty) for name, result in results.items()), sep="\n")
    print(f"The report on {options.units:,} units took {busy.seconds:.1f} s under this load.")
    for name, result in [("returning", returning), ("new", first)]:
        print(
            f"For {name} units, the target of {TARGET}x is {'met' if result.rate >= TARGET * empty.rate else 'missed'}."
        )


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ofrep", description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="how long to ask, in each case")
    parser.add_argument("--connections", type=int, default=32)
    parser.add_argument("--units", type=int, default=200_000, help="in the experiment that is reported on")
    return parser.parse_args()


@contextmanager
def _serving(command: list[str | Path], key: str, connections: int) -> Iterator[Target]:
    """The port is added to the command."""
    port = free_port()
    with subprocess.Popen([*command, str(port)]) as server:
        try:
            wait_for(server, port)
            yield Target(port, server.pid, key, connections)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
