"""An installation that takes events and reports on them, without a server or workers' processes."""

import asyncio
import json
import random
from contextlib import chdir
from tempfile import TemporaryDirectory

from server.support import KIM, applied, assignments
from twyman.service import launch
from twyman.store.events.wire import sort_events


class Site:
    def __init__(self, installation, clock):
        self.platform, self.log, self.reports = installation.platform, installation.log, installation.reports
        self.clock = clock

    def start(self, **keys):
        applied(self.platform, **keys)
        launch.start(self.platform, KIM, "checkout")

    def send(self, events, environment="production", seconds=0):
        texts = [json.dumps({"time": self.clock.now.timestamp() + seconds} | each).encode() for each in events]
        asyncio.run(self.log.append(environment, sort_events(texts)))

    def expose(self, variants=None, seconds=0, **keys):
        variants = assignments(self.platform) if variants is None else variants
        common = {"type": "exposure", "experiment": "checkout", "version": 1} | keys
        self.send([common | {"unit": unit, "variant": variant} for unit, variant in variants.items()], seconds=seconds)
        return variants

    def buy(self, units, **keys):
        draw = random.Random(0)
        self.send(
            [{"type": "track", "event": "purchase", "unit": u, "value": draw.uniform(9, 11)} | keys for u in units]
        )

    def report(self, **options):
        self.clock.advance(hours=1)
        return json.loads(self.reports.report(KIM, "checkout", **options))


def here(_, work, progress=None, most_seconds=None):
    """Starting a process takes longer than these reports do."""
    with TemporaryDirectory() as folder, chdir(folder):
        return work(lambda _: None)
