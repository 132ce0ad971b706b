from contextlib import nullcontext

import pytest

from services import postgres
from web.hosting import hosted


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def site(request, tmp_path_factory):
    """It has no webhook, alert, connection or allowed folder, so no request can make it reach for anything."""
    with (
        postgres.running() if request.param == "postgresql" else nullcontext() as server,
        hosted(tmp_path_factory.mktemp("site") / "data", database=server and server.database()) as site,
    ):
        yield site
