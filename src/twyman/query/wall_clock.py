"""Days on the wall clock of a time zone, in whole-number arithmetic that every engine shares."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from sqlglot import exp

from twyman.query import sql
from twyman.query.formula import MICROSECOND
from twyman.query.units import DAY

WEEK = 7 * DAY
_QUARTER_HOUR = DAY // 96  # clocks change only on one
_FIRST_WEEKDAY = 3  # 1970 began on a Thursday


@dataclass(frozen=True)
class WallClock:
    """Exact between `start` and `end`, which are microseconds since 1970."""

    zone: tzinfo
    start: int
    end: int

    def offset(self, instant: int) -> int:
        return (datetime.fromtimestamp(instant // 1_000_000, self.zone).utcoffset() or timedelta(0)) // MICROSECOND

    def day_of(self, instant: int) -> int:
        return (instant + self.offset(instant)) // DAY

    def day(self, time: sql.Expr) -> sql.Expr:
        """`day_of`, in the engine."""
        return sql.cast(exp.Floor(this=self._local(time) / sql.lit(float(DAY))), "int")

    def within_week(self, time: sql.Expr) -> sql.Expr:
        """Microseconds since Monday began."""
        return (self._local(time) + _FIRST_WEEKDAY * DAY) % WEEK

    def _local(self, time: sql.Expr) -> sql.Expr:
        earlier = [(time < change, self.offset(change - 1)) for change in self._changes()]
        return time + sql.case(*earlier, otherwise=self.offset(self.end))

    def _changes(self) -> Iterable[int]:
        for day in range(self.start // DAY * DAY, self.end, DAY):
            if self.offset(day) != self.offset(day + DAY):
                quarters = range(day, day + DAY + 1, _QUARTER_HOUR)
                yield next(each for each in quarters if self.offset(each) != self.offset(day))
