"""All that one server holds, opened and closed in order."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from twyman.errors import InputError
from twyman.service import operator, tidying
from twyman.service.erasure import expiring
from twyman.service.exposures import Exposures
from twyman.service.fleet import Fleet, joined
from twyman.service.live import Live, PolledLive
from twyman.service.operator import Operator
from twyman.service.outside import AllowedFolders
from twyman.service.platform import Clock, Platform, system_clock
from twyman.service.reports import Reports
from twyman.service.scheduler import Scheduler
from twyman.service.watch import Watch
from twyman.service.workers import Workers
from twyman.store.events import EventLog, open_log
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
    fleet: Fleet
    scratch: Path  # this server's part of the folder's

    @cached_property
    def scheduler(self) -> Scheduler:
        return Scheduler(self)


@contextmanager
def opened(
    path: Path,
    *,
    database: str | None = None,
    log_location: str | None = None,
    allow: Sequence[Path] = (),
    retention: timedelta | None = None,
    reports: int = 1,
    clock: Clock = system_clock,
) -> Iterator[Installation]:
    for each in allow:
        if not each.is_dir():
            raise InputError(f"--allow-folder: {each} is not a folder. Check the path.")
    folder = DataFolder.made(path)
    private = (*folder.parts, *([Path(log_location)] if log_location and "://" not in log_location else []))
    allowed = AllowedFolders(tuple(each.resolve() for each in allow), tuple(each.resolve() for each in private))
    with ExitStack() as stack:
        stack.enter_context(folder.in_use(shared=bool(database)))
        settings = operator.load(path)
        connected = stack.enter_context(closing(folder.open_database(database)))
        platform = Platform(connected, allowed, clock, operator=settings)
        log = open_log(folder.events, lambda: clock().timestamp(), database=database or None, location=log_location)
        stack.enter_context(closing(log)).start()
        if database:
            folder.point_to(connected, log_location)
        exposures = stack.enter_context(closing(Exposures(log)))
        if retention:
            stack.enter_context(expiring(platform, log, retention))
        fleet = stack.enter_context(closing(joined(connected, _digest(settings, retention))))
        scratch = stack.enter_context(tidying.scratch_in(folder, connected, fleet))
        workers = stack.enter_context(closing(Workers(scratch)))
        computing = Reports(platform, log, exposures, workers, reports)
        watch = stack.enter_context(closing(Watch(platform, log, scratch, fleet)))
        live = stack.enter_context(closing(PolledLive(platform) if database else Live(platform)))
        installation = Installation(platform, live, log, exposures, workers, computing, watch, folder, fleet, scratch)
        stack.enter_context(tidying.every_minute(installation))
        stack.enter_context(closing(installation.scheduler))
        yield installation


def _digest(settings: Operator, retention: timedelta | None) -> str:
    """Of what servers must agree on. A repr holds no secret, and the limits of analysis may suit each machine."""
    shared = settings.model_copy(update={"analysis": None}), retention
    return sha256(repr(shared).encode()).hexdigest()[:16]
