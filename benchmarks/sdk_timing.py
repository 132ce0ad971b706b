"""Times assignments. It needs only the SDK, so the peers' environment can import it."""

import math
import time
from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

from twyman_sdk import Client

KEY, COUNTRIES = "exp", ["US", "CA"]
CALLS, ROUNDS = 20_000, 9


class Contender(NamedTuple):
    assign: Callable[[str], object]
    finish: Callable[[int], None] = lambda calls: None  # told how many calls there have been


def twyman(client: Client) -> Contender:
    def finish(calls: int) -> None:
        if not client.flush() or client.status().sent != calls:
            raise RuntimeError(f"Of {calls:,} exposures, some were not delivered: {client.status()}")

    return Contender(lambda unit: client.assign(KEY, unit, {"country": "US"}).variant, finish)


def fastest(contenders: Mapping[str, Contender]) -> dict[str, float]:
    """CPU microseconds for a new unit, background threads included, in the best of several interleaved rounds."""
    best = dict.fromkeys(contenders, math.inf)
    for turn in range(1, ROUNDS + 1):
        units = [f"user-{turn}-{number}" for number in range(CALLS)]
        for name, (assign, finish) in contenders.items():
            began = time.process_time()
            variants = list(map(assign, units))
            finish(turn * CALLS)
            best[name] = min(best[name], (time.process_time() - began) / CALLS * 1e6)
            counts = Counter(variants)
            if min(counts["a"], counts["b"]) < 0.48 * CALLS:
                raise RuntimeError(f"{name} did not split the units in half: {counts}")
    return best
