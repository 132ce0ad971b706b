import pytest

from sdk.support import KEY, Collector
from twyman_sdk import Client


@pytest.fixture
def collector():
    server = Collector()
    yield server
    server.stop()


@pytest.fixture
def connect(collector):
    clients = []

    def make(key=KEY, **options):
        clients.append(Client(collector.url, key, **{"start_wait": 20, "close_timeout": 0.05} | options))
        return clients[-1]

    yield make
    for client in clients:
        client.close()


@pytest.fixture
def offline():
    """Makes a client, and a function that gives all that has reached its sink."""
    clients = []

    def make(config, **options):
        events = []
        clients.append(client := Client(config=config, sink=events.extend, **options))

        def delivered():
            assert client.flush()
            return events

        return client, delivered

    yield make
    for client in clients:
        client.close()
