"""Unit costs for sizing a service: bytes on disk for each row, and the configuration of many experiments."""

import argparse
import asyncio
import json
import random
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from twyman.service import apply, launch
from twyman.service.live import Compiled
from twyman.service.platform import Actor, Platform
from twyman.store import runs
from twyman.store.events import open_log
from twyman.store.events.wire import sort_events
from twyman.store.folder import DataFolder

HERE = "production"
_BATCH = 1000


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sizing", description=__doc__)
    parser.add_argument("--rows", type=int, default=500_000, help="of each kind")
    parser.add_argument("--experiments", type=int, default=1000)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = DataFolder.made(Path(scratch))
        _rows(folder.events, options.rows, options.experiments)
        with closing(folder.open_database()) as database:
            _configuration(Platform(database), options.experiments)


def _rows(folder: Path, count: int, experiments: int) -> None:
    """Every unit and event has a random id of 128 bits, which is the worst case for compression."""
    draw, sent = random.Random(1), 0

    def row(kind: str) -> bytes:
        common = {"type": kind, "id": draw.randbytes(16).hex(), "unit": draw.randbytes(16).hex(), "time": time.time()}
        about = {"country": f"c{draw.randrange(30)}", "device": f"d{draw.randrange(3)}"}
        if kind == "track":
            named = {"event": f"event{draw.randrange(50)}", "value": round(draw.lognormvariate(3, 1), 2)}
            return json.dumps(common | named | {"properties": about | {"page": f"/p/{draw.randrange(1000)}"}}).encode()
        shown = {"experiment": f"e{draw.randrange(experiments)}", "variant": draw.choice("ab"), "version": 1}
        return json.dumps(common | shown | {"attributes": about}).encode()

    with closing(open_log(folder)) as log:
        log.start()
        for _ in range(batches := count // _BATCH):
            texts = [row(kind) for kind in ("track", "exposure") for _ in range(_BATCH)]
            sent += sum(map(len, texts))
            asyncio.run(log.append(HERE, sort_events(texts)))
    count = batches * _BATCH
    print(f"A row as it is sent: {sent / count / 2:.0f} bytes")
    for kind in ("events", "exposures"):
        print(f"One of the {kind} in Parquet: {_size(folder / 'parquet' / HERE / kind) / count:.0f} bytes")
    print(f"A row's id, remembered: {_size(folder / 'ids') / count / 2:.0f} bytes")


def _configuration(platform: Platform, count: int) -> None:
    plan, actor = {"variants": {"a": 1, "b": 1}, "control": "a", "oec": ["bought"]}, Actor("benchmark", HERE)
    spec = {"metrics": {"bought": {"kind": "conversion"}}, "experiments": {f"e{n}": plan for n in range(count)}}
    apply.apply(platform, actor, json.dumps(spec))
    launch.start(platform, actor, "e0")
    with platform.database.writing() as connection:  # copies of one run, since each start would validate them all
        [first] = runs.of(connection, HERE, "e0")
        for number in range(1, count):
            runs.add(connection, HERE, replace(first, experiment=f"e{number}"))
    began = time.process_time()
    workspace = platform.workspace(HERE)
    full, _ = (Compiled.of(workspace, public=public) for public in (False, True))
    print(f"The configuration of {count:,} running experiments: {len(full.body) / 1000:.0f} kB before compression,")
    print(f"and {time.process_time() - began:.2f} CPU seconds to compile after a change")


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


if __name__ == "__main__":
    main()
