"""What an earlier release stored opens whole."""

import pytest

from server.support import KIM
from stored.workspace import HERE, SCHEMAS, Stored
from twyman.service import experiments, status
from twyman.service.installation import opened
from twyman.store import backup

pytestmark = pytest.mark.parametrize("schema", SCHEMAS)


def test_a_data_folder_opens_whole_and_goes_on(tmp_path, schema):
    stored = Stored(tmp_path, schema)
    with opened(stored.data, clock=stored.clock) as here:
        stored.require_whole(here)
        experiments.resume(here.platform, KIM, "search")
        assert status.status(here.platform, HERE, "search").state == "running"


def test_a_backup_is_restored_whole(tmp_path, schema):
    stored = Stored(tmp_path, schema)
    backup.restore(stored.backup, tmp_path / "restored")
    with opened(tmp_path / "restored", clock=stored.clock) as here:
        stored.require_whole(here)
