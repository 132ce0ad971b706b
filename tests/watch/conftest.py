from contextlib import closing
from itertools import count

import pytest

from server.support import Clock
from twyman.service.fleet import Fleet
from twyman.service.platform import Platform
from twyman.service.watch import Watch
from twyman.store.events import EventLog
from twyman.store.folder import DataFolder
from watch.support import Site

_numbers = count()


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    folder, clock = DataFolder.made(tmp_path_factory.mktemp("watch") / "data"), Clock()
    with (
        closing(folder.open_database()) as database,
        closing(EventLog(folder.events, lambda: clock().timestamp())) as log,
    ):
        log.start()
        platform = Platform(database, clock=clock)
        with closing(Watch(platform, log, folder.scratch, Fleet(database))) as watch:
            yield platform, log, watch


@pytest.fixture
def site(shared):
    """One watch serves every test, and each test has an environment to itself."""
    site = Site(*shared, f"test-{next(_numbers)}")
    yield site
    site.end()
