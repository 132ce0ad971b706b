"""When an experiment's data starts and stops counting. The engine's times are microseconds since 1970."""

from datetime import UTC, datetime

from twyman.query.formula import MICROSECOND
from twyman.spec.values import in_zone

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def instant(moment: datetime, timezone: str) -> int:
    return (in_zone(moment, timezone) - _EPOCH) // MICROSECOND


def moment(instant: int) -> datetime:
    return _EPOCH + instant * MICROSECOND


def spoken(instant: int) -> str:
    return f"{moment(instant):%Y-%m-%d %H:%M} UTC"
