"""When a run's next scorecard is due."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal
from zlib import crc32

from twyman.lifecycle.run import Run

Speed = Literal["hourly", "daily"]

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
SETTLING = timedelta(minutes=5)  # for the events that SDKs still hold
FIRST_RETRY = timedelta(minutes=1)


@dataclass(frozen=True)
class Attempts:
    tried_at: datetime | None = None
    failures: int = 0  # in a row. An attempt counts as one until it succeeds, so a crash does too
    error: str | None = None
    failing_since: datetime | None = None
    checked_at: datetime | None = None  # of the last attempt that succeeded
    full_at: datetime | None = None  # likewise, for a full scorecard
    requested_at: datetime | None = None
    mark: str | None = None  # of the data that the last scorecard covered


def retry_at(attempts: Attempts) -> datetime | None:
    if not (attempts.failures and attempts.tried_at):
        return None
    return attempts.tried_at + min(FIRST_RETRY * (1 << min(attempts.failures - 1, 6)), HOUR)


def may_try(attempts: Attempts, now: datetime) -> bool:
    """A person's request cuts the wait after a failure short."""
    is_asked = attempts.requested_at is not None and _is_before(attempts.tried_at, attempts.requested_at)
    return is_asked or (retry_at(attempts) or now) <= now


def due(
    run: Run, attempts: Attempts, lag: timedelta, now: datetime, *, is_wanted: bool, mark: str | None
) -> Speed | None:
    """`is_wanted`: its ramp waits for one, or the last is out of date. `mark` is None where new data cannot be seen."""
    if not may_try(attempts, now):
        return None
    if attempts.requested_at or _is_before(attempts.full_at, _last_full(run, lag + SETTLING, now)):
        return "daily"
    if not run.is_running:
        return None
    if attempts.failures or (is_wanted and _is_before(attempts.checked_at, now - FIRST_RETRY)):
        return "hourly"
    # Each experiment has its own minute of the hour, which spreads the work.
    first = run.started_at + SETTLING + timedelta(seconds=crc32(run.experiment.encode()) % 3600)
    is_new = mark is None or mark != attempts.mark
    return "hourly" if is_new and _is_before(attempts.checked_at, _latest(first, HOUR, now)) else None


def _last_full(run: Run, wait: timedelta, now: datetime) -> datetime | None:
    """Just after each official look, each abort and the end, and once more a day after the end, for late data."""
    moments = [each.time + wait for each in run.course.aborts]
    if run.ended_at:
        moments += [run.ended_at + wait, run.ended_at + wait + DAY]
    elif run.measured_from:
        moments += filter(None, [_latest(run.measured_from + wait, DAY, now)])
    return max((each for each in moments if each <= now), default=None)


def _latest(first: datetime, period: timedelta, now: datetime) -> datetime | None:
    return now - (now - first) % period if now >= first else None


def _is_before(done: datetime | None, moment: datetime | None) -> bool:
    return moment is not None and (done is None or done < moment)
