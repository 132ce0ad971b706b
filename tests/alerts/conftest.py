from contextlib import closing

import pytest

from alerts.receivers import mail_server, web_server
from server.support import Clock, applied
from twyman.service.platform import Platform
from twyman.store.folder import DataFolder


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def platform(tmp_path, clock):
    with closing(DataFolder.made(tmp_path / "data").open_database()) as database:
        applied(platform := Platform(database, clock=clock))
        yield platform


@pytest.fixture
def mail():
    with mail_server() as box:
        yield box


@pytest.fixture
def hook():
    with web_server() as server:
        yield server
