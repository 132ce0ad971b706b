from contextlib import ExitStack

import pytest

from fleet.members import LEASE, Member
from services import postgres as postgres_server
from twyman.service import fleet
from twyman.store import servers


@pytest.fixture(scope="package")
def postgres():
    with postgres_server.running() as server:
        yield server


@pytest.fixture
def database(postgres):
    return postgres.database()


@pytest.fixture(scope="module", autouse=True)
def long_lease():
    """No server in this process falls silent because the machine is busy."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(servers, "_IS_UP", servers._SILENCE < LEASE)
        for name in ("_LEASE_SECONDS", "_SILENT_SECONDS"):
            patch.setattr(fleet, name, LEASE.total_seconds())
        yield


@pytest.fixture
def join(database, monkeypatch):
    """These fleets beat only when a test says so."""
    monkeypatch.setattr(fleet, "BEAT_SECONDS", 3600)
    with ExitStack() as stack:
        yield lambda settings="": Member(database, stack, settings)
