"""Runs in the peers' environment. Prints the CPU microseconds of one assignment in each SDK, as JSON.

Each has one 50/50 experiment with one targeting rule, filters repeated exposures, and sends the rest to a sink.
"""

import json
import sys
from datetime import UTC, datetime

import eppo_client  # type: ignore[import-not-found]
from growthbook import GrowthBook  # type: ignore[import-not-found]

from benchmarks.sdk_timing import COUNTRIES, KEY, Contender, fastest, twyman
from twyman_sdk import Client


def eppo() -> Contender:
    class Discard(eppo_client.AssignmentLogger):  # type: ignore[misc]
        def log_assignment(self, event: object) -> None:
            pass

    def half(variant: str, start: int) -> dict[str, object]:
        ranges = {"traffic": (0, 10_000), "split": (start, start + 5_000)}
        shards = [{"salt": salt, "ranges": [{"start": low, "end": high}]} for salt, (low, high) in ranges.items()]
        return {"variationKey": variant, "shards": shards}

    rules = [{"conditions": [{"attribute": "country", "operator": "ONE_OF", "value": COUNTRIES}]}]
    flag = {
        "key": KEY,
        "enabled": True,
        "totalShards": 10_000,
        "variationType": "STRING",
        "variations": {name: {"key": name, "value": name} for name in ("a", "b")},
        "allocations": [{"key": "all", "doLog": True, "rules": rules, "splits": [half("a", 0), half("b", 5_000)]}],
    }
    document = {
        "format": "SERVER",
        "createdAt": datetime.now(UTC).isoformat(),
        "environment": {"name": "benchmark"},
        "flags": {KEY: flag},
    }
    options = eppo_client.ClientConfig(
        api_key="unused",
        poll_interval_seconds=None,  # so it opens no connection
        base_url="http://127.0.0.1:9",
        initial_configuration=eppo_client.Configuration(flags_configuration=json.dumps(document).encode()),
        assignment_logger=eppo_client.AssignmentCacheLogger(Discard(), assignment_cache={}),
    )
    client = eppo_client.init(options)
    return Contender(lambda unit: client.get_string_assignment(KEY, unit, {"country": "US"}, "none"))


def growthbook() -> Contender:
    split = {"key": KEY, "variations": ["a", "b"], "weights": [0.5, 0.5], "hashVersion": 2}
    feature = {"defaultValue": "none", "rules": [split | {"condition": {"country": {"$in": COUNTRIES}}}]}
    client = GrowthBook(features={KEY: feature}, on_experiment_viewed=lambda *_, **__: None)

    def assign(unit: str) -> object:
        client.set_attributes({"id": unit, "country": "US"})
        return client.get_feature_value(KEY, "none")

    return Contender(assign)


if __name__ == "__main__":
    ours = twyman(Client(config=json.load(sys.stdin), sink=len))
    print(json.dumps(fastest({"Twyman": ours, "Eppo": eppo(), "GrowthBook": growthbook()})))
