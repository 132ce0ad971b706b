import pytest

from services import postgres as postgres_server


@pytest.fixture(scope="package")
def postgres():
    with postgres_server.running() as server:
        yield server


@pytest.fixture
def database(postgres):
    return postgres.database()
