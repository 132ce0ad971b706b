import asyncio

import httpx
import pytest

from collector.server import application
from collector.support import SECRET, Clock, InProcess
from twyman.store.events import EventLog, compactor


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def log(tmp_path, clock, monkeypatch):
    monkeypatch.setattr(compactor, "Worker", InProcess)
    log = EventLog(tmp_path / "events", clock)
    log.start()
    yield log
    log.close()


@pytest.fixture
def post(log):
    client = httpx.AsyncClient(transport=httpx.ASGITransport(application(log)), base_url="http://collector.test")

    def send(path, json=None, *, headers=SECRET, method="POST", **options):
        return asyncio.run(client.request(method, path, json=json, headers=headers, **options))

    return send
