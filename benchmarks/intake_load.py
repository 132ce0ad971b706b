"""Posts batches of distinct events to a server on this machine, as fast as it answers."""

import asyncio
import itertools
import json
import random
import re
import time
from dataclasses import dataclass, field

BATCH = 100
_MARK = b"@" * 16  # stands for what differs between requests


@dataclass
class Load:
    seconds: float = 0
    refused: int = 0
    latencies: list[float] = field(default_factory=list)  # of the requests that got 200

    @property
    def events(self) -> int:
        return BATCH * len(self.latencies)


def send(port: int, key: str, seconds: float, connections: int) -> Load:
    load, requests, numbers = Load(), [_request(key, seed) for seed in range(1000)], itertools.count()

    async def connection(until: float) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (sent := time.perf_counter()) < until:
            number = next(numbers)
            writer.write(requests[number % len(requests)].replace(_MARK, b"%016x" % number))
            head = await reader.readuntil(b"\r\n\r\n")
            reply = await reader.readexactly(int(re.findall(rb"(?i)content-length: (\d+)", head)[0]))
            if head.startswith(b"HTTP/1.1 200"):
                load.latencies.append(time.perf_counter() - sent)
            elif head.startswith(b"HTTP/1.1 429"):
                load.refused += 1
            else:
                raise SystemExit(f"The server answered:\n{(head + reply).decode()}")
        writer.close()

    async def run() -> None:
        start = time.perf_counter()
        await asyncio.gather(*(connection(start + seconds) for _ in range(connections)))
        load.seconds = time.perf_counter() - start

    asyncio.run(run())
    return load


def _request(key: str, seed: int) -> bytes:
    draw, now = random.Random(seed), time.time()
    body = json.dumps({"sent_at": now, "events": [_event(draw, now) for _ in range(BATCH)]}, separators=(",", ":"))
    head = f"POST /v1/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\nContent-Length: {len(body)}"
    return f"{head}\r\n\r\n{body}".encode()


def _event(draw: random.Random, now: float) -> dict[str, object]:
    """A fifth are exposures. The rest have three properties, whose values seldom repeat together."""
    common = {
        "id": f"{draw.getrandbits(64):016x}{_MARK.decode()}",
        "time": round(now - draw.random(), 3),
        "unit": f"user-{draw.randrange(10**6)}",
    }
    if draw.random() < 0.2:
        seen = {"experiment": f"experiment-{draw.randrange(15)}", "variant": draw.choice("ab"), "version": 1}
        return {"type": "exposure", **common, **seen, "attributes": {"country": draw.choice(["US", "FR", "JP"])}}
    properties = {
        "plan": draw.choice(["free", "pro"]),
        "sku": f"sku-{draw.randrange(10**6)}",
        "items": draw.randrange(9),
    }
    done = {"event": draw.choice(["view", "add", "purchase"]), "value": round(draw.expovariate(0.1), 2)}
    return {"type": "track", **common, **done, "properties": properties}
