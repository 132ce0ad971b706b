import pytest

from databases.support import Store
from services.postgres import running


@pytest.fixture(scope="session")
def postgres_server():
    with running() as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    store = Store("postgresql", postgres_server.url())
    store.run("DROP SCHEMA public CASCADE", "CREATE SCHEMA public")
    return store


@pytest.fixture
def sqlite(tmp_path):
    return Store("sqlite", f"sqlite:{tmp_path / 'shop.db'}")


@pytest.fixture(params=["sqlite", "postgres"])
def store(request):
    return request.getfixturevalue(request.param)
