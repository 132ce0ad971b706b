"""All that one server holds, opened and closed in order."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from pathlib import Path

from twyman.errors import InputError
from twyman.service import operator
from twyman.service.erasure import expiring
from twyman.service.exposures import Exposures
from twyman.service.live import Live
from twyman.service.outside import AllowedFolders
from twyman.service.platform import Clock, Platform, system_clock
from twyman.service.reports import Reports
from twyman.service.scheduler import Scheduler
from twyman.service.watch import Watch
from twyman.service.workers import Workers
from twyman.store.events import EventLog
from twyman.store.folder import DataFolder


@dataclass(frozen=True)
class Installation:
    platform: Platform
    live: Live
    log: EventLog
    exposures: Exposures
    workers: Workers
    reports: Reports
    watch: Watch
    folder: DataFolder

    @cached_property
    def scheduler(self) -> Scheduler:
        return Scheduler(self)


@contextmanager
def opened(
    path: Path,
    *,
    database: str | None = None,
    allow: Sequence[Path] = (),
    retention: timedelta | None = None,
    reports: int = 1,
    clock: Clock = system_clock,
) -> Iterator[Installation]:
    for each in allow:
        if not each.is_dir():
            raise InputError(f"--allow-folder: {each} is not a folder. Check the path.")
    folder = DataFolder.made(path)
    allowed = AllowedFolders(tuple(each.resolve() for each in allow), tuple(each.resolve() for each in folder.parts))
    with ExitStack() as stack:
        stack.enter_context(folder.exclusively())
        for left in folder.scratch.iterdir():  # by a server that was killed
            shutil.rmtree(left, ignore_errors=True)
        settings = operator.load(path)
        connected = stack.enter_context(closing(folder.open_database(database)))
        platform = Platform(connected, allowed, clock, operator=settings)
        log = stack.enter_context(closing(EventLog(folder.events, lambda: clock().timestamp())))
        log.start()
        exposures = stack.enter_context(closing(Exposures(log)))
        if retention:
            stack.enter_context(expiring(platform, log, retention))
        workers = stack.enter_context(closing(Workers(folder.scratch)))
        computing = Reports(platform, log, exposures, workers, reports)
        watch = stack.enter_context(closing(Watch(platform, log, folder.scratch)))
        installation = Installation(platform, Live(platform), log, exposures, workers, computing, watch, folder)
        stack.enter_context(closing(installation.scheduler))
        yield installation
