"""The Python SDK's cost beside its peers, its memory over many units, and the evenness of its splits."""

import argparse
import json
import os
import resource
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import combinations
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from benchmarks.peer_environment import peer_python
from benchmarks.sdk_timing import COUNTRIES, KEY, fastest, twyman
from twyman.lifecycle.configuration import configuration
from twyman.lifecycle.served import Served
from twyman.spec.load import from_mapping
from twyman_sdk import Client
from twyman_sdk.hashing import BUCKETS, bucketer

ROOT = Path(__file__).parents[1]


def _config(keys: list[str]) -> dict[str, Any]:
    experiment = {"variants": {"a": 50, "b": 50}, "control": "a", "targeting": {"country": COUNTRIES}}
    project = from_mapping({"experiments": dict.fromkeys(keys, experiment)}).project
    return configuration(project, dict.fromkeys(keys, Served("running")), public=False, environment="production")


def peers(options: argparse.Namespace) -> None:
    output = subprocess.check_output(
        [peer_python(options.peer_python), "-m", "benchmarks.sdk_peers"],
        input=json.dumps(_config([KEY])).encode(),
        env=os.environ | {"PYTHONPATH": str(ROOT / "sdk" / "python")},
        cwd=ROOT,
    )
    for name, micros in json.loads(output).items():
        print(f"{name}: {micros:.2f} µs of CPU for an assignment with its exposure")


class _Discard(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self._reply(json.dumps(_config([KEY])).encode())

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self._reply(b"{}")

    def _reply(self, body: bytes) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def upload(options: argparse.Namespace) -> None:
    """The receiver is another process, so its work is not counted."""
    with HTTPServer(("127.0.0.1", 0), _Discard) as server:
        receiver = get_context("fork").Process(target=server.serve_forever, daemon=True)
        receiver.start()
        with Client(f"http://127.0.0.1:{server.server_port}", "key", start_wait=10) as client:
            [micros] = fastest({"Twyman": twyman(client)}).values()
        receiver.terminate()
    print(f"Twyman: {micros:.2f} µs of CPU with the exposure uploaded over HTTP")


def memory(options: argparse.Namespace) -> None:
    def peak() -> float:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)

    with Client(config=_config([KEY]), sink=len) as client:
        before = peak()
        for number in range(1, 10_000_001):
            client.assign(KEY, f"user-{number}", {"country": "US"})
            if number in (1_000_000, 5_000_000, 10_000_000):
                print(
                    f"{number:,} units: {peak() - before:.0f} MiB more at the peak, {client.status().dropped} dropped"
                )


def splits(options: argparse.Namespace) -> None:
    salts = [entry["salt"] for entry in _config([f"exp-{number}" for number in range(15)])["experiments"].values()]
    numbers = range(1_000_000)
    drawn = np.random.default_rng(1).bytes(16 * len(numbers)).hex()
    kinds = {"Sequential": list(map(str, numbers)), "Random": [drawn[32 * n : 32 * n + 32] for n in numbers]}
    for kind, units in kinds.items():
        buckets = [np.fromiter(map(bucketer(salt), units), np.int32) for salt in salts]
        tenths = [each // (BUCKETS // 10) for each in buckets]
        tables = [np.bincount(10 * one + other).reshape(10, 10) for one, other in combinations(tenths, 2)]
        tests = {
            "uniform buckets": [stats.chisquare(np.bincount(each, minlength=BUCKETS)).pvalue for each in buckets],
            "independent pairs": [stats.chi2_contingency(table).pvalue for table in tables],
        }
        widest = max(abs(float(np.mean(each < BUCKETS // 2)) - 0.5) for each in buckets)
        print(f"{kind} ids: every half is within {100 * widest:.2f} points of 50%")
        for name, p_values in tests.items():
            low = sum(p_value < 0.05 for p_value in p_values)
            print(f"  {name}: {low} of {len(p_values)} p-values are below 0.05, and the least is {min(p_values):.2g}")


def main() -> None:
    parts = {part.__name__: part for part in (memory, peers, upload, splits)}  # memory first, since it reads a peak
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sdk", description=__doc__)
    parser.add_argument("--only", choices=parts, help="one part alone")
    parser.add_argument("--peer-python", help="the Python that the peers' environment is made from")
    options = parser.parse_args()
    for name in [options.only] if options.only else parts:
        parts[name](options)


if __name__ == "__main__":
    main()
