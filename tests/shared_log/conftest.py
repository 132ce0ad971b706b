from contextlib import nullcontext

import pytest

from collector.support import InProcess
from services import postgres as postgres_service
from services import seaweed as seaweed_service
from shared_log.support import Site
from twyman.store.events import compactor
from twyman.store.events.shared import log as shared


@pytest.fixture(scope="session")
def postgres():
    with postgres_service.running() as server:
        yield server


@pytest.fixture(scope="session")
def seaweed():
    with seaweed_service.started() as server:
        yield server


@pytest.fixture
def site(request, postgres, tmp_path, monkeypatch):
    """Its files are in a shared folder, unless the test's parameter is `s3`."""
    monkeypatch.setattr(compactor, "Worker", InProcess)
    monkeypatch.setattr(shared, "ANSWER_SECONDS", 60)  # a busy machine is no outage
    store = request.getfixturevalue("seaweed") if getattr(request, "param", None) == "s3" else None
    site = Site(tmp_path, postgres.database(), store)
    with store.named() if store else nullcontext():
        yield site
        for log in site.logs:
            log.close()
