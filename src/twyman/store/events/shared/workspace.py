"""A folder of one server's own, for its cache, the files that it writes and its snapshots."""

import fcntl
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from twyman.store.events.disk import locked, make_folder

_LOCK = "lock"  # a file that is open for writing, since NFS shares no other lock between machines


@contextmanager
def workspace(folder: Path) -> Iterator[Path]:
    path = folder / "working" / secrets.token_hex(8)
    with locked(folder):
        make_folder(path)
        lock = (path / _LOCK).open("w")
        fcntl.flock(lock, fcntl.LOCK_EX)
    try:
        with lock:
            yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


def sweep(folder: Path) -> None:
    """Removes those of servers that were killed."""
    with locked(folder):
        for path in folder.glob(f"working/*/{_LOCK}"):
            with suppress(BlockingIOError, FileNotFoundError), path.open("r+") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(path.parent, ignore_errors=True)
