"""What an earlier release stored in PostgreSQL opens whole."""

import psycopg

from server.support import KIM
from stored.workspace import Stored
from twyman.service import uploads
from twyman.service.installation import opened
from twyman.service.jobs import Jobs


def test_a_database_and_its_shared_log_open_whole(tmp_path, postgres, database):
    stored = Stored(tmp_path, 7)
    postgres.load(database, (tmp_path / "dump.sql").read_bytes())
    shared, options = stored.expected["shared"], {"database": database, "log_location": str(tmp_path / "log")}
    with psycopg.connect(database) as connection:  # long ago, whatever this machine's clock says
        connection.execute("UPDATE servers SET seen_at = now() - interval '1 day'")
    with opened(tmp_path / "new", clock=stored.clock, **options) as here:
        stored.require_whole(here)
        with uploads.on_disk(here, uploads.find(here, KIM, shared["upload"])) as file:
            assert (file.folder / file.path).read_text(encoding="utf-8") == shared["content"]
        jobs = Jobs(here.platform, here.fleet)
        assert jobs.get(KIM, shared["done"]).result == {"rows": 2}
        assert "has stopped" in jobs.get(KIM, shared["unfinished"]).error
        here.fleet.stand(bytes, len, list)
        assert here.fleet.leads
