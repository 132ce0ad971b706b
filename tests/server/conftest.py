from contextlib import closing
from itertools import count

import pytest

from server.running import running
from server.support import Clock
from twyman.service.platform import Platform
from twyman.store.folder import DataFolder

_numbers = count()


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def platform(tmp_path, clock):
    with closing(DataFolder.made(tmp_path / "data").open_database()) as database:
        yield Platform(database, clock=clock)


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    with running(tmp_path_factory.mktemp("server") / "data") as server:
        yield server
        assert "Traceback" not in server.log


@pytest.fixture
def server(shared_server):
    """One process serves every test, and each test has an environment to itself."""
    shared_server.environment = f"test-{next(_numbers)}"
    shared_server.admin = shared_server.key("admin")
    return shared_server
