"""Where a worker's analysis runs and what it may reach. The operator chooses all of it, and a spec none."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

from twyman.engines.limits import current, limited, private_folder
from twyman.service.operator import Analysis
from twyman.service.outside import AllowedFolders

if TYPE_CHECKING:
    from twyman.engines import Engine

_url: ContextVar[str] = ContextVar("engine")


@contextmanager
def prepared(settings: Analysis) -> Iterator[Analysis]:
    """The server owns a worker's spill folder, so that a worker that is killed leaves nothing in it."""
    if not (within := settings.spill_folder or current().spill_folder):
        yield settings
        return
    with private_folder(Path(within)) as own:
        yield settings.model_copy(update={"spill_folder": own})


@contextmanager
def entered(settings: Analysis, allowed: AllowedFolders) -> Iterator[None]:
    token = _url.set(settings.engine)
    try:
        with limited(settings.memory_limit, settings.spill_folder, tuple(allowed.readable())):
            yield
    finally:
        _url.reset(token)


def url() -> str:
    return _url.get()


def engine() -> "closing[Engine]":
    from twyman.engines import open_engine

    return closing(open_engine(url()))
