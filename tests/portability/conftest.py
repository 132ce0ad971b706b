import pytest

from portability import postgres, spark
from portability.support import Place


@pytest.fixture(scope="package")
def server():
    with postgres.running() as started:
        yield started.for_analysis()


@pytest.fixture(scope="package")
def cluster():
    with spark.running() as started:
        yield started


@pytest.fixture
def place(request, tmp_path):
    """A role on PostgreSQL, a session on Spark, or Spark Connect."""
    if request.param in ("spark", "connect"):
        cluster = request.getfixturevalue("cluster")
        return Place(cluster.session if request.param == "spark" else cluster.connect_url, tmp_path)
    server = request.getfixturevalue("server")
    return Place(server.url(request.param), tmp_path, server)
