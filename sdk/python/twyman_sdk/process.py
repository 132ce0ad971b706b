"""What open clients do when the process forks or ends."""

import atexit
import os
from multiprocessing import util
from typing import Protocol


class Resident(Protocol):
    def close(self) -> None: ...

    def _after_fork(self) -> None: ...


residents: set[Resident] = set()


def _close_all() -> None:
    for each in list(residents):
        each.close()


def _revive_all() -> None:
    for each in list(residents):
        each._after_fork()


def _close_with_worker(_: object = None) -> None:
    """A worker of `multiprocessing` skips `atexit`, and starts with no finalisers."""
    util.Finalize(None, _close_all, exitpriority=0)


atexit.register(_close_all)
_close_with_worker()
util.register_after_fork(_close_all, _close_with_worker)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_revive_all)
