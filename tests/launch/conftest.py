import asyncio
import json
from contextlib import closing

import pytest

from collector.support import InProcess
from launch.support import shop
from server.reporting import here
from server.support import Clock
from twyman.analysis.salt import search
from twyman.service import watch
from twyman.service.installation import opened
from twyman.service.platform import Platform
from twyman.service.workers import Workers
from twyman.store.events import compactor
from twyman.store.events.wire import sort_events
from twyman.store.folder import DataFolder


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def platform(tmp_path, clock):
    with closing(DataFolder.made(tmp_path / "data").open_database()) as database:
        yield Platform(database, clock=clock)


@pytest.fixture
def site(tmp_path, clock, monkeypatch):
    """Starting processes takes longer than this work does."""
    monkeypatch.setattr(compactor, "Worker", InProcess)
    monkeypatch.setattr(watch, "Worker", InProcess)
    monkeypatch.setattr(Workers, "run", here)
    monkeypatch.setattr(search, "SALTS", 100)
    with opened(tmp_path / "data", clock=clock) as installation:
        yield installation


@pytest.fixture
def history(site, clock):
    def send(days):
        events = [
            {"type": "track", "unit": row["user_id"], "time": row["timestamp"].timestamp(), "event": row["event"]}
            | {"value": row["value"], "properties": {"country": row["country"]}}
            for row in shop(clock.now, days, users=1000).to_pylist()
        ]
        asyncio.run(site.log.append("production", sort_events([json.dumps(each).encode() for each in events])))
        return events

    return send
