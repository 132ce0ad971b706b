"""Asks a server on this machine for one experiment's variant, as fast as it answers."""

import asyncio
import itertools
import re
import time
from collections.abc import Callable, Iterator

import uvloop

_LENGTH = re.compile(rb"content-length: (\d+)")


def ask(port: int, key: str, units: Iterator[int], connections: int, goes_on: Callable[[], bool]) -> list[float]:
    """The latency of each request."""
    body = '{"context":{"targetingKey":"user-%09d","country":"US","plan":"pro"}}'
    head = f"POST /ofrep/v1/evaluate/flags/checkout HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n"
    request = f"{head}Content-Type: application/json\r\nContent-Length: {len(body % 0)}\r\n\r\n{body}".encode()
    latencies = []

    async def connection() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for unit in itertools.takewhile(lambda _: goes_on(), units):
            sent = time.perf_counter()
            writer.write(request % unit)
            head = await reader.readuntil(b"\r\n\r\n")
            reply = await reader.readexactly(int(_LENGTH.findall(head)[0]))
            latencies.append(time.perf_counter() - sent)
            if not head.startswith(b"HTTP/1.1 200"):
                raise SystemExit(f"The server answered:\n{(head + reply).decode()}")
        writer.close()

    async def run() -> None:
        await asyncio.gather(*(connection() for _ in range(connections)))

    uvloop.run(run())
    return latencies
