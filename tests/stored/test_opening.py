"""What an earlier release stored opens whole."""

from server.support import KIM
from stored.workspace import HERE, Stored
from twyman.service import experiments, status
from twyman.service.installation import opened
from twyman.store import backup


def test_a_data_folder_opens_whole_and_goes_on(tmp_path):
    stored = Stored(tmp_path)
    with opened(stored.data, clock=stored.clock) as here:
        stored.require_whole(here)
        experiments.resume(here.platform, KIM, "search")
        assert status.status(here.platform, HERE, "search").state == "running"


def test_a_backup_is_restored_whole(tmp_path):
    stored = Stored(tmp_path)
    backup.restore(stored.backup, tmp_path / "restored")
    with opened(tmp_path / "restored", clock=stored.clock) as here:
        stored.require_whole(here)
