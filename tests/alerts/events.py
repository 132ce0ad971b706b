import asyncio
from uuid import uuid4

from twyman.store.events.wire import as_json, sort_events


def record(installation, events):
    """At the simulated time."""
    now = installation.platform.clock().timestamp()
    stamped = (as_json(each | {"id": uuid4().hex, "time": now}) for each in events)
    asyncio.run(installation.log.append("production", sort_events(stamped)))
