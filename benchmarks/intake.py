"""Durable intake in batches of 100, with compaction running, beside a bare collector that only parses and commits."""

import argparse
import os
import platform
import resource
import shlex
import socket
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq

from benchmarks.intake_load import Load, send

TARGET = 100_000
TWYMAN = str(Path(sys.executable).with_name("twyman"))
BARE = shlex.join([sys.executable, str(Path(__file__).with_name("intake_bare.py"))]) + " {dir} {port}"


@dataclass(frozen=True)
class Result:
    load: Load
    seconds: float  # until the server has stopped, and so has emptied its queue
    cpu: float  # of the server and its children, start-up included
    stored: int

    def line(self, name: str) -> str:
        events, p99 = self.load.events, statistics.quantiles(self.load.latencies, n=100)[-1]
        rates = f"{events / self.load.seconds:14,.0f}{events / self.seconds:14,.0f}"
        return f"{name:8}{rates}{self.cpu / events * 1e6:16.2f}{p99 * 1e3:9.0f}{self.load.refused:7}"


def main() -> None:
    options = _options()
    bare = _run(BARE, "none", options)
    ours = _run(options.command, options.key, options)
    if ours.stored != ours.load.events:
        sys.exit(f"{ours.load.events:,} events were acknowledged, and {ours.stored:,} are in Parquet.")
    print(f"{options.seconds:g} s, {options.connections} connections, {os.cpu_count()} {platform.machine()} cores")
    print(f"{'':8}{'answered/s':>14}{'finished/s':>14}{'CPU µs/event':>16}{'p99 ms':>9}{'429s':>7}")
    print(bare.line("bare"), ours.line("Twyman"), sep="\n")
    rate = ours.stored / ours.seconds
    print(
        f"All {ours.stored:,} events are in Parquet, at {rate / (bare.load.events / bare.seconds):.2f}x the bare rate."
    )
    print(f"The target of {TARGET:,} a second is {'met' if rate >= TARGET else 'missed'}.")


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.intake", description=__doc__)
    serve = shlex.quote(TWYMAN) + " serve --dir {dir} --port {port}"
    parser.add_argument("--command", default=serve, help="starts the server, with {dir} and {port} filled in")
    parser.add_argument("--key", help="a key that the server takes (default: one from `twyman keys create`)")
    parser.add_argument("--seconds", type=float, default=20, help="how long to send")
    parser.add_argument("--connections", type=int, default=32)
    return parser.parse_args()


def _run(command: str, key: str | None, options: argparse.Namespace) -> Result:
    with TemporaryDirectory() as folder:
        create = [TWYMAN, "keys", "create", "--dir", folder, "--scope", "ingest"]
        key = key or subprocess.check_output(create, text=True).strip()
        port, cpu = free_port(), _cpu_of_children()
        with subprocess.Popen([word.format(dir=folder, port=port) for word in shlex.split(command)]) as server:
            try:
                wait_for(server, port)
                load = send(port, key, options.seconds, options.connections)
            finally:
                stopping = time.perf_counter()
                server.terminate()
        seconds = load.seconds + time.perf_counter() - stopping
        stored = sum(pq.read_metadata(path).num_rows for path in Path(folder).rglob("*.parquet"))
        return Result(load, seconds, _cpu_of_children() - cpu, stored)


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_for(server: subprocess.Popen[bytes], port: int) -> None:
    while server.poll() is None:
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.1)
    sys.exit(f"The server ended with status {server.returncode}.")


if __name__ == "__main__":
    main()
